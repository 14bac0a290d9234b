"""The checked data behind a test or a region."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rwp.problems.profile import Equation, estimating_equation, profile_at
from rwp.radius.methods import Request
from rwp.radius.selection import MAX_RESAMPLES
from rwp.transport.checks import check_count
from rwp.transport.costs import CostLike, as_cost
from rwp.transport.losses import Loss, as_loss, require_differentiable
from rwp.transport.sample import as_sample


class Setting(Request):
    """What the bootstrap needs, and the profile that it describes, whose intercept is free."""

    @classmethod
    def of(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        loss: str | Loss,
        cost: CostLike,
        fit_intercept: bool,
        n_resamples: int,
        rng: np.random.Generator | int | None,
        n_jobs: int | None,
    ) -> Self:
        """Check a user's arguments."""
        loss = as_loss(loss)
        require_differentiable(loss)
        count = check_count("n_resamples", n_resamples, most=MAX_RESAMPLES)
        sample = as_sample(X, y, classification=loss.classification)
        generator = np.random.default_rng(rng)
        return cls(sample, loss, as_cost(cost), fit_intercept, count, generator, n_jobs=n_jobs)

    @property
    def _intercept(self) -> str | None:
        return "free" if self.fit_intercept else None

    def equation(self, coef: np.ndarray) -> Equation:
        """Return the estimating equation at ``coef``."""
        return estimating_equation(self.search, self.design, coef, self._intercept)

    def profile(self, coef: np.ndarray) -> float:
        """Return R_n at ``coef``."""
        return profile_at(self.search, self.design, coef, self._intercept).value
