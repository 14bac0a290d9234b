"""Order statistics of the profiles at many coefficients.

Any multiplier bounds a profile from below, and any plan bounds it from above. The moves of solved
draws give plans for the others, so many are placed without a search, and few are solved exactly.
"""

import warnings

import numpy as np

from rwp.errors import ConvergenceWarning
from rwp.problems.profile_program import ProfileProgram
from rwp.progress import report_round, report_stage
from rwp.radius.ranks import weighted_rank
from rwp.radius.request import Request
from rwp.radius.shared_moves import SharedMoves
from rwp.solvers.working_set import Solution

_ROUGH = 0.03
# Bounds this close, though short of the tolerance, are far inside the Monte Carlo error.
_CLOSE = 1e-4


class ProfileDraws:
    """Bounds on R_n at each row of ``coefs``, tightened on demand. The likely largest come first.

    Attributes
    ----------
    weights : ndarray of int, shape (m,)
        The number of draws that each stands for.
    lower, upper : ndarray of shape (m,)
    """

    def __init__(self, request: Request, coefs: np.ndarray, weights: np.ndarray) -> None:
        self._request, self.coefs, self.weights = request, coefs, weights
        self.lower, self.upper = np.zeros(len(coefs)), np.full(len(coefs), np.inf)
        self._searched = np.zeros(len(coefs), dtype=bool)
        self._multipliers = np.zeros((len(coefs), request.design.basis.shape[1]))
        self._shared = SharedMoves(request.search.stay())
        self._latest = 0.0  # The last finite value, which is a fair guess at the next.

    def order_statistic(self, rank: int) -> float:
        """Return the ``rank``-th smallest profile, counting from 1."""
        while True:
            level = weighted_rank(self.lower, self.weights, rank)
            doubtful = np.flatnonzero((self.lower <= level) & (level < self.upper))
            if len(doubtful) == 0:
                report_stage()
                return level
            # Draws not yet searched may still move the level, so they go before any exact solve.
            fresh = doubtful[~self._searched[doubtful]]
            self._refine(fresh[0] if len(fresh) else doubtful[self.lower[doubtful].argmax()], level)

    def reaching(self, level: float, enough: float = np.inf) -> np.ndarray:
        """Return which profiles are ``level`` (which may be ∞) or more, until ``enough`` are."""
        for draw in range(len(self.lower)):
            if self.weights @ (self.lower >= level) >= enough:
                break
            while self.lower[draw] < level <= self.upper[draw]:
                self._refine(draw, level, ceiling=level)
        report_stage()
        return self.lower >= level

    def rough_values(self) -> np.ndarray:
        """Return every profile, to within 3% from below."""
        for draw in range(len(self.lower)):
            while self.lower[draw] < (1 - _ROUGH) * self.upper[draw]:
                self._refine(draw, self.lower[draw] / (1 - _ROUGH))
        return self.lower.copy()

    def _refine(self, draw: int, level: float, ceiling: float = np.inf) -> None:
        """Try to show that a draw is below ``level``. Else solve it, or until it is ``ceiling``."""
        bounded = np.count_nonzero(self._searched | (self.upper < np.inf))
        report_stage(f"Bootstrap: {bounded} of {len(self.upper)} profiles bounded")
        report_round(1)
        program = self._request.equation(self.coefs[draw]).program
        start, near = self._multipliers[draw].copy(), None
        if self._latest:
            scale = self.lower[draw] or self._latest
            cost, start, moves = self._shared.cheapest(program, start, scale, level, _ROUGH * scale)
            self.upper[draw] = min(self.upper[draw], cost)
            if self.upper[draw] < level:
                return
            near = (start, moves) if start.any() else None

        def is_enough(best: Solution) -> bool:
            doubt = min(best.doubt, self.upper[draw] + best.value)
            is_rough = not self._searched[draw] and doubt < -_ROUGH * best.value
            return is_rough or -best.value >= ceiling

        tol, max_iter = self._request.tol, self._request.max_iter
        solution = program.solve(tol=tol, max_iter=max_iter, near=near, stop=is_enough)
        self._record(draw, program, solution)

    def _record(self, draw: int, program: ProfileProgram, solution: Solution) -> None:
        self._searched[draw], self._multipliers[draw] = True, solution.x
        self.lower[draw] = max(self.lower[draw], -solution.value)
        close = solution.value - solution.plan.bound <= _CLOSE * abs(solution.value)
        if solution.status == "iteration_limit" and not close:
            warnings.warn(
                f"A resampled profile was not certified in {solution.n_iter} rounds, so its lower "
                "bound stands in for it and δ* may be too small. Raise max_iter, or standardise "
                "the features.",
                ConvergenceWarning,
                stacklevel=2,
            )
        if solution.status == "unbounded":
            self.lower[draw] = np.inf
        elif solution.value < 0:
            self._latest = -solution.value
            self._shared.learn(program, solution)
        if solution.status != "stopped":
            self.upper[draw] = self.lower[draw]
