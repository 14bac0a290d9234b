"""Simulate the profile at a model's true coefficients, R_n(β*)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rwp.errors import warn_unconverged
from rwp.models.base import DataModel
from rwp.montecarlo.runner import Draws, run_replications
from rwp.radius.simulation import simulate_profile


@dataclass(frozen=True)
class ProfileCell:
    """A model and a number of labeled rows."""

    model: DataModel
    n: int
    intercept: ClassVar[str | None] = None


class InterceptCell(ProfileCell):
    """A cell whose intercept is refitted in each sample. Its draws are stored under its own key."""

    intercept = "free"


def simulate_profiles(
    cells: Sequence[ProfileCell], gamma: float, replications: int | Sequence[int], **options: Any
) -> Draws:
    """Draw R_n(β*) with γ·n rows in all, under the names ``profile`` and ``unconverged``.

    ``options`` go to `run_replications`.
    """
    function = partial(draw_profile, gamma=gamma)
    draws = run_replications(function, cells, replications, name="profiles", **options)
    if count := int(sum(values["unconverged"].sum() for values in draws.values)):
        warn_unconverged(
            f"{count:,} profiles stopped at the iteration limit. Their last values are used.",
            stacklevel=2,
        )
    return draws


def draw_profile(cell: ProfileCell, rng: np.random.Generator, gamma: float) -> dict[str, float]:
    """Return the profile of one new sample."""
    with warnings.catch_warnings():
        # A worker's warning may never reach the user, so these are counted instead.
        warnings.filterwarnings("ignore", "Stopped after")
        result = simulate_profile(cell.model, cell.n, round(gamma * cell.n), cell.intercept, rng)
    return {"profile": result.value, "unconverged": result.status == "iteration_limit"}
