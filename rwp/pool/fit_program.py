"""The robust fit, as a program for the working-set engine."""

import math
from functools import cached_property

import numpy as np

from rwp._search.compiled import kernel
from rwp._search.search import Moves, MoveSearch
from rwp._solvers.pieces import LABEL, N_NUMBERS, OFFSET, PRICE, SCALE, WEIGHT, Pieces
from rwp._solvers.restricted import Plan
from rwp.data.units import Design
from rwp.pool.arrivals import MOST_ARRIVALS, Arrivals
from rwp.pool.null_model import NullModel
from rwp.pool.plan_bounds import MovedSample, tangents, within_budget
from rwp.pool.wide import few_destinations

_LEVEL = 1e-7  # Of the loss: the most that a plan of tangents may fall over the length of θ.


class FitProgram:
    """min over θ, λ ≥ 0 of  λδ + mean_i max_j (loss(y_i, θᵀz_j) − λc_ij) + ridge/2 · ‖coef‖².

    Each row's pieces are scaled by its weight, so the engine takes plain means.

    Attributes
    ----------
    null : ndarray of shape (p + 1,)
        The best model without coefficients, at λ = 0, where its objective is ``null_value``
        unless labels may flip.
    is_curved : bool
        Whether the pieces are the loss itself, and not its tangents.
    """

    def __init__(self, search: MoveSearch, design: Design, radius: float, ridge: float) -> None:
        self.move_search, self.design, self.ridge = search, design, ridge
        self.sample, self.loss = sample, loss = search.sample, search.loss
        y, size = sample.y, design.Z.shape[1] + 1
        self.n_rows, self._weights = len(y), sample.relative_weights
        self.newton_tol = 1e-11
        self.penalty = np.zeros((size, size))
        self.penalty[:-1, :-1] = design.penalty(ridge)
        self._destinations = few_destinations(sample, design.Z, self.penalty)
        self.null = np.zeros(size)
        self.baseline = baseline = NullModel(loss, y, sample.mass, design.has_intercept)
        self.null[-2:-1], self.null_value = baseline.constant, baseline.value
        self.scale = baseline.scale
        # Newton steps are blind where a loss is straight, as Huber's is for a widely spread y.
        self._suits_newton = (loss.has_curvature or loss.differentiable) and bool(
            np.count_nonzero(loss.curvature(y, np.full(len(y), baseline.constant)) > 0)
            > 0.3 * len(y)
        )
        self._idle_loss = float(loss.value(np.ones(1), np.zeros(1))[0])
        self.move_to(radius)

    def move_to(self, radius: float) -> None:
        """Change the radius."""
        search = self.move_search
        radius = radius if radius < 1e100 * search.far_cost else np.inf  # Its square must exist.
        self.radius, self.is_curved = radius, self._suits_newton
        self.linear = np.zeros(len(self.null))
        self.linear[-1] = radius if radius < np.inf else 0.0
        reach = min(max(radius, search.near_cost), search.far_cost) / search.far_cost
        # λδ never exceeds the null value, and λ is near the loss that a unit of cost can buy.
        typical_cost = 0.5 * search.far_cost * reach ** (1 - 1 / search.geometry.power)
        self.typical_multiplier = self.scale / max(typical_cost, 3 * self.linear[-1])

    @cached_property
    def stay(self) -> Moves:
        """The moves that go nowhere, each anchored at its label if the loss is low there."""
        stay = self.move_search.stay()
        if self.loss.is_tame:
            return stay
        y, constant = stay.label, np.full(self.n_rows, self.baseline.constant)
        with np.errstate(all="ignore"):
            is_low = self.loss.value(y, y) <= self.loss.value(y, constant)
        return stay._replace(anchor=np.where(is_low, y, constant))

    def pieces(self, moves: Moves) -> Pieces:
        """Return loss(y, θᵀz) − λc for x = (θ, λ), and one more row that keeps λ non-negative.

        That row is max(0, −2nδλ): below λ = 0 it outweighs the λδ of the objective.
        """
        n, size = self.n_rows, len(moves.row) + 2
        places, numbers = np.empty((2, size), np.intp), np.empty((N_NUMBERS, size))
        # At an infinite radius moves are free, and λ plays no part.
        price, barrier = (-1.0, -2 * n * self.radius) if self.radius < np.inf else (0.0, 0.0)
        idle = -self._idle_loss if self.is_curved else 0.0
        _list_pieces(moves[:4], self._weights, price, idle, places, numbers)
        numbers[PRICE, -1] = barrier
        if not self.is_curved:
            # Tangents at the anchors lie below a convex loss, and the search adds another wherever
            # one falls short. So kinks need no special treatment.
            anchor, slope = tangents(self.loss, moves.label, moves.anchor, self.baseline.spread)
            weights, heights = numbers[WEIGHT, :-2], self.loss.value(moves.label, anchor)
            numbers[OFFSET, :-2] = weights * (heights - slope * anchor)
            numbers[SCALE, :-2] = weights * slope
        loss = self.loss if self.is_curved else None
        if self._destinations and (few := self._destinations.among(places[1])):
            return Pieces(moves, places[0], n + 1, *few, numbers, loss, has_few_features=True)
        return Pieces(moves, places[0], n + 1, self.design.Z, places[1], numbers, loss)

    def search(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, Moves]:
        f = self.design.Z.dot(x[:-1])
        if not self.loss.is_tame:  # Where it overflows, a tangent would be of no use.
            f = np.clip(f, *self.baseline.limits)
        gains, moves = self._best_moves(f, max(float(x[-1]), 0.0), floor / self._weights)
        return gains * self._weights, moves

    @cached_property
    def _arrivals(self) -> Arrivals | None:
        """Where it pays: in a wide fit, whose steps cost more than a pass over all moves."""
        n, (n_rows, size) = self.n_rows, self.design.Z.shape
        pays = size > 0.75 * n and size**2 > 2 * n_rows and n * n_rows <= MOST_ARRIVALS
        return Arrivals(self.move_search) if pays else None

    def _best_moves(
        self, f: np.ndarray, multiplier: float, floor: np.ndarray
    ) -> tuple[np.ndarray, Moves]:
        if self.radius > 0:
            gains, moves = self.move_search.best(f, multiplier, floor)
            if self._arrivals is not None and len(moves.row):
                most = self._destinations.room() if self._destinations else len(self.linear) // 2
                moves = self._arrivals.beside(moves, f, multiplier, floor, most)
            return gains, moves
        stay = self.move_search.stay()
        stay = stay._replace(anchor=f[stay.column])
        return np.maximum(self.loss.value(stay.label, stay.anchor), floor), stay

    def is_unbounded(self, x: np.ndarray, value: float, moves: Moves) -> bool:
        return False

    def certify(
        self, pieces: Pieces, share: np.ndarray, x: np.ndarray, needed: float = -np.inf
    ) -> Plan:
        mass, loss = self.sample.mass, self.loss
        moves, share = within_budget(pieces.moves, share, mass, self.radius, self.stay)
        Z, penalty = self.design.Z.take(moves.column, axis=0), self.penalty[:-1, :-1]
        moved = MovedSample(loss, Z, moves.label, share * mass[moves.row], penalty)
        return Plan(moves, share, max(self._bound(moved, moves.anchor, x, needed), loss.least))

    def _bound(self, moved: MovedSample, anchor: np.ndarray, x: np.ndarray, needed: float) -> float:
        theta, loss = x[:-1], self.loss
        if self.is_curved and loss.has_curvature:
            if self._destinations and self.ridge and needed > -np.inf:
                bound = moved.bound_by_ridge(theta, self.design.has_intercept)
                if bound >= needed:
                    return bound
            return moved.fit(theta, self.newton_tol, needed).lower
        if self.is_curved:
            # Finite differences may straddle a kink. They guide the steps, but prove nothing.
            theta = moved.fit(theta, 0.0, needed).theta
            anchor = moved.Z @ theta
        lines = tangents(loss, moved.y, anchor, self.baseline.spread)
        bound = moved.bound_by_tangents(theta, *lines, self.lengths(x)[0], _LEVEL * self.scale)
        if loss.has_curvature and bound > -np.inf:
            # A slight tilt can lead far. If Newton steps find that it does, their bound stands.
            fit = moved.fit(theta, self.newton_tol, max(needed, bound - _LEVEL * self.scale))
            return bound if fit.value >= bound - 1e-14 * self.scale else fit.lower
        return bound

    def lengths(self, x: np.ndarray) -> np.ndarray:
        theta, lengths = x[:-1], np.empty(len(x))
        lengths[:] = max(self.baseline.spread, math.sqrt(theta.dot(theta)))
        lengths[-1] = max(x[-1], 0.1 * self.typical_multiplier)
        return lengths

    def resolution(self, x: np.ndarray) -> float:
        exact = self.is_curved and self.loss.has_curvature
        return (1e-14 if exact else 1e-11) * self.scale


@kernel
def _list_pieces(
    moves: tuple[np.ndarray, ...],
    row_weights: np.ndarray,
    price: float,
    idle: float,
    places: np.ndarray,
    numbers: np.ndarray,
) -> None:
    """Write the moves' pieces, then two in a row of their own that predict 0 and cost nothing."""
    rows, columns, costs, labels = moves
    for k in range(places.shape[1]):
        is_move = k < len(rows)
        weight = row_weights[rows[k]] if is_move else 1.0
        places[0, k] = rows[k] if is_move else len(row_weights)
        places[1, k] = columns[k if is_move else 0]
        numbers[LABEL, k], numbers[WEIGHT, k] = labels[k] if is_move else 1.0, weight
        numbers[SCALE, k], numbers[OFFSET, k] = (1.0, 0.0) if is_move else (0.0, idle)
        numbers[PRICE, k] = price * weight * costs[k] if is_move else 0.0
