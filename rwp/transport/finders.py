"""Ways to go through a row's destinations: a table of costs, or a tree."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np

from rwp.transport import scan
from rwp.transport.costs import NormCost
from rwp.transport.sample import Sample
from rwp.transport.tree import build_tree, node_ranges

_PACKET = 32


class Records(NamedTuple):
    """For each labeled row: the best gain so far, its destination (or −1), and its cost."""

    gain: np.ndarray
    column: np.ndarray
    cost: np.ndarray


class Finder(Protocol):
    """Maximises the scores of `rwp.transport.scan` less price · cost."""

    def costs(self, rows: np.ndarray) -> np.ndarray:
        """Return the costs from the given labeled rows to all rows."""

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


def _norm_costs(points: np.ndarray, columns: np.ndarray, cost: NormCost) -> np.ndarray:
    table = np.empty((len(points), columns.shape[1]))
    scan.fill_costs(table, points, columns, (float(cost.order), float(cost.power)))
    return table


class TableFinder:
    """Keeps all n × N costs, which is fastest when they are few."""

    def __init__(self, table: np.ndarray) -> None:
        self._table = table

    def costs(self, rows: np.ndarray) -> np.ndarray:
        return self._table[rows]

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


class TreeFinder:
    """Skips the parts of a k-d tree that cannot win. Memory is linear in N."""

    def __init__(
        self, points: np.ndarray, labeled: np.ndarray, cost: NormCost, threads: int
    ) -> None:
        self._threads = threads
        d = points.shape[1]
        self._leaf_size = 64 if d <= 6 else 128 if d <= 12 else 256
        self._tree = build_tree(points, self._leaf_size)
        self._points = points[labeled]
        self._cost = cost
        self._position = np.empty(len(points), dtype=np.intp)
        self._position[self._tree.order] = np.arange(len(points))
        self._neighbourly_rows = np.argsort(self._position[labeled])

    def costs(self, rows: np.ndarray) -> np.ndarray:
        return _norm_costs(self._points[rows], self._tree.columns, self._cost)[:, self._position]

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
                (float(self._cost.order), float(self._cost.power)),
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


def make_finder(sample: Sample, cost: NormCost, threads: int) -> Finder:
    """Return the faster finder for this sample's size."""
    if _table_is_faster(sample.n_labeled, *sample.X.shape):
        columns = np.array(sample.X.T, order="C")
        return TableFinder(_norm_costs(sample.X[sample.labeled], columns, cost))
    return TreeFinder(sample.X, sample.labeled, cost, threads)
