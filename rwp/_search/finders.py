"""The choice of a finder for a cost and a sample's size."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rwp._search.block_finder import BlockFinder
from rwp._search.geometry import MAX_KEPT_COSTS, Geometry, GraphGeometry, NormGeometry
from rwp._search.graph_finder import GraphFinder
from rwp._search.line import LineFinder
from rwp._search.queries import Finder, Query, Records
from rwp._search.tree_finder import TreeFinder
from rwp.data.sample import Sample

MAX_SCANNED_MOVES = 10**10


class StreamFinder:
    """Computes the costs anew in each search, when they have no structure and are too many."""

    def __init__(self, geometry: Geometry, sample: Sample) -> None:
        self._geometry, self._sample = geometry, sample

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        for rows, costs in cost_blocks(self._geometry, self._sample, np.flatnonzero(chosen)):
            part = Records(*(field[rows] for field in records))
            BlockFinder(self._sample.y[rows], costs).improve(part, chosen[rows], query)
            for field, found in zip(records, part, strict=True):
                field[rows] = found


def fastest_finder(geometry: Geometry, sample: Sample, threads: int) -> Finder:
    """Return the fastest finder for this cost and this sample's size."""
    general = partial(general_finder, geometry, sample, threads)
    if isinstance(geometry, NormGeometry) and geometry.points.shape[1] == 1:
        return LineFinder(geometry, sample, general)
    if isinstance(geometry, GraphGeometry):
        check_full_scan(sample)
        can_keep = sample.n_labeled * geometry.graph.size <= MAX_KEPT_COSTS
        return GraphFinder(geometry, sample, threads, general, 0.25 if can_keep else np.inf)
    return general()


def general_finder(geometry: Geometry, sample: Sample, threads: int) -> Finder:
    """Return the fastest of the finders that are quick for any score."""
    moves, d = sample.n_labeled * len(sample.X), sample.positions.shape[1]
    if isinstance(geometry, NormGeometry):
        if moves > (2**18 if d <= 6 else 2**22):  # Up to here a table of all costs is faster.
            # Matrix products make Euclidean blocks cheap to build.
            credit = 0.2 if geometry.norm[0] == 2 else 0.5
            return TreeFinder(geometry, sample, threads, credit=credit)
    elif moves > MAX_KEPT_COSTS:
        check_full_scan(sample)
        return StreamFinder(geometry, sample)
    return BlockFinder(sample.y, geometry.block(sample.labeled), threads=threads)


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
            f"{MAX_SCANNED_MOVES:,}. Use a sample of the pool, or a norm or Mahalanobis cost with "
            "a built-in loss other than Poisson's."
        )
