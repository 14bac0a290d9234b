"""Simulate the profile at a model's true coefficients, R_n(β*)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from rwp.costs import CostLike, as_cost
from rwp.errors import warn_unconverged
from rwp.models.base import DataModel
from rwp.montecarlo.checkpoint import stored_configuration
from rwp.montecarlo.runner import Draws, run_replications
from rwp.radius.methods import THEOREM_COST
from rwp.radius.simulation import sample_request, simulate_profile, true_radius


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
    cells: Sequence[ProfileCell],
    gamma: float,
    replications: int | Sequence[int],
    *,
    cost: CostLike = None,
    support: str = "pool",
    **options: Any,
) -> Draws:
    """Draw R_n(β*) with γ·n rows in all, under the names ``profile`` and ``unconverged``.

    ``options`` go to `run_replications`.
    """
    # Defaults stay unbound, so that one setting has one checkpoint however it is asked for.
    bound: dict[str, Any] = {} if support == "pool" else {"support": support}
    if cost is not None and (bound or as_cost(cost) != THEOREM_COST):
        bound["cost"] = cost
    function = partial(draw_profile, gamma=gamma, **bound)
    draws = run_replications(function, cells, replications, name="profiles", **options)
    if count := int(sum(values["unconverged"].sum() for values in draws.values)):
        warn_unconverged(
            f"{count:,} profiles stopped at the iteration limit. Their last values are used.",
            stacklevel=2,
        )
    return draws


def draw_profile(
    cell: ProfileCell, rng: np.random.Generator, gamma: float, **options: Any
) -> dict[str, float]:
    """Return the profile of one new sample. ``options`` are its cost and support."""
    sizes = cell.n, round(gamma * cell.n)
    if options.get("support") == "free":
        options["fit_intercept"] = cell.intercept is not None
        request = sample_request(cell.model, *sizes, 1, rng, **options)
        return {"profile": true_radius(request), "unconverged": False}
    with warnings.catch_warnings():
        # A worker's warning may never reach the user, so these are counted instead.
        warnings.filterwarnings("ignore", "Stopped after")
        result = simulate_profile(cell.model, *sizes, cell.intercept, rng, **options)
    return {"profile": result.value, "unconverged": result.status == "iteration_limit"}


def checkpoint_folders(
    checkpoint: str | Path | None, gammas: Sequence[float]
) -> dict[float, Path | None]:
    """Give each γ a folder, in the order in which to run them.

    A checkpoint holds one γ, and the others get folders within it. Its own γ goes first, so that a
    folder from another study is refused before any work.
    """
    if checkpoint is None:
        return dict.fromkeys(gammas)
    root = Path(checkpoint)
    folders: dict[float, Path | None] = {gamma: root / f"gamma-{gamma!r}" for gamma in gammas}
    function = (stored_configuration(root) or {}).get("function")
    own: Any = function.get("gamma") if isinstance(function, dict) else None
    if own not in gammas:
        if any(folder and folder.exists() for folder in folders.values()):
            return folders
        own = gammas[0]
    return {float(own): root} | {gamma: path for gamma, path in folders.items() if gamma != own}
