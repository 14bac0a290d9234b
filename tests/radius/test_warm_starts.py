"""How the solves behind δ* start from each other's moves."""

import numpy as np
import pytest

from rwp.pool.profile_program import ProfileProgram
from rwp.pool.shared_moves import SharedMoves
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.request import Request
from rwp.supports import build_problem


def test_a_multiplier_that_is_far_too_long_does_not_swell_the_working_set(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(500, 12)) * (rng.random((500, 12)) < 0.3)
    y = np.append(X[:80, 0] + rng.normal(size=80), np.full(420, np.nan))
    solve, cheapest, sizes = ProfileProgram.solve, SharedMoves.cheapest, []

    def counted(*arguments, **options):
        solution = solve(*arguments, **options)
        sizes.append(len(solution.working_set.row))
        return solution

    def overshooting(*arguments):
        cost, multiplier, moves = cheapest(*arguments)
        return cost, 30 * multiplier, moves

    def radius():
        return bootstrap_draws(Request.of(build_problem(X, y), 0.0, 19, 0)).order_statistic(15)

    monkeypatch.setattr(ProfileProgram, "solve", counted)
    usual, largest = radius(), max(sizes)
    monkeypatch.setattr(SharedMoves, "cheapest", overshooting)
    assert radius() == pytest.approx(usual, rel=1e-6)
    assert max(sizes) < 1.5 * largest
