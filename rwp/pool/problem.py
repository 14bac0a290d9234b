"""The problem whose support is the rows of X."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from rwp.costs import Cost, NormCost
from rwp.data.neighbors import estimate_dimension
from rwp.losses import Loss
from rwp.pool.confined import Confined, confine
from rwp.pool.fit import fit_path
from rwp.pool.null_model import Erasure
from rwp.pool.order_statistics import ProfileDraws
from rwp.pool.profile import erase_signal, estimating_equation, solve_profile
from rwp.pool.searched import SearchedProblem
from rwp.problem import Approximation, Intercept
from rwp.results import FitResult, ProfileResult

_MAX_DOUBLINGS = 40


class PoolProblem(SearchedProblem):
    """Semi-supervised DRO, solved by column generation."""

    support = "pool"
    learns_from_pool = True

    @staticmethod
    def default_cost(loss: Loss) -> Cost:
        return NormCost(2, 2)

    def path(
        self, radii: Iterable[float], ridge: float = 0.0, solver: Approximation | None = None
    ) -> list[FitResult]:
        if (confined := self._confined) is None:
            # The null radius costs about as much as a fit, so it helps only if it is known.
            erasure = self._erased[1] if "_erased" in vars(self) else None
            return fit_path(self, radii, ridge, solver, erasure)
        fits = confined.problem.path(radii, ridge * confined.length**2, solver)
        return [confined.lifted(fit, ridge) for fit in fits]

    @cached_property
    def _confined(self) -> "Confined[PoolProblem] | None":
        return confine(self)

    def profile(self, coef: np.ndarray, intercept: Intercept, ridge: float = 0.0) -> ProfileResult:
        return solve_profile(self, coef, intercept, ridge)

    def profiles(self, coefs: np.ndarray, weights: np.ndarray, ridge: float) -> ProfileDraws:
        return ProfileDraws(
            self,
            coefs,
            weights,
            lambda coef: estimating_equation(self, coef, self.intercept, ridge).program,
        )

    def null_radius(self) -> float:
        if self._confined is not None:
            return self._confined.problem.null_radius()
        return self._erased[0]

    @cached_property
    def _erased(self) -> tuple[float, Erasure | None]:
        return erase_signal(self)

    def top_radius(self, ridge: float) -> float:
        has_profile = self.loss.differentiable and self.flip_cost == np.inf
        if has_profile and 0 < (radius := self.null_radius()) < np.inf:
            return radius
        radius, limit = self.search.far_cost / 256, self.fit(np.inf, ridge).value
        for _ in range(_MAX_DOUBLINGS):
            if self.fit(radius, ridge).value >= limit - 1e-5 * abs(limit):
                break
            radius *= 2
        return radius

    @property
    def radius_methods(self) -> tuple[str, ...]:
        # The laws and the data models know the rows by their features alone.
        others = () if self.sample.has_coordinates else ("finite_law", "limit_law", "monte_carlo")
        return ("bootstrap", *others)

    @cached_property
    def dimension(self) -> float:
        return estimate_dimension(self.sample.positions)
