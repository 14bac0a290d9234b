"""The checked data behind a test or a region."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rwp.problems.profile import Equation, estimating_equation, profile_at
from rwp.radius.bootstrap import draw_targets
from rwp.radius.order_statistics import ProfileDraws
from rwp.radius.pilot import Pilot, fit_pilot
from rwp.radius.selection import MAX_RESAMPLES
from rwp.transport.checks import check_count
from rwp.transport.costs import CostLike, as_cost
from rwp.transport.losses import Loss, as_loss, require_differentiable
from rwp.transport.sample import as_sample
from rwp.transport.search import MoveSearch
from rwp.transport.units import Design, whiten

SEPARABLE = (
    "A linear model separates the labeled classes, so the ordinary fit is not finite and the "
    "bootstrap is only a rough guide. More labels would make it reliable."
)


@dataclass(frozen=True)
class Setting:
    """A sample with its ordinary fit. An intercept, if there is one, is free."""

    search: MoveSearch
    design: Design
    pilot: Pilot

    @classmethod
    def of(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        loss: str | Loss,
        cost: CostLike,
        fit_intercept: bool,
        n_jobs: int | None,
    ) -> Self:
        """Check a user's arguments."""
        loss = as_loss(loss)
        require_differentiable(loss)
        sample = as_sample(X, y, classification=loss.classification)
        pilot = fit_pilot(sample, loss, fit_intercept=fit_intercept)
        search = MoveSearch(sample, loss, as_cost(cost), n_jobs)
        return cls(search, whiten(sample.X, intercept=fit_intercept), pilot)

    @property
    def _intercept(self) -> str | None:
        return "free" if self.design.has_intercept else None

    def equation(self, coef: np.ndarray) -> Equation:
        """Return the estimating equation at ``coef``."""
        return estimating_equation(self.search, self.design, coef, self._intercept)

    def profile(self, coef: np.ndarray) -> float:
        """Return R_n at ``coef``."""
        return profile_at(self.search, self.design, coef, self._intercept).value

    def draws(self, n_resamples: int, rng: np.random.Generator | int | None) -> ProfileDraws:
        """Return the draws of which δ* is a quantile."""
        count = check_count("n_resamples", n_resamples, most=MAX_RESAMPLES)
        generator = np.random.default_rng(rng)
        return ProfileDraws(*draw_targets(self.search, self.design, self.pilot, count, generator))
