"""Fits with more features than rows in use."""

from functools import partial

import numpy as np
import pytest

import rwp
from rwp._search.search import Moves
from rwp._solvers import pruning, restricted
from rwp._solvers.central_path import CentralPath
from rwp._solvers.pieces import OFFSET, Pieces
from rwp.data.row_span import basis_from_rows
from rwp.data.units import whiten
from rwp.losses import LOSSES
from rwp.pool import wide
from rwp.pool.plan_bounds import MovedSample
from tests.loss_reference import FORMULAS, cvxpy_value
from tests.reference import Dense


def wide_problem(d, *, sparse=False, classes=False, n=20, n_rows=130):
    rng = np.random.default_rng(d)
    X = 1.0 * (rng.random((n_rows, d)) < 0.02) if sparse else rng.normal(size=(n_rows, d))
    signal = X @ rng.normal(size=d)
    y = (signal - signal.mean()) / signal.std() + 0.3 * rng.normal(size=n_rows)
    y = np.sign(y) if classes else y
    y[n:] = np.nan
    return X, y, 0.02 * X.var(axis=0).sum()


@pytest.fixture
def orders(monkeypatch):
    """The number of variables in each restricted solve."""
    seen = []

    def record(pieces, start, *quadratic):
        seen.append(len(start))
        return CentralPath(pieces, start, *quadratic)

    monkeypatch.setattr(restricted, "CentralPath", record)
    return seen


@pytest.mark.parametrize("d", [115, 400])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("loss", "ridge"), [("squared", 0), ("squared", 0.1), ("logistic", 0.1)])
def test_wide_and_sparse_fits_take_few_rounds_on_few_rows(d, sparse, loss, ridge, orders):
    X, y, radius = wide_problem(d, sparse=sparse, classes=loss == "logistic")
    fit = rwp.solve(X, y, radius, loss=loss, ridge=ridge)
    assert fit.status == "optimal"
    assert fit.n_iter <= 20
    assert np.median(orders) < 100


@pytest.mark.parametrize("name", ["squared", "huber", "absolute", "expectile", "logistic", "hinge"])
def test_solving_in_predictions_equals_the_full_program(name, orders, monkeypatch):
    monkeypatch.setattr(wide, "_WIDE", 5)
    (loss, formula), classes = FORMULAS[name], name in ("logistic", "hinge")
    X, y, radius = wide_problem(40, classes=classes, n=8, n_rows=24)
    X[1], X[20] = X[0], (X[3] + X[4]) / 2  # Neither row's prediction is free.
    X[2] = (X[5] + X[6]) / 2 if classes else X[2]
    fit = rwp.solve(X, y, radius, loss=loss, ridge=0.05)
    assert orders[0] < 20
    expected = cvxpy_value(Dense(X, y, "logistic" if classes else "squared"), formula, radius, 0.05)
    assert fit.value == pytest.approx(expected, rel=1e-6)


def test_a_wide_fit_without_an_intercept_equals_the_full_program(monkeypatch):
    monkeypatch.setattr(wide, "_WIDE", 5)
    X, y, radius = wide_problem(20, n=8, n_rows=24)
    options = {"ridge": 0.05, "fit_intercept": False}
    expected = Dense(X, y).fit_value(radius, **options)
    assert rwp.solve(X, y, radius, **options).value == pytest.approx(expected, rel=1e-6)


def test_rows_that_nearly_coincide_are_solved_in_all_coefficients(orders):
    X, y, radius = wide_problem(400)
    X[1] = X[0] + 1e-6 * X[1]
    fit = rwp.solve(X, y, radius, ridge=0.1)
    assert (fit.status, orders[0]) == ("optimal", len(X) + 1)


@pytest.mark.parametrize("intercept", [True, False])
def test_wide_whitening_gives_least_norm_coefficients(intercept):
    X = wide_problem(60, n_rows=25)[0]
    X[1], X[:, 0] = X[0], 3.0
    design = whiten(X, intercept=intercept)
    np.testing.assert_allclose(design.Z.T @ design.Z / 25, np.eye(24), atol=1e-10)
    rows = X - design.mean
    expected = np.linalg.pinv(rows, rtol=1e-10) @ rows @ design.basis
    np.testing.assert_allclose(design.basis, expected, atol=1e-10)


def test_inner_products_serve_a_decaying_spectrum():
    X = wide_problem(300, n_rows=200)[0] / np.arange(1, 301) ** 1.2
    X -= X.mean(axis=0)
    scale = X.std(axis=0)
    basis = basis_from_rows(X, scale, 1e-15 * scale)
    np.testing.assert_allclose((X @ basis).T @ (X @ basis) / 200, np.eye(199), atol=1e-7)


@pytest.mark.parametrize("loss", ["squared", "logistic", "absolute"])
def test_slack_moves_are_dropped_from_a_wide_fit(loss, orders, monkeypatch):
    X, y, _ = wide_problem(220, classes=loss == "logistic", n=30, n_rows=400)
    X /= np.arange(1, 221) ** 0.7
    solve = partial(rwp.solve, X, y, 0.02, loss=loss, ridge=1e-4)
    fit, work = solve(), np.sum(np.power(orders, 3))
    orders.clear()
    monkeypatch.setattr(pruning, "_MANY_VARIABLES", np.inf)
    assert fit.status == "optimal"
    assert fit.value == pytest.approx(solve().value, rel=1e-7)
    assert work < np.sum(np.power(orders, 3))


def test_a_wide_huber_fit_keeps_its_slack_moves():
    X, y, radius = wide_problem(384, n=100, n_rows=600)
    assert rwp.solve(X, y, radius / 4, loss="huber", ridge=1e-4).n_iter <= 12


@pytest.mark.parametrize("intercept", [True, False])
def test_the_ridge_bounds_an_ordinary_fit_from_below_and_closely_near_it(intercept):
    rng, penalty = np.random.default_rng(0), np.diag([0.1, 0.3, 0.0 if intercept else 0.2])
    Z, y = np.column_stack([rng.normal(size=(12, 2)), np.ones(12)]), rng.normal(size=12)
    best = np.linalg.solve(2 * Z.T @ Z / 12 + penalty, 2 * y @ Z / 12)
    least = np.mean((y - Z @ best) ** 2) + best @ penalty @ best / 2
    moved = MovedSample(LOSSES["squared"], Z, y, np.full(12, 1 / 12), penalty)
    for error in rng.normal(size=(20, 3)):
        assert moved.bound_by_ridge(best + error, intercept) < least
        assert least - 1e-8 < moved.bound_by_ridge(best + 1e-6 * error, intercept) < least + 1e-14


def test_inner_products_are_not_trusted_with_features_in_tiny_units():
    X = wide_problem(60, n_rows=25)[0]
    X[:, 3:] *= 1e-9
    scale = np.sqrt(np.mean(X**2, axis=0))
    assert basis_from_rows(X, scale, 1e-15 * scale) is None
    assert whiten(X, intercept=False).basis.shape[1] == 25


def test_the_pruner_keeps_more_after_a_setback_and_gives_all_back():
    slacks = np.array([0.0, 0.3, 0.6, 1.0, 2.0])
    moves = Moves(np.zeros(5, dtype=np.intp), np.arange(5), slacks, np.ones(5), np.ones(5))
    numbers = np.zeros((5, 5))
    numbers[OFFSET] = -slacks
    pieces = Pieces(moves, moves.row, 1, np.zeros((5, 60)), moves.column, numbers)
    pruner, x = pruning.Pruner(1, 60), np.zeros(60)
    first = pruner.kept(pieces, x, 1.0, 1.0)
    assert first.column.tolist() == [0]
    pruner.note_setback()
    assert pruner.kept(pieces, x, 1.0, 1.0).column.tolist() == [0, 1, 2]
    assert set(pruner.restored(first).column) == set(range(5))
    assert pruner.kept(pieces, x, 1.0, 1.0) is moves
