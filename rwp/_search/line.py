"""Searches among points on a line, where a score that follows an affine function needs no tree."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numba import uintp

from rwp._search.affine import AffineFitter
from rwp._search.compiled import kernel
from rwp._search.geometry import NormGeometry
from rwp._search.queries import Finder, Query, Records
from rwp.data.sample import Sample


class LineFinder:
    """A quadratic gain is greatest next to its peak or, if it is convex, at an end or at home.

    Other queries go to the finder that ``make_general`` builds.
    """

    def __init__(
        self, geometry: NormGeometry, sample: Sample, make_general: Callable[[], Finder]
    ) -> None:
        self._x, self._power, self._sample = geometry.points[:, 0], geometry.power, sample
        self._fitter, self._make_general = (
            AffineFitter(geometry.points, pointwise=True),
            make_general,
        )

    @cached_property
    def general(self) -> Finder:
        return self._make_general()

    @cached_property
    def _line(self) -> tuple[np.ndarray, ...]:
        order, sample = np.argsort(self._x), self._sample
        return self._x[order], order, self._x[sample.labeled], sample.labeled, sample.y

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        planes = self._fitter.planes(query) if query.is_quadratic else None
        if planes is None:
            return self.general.improve(records, chosen, query)
        half, (factor, center) = query.shape[3] / 2, (float(plane.slope[0]) for plane in planes)
        numbers = half, query.multiplier, center, factor - half * center, self._power == 2
        work = np.empty(256), np.empty(256, dtype=np.uintp)
        return _scan(self._line, query.factor, query.center, numbers, chosen, records[:], *work)


@kernel
def _scan(
    line: tuple[np.ndarray, ...],
    factor: np.ndarray,
    center: np.ndarray,
    numbers: tuple[float, float, float, float, bool],
    chosen: np.ndarray,
    found: tuple[np.ndarray, ...],
    peaks: np.ndarray,
    below: np.ndarray,
) -> None:
    """The score is e · g. Along the line e = y − center falls at the rate b, and g rises at c."""
    (x, order, starts, homes, y), (half, multiplier, b, c, is_squared) = line, numbers
    best, column, cost = found
    curvature, last = b * c + (multiplier if is_squared else 0.0), len(x) - 1
    for head in range(0, len(y), len(peaks)):
        count = min(len(peaks), len(y) - head)
        for k in range(count):
            home = uintp(homes[head + k])
            e = y[head + k] - center[home]
            slope = e * c - (factor[home] + half * e) * b
            if not is_squared:
                slope -= max(min(slope, multiplier), -multiplier)
            peaks[k], below[k] = starts[head + k] + slope / (2 * curvature), 0
        # Bisecting for many rows in step hides the wait for each load.
        size = len(x) if curvature > 0 else 1
        while size > 1:
            step = uintp(size // 2)
            for k in range(count):
                below[k] += step * uintp(x[below[k] + step] <= peaks[k])
            size -= size // 2
        for k in range(count):
            i, left = head + k, int(np.intp(below[k]))
            right = min(left + 1, last) if curvature > 0 else last
            for side in range(3 if chosen[i] else 0):
                row, place = homes[i], starts[i]
                if side:
                    position = uintp(left if side == 1 else right)
                    row, place = order[position], x[position]
                e, length = y[i] - center[uintp(row)], abs(place - starts[i])
                charge = length * length if is_squared else length
                gain = e * (factor[uintp(row)] + half * e) - multiplier * charge
                if gain > best[i]:
                    best[i], column[i], cost[i] = gain, row, charge


class LineEnds:
    """The only moves that count under an unsquared cost, when a convex loss is the score.

    The gain is then convex on each side of a row, so it stays or goes as far as it may.
    """

    def __init__(
        self, geometry: NormGeometry, sample: Sample, has_classes: bool, flip_cost: float
    ) -> None:
        self._fitter, x = AffineFitter(geometry.points, pointwise=True), geometry.points[:, 0]
        anywhere = np.column_stack([sample.labeled] * 3)
        anywhere[:, 1:] = x.argmin(), x.argmax()
        self.columns, self.labels = anywhere.copy(), np.column_stack([sample.y] * 3)
        if has_classes:
            for label in np.unique(sample.y):
                allowed = x.copy()
                allowed[sample.labeled[sample.y != label]] = np.nan
                self.columns[sample.y == label, 1:] = np.nanargmin(allowed), np.nanargmax(allowed)
        if flip_cost < np.inf:
            self.columns = np.hstack([self.columns, anywhere])
            self.labels = np.hstack([self.labels, -self.labels])
        self.costs = np.abs(x[self.columns] - x[sample.labeled, None])
        self.costs[:, 3:] += flip_cost

    def suffice_for(self, f: np.ndarray) -> bool:
        """Return whether these predictions are affine, as the argument needs."""
        return self._fitter.fit("f", f) is not None
