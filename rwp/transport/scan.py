"""Compiled loops that maximise score − price · cost over destinations.

A destination j has two numbers, ``factor[j]`` and ``center[j]``. With e = y − center and
a = clip(steepness · e, low, high), its score for a row with target y is

    a · (factor + weight · (e − a / (2 · steepness))).

With factor 0 this is the value of a `Ramp` loss; with weight 0 it is factor times that loss's
residual; with low = high = 1 too it is the factor alone. Each is greatest at a corner of any
rectangle of (factor, center), which gives the tree its bound.

Every search raises ``best[i]``, and records ``column[i]`` and ``cost[i]``, only where a
destination beats the ``best[i]`` that it was given.
"""

import numpy as np
from numba import uintp

from rwp.transport.compiled import helper, kernel

Shape = tuple[float, float, float, float]  # low, high, steepness, weight
Norm = tuple[float, float]  # order, power


@helper
def _larger(a: float, b: float) -> float:
    return a if a > b else b


@helper
def _clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@helper
def _score(y: float, factor: float, center: float, shape: Shape) -> float:
    low, high, steepness, weight = shape
    error = y - center
    ramp = _clip(steepness * error, low, high)
    return ramp * (factor + weight * (error - ramp * (0.5 / steepness)))


@helper
def _box_costs(
    out: np.ndarray,
    columns: np.ndarray,
    first: int,
    count: int,
    low: np.ndarray,
    high: np.ndarray,
    norm: Norm,
) -> None:
    """Write the least cost from each of ``count`` points to the box from ``low`` to ``high``."""
    order = norm[0]
    for j in range(count):
        out[j] = 0.0
    for axis in range(len(columns)):
        x, least, greatest = columns[axis, first:], low[axis], high[axis]
        if order == 2:
            for j in range(count):
                out[j] += (x[j] - _clip(x[j], least, greatest)) ** 2
        elif order == 1:
            for j in range(count):
                out[j] += abs(x[j] - _clip(x[j], least, greatest))
        else:
            for j in range(count):
                out[j] = _larger(out[j], abs(x[j] - _clip(x[j], least, greatest)))
    _apply_power(out, count, norm)


@helper
def _apply_power(out: np.ndarray, count: int, norm: Norm) -> None:
    order, power = norm
    if order == 2 and power == 1:
        for j in range(count):
            out[j] = np.sqrt(out[j])
    elif order != 2 and power == 2:
        for j in range(count):
            out[j] *= out[j]


@helper
def _point_costs(
    out: np.ndarray, columns: np.ndarray, first: int, count: int, point: np.ndarray, norm: Norm
) -> None:
    """Write the cost from each of ``count`` points to ``point``.

    Differences are taken directly: ‖a‖² + ‖b‖² − 2aᵀb cancels when points lie far from 0.
    """
    if norm[0] != 2:
        _box_costs(out, columns, first, count, point, point, norm)
        return
    # Several axes at once save loads and stores of `out`. The first pass takes the odd ones.
    odd = (len(columns) - 1) % 4 + 1
    second, third, fourth = min(1, odd - 1), min(2, odd - 1), odd - 1
    a, b = columns[0, first:], columns[second, first:]
    c, e = columns[third, first:], columns[fourth, first:]
    pa, pb, pc, pe = point[0], point[second], point[third], point[fourth]
    wb, wc, we = 1.0 * (odd > 1), 1.0 * (odd > 2), 1.0 * (odd > 3)
    for j in range(count):
        rest = wb * (b[j] - pb) ** 2 + wc * (c[j] - pc) ** 2 + we * (e[j] - pe) ** 2
        out[j] = (a[j] - pa) ** 2 + rest
    for axis in range(odd, len(columns), 4):
        a, b = columns[axis, first:], columns[axis + 1, first:]
        c, e = columns[axis + 2, first:], columns[axis + 3, first:]
        pa, pb, pc, pe = point[axis], point[axis + 1], point[axis + 2], point[axis + 3]
        for j in range(count):
            out[j] += (a[j] - pa) ** 2 + (b[j] - pb) ** 2 + (c[j] - pc) ** 2 + (e[j] - pe) ** 2
    _apply_power(out, count, norm)


@helper
def _best_in_block(
    costs: np.ndarray,
    count: int,
    y: float,
    factor: np.ndarray,
    center: np.ndarray,
    shape: Shape,
    price: float,
    best: float,
    gains: np.ndarray,
) -> tuple[int, float]:
    """Return the position and gain of the best destination, or −1 if none beats ``best``."""
    better = 0
    for j in range(count):
        # An infinite cost at price 0 gives NaN, which never wins: the move stays forbidden.
        gains[j] = _score(y, factor[j], center[j], shape) - price * costs[j]
        better += gains[j] > best
    winner = -1
    if better:
        for j in range(count):
            if gains[j] > best:
                winner, best = j, gains[j]
    return winner, best


@kernel
def fill_costs(out: np.ndarray, points: np.ndarray, columns: np.ndarray, norm: Norm) -> None:
    """Write the cost between each of ``points`` (m, d) and each of ``columns`` (d, N)."""
    total = columns.shape[1]
    for first in range(0, total, 256):
        for i in range(len(points)):
            _point_costs(out[i, first:], columns, first, min(256, total - first), points[i], norm)


@kernel
def scan_matrix(
    costs: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    scores: np.ndarray,
    shape: Shape,
    price: float,
    best: np.ndarray,
    column: np.ndarray,
    cost: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Search the given ``rows`` of a matrix of costs. ``scores`` stacks factor and center."""
    total, width = costs.shape[1], len(gains)
    for i in rows:
        for first in range(0, total, width):
            count = min(width, total - first)
            factor, center = scores[0, first:], scores[1, first:]
            winner, best[i] = _best_in_block(
                costs[i, first:], count, y[i], factor, center, shape, price, best[i], gains
            )
            if winner >= 0:
                column[i], cost[i] = first + winner, costs[i, first + winner]


@kernel
def scan_tree(
    tree: tuple[np.ndarray, ...],
    norm: Norm,
    points: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    scores: np.ndarray,
    score_ranges: tuple[np.ndarray, np.ndarray],
    shape: Shape,
    price: float,
    best: np.ndarray,
    column: np.ndarray,
    cost: np.ndarray,
    work: tuple[np.ndarray, ...],
) -> None:
    """Search a tree for the given ``rows`` of ``points``, by branch and bound.

    Rows go down in packets of neighbours, so that a node's bounds vectorise and a leaf is read
    from memory once for the whole packet. ``scores`` and ``column`` are in the tree's order.
    """
    columns, low, high, start, stop, left = tree
    least, greatest = score_ranges
    packet, state, bounds, stack, leaf = work
    labels, records, costs, gains = state[0], state[1], leaf[0], leaf[1]
    total = columns.shape[1]
    for head in range(0, len(rows), len(labels)):
        size = min(len(labels), len(rows) - head)
        for k in range(size):
            i = rows[head + k]
            labels[k], records[k], bounds[0, k] = y[i], best[i], np.inf
            for axis in range(len(columns)):
                packet[axis, k] = points[i, axis]
        stack[0], height = 0, 1
        while height:
            height -= 1
            node = stack[height]
            hopeful = 0
            for k in range(size):
                hopeful += bounds[uintp(height), k] > records[k]
            if not hopeful:
                continue
            if left[node]:
                lead = 0.0
                for side in range(2):
                    child, bound = left[node] + side, bounds[height + side]
                    _box_costs(bound, packet, 0, size, low[child], high[child], norm)
                    small, large = least[child, 0], greatest[child, 0]
                    near, far = least[child, 1], greatest[child, 1]
                    promise = 0.0
                    for k in range(size):
                        label = labels[k]
                        top = _larger(
                            _larger(
                                _score(label, small, near, shape), _score(label, small, far, shape)
                            ),
                            _larger(
                                _score(label, large, near, shape), _score(label, large, far, shape)
                            ),
                        )
                        bound[k] = top - price * bound[k]
                        promise += _larger(bound[k] - records[k], 0.0)
                    stack[height + side] = child
                    lead = promise - lead
                if lead < 0:  # The more promising child goes on top of the stack.
                    stack[height], stack[height + 1] = stack[height + 1], stack[height]
                    one, other = bounds[height], bounds[height + 1]
                    for k in range(size):
                        one[k], other[k] = other[k], one[k]
                height += 2
                continue
            # Reading on into the next leaf is harmless, and fills the last vector register.
            first = start[node]
            count = min((stop[node] - first + 7) // 8 * 8, total - first)
            factor, center = scores[0, first:], scores[1, first:]
            for k in range(size):
                if bounds[uintp(height), k] > records[k]:
                    i = rows[head + k]
                    _point_costs(costs, columns, first, count, points[i], norm)
                    winner, records[k] = _best_in_block(
                        costs, count, labels[k], factor, center, shape, price, records[k], gains
                    )
                    if winner >= 0:
                        best[i], column[i], cost[i] = records[k], first + winner, costs[winner]
