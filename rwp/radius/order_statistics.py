"""Order statistics of many profiles that differ only in their right-hand side.

Any multiplier bounds all the profiles from below, and any plan bounds its own from above. So
most are placed on one side of the statistic without a search, and few are solved exactly.
"""

import warnings

import numpy as np

from rwp.errors import ConvergenceWarning
from rwp.problems.profile_program import ProfileProgram
from rwp.solvers.restricted import solve_restricted, tops
from rwp.solvers.working_set import MAX_ITER, TOL, Solution

_ROUGH = 0.03
_MAX_SHARED_MOVES_PER_ROW = 12


class ProfileDraws:
    """Bounds on R(t) for each row t of ``targets``, tightened on demand.

    Attributes
    ----------
    lower, upper : ndarray of shape (B,)
    exact : ndarray of bool, shape (B,)
        Which draws have been solved to the end.
    """

    def __init__(self, program: ProfileProgram, targets: np.ndarray) -> None:
        self._program, self._targets = program, targets
        count = len(targets)
        self.lower, self.upper = np.zeros(count), np.full(count, np.inf)
        self.exact = np.zeros(count, dtype=bool)
        self._searched = np.zeros(count, dtype=bool)
        self._multipliers = np.zeros_like(targets)
        self._shared = program.pieces(program.stay)
        self._scale = 1.0  # Of the dual's curvature; a tiny part of it keeps solves bounded.
        self._farthest_first = np.argsort(-np.linalg.norm(targets - program.own_mean, axis=1))

    def order_statistic(self, rank: int) -> float:
        """Return the ``rank``-th smallest profile, counting from 1."""
        # The largest draws come first: they raise the level that the rest need only stay below.
        for draw in self._farthest_first[: len(self.lower) - rank + 1]:
            if not self._searched[draw]:
                self._solve(draw, roughly=True)
        while True:
            level = self._level(rank)
            doubtful = self._farthest_first[self._straddles(self._farthest_first, level)]
            if len(doubtful) == 0:
                return level
            # Draws not yet searched may still move the level, so they go before any exact solve.
            fresh = doubtful[~self._searched[doubtful]]
            for draw in fresh if len(fresh) else doubtful[np.argsort(-self.lower[doubtful])]:
                if self._straddles(draw, level) and self.lower[draw] < (1 - _ROUGH) * level:
                    self._bound_above(draw, level)
                if self._straddles(draw, level):
                    self._solve(draw, roughly=not self._searched[draw])
                    level = self._level(rank)

    def count_from(self, level: float) -> int:
        """Return how many profiles are ``level`` or more, which may be ∞."""
        for draw in self._farthest_first:
            while self.lower[draw] < level <= self.upper[draw]:
                # A plan is sought at the scale of the draws, even if the level is far above it.
                aim = min(level, 2 * self.lower.max(where=self.lower < np.inf, initial=0.0))
                if self.lower[draw] < (1 - _ROUGH) * aim:
                    self._bound_above(draw, aim)
                if level <= self.upper[draw]:
                    self._solve(draw, roughly=not self._searched[draw])
        return int(np.sum(self.lower >= level))

    def rough_values(self) -> np.ndarray:
        """Return every profile, to within a few percent from below."""
        for draw in self._farthest_first[~self._searched[self._farthest_first]]:
            self._solve(draw, roughly=True)
        return self.lower.copy()

    def _level(self, rank: int) -> float:
        return float(np.partition(self.lower, rank - 1)[rank - 1])

    def _straddles(self, draws: np.ndarray, level: float) -> np.ndarray:
        return (self.lower[draws] <= level) & (self.upper[draws] > level)

    def _bound_above(self, draw: int, level: float) -> None:
        """Look for a cheap plan among the moves that other draws have used."""
        program, start = self._program.aimed_at(self._targets[draw]), self._multipliers[draw]
        room = level - self.lower[draw]
        x, share, _ = solve_restricted(
            program,
            self._shared,
            start,
            start,
            np.full(len(start), 1e-13 * self._scale),
            gap=level,
            target=0.5 * room,
            feasible=True,
            max_steps=25,
        )
        cost = -program.certify(self._shared, share, x).bound
        self.upper[draw] = min(self.upper[draw], cost)

    def _solve(self, draw: int, *, roughly: bool) -> None:
        target, resumed = self._targets[draw], self._searched[draw]
        solution = self._program.aimed_at(target).solve(
            tol=TOL,
            max_iter=MAX_ITER,
            start=self._multipliers[draw].copy() if resumed and self.lower[draw] > 0 else None,
            moves=self._shared.moves,
            gap=_ROUGH * self.lower[draw] if resumed and self.lower[draw] > 0 else None,
            stop=(lambda best: best.doubt < -_ROUGH * best.value) if roughly else None,
        )
        self._searched[draw] = True
        bounds = (self._targets - target) @ solution.x - solution.value
        better = (bounds > self.lower) & ~self.exact
        self.lower[better] = np.minimum(bounds, self.upper)[better]
        self._multipliers[better] = solution.x
        if solution.status == "iteration_limit":
            warnings.warn(
                f"A resampled profile was not certified in {MAX_ITER} rounds, so its lower bound "
                "stands in for it and δ* may be too small. Standardising the features may help.",
                ConvergenceWarning,
                stacklevel=2,
            )
        if solution.status == "unbounded":
            self.lower[draw] = np.inf
        elif solution.value < 0:
            self._scale = -solution.value / float(solution.x @ solution.x)
            self._share_moves(solution)
        if solution.status != "stopped":
            self.upper[draw], self.exact[draw] = self.lower[draw], True

    def _share_moves(self, solution: Solution) -> None:
        """Keep the new moves that are best, or nearly so, at this draw's multiplier."""
        program, known = self._program, len(self._shared.moves.row)
        if known > _MAX_SHARED_MOVES_PER_ROW * program.n_rows:
            return
        pieces = program.pieces(solution.working_set)
        values = pieces.values(solution.x)
        slack = tops(pieces, values)[pieces.row] - values
        useful = slack <= -0.3 * solution.value
        useful[:known] = True
        self._shared = program.pieces(pieces.moves.take(np.flatnonzero(useful)))
