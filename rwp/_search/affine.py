"""Recognises numbers, one for each point, that are an affine function of the points.

A linear model's predictions are, unless the cost is measured on other coordinates.
"""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, kernel
from rwp._search.queries import Query

_PROBES = 512
_ROUNDING = 1e-11


class Affine(NamedTuple):
    """Values of at most ``size``, which are within ``misfit`` of a plane with this ``slope``."""

    slope: np.ndarray
    misfit: float
    size: float


class AffineFitter:
    """Fits a plane to a few points, and measures its misfit on all."""

    def __init__(self, points: np.ndarray) -> None:
        self._points, self._stride = points, -(-len(points) // _PROBES)
        offsets = np.subtract(points[:: self._stride].T, points[0, :, None], order="C")
        moments = offsets @ offsets.T
        moments.flat[:: len(moments) + 1] += 1e-14 * moments.diagonal() + 1e-300
        self._weights = np.linalg.inv(moments) @ offsets
        self._last: dict[str, tuple[np.ndarray, Affine | None]] = {}

    def planes(self, query: Query) -> tuple[Affine, Affine] | None:
        """Return the planes of a query's factor and center, if both have one."""
        center = self.fit("center", query.center)
        factor = center and self.fit("factor", query.factor)
        return (factor, center) if factor and center else None

    def fit(self, name: str, values: np.ndarray) -> Affine | None:
        """Return the plane, or None if the values stray from it by more than rounding."""
        if name not in self._last or self._last[name][0] is not values:
            slope = np.empty(len(self._weights))
            misfit, size = _fit(
                self._points, self._weights, self._stride, values, slope, np.empty(256)
            )
            plane = Affine(slope, misfit + 1e-15 * size, size)
            self._last[name] = values, plane if misfit <= _ROUNDING * size < np.inf else None
        return self._last[name][1]


@kernel
def _fit(
    points: np.ndarray,
    weights: np.ndarray,
    stride: int,
    values: np.ndarray,
    slope: np.ndarray,
    errors: np.ndarray,
) -> tuple[float, float]:
    """Write the slope of a plane through the first point. Return the greatest misfit and value."""
    for axis in range(len(slope)):
        total = 0.0
        for k in range(weights.shape[1]):
            total += weights[axis, k] * (values[uintp(k * stride)] - values[0])
        slope[axis] = total
    misfit, size = 0.0, 0.0
    for first in range(0, len(values), len(errors)):
        part, rows = values[first : first + len(errors)], points[first:]
        for j in range(len(part)):
            errors[j], size = part[j] - values[0], fmax(size, abs(part[j]))
        for axis in range(len(slope)):
            rate, origin = slope[axis], points[0, axis]
            for j in range(len(part) if rate else 0):
                errors[j] -= rate * (rows[j, axis] - origin)
        for j in range(len(part)):
            misfit = fmax(misfit, abs(errors[j]) if errors[j] == errors[j] else np.inf)
    return misfit, size
