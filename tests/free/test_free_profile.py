"""The supervised profile, against a semidefinite program, its own plan, and the pool's."""

import numpy as np
import pytest

import rwp
from tests.free_reference import profile_problem
from tests.reference import solve_accurately

COEF = np.array([1.0, -0.5, 0.2])
INTERCEPTS = (None, "free", 0.3)


def data(n, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)) + 0.4
    return X, X @ [0.8, 0.1, 0.3] + noise * rng.normal(size=n)


def profile(X, y, coef=COEF, **options):
    return rwp.wasserstein_profile(X, y, coef, support="free", **options)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize(("n", "noise"), [(12, 1.0), (8, 0.0), (2, 1.0)])
def test_profile_solves_the_semidefinite_program(n, noise, intercept):
    X, y = data(n, noise)
    result = profile(X, y, intercept=intercept)
    expected = solve_accurately(profile_problem(X, y, COEF, intercept))
    assert result.value == pytest.approx(expected, rel=1e-6)
    assert result.status == "optimal"


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("scale", [1.0, 1e-3, -10.0])
@pytest.mark.parametrize(("n", "noise"), [(50, 1.0), (8, 0.0), (2, 1.0)])
def test_plan_meets_the_equation_at_the_upper_bound(n, noise, scale, intercept):
    X, y = data(n, noise)
    matrix, coef = np.diag([1.0, 2.0, 0.5]) + 0.2, scale * COEF
    result = profile(X, y, coef, intercept=intercept, cost=rwp.MahalanobisCost(matrix))
    moves = np.vstack([result.shifts + result.split, result.shifts - result.split])
    moved = np.tile(X, (2, 1)) + moves
    residual = np.tile(y, 2) - moved @ coef - result.intercept
    np.testing.assert_allclose(residual @ moved / n, 0, atol=1e-9)
    assert intercept is None or abs(residual.mean()) < 1e-9
    assert np.vecdot(moves @ matrix, moves).mean() == pytest.approx(result.upper, rel=1e-9)


@pytest.mark.parametrize("intercept", [None, 0.3])
def test_multiplier_proves_the_lower_bound(intercept):
    X, y = data(30)
    result = profile(X, y, intercept=intercept)
    slopes, e = result.multiplier[:3], y - X @ COEF - result.intercept
    scores = X @ slopes + result.multiplier[3:].sum()
    bend = np.eye(3) + (np.outer(slopes, COEF) + np.outer(COEF, slopes)) / 2
    pulls = np.outer(e, slopes) - np.outer(scores, COEF)
    gains = scores * e + np.vecdot(pulls @ np.linalg.inv(bend), pulls) / 4
    assert np.linalg.eigvalsh(bend).min() > 0
    assert -gains.mean() == pytest.approx(result.lower, rel=1e-10)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("seed", range(5))
def test_free_profile_is_never_above_the_pools(seed, intercept):
    X, y = data(400, seed=seed)
    y[40:] = np.nan
    pool = rwp.wasserstein_profile(X, y, COEF, intercept=intercept)
    assert 0 < profile(X, y, intercept=intercept).upper <= pool.lower < np.inf


def test_a_dense_pool_approaches_the_free_profile():
    X, y = data(20)
    grid = np.linspace(-6, 6, 6001)
    X, y = np.append(X[:, 0], grid)[:, None], np.append(y, grid * np.nan)
    pool = rwp.wasserstein_profile(X, y, [0.3]).value
    assert profile(X, y, [0.3]).value == pytest.approx(pool, abs=0.002**2)


def test_cases_with_known_values():
    X, y = data(30)
    assert profile(X, y, np.linalg.lstsq(X, y)[0]).value == 0
    assert profile(X, y, 0 * COEF).value == pytest.approx(np.sum((y @ X) ** 2) / (30 * y @ y))
    assert profile(X, 0 * y).value == pytest.approx(np.mean((X @ COEF) ** 2) / (COEF @ COEF))
    # With no coefficients, no move changes the mean residual.
    result = profile(X, y, 0 * COEF, intercept=5.0)
    assert (result.value, result.status) == (np.inf, "infeasible")


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_units_change_nothing(scale):
    X, y = data(30)
    expected = profile(X, y, intercept="free").value
    result = profile((X + 1e4) * scale, y / scale, COEF / scale**2, intercept="free")
    assert result.value / scale**2 == pytest.approx(expected, rel=1e-7)


def test_bounds_hold_at_the_iteration_limit():
    X, y = data(30)
    with pytest.warns(rwp.ConvergenceWarning):
        result = profile(X, y, max_iter=2)
    assert result.lower < profile(X, y).value < result.upper


@pytest.mark.parametrize(
    "options", [{"loss": "logistic"}, {"cost": "sqcityblock"}, {"cost": "euclidean"}]
)
def test_profiles_without_a_known_form_are_refused(options):
    X, y = data(30)
    with pytest.raises(ValueError, match="only for the squared loss"):
        profile(X, np.sign(y), **options)
