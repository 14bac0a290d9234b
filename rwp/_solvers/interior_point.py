"""Primal-dual interior-point steps for  min over x of  quadratic(x) + Σ_i max_k g_k(x).

The multiplier ``share[k]`` of a piece is the part of its row's mass which it carries, and
``slack[k]`` is its distance below the row's epigraph variable. Eliminating those variables
leaves a system in x alone, at O((K − n) d²) a step for K pieces in n rows.

Pieces are stored in layers, so that every loop vectorises whatever d is. Rows are sorted by
their number of pieces, and layer l, from ``layers[l]`` up to ``layers[l + 1]``, holds piece l of
each row that has one. Rows with a single piece have nothing to choose, and come after the layers.

With an ``index``, slopes have just two rows: piece k's slope in the variable ``index[k]``, and
that in the last variable. All its others are 0. Numba compiles only the case that is used.
"""

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, helper, kernel

_TO_BOUNDARY = 0.995
# Work space: rows by piece, the contrasts, rows by row, a matrix (d, d), and rows by axis.
Work = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
_WEIGHT, _FRACTION, _REST, _LOAD, _PUSH, _D_SLACK, _D_SHARE, _MISFIT = range(8)


Index = np.ndarray | None
Position = int | np.intp  # A plain 0 would compile a helper once more, for that value.


def work_space(n_rows: int, n_choosing: int, d: int, shape: tuple[int, ...]) -> Work:
    """Return the work space for slopes of this shape, if ``n_choosing`` rows have several."""
    contrasts, by_row = np.empty((shape[0], shape[1] - n_rows)), np.empty((2, n_choosing))
    return np.empty((8, shape[1])), contrasts, by_row, np.empty((d, d)), np.empty((4, d))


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


@helper
def _eight_sums(
    rows: np.ndarray, a: int, b: int, weights: np.ndarray, first: Position, count: int
) -> tuple[float, ...]:
    """Return the weighted products of four rows from ``a`` with row ``b``, then with the next.

    Sums in registers match BLAS on one thread, and have no threads to wake.
    """
    last, w = len(rows) - 1, weights[first:]
    a0, a1 = rows[a, first:], rows[min(a + 1, last), first:]
    a2, a3 = rows[min(a + 2, last), first:], rows[min(a + 3, last), first:]
    b0, b1 = rows[b, first:], rows[min(b + 1, last), first:]
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
    for k in range(count):
        u, v = w[k] * b0[k], w[k] * b1[k]
        s0, s1, s2, s3 = s0 + a0[k] * u, s1 + a1[k] * u, s2 + a2[k] * u, s3 + a3[k] * u
        t0, t1, t2, t3 = t0 + a0[k] * v, t1 + a1[k] * v, t2 + a2[k] * v, t3 + a3[k] * v
    return s0, s1, s2, s3, t0, t1, t2, t3


@kernel
def add_gram(columns: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add Σ_k weights[k] · a_k a_kᵀ, for the columns a_k, to the symmetric matrix ``out``."""
    d = len(columns)
    for first in range(0, len(weights), 512):
        for a in range(0, d, 4):
            for b in range(0, min(a + 4, d), 2):
                sums = _eight_sums(columns, a, b, weights, first, min(len(weights) - first, 512))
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
def _add_slopes(
    slopes: np.ndarray, index: Index, weights: np.ndarray, first: Position, out: np.ndarray
) -> None:
    """Add the slopes of the pieces from ``first`` on, with these weights."""
    if index is None:
        for axis in range(len(out)):
            out[axis] += _dot(weights, slopes[axis, first:])
    else:
        for k in range(len(weights)):
            out[index[first + k]] += weights[k] * slopes[0, first + k]
        out[-1] += _dot(weights, slopes[1, first:])


@helper
def _factor(matrix: np.ndarray, inverses: np.ndarray, pivots: np.ndarray) -> None:
    """Factor the upper triangle as L · diag(pivots) · Lᵀ, and write L below the diagonal.

    Near the optimum the matrix is singular to rounding. Raising its diagonal by more than that
    damps the step in those directions. A pivot that rounding has eaten cannot be patched alone,
    since its error is squared in each later one. So the work starts again from a higher diagonal.
    """
    d, lift, a = len(matrix), 1e-15, 0
    while a < d:
        sound, end = True, min(a + 4, d)
        for b in range(0, end, 2):
            sums = _eight_sums(matrix, a, b, pivots, np.intp(0), b)
            for j in range(b, min(b + 2, d)):
                carry = pivots[b] * matrix[j, b] if j > b else 0.0
                for i in range(max(a, j), end):
                    rest = matrix[j, i] - sums[i - a + 4 * (j - b)]
                    if j > b:
                        rest -= carry * matrix[i, b]
                    if i == j:
                        pivots[j] = rest = rest + lift * matrix[j, j]
                        inverses[j] = 1.0 / rest
                        sound &= not rest < 0.5 * lift * matrix[j, j]
                    else:
                        matrix[i, j] = rest * inverses[j]
        lift, a = (lift, a + 4) if sound or lift >= 1.0 else (4.0 * lift, 0)


@helper
def _solve_factored(factor: np.ndarray, pivots: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] -= _dot(vector[:i], factor[i])
    for i in range(len(vector)):
        vector[i] /= pivots[i]
    for i in range(len(vector) - 1, -1, -1):
        solved = vector[i]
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
def _contrast(
    layers: np.ndarray, values: np.ndarray, by_piece: np.ndarray, mean: np.ndarray, out: np.ndarray
) -> None:
    """Write each value, from the second layer on, less the weighted mean of its row's earlier."""
    fraction, rest, n = by_piece[_FRACTION], by_piece[_REST], layers[1]
    for i in range(n):
        mean[i] = values[i]
    for layer in range(1, len(layers) - 1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k, earlier = uintp(first + i), mean[i]
            out[uintp(first - n + i)] = values[k] - earlier
            mean[i] = rest[k] * earlier + fraction[k] * values[k]


@helper
def _spread(layers: np.ndarray, loads: np.ndarray, by_piece: np.ndarray, out: np.ndarray) -> None:
    """Apply the transpose of `_contrast`."""
    fraction, rest, n = by_piece[_FRACTION], by_piece[_REST], layers[1]
    for i in range(n):
        out[i] = 0.0
    for layer in range(len(layers) - 2, 0, -1):
        for i in range(layers[layer + 1] - layers[layer]):
            k = layers[layer] + i
            out[k] = loads[k - n] + fraction[k] * out[i]
            out[i] = rest[k] * out[i] - loads[k - n]


@helper
def _add_pairs(layers: np.ndarray, slopes: np.ndarray, index: np.ndarray, work: Work) -> None:
    """Add the scatter of indexed slopes to the upper triangle, as a sum over pairs of pieces."""
    weight, total, matrix = work[0][_WEIGHT], work[2][0], work[3]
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


@helper
def _eliminate_rows(layers: np.ndarray, slopes: np.ndarray, index: Index, work: Work) -> None:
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
    if index is None:
        for k in range(uintp(n), uintp(layers[-1])):
            scatter[k] = weight[k] * rest[k]
        for axis in range(len(slopes)):
            _contrast(layers, slopes[axis], by_piece, mean, contrasts[axis])
        add_gram(contrasts, scatter[n : layers[-1]], matrix)
    else:
        _add_pairs(layers, slopes, index, work)


@helper
def _direction(layers: np.ndarray, slopes: np.ndarray, index: Index, work: Work) -> None:
    """Solve for the change in x, and for that in each slack before its misfit."""
    by_piece, contrasts, by_row, matrix, by_axis = work
    fraction, rest, load = by_piece[_FRACTION], by_piece[_REST], by_piece[_LOAD]
    push, d_slack = by_piece[_PUSH], by_piece[_D_SLACK]
    total, running, n = by_row[0], by_row[1], layers[1]
    residual, d_x, pivots = by_axis[0], by_axis[1], by_axis[3]
    for i in range(n):
        running[i] = push[i]
    for layer in range(1, len(layers) - 1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k = uintp(first + i)
            load[k] = rest[k] * push[k] - fraction[k] * running[i]
            running[i] += push[k]
    if index is None:
        for axis in range(len(d_x)):
            d_x[axis] = -residual[axis] - _dot(contrasts[axis], load[n:])
        _solve_factored(matrix, pivots, d_x)
        _combine(d_x, contrasts, load[n:])
    else:
        _spread(layers, load[n:], by_piece, d_slack)
        for axis in range(len(d_x)):
            d_x[axis] = residual[axis]
        _add_slopes(slopes, index, d_slack[: layers[-1]], np.intp(0), d_x)
        for axis in range(len(d_x)):
            d_x[axis] = -d_x[axis]
        _solve_factored(matrix, pivots, d_x)
        for k in range(layers[-1]):
            d_slack[k] = d_x[index[k]] * slopes[0, k] + d_x[-1] * slopes[1, k]
        _contrast(layers, d_slack, by_piece, contrasts[0], load[n:])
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
    index: Index,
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
        gradient[axis] = linear[axis] + _dot(hessian[axis], x)
    _add_slopes(slopes, index, state[0, size:], size, gradient)
    first_error, last_error, gradient_size = 0.0, np.inf, np.sqrt(_dot(gradient, gradient))
    for _ in range(max_steps):
        for axis in range(d):
            residual[axis] = gradient[axis]
        _add_slopes(slopes, index, share, np.intp(0), residual)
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
        _eliminate_rows(layers, slopes, index, work)
        _factor(matrix, d_x, by_axis[3])

        # Mehrotra's method: a predictor aims at gap 0, then a corrector recentres.
        for k in range(size):
            push[k] = weight[k] * misfit[k] - share[k]
        share_step = slack_step = 0.0
        for corrector in range(2):
            _direction(layers, slopes, index, work)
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
    values: np.ndarray,
    linear: np.ndarray,
    hessian: np.ndarray,
    x: np.ndarray,
    share: np.ndarray,
    work: Work,
) -> tuple[float, float]:
    """Return the objective at these values of the pieces, and what the shares miss of it."""
    tops, height, shortfall = work[0][_WEIGHT], 0.0, 0.0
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
    index: Index,
    terms: np.ndarray,
    hessian: np.ndarray,
    state: np.ndarray,
    work: Work,
    slopes: np.ndarray,
    curvature: np.ndarray,
) -> None:
    """Write the curved pieces' ``slopes``, and as ``curvature`` the ``hessian`` plus their own.

    Also note each misfit: the amount by which value + slack exceeds the epigraph variable.
    """
    share, slack, last = state[0], state[1], len(matrix) - 1
    values, loss_slopes, loss_curvatures = terms[0], terms[1], terms[2]
    means, misfit, scratch = work[0][_WEIGHT], work[0][_MISFIT], work[0][_LOAD]
    for axis in range(last):
        for k in range(len(values)):
            slopes[axis, k] = matrix[axis, k] * loss_slopes[k]
    for k in range(len(values)):
        slopes[last, k], misfit[k] = matrix[last, k], values[k] + slack[k]
        scratch[k] = share[k] * loss_curvatures[k]
    for axis in range(len(hessian)):
        for other in range(len(hessian)):
            curvature[axis, other] = hessian[axis, other]
    if index is None:
        add_gram(matrix[:last], scratch, curvature)
    else:
        for k, axis in enumerate(index):
            curvature[axis, axis] += scratch[k] * matrix[0, k] ** 2
    for _ in range(2):  # The second pass removes the first one's rounding.
        for k in range(layers[-1]):
            scratch[k] = share[k] * misfit[k]
        _over_rows(layers, scratch, np.False_, work[2][0], means)
        for k in range(layers[-1]):
            misfit[k] -= means[k]
