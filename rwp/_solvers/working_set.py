"""Column generation with a proximal term: the engine behind the profile and the fit.

Both are  min over x of  quadratic(x) + mean_i max_j g_ij(x),  with few variables and n · N
convex pieces, of which about n + d matter. Each round searches all moves, which gives the
exact objective at x and the pieces that are missing, then solves the problem on the pieces
found so far. Its multipliers are a transport plan, which bounds the objective from below.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rwp._search.compiled import kernel
from rwp._search.search import Moves
from rwp._solvers.pieces import PRICE, Pieces
from rwp._solvers.pruning import Pruner
from rwp._solvers.restricted import Plan, Program, solve_restricted
from rwp.progress import report_round

TOL = 1e-8
MAX_ITER = 200
PILOT_ROUNDS = 12
_PATIENCE = 40  # Rounds, after which a solve is in trouble.


@dataclass
class Solution:
    """The best point and the best plan found: ``plan.bound`` ≤ minimum ≤ ``value``.

    ``error_estimate`` says, without proof, how far ``value`` is from the minimum. ``n_stalls``
    counts the restricted solves that ended far from their target. ``is_thin`` says that the plan
    has no traces of mass.
    """

    x: np.ndarray
    value: float
    plan: Plan
    working_set: Moves
    status: str = "iteration_limit"
    n_iter: int = 0
    error_estimate: float = np.inf
    n_stalls: int = 0
    is_thin: bool = False

    def is_within(self, share: float) -> bool:
        """Return whether the estimated error is less than this share of the value."""
        return self.error_estimate < share * abs(self.value)


class Start(NamedTuple):
    """A point whose objective is about ``gap`` too high, and at least one move for every row.

    ``is_warm`` says that the moves solved a near problem. At a good point without such moves, a
    proximal weight of ``stiffness`` stands in for their curvature.
    """

    x: np.ndarray
    moves: Moves
    gap: float
    is_warm: bool = False
    stiffness: float = 0.0


def minimize(
    program: Program,
    start: Start,
    *,
    tol: float,
    max_iter: int,
    stop: Callable[[Solution], bool] | None = None,
) -> Solution:
    """Minimise until the relative gap is ``tol``.

    The status is "optimal", "unbounded", "stopped" (``stop`` returned true) or "iteration_limit".
    """
    n, (x, moves, gap, is_warm, stiffness) = program.n_rows, start
    best = Solution(x, np.inf, Plan(moves, np.zeros(len(moves.row)), -np.inf), moves)
    pieces = program.pieces(moves)
    share, known = None, pieces.tops(pieces.values(x))
    reach = np.inf  # A guess at the next step's length.
    attempts = 0  # At a certificate.
    pruner = Pruner(n, len(x))
    proximal_weight = max(3 * gap, stiffness)  # The charge for a change of one length.
    proximal_term = gap  # What it came to in the last round.
    for best.n_iter in range(1, max_iter + 1):
        report_round(best.n_iter)
        gains, found = program.search(x, known[:n])
        violation, modelled = _tally(gains, known, x, program.linear, program.penalty)
        predicted = gap + (gap if share is None else max(best.value - modelled, 0.0))
        if improved := modelled + violation < best.value:
            best.x, best.value = x, modelled + violation
            if program.is_unbounded(x, best.value, moves):
                best.status = "unbounded"
                break
        goal = tol * abs(best.value) + program.resolution(best.x)
        if best.plan.bound > best.value + 10 * goal:  # Rounding misled it, and this point shows so.
            best.plan = best.plan._replace(bound=-np.inf)
        if share is not None and gap + best.value - modelled <= 2 * goal:
            # The first attempts may give up early. Later ones must leave a bound to report.
            needed, attempts = best.value - goal if attempts < 3 else -np.inf, attempts + 1
            thin = _trimmed(program, pieces, share, x, best.value, goal) if attempts < 3 else None
            plan = thin or program.certify(pieces, share, x, needed)
            if best.plan.bound < plan.bound <= best.value + goal:  # Above it, it is rounding.
                best.plan, best.is_thin = plan, plan is thin
        if best.value - best.plan.bound <= goal < np.inf:
            best.status = "optimal"
            break

        worthwhile = ((gains - known[:n])[found.row] > 0.01 * goal).nonzero()[0]
        if len(worthwhile) < len(found.row):
            found = found.take(worthwhile)
        if not improved:
            pruner.note_setback()
        elif share is not None and len(found.row):
            moves = pruner.kept(pieces, x, abs(best.value), violation)
        if len(found.row):
            moves = moves.join(found)
        if attempts > 1 or best.n_stalls or best.n_iter > _PATIENCE:
            moves = pruner.restored(moves)
        if moves is not pieces.moves:
            best.working_set, pieces = moves, program.pieces(moves)
        # Missing pieces and the proximal term both keep x from the optimum.
        error = min(violation, predicted) + proximal_term + 0.01 * gap
        best.error_estimate = error + gap
        if stop is not None and stop(best):
            best.status = "stopped"
            break

        size = abs(best.value)
        if share is not None and n > 10 * len(x) and error > 200 * goal and _is_spread(found, n):
            # While most rows still move on, the proximal term stands in for the curvature.
            proximal_weight *= min(max(2 * violation / predicted, 0.4), 2.0)
        elif share is not None:
            if violation < 0.1 * predicted and error < 0.003 * size:
                error *= 1e-4  # The working set looks complete, so save a search.
            proximal_weight = min(
                proximal_weight * _weight_factor(violation / predicted), 30 * error
            )
        proximal_weight = max(proximal_weight, 1e-6 * goal)
        if violation > 2 * predicted:
            x, violation = best.x, predicted
        weight, target = proximal_weight, (0.3 if improved else 0.05) * error
        # A near problem's moves hold x in place, and so do many rows that found nothing new.
        is_held = is_warm and 4 * len(found.row) <= n
        is_held |= share is not None and 6 * len(x) * (len(found.row) + 1) <= n
        if is_held and improved and violation < 0.1 * size:  # Solving to the end may finish.
            weight, target = min(weight, goal), 0.0
        if target <= 10 * goal:
            # A finer gap leaves less mass to trim, and a coarser one less rounding in the plan.
            target = goal * (0.03 if attempts < 2 else (0.3, 0.1, 1.0)[attempts % 3])
            if attempts > 2 and tol > TOL:  # Far above rounding, a finer gap can only help.
                target *= TOL / tol
        lengths, last = program.lengths(best.x), x
        damping = weight / lengths**2
        # At a tiny gap, rounding hides nearly flat directions. If the bounds have failed to meet
        # there, start again from a wide gap. That can drift along a flat one, so not every time.
        failed = best.plan.bound > -np.inf and target <= goal
        retreat = 1e-4 * abs(best.value) if failed and attempts % 8 < 4 else 0.0
        x, share, gap, known = solve_restricted(
            program,
            pieces,
            x,
            best.x,
            damping,
            gap=4 * max(violation + proximal_term + gap, target, retreat),
            target=target,
            feasible=target <= goal,
            reach=reach,
        )
        step = (x - last) / lengths
        reach = math.sqrt(step.dot(step)) / 2
        best.n_stalls += gap > max(10 * target, goal)
        proximal_term = float(damping.dot(np.square(x - best.x)))
    return best


@kernel
def _tally(
    gains: np.ndarray, known: np.ndarray, x: np.ndarray, linear: np.ndarray, penalty: np.ndarray
) -> tuple[float, float]:
    """Return the mean excess of ``gains`` over the ``known`` pieces, and the objective on those."""
    excess = total = quadratic = 0.0
    for i in range(len(gains)):
        excess += gains[i] - known[i]
    for top in known:
        total += top
    for axis in range(len(x)):
        slope = 0.0
        for other in range(len(x)):
            slope += penalty[axis, other] * x[other]
        quadratic += x[axis] * (linear[axis] + slope / 2)
    return excess / len(gains), quadratic + total / len(gains)


def _is_spread(found: Moves, n_rows: int) -> bool:
    """Return whether many rows move on, each to a place of its own and not to a few extremes."""
    return 3 * len(found.row) > n_rows and 4 * len(np.unique(found.column)) > n_rows


def _weight_factor(shortfall: float) -> float:
    """Trust the working set more when the search took back little of the predicted gain."""
    if shortfall > 2:
        return 2.0
    return 1.0 if shortfall > 0.4 else 1 / 6 if shortfall > 1e-3 else 1 / 50


def _trimmed(
    program: Program, pieces: Pieces, share: np.ndarray, x: np.ndarray, value: float, goal: float
) -> Plan | None:
    """Return the plan without its traces of mass, if that proves the ``goal`` as it is."""
    kept, slack = share.copy(), pieces.slacks(x)
    kept[: len(slack)] *= share[: len(slack)] * abs(value) >= slack
    if not (totals := np.bincount(pieces.row, kept)).all():
        return None
    kept /= totals[pieces.row]
    if (prices := pieces.numbers[PRICE]).any():
        # The traces spent some of the budget, which rows that are split can spend in their place.
        spread = prices - np.bincount(pieces.row, kept * prices)[pieces.row]
        shifts = kept * spread
        missing = -program.n_rows * program.linear[-1] - kept.dot(prices)
        if abs(missing) * np.abs(spread[kept > 0]).max() < (variance := shifts.dot(spread)):
            kept += shifts * (missing / variance)
    plan = program.certify(pieces, kept, x, value - goal)
    return plan if abs(value - plan.bound) <= goal else None


def thinned_plan(program: Program, solution: Solution, tol: float) -> Plan:
    """Return the plan without the traces of mass that an interior point leaves on every move.

    Where just dropping them has failed, the moves that matter are solved again alone, and must
    prove the same tolerance.
    """
    plan, x, scale = solution.plan, solution.x, abs(solution.value)
    if solution.status != "optimal" or solution.is_thin or len(plan.share) == program.n_rows:
        return plan
    slack = program.pieces(plan.moves).slacks(x)
    goal = tol * scale + program.resolution(x)
    pieces = program.pieces(plan.moves.take(np.flatnonzero(plan.share * scale >= slack)))
    if np.bincount(pieces.moves.row, minlength=program.n_rows).min() == 0:
        return plan
    damping = 1e-6 * goal / program.lengths(x) ** 2
    _, share, *_ = solve_restricted(
        program, pieces, x, x, damping, gap=goal, target=0.01 * goal, feasible=True, max_steps=20
    )
    thin = program.certify(pieces, share, x, solution.value - goal)
    return thin if abs(solution.value - thin.bound) <= goal else plan
