"""Runs the engine on a robust fit, at one radius after another."""

import numpy as np

from rwp._solvers.working_set import Solution, Start, minimize
from rwp.pool import fit_starts as starts
from rwp.pool.fit_program import FitProgram
from rwp.pool.null_model import Erasure


class FitSolver:
    """Starts from the solutions at near radii, or from the ``erasure``, if it has any."""

    def __init__(
        self, program: FitProgram, *, tol: float, max_iter: int, erasure: Erasure | None = None
    ) -> None:
        self._program, self._tol, self._max_iter, self._erasure = program, tol, max_iter, erasure
        self._earlier: list[starts.Earlier] = []
        program.newton_tol = tol / 10

    @np.errstate(over="ignore", invalid="ignore")  # A step that overflows is shortened.
    def solve(self) -> Solution:
        """Return the solution at the program's present radius."""
        found = self._erased()
        if found is None and (start := self._warm_start()) is not None:
            found = self._run(start, self._max_iter)
        if found is None or found.status != "optimal":
            found, self._earlier = self._solve_from_scratch(), []
        # At the null model the budget is not all spent, so λ says nothing about other radii.
        binds = found.x[-1] * self._program.linear[-1] > 100 * self._tol * abs(found.value)
        self._earlier = [*self._earlier[-1:], (self._program.radius, found)] if binds else []
        return found

    def _erased(self) -> Solution | None:
        """Return the null model, if the radius pays for the erasing plan and that proves it."""
        program, erasure = self._program, self._erasure
        if erasure is None or program.radius < erasure.radius:
            return None
        (moves, share, _), value = erasure.plan, program.null_value
        plan = program.certify(program.pieces(moves), share, program.null)
        if not abs(value - plan.bound) <= self._tol * abs(value):
            return None
        return Solution(program.null, value, plan, moves, "optimal", 1, is_thin=True)

    def _warm_start(self) -> Start | None:
        program, erasure, earlier = self._program, self._erasure, self._earlier
        if earlier and 0.1 < program.radius / earlier[-1][0] < 10:
            return starts.extrapolated(program, earlier[0], earlier[-1])
        if erasure and program.is_curved and 0.3 < program.radius / erasure.radius < 1:
            return starts.below_null_radius(program, erasure)
        return None

    def _solve_from_scratch(self) -> Solution:
        program = self._program
        first = self._run(
            starts.from_pilot(program) or starts.from_scratch(program), self._max_iter
        )
        if first.status != "stopped":
            return first
        # Tangents are slower than Newton steps, but no shape of the loss can mislead them.
        program.is_curved = False
        start = Start(first.x, first.working_set, 0.01 * abs(first.value))
        found = self._run(start, max(self._max_iter - first.n_iter, 1))
        found.n_iter += first.n_iter
        if found.status != "optimal" and found.plan.bound < first.plan.bound <= found.value:
            found.plan = first.plan
        return found

    def _run(self, start: Start, max_iter: int) -> Solution:
        """Run the engine. It stops early if Newton steps make no headway."""
        program, tol, values = self._program, self._tol, list[float]()
        # Rounds without gain are normal with heavy tails, and more so for a loss that only decays.
        patience = 30 if program.loss.attains_minimum else 60

        def has_stalled(best: Solution) -> bool:
            values.append(best.value)
            idle = len(values) > patience and best.value > values[-patience] - tol * abs(best.value)
            return program.is_curved and (idle or best.n_stalls > 2)

        return minimize(program, start, tol=tol, max_iter=max_iter, stop=has_stalled)
