"""Planes that bound a number per point, within each node of a tree.

Near a row's best move, score and cost rise together. Bounding each alone errs by the size of a
node; bounding the score by a plane errs by its square, so the search visits a few leaves only.
"""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, fmin, kernel
from rwp._search.tree import LEAF_SIZE, Tree, fill_ranges

# In more dimensions boxes are too wide for planes to help, and the fits grow as d³.
_MAX_DIMENSION = 16


class Outline(NamedTuple):
    """One number per point, as the tree's search needs it.

    Attributes
    ----------
    values : ndarray of shape (N,)
        In the tree's order.
    slopes : ndarray of shape (inner nodes, d)
        Of a plane through each node's first point. Without planes it has no columns.
    ranges : ndarray of shape (4, nodes)
        The least and the greatest value, then the same of the values less the parent's plane.
    """

    values: np.ndarray
    slopes: np.ndarray
    ranges: np.ndarray


class PlaneFitter:
    """Fits each inner node's plane to a few of its points. A poor fit only costs time."""

    def __init__(self, tree: Tree, *, wanted: bool) -> None:
        self._tree, d = tree, len(tree.columns)
        d = d if wanted and d <= _MAX_DIMENSION else 0
        first, last = tree.spans[:, : len(tree.children) - 1, None]
        count = 2 * d + 4
        self._probes = first + (last - first - 1) * np.arange(count) // (count - 1)
        offsets = tree.columns[:d, self._probes].transpose(1, 0, 2)
        offsets -= offsets.mean(axis=2, keepdims=True)
        moments = offsets @ offsets.mT
        ridge = 1e-6 * np.trace(moments, axis1=1, axis2=2) + 1e-300
        self._weights = np.linalg.solve(moments + ridge[:, None, None] * np.eye(d), offsets)

    def outline(self, values: np.ndarray, barred: np.ndarray) -> Outline:
        """Bound ``values``, given by row, leaving out the ``barred`` positions."""
        tree, values = self._tree, values.take(self._tree.order)
        probed = values[self._probes]
        slopes = np.vecdot(self._weights, (probed - probed[:, :1])[:, None])
        values[barred] = -np.inf
        ranges = np.empty((4, tree.spans.shape[1]))
        fill_ranges(values, tree.spans, tree.children, ranges[0], ranges[1])
        boxes = tree.columns, tree.spans, tree.children, tree.low, tree.high
        if slopes.size:
            _fill_misfits(*boxes, values, slopes, ranges[2], ranges[3], np.empty(LEAF_SIZE))
        return Outline(values, slopes, ranges)


@kernel
def _fill_misfits(
    columns: np.ndarray,
    spans: np.ndarray,
    children: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    below: np.ndarray,
    above: np.ndarray,
    misfits: np.ndarray,
) -> None:
    for parent in range(len(slopes) - 1, -1, -1):
        for node in range(children[parent], children[parent + 1]):
            least, greatest, first = np.inf, -np.inf, spans[0, node]
            if node >= len(slopes):
                count = spans[1, node] - first
                for j in range(count):
                    misfits[j] = values[uintp(first + j)]
                for axis in range(len(columns)):
                    slope, origin = slopes[parent, axis], columns[axis, spans[0, parent]]
                    for j in range(count):
                        misfits[j] -= slope * (columns[axis, uintp(first + j)] - origin)
                for j in range(count):
                    small, large = misfits[j] if misfits[j] > -np.inf else np.inf, misfits[j]
                    least = fmin(least, small)
                    greatest = fmax(greatest, large)
            else:
                # Add the range, over each child's box, of this node's plane less its parent's.
                for child in range(children[node], children[node + 1]):
                    small, large = below[child], above[child]
                    for axis in range(len(columns)):
                        own, origin = columns[axis, first], columns[axis, spans[0, parent]]
                        turn = slopes[node, axis] - slopes[parent, axis]
                        step = slopes[parent, axis] * (own - origin)
                        ends = turn * (low[axis, child] - own), turn * (high[axis, child] - own)
                        small += min(ends[0], ends[1]) - step
                        large += max(ends[0], ends[1]) - step
                    least, greatest = min(least, small), max(greatest, large)
            below[node], above[node] = least, greatest
