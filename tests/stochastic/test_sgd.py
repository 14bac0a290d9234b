"""The smoothed objective, its sampled gradient, and the stochastic solver."""

from itertools import islice

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from rwp import SGD, ConvergenceWarning, NoFiniteOptimumError, smoothed_objective, solve
from rwp._search.search import MoveSearch
from rwp.costs import GraphCost, as_cost
from rwp.data.sample import as_sample
from rwp.losses import as_loss
from rwp.models.synthetic import GaussianLinearModel
from rwp.stochastic.moves import AllowedMoves
from rwp.stochastic.sampled_gradient import GradientSampler, RememberingSampler
from rwp.stochastic.smoothed import SmoothedProgram
from rwp.stochastic.steps import plain_steps
from simulations.datasets import split

LOSSES = {"squared": lambda y, f: (y - f) ** 2, "logistic": lambda y, f: np.logaddexp(0, -y * f)}
POINT = np.array([0.8, -0.5, 0.2, 0.7])  # Two coefficients, the intercept and λ.


def make_data(loss, n=8, n_rows=20, d=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, d))
    y = X[:, 0] + 0.7 * rng.normal(size=n_rows)
    y = np.sign(y) if loss == "logistic" else y
    y[rng.permutation(n_rows)[n:]] = np.nan
    return X, y


def allowed_mask(y, loss):
    labels = y[~np.isnan(y)][:, None]
    return np.isnan(y) | (y == labels) | (loss != "logistic")


def dense_objective(x, X, y, radius, smoothing, loss="logistic", cost="sqeuclidean", ridge=0.0):
    """The definition, on the full table of moves. Smoothing 0 gives the true objective."""
    labeled = ~np.isnan(y)
    gains = LOSSES[loss](y[labeled, None], X @ x[:-2] + x[-2]) - x[-1] * cdist(X[labeled], X, cost)
    gains = np.where(allowed_mask(y, loss), gains, -np.inf)
    tops = smoothing * logsumexp(gains / smoothing, axis=1) if smoothing else gains.max(axis=1)
    return x[-1] * radius + tops.mean() + ridge / 2 * x[:-2] @ x[:-2]


def evaluate(x, X, y, radius, smoothing, **options):
    point = {"coef": x[:-2], "intercept": x[-2], "multiplier": x[-1]}
    at = smoothed_objective(X, y, radius, smoothing=smoothing, **point, **options)
    return at.value, np.append(at.coef_gradient, [at.intercept_gradient, at.multiplier_gradient])


def program_of(X, y, loss, smoothing):
    loss = as_loss(loss)
    search = MoveSearch(
        as_sample(X, y, classification=loss.classification), loss, as_cost(None).bind(X)
    )
    return SmoothedProgram(search, np.column_stack([X, np.ones(len(X))]), 0.3, smoothing)


def point_of(fit):
    return np.append(fit.coef, [fit.intercept, fit.multiplier])


@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean"])
@pytest.mark.parametrize("loss", LOSSES)
def test_value_and_gradient_match_the_definition(loss, cost):
    X, y = make_data(loss, n_rows=20_000)  # The moves take several blocks.
    value, gradient = evaluate(POINT, X, y, 0.3, 0.5, loss=loss, cost=cost)
    rest = (X, y, 0.3, 0.5, loss, cost)
    assert value == pytest.approx(dense_objective(POINT, *rest), rel=1e-12)
    np.testing.assert_allclose(
        gradient, approx_fprime(POINT, dense_objective, 1e-8, *rest), atol=1e-5
    )


@pytest.mark.parametrize("smoothing", [10, 1, 1e-2, 1e-5, 1e-8])
@pytest.mark.parametrize("loss", LOSSES)
def test_smoothing_adds_between_zero_and_its_bound_without_overflow(loss, smoothing):
    X, y = make_data(loss)
    bound = smoothing * np.log(allowed_mask(y, loss).sum(axis=1)).mean()
    for x in (POINT, 100 * POINT, 0 * POINT):
        true = dense_objective(x, X, y, 0.3, 0, loss)
        rounding = 1e-14 * true
        value, gradient = evaluate(x, X, y, 0.3, smoothing, loss=loss)
        assert true - rounding <= value <= true + bound + rounding
        sampler = RememberingSampler(
            program_of(X, y, loss, smoothing), np.random.default_rng(0), 8, 1, 2
        )
        assert np.isfinite([gradient, sampler(x)]).all()


@pytest.mark.parametrize(("base_size", "memory"), [(1, 0), (4, 0), (1, 3)])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_sampled_gradient_is_unbiased(loss, base_size, memory):
    X, y = make_data(loss)
    common = (program_of(X, y, loss, 2.0), np.random.default_rng(0), 6, base_size)
    sampler = RememberingSampler(*common, memory) if memory else GradientSampler(*common)
    draws = np.array([sampler(POINT) for _ in range(4000)])
    exact = approx_fprime(POINT, dense_objective, 1e-8, X, y, 0.3, 2.0, loss)
    assert (np.abs(draws.mean(axis=0) - exact) < 4 * draws.std(axis=0) / len(draws) ** 0.5).all()


def test_a_step_touches_as_many_moves_whatever_the_size_of_the_pool(monkeypatch):
    touched = []
    take = AllowedMoves.take
    monkeypatch.setattr(
        AllowedMoves, "take", lambda *given: touched.append(len(given[1])) or take(*given)
    )
    totals = []
    for n_rows in (100, 100_000):
        program = program_of(*make_data("squared", n_rows=n_rows), "squared", 0.1)
        sampler = RememberingSampler(program, np.random.default_rng(0), 8, 16, 32)
        touched.clear()
        for _ in range(50):
            sampler(POINT)
        totals.append(sum(touched))
    assert totals[0] == totals[1]


@pytest.mark.parametrize(
    ("loss", "ridge"), [("logistic", 0.0), ("logistic", 0.5), ("squared", 0.1)]
)
def test_sgd_reaches_the_smoothed_optimum_of_cvxpy(loss, ridge):
    X, y = make_data(loss, n=12, n_rows=30)
    labeled, mask = np.flatnonzero(~np.isnan(y)), allowed_mask(y, loss)
    coef, intercept, multiplier = cp.Variable(2), cp.Variable(), cp.Variable(nonneg=True)
    tops = []
    for row, open_to in zip(labeled, mask, strict=True):
        f, costs = X[open_to] @ coef + intercept, np.square(X[open_to] - X[row]).sum(axis=1)
        losses = cp.logistic(-y[row] * f) if loss == "logistic" else cp.square(y[row] - f)
        tops.append(0.1 * cp.log_sum_exp((losses - multiplier * costs) / 0.1))
    objective = 0.1 * multiplier + sum(tops) / len(tops) + ridge / 2 * cp.sum_squares(coef)
    optimum = cp.Problem(cp.Minimize(objective)).solve()
    fit = solve(X, y, 0.1, loss=loss, ridge=ridge, solver=SGD(smoothing=0.1), rng=0)
    reached = dense_objective(point_of(fit), X, y, 0.1, 0.1, loss, ridge=ridge)
    assert reached == pytest.approx(optimum, rel=0.01)


def test_defaults_end_within_five_percent_on_breast_cancer():
    X, y, _, _ = split("breast_cancer", np.random.default_rng(0))
    fit = solve(X, y, 3.0, loss="logistic", solver="sgd", rng=0)
    share = np.nanmean(y)
    null_loss = -share * np.log(share) - (1 - share) * np.log(1 - share)
    smoothing = 0.1 * null_loss / np.log(len(X))
    exact = solve(X, y, 3.0, loss="logistic")
    best = minimize(
        lambda x: evaluate(x, X, y, 3.0, smoothing, loss="logistic"),
        point_of(exact),
        jac=True,
        bounds=[(None, None)] * 31 + [(0, None)],
    )
    assert dense_objective(point_of(fit), X, 2 * y - 1, 3.0, smoothing) <= 1.05 * best.fun
    assert fit.lower <= exact.value <= fit.upper <= 1.05 * exact.value


@pytest.mark.parametrize(
    ("loss", "radius"), [("squared", 1e-4), ("squared", 1e-2), ("huber", 1e-4)]
)
def test_defaults_end_within_five_percent_with_little_noise(loss, radius):
    X, y = GaussianLinearModel([1.0, 1.0], noise_scale=0.01).sample(50, 300, rng=0)
    exact = solve(X, y, radius, loss=loss)
    fit = solve(X, y, radius, loss=loss, solver="sgd", rng=0)
    assert fit.lower <= exact.upper <= fit.upper <= 1.05 * exact.value
    assert fit.n_iter > SGD().n_steps
    assert not fit.notes  # The restarts got there alone.


def test_a_descent_that_crawls_is_finished_on_the_moves_that_it_met():
    coef = np.resize([1.0, -1.0, 0.5], 10)
    X, y = GaussianLinearModel(coef, noise_scale=0.01).sample(15, 465, rng=0)
    fit = solve(X, y, 1e-6, solver="sgd", rng=1)
    assert fit.lower <= solve(X, y, 1e-6).value <= fit.upper <= 1.02 * fit.lower
    assert fit.upper == pytest.approx(dense_objective(point_of(fit), X, y, 1e-6, 0, "squared"))
    assert "exact solve" in fit.summary()


def test_a_large_gap_warns_even_if_the_smoothing_explains_it():
    X, y = GaussianLinearModel([1.0, 1.0], noise_scale=0.01).sample(50, 300, rng=0)
    with pytest.warns(ConvergenceWarning, match="Lower smoothing"):
        fit = solve(X, y, 1e-3, solver=SGD(smoothing=0.05), rng=0)
    assert fit.upper > 1.1 * solve(X, y, 1e-3).value


def test_a_ridge_on_nearly_collinear_features_does_not_slow_the_descent():
    X, y, _, _ = split("breast_cancer", np.random.default_rng(0))
    fit = solve(X, y, 0.1, loss="logistic", ridge=0.01, solver="sgd", rng=0)
    assert fit.upper <= 1.05 * solve(X, y, 0.1, loss="logistic", ridge=0.01).value


@pytest.mark.filterwarnings("ignore::rwp.ConvergenceWarning")
@pytest.mark.parametrize("options", [SGD(n_steps=1), SGD(n_steps=300), SGD.paper(20, n_steps=300)])
def test_the_bounds_and_the_plan_are_true_however_far_the_run_got(options):
    X, y = make_data("logistic")
    fit = solve(X, y, 0.1, loss="logistic", solver=options, rng=0)
    assert fit.status == "approximate"
    assert fit.upper == pytest.approx(dense_objective(point_of(fit), X, y, 0.1, 0), rel=1e-9)
    assert fit.lower <= solve(X, y, 0.1, loss="logistic").value <= fit.upper
    plan = fit.plan.toarray()
    np.testing.assert_allclose(plan.sum(axis=1), 1 / 8)
    assert not plan[~allowed_mask(y, "logistic")].any()
    assert np.sum(plan * cdist(X[~np.isnan(y)], X, "sqeuclidean")) <= 0.1 * (1 + 1e-9)


@pytest.mark.parametrize(
    "problem",
    [
        {"loss": "hinge"},
        {"loss": "quantile", "cost": "cityblock"},
        {"loss": "huber", "fit_intercept": False},
        {"loss": "logistic", "flip_cost": 0.5},
        {"loss": "squared", "cost": GraphCost(n_neighbors=1)},  # Some moves are forbidden.
    ],
)
def test_other_losses_and_costs_end_within_the_smoothings_bias(problem):
    X, y = make_data("logistic" if as_loss(problem["loss"]).classification else "squared")
    exact = solve(X, y, 0.05, **problem)
    fit = solve(X, y, 0.05, solver=SGD(n_steps=1000, smoothing=0.003), rng=0, **problem)
    assert fit.lower <= exact.upper
    assert exact.lower <= fit.upper <= fit.lower + 0.003 * np.log(2 * len(X))


def test_flips_are_moves_to_every_row_with_the_other_label():
    X, y = make_data("logistic")
    labels, f = y[~np.isnan(y)][:, None], X @ POINT[:2] + POINT[2]
    charges = POINT[-1] * cdist(X[~np.isnan(y)], X, "sqeuclidean")
    kept = np.where(allowed_mask(y, "logistic"), LOSSES["logistic"](labels, f) - charges, -np.inf)
    flipped = LOSSES["logistic"](-labels, f) - charges - POINT[-1] * 0.4
    expected = POINT[-1] * 0.3 + logsumexp(np.hstack([kept, flipped]), axis=1).mean()
    assert evaluate(POINT, X, y, 0.3, 1, loss="logistic", flip_cost=0.4)[0] == pytest.approx(
        expected
    )


def test_plain_steps_find_a_minimum_on_the_boundary():
    rng = np.random.default_rng(0)
    steps = plain_steps(lambda x: x - [2.0, -5.0] + rng.normal(size=2), np.ones(2), 1.0)
    x = next(islice(steps, 9999, None))
    # Under unit noise and curvature, the iterate's variance is half the step.
    assert abs(x[0] - 2) < 4 * (10_000**-0.6 / 2) ** 0.5
    assert x[1] == 0


@pytest.mark.filterwarnings("ignore::rwp.ConvergenceWarning")
def test_a_run_follows_its_seed_and_the_units_of_the_data():
    X, y = make_data("squared")
    options = SGD(n_steps=20)  # Longer runs amplify rounding to the size of their own noise.
    fit = solve(X, y, 0.1, solver=options, rng=1)
    np.testing.assert_array_equal(solve(X, y, 0.1, solver=options, rng=1).coef, fit.coef)
    rescaled = solve(1e-3 * X + 5, 1e4 * y - 7, 0.1 * 1e-6, solver=options, rng=1)
    np.testing.assert_allclose(rescaled.coef, 1e7 * fit.coef, rtol=1e-8)


def test_a_short_run_warns_and_a_diverging_one_is_refused():
    X, y = make_data("squared")
    with pytest.warns(ConvergenceWarning, match="Raise n_steps"):
        solve(X, y, 0.1, solver=SGD(n_steps=1), rng=0)
    with pytest.raises(ValueError, match="diverged"):
        solve(X, y, 0.1, solver=SGD.paper(20, step_size=1e6), rng=0)


def test_problems_without_a_stochastic_answer():
    X, y = make_data("squared")
    np.testing.assert_array_equal(solve(X, y, 0, solver="sgd").coef, solve(X, y, 0).coef)
    with pytest.raises(ValueError, match="finite radius"):
        solve(X, y, np.inf, solver="sgd")
    with pytest.raises(NoFiniteOptimumError):
        solve([[0.0], [1.0]], [0, 1], 0.1, loss="logistic", solver="sgd")


@pytest.mark.parametrize(
    "bad",
    [{"n_steps": 0}, {"smoothing": 0}, {"memory": -1}, {"base_size": 10**6}, {"step_size": np.nan}],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        SGD(**bad)


def test_a_point_of_the_wrong_size_is_refused():
    with pytest.raises(ValueError, match="coef"):
        smoothed_objective(*make_data("squared"), 0.1, coef=[1.0], multiplier=1, smoothing=1)
