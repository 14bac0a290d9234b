"""Ways to go through a row's destinations: a table of costs, blocks of them, or a tree."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np

from rwp.transport import scan
from rwp.transport.geometry import MAX_KEPT_COSTS, Geometry, NormGeometry
from rwp.transport.sample import Sample
from rwp.transport.tree import build_tree, node_ranges

MAX_SCANNED_MOVES = 10**10
_PACKET = 32


class Records(NamedTuple):
    """For each labeled row: the best gain so far, its destination (or −1), and its cost."""

    gain: np.ndarray
    column: np.ndarray
    cost: np.ndarray


class Finder(Protocol):
    """Maximises the scores of `rwp.transport.scan` less price · cost."""

    def improve(
        self,
        records: Records,
        chosen: np.ndarray,
        y: np.ndarray,
        scores: np.ndarray,
        shape: scan.Shape,
        price: float,
    ) -> None:
        """Raise the records of the labeled rows where ``chosen`` is true."""


class TableFinder:
    """Keeps all n × N costs, which is fastest when they are few."""

    def __init__(self, table: np.ndarray) -> None:
        self._table = table

    def improve(
        self,
        records: Records,
        chosen: np.ndarray,
        y: np.ndarray,
        scores: np.ndarray,
        shape: scan.Shape,
        price: float,
    ) -> None:
        rows = np.flatnonzero(chosen)
        scan.scan_matrix(self._table, rows, y, scores, shape, price, *records, np.empty(128))


class BlockFinder:
    """Computes the costs anew in each search, when they have no structure and are too many."""

    def __init__(self, geometry: Geometry, sample: Sample) -> None:
        self._geometry, self._sample = geometry, sample

    def improve(
        self,
        records: Records,
        chosen: np.ndarray,
        y: np.ndarray,
        scores: np.ndarray,
        shape: scan.Shape,
        price: float,
    ) -> None:
        for rows, costs in cost_blocks(self._geometry, self._sample, np.flatnonzero(chosen)):
            part = Records(*(field[rows] for field in records))
            TableFinder(costs).improve(part, chosen[rows], y[rows], scores, shape, price)
            for field, found in zip(records, part, strict=True):
                field[rows] = found


class TreeFinder:
    """Skips the parts of a k-d tree that cannot win. Memory is linear in N."""

    def __init__(self, geometry: NormGeometry, labeled: np.ndarray, threads: int) -> None:
        points, self._norm, self._threads = geometry.points, geometry.norm, threads
        d = points.shape[1]
        self._leaf_size = 64 if d <= 6 else 128
        self._tree = build_tree(points, self._leaf_size)
        self._points = points[labeled]
        position = np.empty(len(points), dtype=np.intp)
        position[self._tree.order] = np.arange(len(points))
        self._neighbourly_rows = np.argsort(position[labeled])

    def improve(
        self,
        records: Records,
        chosen: np.ndarray,
        y: np.ndarray,
        scores: np.ndarray,
        shape: scan.Shape,
        price: float,
    ) -> None:
        tree = self._tree
        rows = self._neighbourly_rows[chosen[self._neighbourly_rows]]
        scores = scores.take(tree.order, axis=1)
        position = np.full(len(y), -1)
        ranges = node_ranges(scores, tree.start, tree.stop, tree.left)

        def search(part: np.ndarray) -> None:
            scan.scan_tree(
                (tree.columns, tree.low, tree.high, tree.start, tree.stop, tree.left),
                self._norm,
                self._points,
                part,
                y,
                scores,
                ranges,
                shape,
                price,
                records.gain,
                position,
                records.cost,
                (
                    np.empty((len(tree.columns), _PACKET)),
                    np.empty((2, _PACKET)),
                    np.empty((tree.depth + 2, _PACKET)),
                    np.empty(tree.depth + 2, dtype=np.intp),
                    np.empty((2, self._leaf_size)),
                ),
            )

        # Short calls let threads share the work, and Ctrl-C through.
        size = _PACKET * (1 + 2**24 // tree.columns.size)
        parts = [rows[first : first + size] for first in range(0, len(rows), size)]
        if self._threads > 1 and len(parts) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(search, parts))
        else:
            for part in parts:
                search(part)
        np.copyto(records.column, tree.order[position], where=position >= 0)


def _table_is_faster(n_labeled: int, n_rows: int, d: int) -> bool:
    return n_labeled * n_rows <= (2**22 if d > 6 else 2**18)


def make_finder(sample: Sample, geometry: Geometry, threads: int) -> Finder:
    """Return the fastest finder for this cost and this sample's size."""
    if isinstance(geometry, NormGeometry):
        if not _table_is_faster(sample.n_labeled, *sample.X.shape):
            return TreeFinder(geometry, sample.labeled, threads)
    elif sample.n_labeled * len(sample.X) > MAX_KEPT_COSTS:
        check_full_scan(sample)
        return BlockFinder(geometry, sample)
    return TableFinder(geometry.block(sample.labeled))


def cost_blocks(
    geometry: Geometry, sample: Sample, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield some of the labeled ``rows`` at a time, with their costs to all rows."""
    size = max(4, 2**18 // len(sample.X))
    for first in range(0, len(rows), size):
        part = rows[first : first + size]
        yield part, geometry.block(sample.labeled[part])


def check_full_scan(sample: Sample) -> None:
    """Refuse a sample that is too large to have every move evaluated in every search."""
    if (pairs := sample.n_labeled * len(sample.X)) > MAX_SCANNED_MOVES:
        raise ValueError(
            f"With this loss or cost every search evaluates all {pairs:,} moves; the limit is "
            f"{MAX_SCANNED_MOVES:,}. Use a sample of the pool, or a built-in loss with a norm or "
            "Mahalanobis cost."
        )
