"""Primal-dual interior-point steps for  min over x of  quadratic(x) + Σ_i max_k g_k(x).

Piece k belongs to row ``row[k]``. Its multiplier ``share[k]`` is the part of that row's mass
which it carries, and ``slack[k]`` is its distance below the row's epigraph variable.
Eliminating those variables leaves a system in x alone, at O(K d²) a step for K pieces.
Slopes are stored as (d, K), so that loops over the pieces vectorise whatever d is.
"""

import numpy as np
from numba import uintp

from rwp.transport.compiled import fmax, helper, kernel

_TO_BOUNDARY = 0.995


class InteriorPoint:
    """The iterate and work space for one set of pieces.

    It starts from ``x``, where the pieces have ``values``, with a duality gap of about ``gap``.
    Gaps and the quadratic are on the scale where the sum over rows is divided by ``weight``.
    """

    def __init__(
        self,
        row: np.ndarray,
        n_rows: int,
        x: np.ndarray,
        values: np.ndarray,
        gap: float,
        *,
        weight: int,
    ) -> None:
        self.x = x.copy()
        self._row, self._weight = row.view(np.uintp), weight
        self.state = np.empty((2, len(row)))
        self.share, self.slack = self.state
        self._work = (
            np.empty((len(x), len(row))),
            np.empty((6, len(row))),
            np.empty((3, n_rows)),
            np.empty((len(x), len(x))),
            np.empty((2, len(x))),
        )
        _start(self._row, values, gap * weight / len(row), self.state, self._work[2])

    def advance(
        self,
        values: np.ndarray,
        slopes: np.ndarray,
        gradient: np.ndarray,
        hessian: np.ndarray,
        goal: tuple[float, float],
        max_steps: int,
        curved: bool = False,
    ) -> tuple[float, float]:
        """Step on the linear model of the pieces at the current x.

        ``gradient`` and ``hessian`` are those of the quadratic. Stops when the gap, and the
        factor by which the residuals have shrunk, are both within ``goal``; returns those two.
        """
        n = self._weight
        reached, remaining = _advance(
            self._row,
            values,
            slopes,
            n * gradient,
            n * hessian,
            self.x,
            self.state,
            (n * goal[0], goal[1]),
            max_steps,
            curved,
            *self._work,
        )
        return reached / n, remaining


def weighted_gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return Σ_k weights[k] · a_k a_kᵀ for the columns a_k."""
    out = np.zeros((len(columns), len(columns)))
    _add_gram(columns, weights, out)
    return out


@kernel
def row_maxima(row: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Write each row's greatest value."""
    for i in range(len(out)):
        out[i] = -np.inf
    for k in range(len(row)):
        i = uintp(row[k])
        out[i] = values[k] if values[k] > out[i] else out[i]


@kernel
def _add_gram(columns: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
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
def _row_sums(row: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(len(row)):
        out[row[k]] += values[k]


@helper
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@helper
def _subtract_row_means(
    row: np.ndarray, values: np.ndarray, fraction: np.ndarray, means: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(means)):
        means[i] = 0.0
    for k in range(len(row)):
        means[row[k]] += fraction[k] * values[k]
    for k in range(len(row)):
        out[k] = values[k] - means[row[k]]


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
def _start(
    row: np.ndarray, values: np.ndarray, mu: float, state: np.ndarray, by_row: np.ndarray
) -> None:
    """Choose shares that sum to 1 in each row, with share · slack close to ``mu``."""
    share, slack, top, lift, total = state[0], state[1], by_row[0], by_row[1], by_row[2]
    for i in range(len(top)):
        top[i], lift[i], total[i] = -np.inf, mu, 1.0
    for k in range(len(row)):
        top[row[k]] = max(top[row[k]], values[k])
    for k in range(len(row)):
        share[k] = top[row[k]] - values[k]
    for k in range(len(row)):
        slack[k] = mu / (share[k] + mu)
    _row_sums(row, slack, lift)
    for k in range(len(row)):
        slack[k] = share[k] + mu * lift[row[k]]
        share[k] = mu / slack[k]
    _row_sums(row, share, total)
    for k in range(len(row)):
        share[k] /= total[row[k]]


@kernel
def _advance(
    row: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
    x: np.ndarray,
    state: np.ndarray,
    goal: tuple[float, float],
    max_steps: int,
    curved: bool,
    centered: np.ndarray,
    by_piece: np.ndarray,
    by_row: np.ndarray,
    matrix: np.ndarray,
    by_axis: np.ndarray,
) -> tuple[float, float]:
    share, slack = state[0], state[1]
    weight, fraction, misfit, push = by_piece[0], by_piece[1], by_piece[2], by_piece[3]
    d_share, d_slack = by_piece[4], by_piece[5]
    row_weight, means = by_row[0], by_row[1]
    residual, d_x = by_axis[0], by_axis[1]
    size, d = len(row), len(x)
    gap, remaining = _dot(share, slack), 1.0
    # value + slack should be equal within a row; linear pieces start so and stay so.
    for k in range(size):
        misfit[k] = values[k] + slack[k] if curved else 0.0
    if curved:
        for _ in range(2):  # The second pass removes the first one's rounding.
            _subtract_row_means(row, misfit, share, means, misfit)

    steps = 0
    while steps < max_steps and (gap > goal[0] or remaining > goal[1]):
        steps += 1
        for k in range(size):
            weight[k] = share[k] / slack[k]
        _row_sums(row, weight, row_weight)
        for k in range(size):
            fraction[k] = weight[k] / row_weight[row[k]]
        # Centring the slopes before multiplying avoids cancelling two huge matrices.
        for axis in range(d):
            _subtract_row_means(row, slopes[axis], fraction, means, centered[axis])
            residual[axis] = gradient[axis] + _dot(slopes[axis], share)
            for other in range(d):
                matrix[axis, other] = hessian[axis, other]
        _add_gram(centered, weight, matrix)
        _factor(matrix)

        # Mehrotra's method: a predictor aims at gap 0, then a corrector recentres.
        for k in range(size):
            push[k] = weight[k] * misfit[k] - share[k]
        share_step = slack_step = 0.0
        for corrector in range(2):
            for axis in range(d):
                d_x[axis] = -residual[axis] - _dot(centered[axis], push)
            _solve_factored(matrix, d_x)
            _row_sums(row, push, means)
            for k in range(size):
                d_slack[k] = means[row[k]] / row_weight[row[k]]
            for axis in range(d):
                change, column = d_x[axis], centered[axis]
                for k in range(size):
                    d_slack[k] -= change * column[k]
            for k in range(size):
                d_share[k] = push[k] - weight[k] * d_slack[k]
                d_slack[k] -= misfit[k]
            share_step = _longest_step(share, d_share)
            slack_step = _longest_step(slack, d_slack)
            if curved:
                share_step = slack_step = min(share_step, slack_step)
            if not corrector:
                reachable = 0.0
                for k in range(size):
                    new_share = share[k] + share_step * d_share[k]
                    reachable += new_share * (slack[k] + slack_step * d_slack[k])
                mu = max(min(reachable / gap, 1.0) ** 3 * gap, 0.3 * min(goal[0], gap)) / size
                # The second-order term misleads after a predictor that was cut short.
                trust = min(1.0, 3.0 * min(share_step, slack_step))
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
    _row_sums(row, share, means)
    for k in range(size):
        share[k] /= means[row[k]]
    return gap, remaining
