"""The shortcuts for very many labels change the work, and not the answer."""

from functools import partial

import numpy as np
import pytest

import rwp
from rwp._search import search
from rwp._search.tree_finder import TreeFinder
from rwp._solvers import restricted, sifting
from rwp.pool.profile import estimating_equation
from rwp.supports import build_problem
from tests.problems import random_problem
from tests.reference import Dense


@pytest.fixture
def shortcuts(monkeypatch, search_with):
    """Take them on problems that are small enough for the full program. Count each one's uses."""
    uses = {"pilots": 0, "sifted": 0}
    for_labels = TreeFinder.for_labels

    def pilot(finder, sample):
        uses["pilots"] += 1
        return for_labels(finder, sample)

    def sift(solve, pieces, *rest):
        found = sifting.sifted(solve, pieces, *rest)
        uses["sifted"] += not found.share.all()
        return found

    search_with(partial(TreeFinder, credit=np.inf))
    monkeypatch.setattr(search, "_PILOT_STRIDE", 3)
    monkeypatch.setattr(search, "_PILOT_ROWS", 10)
    monkeypatch.setattr(restricted, "_MANY_PIECES", 0)
    monkeypatch.setattr(restricted, "sifted", sift)
    monkeypatch.setattr(TreeFinder, "for_labels", pilot)
    return uses


@pytest.mark.parametrize("kind", ["plain", "heavy", "discrete"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_fits_and_profiles_equal_the_full_programs(kind, loss, shortcuts):
    X, y, coef = random_problem(0, kind, loss, n=48, pool=40, d=2)
    dense = Dense(X, y, loss)
    fit, profile = rwp.solve(X, y, 0.05, loss=loss), rwp.wasserstein_profile(X, y, coef, loss=loss)
    assert fit.status == profile.status == "optimal"
    assert fit.value == pytest.approx(dense.fit_value(0.05), rel=1e-6)
    assert profile.value == pytest.approx(dense.profile(coef), rel=1e-6)
    assert shortcuts["pilots"] == 2
    assert shortcuts["sifted"]


@pytest.mark.parametrize("reach", [0.0, 1e-3])
def test_sifting_takes_more_pieces_when_the_step_is_longer_than_guessed(reach, monkeypatch):
    X, y, coef = random_problem(1, n=60, pool=100, d=3)
    problem = build_problem(X, y, fit_intercept=False)
    program = estimating_equation(problem, coef, None, 0.0).program
    best = program.solve(tol=1e-8, max_iter=50)
    given = program, program.pieces(best.working_set), 0.5 * best.x, best.x, np.full(3, 1e-6)
    solve = partial(restricted.solve_restricted, *given, gap=0.1, target=1e-10, feasible=True)
    expected = solve()
    monkeypatch.setattr(restricted, "_MANY_PIECES", 0)
    found = solve(reach=reach)
    np.testing.assert_allclose(found.x, expected.x, rtol=1e-5)
    np.testing.assert_allclose(found.tops, expected.tops, atol=1e-6)


def test_a_dense_fit_takes_few_rounds_on_all_rows():
    X, y, _ = random_problem(0, n=8000, pool=150_000, d=2)
    fit = rwp.solve(X, y, 0.1)
    assert fit.status == "optimal"
    assert fit.n_iter <= 7


def test_rows_that_all_move_to_the_extremes_take_few_rounds():
    X, y, _ = random_problem(0, n=1000, pool=14_000, d=6)
    assert rwp.solve(X, y, 1e9).n_iter <= 8


def test_pilot_rows_of_one_class_are_no_start():
    X, _, coef = random_problem(0, n=6400, pool=0, d=2)
    y = np.arange(6400) % 2
    assert build_problem(X, y, loss="logistic").search.pilot is None
    assert rwp.wasserstein_profile(X, y, 0.01 * coef, loss="logistic").status == "optimal"
