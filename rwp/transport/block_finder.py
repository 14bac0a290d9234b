"""A search that skips blocks of destinations, by each row's least cost to each block.

Unlike a tree's boxes, those costs stay sharp in any dimension. They take one pass over all moves.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rwp.transport import scan
from rwp.transport.geometry import MAX_KEPT_COSTS
from rwp.transport.queries import Query, Records, in_threads

_WIDTH = 64
_ROWS_AT_ONCE = 512
_NOTHING = np.empty((0, 0))
# Points as rows, destinations as columns, and the norm between them.
Coordinates = tuple[np.ndarray, np.ndarray, scan.Norm]


class BlockFinder:
    """Takes its costs from an n × N ``table``, or computes them from ``coordinates`` as needed."""

    def __init__(
        self,
        y: np.ndarray,
        table: np.ndarray = _NOTHING,
        coordinates: Coordinates = (_NOTHING, _NOTHING, (2.0, 2.0)),
        threads: int = 1,
    ) -> None:
        points, columns, norm = coordinates
        n, total = table.shape if len(table) else (len(points), columns.shape[1])
        self._width = width = _WIDTH * -(-n * total // (_WIDTH * MAX_KEPT_COSTS))
        least = _least(table, width) if len(table) else _least_costs(coordinates, width, threads)
        # Scattered blocks raise a poor record sooner than neighbouring ones do.
        visits = np.argsort(np.arange(len(least)) * 0.618 % 1)
        self._knots = _knots(y)
        bins = np.searchsorted(self._knots[1:-1], y)
        fractions = (y - self._knots[bins]) / (np.diff(self._knots)[bins] + 1e-300)
        targets = y, bins.view(np.uintp), fractions
        self._fixed: tuple[Any, ...] = visits, least, table, columns, points, norm, width, *targets
        rows = min(_ROWS_AT_ONCE, 2**32 // (columns.size + 1) + 16)
        self._parts = [
            (head, min(head + rows, n), np.empty((4, max(width, rows))))
            for head in range(0, n, rows)
        ]
        self._tops, self._threads = np.empty((len(least), len(self._knots))), threads

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        factor, center, shape, price, barred = query
        if len(barred):
            factor = factor.copy()
            factor[barred] = -np.inf
        scan.fill_block_tops(self._knots, factor, center, shape, self._width, self._tops)
        search = partial(self._search, (chosen, factor, center, shape, price, self._tops, *records))
        in_threads(search, self._parts, self._threads)

    def _search(self, arguments: tuple[Any, ...], part: tuple[Any, ...]) -> None:
        scan.scan_blocks(*self._fixed, *part, *arguments)


def _knots(y: np.ndarray) -> np.ndarray:
    """Return some targets, from the least to the greatest, with more of them near the ends."""
    values = np.unique(y)
    count = min(int(len(values) ** 0.4), 24)
    ranks = np.sin(np.arange(count + 1) * (np.pi / 2 / count)) ** 2 * (len(values) - 1)
    return values[(ranks + 0.5).astype(np.intp)]


def _least(costs: np.ndarray, width: int) -> np.ndarray:
    """Return the least of each row's ``costs`` in each block, one block to a row."""
    least = np.empty((-(-costs.shape[1] // width), len(costs)))
    scan.fill_block_minima(costs, width, least)
    return least


def _least_costs(coordinates: Coordinates, width: int, threads: int) -> np.ndarray:
    """Return a lower bound on each point's cost to each block of destinations."""
    points, columns, norm = coordinates
    least = np.empty((-(-columns.shape[1] // width), len(points)))
    step = width * max(512 // width, 1)
    bound = _product_bounds(coordinates) if norm[0] == 2 else None

    def fill(first: int) -> None:
        part = columns[:, first : first + step]
        # The last block is filled up with copies of its last destination.
        part = np.pad(part, [(0, 0), (0, -part.shape[1] % width)], mode="edge")
        out = least[first // width : (first + step) // width]
        if bound is not None:
            out[:] = bound(part, width)
            return
        costs = np.empty((part.shape[1], len(points)))
        scan.fill_costs(costs, np.array(part.T, order="C"), np.array(points.T, order="C"), norm)
        out[:] = costs.reshape(-1, width, len(points)).min(axis=1)

    in_threads(fill, range(0, columns.shape[1], step), threads)
    return least


def _product_bounds(coordinates: Coordinates) -> Callable[[np.ndarray, int], np.ndarray]:
    """Bound Euclidean costs by ‖a‖² + ‖b‖² − 2aᵀb in single precision, less its rounding error."""
    points, columns, (_, power) = coordinates
    origin = np.median(points, axis=0)
    unit = max(columns.max() - origin.min(), origin.max() - columns.min()) or 1.0
    unit *= 1e-15  # Uses the upper range of single precision, to keep clear of underflow.
    shrink = 1 - 2 * (len(origin) + 8) * float(np.finfo(np.float32).eps)

    def lifted(rows: np.ndarray) -> np.ndarray:
        out = np.ones((len(rows), len(origin) + 2), dtype=np.float32)
        out[:, :-2] = scaled = (rows - origin) / unit
        out[:, -2] = shrink * np.vecdot(scaled, scaled)
        return out

    own = lifted(points).T
    own = np.vstack([-2 * own[:-2], own[-1], own[-2]])

    def bound(part: np.ndarray, width: int) -> np.ndarray:
        squares = (lifted(part.T) @ own).reshape(-1, width, len(points)).min(axis=1)
        return (unit**2 * np.maximum(squares - 1e-30, 0, dtype=float)) ** (power / 2)

    return bound
