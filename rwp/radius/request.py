"""A problem, with the options of its δ*."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rwp._checks import check_count, check_nonnegative
from rwp.costs import NormCost
from rwp.losses import require_differentiable
from rwp.models.base import DataModel
from rwp.problem import Problem
from rwp.radius.pilot import Pilot, fit_pilot

MAX_RESAMPLES = 100_000
_UNEVEN = 10  # The ratio of scales from which a note is due.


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


def uneven_scale_notes(problem: Problem) -> tuple[str, ...]:
    """Say if a few wide features decide the cost, which then hides what the others show."""
    scales = problem.scales[problem.scales > 0]
    has_units = isinstance(problem.cost, NormCost) and not problem.sample.has_coordinates
    if not (has_units and len(scales) and scales.max() > _UNEVEN * scales.min()):
        return ()
    return (
        f"The features' scales run from {scales.min():.3g} to {scales.max():.3g}. The widest "
        "decide the cost of a move, so this result may lose much of its power. Standardise first, "
        'or use cost="sqmahalanobis".',
    )
