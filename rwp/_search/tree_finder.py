"""A search that skips the parts of a k-d tree that cannot win. Memory is linear in N."""

from functools import cached_property

import numpy as np

from rwp._search import scan
from rwp._search.block_finder import BlockFinder, block_width
from rwp._search.geometry import NormGeometry
from rwp._search.peaks import PeakSearch, Scanner
from rwp._search.planes import Outline, PlaneFitter
from rwp._search.queries import NO_ROWS, Query, Records, in_threads
from rwp._search.tree import LEAF_SIZE, Tree, build_tree
from rwp.data.sample import Sample

_PROBES = 16
# Blocks cannot beat a tree in which a row reads less than this many blocks, or share of all rows.
_FEW_BLOCKS = 40
_BLOCKS_PAY = 0.04


class TreeFinder:
    """Gives way to a `BlockFinder` once the tree has cost as much as building that would.

    How well a tree prunes depends on the rows' intrinsic dimension, so it has to be tried.
    ``credit`` is what building blocks costs, in full scans: with 0 they take over at once.
    """

    def __init__(
        self,
        geometry: NormGeometry,
        sample: Sample,
        threads: int,
        *,
        credit: float,
        tree: Tree | None = None,
    ) -> None:
        self._norm, self._y, self._threads = geometry.norm, sample.y, threads
        self._tree = tree = tree or build_tree(geometry.points)
        self._geometry, self._sample = geometry, sample
        self._points = geometry.points[sample.labeled]
        self._position = np.empty(len(tree.order), dtype=np.intp)
        self._position[tree.order] = np.arange(len(tree.order))
        # Where each row's last search ended. Searching in this order keeps leaves in the cache.
        self._ends = self._position[sample.labeled]
        self._outlines: dict[str, tuple[np.ndarray, Outline]] = {}
        self.blocks: BlockFinder | None = None
        self._credit = credit

    @cached_property
    def _planes(self) -> PlaneFitter:
        return PlaneFitter(self._tree, wanted=self._norm == (2, 2))

    @cached_property
    def peaks(self) -> PeakSearch:
        return PeakSearch(self._tree, self._geometry.points, self._sample)

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        if self.blocks is None and self._credit > 0 and self._norm == (2, 2) and query.is_quadratic:
            scanner = self.peaks.begin(records, chosen.nonzero()[0], query)
            if scanner is not None and self._search_tree(scanner):
                moved = scanner.rows[records.column[scanner.rows] >= 0]
                self._ends[moved] = self._position[records.column[moved]]
                return
        order = self._tree.order
        found = records._replace(column=np.full(len(chosen), -1))
        query = query._replace(barred=self._position[query.barred])
        if self.blocks is None and not (
            self._credit > 0 and self._search_tree(self._bound_scores(found, chosen, query))
        ):
            coordinates = self._points, self._tree.columns, self._norm
            self.blocks = BlockFinder(self._y, coordinates=coordinates, threads=self._threads)
        if self.blocks is not None:
            query = query._replace(factor=query.factor.take(order), center=query.center.take(order))
            self.blocks.improve(found, chosen, query)
        moved = np.flatnonzero(found.column >= 0)
        self._ends[moved] = found.column[moved]
        records.column[moved] = order[found.column[moved]]

    def _search_tree(self, scanner: Scanner) -> bool:
        """Search the tree. Return False, with the search unfinished, if blocks should take over."""
        (rows, search), (d, total), n = scanner, self._tree.columns.shape, len(self._y)
        if len(rows) * d * total <= 2**22:
            search(rows)
            return True
        probes = rows[:: len(rows) // _PROBES + 1].copy()
        opened = search(probes) / len(probes)
        read = opened * LEAF_SIZE
        if read > max(_FEW_BLOCKS * block_width(n * total), _BLOCKS_PAY * total):
            self._credit -= read / total * len(rows) / n
            if self._credit < 0:
                return False
        size = int(2**20 / (opened * d + 16)) + 1
        if self._threads > 1:
            size = min(size, len(rows) // (4 * self._threads) + 1)
        rows = rows[np.argsort(self._ends[rows])]
        parts = [rows[first : first + size] for first in range(0, len(rows), size)]
        in_threads(search, parts, self._threads)
        return True

    def _bound_scores(self, records: Records, chosen: np.ndarray, query: Query) -> Scanner:
        factor = self._outline("factor", query.factor, query.barred)
        center = self._outline("center", query.center, NO_ROWS)

        def search(rows: np.ndarray) -> int:
            scores = self._y, factor, center, query.shape, query.multiplier
            rest = *scores, records, *self._tree.workspace()
            return scan.scan_tree(self._tree, self._points, self._norm, rows, *rest)

        return Scanner(np.flatnonzero(chosen), search)

    def _outline(self, name: str, values: np.ndarray, barred: np.ndarray) -> Outline:
        if len(barred):
            return self._planes.outline(values, barred)
        if name not in self._outlines or self._outlines[name][0] is not values:
            self._outlines[name] = values, self._planes.outline(values, barred)
        return self._outlines[name][1]
