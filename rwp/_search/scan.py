"""Compiled loops that maximise score − multiplier · cost over destinations.

Every search changes a row's `Records` only where a destination beats the gain that it was given.
"""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, fmin, helper, kernel
from rwp._search.distances import Coordinates, Norm, box_costs, padded, point_costs
from rwp._search.planes import Outline
from rwp._search.queries import Query, Records, Shape
from rwp._search.scores import clip, corner_scores, larger, move_score
from rwp._search.tree import Tree, push_children

# The labeled rows' targets, the knot below each, and the fraction of the way to the next.
Targets = tuple[np.ndarray, np.ndarray, np.ndarray]


class Blocks(NamedTuple):
    """Runs of ``width`` destinations. Costs come from ``table`` or, if empty, ``coordinates``."""

    width: int
    visits: np.ndarray  # The order in which to search them.
    least_costs: np.ndarray  # To each block, from each labeled row.
    tops: np.ndarray  # What `fill_block_tops` wrote for the query at hand.
    table: np.ndarray
    coordinates: Coordinates


@helper
def _best_in_block(
    costs: np.ndarray,
    count: int,
    y: float,
    factor: np.ndarray,
    center: np.ndarray,
    shape: Shape,
    multiplier: float,
    best: float,
    gains: np.ndarray,
) -> tuple[int, float]:
    """Return the position and gain of the best destination, or −1 if none beats ``best``."""
    better = 0
    for j in range(count):
        # An infinite cost times 0 gives NaN, which never wins: the move stays forbidden.
        gains[j] = move_score(y, factor[j], center[j], shape) - multiplier * costs[j]
        better += gains[j] > best
    winner = -1
    if better:
        for j in range(count):
            if gains[j] > best:
                winner, best = j, gains[j]
    return winner, best


@kernel
def fill_block_tops(
    knots: np.ndarray,
    factor: np.ndarray,
    center: np.ndarray,
    shape: Shape,
    width: int,
    out: np.ndarray,
) -> None:
    """Write each block's greatest score for a target at each of the ``knots``.

    A loss is greatest at the least or the greatest center, so for one write those two instead.
    """
    for block in range(len(out)):
        span = slice(block * width, (block + 1) * width)
        factors, centers = factor[span], center[span]
        if shape[3] > 0:
            near, far = np.inf, -np.inf
            for j in range(len(centers)):
                near = fmin(near, centers[j])
                far = fmax(far, centers[j])
            out[block, 0], out[block, 1] = near, far
            continue
        for k in range(len(knots)):
            top = -np.inf
            for j in range(len(factors)):
                score = move_score(knots[k], factors[j], centers[j], shape)
                top = fmax(top, score)
            out[block, k] = top


@helper
def _block_tops(
    out: np.ndarray,
    tops: np.ndarray,
    y: np.ndarray,
    bins: np.ndarray,
    fractions: np.ndarray,
    shape: Shape,
) -> None:
    """Bound a block's scores for targets that lie ``fractions`` of the way past knots ``bins``."""
    low, high, _, weight = shape
    if weight > 0:
        near, far = tops[0], tops[1]
        for k in range(len(y)):
            out[k] = larger(move_score(y[k], 0.0, near, shape), move_score(y[k], 0.0, far, shape))
        return
    # A maximum of lines lies under its chord. A clipped residual is only monotone.
    is_line = high - low == np.inf
    for k in range(len(y)):
        a, b, t = tops[bins[k]], tops[bins[k] + uintp(1)], fractions[k]
        out[k] = (1 - t) * a + t * b if is_line else larger(a, b)


@kernel
def scan_blocks(
    blocks: Blocks,
    targets: Targets,
    query: Query,
    chosen: np.ndarray,
    found: Records,
    span: tuple[int, int],
    work: np.ndarray,
) -> None:
    """Search the blocks, for the chosen rows within ``span``.

    A row skips a block whose top score, less multiplier · its least cost, cannot win.
    """
    width, visits, least_costs, tops, table, (points, columns, norm) = blocks
    factor, center, shape, multiplier, _ = query
    (y, bins, fractions), (best, column, cost), (head, tail) = targets, found, span
    gains, bounds, records, labels = work[1], work[2], work[3], y[head:tail]
    for k in range(len(labels)):
        records[k] = best[head + k] if chosen[head + k] else np.inf
    for block in visits:
        least, hopeful = least_costs[block, head:], 0
        _block_tops(bounds, tops[block], labels, bins[head:], fractions[head:], shape)
        for k in range(len(labels)):
            bounds[k] -= multiplier * least[k]
            hopeful += bounds[k] > records[k]
        first, k = block * width, -1
        count, factors, centers = min(width, len(factor) - first), factor[first:], center[first:]
        for _ in range(hopeful):
            k += 1
            while not bounds[uintp(k)] > records[uintp(k)]:
                k += 1
            i = head + k
            if len(table):
                costs = table[i, first:]
            else:
                costs = work[0]
                point_costs(costs, columns, first, count, points[i], norm)
            winner, records[k] = _best_in_block(
                costs, count, labels[k], factors, centers, shape, multiplier, records[k], gains
            )
            if winner >= 0:
                best[i], column[i], cost[i] = records[k], first + winner, costs[winner]


@helper
def _tighten_by_planes(
    bounds: np.ndarray,
    tree: Tree,
    node: int,
    point: np.ndarray,
    y: float,
    factor: Outline,
    center: Outline,
    shape: Shape,
    multiplier: float,
    work: np.ndarray,
) -> None:
    """Lower the bounds of a node's children. Only the squared Euclidean cost has planes.

    The score lies under a plane in (factor, center), and so under one in x. That plane less the
    cost is greatest, within a box, at a point that each axis finds alone.
    """
    first = tree.children[node]
    count = padded(first, tree.children[node + 1], tree.low.shape[1])
    by_factor, by_center, heights = work[0], work[1], work[2]
    low, high, steepness, weight = shape
    for j in range(count):
        k = uintp(first + j)
        small, large = factor.ranges[0, k], factor.ranges[1, k]
        near, far = center.ranges[0, k], center.ranges[1, k]
        a, b, c, e = corner_scores(y, small, large, near, far, shape)
        upper = clip(steepness * (y - near), low, high)
        lower = clip(steepness * (y - far), low, high)
        size = larger(-small, large)
        # Between nearly equal centers a chord's slope is rounding, so keep it to the possible.
        steepest = steepness * size + weight * larger(-lower, upper)
        u = (upper + lower) / 2
        v = clip((b + e - a - c) / (2 * (far - near) + 1e-300), -steepest, steepest)
        height = larger(
            larger(a - v * near, b - v * far) - u * small,
            larger(c - v * near, e - v * far) - u * large,
        )
        # A ramp that bends within the rectangle strays from its chord by at most this.
        bend = clip(steepness * (far - near) - (upper - lower), 0.0, upper - lower)
        rounding = 1e-12 * (abs(height) + abs(u) * size + abs(v) * larger(-near, far))
        height += larger(u * factor.ranges[2, k], u * factor.ranges[3, k])
        height += larger(v * center.ranges[2, k], v * center.ranges[3, k])
        by_factor[j], by_center[j], heights[j] = u, v, height + bend * size + rounding
    reach = 0.5 / multiplier
    for axis in range(len(point)):
        x, origin = point[axis], tree.columns[axis, tree.spans[0, node]]
        u, v = factor.slopes[node, axis], center.slopes[node, axis]
        least, greatest = tree.low[axis, first:], tree.high[axis, first:]
        for j in range(count):
            slope = u * by_factor[j] + v * by_center[j]
            peak = clip(x + slope * reach, least[j], greatest[j])
            heights[j] += slope * (peak - origin) - multiplier * (peak - x) ** 2
    for j in range(count):
        bounds[j] = heights[j] if heights[j] < bounds[j] else bounds[j]


@kernel
def scan_tree(
    tree: Tree,
    points: np.ndarray,
    norm: Norm,
    rows: np.ndarray,
    y: np.ndarray,
    factor: Outline,
    center: Outline,
    shape: Shape,
    multiplier: float,
    found: Records,
    stack: np.ndarray,
    promise: np.ndarray,
    work: np.ndarray,
) -> int:
    """Search a tree by branch and bound, for the given ``rows``. Return the nodes opened.

    ``found.column`` is a position in the tree's order.
    """
    best, column, cost = found
    costs, gains, bounds = work[0], work[1], work[3]
    total, opened = len(tree.order), 0
    for i in rows:
        point, label, record = points[i], y[i], best[i]
        stack[0], promise[0], height = 0, np.inf, 1
        while height:
            height -= 1
            if not promise[uintp(height)] > record:
                continue
            node = stack[uintp(height)]
            opened += 1
            if node >= len(factor.slopes):
                # Reading on into the next leaf is harmless, and fills the last vector register.
                first = tree.spans[0, node]
                count = padded(first, tree.spans[1, node], total)
                point_costs(costs, tree.columns, first, count, point, norm)
                factors, centers = factor.values[first:], center.values[first:]
                winner, record = _best_in_block(
                    costs, count, label, factors, centers, shape, multiplier, record, gains
                )
                if winner >= 0:
                    best[i], column[i], cost[i] = record, first + winner, costs[winner]
                continue
            first = tree.children[node]
            size, hopeful = tree.children[node + 1] - first, 0
            count = padded(first, first + size, tree.low.shape[1])
            box_costs(bounds, tree.low, tree.high, first, count, point, norm)
            for j in range(count):
                k = uintp(first + j)
                small, large = factor.ranges[0, k], factor.ranges[1, k]
                near, far = center.ranges[0, k], center.ranges[1, k]
                a, b, c, e = corner_scores(label, small, large, near, far, shape)
                bounds[j] = larger(larger(a, b), larger(c, e)) - multiplier * bounds[j]
                hopeful += (bounds[j] > record) & (j < size)
            if not hopeful:
                continue
            if hopeful > 2 and factor.slopes.size:
                _tighten_by_planes(
                    bounds, tree, node, point, label, factor, center, shape, multiplier, work
                )
            height = push_children(stack, promise, height, first, size, bounds, record)
    return opened
