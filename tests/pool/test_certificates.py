"""Properties of every certificate, over shapes that include d > n, sparse columns and outliers."""

import pickle
from dataclasses import asdict, replace

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rwp
from rwp.losses import as_loss
from rwp.pool.fit_program import FitProgram
from rwp.supports import build_problem
from tests.loss_reference import FORMULAS, Counts, cvxpy_value
from tests.problems import random_problem
from tests.reference import Dense

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=12)
LOSSES = FORMULAS | {"counts": (Counts(), lambda y, f: cp.exp(f) - cp.multiply(y, f))}


@st.composite
def samples(draw, name, most_labels=14):
    """Draw X, y and coefficients. A pool of 4n rows keeps classes from being separable."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n = draw(st.integers(6, most_labels))
    d = draw(st.sampled_from([2 * n, n, 4, 1]))
    X = rng.normal(size=(5 * n, d))
    if draw(st.booleans()):
        X[:, ::2] = rng.random((5 * n, d))[:, ::2] < 0.15
    coef = rng.normal(size=d) / np.sqrt(d)
    y = X @ coef + rng.normal(size=5 * n)
    if name in ("logistic", "hinge"):
        y = np.r_[0.0, 1.0, y[2:] > 0]
    elif name == "counts":
        y = 1.0 + rng.poisson(np.exp(y / 2 + draw(st.sampled_from([4, 0]))))
    for row in draw(st.sets(st.sampled_from([0, -1]))):  # A labeled outlier, or one in the pool.
        X[row, -1] = -99
    y[n:] = np.nan
    return X, y, coef


def check_fit(fit, dense, loss):
    """Check the upper bound by a pass over all moves, and that the plan is allowed and meets it."""
    losses = as_loss(loss).value(dense.y[:, None], dense.X @ fit.coef + fit.intercept)
    dense.losses = lambda *_: losses
    assert fit.status == "optimal"
    assert fit.lower == pytest.approx(fit.upper, rel=1.01e-8, abs=1e-10)
    assert dense.worst_case(fit) == pytest.approx(fit.upper, rel=1e-8, abs=1e-10)
    plan = dense.checked_plan(fit.plan)
    assert (plan * dense.costs).sum() <= fit.radius * (1 + 1e-9)
    penalty = fit.ridge / 2 * fit.coef @ fit.coef
    assert plan[plan > 0] @ losses[plan > 0] + penalty == pytest.approx(fit.upper, 1e-7, 1e-9)


def task(name):
    return "logistic" if name in ("logistic", "hinge") else "squared"


@pytest.mark.parametrize("name", ["squared", "logistic", "huber", "hinge", "tube", "counts"])
@settings(seeded, max_examples=8)
@given(data=st.data(), radius=st.sampled_from([0.1, 0.01, 2.0]), ridge=st.sampled_from([0.01, 1.0]))
def test_a_fit_equals_the_full_convex_program(name, data, radius, ridge):
    (X, y, _), (loss, formula) = data.draw(samples(name, most_labels=9)), LOSSES[name]
    dense = Dense(X, y, task(name), "euclidean")
    fit = rwp.solve(X, y, radius, loss=loss, cost="euclidean", ridge=ridge)
    assert fit.lower == pytest.approx(cvxpy_value(dense, formula, radius, ridge), 1e-5, 1e-7)
    check_fit(fit, dense, loss)


@pytest.mark.parametrize("name", LOSSES)
@seeded
@given(data=st.data(), radius=st.sampled_from([0.1, 1e-3, 3.0]))
def test_a_larger_fit_is_certified_by_a_true_plan(name, data, radius):
    (X, y, _), loss = data.draw(samples(name, most_labels=50)), LOSSES[name][0]
    ridge = 1e-3 * (name == "logistic")  # A sparse column can separate a class.
    check_fit(rwp.solve(X, y, radius, loss=loss, ridge=ridge), Dense(X, y, task(name)), loss)


@pytest.mark.parametrize("name", ["squared", "logistic"])
@settings(seeded, max_examples=40)
@given(data=st.data(), intercept=st.sampled_from([None, "free", 0.3]))
def test_a_profile_equals_the_full_linear_program(name, data, intercept):
    X, y, coef = data.draw(samples(name))
    coef[-1] /= np.abs(X[:, -1]).max()  # An outlier's residual must not round to 0.
    dense = Dense(X, y, name)
    found = rwp.wasserstein_profile(X, y, coef, intercept=intercept, loss=name)
    expected, moments = dense.profile(coef, intercept), dense.moments(coef, intercept)
    assert found.status == ("optimal" if expected < np.inf else "infeasible")
    assert (found.lower, found.upper) == pytest.approx((expected, expected), rel=1e-6)
    if expected < np.inf:
        plan = dense.checked_plan(found.plan)
        assert (plan * dense.costs).sum() == pytest.approx(expected, rel=1e-6)
        assert np.abs(np.tensordot(plan, moments)).max() <= 1e-8 * np.abs(moments).max()


@pytest.mark.parametrize(
    ("status", "lower", "upper", "kept"),
    [
        ("optimal", 1.0, 1.0 + 1e-9, True),
        ("optimal", 1.0, 1.1, False),
        ("optimal", 1.1, 1.0, False),
        ("optimal", -np.inf, np.inf, False),
        ("optimal", np.inf, np.inf, False),
        ("optimal", np.nan, 1.0, False),
        ("infeasible", np.inf, np.inf, True),
        ("infeasible", 1.0, np.inf, False),
    ],
)
def test_no_result_keeps_a_status_that_its_bounds_deny(status, lower, upper, kept):
    X, y, coef = random_problem(0)
    for result in (
        rwp.solve(X, y, 0.1),
        rwp.solve(X, y, 0.1, support="free"),
        rwp.wasserstein_profile(X, y, coef),
        rwp.worst_case_loss(X, y, coef, radius=0.1),
    ):
        claim = replace(result, status=status, lower=lower, upper=upper, allowed_gap=1e-8)
        assert claim.status == (status if kept else "iteration_limit")


def test_level_tangents_prove_nothing_where_newton_steps_go_far_downhill():
    # A huge coefficient separates the two labels, but the slope that leads there is tiny.
    problem = build_problem([[0.0], [1e-8], [1.0], [-1.0]], [0, 1, None, None], loss="logistic")
    program = FitProgram(problem.search, problem.design, 0.1, 0.0)
    program.is_curved = False
    pieces = program.pieces(program.stay._replace(anchor=np.zeros(2)))
    assert program.certify(pieces, np.ones(4), np.zeros(3)).bound < 0.5 * np.log(2)


def test_a_plan_is_a_field_like_any_other():
    X, y, _ = random_problem(0, n=10, pool=20_000, d=2)
    weights = np.ones(len(y))
    weights[np.isnan(y).argmin()] = 0
    fit = rwp.solve(X, y, 0.1, sample_weight=weights)
    stored = pickle.dumps(fit)
    assert len(stored) < len(X) / 4
    for plan in pickle.loads(stored).plan, asdict(fit)["plan"], replace(fit, notes=()).plan:
        assert (plan != fit.plan).nnz == 0
    assert replace(fit, plan=2 * fit.plan).plan.sum() == pytest.approx(2)
