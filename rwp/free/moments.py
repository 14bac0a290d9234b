"""The free profile of the squared loss under the squared Euclidean cost, from second moments.

Write coef = b·u with ‖u‖ = 1, and a multiplier as λ = a·u + w with w ⟂ u. A row with residual e
gains most by moving  σ = (e·k − b·λᵀx) / 2D  along u and  (e − bσ)·w/2  across it, where

    k = a − b‖w‖²/2,    D = 1 + ab − b²‖w‖²/4,

and gains without end if D < 0. So −R_n is the minimum over λ of the convex function

    λᵀ (mean(x·e) − t) + ‖w‖² mean(e²)/4 + D mean(σ²).

The target t is 0 without a ridge. Means are inner products here: ``T`` stands for the rows and
``E`` for the residuals, times the roots of their masses, in any orthonormal coordinates. Each
row of ``E`` is a separate problem, with its own coefficients.
"""

from typing import NamedTuple

import numpy as np

_HALVINGS = 50


class Projection(NamedTuple):
    """Bounds on each profile, and the λ and the moves that prove them.

    Attributes
    ----------
    direction : ndarray of shape (B, d)
        u.
    along : ndarray of shape (B, m)
        The moves along u, in the coordinates of ``E``.
    split : ndarray of shape (B,)
        Each row's halves move this much further along u, and this much less far.
    across : ndarray of shape (B, d)
        A row moves by this vector times its new residual.
    """

    lower: np.ndarray
    upper: np.ndarray
    multiplier: np.ndarray
    direction: np.ndarray
    along: np.ndarray
    split: np.ndarray
    across: np.ndarray
    n_iter: int


class _Point(NamedTuple):
    value: np.ndarray
    room: np.ndarray  # D
    w: np.ndarray
    sigma: np.ndarray


class _Models(NamedTuple):
    E: np.ndarray
    b: np.ndarray
    u: np.ndarray
    t: np.ndarray

    def take(self, positions: np.ndarray) -> "_Models":
        return _Models(*(field[positions] for field in self))

    def across(self, vectors: np.ndarray) -> np.ndarray:
        return vectors - np.vecdot(vectors, self.u)[..., None] * self.u


def project_moments(
    T: np.ndarray, E: np.ndarray, coefs: np.ndarray, t: np.ndarray, *, tol: float, max_iter: int
) -> Projection:
    """Take Newton steps on λ, with a fading barrier on D, until the bounds meet."""
    count, d = coefs.shape
    b = np.linalg.norm(coefs, axis=1)
    divisor = np.where(b > 0, b, 1.0)[:, None]
    models = _Models(E, b, np.where(b[:, None] > 0, coefs / divisor, np.eye(d)[0]), t)
    multiplier = np.zeros((count, d))
    # The first plan moves every row onto the model, which leaves no residual.
    along = E / divisor * (b > 0)[:, None]
    upper = np.where((b > 0) & ~t.any(axis=1), np.vecdot(along, along), np.inf)
    lower, split, best = np.zeros(count), np.zeros(count), multiplier.copy()
    across = np.zeros((count, d))
    size = np.sqrt(np.vecdot(E, E))[:, None] * np.linalg.norm(T, axis=0)
    # Moments that are right to rounding need no move.
    met = (np.abs(E @ T - t) <= 1e-14 * size).all(axis=1)
    upper[met], along[met] = 0.0, 0.0
    # If every label is 0, only the first plan works, but no finite λ proves it.
    labels = np.square(E + coefs @ T.T).sum(axis=1)
    forced = labels <= 1e-28 * np.vecdot(E, E)
    lower[forced] = upper[forced]
    # No prediction f makes f·(y − f) exceed y²/4.
    beyond = ~met & (np.vecdot(t, coefs) > labels / 4)
    lower[beyond], best[beyond], along[beyond] = np.inf, models.u[beyond], 0.0
    active, barrier, n_iter = np.flatnonzero(lower < upper), np.full(count, np.inf), 0
    while len(active) and n_iter < max_iter:
        n_iter += 1
        open_, at = models.take(active), multiplier[active]
        point = _evaluate(T, open_, at)
        better = -point.value > lower[active]
        lower[active[better]], best[active[better]] = -point.value[better], at[better]
        cost, *moves = _plan(T, open_, point.sigma)
        better = cost < upper[active]
        for kept, new in zip((upper, along, split, across), (cost, *moves), strict=True):
            kept[active[better]] = new[better]
        gap = upper[active] - lower[active]
        floor = 0.1 * tol * lower[active]
        # Until there is a plan, the last step's scale stands in for the gap.
        error = np.where(gap < np.inf, gap, lower[active] + np.vecdot(point.sigma, point.sigma))
        weight = np.maximum(np.minimum(barrier[active], 0.1 * error), floor)
        unfinished = gap > tol * lower[active]
        active, weight = active[unfinished], weight[unfinished]
        if len(active):
            point = _Point(*(part[unfinished] for part in point))
            multiplier[active], gain = _step(T, models.take(active), at[unfinished], point, weight)
            barrier[active] = np.where(gain < weight, weight / 30, weight)
    lower = np.minimum(lower, upper)
    return Projection(lower, upper, best, models.u, along, split, across, n_iter)


def _evaluate(T: np.ndarray, models: _Models, multiplier: np.ndarray) -> _Point:
    E, b, u, t = models
    a, w = np.vecdot(multiplier, u), models.across(multiplier)
    width, scores = np.vecdot(w, w), multiplier @ T.T
    room = 1 + a * b - b * b * width / 4
    inside = room > 0
    room = np.where(inside, room, 1.0)
    sigma = ((a - b * width / 2)[:, None] * E - b[:, None] * scores) / (2 * room[:, None])
    value = np.vecdot(scores + width[:, None] / 4 * E, E) + room * np.vecdot(sigma, sigma)
    return _Point(np.where(inside, value - np.vecdot(multiplier, t), np.inf), room, w, sigma)


def _step(
    T: np.ndarray, models: _Models, multiplier: np.ndarray, point: _Point, barrier: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return λ after a damped Newton step, and the gain that the full step promised."""
    (E, _, u, t), b, (value, room, w, sigma) = models, models.b[:, None], point
    moved, rise, push = E - b * sigma, b * u - b * b / 2 * w, barrier / room
    spread, identity = np.vecdot(moved, moved) + models.b**2 * push, np.eye(T.shape[1])
    # The gradient is the mean of x·e after the moves, less its target.
    gradient = moved @ T + np.vecdot(moved, sigma)[:, None] * u - t
    gradient += np.vecdot(moved, moved)[:, None] / 2 * w - push[:, None] * rise
    K = _outer(moved, u - b * w) - b[:, :, None] * (T + _outer(sigma, u))
    hessian = K.mT @ K / (2 * room[:, None, None])
    hessian += spread[:, None, None] / 2 * (identity - _outer(u, u))
    hessian += (push / room)[:, None, None] * _outer(rise, rise)
    hessian *= 1 + 1e-14 * identity
    step = -np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
    gain = -np.vecdot(gradient, step)
    goal = value - barrier * np.log(room) + 1e-14 * np.abs(value)
    length, pending = np.ones(len(E)), np.arange(len(E))
    for _ in range(_HALVINGS):
        trial = _evaluate(T, models.take(pending), (multiplier + length[:, None] * step)[pending])
        merit = trial.value - barrier[pending] * np.log(trial.room)
        # A step that lands next to the boundary is slow to undo.
        good = (merit <= (goal - 0.1 * length * gain)[pending]) & (
            trial.room > 0.02 * room[pending]
        )
        pending = pending[~good]
        if len(pending) == 0:
            break
        length[pending] /= 2
    length[pending] = 0.0
    return multiplier + length[:, None] * step, gain


def _plan(T: np.ndarray, models: _Models, sigma: np.ndarray) -> tuple[np.ndarray, ...]:
    """Complete moves along u to a plan that meets the equation exactly, and return its cost.

    The equation along u is one quadratic. It is met by a step along its gradient, or by
    splitting the rows, whichever is cheaper. The rest is then linear in the moves across.
    """
    E, b, u, t = models
    position, moved = u @ T.T + sigma, E - b[:, None] * sigma
    miss, slope = np.vecdot(position, moved) - np.vecdot(t, u), moved - b[:, None] * position
    steepness = np.vecdot(slope, slope)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        length = -2 * miss / (steepness + np.sqrt(steepness * (steepness + 4 * b * miss)))
        along = np.array([sigma + np.where(miss == 0, 0, length)[:, None] * slope, sigma])
        split = np.array([np.zeros(len(E)), np.sqrt(miss / b)])
        moved = E - b[:, None] * along
        spread = np.vecdot(moved, moved) + (b * split) ** 2
        across = models.across(t - moved @ T) / spread[:, :, None]
        cost = np.vecdot(along, along) + split**2 + spread * np.vecdot(across, across)
    cost = np.where(np.isnan(cost), np.inf, cost)
    chosen = cost.argmin(axis=0), np.arange(len(E))
    return cost[chosen], along[chosen], split[chosen], across[chosen]


def _outer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left[:, :, None] * right[:, None, :]
