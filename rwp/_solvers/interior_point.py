"""Primal-dual interior-point steps for  min over x of  quadratic(x) + Σ_i max_k g_k(x).

The multiplier ``share[k]`` of a piece is the part of its row's mass which it carries, and
``slack[k]`` is its distance below the row's epigraph variable. Pieces are stored in `layers`.

Kernels cannot allocate, and each array costs time to pass, so the state is in four blocks, whose
rows are named below.
"""

import numpy as np

from rwp._search.compiled import fmax, helper, inlined, kernel, routine
from rwp._solvers.dense import add_gram, combine, dot, factor, total
from rwp._solvers.layers import over_rows
from rwp._solvers.newton_system import (
    D_SLACK,
    PUSH,
    SYSTEM_ROWS,
    WEIGHT,
    Index,
    add_slopes,
    direction,
    eliminate_rows,
)
from rwp._solvers.pieces import (
    CURVATURE,
    LINE,
    N_NUMBERS,
    N_TERMS,
    SLOPE,
    UNKNOWN,
    VALUE,
    Form,
    evaluate,
)

# ``by_piece`` has the Newton system's rows, these, then the pieces' terms and their numbers.
SHARE, _SLACK, _LAST_SHARE, _LAST_SLACK, _D_SHARE, _MISFIT, TERMS = range(
    SYSTEM_ROWS, SYSTEM_ROWS + 7
)
NUMBERS = TERMS + N_TERMS
PIECE_ROWS = NUMBERS + N_NUMBERS
# ``columns`` has a column for each piece: its gradient if it were its own prediction, its true
# gradient, and its contrast.
ROWS, _SLOPES, _CONTRASTS = range(3)
# ``squares``: the quadratic's Hessian, that plus the pieces' curvature, and the Newton matrix.
HESSIAN, _CURVED, _MATRIX = range(3)
X, LINEAR, _LAST_X, _D_X, _RESIDUAL, _GRADIENT, _INVERSES = range(AXIS_ROWS := 7)

Blocks = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # Those, and a panel.

_TO_BOUNDARY = 0.995
_MAX_HALVINGS = 40

# ``progress``: the gap; what was left of the residuals before the last step, and the part of that
# which it left; the objective before it, and the most that it may be after; that step's halvings;
# and the steps so far, which are −1 until the pieces have been evaluated.
Progress = tuple[float, float, float, float, float, int, int]


def at_start(gap: float) -> Progress:
    """Return the progress of a path that begins about ``gap`` above the minimum."""
    return gap, 1.0, 1.0, np.inf, np.inf, 0, -1


@routine
def _longest_step(values: np.ndarray, changes: np.ndarray) -> float:
    """Return the step, at most 1, that keeps ``values`` positive."""
    worst = _TO_BOUNDARY
    for k in range(len(values)):
        worst = fmax(worst, -changes[k] / values[k])
    return _TO_BOUNDARY / worst


@routine
def _start_path(layers: np.ndarray, gap: float, by_piece: np.ndarray) -> None:
    """Choose shares that sum to 1 in each row, with each share · slack an equal part of ``gap``."""
    share, slack, whole = by_piece[SHARE], by_piece[_SLACK], by_piece[WEIGHT]
    values, size = by_piece[TERMS + VALUE], layers[-1]
    mu = gap / size
    over_rows(layers, values, np.True_, whole)
    for k in range(size):
        slack[k] = whole[k] - values[k]
        share[k] = mu / (slack[k] + mu)
    over_rows(layers, share, np.False_, whole)
    for k in range(size):
        slack[k] += mu * whole[k]
        share[k] = mu / slack[k]
    over_rows(layers, share, np.False_, whole)
    for k in range(size):
        share[k] /= whole[k]
        by_piece[_MISFIT, k] = 0.0
    for k in range(size, len(share)):
        share[k], slack[k] = 1.0, 0.0


@helper
def _predict(index: Index, x: np.ndarray, rows: np.ndarray, f: np.ndarray) -> None:
    if index is None:
        combine(x, rows, f)
    else:
        for k in range(len(f)):
            f[k] = x[index[k]] * rows[0, k]


@routine
def _measure(
    layers: np.ndarray, by_piece: np.ndarray, hessian: np.ndarray, by_axis: np.ndarray
) -> tuple[float, float]:
    """Return the objective at the pieces' values, and what the shares miss of it."""
    values, tops, x = by_piece[TERMS + VALUE], by_piece[WEIGHT], by_axis[X]
    height = shortfall = 0.0
    over_rows(layers, values, np.True_, tops)
    for k in range(layers[-1]):
        shortfall += by_piece[SHARE, k] * (tops[k] - values[k])
    for axis in range(len(x)):
        height += x[axis] * (by_axis[LINEAR, axis] + dot(hessian[axis], x) / 2)
    return height + total(tops[: layers[1]]) + total(values[layers[-1] :]), shortfall


@routine
def _linearise(
    layers: np.ndarray,
    index: Index,
    by_piece: np.ndarray,
    columns: np.ndarray,
    squares: np.ndarray,
    panel: np.ndarray,
) -> None:
    """Write the curved pieces' slopes, and add their curvature to the Hessian.

    Also note each misfit: the amount by which value + slack exceeds the epigraph variable.
    """
    share, slack, misfit = by_piece[SHARE], by_piece[_SLACK], by_piece[_MISFIT]
    means, scratch, terms = by_piece[WEIGHT], by_piece[PUSH], by_piece[TERMS:]
    rows, slopes, curvature = columns[ROWS], columns[_SLOPES], squares[_CURVED]
    last = len(rows) - 1
    for axis in range(last):
        for k in range(len(share)):
            slopes[axis, k] = rows[axis, k] * terms[SLOPE, k]
    for k in range(len(share)):
        slopes[last, k], misfit[k] = rows[last, k], terms[VALUE, k] + slack[k]
        scratch[k] = share[k] * terms[CURVATURE, k]
    _copy(squares[HESSIAN], curvature)
    if index is None:
        add_gram(rows[:last], scratch, panel, curvature)
        for axis in range(last):
            for other in range(axis):
                curvature[axis, other] = curvature[other, axis]
    else:
        for k, axis in enumerate(index):
            curvature[axis, axis] += scratch[k] * rows[0, k] ** 2
    for _ in range(2):  # The second pass removes the first one's rounding.
        for k in range(layers[-1]):
            scratch[k] = share[k] * misfit[k]
        over_rows(layers, scratch, np.False_, means)
        for k in range(layers[-1]):
            misfit[k] -= means[k]


@routine
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(source)):
        for j in range(source.shape[1]):
            out[i, j] = source[i, j]


@routine
def _halve(last: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(last)):
        for j in range(last.shape[1]):
            out[i, j] = (out[i, j] + last[i, j]) / 2


@inlined
def _advance(
    layers: np.ndarray,
    index: Index,
    blocks: Blocks,
    curved: bool,
    goal: tuple[float, float],
    max_steps: int,
) -> tuple[float, float]:
    """Step on the linear model of the pieces. Return the gap, and what is left of the residuals.

    A single step leaves out Mehrotra's second-order term.
    """
    by_piece, columns, squares, by_axis, panel = blocks
    slopes, contrasts = columns[_SLOPES if curved else ROWS], columns[_CONTRASTS]
    curvature, matrix = squares[_CURVED if curved else HESSIAN], squares[_MATRIX]
    x, residual, d_x, gradient = by_axis[X], by_axis[_RESIDUAL], by_axis[_D_X], by_axis[_GRADIENT]
    size, d, inverses = layers[-1], len(x), by_axis[_INVERSES]
    share, slack = by_piece[SHARE, :size], by_piece[_SLACK, :size]
    weight, push, misfit = by_piece[WEIGHT], by_piece[PUSH], by_piece[_MISFIT]
    d_slack, d_share = by_piece[D_SLACK], by_piece[_D_SHARE]
    gap, remaining = dot(share, slack), 1.0
    for axis in range(d):
        gradient[axis] = by_axis[LINEAR, axis] + dot(squares[HESSIAN, axis], x)
    add_slopes(slopes, index, by_piece[SHARE, size:], size, gradient)
    first_error, last_error, gradient_size = 0.0, np.inf, np.sqrt(dot(gradient, gradient))
    for _ in range(max_steps):
        for axis in range(d):
            residual[axis] = gradient[axis]
        add_slopes(slopes, index, share, np.intp(0), residual)
        error = np.sqrt(dot(residual, residual))
        first_error = first_error or error
        if gap <= goal[0] and remaining <= goal[1]:
            # Rounding can leave more than the steps' lengths say. Go on while that shrinks.
            small = error <= goal[1] * first_error + 1e-13 * gradient_size
            if curved or small or error > last_error / 2:
                break
            last_error = error
        for k in range(size):
            weight[k] = share[k] / slack[k]
        _copy(curvature, matrix)
        eliminate_rows(layers, slopes, index, by_piece, contrasts, panel, matrix)
        factor(matrix, panel, inverses)

        # Mehrotra's method: a predictor aims at gap 0, then a corrector recentres.
        for k in range(size):
            push[k] = weight[k] * misfit[k] - share[k]
        share_step = slack_step = 0.0
        for corrector in range(2):
            direction(layers, slopes, index, by_piece, contrasts, matrix, inverses, residual, d_x)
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
        if not np.isfinite(dot(d_x, d_x)):
            break

        for k in range(size):
            share[k] += share_step * d_share[k]
            slack[k] += slack_step * d_slack[k]
            misfit[k] *= 1.0 - slack_step
        for axis in range(d):
            x[axis] += slack_step * d_x[axis]
            gradient[axis] += slack_step * dot(curvature[axis], d_x)
        gap = dot(share, slack)
        remaining *= 1.0 - share_step
    over_rows(layers, share, np.False_, weight)
    for k in range(size):
        share[k] /= weight[k]
    return gap, remaining


@kernel
def follow(
    layers: np.ndarray,
    index: Index,
    blocks: Blocks,
    form: Form,
    n_coefs: int,
    goal: tuple[float, float, float],
    limits: tuple[int, int],
    progress: Progress,
) -> tuple[bool, Progress]:
    """Take steps towards the ``goal``. Return whether they have ended.

    That is a gap and a part of the first residuals to get below, or else an objective.
    ``limits`` are the most steps in all, and in this call. With an `UNKNOWN` loss, a call also
    returns after each evaluation of the pieces, for the caller to complete that.
    """
    by_piece, columns, squares, by_axis, panel = blocks
    gap, residual, left, last_height, ceiling, halvings, steps = progress
    (max_steps, allowed), x, curved = limits, by_axis[X], form[0] != LINE
    ended, pause = False, max(steps, 0) + allowed
    stride = 1 if curved else allowed if goal[2] == -np.inf else min(allowed, 3)
    while True:
        if steps >= 0:
            if steps == 0:
                _start_path(layers, gap, by_piece)
            height, shortfall = 0.0, 0.0
            if curved or goal[2] > -np.inf:
                height, shortfall = _measure(layers, by_piece, squares[HESSIAN], by_axis)
            # The linear model can overshoot, so shorten a step that raises the true objective.
            overshot = curved and steps > 0 and not height <= ceiling + 1e-14 * abs(ceiling)
            if overshot and halvings < _MAX_HALVINGS:
                _halve(by_piece[_LAST_SHARE : _LAST_SLACK + 1], by_piece[SHARE:])
                _halve(by_axis[_LAST_X : _LAST_X + 1], by_axis[X:])
                gap, left = dot(by_piece[SHARE], by_piece[_SLACK]), (1 + left) / 2
                halvings += 1
            else:
                if steps:
                    residual, gap, left = residual * left, max(gap, shortfall * curved), 1.0
                    # Far out on a loss that decays, steps keep gaining after the gap has closed.
                    settled = not curved or last_height - height <= 100 * goal[0]
                    ended = (gap <= goal[0] and residual <= goal[1] and settled) or height < goal[2]
                    if ended := ended or halvings == _MAX_HALVINGS or steps >= max_steps:
                        break
                aim, count = (goal[0], min(goal[1] / residual, 1.0) if residual else 1.0), stride
                if steps >= pause and form[0] != UNKNOWN:
                    break
                if curved:
                    _copy(by_piece[SHARE : _SLACK + 1], by_piece[_LAST_SHARE:])
                    _copy(by_axis[X : X + 1], by_axis[_LAST_X:])
                    _linearise(layers, index, by_piece, columns, squares, panel)
                    # Rounding hides nearly flat directions at a tiny gap, so it may not shrink too
                    # fast. After an overshoot comes a single step, which cannot lead uphill.
                    aim, count = (max(goal[0], 1e-3 * gap), 0.0), 1 if halvings else 2
                last_height, ceiling, halvings = height, height + gap, 0
                gap, left = _advance(layers, index, blocks, curved, aim, count)
                steps += stride
        _predict(index, x[:n_coefs], columns[ROWS], by_piece[TERMS + SLOPE])
        evaluate(by_piece[NUMBERS:], x[-1] if n_coefs < len(x) else 0.0, form, by_piece[TERMS:])
        steps = max(steps, 0)
        if form[0] == UNKNOWN:
            break
    return ended, (gap, residual, left, last_height, ceiling, halvings, steps)
