"""A search that skips blocks of destinations, by each row's least cost to each block.

Unlike a tree's boxes, those costs stay sharp in any dimension. They take one pass over all moves.
"""

from typing import Any

import numpy as np

from rwp._search import scan
from rwp._search.distances import Coordinates
from rwp._search.geometry import MAX_KEPT_COSTS
from rwp._search.knots import place_knots
from rwp._search.least_costs import least_in_space, least_in_table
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
        points, columns, _ = coordinates
        n, total = table.shape if len(table) else (len(points), columns.shape[1])
        width = block_width(n * total)
        if len(table):
            least = least_in_table(table, width)
        else:
            least = least_in_space(coordinates, width, threads)
        # Scattered blocks raise a poor record sooner than neighbouring ones do.
        visits = np.argsort(np.arange(len(least)) * 0.618 % 1)
        self._knots, bins, fractions = place_knots(y, 25)
        self._targets = y, bins.view(np.uintp), fractions
        tops = np.empty((len(least), len(self._knots)))
        self._blocks = scan.Blocks(width, visits, least, tops, table, coordinates)
        rows = min(_ROWS_AT_ONCE, 2**32 // (columns.size + 1) + 16)
        if threads > 1 and columns.size:
            rows = min(rows, -(-n // threads))
        self._parts = [
            ((head, min(head + rows, n)), np.empty((4, max(width, rows))))
            for head in range(0, n, rows)
        ]
        self._threads, self.table = threads, table

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        blocks, (factor, center, shape, _, barred) = self._blocks, query
        if len(barred):
            factor = factor.copy()
            factor[barred] = -np.inf
            query = query._replace(factor=factor)
        scan.fill_block_tops(self._knots, factor, center, shape, blocks.width, blocks.tops)
        # Numba takes longer over the type of a named tuple, which a small search would notice.
        given: tuple[Any, ...] = blocks[:], self._targets, query[:], chosen, records[:]
        in_threads(lambda part: scan.scan_blocks(*given + part), self._parts, self._threads)
