"""The problem whose support is all of R^d."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from rwp._ranks import SolvedProfiles
from rwp.costs import Cost, NormCost
from rwp.free.fit import PenalisedFit
from rwp.free.forms import FreeForm, free_form
from rwp.free.profile import free_profile, free_radii
from rwp.losses import Loss, SquaredLoss
from rwp.problem import Approximation, Intercept, Problem
from rwp.results import FitResult, ProfileResult

_BLOCK_ENTRIES = 2**18
_SCORE_NOTE = (
    "For this loss and cost the free profile has no known form. This radius is the one at which "
    "the penalty outweighs the noise in the loss's gradient with that confidence."
)


class FreeProblem(Problem):
    """Supervised DRO, whose worst case is a penalty."""

    support = "free"
    learns_from_pool = False

    @staticmethod
    def default_cost(loss: Loss) -> Cost:
        return NormCost(2, 1 + isinstance(loss, SquaredLoss))

    @cached_property
    def form(self) -> FreeForm:
        if self.flip_cost != np.inf:
            raise ValueError(
                f'support="free" is a penalised fit only if labels never flip; got flip_cost='
                f'{self.flip_cost!r}. Leave flip_cost out, or use support="pool".'
            )
        if self.sample.coordinates is not None:
            raise ValueError(
                'With support="free", rows move to new points, which have no known features if '
                'they are given by other coordinates. Leave those out, or use support="pool".'
            )
        return free_form(self.loss, self.cost, self.sample)

    @cached_property
    def _fitter(self) -> PenalisedFit:
        return PenalisedFit(self, self.form)

    def path(
        self, radii: Iterable[float], ridge: float = 0.0, solver: Approximation | None = None
    ) -> list[FitResult]:
        if solver is not None:
            raise ValueError('SGD samples rows of X, so support="free" needs solver="exact".')
        return [self._fitter.solve(radius, ridge) for radius in radii]

    def profile(self, coef: np.ndarray, intercept: Intercept, ridge: float = 0.0) -> ProfileResult:
        squares = isinstance(self.loss, SquaredLoss) and self.cost.power == 2
        if not (squares and self.form.has_profile):
            raise ValueError(
                'With support="free", the profile has a known form only for the squared loss with '
                'the squared Euclidean or Mahalanobis cost. Use those, or support="pool". '
                "select_radius does not need the profile, and covers the other differentiable "
                "losses and norms."
            )
        return free_profile(self, self.form, coef, intercept, ridge)

    def profiles(self, coefs: np.ndarray, weights: np.ndarray, ridge: float) -> SolvedProfiles:
        size = max(_BLOCK_ENTRIES // max(self.sample.n_labeled, coefs.shape[1] ** 2), 1)
        blocks = np.split(coefs, range(size, len(coefs), size))
        radii = [free_radii(self, self.form, block, ridge) for block in blocks]
        return SolvedProfiles(np.concatenate(radii), weights)

    def null_radius(self) -> float:
        return self._fitter.null_radius()

    @cached_property
    def informative(self) -> Problem:
        return replace(self, sample=self.sample.take(self.sample.labeled))

    @property
    def radius_notes(self) -> tuple[str, ...]:
        return () if self.form.has_profile else (_SCORE_NOTE,)
