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
    """Fits a plane to a few points, and measures its misfit on all.

    Rounding is judged by the greatest value or, with ``pointwise``, by each value and an ordinary
    one. A search that ignores the misfit needs that, or an outlier could hide a bend in the rest.
    """

    def __init__(self, points: np.ndarray, *, pointwise: bool) -> None:
        self._pointwise = pointwise
        self._points, self._stride = points, -(-len(points) // _PROBES)
        offsets = np.subtract(points[:: self._stride].T, points[0, :, None], order="C")
        moments = offsets @ offsets.T
        moments.flat[:: len(moments) + 1] += 1e-14 * moments.diagonal() + 1e-300
        self._weights = np.linalg.inv(moments).dot(offsets)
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
            given = self._points, self._weights, self._stride, values
            misfit, size, strays = _fit(*given, slope, np.empty(256))
            fits = not strays if self._pointwise else misfit <= _ROUNDING * size < np.inf
            plane = Affine(slope, misfit + 1e-15 * size, size)
            self._last[name] = values, plane if fits else None
        return self._last[name][1]


@kernel
def _fit(
    points: np.ndarray,
    weights: np.ndarray,
    stride: int,
    values: np.ndarray,
    slope: np.ndarray,
    errors: np.ndarray,
) -> tuple[float, float, bool]:
    """Write the slope of a plane through the first point.

    Return the greatest misfit, the greatest value, and whether any misfit is more than rounding.
    """
    logs, count = 0.0, 0
    for k in range(0, len(values), len(values) // 32 + 1):
        if values[k]:
            logs, count = logs + np.log(abs(values[k])), count + 1
    ordinary = np.exp(logs / count) if count else 0.0
    for axis in range(len(slope)):
        total = 0.0
        for k in range(weights.shape[1]):
            total += weights[axis, k] * (values[uintp(k * stride)] - values[0])
        slope[axis] = total
    misfit, size, excess = 0.0, 0.0, 0.0
    for first in range(0, len(values), len(errors)):
        part, rows = values[first : first + len(errors)], points[first:]
        for j in range(len(part)):
            errors[j], size = part[j] - values[0], fmax(size, abs(part[j]))
        for axis in range(len(slope)):
            rate, origin = slope[axis], points[0, axis]
            for j in range(len(part) if rate else 0):
                errors[j] -= rate * (rows[j, axis] - origin)
        for j in range(len(part)):
            error = abs(errors[j]) if errors[j] == errors[j] else np.inf
            misfit, excess = fmax(misfit, error), fmax(excess, error - _ROUNDING * abs(part[j]))
    return misfit, size, not excess <= _ROUNDING * ordinary < np.inf
