"""Costs in a norm, from one point to a run of points or boxes that are stored as columns."""

import numpy as np

from rwp._search.compiled import helper, kernel
from rwp._search.scores import clip, larger

Norm = tuple[float, float]  # order, power
# Points as rows, destinations as columns, and the norm between them.
Coordinates = tuple[np.ndarray, np.ndarray, Norm]


@helper
def padded(first: int, last: int, total: int) -> int:
    """Return a count that reads on past ``last``, which is faster than ending a vector early."""
    return min((last - first + 7) // 8 * 8, total - first)


@helper
def box_costs(
    out: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    first: int,
    count: int,
    point: np.ndarray,
    norm: Norm,
) -> None:
    """Write the least cost from ``point`` to each of ``count`` boxes."""
    order = norm[0]
    for j in range(count):
        out[j] = 0.0
    for axis in range(len(point)):
        x, least, greatest = point[axis], low[axis, first:], high[axis, first:]
        if order == 2:
            for j in range(count):
                out[j] += (x - clip(x, least[j], greatest[j])) ** 2
        elif order == 1:
            for j in range(count):
                out[j] += abs(x - clip(x, least[j], greatest[j]))
        else:
            for j in range(count):
                out[j] = larger(out[j], abs(x - clip(x, least[j], greatest[j])))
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
def point_costs(
    out: np.ndarray, columns: np.ndarray, first: int, count: int, point: np.ndarray, norm: Norm
) -> None:
    """Write the cost from each of ``count`` points to ``point``.

    Differences are taken directly: ‖a‖² + ‖b‖² − 2aᵀb cancels when points lie far from 0.
    """
    if norm[0] != 2:
        box_costs(out, columns, columns, first, count, point, norm)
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


@kernel
def fill_costs(out: np.ndarray, points: np.ndarray, columns: np.ndarray, norm: Norm) -> None:
    """Write the cost between each of ``points`` (m, d) and each of ``columns`` (d, N)."""
    total = columns.shape[1]
    for first in range(0, total, 256):
        for i in range(len(points)):
            point_costs(out[i, first:], columns, first, min(256, total - first), points[i], norm)
