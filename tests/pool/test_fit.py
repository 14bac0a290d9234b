import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.datasets import load_breast_cancer

import rwp
from tests.problems import KINDS, random_problem
from tests.reference import Dense

LOSSES = ["squared", "logistic"]


def check_certificate(result, dense):
    assert result.status == "optimal"
    assert dense.worst_case(result) == pytest.approx(result.value, rel=1e-9)
    plan = dense.checked_plan(result.plan)
    assert (plan * dense.costs).sum() <= result.radius * (1 + 1e-9)
    loss = (plan * dense.losses(result.coef, result.intercept)).sum()
    penalty = result.ridge / 2 * result.coef @ result.coef
    assert loss + penalty == pytest.approx(result.value, rel=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("cost", "radius", "fit_intercept", "ridge"),
    [
        ("sqeuclidean", 0.1, True, 0.0),
        ("sqeuclidean", 0.02, False, 0.3),
        ("euclidean", 0.15, True, 0.05),
        ("euclidean", np.inf, False, 0.0),
    ],
)
def test_equals_cvxpy(kind, loss, cost, radius, fit_intercept, ridge):
    X, y, _ = random_problem(0, kind, loss)
    dense = Dense(X, y, loss, cost)
    options = {"fit_intercept": fit_intercept, "ridge": ridge}
    result = rwp.solve(X, y, radius, loss=loss, cost=cost, **options)
    assert result.value == pytest.approx(dense.fit_value(radius, **options), rel=1e-6)
    check_certificate(result, dense)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("radius", [1e-10, 1e-3, 0.5, 1e10])
def test_both_searches_certify_any_radius(finder, loss, radius):
    X, y, _ = random_problem(1, "heavy", loss, n=60, pool=400, d=5)
    check_certificate(rwp.solve(X, y, radius, loss=loss), Dense(X, y, loss))


@pytest.mark.parametrize(("loss", "model"), [("squared", sm.OLS), ("logistic", sm.Logit)])
def test_radius_zero_is_the_ordinary_fit(loss, model):
    X, y, _ = random_problem(2, loss=loss, n=60, d=3)
    expected = model(y, sm.add_constant(X), missing="drop").fit(disp=0).params
    result = rwp.solve(X, y, 0, loss=loss)
    np.testing.assert_allclose([result.intercept, *result.coef], expected, rtol=1e-8)
    assert result.status == "optimal"


def test_radius_zero_is_certified_for_a_nearly_exact_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 1))
    for noise in np.geomspace(1e-8, 1e-4, 30):
        assert rwp.solve(X, 2 * X[:, 0] + noise * rng.normal(size=40), 0).status == "optimal"


def test_radius_zero_with_too_many_features_has_least_norm():
    X, y, _ = random_problem(2, "wide")
    labeled = ~np.isnan(y)
    result = rwp.solve(X, y, 0, fit_intercept=False)
    np.testing.assert_allclose(result.coef, np.linalg.lstsq(X[labeled], y[labeled])[0])


@pytest.mark.parametrize("loss", LOSSES)
def test_coefficients_vanish_from_the_null_radius_on(loss):
    X, y, coef = random_problem(3, loss=loss, n=40, d=3)
    top = Dense(X, y, loss).profile(0 * coef, "free")
    assert rwp.solve(X, y, 0.98 * top, loss=loss).coef.any()
    mean = np.nanmean(y)
    for radius in (top * (1 + 1e-9), 3 * top, np.inf):
        result = rwp.solve(X, y, radius, loss=loss)
        assert not result.coef.any()
        assert result.intercept == pytest.approx(
            mean if loss == "squared" else np.log(mean / (1 - mean))
        )
        assert "null radius" in result.summary()


def test_separable_classes_have_no_optimum_without_a_pool_or_a_ridge():
    X, y = np.array([[0.0], [1.0], [3.0], [4.0], [1.8], [2.2]]), [0, 0, 1, 1, None, None]
    for rows, radius in [(6, 0.0), (4, 0.5), (4, np.inf), (5, 0.01)]:
        with pytest.raises(rwp.NoFiniteOptimumError, match="Add a ridge"):
            rwp.solve(X[:rows], y[:rows], radius, loss="logistic")
        assert rwp.solve(X[:rows], y[:rows], radius, loss="logistic", ridge=0.1).status == "optimal"
    assert rwp.solve(X, y, 0.01, loss="logistic").status == "optimal"


def test_a_category_seen_in_one_class_has_no_optimum():
    X, y, _ = random_problem(4, "no pool", "logistic", n=60, d=2)
    assert rwp.solve(X, y, 0, loss="logistic").status == "optimal"
    with pytest.raises(rwp.NoFiniteOptimumError):
        rwp.solve(np.column_stack([X, np.arange(60) == 7]), y, 0, loss="logistic")


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", ["plain", "collinear", "constant"])
@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_follows_the_units_of_x(loss, kind, factor, offset):
    X, y, _ = random_problem(5, kind, loss, n=40, d=3)
    expected = rwp.solve(X, y, 0.02, loss=loss)
    result = rwp.solve(X * factor + offset, y, 0.02 * factor**2, loss=loss)
    assert result.value == pytest.approx(expected.value, rel=1e-7)
    # A gap of 1e-8 pins the coefficients to about its square root.
    np.testing.assert_allclose(result.coef * factor, expected.coef, atol=1e-4)


@pytest.mark.parametrize(("radius", "ridge"), [(0, 0.1), (1.0, 0), (1e3, 0), (30.0, 0.1)])
def test_raw_breast_cancer_features(radius, ridge):
    X, y = load_breast_cancer(return_X_y=True)
    y = np.where(np.arange(len(y)) % 10 == 0, y, np.nan)
    result = rwp.solve(X, y, radius, loss="logistic", ridge=ridge)
    assert result.status == "optimal"
    if radius:
        check_certificate(result, Dense(X, y, "logistic"))


def test_a_constant_target_or_constant_features_need_only_the_intercept():
    X, y, _ = random_problem(6)
    assert rwp.solve(X, 0 * y + 0.1, 1.0).intercept == 0.1
    assert rwp.solve(np.ones_like(X), y, 1.0).value == pytest.approx(np.nanvar(y))


def test_an_early_stop_warns_and_keeps_true_bounds():
    X, y, _ = random_problem(7)
    with pytest.warns(rwp.ConvergenceWarning, match="max_iter"):
        result = rwp.solve(X, y, 0.05, max_iter=1)
    assert result.status == "iteration_limit"
    assert result.lower <= Dense(X, y).fit_value(0.05) <= result.upper


@pytest.mark.parametrize("seed", range(4))
def test_many_heavy_tailed_features_do_not_pass_for_a_stall(seed):
    rng = np.random.default_rng(seed)
    X = np.exp(2 * rng.normal(size=(6000, 40)))
    y = X / X.std(axis=0) @ rng.normal(size=40) / 6 + rng.normal(size=6000)
    y[300:] = np.nan
    result = rwp.solve(X, y, 10.0, cost="euclidean", max_iter=80)
    assert result.status == "optimal"
    assert result.value == pytest.approx(Dense(X, y, cost="euclidean").worst_case(result), rel=1e-8)
