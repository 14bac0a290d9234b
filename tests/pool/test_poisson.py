"""The Poisson loss, against statsmodels, CVXPY and the full LP."""

import cvxpy as cp
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog
from scipy.special import xlogy
from sklearn.metrics import mean_poisson_deviance

import rwp
from rwp.losses import PoissonLoss
from tests.reference import Dense, solve_accurately


def counts(seed, level=2.0, n=20, pool=25):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + pool, 2))
    y = rng.poisson(level * np.exp(X @ [0.6, -0.3])).astype(float)
    y[n:] = np.nan
    return X, y


def cvxpy_value(X, y, radius, ridge=0.0):
    """Solve the full program, with one exponential cone for each destination."""
    dense, coef, multiplier = Dense(X, y), cp.Variable(2), cp.Variable(nonneg=True)
    f, mean, worst = X @ coef + cp.Variable(), cp.Variable(len(X)), cp.Variable(dense.n)
    i, j = np.nonzero(dense.allowed)
    losses = mean[j] - cp.multiply(dense.y[i], f[j]) + (xlogy(dense.y, dense.y) - dense.y)[i]
    bounds = [mean >= cp.exp(f), worst[i] >= losses - multiplier * dense.costs[i, j]]
    objective = multiplier * radius + cp.mean(worst) + ridge / 2 * cp.sum_squares(coef)
    return solve_accurately(cp.Problem(cp.Minimize(objective), bounds))


def test_the_loss_is_half_the_deviance_and_never_overflows():
    loss, y, f = PoissonLoss(), np.array([0.0, 1.0, 2.5, 40.0]), np.array([0.3, 0.0, -1.0, 3.0])
    assert loss.value(y, f).mean() == pytest.approx(mean_poisson_deviance(y, np.exp(f)) / 2)
    far = np.array([-1e60, -1e3, 1e3, 1e60])
    for method in loss.value, loss.derivative, loss.curvature:
        assert np.isfinite(method(y[:, None], far)).all()


@pytest.mark.parametrize("level", [0.3, 5, 1e7])
def test_radius_zero_is_the_glm(level, tmp_path):
    X, y = counts(0, level, n=60)
    glm = sm.GLM(y[:60], sm.add_constant(X[:60]), sm.families.Poisson()).fit(tol=1e-12)
    fit = rwp.solve(X, y, 0, loss="poisson")
    assert fit.status == "optimal"
    assert fit.value == pytest.approx(glm.deviance / 120, rel=1e-6)
    np.testing.assert_allclose([fit.intercept, *fit.coef], glm.params, rtol=1e-6)
    model = rwp.SSLDRORegressor(0, loss="poisson").fit(X, y)
    rwp.save_model(model, tmp_path / "model.json")
    for each in model, rwp.load_model(tmp_path / "model.json"):
        np.testing.assert_allclose(each.predict(X), glm.predict(sm.add_constant(X)), rtol=1e-6)
        assert np.isfinite(each.predict(1e6 * X)).all()


@pytest.mark.parametrize(("level", "radius", "ridge"), [(0.5, 0.02, 0), (3, 0.3, 0.1), (8, 0.1, 0)])
def test_fits_match_cvxpy(level, radius, ridge):
    X, y = counts(1, level)
    fit = rwp.solve(X, y, radius, loss="poisson", ridge=ridge)
    assert fit.status == "optimal"
    expected = cvxpy_value(X, y, radius, ridge)
    assert fit.value == pytest.approx(expected, rel=1e-5)


def test_a_positive_radius_gives_a_category_of_zeros_a_finite_coefficient():
    X, y = counts(2)
    X[:, 1] = np.arange(len(X)) % 5 == 0
    y[:20:5] = 0
    fit = rwp.solve(X, y, 0.01, loss="poisson")
    assert fit.status == "optimal"
    assert -10 < fit.coef[1] < 0
    assert fit.value == pytest.approx(cvxpy_value(X, y, 0.01), rel=1e-5)


def test_the_profile_matches_the_full_lp():
    X, y = counts(3)
    dense, coef = Dense(X, y), np.array([0.5, -0.1])
    h = (dense.y[:, None] - np.exp(X @ coef + 0.7))[:, :, None] * sm.add_constant(X)
    rows = np.vstack([np.kron(np.eye(20), np.ones(len(X))), h.reshape(-1, 3).T])
    lp = linprog(dense.costs.ravel(), A_eq=rows, b_eq=np.r_[np.ones(20), np.zeros(3)])
    profile = rwp.wasserstein_profile(X, y, coef, intercept=0.7, loss="poisson")
    assert profile.value == pytest.approx(lp.fun / 20, rel=1e-6)


def test_delta_star_parts_the_true_model_from_none():
    X, y = counts(4, n=80, pool=120)
    chosen = rwp.select_radius(X, y, loss="poisson", n_resamples=39, rng=0)
    truth = rwp.wasserstein_profile(X, y, [0.6, -0.3], intercept="free", loss="poisson")
    assert truth.value < chosen.radius < chosen.null_radius


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: rwp.solve(X, y, 0.1, loss="poisson"),
        lambda X, y: rwp.wasserstein_profile(X, y, [0, 0], loss="poisson"),
        lambda X, y: rwp.select_radius(X, y, loss="poisson"),
        lambda X, y: rwp.SSLDRORegressor(loss="poisson").fit(X, y),
    ],
)
def test_negative_targets_are_refused(call):
    X, y = counts(5)
    y[3] = -1
    with pytest.raises(ValueError, match="targets of 0 or more, but one is -1"):
        call(X, y)


def test_targets_that_are_all_zero_have_no_optimum():
    X, y = counts(6)
    with pytest.raises(rwp.NoFiniteOptimumError, match="every labeled target is 0"):
        rwp.solve(X, 0 * y, 0.1, loss="poisson", ridge=1.0)


@pytest.mark.parametrize("exact", [False, True])
def test_a_category_of_zeros_is_treated_as_separation(exact):
    X, y = counts(2, n=40)
    X[:, 1] = np.arange(len(X)) % 5 == 0
    y[:40] = (3 if exact else y[:40]) * (1 - X[:40, 1])
    with pytest.raises(rwp.NoFiniteOptimumError, match=r"8 of them, from row 0\), with a target"):
        rwp.solve(X, y, 0, loss="poisson")
    assert rwp.solve(X, y, 0, loss="poisson", ridge=0.01).status == "optimal"
    intervals = rwp.confidence_intervals(X, y, loss="poisson", n_resamples=39, rng=0)
    assert intervals["lower"].iloc[1] == -np.inf
