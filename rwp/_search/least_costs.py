"""Each labeled row's least cost to each block of destinations, with one block to a row."""

import numpy as np

from rwp._search.compiled import fmin, kernel
from rwp._search.distances import Coordinates, fill_costs
from rwp._search.queries import in_threads


def least_in_table(costs: np.ndarray, width: int) -> np.ndarray:
    """Return the least of each row's ``costs`` in each block."""
    least = np.empty((-(-costs.shape[1] // width), len(costs)))
    _fill_minima(costs, width, least)
    return least


@kernel
def _fill_minima(costs: np.ndarray, width: int, out: np.ndarray) -> None:
    """Write the least of ``costs[i]`` within each block of ``width`` to ``out[block, i]``."""
    for i in range(len(costs)):
        for block in range(len(out)):
            part, least = costs[i, block * width : (block + 1) * width], np.inf
            for j in range(len(part)):
                least = fmin(least, part[j])
            out[block, i] = least


def least_in_space(coordinates: Coordinates, width: int, threads: int) -> np.ndarray:
    """Return a lower bound on each point's cost to each block of destinations."""
    points, columns, norm = coordinates
    least = np.empty((-(-columns.shape[1] // width), len(points)))
    bounds = _ProductBounds(coordinates) if norm[0] == 2 else _DirectBounds(coordinates)
    step = width * max(512 // width, 1)
    size = max(2**20 // step, 1)

    def fill(first: int) -> None:
        part = columns[:, first : first + step]
        # The last block is filled up with copies of its last destination.
        part = bounds.prepare(np.pad(part, [(0, 0), (0, -part.shape[1] % width)], mode="edge"))
        for head in range(0, len(points), size):
            rows = slice(head, head + size)
            least[first // width : (first + step) // width, rows] = bounds.least(part, rows, width)

    in_threads(fill, range(0, columns.shape[1], step), threads)
    return least


class _DirectBounds:
    """The least costs themselves."""

    def __init__(self, coordinates: Coordinates) -> None:
        self._points, _, self._norm = coordinates

    def prepare(self, columns: np.ndarray) -> np.ndarray:
        return np.array(columns, order="C")

    def least(self, part: np.ndarray, rows: slice, width: int) -> np.ndarray:
        costs = np.empty((len(self._points[rows]), part.shape[1]))
        fill_costs(costs, self._points[rows], part, self._norm)
        return least_in_table(costs, width)


class _ProductBounds:
    """Euclidean costs as ‖a‖² + ‖b‖² − 2aᵀb in single precision, less its rounding error."""

    def __init__(self, coordinates: Coordinates) -> None:
        points, columns, (_, self._power) = coordinates
        self._origin = origin = np.median(points, axis=0)
        reach = max(columns.max() - origin.min(), origin.max() - columns.min()) or 1.0
        self._unit = 1e-15 * reach  # The upper range of single precision is clear of underflow.
        own = self.prepare(points.T)
        self._own = np.column_stack([-2 * own[:, :-2], own[:, -1], own[:, -2]])

    def prepare(self, columns: np.ndarray) -> np.ndarray:
        """Return a row for each column: its coordinates, a little less than their square, and 1."""
        d, count = columns.shape
        shrink = 1 - 2 * (d + 8) * float(np.finfo(np.float32).eps)
        lifted = np.ones((count, d + 2), dtype=np.float32)
        lifted[:, :-2] = scaled = (columns.T - self._origin) / self._unit
        lifted[:, -2] = shrink * np.vecdot(scaled, scaled)
        return lifted

    def least(self, part: np.ndarray, rows: slice, width: int) -> np.ndarray:
        squares = (part @ self._own[rows].T).reshape(len(part) // width, width, -1).min(axis=1)
        return (self._unit**2 * np.maximum(squares - 1e-30, 0, dtype=float)) ** (self._power / 2)
