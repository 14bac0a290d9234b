"""A search that skips blocks of destinations, by each row's least cost to each block.

Unlike a tree's boxes, those costs stay sharp in any dimension. They take one pass over all moves.
"""

from functools import partial
from typing import Any

import numpy as np

from rwp._search import scan
from rwp._search.geometry import MAX_KEPT_COSTS
from rwp._search.least_costs import Coordinates, least_in_space, least_in_table
from rwp._search.queries import Query, Records, in_threads

_WIDTH = 64
_ROWS_AT_ONCE = 512
_NOTHING = np.empty((0, 0))


def block_width(moves: int) -> int:
    """Return the destinations in a block: the fewest for which the least costs may be kept."""
    return _WIDTH * -(-moves // (_WIDTH * MAX_KEPT_COSTS))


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
        self._width = width = block_width(n * total)
        if len(table):
            least = least_in_table(table, width)
        else:
            least = least_in_space(coordinates, width, threads)
        # Scattered blocks raise a poor record sooner than neighbouring ones do.
        visits = np.argsort(np.arange(len(least)) * 0.618 % 1)
        self._knots = _knots(y)
        bins = np.searchsorted(self._knots[1:-1], y)
        fractions = (y - self._knots[bins]) / (np.diff(self._knots)[bins] + 1e-300)
        targets = y, bins.view(np.uintp), fractions
        # The arguments of `scan_blocks` come in three runs: fixed, by part, and by search.
        self._fixed: tuple[Any, ...] = visits, least, table, columns, points, norm, width, *targets
        rows = min(_ROWS_AT_ONCE, 2**32 // (columns.size + 1) + 16)
        if threads > 1 and columns.size:
            rows = min(rows, -(-n // threads))
        self._parts = [
            (head, min(head + rows, n), np.empty((4, max(width, rows))))
            for head in range(0, n, rows)
        ]
        self._tops, self._threads = np.empty((len(least), len(self._knots))), threads

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        factor, center, shape, multiplier, barred = query
        if len(barred):
            factor = factor.copy()
            factor[barred] = -np.inf
        scan.fill_block_tops(self._knots, factor, center, shape, self._width, self._tops)
        search = partial(
            self._search, (chosen, factor, center, shape, multiplier, self._tops, *records)
        )
        in_threads(search, self._parts, self._threads)

    def _search(self, arguments: tuple[Any, ...], part: tuple[Any, ...]) -> None:
        scan.scan_blocks(*self._fixed, *part, *arguments)


def _knots(y: np.ndarray) -> np.ndarray:
    """Return some targets, from the least to the greatest, with more of them near the ends."""
    values = np.unique(y)
    count = min(int(len(values) ** 0.4), 24)
    ranks = np.sin(np.arange(count + 1) * (np.pi / 2 / count)) ** 2 * (len(values) - 1)
    return values[(ranks + 0.5).astype(np.intp)]
