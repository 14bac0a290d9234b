import numpy as np
import pytest

import rwp
from tests.problems import KINDS, random_problem
from tests.reference import Dense

LOSSES = ["squared", "logistic"]
COSTS = ["sqeuclidean", "euclidean"]


def check_profile(X, y, coef, intercept, loss, cost):
    dense = Dense(X, y, loss, cost)
    result = rwp.wasserstein_profile(X, y, coef, intercept=intercept, loss=loss, cost=cost)
    assert result.value == pytest.approx(dense.profile(coef, intercept), rel=1e-6, abs=1e-13)
    assert result.lower <= result.value <= result.upper
    h = dense.moments(coef, intercept)
    scores = np.where(dense.allowed, h @ result.multiplier, -np.inf)
    if result.value == np.inf:
        assert result.status == "infeasible"
        assert scores.max(axis=1).mean() < 0
        assert result.plan.nnz == 0
        return result
    assert result.status == "optimal"
    plan = dense.checked_plan(result.plan)
    assert np.abs(np.einsum("ij,ijk->k", plan, h)).max() <= 1e-8 * np.abs(h).max()
    assert (plan * dense.costs).sum() == pytest.approx(result.value, rel=1e-7, abs=1e-13)
    dual = -(scores - dense.costs).max(axis=1).mean()
    assert dual == pytest.approx(result.lower, rel=1e-9, abs=1e-13)
    return result


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("intercept", [None, "free", 0.2])
def test_equals_the_full_lp(kind, loss, cost, intercept):
    for seed in range(2):
        X, y, coef = random_problem(seed, kind, loss)
        check_profile(X, y, coef, intercept, loss, cost)
    check_profile(X, y, 0 * coef, intercept, loss, cost)


@pytest.mark.parametrize("d", [1, 3, 9])
@pytest.mark.parametrize("loss", LOSSES)
def test_both_searches_give_a_sparse_optimal_plan(finder, d, loss):
    X, y, coef = random_problem(0, "heavy", loss, n=50, pool=350, d=d)
    result = check_profile(X, y, coef, "free", loss, "sqeuclidean")
    assert result.plan.nnz <= 50 + 2 * d


def test_infinite_when_every_move_has_the_same_sign():
    X, y = np.array([[1.0], [2.0], [3.0]]), np.array([1.0, 2.0, np.nan])
    result = check_profile(X, y, np.zeros(1), None, "squared", "sqeuclidean")
    assert result.lower == np.inf
    assert "No way of moving" in result.summary()


def test_zero_at_the_least_squares_fit():
    X, y, _ = random_problem(1)
    labeled = ~np.isnan(y)
    coef = np.linalg.lstsq(X[labeled], y[labeled])[0]
    assert rwp.wasserstein_profile(X, y, coef).value == 0


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize(("cost", "power"), [("sqeuclidean", 2), ("euclidean", 1)])
@pytest.mark.parametrize("intercept", [None, "free", 0.2])
def test_scales_with_the_cost(factor, cost, power, intercept):
    X, y, coef = random_problem(2, n=40, pool=100, d=3)
    options = {"cost": cost, "intercept": intercept}
    expected = rwp.wasserstein_profile(X, y, coef, **options).value
    scaled = rwp.wasserstein_profile(X * factor, y, coef / factor, **options).value
    assert 0 < expected < np.inf
    assert scaled / factor**power == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", ["plain", "collinear", "constant"])
def test_ignores_an_offset_when_there_is_an_intercept(loss, kind):
    X, y, coef = random_problem(3, kind, loss, n=40, pool=100, d=3)
    for before, after in [("free", "free"), (0.2, 0.2 - 1e6 * coef.sum())]:
        expected = rwp.wasserstein_profile(X, y, coef, intercept=before, loss=loss).value
        shifted = rwp.wasserstein_profile(X + 1e6, y, coef, intercept=after, loss=loss).value
        assert 0 < expected < np.inf
        assert shifted == pytest.approx(expected, rel=1e-6)


def test_an_early_stop_warns_and_keeps_true_bounds():
    X, y, coef = random_problem(4, n=40, pool=100, d=3)
    with pytest.warns(rwp.ConvergenceWarning, match="max_iter"):
        result = rwp.wasserstein_profile(X, y, coef, max_iter=2)
    assert result.status == "iteration_limit"
    assert result.lower <= Dense(X, y).profile(coef) <= result.upper


def test_threads_change_nothing():
    X, y, coef = random_problem(5, n=6000, pool=60_000, d=3)
    one, two = (rwp.wasserstein_profile(X, y, coef, n_jobs=jobs) for jobs in (1, 2))
    assert (one.status, one.value) == ("optimal", two.value)


def test_plans_that_use_outliers_are_certified():
    for seed in range(150):
        X, y, coef = random_problem(seed, n=40, pool=260, d=5)
        X[np.random.default_rng(seed).integers(300, size=3)] *= 1e4
        result = rwp.wasserstein_profile(X, y, coef)
        assert result.status in ("optimal", "infeasible")
        if result.status == "optimal":
            dense = Dense(X, y)
            gains = dense.moments(coef, None) @ result.multiplier - dense.costs
            assert result.value == pytest.approx(-gains.max(axis=1).mean(), rel=1e-6)
