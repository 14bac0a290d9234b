"""A k-d tree over all rows, with some twenty children to a node so that their bounds vectorise."""

import math
from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, fmin, helper, kernel

LEAF_SIZE = 64
_PIVOT_SAMPLE = 32


class Tree(NamedTuple):
    """Nodes are numbered level by level from the root, so the leaves come last.

    Attributes
    ----------
    columns : ndarray of shape (d, N)
        The points, one per column, in the tree's order.
    order : ndarray of shape (N,)
        The row at each position.
    spans : ndarray of shape (2, nodes)
        Node k holds the positions from ``spans[0, k]`` up to ``spans[1, k]``.
    children : ndarray of shape (inner nodes + 1,)
        Those of node k are the nodes from ``children[k]`` up to ``children[k + 1]``.
    low, high : ndarray of shape (d, nodes)
        Each node's bounding box.
    widest : int
        The most children that a node has.
    """

    columns: np.ndarray
    order: np.ndarray
    spans: np.ndarray
    children: np.ndarray
    low: np.ndarray
    high: np.ndarray
    widest: int

    def workspace(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return room for one search: a stack of nodes, their bounds, and four rows of numbers."""
        size = self.spans.shape[1] + 1 + LEAF_SIZE  # The end is spare, for the points of one leaf.
        return np.empty(size, dtype=np.intp), np.empty(size), np.empty((4, self.widest + LEAF_SIZE))


def build_tree(points: np.ndarray, branching: int = 24) -> Tree:
    """Build the tree of ``points``, of shape (N, d), with about ``branching`` children a node."""
    total = len(points)
    columns, order = np.array(points.T, order="C"), np.arange(total, dtype=float)
    parted, pending = np.zeros(total + 1, dtype=np.intp), np.empty(total + 1, dtype=np.intp)
    _split(columns, order, parted, pending, np.empty(total), np.empty(total, dtype=np.uintp))
    # A level keeps the binary cuts that parted more points than its nodes may hold.
    depth = max(round(math.log(total / LEAF_SIZE, branching)), 1)
    sizes = [LEAF_SIZE * max(total / LEAF_SIZE, 1) ** (k / depth) for k in range(depth)][::-1]
    cuts = parted.nonzero()[0]
    levels = [cuts[:: len(cuts) - 1], *(cuts[parted[cuts] > size] for size in sizes)]
    spans = np.concatenate([level[:-1] for level in levels] + [level[1:] for level in levels])
    spans = spans.reshape(2, -1)
    # Each level's starts run from 0 to N, so lifting the next by N keeps them all sorted.
    keys = spans[0] + total * (spans[0] == 0).cumsum()
    n_inner = len(keys) - len(levels[-1]) + 1
    children = keys.searchsorted(keys[: n_inner + 1] + total)
    low, high = np.empty((2, len(columns), len(keys)))
    for axis, values in enumerate(columns):
        fill_ranges(values, spans, children, low[axis], high[axis])
    widest = int((children[1:] - children[:-1]).max())
    return Tree(columns, order.astype(np.intp), spans, children, low, high, widest)


@kernel
def fill_ranges(
    values: np.ndarray, spans: np.ndarray, children: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Write the least and the greatest of ``values`` in each node. −∞ counts only if all are."""
    for node in range(len(low) - 1, -1, -1):
        if node < len(children) - 1:
            lows, highs, first, last = low, high, children[node], children[node + 1]
        else:
            lows, highs, first, last = values, values, spans[0, node], spans[1, node]
        least, greatest = np.inf, -np.inf
        for j in range(uintp(first), uintp(last)):
            small, large = lows[j] if lows[j] > -np.inf else np.inf, highs[j]
            least = fmin(least, small)
            greatest = fmax(greatest, large)
        low[node], high[node] = min(least, greatest), greatest


@helper
def push_children(
    stack: np.ndarray,
    promise: np.ndarray,
    height: int,
    first: int,
    size: int,
    bounds: np.ndarray,
    bar: float,
) -> int:
    """Stack the nodes whose ``bounds`` exceed ``bar``, the best on top. Return the new height."""
    leader = bottom = height
    for j in range(size):
        stack[uintp(height)], promise[uintp(height)] = first + j, bounds[j]
        height += bounds[j] > bar
    if height > bottom + 1:
        for j in range(bottom + 1, height):
            leader = j if promise[uintp(j)] > promise[uintp(leader)] else leader
        top = height - 1
        stack[top], stack[leader] = stack[leader], stack[top]
        promise[top], promise[leader] = promise[leader], promise[top]
    return height


@helper
def _widest_axis(
    columns: np.ndarray, first: int, last: int, count: int
) -> tuple[int, float, float]:
    """Return the axis on which ``count`` of a node's points vary most, their mean and spread."""
    stride = (last - first) // count
    widest, pivot, greatest = 0, 0.0, -1.0
    for axis in range(len(columns)):
        origin, total, squares = columns[axis, first], 0.0, 0.0
        for k in range(count):
            deviation = columns[axis, uintp(first + k * stride)] - origin
            total += deviation
            squares += deviation * deviation
        spread = squares - total * total / count
        if spread > greatest:
            widest, pivot, greatest = axis, origin + total / count, spread
    return widest, pivot, greatest


@kernel
def _split(
    columns: np.ndarray,
    order: np.ndarray,
    parted: np.ndarray,
    pending: np.ndarray,
    scratch: np.ndarray,
    source: np.ndarray,
) -> None:
    """Sort the points into leaves. At each cut, write the number of points that it parted."""
    parted[0] = parted[-1] = len(order) + LEAF_SIZE + 1
    first, pending[0], height = 0, len(order), 1
    while height:
        last = pending[height - 1]
        size = last - first
        if size <= LEAF_SIZE:
            first, height = last, height - 1
            continue
        axis, pivot, spread = _widest_axis(columns, first, last, min(size, _PIVOT_SAMPLE))
        if spread <= 0:  # With sparse features, a sample can miss every row that differs.
            axis, pivot, spread = _widest_axis(columns, first, last, size)
        below, above = 0, size - 1
        for j in range(uintp(first), uintp(last)):
            # Writing to both ends avoids a branch that no processor could predict.
            source[uintp(below)] = source[uintp(above)] = j
            is_below = columns[axis, j] < pivot
            below += is_below
            above -= 1 - is_below
        for axis in range(len(columns) + 1):
            values = columns[axis] if axis < len(columns) else order
            for k in range(size):
                scratch[k] = values[source[k]]
            for k in range(size):
                values[uintp(first + k)] = scratch[k]
        # Any cut is correct, because boxes are measured afterwards.
        if below == 0 or below == size:
            below = size // 2
        middle = first + min(max(below, LEAF_SIZE // 8), size - LEAF_SIZE // 8)
        parted[middle], pending[height] = size, middle
        height += 1
