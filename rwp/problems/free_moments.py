"""The free profile of the squared loss under the squared Euclidean cost, from second moments.

Write coef = b·u with ‖u‖ = 1, and a multiplier as λ = a·u + w with w ⟂ u. A row with residual e
gains most by moving  σ = (e·k − b·λᵀx) / 2D  along u and  (e − bσ)·w/2  across it, where

    k = a − b‖w‖²/2,    D = 1 + ab − b²‖w‖²/4,

and gains without end if D < 0. So −R_n is the minimum over λ of the convex function

    λᵀ mean(x·e) + ‖w‖² mean(e²)/4 + D mean(σ²).

Means are inner products here: ``T`` stands for the rows and ``E`` for the residuals, divided by
√n, in any orthonormal coordinates. Each row of ``E`` is a separate problem.
"""

from typing import NamedTuple

import numpy as np

_HALVINGS = 50


class Projection(NamedTuple):
    """Bounds on each profile, and the λ and the moves that prove them.

    Attributes
    ----------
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
    along: np.ndarray
    split: np.ndarray
    across: np.ndarray
    n_iter: int


class _Point(NamedTuple):
    value: np.ndarray
    room: np.ndarray  # D
    w: np.ndarray
    sigma: np.ndarray


class MomentProfile:
    """Profiles of one ``coef`` on the rows ``T``, for any residuals."""

    def __init__(self, T: np.ndarray, coef: np.ndarray) -> None:
        self._T, self._b = T, float(np.linalg.norm(coef))
        self.direction = coef / self._b if self._b else np.eye(len(coef))[0]
        self._across = np.eye(len(coef)) - np.outer(self.direction, self.direction)

    def solve(self, E: np.ndarray, *, tol: float, max_iter: int) -> Projection:
        """Take Newton steps on λ, with a fading barrier on D, until the bounds meet."""
        count, d = len(E), self._T.shape[1]
        multiplier = np.zeros((count, d))
        # The first plan moves every row onto the model, which leaves no residual.
        along = E / self._b if self._b else np.zeros_like(E)
        upper = np.vecdot(along, along) if self._b else np.where(E.any(axis=1), np.inf, 0.0)
        lower, split, best = np.zeros(count), np.zeros(count), multiplier.copy()
        across = np.zeros((count, d))
        size = np.sqrt(np.vecdot(E, E))[:, None] * np.linalg.norm(self._T, axis=0)
        # Moments that are 0 to rounding need no move.
        met = (np.abs(E @ self._T) <= 1e-14 * size).all(axis=1)
        upper[met], along[met] = 0.0, 0.0
        # If every target is 0, only the first plan works, but no finite λ proves it.
        targets = E + self._b * self._T @ self.direction
        forced = np.vecdot(targets, targets) <= 1e-28 * np.vecdot(E, E)
        lower[forced] = upper[forced]
        active, barrier, n_iter = np.flatnonzero(lower < upper), np.full(count, np.inf), 0
        while len(active) and n_iter < max_iter:
            n_iter += 1
            residuals, at = E[active], multiplier[active]
            point = self._evaluate(residuals, at)
            better = -point.value > lower[active]
            lower[active[better]], best[active[better]] = -point.value[better], at[better]
            cost, *moves = self._plan(residuals, point.sigma)
            better = cost < upper[active]
            for kept, new in zip((upper, along, split, across), (cost, *moves), strict=True):
                kept[active[better]] = new[better]
            gap = (upper - lower)[active]
            floor = 0.1 * tol * lower[active]
            weight = np.maximum(np.minimum(barrier[active], 0.1 * gap), floor)
            unfinished = gap > tol * lower[active]
            active, weight = active[unfinished], weight[unfinished]
            if len(active):
                point = _Point(*(part[unfinished] for part in point))
                multiplier[active], gain = self._step(E[active], at[unfinished], point, weight)
                barrier[active] = np.where(gain < weight, weight / 30, weight)
        return Projection(np.minimum(lower, upper), upper, best, along, split, across, n_iter)

    def _evaluate(self, E: np.ndarray, multiplier: np.ndarray) -> _Point:
        b, a, w = self._b, multiplier @ self.direction, multiplier @ self._across
        width, scores = np.vecdot(w, w), multiplier @ self._T.T
        room = 1 + a * b - b * b * width / 4
        inside = room > 0
        room = np.where(inside, room, 1.0)
        sigma = ((a - b * width / 2)[:, None] * E - b * scores) / (2 * room[:, None])
        value = np.vecdot(scores + width[:, None] / 4 * E, E) + room * np.vecdot(sigma, sigma)
        return _Point(np.where(inside, value, np.inf), room, w, sigma)

    def _step(
        self, E: np.ndarray, multiplier: np.ndarray, point: _Point, barrier: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return λ after a damped Newton step, and the gain that the full step promised."""
        b, u, (value, room, w, sigma) = self._b, self.direction, point
        moved, rise, push = E - b * sigma, b * u - b * b / 2 * w, barrier / room
        spread = np.vecdot(moved, moved) + b * b * push
        # The gradient is the mean of x·e after the moves.
        gradient = moved @ self._T + np.vecdot(moved, sigma)[:, None] * u
        gradient += np.vecdot(moved, moved)[:, None] / 2 * w - push[:, None] * rise
        K = moved[:, :, None] * (u - b * w)[:, None, :] - b * (self._T + sigma[:, :, None] * u)
        hessian = K.mT @ K / (2 * room[:, None, None]) + spread[:, None, None] / 2 * self._across
        hessian += (push / room)[:, None, None] * rise[:, :, None] * rise[:, None, :]
        hessian *= 1 + 1e-14 * np.eye(len(u))
        step = -np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        gain = -np.vecdot(gradient, step)
        goal = value - barrier * np.log(room) + 1e-14 * np.abs(value)
        length, pending = np.ones(len(E)), np.arange(len(E))
        for _ in range(_HALVINGS):
            trial = self._evaluate(E[pending], (multiplier + length[:, None] * step)[pending])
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

    def _plan(self, E: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, ...]:
        """Complete moves along u to a plan that meets the equation exactly, and return its cost.

        The equation along u is one quadratic. It is met by a step along its gradient, or by
        splitting the rows, whichever is cheaper. The rest is then linear in the moves across.
        """
        b, position = self._b, self._T @ self.direction + sigma
        moved = E - b * sigma
        miss, slope = np.vecdot(position, moved), moved - b * position
        steepness = np.vecdot(slope, slope)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            length = -2 * miss / (steepness + np.sqrt(steepness * (steepness + 4 * b * miss)))
            along = np.array([sigma + np.where(miss == 0, 0, length)[:, None] * slope, sigma])
            split = np.array([np.zeros(len(E)), np.sqrt(miss / b)])
            moved = E - b * along
            spread = np.vecdot(moved, moved) + (b * split) ** 2
            across = -(moved @ self._T) @ self._across / spread[:, :, None]
            cost = np.vecdot(along, along) + split**2 + spread * np.vecdot(across, across)
        cost = np.where(np.isnan(cost), np.inf, cost)
        chosen = cost.argmin(axis=0), np.arange(len(E))
        return cost[chosen], along[chosen], split[chosen], across[chosen]
