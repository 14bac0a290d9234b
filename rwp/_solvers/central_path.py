"""Following the interior-point steps to a given gap, on linear or on curved pieces."""

from typing import NamedTuple

import numpy as np

from rwp._solvers import interior_point as kernels
from rwp._solvers.pieces import Pieces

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
        size = len(pieces.row)
        order, layers = np.empty(size, dtype=np.intp), np.empty(size + 2, dtype=np.intp)
        count = kernels.arrange(pieces.row, order, layers, np.zeros((3, size + 1), dtype=np.intp))
        self._pieces, self._order, self._layers = pieces.ordered(order), order, layers[:count]
        self._quadratic, self._point = (linear, hessian), np.empty(len(start) + 2 * size)
        self._x, self._state = self._point[: len(start)], self._point[len(start) :].reshape(2, size)
        self._x[:] = start
        self._work = kernels.work_space(pieces.n_rows, layers[1], len(start), pieces.matrix.shape)

    def follow(self, gap: float, goal: tuple[float, float], max_steps: int) -> Iterate:
        """Go from about ``gap`` until the gap and what is left of the residuals meet ``goal``."""
        pieces = self._pieces
        follow = self._follow_lines if pieces.loss is None else self._follow_curves
        gap, values = follow(gap, goal, max_steps)
        share, tops = np.empty(len(values)), np.empty(pieces.n_rows)
        kernels.unsort(pieces.row, self._order, self._state[0], values, share, tops)
        return Iterate(self._x.copy(), share, gap, tops)

    def _follow_lines(
        self, gap: float, goal: tuple[float, float], max_steps: int
    ) -> tuple[float, np.ndarray]:
        layers, pieces, x, state = self._layers, self._pieces, self._x, self._state
        (linear, hessian), residual, work = self._quadratic, 1.0, self._work
        kernels.start_path(layers, pieces.values(x), gap, state, work)
        # Short calls let Ctrl-C through.
        step_work = (pieces.matrix.size + hessian.size) * (len(x) + 20)
        steps = min(max(_WORK_PER_CALL // step_work, 3), max_steps)
        model = layers, pieces.matrix, pieces.positions, linear, hessian, hessian
        for _ in range(max_steps // steps):
            aim = goal[0], min(goal[1] / residual, 1.0) if residual else 1.0
            gap, left = kernels.advance(*model, aim, steps, False, x, state, work)
            residual *= left
            if gap <= goal[0] and residual <= goal[1]:
                break
        return gap, pieces.values(x)

    def _follow_curves(
        self, gap: float, goal: tuple[float, float], max_steps: int
    ) -> tuple[float, np.ndarray]:
        layers, pieces, x, state = self._layers, self._pieces, self._x, self._state
        (linear, hessian), matrix, work = self._quadratic, pieces.matrix, self._work
        slopes, curvature = np.empty(matrix.shape), np.empty(hessian.shape)
        evaluate = pieces.evaluator(x, terms := np.empty((3, len(pieces.row))))
        model = layers, slopes, pieces.positions, linear, hessian, curvature
        values, share = evaluate()[0], state[0]
        kernels.start_path(layers, values, gap, state, work)
        height, _ = kernels.measure(layers, values, linear, hessian, x, share, work)
        residual, halvings = 1.0, 0
        for _ in range(max_steps):
            last, last_height, ceiling = self._point.copy(), height, height + gap
            kernels.linearise(
                layers, matrix, pieces.positions, terms, hessian, state, work, slopes, curvature
            )
            # Rounding hides nearly flat directions at a tiny gap, so it may not shrink too fast.
            aim = max(goal[0], 1e-3 * gap), 0.0
            # After an overshoot comes a single step, which has no second-order term to lead uphill.
            steps = 1 if halvings else 2
            gap, left = kernels.advance(*model, aim, steps, True, x, state, work)
            # The linear model can overshoot, so shorten a step that raises the true objective.
            for halvings in range(_MAX_HALVINGS + 1):
                evaluate()
                height, shortfall = kernels.measure(layers, values, linear, hessian, x, share, work)
                if height <= ceiling + 1e-14 * abs(ceiling) or halvings == _MAX_HALVINGS:
                    break
                self._point[:] = (self._point + last) / 2
                gap, left = float(share @ state[1]), (1 + left) / 2
            residual, gap = residual * left, max(gap, shortfall)
            # Far out on a loss that decays, steps keep gaining long after the gap has closed.
            settled = last_height - height <= 100 * goal[0]
            if halvings == _MAX_HALVINGS or (gap <= goal[0] and residual <= goal[1] and settled):
                break
        return gap, values
