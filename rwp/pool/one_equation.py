"""The profile of a single equation, by bracketing its multiplier.

The dual is then a convex function of one number, whose slope is the mean moment of the best
moves less the target. Between two multipliers whose slopes differ in sign, switching rows from
one's moves to the other's gives a plan that meets the target, and so the other bound.
"""

import math
from typing import NamedTuple

import numpy as np

from rwp._search.search import Moves
from rwp._solvers.pieces import OFFSET
from rwp._solvers.working_set import Solution
from rwp.pool.profile_program import ProfileProgram
from rwp.progress import report_round, shows_progress

_MAX_SEARCHES = 40
_MAX_WIDENINGS = 10


class _Point(NamedTuple):
    """A multiplier, each row's best move there with its weighted moment and cost, and the dual."""

    x: float
    moves: Moves
    moments: np.ndarray
    costs: np.ndarray
    slope: float
    value: float


@shows_progress
def solve_by_bracketing(program: ProfileProgram, *, tol: float, max_iter: int) -> Solution | None:
    """Return a certified solution, or None to leave the program to the general engine."""
    older = last = best = _point(program, 0.0, program.stay)
    if abs(last.slope) < 1e-9:
        return None
    ends, widenings = {last.slope > 0: last}, 0
    x = math.copysign(program._first_length(abs(last.slope)), -last.slope)
    for n_iter in range(1, min(max_iter, _MAX_SEARCHES) + 1):
        report_round(n_iter)
        older, last = last, _best_at(program, x, last)
        ends[last.slope > 0], best = last, last if last.value < best.value else best
        change = last.slope - older.slope
        secant = x - last.slope * (x - older.x) / change if change else np.inf * x
        if len(ends) == 1:
            if (widenings := widenings + 1) > _MAX_WIDENINGS:
                return None
            # Overshoot a little, since only a change of sign ends this.
            x *= min(max(1 + 1.3 * (secant / x - 1), 1 + 1e-3 * 2**widenings), 8.0)
            continue
        low, high = ends[False], ends[True]
        rows, shares, x = _switches(low, high)
        cost = (low.costs.sum() + shares @ (high.costs[rows] - low.costs[rows])) / program.n_rows
        goal = tol * abs(best.value) + program.resolution(np.array([best.x]))
        if cost + best.value <= goal / 2:
            return _certified(program, low, high, best, goal, n_iter)
        # While most rows differ they have other moves in between, and the slope is nearly smooth.
        is_smooth = len(rows) > program.n_rows / 4 and abs(last.slope) < abs(older.slope) / 2
        if (is_smooth or n_iter == 1) and low.x < secant < high.x:
            x = secant
        if not low.x < x < high.x:
            return None
    return None


def _point(program: ProfileProgram, x: float, moves: Moves) -> _Point:
    pieces = program.pieces(moves)
    moments, costs = pieces.slopes()[:, 0], -pieces.numbers[OFFSET]
    slope = float(moments.sum() / program.n_rows + program.linear[0])
    return _Point(x, moves, moments, costs, slope, x * slope - float(costs.sum()) / program.n_rows)


def _best_at(program: ProfileProgram, x: float, known: _Point) -> _Point:
    _, found = program.search(np.array([x]), x * known.moments - known.costs)
    moves = Moves(*map(np.copy, known.moves))
    for field, new in zip(moves, found, strict=True):
        field[found.row] = new
    return _point(program, x, moves)


def _switches(low: _Point, high: _Point) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the rows that differ, the shares of them that go to ``high``, and the last's rate.

    Rows switch in order of cost per unit of moment, until the target is met.
    """
    rows = (high.moments > low.moments).nonzero()[0]
    rises = high.moments[rows] - low.moments[rows]
    rates = (high.costs[rows] - low.costs[rows]) / rises
    order = np.argsort(rates)
    rises = rises[order]
    lacking = -low.slope * len(low.moments) - (np.cumsum(rises) - rises)
    marginal = order[max(int(np.count_nonzero(lacking > 0)) - 1, 0)]
    return rows[order], np.minimum(np.maximum(lacking / rises, 0.0), 1.0), float(rates[marginal])


def _certified(
    program: ProfileProgram, low: _Point, high: _Point, best: _Point, goal: float, n_iter: int
) -> Solution | None:
    rows, shares, _ = _switches(low, high)
    share = np.concatenate([np.ones(program.n_rows), shares])
    share[rows] -= shares
    used = share.nonzero()[0]
    moves, x = low.moves.join(high.moves.take(rows)).take(used), np.array([best.x])
    plan = program.certify(program.pieces(moves), share[used], x)
    if not abs(best.value - plan.bound) <= goal:
        return None
    return Solution(x, best.value, plan, moves, "optimal", n_iter)
