"""Fits that strain the solver: wide data, losses with a link, and labeled outliers."""

import cvxpy as cp
import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog

import rwp
from rwp.pool import fit_program
from tests.loss_reference import Counts, Poisson, cvxpy_value
from tests.problems import random_problem
from tests.reference import Dense


def wide_problem(d, loss, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, d))
    y = X[:, :5].sum(axis=1) + rng.normal(size=600)
    y = 1.0 * (y > 0) if loss in ("logistic", "hinge") else y
    y[100:] = np.nan
    return X, y


@pytest.mark.parametrize(
    ("d", "loss"), [(200, "squared"), (200, "logistic"), (200, "hinge"), (1000, "squared")]
)
def test_wide_data_is_certified_in_few_rounds(d, loss):
    X, y = wide_problem(d, loss)
    fit = rwp.solve(X, y, 0.1, loss=loss, max_iter=27)
    assert fit.status == "optimal"
    if loss != "hinge":
        assert Dense(X, y, loss).worst_case(fit) == pytest.approx(fit.lower, rel=1e-7)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_system_that_is_singular_to_rounding_still_gives_a_step(seed, monkeypatch):
    monkeypatch.setattr(fit_program, "MOST_ARRIVALS", 0)  # Leaves more directions flat.
    assert rwp.solve(*wide_problem(200, "squared", seed), 0.1).status == "optimal"


def test_classes_that_the_budget_cannot_mix_are_refused_before_any_round(search_with):
    search_with(lambda *_: None)  # Any search would fail.
    X, y, _ = random_problem(0, loss="logistic", n=10, pool=10, d=25)
    with pytest.raises(rwp.NoFiniteOptimumError, match="no unlabeled row varies"):
        rwp.solve(X, y, 0.1, loss="logistic")


class Gamma:
    def value(self, y, f):
        return y * np.exp(-f) + f

    def derivative(self, y, f):
        return 1 - y * np.exp(-f)


@pytest.mark.parametrize("level", [3, 300, 1e6])
@pytest.mark.parametrize("radius", [0, 1e-12])
@pytest.mark.parametrize(
    ("loss", "family"),
    [(Counts(), sm.families.Poisson()), (Gamma(), sm.families.Gamma(sm.families.links.Log()))],
)
def test_a_loss_with_a_link_equals_its_glm(loss, family, radius, level):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(200, 2)) * [1, 10]
    y = 1.0 + rng.poisson(level * np.exp(X @ [0.3, -0.05]) * rng.gamma(2, size=200))
    expected = sm.GLM(y, sm.add_constant(X), family).fit(tol=1e-12)
    best = loss.value(y, sm.add_constant(X) @ expected.params).mean()
    fit = rwp.solve(X, y, radius, loss=loss)
    assert fit.status == "optimal"
    assert (fit.lower, fit.upper) == pytest.approx((best, best), rel=2e-8)
    np.testing.assert_allclose(fit.coef, expected.params[1:], atol=1e-3)


@pytest.mark.parametrize("outlier", [-1e8, 1e8])
@pytest.mark.parametrize(("kind", "row"), [("no pool", 0), ("plain", -1)])
def test_an_outlier_cannot_overflow_an_exponential_loss(kind, row, outlier):
    X, y, _ = random_problem(0, kind, n=30, pool=60, d=3)
    X[np.argsort(y)[row], 0] = outlier
    with_curvature = rwp.solve(X, 10 * y, 0.05, loss=Poisson())
    without = rwp.solve(X, (10 * y) ** 2, 0.05, loss=Counts())
    assert with_curvature.status == without.status == "optimal"
    assert without.value == pytest.approx(with_curvature.value, rel=2e-8)


@pytest.mark.parametrize("seed", range(4))
def test_an_exponential_loss_is_certified_on_tangents_too(seed):
    class Cautious(Gamma):
        differentiable = False

    X, y, _ = random_problem(seed, "no pool", n=60, d=3)
    X[0, 0], y = 1e5, np.exp(y + 5)
    fit = rwp.solve(X, y, 0, loss=Cautious())
    assert fit.status == "optimal"
    assert fit.value == pytest.approx(rwp.solve(X, y, 0, loss=Gamma()).value, rel=2e-8)


@pytest.mark.parametrize("seed", range(4))
def test_a_curved_loss_with_an_undeclared_kink_equals_cvxpy(seed):
    class Undeclared:
        def value(self, y, f):
            return np.abs(y - f) + (y - f) ** 2

        def derivative(self, y, f):
            return np.sign(f - y) + 2 * (f - y)

    X, y, _ = random_problem(seed, n=15, pool=30, d=4)
    fit = rwp.solve(X, y, 0.02, loss=Undeclared())
    expected = cvxpy_value(Dense(X, y), lambda y, f: cp.abs(y - f) + cp.square(y - f), 0.02)
    assert fit.status == "optimal"
    assert (fit.lower, fit.upper) == pytest.approx((expected, expected), rel=1e-7)


def test_a_constant_term_in_the_loss_changes_nothing_else():
    class Lowered(Poisson):
        def value(self, y, f):
            return super().value(y, f) - 100

    X, y, _ = random_problem(2, n=30, pool=60, d=10)
    plain, lowered = (rwp.solve(X, y, 0.5, loss=loss) for loss in (Poisson(), Lowered()))
    assert lowered.value == pytest.approx(plain.value - 100, rel=2e-8)
    assert lowered.n_iter <= plain.n_iter


@pytest.mark.parametrize("seed", range(6))
def test_a_labeled_outlier_leaves_median_regression_exact(seed):
    X, y, _ = random_problem(seed, "no pool", n=50, d=7)
    X[0, 0] = 1e7
    Z = np.column_stack([X, np.ones(50)])
    expected = -linprog(-y, A_eq=Z.T, b_eq=np.zeros(8), bounds=(-1, 1)).fun / 50
    fit = rwp.solve(X, y, 0, loss="absolute", max_iter=12)
    assert (fit.lower, fit.upper) == pytest.approx((expected, expected), rel=2e-8)


@pytest.mark.parametrize("seed", range(6))
def test_a_labeled_outlier_in_wide_data_leaves_true_bounds_that_meet(seed):
    X, y, _ = random_problem(seed, "no pool", n=15, d=26)
    X[0, 0] = 1e8
    fit = rwp.solve(X, y, 1.0, loss="absolute", cost="euclidean")
    dense = Dense(X, y, cost="euclidean")
    dense.losses = lambda coef, intercept: np.abs(y[:, None] - X @ coef - intercept)
    assert (fit.lower, fit.upper) == pytest.approx((dense.worst_case(fit),) * 2, rel=1.1e-8)


@pytest.mark.filterwarnings("ignore::rwp.ConvergenceWarning")
@pytest.mark.parametrize("seed", [6, 17])
def test_a_slight_slope_between_near_copies_is_not_taken_for_a_bound(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 34))
    X[1::7] = X[:6] + 1e-6 * rng.normal(size=(6, 34))
    y = np.where(np.arange(40) < 16, rng.integers(2, size=40), np.nan)
    options = {"loss": "hinge", "cost": "euclidean"}
    # Coefficients near 10⁶ tell the copies apart, and a tiny ridge leads to them.
    far = rwp.solve(X, y, 0.8, ridge=1e-16, **options)
    attained = rwp.worst_case_loss(X, y, far.coef, 0.8, intercept=far.intercept, **options).upper
    assert rwp.solve(X, y, 0.8, **options).lower <= attained + 1e-7
