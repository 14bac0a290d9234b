"""Searches of the tree by Euclidean distance alone."""

import numpy as np
from numba import uintp

from rwp._search.compiled import helper, kernel
from rwp._search.distances import box_costs, padded, point_costs
from rwp._search.tree import LEAF_SIZE, build_tree, push_children

_SQUARED = (2.0, 2.0)
_ROWS_AT_ONCE = 256


def nearest_neighbors(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances to each point's ``count`` nearest, itself first, and their rows."""
    tree = build_tree(points)
    squares = np.full((len(points), count), np.inf)
    rows, work = np.empty(squares.shape, dtype=np.intp), tree.workspace()
    for first in range(0, len(points), _ROWS_AT_ONCE):
        part = tree.order[first : first + _ROWS_AT_ONCE]
        _fill_nearest(tree[:6], points, part, squares, rows, *work)
    return np.sqrt(squares, out=squares), rows


@helper
def open_node(
    tree: tuple[np.ndarray, ...],
    node: int,
    point: np.ndarray,
    bar: float,
    squares: np.ndarray,
    stack: np.ndarray,
    promise: np.ndarray,
    height: int,
) -> int:
    """Stack the children at a squared distance below ``bar``. Their promise is minus that."""
    _, _, _, children, low, high = tree
    first, last = children[node], children[node + 1]
    length = padded(first, last, low.shape[1])
    box_costs(squares, low, high, first, length, point, _SQUARED)
    for j in range(length):
        squares[j] = -squares[j]
    return push_children(stack, promise, height, first, last - first, squares, -bar)


@helper
def open_leaf(
    tree: tuple[np.ndarray, ...],
    node: int,
    point: np.ndarray,
    bar: float,
    squares: np.ndarray,
    hits: np.ndarray,
) -> int:
    """List the positions and squared distances of a leaf's points below ``bar``, and count them."""
    columns, order, spans, _, _, _ = tree
    first, last = spans[0, node], spans[1, node]
    length, near = padded(first, last, len(order)), 0
    point_costs(squares, columns, first, length, point, _SQUARED)
    for j in range(length):
        near += squares[j] < bar
    count = 0
    for j in range(last - first if near else 0):
        square = squares[j]
        hits[uintp(count)], squares[uintp(count)] = first + j, square
        count += square < bar
    return count


@kernel
def _fill_nearest(
    tree: tuple[np.ndarray, ...],
    points: np.ndarray,
    part: np.ndarray,
    least: np.ndarray,
    rows: np.ndarray,
    stack: np.ndarray,
    promise: np.ndarray,
    work: np.ndarray,
) -> None:
    _, order, _, children, _, _ = tree
    squares, hits, last = work[0], stack[-LEAF_SIZE:], least.shape[1] - 1
    for i in part:
        point, sorted_squares, found, bar = points[i], least[i], rows[i], np.inf
        stack[0], promise[0], height = 0, 0.0, 1
        while height:
            height -= 1
            if promise[uintp(height)] <= -bar:
                continue
            node = stack[uintp(height)]
            if node < len(children) - 1:
                height = open_node(tree, node, point, bar, squares, stack, promise, height)
                continue
            for j in range(open_leaf(tree, node, point, bar, squares, hits)):
                if squares[j] < bar:
                    k = last
                    while k and sorted_squares[uintp(k - 1)] > squares[j]:
                        sorted_squares[uintp(k)] = sorted_squares[uintp(k - 1)]
                        found[uintp(k)] = found[uintp(k - 1)]
                        k -= 1
                    sorted_squares[uintp(k)] = squares[j]
                    found[uintp(k)] = order[uintp(hits[j])]
                    bar = sorted_squares[last]
