"""The paper's smoothed objective and its exact gradient."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_nonnegative, check_positive
from rwp._docs import documented
from rwp._search.search import Moves, MoveSearch
from rwp.costs import CostLike
from rwp.losses import Loss
from rwp.stochastic.moves import AllowedMoves
from rwp.supports import pool_problem

_MOVES_PER_BLOCK = 2**16


@dataclass(frozen=True)
class SmoothedValue:
    """The smoothed objective at one point, and its derivatives."""

    value: float
    coef_gradient: np.ndarray
    intercept_gradient: float
    multiplier_gradient: float


@documented
def smoothed_objective(
    X: ArrayLike,
    y: ArrayLike,
    radius: float,
    *,
    coef: ArrayLike,
    intercept: float = 0.0,
    multiplier: float,
    smoothing: float,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    flip_cost: float = np.inf,
) -> SmoothedValue:
    """Evaluate the mean of the paper's φ_ε, and its gradient, by a pass over all n · N moves.

    It is  λδ + mean_i ε·log Σ_j exp((loss(y_i, θᵀz_j) − λc_ij) / ε),  which exceeds the
    objective of `solve` by between 0 and ε·log(the number of moves open to a row).

    Parameters
    ----------
    {X, y}
    radius : float
        The budget δ.
    {coef}
    intercept : float
    multiplier : float
        λ.
    smoothing : float
        ε, in the units of the loss.
    {loss, cost, flip_cost}

    Returns
    -------
    SmoothedValue
        ``value``, ``coef_gradient``, ``intercept_gradient`` and ``multiplier_gradient``.

    References
    ----------
    {paper}

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [0.5]], [0.0, 1.0, None]
    >>> at = {"coef": [1.0], "multiplier": 0.5}
    >>> [round(smoothed_objective(X, y, 0.1, smoothing=e, **at).value, 3) for e in (0.5, 1e-8)]
    [0.855, 0.55]
    """
    # The intercept is given, so the problem has none to fit.
    problem = pool_problem(X, y, loss=loss, cost=cost, flip_cost=flip_cost, fit_intercept=False)
    sample = problem.sample
    theta = np.append(sample.checked(coef), intercept)
    if not np.isfinite(theta[-1]):
        raise ValueError(f"intercept must be a finite number; got {intercept!r}.")
    program = SmoothedProgram(
        problem.search,
        np.column_stack([sample.X, np.ones(len(sample.X))]),
        check_nonnegative("radius", radius),
        check_positive("smoothing", smoothing),
    )
    value, gradient = program.exact(np.append(theta, check_nonnegative("multiplier", multiplier)))
    return SmoothedValue(value, gradient[:-2], float(gradient[-2]), float(gradient[-1]))


class SmoothedProgram:
    """λδ + mean_i ε·log Σ_j exp((loss(y_i, θᵀz_j) − λc_ij) / ε), a function of x = (θ, λ)."""

    def __init__(self, search: MoveSearch, Z: np.ndarray, radius: float, smoothing: float) -> None:
        self.allowed, self.smoothing = AllowedMoves(search), smoothing
        self._loss, self._Z, self.radius = search.loss, Z, radius

    def exact(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the value and the gradient, from a pass over all moves."""
        counts = self.allowed.counts
        value, gradient = 0.0, np.zeros(len(x))
        size = max(1, _MOVES_PER_BLOCK // counts.max())
        for first in range(0, len(counts), size):
            lengths = counts[first : first + size]
            starts = np.cumsum(lengths) - lengths
            owner = np.repeat(np.arange(len(lengths)), lengths)
            moves = self.allowed.take(first + owner, np.arange(len(owner)) - starts[owner])
            f, gains = self.gains(x, moves)
            top = np.maximum.reduceat(gains, starts)
            weights = np.exp((gains - top[owner]) / self.smoothing)
            totals = np.add.reduceat(weights, starts)
            mass = self.allowed.mass[first : first + size]
            value += float(mass @ (top + self.smoothing * np.log(totals)))
            gradient += self.gradient(moves, f, weights * (mass / totals)[owner])
        gradient[-1] += self.radius
        return value + float(x[-1]) * self.radius, gradient

    def gains(self, x: np.ndarray, moves: Moves) -> tuple[np.ndarray, np.ndarray]:
        """Return each move's prediction, and its loss − λ · cost: −∞ if the cost is infinite."""
        if len(moves.row) > len(self._Z):
            f = (self._Z @ x[:-1])[moves.column]
        else:
            f = self._Z.take(moves.column, axis=0) @ x[:-1]
        charge = np.full(len(f), np.inf)
        np.multiply(x[-1], moves.cost, out=charge, where=moves.cost < np.inf)
        return f, self._loss.value(moves.label, f) - charge

    def gradient(self, moves: Moves, f: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """Return the gradient of Σ mass · gain."""
        slopes = mass * self._loss.derivative(moves.label, f)
        if len(moves.row) > len(self._Z):
            on_theta = np.bincount(moves.column, slopes, len(self._Z)) @ self._Z
        else:
            on_theta = slopes @ self._Z.take(moves.column, axis=0)
        return np.append(on_theta, -mass @ np.where(moves.cost < np.inf, moves.cost, 0.0))
