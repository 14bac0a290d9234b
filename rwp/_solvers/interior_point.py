"""Primal-dual interior-point steps for  min over x of  quadratic(x) + Σ_i max_k g_k(x).

The multiplier ``share[k]`` of a piece is the part of its row's mass which it carries, and
``slack[k]`` is its distance below the row's epigraph variable. Eliminating those variables
leaves a system in x alone, at O((K − n) d²) a step for K pieces in n rows.

Pieces are stored in layers, so that every loop vectorises whatever d is. Rows are sorted by
their number of pieces, and layer l, from ``layers[l]`` up to ``layers[l + 1]``, holds piece l of
each row that has one. Rows with a single piece have nothing to choose, and come after the layers.
"""

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, helper, kernel

_TO_BOUNDARY = 0.995
# Work space: rows by piece, the contrasts, rows by row, a matrix (d, d), and rows by axis.
Work = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
_WEIGHT, _FRACTION, _REST, _LOAD, _PUSH, _D_SLACK, _D_SHARE, _MISFIT = range(8)


def work_space(layers: np.ndarray, d: int, size: int) -> Work:
    """Return the kernels' work space for ``size`` pieces."""
    contrasts, by_row = np.empty((d, layers[-1] - layers[1])), np.empty((2, layers[1]))
    return np.empty((8, size)), contrasts, by_row, np.empty((d, d)), np.empty((3, d))


@kernel
def arrange(row: np.ndarray, order: np.ndarray, layers: np.ndarray, zeros: np.ndarray) -> int:
    """Write which piece goes to each position, and the layers' bounds. Return their number."""
    counts, ranks, longer = zeros[0], zeros[1], zeros[2]
    n_rows = depth = 1
    for i in row:
        counts[i] += 1
        n_rows, depth = max(n_rows, i + 1), max(depth, counts[i])
    for i in range(n_rows):
        longer[counts[i] - 1] += 1
    for layer in range(depth - 1, -1, -1):  # Now the rows that have more pieces than `layer`.
        longer[layer] += longer[layer + 1]
    layers[0] = 0
    for layer in range(depth):
        layers[layer + 1] = layers[layer] + longer[max(layer, 1)]
    for i in range(n_rows):
        ranks[i] = longer[counts[i]]
        longer[counts[i]] += 1
    for k in range(len(row)):
        i = row[k]
        counts[i] -= 1
        is_single = ranks[i] >= layers[1]
        order[ranks[i] + (layers[depth] - layers[1] if is_single else layers[counts[i]])] = k
    return depth + 1


@kernel
def unsort(
    row: np.ndarray,
    order: np.ndarray,
    sorted_share: np.ndarray,
    values: np.ndarray,
    share: np.ndarray,
    tops: np.ndarray,
) -> None:
    """Write the shares in the pieces' own order, and each row's greatest value."""
    for i in range(len(tops)):
        tops[i] = -np.inf
    for position, k in enumerate(order):
        share[k], tops[row[k]] = sorted_share[position], fmax(tops[row[k]], values[position])


@kernel
def add_gram(columns: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add Σ_k weights[k] · a_k a_kᵀ, for the columns a_k, to the symmetric matrix ``out``."""
    # At these sizes a threaded BLAS spends longer on packing and waking than on arithmetic.
    d, last = len(columns), len(columns) - 1
    for first in range(0, len(weights), 512):
        w = weights[first : first + 512]
        for a in range(0, d, 4):
            a0, a1 = columns[a, first:], columns[min(a + 1, last), first:]
            a2, a3 = columns[min(a + 2, last), first:], columns[min(a + 3, last), first:]
            for b in range(0, min(a + 4, d), 2):
                b0, b1 = columns[b, first:], columns[min(b + 1, last), first:]
                s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
                for k in range(len(w)):
                    u, v = w[k] * b0[k], w[k] * b1[k]
                    s0, s1, s2, s3 = s0 + a0[k] * u, s1 + a1[k] * u, s2 + a2[k] * u, s3 + a3[k] * u
                    t0, t1, t2, t3 = t0 + a0[k] * v, t1 + a1[k] * v, t2 + a2[k] * v, t3 + a3[k] * v
                sums = (s0, s1, s2, s3, t0, t1, t2, t3)
                for entry in range(8):
                    i, j = a + entry % 4, b + entry // 4
                    if j <= i < d:
                        out[i, j] += sums[entry]
    for i in range(d):
        for j in range(i):
            out[j, i] = out[i, j]


@helper
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@helper
def _combine(x: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write x @ columns."""
    for k in range(columns.shape[1]):
        out[k] = 0.0
    for axis in range(len(x)):
        weight, values = x[axis], columns[axis]
        for k in range(len(values)):
            out[k] += weight * values[k]


@helper
def _factor(matrix: np.ndarray, diagonal: np.ndarray) -> None:
    """Overwrite the lower triangle with its Cholesky factor, and the diagonal with 1 / its own.

    Near the optimum the matrix is singular to rounding. Raising its diagonal by more than that
    damps the step in those directions. A pivot that rounding has eaten cannot be patched alone,
    since its error is squared in each later one. So the work starts again from a higher diagonal.
    """
    for j in range(len(matrix)):
        diagonal[j] = matrix[j, j]
    lift, j = 1e-15, 0
    while j < len(matrix):
        done = matrix[j, :j]
        pivot = diagonal[j] * (1.0 + lift) - _dot(done, done)
        if pivot < 0.5 * lift * diagonal[j] and lift < 1.0:
            lift, j = 4.0 * lift, 0
            continue
        matrix[j, j] = scale = 1.0 / np.sqrt(pivot)
        for i in range(j + 1, len(matrix)):
            matrix[i, j] = (matrix[j, i] - _dot(done, matrix[i])) * scale
        j += 1


@helper
def _solve_factored(factor: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] = (vector[i] - _dot(vector[:i], factor[i])) * factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = solved = vector[i] * factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * solved


@helper
def _longest_step(values: np.ndarray, changes: np.ndarray) -> float:
    """Return the step, at most 1, that keeps ``values`` positive."""
    worst = _TO_BOUNDARY
    for k in range(len(values)):
        worst = fmax(worst, -changes[k] / values[k])
    return _TO_BOUNDARY / worst


@helper
def _over_rows(
    layers: np.ndarray, values: np.ndarray, greatest: np.bool_, by_row: np.ndarray, out: np.ndarray
) -> None:
    """Write each row's sum, or its greatest value, to ``by_row`` and to its pieces in ``out``."""
    for i in range(len(by_row)):
        by_row[i] = values[i]
    for layer in range(1, len(layers) - 1):
        part = values[layers[layer] : layers[layer + 1]]
        for i in range(len(part)):
            by_row[i] = fmax(by_row[i], part[i]) if greatest else by_row[i] + part[i]
    for layer in range(len(layers) - 1):
        part = out[layers[layer] : layers[layer + 1]]
        for i in range(len(part)):
            part[i] = by_row[i]


@kernel
def start_path(
    layers: np.ndarray, values: np.ndarray, gap: float, state: np.ndarray, work: Work
) -> None:
    """Choose shares that sum to 1 in each row, with each share · slack an equal part of ``gap``."""
    share, slack, whole, by_row = state[0], state[1], work[0][_WEIGHT], work[2][0]
    size = layers[-1]
    mu = gap / size
    _over_rows(layers, values, np.True_, by_row, whole)
    for k in range(size):
        slack[k] = whole[k] - values[k]
        share[k] = mu / (slack[k] + mu)
    _over_rows(layers, share, np.False_, by_row, whole)
    for k in range(size):
        slack[k] += mu * whole[k]
        share[k] = mu / slack[k]
    _over_rows(layers, share, np.False_, by_row, whole)
    for k in range(size):
        share[k] /= whole[k]
        work[0][_MISFIT, k] = 0.0
    for k in range(size, len(share)):
        share[k], slack[k] = 1.0, 0.0


@helper
def _eliminate_rows(layers: np.ndarray, slopes: np.ndarray, work: Work) -> None:
    """Add each row's weighted scatter of slopes to the matrix, by Welford's recurrence.

    A piece's contrast is its slope less the mean of the row's earlier ones. Forming contrasts
    before multiplying avoids cancelling two huge matrices.
    """
    by_piece, contrasts, by_row, matrix, _ = work
    weight, fraction = by_piece[_WEIGHT], by_piece[_FRACTION]
    rest, scatter = by_piece[_REST], by_piece[_LOAD]
    total, mean, n = by_row[0], by_row[1], layers[1]
    for i in range(n):
        total[i] = weight[i]
    for layer in range(1, len(layers) - 1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k, earlier = uintp(first + i), total[i]
            total[i] = both = earlier + weight[k]
            fraction[k], rest[k] = weight[k] / both, earlier / both
    for k in range(uintp(n), uintp(layers[-1])):
        scatter[k] = weight[k] * rest[k]
    for axis in range(len(slopes)):
        values, out = slopes[axis], contrasts[axis]
        for i in range(n):
            mean[i] = values[i]
        for layer in range(1, len(layers) - 1):
            first = layers[layer]
            for i in range(layers[layer + 1] - first):
                k, earlier = uintp(first + i), mean[i]
                out[uintp(first - n + i)] = values[k] - earlier
                mean[i] = rest[k] * earlier + fraction[k] * values[k]
    add_gram(contrasts, scatter[n : layers[-1]], matrix)


@helper
def _direction(layers: np.ndarray, work: Work) -> None:
    """Solve for the change in x, and for that in each slack before its misfit."""
    by_piece, contrasts, by_row, matrix, by_axis = work
    fraction, rest, load = by_piece[_FRACTION], by_piece[_REST], by_piece[_LOAD]
    push, d_slack = by_piece[_PUSH], by_piece[_D_SLACK]
    total, running, n = by_row[0], by_row[1], layers[1]
    residual, d_x = by_axis[0], by_axis[1]
    for i in range(n):
        running[i] = push[i]
    for layer in range(1, len(layers) - 1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k = uintp(first + i)
            load[k] = rest[k] * push[k] - fraction[k] * running[i]
            running[i] += push[k]
    for axis in range(len(d_x)):
        d_x[axis] = -residual[axis] - _dot(contrasts[axis], load[n:])
    _solve_factored(matrix, d_x)
    _combine(d_x, contrasts, load[n:])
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


@kernel
def advance(
    layers: np.ndarray,
    slopes: np.ndarray,
    linear: np.ndarray,
    hessian: np.ndarray,
    curvature: np.ndarray,
    goal: tuple[float, float],
    max_steps: int,
    curved: bool,
    x: np.ndarray,
    state: np.ndarray,
    work: Work,
) -> tuple[float, float]:
    """Step on the linear model of the pieces. Return the gap, and what is left of the residuals.

    ``curvature`` is the quadratic's ``hessian`` plus that of the pieces. A single step leaves
    out Mehrotra's second-order term.
    """
    by_piece, _, by_row, matrix, by_axis = work
    size, d = layers[-1], len(x)
    share, slack = state[0, :size], state[1, :size]
    weight, push, misfit = by_piece[_WEIGHT], by_piece[_PUSH], by_piece[_MISFIT]
    d_slack, d_share = by_piece[_D_SLACK], by_piece[_D_SHARE]
    residual, d_x, gradient = by_axis[0], by_axis[1], by_axis[2]
    gap, remaining = _dot(share, slack), 1.0
    for axis in range(d):
        singles = _dot(state[0, size:], slopes[axis, size:])
        gradient[axis] = linear[axis] + _dot(hessian[axis], x) + singles
    first_error, last_error, gradient_size = 0.0, np.inf, np.sqrt(_dot(gradient, gradient))
    for _ in range(max_steps):
        for axis in range(d):
            residual[axis] = gradient[axis] + _dot(share, slopes[axis])
        error = np.sqrt(_dot(residual, residual))
        first_error = first_error or error
        if gap <= goal[0] and remaining <= goal[1]:
            # Rounding can leave more than the steps' lengths say. Go on while that shrinks.
            small = error <= goal[1] * first_error + 1e-13 * gradient_size
            if curved or small or error > last_error / 2:
                break
            last_error = error
        for k in range(size):
            weight[k] = share[k] / slack[k]
        for axis in range(d):
            for other in range(d):
                matrix[axis, other] = curvature[axis, other]
        _eliminate_rows(layers, slopes, work)
        _factor(matrix, d_x)

        # Mehrotra's method: a predictor aims at gap 0, then a corrector recentres.
        for k in range(size):
            push[k] = weight[k] * misfit[k] - share[k]
        share_step = slack_step = 0.0
        for corrector in range(2):
            _direction(layers, work)
            for k in range(size):
                d_share[k] = push[k] - weight[k] * d_slack[k]
                d_slack[k] -= misfit[k]
            share_step, slack_step = _longest_step(share, d_share), _longest_step(slack, d_slack)
            if curved:
                share_step = slack_step = min(share_step, slack_step)
            if not corrector:
                reachable = 0.0
                for k in range(size):
                    new_share = share[k] + share_step * d_share[k]
                    reachable += new_share * (slack[k] + slack_step * d_slack[k])
                mu = max(min(reachable / gap, 1.0) ** 3 * gap, 0.3 * min(goal[0], gap)) / size
                # The second-order term misleads after a predictor that was cut short.
                trust = min(1.0, 3.0 * min(share_step, slack_step)) if max_steps > 1 else 0.0
                for k in range(size):
                    push[k] += (mu - trust * d_share[k] * d_slack[k]) / slack[k]
        if not np.isfinite(_dot(d_x, d_x)):
            break

        for k in range(size):
            share[k] += share_step * d_share[k]
            slack[k] += slack_step * d_slack[k]
            misfit[k] *= 1.0 - slack_step
        for axis in range(d):
            x[axis] += slack_step * d_x[axis]
            gradient[axis] += slack_step * _dot(curvature[axis], d_x)
        gap = _dot(share, slack)
        remaining *= 1.0 - share_step
    _over_rows(layers, share, np.False_, by_row[0], weight)
    for k in range(size):
        share[k] /= weight[k]
    return gap, remaining


@kernel
def measure(
    layers: np.ndarray,
    losses: np.ndarray,
    matrix: np.ndarray,
    linear: np.ndarray,
    hessian: np.ndarray,
    x: np.ndarray,
    share: np.ndarray,
    work: Work,
    values: np.ndarray,
) -> tuple[float, float]:
    """Write the curved pieces' ``values``. Return the objective, and what the shares miss of it."""
    tops, height, shortfall = work[0][_WEIGHT], 0.0, 0.0
    for k in range(len(values)):
        values[k] = losses[k] + x[-1] * matrix[-1, k]
    _over_rows(layers, values, np.True_, work[2][0], tops)
    for k in range(layers[-1]):
        shortfall += share[k] * (tops[k] - values[k])
    for axis in range(len(x)):
        height += x[axis] * (linear[axis] + _dot(hessian[axis], x) / 2)
    for top in work[2][0]:
        height += top
    for single in values[layers[-1] :]:
        height += single
    return height, shortfall


@kernel
def linearise(
    layers: np.ndarray,
    matrix: np.ndarray,
    values: np.ndarray,
    loss_slopes: np.ndarray,
    loss_curvatures: np.ndarray,
    state: np.ndarray,
    work: Work,
    slopes: np.ndarray,
    curvature: np.ndarray,
) -> None:
    """Write the curved pieces' ``slopes``, and add their mean Hessian to ``curvature``.

    Also note each misfit: the amount by which value + slack exceeds the epigraph variable.
    """
    share, slack, last = state[0], state[1], len(matrix) - 1
    means, misfit, scratch = work[0][_WEIGHT], work[0][_MISFIT], work[0][_LOAD]
    for axis in range(last):
        for k in range(len(values)):
            slopes[axis, k] = matrix[axis, k] * loss_slopes[k]
    for k in range(len(values)):
        slopes[last, k], misfit[k] = matrix[last, k], values[k] + slack[k]
        scratch[k] = share[k] * loss_curvatures[k]
    add_gram(matrix[:last], scratch, curvature)
    for _ in range(2):  # The second pass removes the first one's rounding.
        for k in range(layers[-1]):
            scratch[k] = share[k] * misfit[k]
        _over_rows(layers, scratch, np.False_, work[2][0], means)
        for k in range(layers[-1]):
            misfit[k] -= means[k]
