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
# Bounding scores makes a node this many times as dear, and cannot beat a few nodes without.
_SCORE_BOUNDS_COST, _FEW_NODES = 2.0, 15
_CACHED_ROWS = 500  # So few rows gain nothing from being searched in order.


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
        self._tree = tree or build_tree(geometry.points)
        self._geometry, self._sample = geometry, sample
        self._outlines: dict[str, tuple[np.ndarray, Outline]] = {}
        self.blocks: BlockFinder | None = None
        self._credit = credit

    def for_labels(self, sample: Sample) -> "TreeFinder":
        """Return a finder on the same tree, for a sample with other labeled rows."""
        return TreeFinder(
            self._geometry, sample, self._threads, credit=self._credit, tree=self._tree
        )

    @cached_property
    def _points(self) -> np.ndarray:
        return self._geometry.points[self._sample.labeled]

    @cached_property
    def _position(self) -> np.ndarray:
        """Each row's place in the tree's order."""
        position = np.empty(len(self._tree.order), dtype=np.intp)
        position[self._tree.order] = np.arange(len(position))
        return position

    @cached_property
    def _ends(self) -> np.ndarray:
        """Where each row's last search ended. Searching in this order keeps leaves in the cache."""
        return self._position[self._sample.labeled]

    @cached_property
    def _planes(self) -> PlaneFitter:
        return PlaneFitter(self._tree, wanted=self._norm == (2, 2))

    @cached_property
    def peaks(self) -> PeakSearch:
        return PeakSearch(self._tree, self._geometry.points, self._sample)

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        rows, peaks, work = chosen.nonzero()[0], None, np.inf
        if self._credit > 0 and self._norm == (2, 2) and query.is_quadratic:
            peaks = self.peaks.begin(records, rows, query)
        if peaks is not None:
            rows, work = peaks.rows, self._probe(peaks)
        # A ball around a peak that is far from all rows holds many that cannot win. Then try both.
        if peaks is not None and len(rows) * (work - _FEW_NODES) <= self._tree.columns.size / 4:
            self._search_tree(peaks, work)
        elif not (self._credit > 0 and self._search_either(records, rows, query, peaks, work)):
            self._search_blocks(records, chosen, query)
        if len(rows) > _CACHED_ROWS:
            moved = rows[records.column[rows] >= 0]
            self._ends[moved] = self._position[records.column[moved]]

    def _search_either(
        self, records: Records, rows: np.ndarray, query: Query, peaks: Scanner | None, work: float
    ) -> bool:
        """Bound scores, unless ``peaks`` take less ``work``. Return False if blocks should."""
        scanner = self._bound_scores(records, rows, query)
        (d, total), opened, rate = self._tree.columns.shape, self._probe(scanner), 1.0
        if peaks is not None and work < _SCORE_BOUNDS_COST * opened:
            # Its time falls with d, while the product that builds blocks hardly gets quicker.
            scanner, opened, rate = peaks, work / _SCORE_BOUNDS_COST, min(d / 48, 1.0)
        read, n = opened * LEAF_SIZE, len(self._y)
        if read > max(_FEW_BLOCKS * block_width(n * total), _BLOCKS_PAY * total):
            self._credit -= rate * read / total * len(rows) / n
        if self._credit > 0:
            self._search_tree(scanner, opened)
        return self._credit > 0

    def _search_blocks(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        if self.blocks is None:
            coordinates, order = (self._points, self._tree.columns, self._norm), self._tree.order
            self.blocks = BlockFinder(
                self._y, coordinates=coordinates, threads=self._threads, order=order
            )
        self.blocks.improve(records, chosen, query)

    def _probe(self, scanner: Scanner) -> float:
        """Return the nodes opened for a row, or 0 if the search is too small for it to matter."""
        rows, search = scanner
        if len(rows) * self._tree.columns.size <= 2**21:
            return 0.0
        probes = rows[:: len(rows) // _PROBES + 1].copy()
        return search(probes) / len(probes)

    def _search_tree(self, scanner: Scanner, opened: float) -> None:
        rows, size = scanner.rows, int(2**20 / (opened * len(self._tree.columns) + 16)) + 1
        if opened and self._threads > 1:
            size = min(size, len(rows) // (4 * self._threads) + 1)
        if len(rows) > _CACHED_ROWS:
            rows = rows[np.argsort(self._ends[rows])]
        parts = [rows[first : first + size] for first in range(0, len(rows), size)]
        in_threads(scanner.search, parts, self._threads)

    def _bound_scores(self, records: Records, rows: np.ndarray, query: Query) -> Scanner:
        factor = self._outline("factor", query.factor, self._position[query.barred])
        center = self._outline("center", query.center, NO_ROWS)
        found = records._replace(column=np.empty(len(self._y), dtype=np.intp))

        def search(part: np.ndarray) -> int:
            scores = self._y, factor, center, query.shape, query.multiplier
            rest, found.column[part] = (*scores, found, *self._tree.workspace()), -1
            opened = scan.scan_tree(self._tree, self._points, self._norm, part, *rest)
            moved = part[found.column[part] >= 0]
            records.column[moved] = self._tree.order[found.column[moved]]
            return opened

        return Scanner(rows, search)

    def _outline(self, name: str, values: np.ndarray, barred: np.ndarray) -> Outline:
        if len(barred):
            return self._planes.outline(values, barred)
        if name not in self._outlines or self._outlines[name][0] is not values:
            self._outlines[name] = values, self._planes.outline(values, barred)
        return self._outlines[name][1]
