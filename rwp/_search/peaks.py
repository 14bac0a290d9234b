"""The search under the squared loss and cost, as one for the points near a peak.

If ``factor`` and ``center`` are affine in x, a row's gain is a quadratic. Where that is concave, a
destination beats the record only within a ball around its peak, so the tree needs no bounds on
scores. Each row keeps the few points nearest to its peak, and the radius that holds no other. Once
the peaks have nearly settled, a search reads those alone.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import uintp

from rwp._search.affine import AffineFitter
from rwp._search.compiled import helper, kernel
from rwp._search.nearest import open_leaf, open_node
from rwp._search.queries import Query, Records
from rwp._search.scores import larger
from rwp._search.tree import LEAF_SIZE, Tree
from rwp.data.sample import Sample

_KEPT = 6
# The least ratio of the gain's curvatures at which a ball is a good fit to its level sets.
_ROUNDNESS = 0.3
_MAX_DIMENSION = 64
# All points, the labeled rows and their targets, factor, center, half the weight, the multiplier.
Gain = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float, float]


class Scanner(NamedTuple):
    """The ``rows`` that need the tree, and a function that searches it and counts opened nodes."""

    rows: np.ndarray
    search: Callable[[np.ndarray], int]


class PeakSearch:
    """Searches a tree of ``points``. Columns are rows of X."""

    def __init__(self, tree: Tree, points: np.ndarray, sample: Sample) -> None:
        n, d = sample.n_labeled, points.shape[1]
        self._fitter = AffineFitter(points, pointwise=False) if d <= _MAX_DIMENSION else None
        sides = tree.high - tree.low
        extents = np.einsum("ij,ij->j", sides, sides)
        self._tree = _without_copies(tree, extents == 0)
        extents = np.sort(extents[extents > 0])
        self._leaf_cost = float(extents[len(extents) // 2]) if len(extents) else np.inf
        self._sample = points, sample.labeled, sample.y
        self._largest_target = float(np.abs(sample.y).max())
        self._balls, self._kept = np.zeros((n, d + 3)), np.empty((n, _KEPT), dtype=np.int32)
        self._margin = 2 ** (1 / max(d, 2))  # Twice the volume.

    def begin(self, records: Records, rows: np.ndarray, query: Query) -> Scanner | None:
        """Search the kept points, or return None if the gain has no round peak."""
        if self._fitter is None or (planes := self._fitter.planes(query)) is None:
            return None
        factor, center = planes
        # The score is e · g, where e = y − center has the slope −b and g has the slope c.
        half, multiplier = query.shape[3] / 2, query.multiplier
        b, c = center.slope, factor.slope - half * center.slope
        bb, bc, cc = float(b.dot(b)), float(b.dot(c)), float(c.dot(c))
        flattest = multiplier + (bc - math.sqrt(bb * cc)) / 2
        steepest = multiplier + (bc + math.sqrt(bb * cc)) / 2
        e = self._largest_target + center.size
        slack = 3 * (factor.misfit * e + center.misfit * (factor.size + 2 * half * e))
        slack += 1e-14 * e * (factor.size + half * e)
        # An outlier can make the rounding of the scores outweigh the cost of crossing a leaf.
        if not (flattest > _ROUNDNESS * steepest and slack < 0.01 * flattest * self._leaf_cost):
            return None
        gain = *self._sample, query.factor, query.center, half, multiplier
        given: tuple[Any, Any, Any, Any, float] = (
            gain,
            self._balls,
            self._kept,
            records[:],
            1 / flattest,
        )
        rest = rows.copy()
        count = _revisit(*given, (b, c, bb, bc, cc, slack), rest, np.empty(len(b)))
        tree, margin = self._tree, self._margin
        return Scanner(
            rest[:count], lambda part: _scan(*given, tree[:6], margin, part, *tree.workspace())
        )


def _without_copies(tree: Tree, is_point: np.ndarray) -> Tree:
    """Leave one point in each run of nodes that hold only its copies, which would all tie."""
    if not is_point.any():
        return tree
    repeats = is_point & np.roll(is_point, 1) & (tree.spans[0] > 0)
    repeats &= (tree.low == np.roll(tree.low, 1, axis=1)).all(axis=0)
    spans = np.array([tree.spans[0], np.where(is_point, tree.spans[0] + 1, tree.spans[1])])
    low, high = (np.where(repeats, np.inf, side) for side in (tree.low, tree.high))
    return tree._replace(spans=spans, low=low, high=high)


@helper
def _try_move(gain: Gain, i: int, row: int, found: Records) -> float:
    """Offer labeled row ``i`` the move to ``row``, and return its record."""
    points, homes, y, factor, center, half, multiplier = gain
    (best, column, cost), home, j, charge = found, uintp(homes[i]), uintp(row), 0.0
    for axis in range(points.shape[1]):
        charge += (points[j, axis] - points[home, axis]) ** 2
    error = y[i] - center[j]
    value = error * (factor[j] + half * error) - multiplier * charge
    if value > best[i]:
        best[i], column[i], cost[i] = value, row, charge
    return best[i]


@helper
def _reach(top: float, record: float, width: float, blur: float) -> float:
    """Return the distance from the peak within which a gain may beat ``record``."""
    return np.sqrt(larger(top - record, 0.0) * width) + blur


@kernel
def _revisit(
    gain: Gain,
    balls: np.ndarray,
    kept: np.ndarray,
    found: Records,
    width: float,
    slopes: tuple[np.ndarray, np.ndarray, float, float, float, float],
    rows: np.ndarray,
    peak: np.ndarray,
) -> int:
    """Try the kept points. Move the rows that need more to the front, and return their number.

    ``balls[i]`` is a centre, and a radius within which all points are in ``kept[i]``. A row that
    needs more gets its peak as the centre, then a first radius, the top gain and the peak's error.
    """
    points, homes, y, factor, center, half, multiplier = gain
    (b, c, bb, bc, cc, slack), d, count = slopes, len(peak), 0
    diagonal, step = 2 * multiplier + bc, 0.5 / multiplier
    inverse = 1 / (diagonal * diagonal - bb * cc)
    for i in rows:
        home = uintp(homes[i])
        e = y[i] - center[home]
        g = factor[home] + half * e
        # The peak lies in the plane of b and c. There, e is less by `fall` and g more by `rise`.
        along_b, along_c = e * bc - g * bb, e * cc - g * bc
        fall = (diagonal * along_b - bb * along_c) * inverse
        rise = (diagonal * along_c - cc * along_b) * inverse
        top = e * g + (e * rise - g * fall) / 2 + slack
        drift, blur = 0.0, 0.0
        for axis in range(d):
            peak[axis] = points[home, axis] + ((e - fall) * c[axis] - (g + rise) * b[axis]) * step
            drift += (peak[axis] - balls[i, axis]) ** 2
            blur += 1e-15 * abs(peak[axis])
        record = found[0][i]
        for k in range(_KEPT if balls[i, d] > 0 else 0):
            if kept[i, k] < 0:
                break
            record = _try_move(gain, i, kept[i, k], found)
        reach = _reach(top, larger(record, e * g - slack), width, blur)
        if not np.sqrt(drift) + reach < balls[i, d]:
            for axis in range(d):
                balls[i, axis] = peak[axis]
            balls[i, d], balls[i, d + 1], balls[i, d + 2] = -reach, top, blur
            rows[count] = i
            count += 1
    return count


@helper
def _keep(kept: np.ndarray, squares: np.ndarray, count: int, row: int, square: float) -> float:
    """Add a point to ``count`` others. If the farthest must go, return its squared distance."""
    slot = min(count, _KEPT)
    squares[slot], lost = square, np.inf
    if slot == _KEPT:
        for k in range(_KEPT):
            slot = k if squares[k] > squares[slot] else slot
        lost = squares[slot]
    if slot < _KEPT:
        kept[slot], squares[slot] = row, square
    return lost


@kernel
def _scan(
    gain: Gain,
    balls: np.ndarray,
    kept: np.ndarray,
    found: Records,
    width: float,
    tree: tuple[np.ndarray, ...],
    margin: float,
    rows: np.ndarray,
    stack: np.ndarray,
    promise: np.ndarray,
    work: np.ndarray,
) -> int:
    """Search around the peaks of ``rows``, ``margin`` times as far as needed. Count the nodes.

    Three points tried count as a node. A radius is negative until its ball has been searched.
    """
    columns, order, _, children, _, _ = tree
    squares, hits, d, opened = work[0], stack[-LEAF_SIZE:], len(columns), 0
    for i in rows:
        peak, top, blur = balls[i, :d], balls[i, d + 1], balls[i, d + 2]
        if balls[i, d] > 0:
            continue
        bar, clear, count = (margin * balls[i, d]) ** 2 + 1e-300, np.inf, 0
        stack[0], promise[0], height = 0, 0.0, 1
        while height:
            height -= 1
            if promise[uintp(height)] <= -bar:
                continue
            node = stack[uintp(height)]
            opened += 1
            if node < len(children) - 1:
                height = open_node(tree, node, peak, bar, squares, stack, promise, height)
                continue
            size, nearest = open_leaf(tree, node, peak, bar, squares, hits), 0
            for j in range(1, size):
                nearest = j if squares[j] < squares[uintp(nearest)] else nearest
            # The nearest goes first, since it is likely to rule out most of the others.
            squares[0], squares[nearest] = squares[nearest], squares[0]
            hits[0], hits[nearest] = hits[nearest], hits[0]
            for j in range(size):
                if squares[j] < bar:
                    row = order[uintp(hits[j])]
                    clear = min(clear, _keep(kept[i], work[1], count, row, squares[j]))
                    count += 1
                    reach = _reach(top, _try_move(gain, i, row, found), width, blur)
                    bar = min(bar, (margin * reach) ** 2 + 1e-300)
        balls[i, d] = np.sqrt(min(clear, bar))
        opened += count // 3
        if count < _KEPT:
            kept[i, count] = -1
    return opened
