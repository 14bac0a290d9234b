"""Order statistics of the profiles at many coefficients.

Any multiplier bounds a profile from below, and any plan bounds it from above. The moves of solved
draws give plans for the others, so many are placed without a search, and few are solved exactly.
"""

from collections.abc import Callable

import numpy as np

from rwp._ranks import weighted_rank
from rwp._search.search import Moves
from rwp._solvers.working_set import Solution
from rwp.errors import warn_unconverged
from rwp.pool.profile_program import ProfileProgram
from rwp.pool.searched import SearchedProblem
from rwp.pool.shared_moves import SharedMoves
from rwp.progress import report_round, report_stage

_ROUGH = 0.03
_RETREAT, _RETREATS = 3.0, 5
# A solve ends after this many rounds that gain nothing beyond rounding. That happens where the
# residuals of a whole category vanish, so that the multiplier has no scale.
_IDLE_ROUNDS, _IDLE = 8, 1e-6


class ProfileDraws:
    """Bounds on R_n at each row of ``coefs``, tightened on demand. The likely largest come first.

    Attributes
    ----------
    weights : ndarray of int, shape (m,)
        The number of draws that each stands for.
    lower, upper : ndarray of shape (m,)
    """

    def __init__(
        self,
        problem: SearchedProblem,
        coefs: np.ndarray,
        weights: np.ndarray,
        program_at: Callable[[np.ndarray], ProfileProgram],
    ) -> None:
        self._problem, self.coefs, self.weights, self._at = problem, coefs, weights, program_at
        self.lower, self.upper = np.zeros(len(coefs)), np.full(len(coefs), np.inf)
        self._searched = np.zeros(len(coefs), dtype=bool)
        self._settled = np.zeros(len(coefs), dtype=bool)  # No further solve would tighten these.
        self._multipliers = np.zeros((len(coefs), len(program_at(coefs[0]).linear)))
        self._shared = SharedMoves(problem.search.stay())
        self._latest = 0.0  # The last finite value, which is a fair guess at the next.

    def order_statistic(self, rank: int, *, roughly: bool = False) -> float:
        """Return the ``rank``-th smallest profile, counting from 1, or ``roughly`` that: to 3%."""
        while True:
            level = weighted_rank(self.lower, self.weights, rank)
            bar = level * (1 + _ROUGH * roughly)
            undecided = np.flatnonzero((self.lower <= level) & (bar < self.upper) & ~self._settled)
            if len(undecided) == 0:
                break
            # Draws not yet searched may still move the level, so they go before any exact solve.
            fresh = undecided[~self._searched[undecided]]
            draw = fresh[0] if len(fresh) else undecided[self.lower[undecided].argmax()]
            self._refine(draw, bar)
        report_stage()
        most = weighted_rank(self.upper, self.weights, rank)
        if not roughly and most > (1 + 2 * _ROUGH) * level:
            warn_unconverged(
                f"Some resampled profiles were not certified, so δ* is known only to lie between "
                f"{level:.6g} and {most:.6g}, and the first is used. Raise max_iter, or "
                "standardise the features.",
                stacklevel=2,
            )
        return level

    def reaching(self, level: float, enough: float = np.inf) -> np.ndarray:
        """Return which profiles are ``level`` (which may be ∞) or more, until ``enough`` are."""
        for draw in range(len(self.lower)):
            if self.weights @ (self.lower >= level) >= enough:
                break
            while self.lower[draw] < level <= self.upper[draw] and not self._settled[draw]:
                self._refine(draw, level, ceiling=level)
        report_stage()
        # One that could not be told from the level counts, so that a test errs on the safe side.
        return (self.lower >= level) | (self._settled & (self.upper >= level))

    def rough_values(self) -> np.ndarray:
        """Return every profile, to within 3% from below."""
        for draw in range(len(self.lower)):
            while self.lower[draw] < (1 - _ROUGH) * self.upper[draw] and not self._settled[draw]:
                self._refine(draw, self.lower[draw] / (1 - _ROUGH))
        return self.lower.copy()

    def _refine(self, draw: int, level: float, ceiling: float = np.inf) -> None:
        """Try to show that a draw is below ``level``. Else solve it, or until it is ``ceiling``."""
        bounded = np.count_nonzero(self._searched | (self.upper < np.inf))
        report_stage(f"Bootstrap: {bounded} of {len(self.upper)} profiles bounded")
        report_round(1)
        program = self._at(self.coefs[draw])
        start, starts = self._multipliers[draw].copy(), []
        if self._latest:
            scale = self.lower[draw] or self._latest
            cost, start, moves = self._shared.cheapest(program, start, scale, level, _ROUGH * scale)
            self.upper[draw] = min(self.upper[draw], cost)
            if self.upper[draw] < level:
                return
            # The shared moves may lack those that limit the multiplier. From one that is worse than
            # 0, every row would chase outliers for dozens of rounds, so it is drawn back instead.
            starts = [(start / _RETREAT**k, moves) for k in range(_RETREATS) if start.any()]
        for near in (*starts, None):
            solution = self._solve(draw, program, near, ceiling)
            if solution.value <= 0 or solution.status != "stopped":
                break
        self._record(draw, program, solution)

    def _solve(
        self,
        draw: int,
        program: ProfileProgram,
        near: tuple[np.ndarray, Moves] | None,
        ceiling: float,
    ) -> Solution:
        """Solve roughly the first time, and then exactly. Give up on a start that is below 0."""
        values: list[float] = []

        def is_enough(best: Solution) -> bool:
            values.append(value := -best.value)
            if near is not None and value < 0:
                return True
            if len(values) > _IDLE_ROUNDS and best.error_estimate < _IDLE * value:
                self._settled[draw] = value < (1 + _IDLE) * values[-_IDLE_ROUNDS]
            error = min(best.error_estimate, self.upper[draw] - value)
            is_rough = not self._searched[draw] and error < _ROUGH * value
            return is_rough or value >= ceiling or self._settled[draw]

        tol, max_iter = self._problem.tol, self._problem.max_iter
        return program.solve(tol=tol, max_iter=max_iter, near=near, stop=is_enough)

    def _record(self, draw: int, program: ProfileProgram, solution: Solution) -> None:
        self._searched[draw], self._multipliers[draw] = True, solution.x
        self._settled[draw] |= solution.status != "stopped"
        lower = np.inf if solution.status == "unbounded" else -solution.value
        self.lower[draw] = max(self.lower[draw], lower)
        self.upper[draw] = max(min(self.upper[draw], -solution.plan.bound), self.lower[draw])
        if 0 < lower < np.inf:
            self._latest = lower
            self._shared.learn(program, solution)
