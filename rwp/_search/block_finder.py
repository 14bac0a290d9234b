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
_SEARCHES_BEFORE_SORTING = 32  # Sorting costs about five, and then saves up to 90% of each.
_NOTHING = np.empty((0, 0))


def block_width(moves: int) -> int:
    """Return the destinations in a block: the fewest for which the least costs may be kept."""
    return _WIDTH * -(-moves // (_WIDTH * MAX_KEPT_COSTS))


class BlockFinder:
    """Takes its costs from an n × N ``table``, or computes them from ``coordinates`` as needed.

    ``order`` is the row of X for each of their columns, if that differs.
    """

    def __init__(
        self,
        y: np.ndarray,
        table: np.ndarray = _NOTHING,
        coordinates: Coordinates = (_NOTHING, _NOTHING, (2.0, 2.0)),
        threads: int = 1,
        order: np.ndarray | None = None,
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
        self._threads, self._order, self._n_searches = threads, order, 0

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        self._n_searches += 1
        if self._n_searches == _SEARCHES_BEFORE_SORTING and self._blocks.table.size >= 2**16:
            self._sort_table()
        factor, center, order = query.factor, query.center, self._order
        if len(query.barred):
            factor = factor.copy()
            factor[query.barred] = -np.inf
        if order is None:
            self._scan(records, chosen, factor, center, query)
            return
        found = Records(records.gain, np.full(len(chosen), -1), records.cost)
        self._scan(found, chosen, factor.take(order), center.take(order), query)
        moved = (found.column >= 0).nonzero()[0]
        records.column[moved] = order[found.column[moved]]

    def _sort_table(self) -> None:
        """Group destinations by the nearest of a few labeled rows, so that blocks are compact."""
        table, width = self._blocks.table, self._blocks.width
        pivots = table[:: -(-len(table) // (table.shape[1] // (4 * width) + 1))]
        self._order = np.lexsort((pivots.min(axis=0), pivots.argmin(axis=0)))
        table = table.take(self._order, axis=1)
        self._blocks = self._blocks._replace(table=table, least_costs=least_in_table(table, width))

    def _scan(
        self,
        records: Records,
        chosen: np.ndarray,
        factor: np.ndarray,
        center: np.ndarray,
        query: Query,
    ) -> None:
        blocks, shape = self._blocks, query.shape
        scan.fill_block_tops(self._knots, factor, center, shape, blocks.width, blocks.tops)
        # Numba takes longer over the type of a named tuple, which a small search would notice.
        given: tuple[Any, ...] = (
            blocks[:],
            self._targets,
            (factor, center, *query[2:]),
            chosen,
            records[:],
        )
        in_threads(lambda part: scan.scan_blocks(*given + part), self._parts, self._threads)
