"""Order statistics of many profiles that differ only in their right-hand side.

Any multiplier bounds all the profiles from below, and any plan bounds its own from above. So
most are placed on one side of the statistic without a search, and few are solved exactly.
"""

import warnings

import numpy as np
from scipy.optimize import nnls

from rwp.errors import ConvergenceWarning
from rwp.problems.profile_program import ProfileProgram
from rwp.progress import report_round, report_stage
from rwp.radius.shared_moves import SharedMoves
from rwp.solvers.working_set import MAX_ITER, TOL, Solution

_ROUGH = 0.03
# Bounds this close, though short of the tolerance, are far inside the Monte Carlo error.
_CLOSE = 1e-6
# In more dimensions, the hull of a few hundred points holds hardly any of the others.
_MAX_MIXING_DIMENSION = 7
_CORNERS_PER_DIMENSION = 5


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
        self._shared = SharedMoves(program)
        self._latest = 0.0  # The last finite value, which is a fair guess at the next.
        self._corners = np.arange(0)  # Draws with a plan of their own.
        distance = np.linalg.norm(targets - program.own_mean, axis=1)
        self._shifts = (targets - program.own_mean) / (distance.max() or 1.0)
        self._bearings = (targets - program.own_mean) / (distance[:, None] + 1e-300)
        self._farthest_first = np.argsort(-distance)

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
                report_stage()
                return level
            # Draws not yet searched may still move the level, so they go before any exact solve.
            fresh = doubtful[~self._searched[doubtful]]
            for draw in fresh if len(fresh) else doubtful[np.argsort(-self.lower[doubtful])]:
                if self._straddles(draw, level) and self.lower[draw] < (1 - _ROUGH) * level:
                    self._bound_above(draw, level)
                if self._straddles(draw, level):
                    self._solve(draw, roughly=not self._searched[draw])
                    level = self._level(rank)

    def count_from(self, level: float, enough: float = np.inf) -> int:
        """Return how many profiles are ``level`` (which may be ∞) or more, up to ``enough``."""
        while np.count_nonzero(self.lower >= level) < enough:
            doubtful = self._farthest_first
            doubtful = doubtful[(self.lower[doubtful] < level) & (level <= self.upper[doubtful])]
            if len(doubtful) == 0:
                break
            # The draw most likely to reach the level goes first, so that the count can stop early.
            draw = doubtful[np.argmax(self.lower[doubtful])]
            while self.lower[draw] < level <= self.upper[draw]:
                # A plan is sought at the scale of the draws, even if the level is far above it.
                aim = min(level, 2 * self.lower.max(where=self.lower < np.inf, initial=0.0))
                if self.lower[draw] < (1 - _ROUGH) * aim:
                    self._bound_above(draw, aim)
                if level <= self.upper[draw]:
                    self._solve(draw, roughly=not self._searched[draw])
        return int(min(int(np.count_nonzero(self.lower >= level)), enough))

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
        """Try to show that a draw is below ``level``, by the cheapest means first."""
        if self._targets.shape[1] <= _MAX_MIXING_DIMENSION and len(self._corners):
            self._mix_plans(draw, level)
        if self.upper[draw] > level:
            self._use_shared_moves(draw, level, 0.3 * (level - self.lower[draw]))

    def _mix_plans(self, draw: int, level: float) -> None:
        """Reach the target by a mixture of staying in place and of plans in its direction."""
        shifts, corners = self._shifts, self._corners
        if len(corners) > (count := _CORNERS_PER_DIMENSION * shifts.shape[1]):
            corners = corners[
                np.argpartition(self._bearings[corners] @ -shifts[draw], count)[:count]
            ]
        costs = self.upper[corners]
        # The last equation, with a slack, keeps both the total weight and the cost in bounds.
        system = np.zeros((shifts.shape[1] + 1, len(corners) + 1))
        system[:-1, :-1], system[-1] = shifts[corners].T, 1.0
        system[-1, :-1] = np.maximum(costs / (0.999 * level), 1.0)
        try:
            weights, miss = nnls(system, np.append(shifts[draw], 1.0))
        except RuntimeError:  # Its iteration limit.
            return
        if miss < 1e-12:
            self.upper[draw] = min(self.upper[draw], weights[:-1] @ costs)

    def _use_shared_moves(self, draw: int, level: float, precision: float) -> None:
        """Look for a cheap plan among the moves that other draws have used."""
        bounded = np.count_nonzero(self._searched | (self.upper < np.inf))
        report_stage(f"Bootstrap: {bounded} of {len(self.upper)} draws bounded")
        report_round(1)
        start = self._multipliers[draw].copy()
        cost, x = self._shared.cheapest(self._targets[draw], start, level, precision)
        if cost < self.upper[draw]:
            if self.upper[draw] == np.inf:
                self._corners = np.append(self._corners, draw)
            self.upper[draw] = cost
            if cost < 1.5 * level and not self._searched[draw]:
                self._multipliers[draw] = x

    def _solve(self, draw: int, *, roughly: bool) -> None:
        target = self._targets[draw]
        program = self._program.aimed_at(target)
        if not self._searched[draw] and self._latest:
            self._use_shared_moves(draw, self._latest, _ROUGH * self._latest)
        start = self._multipliers[draw].copy()
        near = (start, self._shared.near(start)) if start.any() else None

        def is_rough_enough(best: Solution) -> bool:
            return min(best.doubt, self.upper[draw] + best.value) < -_ROUGH * best.value

        solution = program.solve(
            tol=TOL,
            max_iter=MAX_ITER,
            near=near,
            stop=is_rough_enough if roughly else None,
        )
        self._searched[draw] = True
        bounds = (self._targets - target) @ solution.x - solution.value
        better = (bounds > self.lower) & ~self.exact
        self.lower[better] = np.minimum(bounds, self.upper)[better]
        self._multipliers[draw] = solution.x
        close = solution.value - solution.plan.bound <= _CLOSE * abs(solution.value)
        if solution.status == "iteration_limit" and not close:
            warnings.warn(
                f"A resampled profile was not certified in {MAX_ITER} rounds, so its lower bound "
                "stands in for it and δ* may be too small. Standardising the features may help.",
                ConvergenceWarning,
                stacklevel=2,
            )
        if solution.status == "unbounded":
            beyond = program.out_of_reach(solution.x, self._targets) & (self.upper == np.inf)
            self.lower[draw] = self.lower[beyond] = np.inf
            self.exact[beyond] = self._searched[beyond] = True
        elif solution.value < 0:
            self._latest = -solution.value
            self._shared.learn(solution)
        if solution.status != "stopped":
            self.upper[draw], self.exact[draw] = self.lower[draw], True
