"""Following the interior-point steps to a given gap, on linear or on curved pieces."""

from typing import NamedTuple

import numpy as np

from rwp._solvers import interior_point as kernels
from rwp._solvers.pieces import Pieces
from rwp.losses import Loss

_MAX_HALVINGS = 40
_WORK_PER_CALL = 10**10


class Iterate(NamedTuple):
    """A point, the pieces' multipliers, their duality gap, and each row's greatest piece."""

    x: np.ndarray
    share: np.ndarray
    gap: float
    tops: np.ndarray


class CentralPath:
    """Minimises  linear @ x + x @ hessian @ x / 2 + Σ_i max_k g_k(x), from ``start``."""

    def __init__(
        self, pieces: Pieces, start: np.ndarray, linear: np.ndarray, hessian: np.ndarray
    ) -> None:
        d, size = pieces.matrix.shape
        order, layers = np.empty(size, dtype=np.intp), np.empty(size + 2, dtype=np.intp)
        count = kernels.arrange(pieces.row, order, layers, np.zeros((3, size + 1), dtype=np.intp))
        self._pieces, self._order, self._layers = pieces, order, layers[:count]
        self._matrix, self._offsets = pieces.matrix.take(order, 1), pieces.offsets[order]
        self._quadratic, self._x, self._state = (linear, hessian), start.copy(), np.ones((2, size))
        self._work = kernels.work_space(self._layers, d, size)

    def follow(self, gap: float, goal: tuple[float, float], max_steps: int) -> Iterate:
        """Go from about ``gap`` until the gap and what is left of the residuals meet ``goal``."""
        pieces = self._pieces
        if pieces.loss is None:
            gap, values = self._follow_lines(gap, goal, max_steps)
        else:
            gap, values = self._follow_curves(pieces.loss, gap, goal, max_steps)
        share, tops = np.empty(len(values)), np.empty(pieces.n_rows)
        kernels.unsort(pieces.row, self._order, self._state[0], values, share, tops)
        return Iterate(self._x, share, gap, tops)

    def _follow_lines(
        self, gap: float, goal: tuple[float, float], max_steps: int
    ) -> tuple[float, np.ndarray]:
        layers, matrix, x, state = self._layers, self._matrix, self._x, self._state
        (linear, hessian), residual, work = self._quadratic, 1.0, self._work
        kernels.start_path(layers, x @ matrix + self._offsets, gap, state, work)
        # Short calls let Ctrl-C through.
        steps = min(max(_WORK_PER_CALL // (matrix.size * (len(x) + 20)), 3), max_steps)
        for _ in range(max_steps // steps):
            aim = goal[0], min(goal[1] / residual, 1.0) if residual else 1.0
            gap, left = kernels.advance(
                layers, matrix, linear, hessian, hessian, aim, steps, False, x, state, work
            )
            residual *= left
            if gap <= goal[0] and residual <= goal[1]:
                break
        return gap, x @ matrix + self._offsets

    def _follow_curves(
        self, loss: Loss, gap: float, goal: tuple[float, float], max_steps: int
    ) -> tuple[float, np.ndarray]:
        layers, matrix, work = self._layers, self._matrix, self._work
        x, state = self._x, self._state
        labels, (linear, hessian) = self._pieces.labels[self._order], self._quadratic
        weights = self._pieces.weights[self._order]
        values, slopes = np.empty(len(labels)), np.empty_like(matrix)
        theta, features, share = x[:-1], matrix[:-1], state[0]

        def evaluate() -> tuple[np.ndarray, float, float]:
            f = theta @ features
            losses = weights * loss.value(labels, f) + self._offsets
            return f, *kernels.measure(
                layers, losses, matrix, linear, hessian, x, share, work, values
            )

        f, height, _ = evaluate()
        kernels.start_path(layers, values, gap, state, work)
        residual, halvings = 1.0, 0
        for _ in range(max_steps):
            last_x, last_state, last_height, ceiling = x.copy(), state.copy(), height, height + gap
            terms = weights * loss.derivative(labels, f), weights * loss.curvature(labels, f)
            curvature = hessian.copy()
            kernels.linearise(layers, matrix, values, *terms, state, work, slopes, curvature)
            # Rounding hides nearly flat directions at a tiny gap, so it may not shrink too fast.
            aim = max(goal[0], 1e-3 * gap), 0.0
            # After an overshoot comes a single step, which has no second-order term to lead uphill.
            steps = 1 if halvings else 3
            gap, left = kernels.advance(
                layers, slopes, linear, hessian, curvature, aim, steps, True, x, state, work
            )
            # The linear model can overshoot, so shorten a step that raises the true objective.
            for halvings in range(_MAX_HALVINGS + 1):
                f, height, shortfall = evaluate()
                if height <= ceiling + 1e-14 * abs(ceiling) or halvings == _MAX_HALVINGS:
                    break
                x[:], state[:] = (x + last_x) / 2, (state + last_state) / 2
                gap, left = float(share @ state[1]), (1 + left) / 2
            residual, gap = residual * left, max(gap, shortfall)
            # Far out on a loss that decays, steps keep gaining long after the gap has closed.
            settled = last_height - height <= 100 * goal[0]
            if halvings == _MAX_HALVINGS or (gap <= goal[0] and residual <= goal[1] and settled):
                break
        return gap, values
