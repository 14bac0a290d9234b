"""The robust fit, as a program for the working-set engine."""

from collections.abc import Callable

import numpy as np

from rwp.solvers.interior_point import weighted_gram
from rwp.solvers.newton import best_constant, fit_weighted
from rwp.solvers.restricted import Pieces, Plan
from rwp.solvers.working_set import Solution, minimize
from rwp.transport.losses import Loss
from rwp.transport.search import Moves, MoveSearch
from rwp.transport.units import Design

_BUDGET_ROUNDING = 1e-12


class LossPieces:
    """Pieces loss(y, θᵀz) − λc of x = (θ, λ), and one more row that keeps λ non-negative.

    That row is max(0, −2nδλ): below λ = 0 it outweighs the λδ of the objective.
    """

    curved = True

    def __init__(self, moves: Moves, Z: np.ndarray, loss: Loss, n: int, radius: float) -> None:
        self.moves = moves
        self.row, self.n_rows = np.concatenate([moves.row, [n, n]]), n + 1
        self._loss, self._label = loss, np.concatenate([moves.label, [1.0, 1.0]])
        self._cost = np.concatenate([moves.cost, [0.0, 2 * n * radius]])
        if radius == np.inf:  # Moves are free, and λ plays no part.
            self._cost[:] = 0.0
        # The last row and the last two columns stay 0, so results need no padding.
        self._Z = np.zeros((Z.shape[1] + 1, len(self.row)))
        self._Z[:-1, :-2] = Z.take(moves.column, axis=0).T

    def values(self, x: np.ndarray) -> np.ndarray:
        losses = self._loss.value(self._label, x @ self._Z)
        losses[-2:] = 0.0
        return losses - x[-1] * self._cost

    def derivatives(self, x: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        f = x @ self._Z
        slopes = self._Z * self._loss.derivative(self._label, f)
        slopes[-1] = -self._cost
        return slopes, weighted_gram(self._Z, share * self._loss.curvature(self._label, f))


class FitProgram:
    """min over θ, λ ≥ 0 of  λδ + mean_i max_j (loss(y_i, θᵀz_j) − λc_ij) + ridge/2 · ‖coef‖².

    Attributes
    ----------
    null : ndarray of shape (p + 1,)
        The best model without coefficients, at λ = 0, where its objective is ``null_value``.
    """

    def __init__(self, search: MoveSearch, design: Design, radius: float, ridge: float) -> None:
        self._search, self._Z, self._loss = search, design.Z, search.loss
        y, size = search.sample.y, design.Z.shape[1] + 1
        self.n_rows = len(y)
        self._radius = radius
        self.linear = np.zeros(size)
        self.linear[-1] = radius if radius < np.inf else 0.0
        self.penalty = np.zeros((size, size))
        self.penalty[:-1, :-1] = design.penalty(ridge)
        self.null = np.zeros(size)
        constant = best_constant(self._loss, y) if design.has_intercept else 0.0
        self.null[-2:-1] = constant
        self.null_value = float(self._loss.value(y, np.full(len(y), constant)).mean())
        self._spread = (
            1.0 if self._loss.classification else float(np.sqrt(np.mean((y - constant) ** 2)))
        )
        reach = np.clip(radius, search.near_cost, search.far_cost) / search.far_cost
        # λδ never exceeds the null value, and λ is near the loss that a unit of cost can buy.
        typical_cost = 0.5 * search.far_cost * reach ** (1 - 1 / search.power)
        self._typical_price = self.null_value / max(typical_cost, 3 * self.linear[-1])

    def solve(
        self,
        *,
        tol: float,
        max_iter: int,
        start: np.ndarray | None = None,
        moves: Moves | None = None,
        gap: float | None = None,
        stop: Callable[[Solution], bool] | None = None,
    ) -> Solution:
        """Run the engine, from scratch or from the ``start`` and ``moves`` of a nearby problem."""
        start = self._first_guess() if start is None else start
        moves = self._search.stay() if moves is None else moves
        gap = 0.3 * self.null_value if gap is None else gap
        return minimize(self, start, moves, gap=gap, tol=tol, max_iter=max_iter, stop=stop)

    def _first_guess(self) -> np.ndarray:
        """Take one Newton step from the null model, as if the labeled rows were white too."""
        sample = self._search.sample
        Z, x = self._Z[sample.labeled], self.null.copy()
        f = Z @ x[:-1]
        stiffness = self._loss.curvature(sample.y, f).mean() * (1 + Z.shape[1] / self.n_rows)
        gradient = self._loss.derivative(sample.y, f) @ Z / self.n_rows
        x[:-1] -= 0.6 * gradient / (stiffness + self.penalty.diagonal()[:-1])
        x[-1] = self._typical_price if self._radius < np.inf else 0.0
        return x

    def pieces(self, moves: Moves) -> LossPieces:
        return LossPieces(moves, self._Z, self._loss, self.n_rows, self._radius)

    def search(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, Moves]:
        return self._search.best(self._Z @ x[:-1], max(float(x[-1]), 0.0), floor)

    def is_unbounded(self, x: np.ndarray, value: float, moves: Moves) -> bool:
        return False

    def certify(self, pieces: Pieces, share: np.ndarray, x: np.ndarray) -> Plan:
        moves, share = pieces.moves, share[: len(pieces.moves.row)]
        spent = float(share @ moves.cost) / self.n_rows
        if spent > self._radius * (1 + _BUDGET_ROUNDING):
            kept = self._radius / spent
            moves = moves.join(self._search.stay())
            share = np.concatenate([kept * share, np.full(self.n_rows, 1 - kept)])
        Z, mass, penalty = self._Z[moves.column], share / self.n_rows, self.penalty[:-1, :-1]
        fit = fit_weighted(self._loss, Z, moves.label, mass, x[:-1], penalty=penalty, tol=1e-11)
        return Plan(moves, share, max(fit.lower, 0.0))

    def lengths(self, x: np.ndarray) -> np.ndarray:
        lengths = np.full(len(x), max(self._spread, float(np.sqrt(x[:-1] @ x[:-1]))))
        lengths[-1] = max(x[-1], 0.1 * self._typical_price)
        return lengths

    def resolution(self, x: np.ndarray) -> float:
        return 1e-14 * self.null_value
