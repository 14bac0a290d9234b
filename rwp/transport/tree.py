"""A k-d tree over all rows."""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp.transport.compiled import helper, kernel

_PIVOT_SAMPLE = 16


class Tree(NamedTuple):
    """Node k holds positions ``start[k]:stop[k]``; its children are ``left[k]`` and the next.

    Attributes
    ----------
    columns : ndarray of shape (d, N)
        The points, one per column, in the tree's order.
    order : ndarray of shape (N,)
        The row at each position.
    start, stop, left : ndarray of shape (nodes,)
        ``left`` is 0 in a leaf. Children come after their parent.
    low, high : ndarray of shape (nodes, d)
        Each node's bounding box.
    depth : int
    """

    columns: np.ndarray
    order: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    left: np.ndarray
    low: np.ndarray
    high: np.ndarray
    depth: int


def build_tree(points: np.ndarray, leaf_size: int) -> Tree:
    """Build the tree of ``points``, of shape (N, d), with at most ``leaf_size`` in a leaf."""
    n_points = len(points)
    columns = np.array(points.T, order="C")
    order = np.arange(n_points, dtype=float)
    nodes = np.zeros((4, 2 * n_points // (leaf_size // 8) + 2), dtype=np.intp)
    scratch = np.empty(n_points), np.empty(n_points, dtype=np.uintp)
    count = _split_nodes(columns, order, nodes, leaf_size, *scratch)
    start, stop, left, level = nodes[:, :count].copy()
    low, high = node_ranges(columns, start, stop, left)
    return Tree(columns, order.astype(np.intp), start, stop, left, low, high, int(level.max()))


def node_ranges(
    columns: np.ndarray, start: np.ndarray, stop: np.ndarray, left: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and greatest entry of each row of ``columns`` within each node."""
    low, high = np.empty((2, len(start), len(columns)))
    _fill_ranges(columns, start, stop, left, low, high)
    return low, high


@kernel
def _fill_ranges(
    columns: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    left: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    for node in range(len(start) - 1, -1, -1):
        child = left[node]
        for axis in range(len(columns)):
            if child:
                least = min(low[child, axis], low[child + 1, axis])
                greatest = max(high[child, axis], high[child + 1, axis])
            else:
                least, greatest = np.inf, -np.inf
                for j in range(uintp(start[node]), uintp(stop[node])):
                    value = columns[axis, j]
                    least = value if value < least else least
                    greatest = value if value > greatest else greatest
            low[node, axis], high[node, axis] = least, greatest


@helper
def _widest_axis(columns: np.ndarray, first: int, last: int) -> tuple[int, float]:
    """Return the axis of greatest variance, and its mean, in a small sample of a node."""
    stride = max((last - first) // _PIVOT_SAMPLE, 1)
    count = min(last - first, _PIVOT_SAMPLE)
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
    return widest, pivot


@kernel
def _split_nodes(
    columns: np.ndarray,
    order: np.ndarray,
    nodes: np.ndarray,
    leaf_size: int,
    scratch: np.ndarray,
    source: np.ndarray,
) -> int:
    start, stop, left, level = nodes[0], nodes[1], nodes[2], nodes[3]
    stop[0] = len(order)
    node, count = 0, 1
    while node < count:
        first, last = start[node], stop[node]
        size = last - first
        if size > leaf_size:
            axis, pivot = _widest_axis(columns, first, last)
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
            # Any split is correct, because boxes are measured afterwards.
            if below == 0 or below == size:
                below = size // 2
            middle = first + min(max(below, leaf_size // 8), size - leaf_size // 8)
            left[node] = count
            start[count], stop[count] = first, middle
            start[count + 1], stop[count + 1] = middle, last
            level[count] = level[count + 1] = level[node] + 1
            count += 2
        node += 1
    return count
