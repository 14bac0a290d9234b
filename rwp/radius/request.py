"""A problem, with the options of its δ*."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rwp._checks import check_count, check_nonnegative
from rwp.losses import require_differentiable
from rwp.models.base import DataModel
from rwp.problem import Problem
from rwp.radius.pilot import Pilot, fit_pilot

MAX_RESAMPLES = 100_000


@dataclass(frozen=True)
class Request:
    """What δ*, a test or a region is asked for. The true coefficients are those with ``ridge``."""

    problem: Problem
    ridge: float
    n_resamples: int
    rng: np.random.Generator
    model: DataModel | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        ridge: float,
        n_resamples: int,
        rng: np.random.Generator | int | None,
        model: DataModel | None = None,
    ) -> Self:
        """Check a user's options."""
        require_differentiable(problem.loss)
        ridge = check_nonnegative("ridge", ridge)
        count = check_count("n_resamples", n_resamples, most=MAX_RESAMPLES)
        return cls(problem, ridge, count, np.random.default_rng(rng), model)

    @cached_property
    def pilot(self) -> Pilot:
        return fit_pilot(self.problem, self.ridge)

    def profile(self, coef: np.ndarray) -> float:
        """Return R_n at ``coef``."""
        return self.problem.profile(coef, self.problem.intercept, self.ridge).value
