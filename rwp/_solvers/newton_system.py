"""The linear system of an interior-point step.

Eliminating each row's epigraph variable leaves a system in x alone, at O((K − n) d²) for K pieces
in n rows.

With an ``index``, slopes have just two rows: piece k's slope in the variable ``index[k]``, and
that in the last variable. All its others are 0. Numba compiles only the case that is used.
"""

import numpy as np
from numba import uintp

from rwp._search.compiled import helper, routine
from rwp._solvers.dense import Position, add_gram, combine, dot, solve_factored
from rwp._solvers.layers import contrast, spread

Index = np.ndarray | None
# The rows of the system's ``work``. The last two have an entry for each row with several pieces.
WEIGHT, PUSH, D_SLACK, _FRACTION, _REST, _LOAD, _TOTAL, _RUNNING = range(SYSTEM_ROWS := 8)


@routine
def add_slopes(
    slopes: np.ndarray, index: Index, weights: np.ndarray, first: Position, out: np.ndarray
) -> None:
    """Add the slopes of the pieces from ``first`` on, with these weights."""
    if index is None:
        for axis in range(len(out)):
            out[axis] += dot(weights, slopes[axis, first:])
    else:
        for k in range(len(weights)):
            out[index[first + k]] += weights[k] * slopes[0, first + k]
        out[-1] += dot(weights, slopes[1, first:])


@helper
def _add_pairs(
    layers: np.ndarray, slopes: np.ndarray, index: np.ndarray, work: np.ndarray, matrix: np.ndarray
) -> None:
    """Add the scatter of indexed slopes to the upper triangle, as a sum over pairs of pieces."""
    weight, total = work[WEIGHT], work[_TOTAL]
    for layer in range(1, len(layers) - 1):
        for i in range(layers[layer + 1] - layers[layer]):
            k = layers[layer] + i
            for first in layers[:layer]:
                other = first + i
                w, tilt = weight[k] / total[i] * weight[other], slopes[1, k] - slopes[1, other]
                a, b, along_a, along_b = index[k], index[other], slopes[0, k], -slopes[0, other]
                if a == b:
                    along_a, along_b = along_a + along_b, 0.0
                matrix[a, a] += w * along_a * along_a
                matrix[b, b] += w * along_b * along_b
                matrix[min(a, b), max(a, b)] += w * along_a * along_b
                matrix[a, -1] += w * along_a * tilt
                matrix[b, -1] += w * along_b * tilt
                matrix[-1, -1] += w * tilt * tilt


@routine
def eliminate_rows(
    layers: np.ndarray,
    slopes: np.ndarray,
    index: Index,
    work: np.ndarray,
    contrasts: np.ndarray,
    panel: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """Add each row's scatter of slopes, by `WEIGHT`, to the matrix, by Welford's recurrence.

    A piece's contrast is its slope less the mean of the row's earlier ones. Forming contrasts
    before multiplying avoids cancelling two huge matrices.
    """
    weight, fraction, rest, scatter = work[WEIGHT], work[_FRACTION], work[_REST], work[_LOAD]
    total, n = work[_TOTAL], layers[1]
    for i in range(n):
        total[i] = weight[i]
    for layer in range(1, len(layers) - 1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k, earlier = uintp(first + i), total[i]
            total[i] = both = earlier + weight[k]
            fraction[k], rest[k] = weight[k] / both, earlier / both
    if index is None:
        for k in range(uintp(n), uintp(layers[-1])):
            scatter[k] = weight[k] * rest[k]
        for axis in range(len(slopes)):
            contrast(layers, slopes[axis], fraction, rest, work[_RUNNING], contrasts[axis])
        add_gram(contrasts, scatter[n : layers[-1]], panel, matrix)
    else:
        _add_pairs(layers, slopes, index, work, matrix)


@routine
def direction(
    layers: np.ndarray,
    slopes: np.ndarray,
    index: Index,
    work: np.ndarray,
    contrasts: np.ndarray,
    lower: np.ndarray,
    inverses: np.ndarray,
    residual: np.ndarray,
    d_x: np.ndarray,
) -> None:
    """Solve, for `PUSH` and the ``residual``, for the change in x and for `D_SLACK`."""
    fraction, rest, load = work[_FRACTION], work[_REST], work[_LOAD]
    push, d_slack, total, running = work[PUSH], work[D_SLACK], work[_TOTAL], work[_RUNNING]
    n, size = layers[1], layers[-1]
    for i in range(n):
        running[i] = push[i]
    for layer in range(1, len(layers) - 1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k = uintp(first + i)
            load[k] = rest[k] * push[k] - fraction[k] * running[i]
            running[i] += push[k]
    loads = load[n:size]
    if index is None:
        for axis in range(len(d_x)):
            d_x[axis] = -residual[axis] - dot(loads, contrasts[axis])
        solve_factored(lower, inverses, d_x)
        combine(d_x, contrasts, loads)
    else:
        spread(layers, loads, fraction, rest, d_slack)
        for axis in range(len(d_x)):
            d_x[axis] = residual[axis]
        add_slopes(slopes, index, d_slack[:size], np.intp(0), d_x)
        for axis in range(len(d_x)):
            d_x[axis] = -d_x[axis]
        solve_factored(lower, inverses, d_x)
        for k in range(size):
            d_slack[k] = d_x[index[k]] * slopes[0, k] + d_x[-1] * slopes[1, k]
        contrast(layers, d_slack, fraction, rest, contrasts[0], loads)
    for i in range(n):
        running[i] /= total[i]
    for layer in range(len(layers) - 2, 0, -1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k = uintp(first + i)
            d_slack[k] = running[i] - rest[k] * load[k]
            running[i] += fraction[k] * load[k]
    for i in range(n):
        d_slack[i] = running[i]
