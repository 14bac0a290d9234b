"""A user's own equation, against the full LP and against known laws."""

import numpy as np
import pytest
from scipy import optimize, sparse, stats
from scipy.spatial.distance import cdist

import rwp
from rwp.pool import equation_program
from simulations.equations import instruments, mean, upper_quartile


def data(d, n=30, n_rows=90, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, d))
    y = 2 * X[:, 0] + rng.normal(size=n_rows)
    X[:, 0] += X[:, 1:].sum(axis=1)
    y += X[:, 1:].sum(axis=1) * 2
    y[n:] = np.nan
    return X, y


def moments(X, y, equation, theta):
    labels = y[~np.isnan(y)]
    h = np.array([equation(X, np.full(len(X), label), np.array(theta)) for label in labels])
    return h.reshape(len(labels), len(X), -1)


def full_lp(h, costs):
    n, n_rows, q = h.shape
    rows = sparse.vstack([sparse.kron(sparse.eye(n), np.ones((1, n_rows))), h.reshape(-1, q).T])
    answer = optimize.linprog(costs.ravel(), A_eq=rows, b_eq=np.r_[np.ones(n), np.zeros(q)])
    return answer.fun / n if answer.status == 0 else np.inf


def median_regression(X, y, theta):
    return X * ((y <= X @ theta) - 0.5)[:, None]


def repeated(X, y, theta):
    return np.column_stack([1e6 * (X - theta), 1e-3 * (X - theta).sum(axis=1), 0 * y])


@pytest.mark.parametrize("cost", ["sqeuclidean", "cityblock"])
@pytest.mark.parametrize(
    ("equation", "d", "theta"),
    [
        (mean, 3, [0.5, -0.2, 0.1]),
        (upper_quartile, 1, [-0.3]),
        (instruments, 4, [1.5]),
        (median_regression, 2, [1.0, 0.5]),
    ],
)
def test_the_profile_is_the_full_lps_and_its_certificate_holds(equation, d, theta, cost):
    X, y = data(d)
    h, costs = moments(X, y, equation, theta), cdist(X[:30], X, cost)
    result = rwp.wasserstein_profile(X, y, theta, equation=equation, cost=cost)
    assert result.status == "optimal"
    assert 0 < result.value == pytest.approx(full_lp(h, costs), rel=1e-6)
    plan = result.plan.toarray()
    np.testing.assert_allclose(plan.sum(axis=1), 1 / 30)
    np.testing.assert_allclose(np.einsum("ij,ijk", plan, h), 0, atol=1e-8)
    assert (plan * costs).sum() == pytest.approx(result.upper)
    assert -(h @ result.multiplier - costs).max(axis=1).mean() == pytest.approx(result.lower)


def test_units_implied_equations_and_unkept_costs_change_nothing(monkeypatch):
    X, y = data(2)
    plain = rwp.wasserstein_profile(X, y, [0.5, 0.1], equation=mean).value
    options = {"start": [0, 0], "n_resamples": 19, "rng": 0}
    assert 0 < rwp.select_radius(X, y, equation=repeated, **options).radius < np.inf
    monkeypatch.setattr(equation_program, "MAX_KEPT_COSTS", 0)
    assert rwp.wasserstein_profile(X, y, [0.5, 0.1], equation=repeated).value == pytest.approx(
        plain
    )


def test_an_unreachable_mean_is_proved_so():
    X, y = data(2)
    result = rwp.wasserstein_profile(X, y, [50, 0], equation=mean)
    assert result.status == "infeasible"
    assert ((X - [50, 0]) @ result.multiplier).max() < 0


def test_the_radius_of_a_mean_is_that_of_students_law():
    # On a line with a dense pool, the profile is the squared shift of the mean.
    X, y = data(1, n=200, n_rows=4000)
    result = rwp.select_radius(X, 0 * y, equation=mean, start=7.0, n_resamples=399, rng=0)
    assert result.theta == pytest.approx([X[:200].mean()])
    exact = (stats.t.ppf(0.975, 199) * stats.sem(X[:200, 0])) ** 2
    # The quantile of 399 squared normals has a relative standard error of 0.095.
    assert result.radius == pytest.approx(exact, rel=3 * 0.095)
    assert "null radius" not in result.summary()
    with pytest.raises(ValueError, match="chosen for an equation"):
        rwp.SSLDRORegressor(radius=result).fit(X, y)


def test_a_quantile_is_found_from_where_the_equation_is_flat():
    X, y = data(1)
    options = {"equation": upper_quartile, "start": 0, "n_resamples": 19, "rng": 0}
    [theta] = rwp.select_radius(X + 1000, y, **options).theta
    assert (X[:30] + 1000 <= theta).sum() in (22, 23)


def test_spare_equations_count_in_the_size_of_the_test():
    options = {"equation": instruments, "n_resamples": 9}
    pvalues = [rwp.profile_test(*data(4, seed=s), 2, rng=s, **options).pvalue for s in range(40)]
    assert np.mean(pvalues) == pytest.approx(0.55, abs=3 * np.sqrt(1 / 12 / 40))
    assert rwp.profile_test(*data(4), 0.5, rng=0, **options).pvalue == 0.1


def test_a_sample_on_one_side_of_a_jump_does_not_refute_an_extreme_quantile():
    X, y = data(1, n_rows=400)
    theta = stats.norm.ppf(0.98)
    assert X[:30].max() < theta
    test = rwp.profile_test(X, y, theta, equation=lambda X, y, t: (t >= X) - 0.98, rng=0)
    assert test.pvalue > 0.05


def test_a_quantile_beyond_the_sample_is_rejected():
    test = rwp.profile_test(*data(1, n=100, n_rows=400), 2.5, equation=upper_quartile, rng=0)
    assert test.pvalue < 0.01


def test_equations_that_contradict_each_other_are_noted():
    options = {"start": 0, "n_resamples": 19, "rng": 0}
    result = rwp.select_radius(
        *data(2), equation=lambda X, y, t: X + np.array([0, 5]) - t, **options
    )
    assert "contradict" in result.notes[0]


def test_an_equation_in_y_alone_is_explained():
    X, y = data(2)
    options = {"equation": lambda X, y, theta: y - theta}
    with pytest.warns(UserWarning, match="in y alone"):
        assert rwp.wasserstein_profile(X, y, 0, **options).status == "infeasible"
    with pytest.raises(ValueError, match="in y alone"):
        rwp.profile_test(X, y, 0, **options)
    with pytest.raises(ValueError, match="in y alone"):
        rwp.select_radius(X, y, start=0, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"equation": lambda X, y, t: (X - t).mean(axis=0)}, r"got shape \(2,\) for 30 rows"),
        ({"equation": lambda X, y, t: (X - t).T}, r"got shape \(2, 30\)"),
        ({"equation": lambda X, y, t: X[:, :1] - y}, "broadcasts"),
        ({"equation": lambda X, y, t: None}, "real numbers; got None"),
        ({"equation": lambda X, y, t: np.log(X) - t}, "returned nan for row 0"),
        ({"equation": lambda X, y, t: X - X.mean() - t}, "each row alone"),
        ({"equation": lambda X, y, t: X[:, 0] - t[0]}, "cannot determine"),
        ({"equation": lambda X, y, t: X**2 + t**2 + 9}, "has a solution"),
        ({"equation": "mean"}, "must be a function"),
        ({"start": None}, "go together"),
        ({"start": [0, np.nan]}, "start must be"),
        ({"ridge": 1.0, "support": "free"}, "support or ridge"),
    ],
)
def test_bad_equations_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rwp.select_radius(*data(2), **{"equation": mean, "start": [0, 0]} | options)
