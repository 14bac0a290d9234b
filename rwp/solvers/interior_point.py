"""Primal-dual interior-point steps for  min over x of  quadratic(x) + Σ_i max_k g_k(x).

The multiplier ``share[k]`` of a piece is the part of its row's mass which it carries, and
``slack[k]`` is its distance below the row's epigraph variable. Eliminating those variables
leaves a system in x alone, at O((K − n) d²) a step for K pieces in n rows.

Pieces are stored in layers, so that every loop vectorises whatever d is. Rows are sorted by
their number of pieces, and layer l, from ``layers[l]`` up to ``layers[l + 1]``, holds piece l of
each row that has one. Rows with a single piece have nothing to choose, and come after the layers.
"""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp.solvers.pieces import Pieces
from rwp.transport.compiled import fmax, helper, kernel

_TO_BOUNDARY = 0.995
_MAX_HALVINGS = 40
# Work space: by piece, contrasts (d, K), by row, a matrix (d, d), and by axis.
Work = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Iterate(NamedTuple):
    """A point, the pieces' multipliers, their duality gap, and each row's greatest piece."""

    x: np.ndarray
    share: np.ndarray
    gap: float
    tops: np.ndarray


def follow_central_path(
    pieces: Pieces,
    start: np.ndarray,
    linear: np.ndarray,
    hessian: np.ndarray,
    gap: float,
    goal: tuple[float, float],
    max_steps: int,
) -> Iterate:
    """Minimise  linear @ x + x @ hessian @ x / 2 + Σ_i max_k g_k(x), from about ``gap`` too high.

    Stops when the gap, and the factor by which the residuals have shrunk, are within ``goal``.
    """
    (d, size), x = pieces.matrix.shape, start.copy()
    order, layers = np.empty(size, dtype=np.intp), np.empty(size + 2, dtype=np.intp)
    layers = layers[: _arrange(pieces.row, order, layers, np.zeros((3, size + 1), dtype=np.intp))]
    matrix, offsets, state = (
        pieces.matrix.take(order, 1),
        pieces.offsets[order],
        np.empty((2, size)),
    )
    work = (
        np.empty((10, size)),
        np.empty((d, layers[-1] - layers[1])),
        np.empty((2, layers[1])),
        np.empty((d, d)),
        np.empty((3, d)),
    )
    problem = layers, matrix, offsets, linear, hessian, goal, max_steps, x, state, work
    if (loss := pieces.loss) is None:
        gap = _solve_linear(*problem, gap)
    else:
        # The kernel returns for the loss at each new point, so that any loss in Python will do.
        labels, f, terms = pieces.labels[order], x[:-1] @ matrix[:-1], np.empty((3, size))
        memory = np.empty(d), np.empty((2, size)), np.empty((d, size)), np.empty((d, d))
        progress, done = np.array([gap, np.inf, np.inf, 1.0, 1.0, 0.0, 0.0]), False
        while not done:
            terms[0], terms[1] = loss.value(labels, f), loss.derivative(labels, f)
            terms[2] = loss.curvature(labels, f)
            done = _step_on_curves(*problem, terms, f, progress, *memory)
        gap = float(progress[0])
    share, tops = np.empty(size), np.empty(pieces.n_rows)
    _unsort(pieces.row, order, state[0], work[0][8], share, tops)
    return Iterate(x, share, gap, tops)


@kernel
def _arrange(row: np.ndarray, order: np.ndarray, layers: np.ndarray, zeros: np.ndarray) -> int:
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
def _unsort(
    row: np.ndarray,
    order: np.ndarray,
    sorted_share: np.ndarray,
    values: np.ndarray,
    share: np.ndarray,
    tops: np.ndarray,
) -> None:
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
def _factor(matrix: np.ndarray) -> None:
    """Overwrite the lower triangle with its Cholesky factor, and the diagonal with 1 / its own."""
    for j in range(len(matrix)):
        done = matrix[j, :j]
        # Near the optimum the matrix is singular to rounding. Raising its diagonal by more than
        # that damps the step in those directions, where a library's factorisation would stop.
        lift = 1e-14 * matrix[j, j]
        pivot = max(matrix[j, j] + lift - _dot(done, done), lift)
        matrix[j, j] = scale = 1.0 / np.sqrt(pivot)
        for i in range(j + 1, len(matrix)):
            matrix[i, j] = (matrix[i, j] - _dot(done, matrix[i])) * scale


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


@kernel
def _over_rows(
    layers: np.ndarray, values: np.ndarray, greatest: bool, by_row: np.ndarray, out: np.ndarray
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
def _start(
    layers: np.ndarray, values: np.ndarray, gap: float, state: np.ndarray, work: Work
) -> None:
    """Choose shares that sum to 1 in each row, with each share · slack an equal part of ``gap``."""
    share, slack, whole, by_row = state[0], state[1], work[0][0], work[2][0]
    size = layers[-1]
    mu = gap / size
    _over_rows(layers, values, True, by_row, whole)
    for k in range(size):
        slack[k] = whole[k] - values[k]
        share[k] = mu / (slack[k] + mu)
    _over_rows(layers, share, False, by_row, whole)
    for k in range(size):
        slack[k] += mu * whole[k]
        share[k] = mu / slack[k]
    _over_rows(layers, share, False, by_row, whole)
    for k in range(size):
        share[k] /= whole[k]
    for k in range(size, len(share)):
        share[k], slack[k] = 1.0, 0.0


@helper
def _eliminate_rows(layers: np.ndarray, slopes: np.ndarray, work: Work) -> None:
    """Add each row's weighted scatter of slopes to the matrix, by Welford's recurrence.

    A piece's contrast is its slope less the mean of the row's earlier ones. Forming contrasts
    before multiplying avoids cancelling two huge matrices.
    """
    by_piece, contrasts, by_row, matrix, _ = work
    weight, fraction, rest, scatter = by_piece[0], by_piece[1], by_piece[2], by_piece[3]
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
    fraction, rest, load, push = by_piece[1], by_piece[2], by_piece[3], by_piece[4]
    d_slack, total, running, n = by_piece[5], by_row[0], by_row[1], layers[1]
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
def _advance(
    layers: np.ndarray,
    slopes: np.ndarray,
    hessian: np.ndarray,
    goal: tuple[float, float],
    max_steps: int,
    curved: np.bool_,
    x: np.ndarray,
    state: np.ndarray,
    work: Work,
) -> tuple[float, float]:
    """Step on the linear model of the pieces. Return the gap, and what is left of the residuals.

    The work space brings the quadratic's gradient, and each piece's misfit: the amount by which
    value + slack exceeds its row's epigraph variable.
    """
    by_piece, _, by_row, matrix, by_axis = work
    size, d = layers[-1], len(x)
    share, slack = state[0, :size], state[1, :size]
    weight, push, d_slack, d_share = by_piece[0], by_piece[4], by_piece[5], by_piece[6]
    misfit, residual, d_x, gradient = by_piece[7], by_axis[0], by_axis[1], by_axis[2]
    gap, remaining = _dot(share, slack), 1.0
    for axis in range(d):
        gradient[axis] += _dot(state[0, size:], slopes[axis, size:])
    first_error, last_error, gradient_size = 0.0, np.inf, np.sqrt(_dot(gradient, gradient))
    for _ in range(max_steps):
        for axis in range(d):
            residual[axis] = gradient[axis] + _dot(share, slopes[axis])
        error = np.sqrt(_dot(residual, residual))
        first_error = first_error or error
        if gap <= goal[0] and remaining <= goal[1]:
            # Rounding can leave more than the steps' lengths say. Go on while that shrinks.
            if (
                curved
                or error <= goal[1] * first_error + 1e-13 * gradient_size
                or error > last_error / 2
            ):
                break
            last_error = error
        for k in range(size):
            weight[k] = share[k] / slack[k]
        for axis in range(d):
            for other in range(d):
                matrix[axis, other] = hessian[axis, other]
        _eliminate_rows(layers, slopes, work)
        _factor(matrix)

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
            gradient[axis] += slack_step * _dot(hessian[axis], d_x)
        gap = _dot(share, slack)
        remaining *= 1.0 - share_step
    _over_rows(layers, share, False, by_row[0], weight)
    for k in range(size):
        share[k] /= weight[k]
    return gap, remaining


@kernel
def _solve_linear(
    layers: np.ndarray,
    matrix: np.ndarray,
    offsets: np.ndarray,
    linear: np.ndarray,
    hessian: np.ndarray,
    goal: tuple[float, float],
    max_steps: int,
    x: np.ndarray,
    state: np.ndarray,
    work: Work,
    gap: float,
) -> float:
    misfit, values, gradient = work[0][7], work[0][8], work[4][2]
    _combine(x, matrix, values)
    for k in range(len(values)):
        values[k] += offsets[k]
        misfit[k] = 0.0
    _start(layers, values, gap, state, work)
    for axis in range(len(x)):
        gradient[axis] = linear[axis] + _dot(hessian[axis], x)
    gap, _ = _advance(layers, matrix, hessian, goal, max_steps, np.False_, x, state, work)
    _combine(x, matrix, values)
    for k in range(len(values)):
        values[k] += offsets[k]
    return gap


@kernel
def _step_on_curves(
    layers: np.ndarray,
    matrix: np.ndarray,
    offsets: np.ndarray,
    linear: np.ndarray,
    hessian: np.ndarray,
    goal: tuple[float, float],
    max_steps: int,
    x: np.ndarray,
    state: np.ndarray,
    work: Work,
    terms: np.ndarray,
    f: np.ndarray,
    progress: np.ndarray,
    last_x: np.ndarray,
    last_state: np.ndarray,
    slopes: np.ndarray,
    curvature: np.ndarray,
) -> bool:
    """Judge x by the loss's value, slope and curvature there. Return whether it is the answer.

    If not, move x, and write its predictions to ``f``.
    """
    gap, last_height, ceiling, residual, left, halvings, steps = progress
    share, slack, size, d = state[0], state[1], layers[-1], len(x)
    whole, misfit, values, scratch = work[0][0], work[0][7], work[0][8], work[0][9]
    by_row, gradient, height = work[2][0], work[4][2], 0.0
    for k in range(len(values)):
        values[k] = terms[0, k] + offsets[k] + x[-1] * matrix[-1, k]
    for axis in range(d):
        gradient[axis] = linear[axis] + _dot(hessian[axis], x)
        height += x[axis] * (linear[axis] + gradient[axis]) / 2
    if steps == 0:
        _start(layers, values, gap, state, work)
    _over_rows(layers, values, True, by_row, whole)
    shortfall = 0.0
    for k in range(size):
        shortfall += share[k] * (whole[k] - values[k])
    height += _dot(share, values) + shortfall

    if steps and not height <= ceiling + 1e-14 * abs(ceiling) and halvings < _MAX_HALVINGS:
        # The linear model can overshoot, so shorten a step that raises the true objective.
        for axis in range(d):
            x[axis] = (x[axis] + last_x[axis]) / 2
        for k in range(size):
            share[k], slack[k] = (
                (share[k] + last_state[0, k]) / 2,
                (slack[k] + last_state[1, k]) / 2,
            )
        progress[0], progress[4], progress[5] = _dot(share, slack), (1 + left) / 2, halvings + 1
    else:
        residual *= left
        progress[0] = gap = max(gap, shortfall)
        # Far out on a loss that decays, Newton steps keep gaining long after the gap has closed.
        settled = last_height - height <= 100 * goal[0]
        stuck = steps >= max_steps or halvings == _MAX_HALVINGS
        if stuck or (gap <= goal[0] and residual <= goal[1] and settled):
            return True
        for axis in range(d):
            last_x[axis] = x[axis]
            for other in range(d):
                curvature[axis, other] = hessian[axis, other]
            for k in range(len(values)):
                slopes[axis, k] = matrix[axis, k] * (terms[1, k] if axis < d - 1 else 1.0)
        for k in range(len(values)):
            last_state[0, k], last_state[1, k] = share[k], slack[k]
            misfit[k], scratch[k] = values[k] + slack[k], share[k] * terms[2, k]
        add_gram(matrix[: d - 1], scratch, curvature)
        for _ in range(2):  # The second pass removes the first one's rounding.
            for k in range(size):
                scratch[k] = share[k] * misfit[k]
            _over_rows(layers, scratch, False, by_row, whole)
            for k in range(size):
                misfit[k] -= whole[k]
        progress[1], progress[2], progress[3] = height, height + gap, residual
        progress[5], progress[6] = 0, steps + 1
        # After an overshoot comes a single step, which has no second-order term to lead uphill.
        progress[0], progress[4] = _advance(
            layers,
            slopes,
            curvature,
            (max(goal[0], 0.01 * gap), 0.0),
            1 if halvings else 3,
            np.True_,
            x,
            state,
            work,
        )
    _combine(x[: d - 1], matrix, f)
    return False
