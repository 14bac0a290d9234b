"""A few targets at which a bound is computed, to be interpolated for all others."""

from typing import NamedTuple

import numpy as np


class Knots(NamedTuple):
    """Each target lies ``fractions`` of the way from knot number ``bins`` to the next."""

    values: np.ndarray
    bins: np.ndarray
    fractions: np.ndarray


def place_knots(y: np.ndarray, most: int) -> Knots:
    """Return some targets, from the least to the greatest, with more of them near the ends."""
    values = np.unique(y)
    count = min(int(len(values) ** 0.4), most - 1)
    ranks = np.sin(np.arange(count + 1) * (np.pi / 2 / count)) ** 2 * (len(values) - 1)
    knots = values[(ranks + 0.5).astype(np.intp)]
    bins = np.searchsorted(knots[1:-1], y)
    return Knots(knots, bins, (y - knots[bins]) / (np.diff(knots)[bins] + 1e-300))
