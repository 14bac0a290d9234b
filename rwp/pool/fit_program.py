"""The robust fit, as a program for the working-set engine."""

import math
from functools import cached_property, partial

import numpy as np

from rwp._search.compiled import kernel
from rwp._search.search import Moves, MoveSearch
from rwp._solvers.newton import best_constant, fit_weighted
from rwp._solvers.pieces import LABEL, N_NUMBERS, OFFSET, PRICE, SCALE, WEIGHT, Pieces
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import PILOT_ROUNDS, TOL, Solution, minimize
from rwp.data.units import Design
from rwp.pool.arrivals import MOST_ARRIVALS, Arrivals
from rwp.pool.null_model import Erasure, NullModel
from rwp.pool.wide import few_destinations

_BUDGET_ROUNDING = 1e-12
_LEVEL = 1e-7  # Of the loss: the most that a plan of tangents may fall over the length of θ.


class FitProgram:
    """min over θ, λ ≥ 0 of  λδ + mean_i max_j (loss(y_i, θᵀz_j) − λc_ij) + ridge/2 · ‖coef‖².

    Each row's pieces are scaled by its weight, so the engine takes plain means.

    Attributes
    ----------
    null : ndarray of shape (p + 1,)
        The best model without coefficients, at λ = 0, where its objective is ``null_value``
        unless labels may flip.
    """

    def __init__(
        self,
        search: MoveSearch,
        design: Design,
        radius: float,
        ridge: float,
        erasure: Erasure | None = None,
    ) -> None:
        self._search, self._Z, self._loss = search, design.Z, search.loss
        y, size = search.sample.y, design.Z.shape[1] + 1
        self.n_rows, self._weights = len(y), search.sample.relative_weights
        self._newton_tol = 1e-11
        self.penalty = np.zeros((size, size))
        self.penalty[:-1, :-1] = design.penalty(ridge)
        self._destinations = few_destinations(search.sample, design.Z, self.penalty)
        self.null = np.zeros(size)
        self._baseline = baseline = NullModel(
            self._loss, y, search.sample.mass, design.has_intercept
        )
        self.null[-2:-1], self.null_value = baseline.constant, baseline.value
        self.scale, self._spread = baseline.scale, baseline.spread
        # Newton steps are blind where a loss is straight, as Huber's is for a widely spread y.
        self._suits_newton = (self._loss.has_curvature or self._loss.differentiable) and bool(
            np.mean(self._loss.curvature(y, np.full(len(y), baseline.constant)) > 0) > 0.3
        )
        self._idle_loss = float(self._loss.value(np.ones(1), np.zeros(1))[0])
        self._design, self._ridge, self.erasure = design, ridge, erasure
        self._earlier: list[tuple[float, Solution]] = []
        self.move_to(radius)

    def move_to(self, radius: float) -> None:
        """Change the radius. `solve` then starts from its solutions at the last ones."""
        search = self._search
        radius = radius if radius < 1e100 * search.far_cost else np.inf  # Its square must exist.
        self._radius, self._curved = radius, self._suits_newton
        self.linear = np.zeros(len(self.null))
        self.linear[-1] = radius if radius < np.inf else 0.0
        reach = min(max(radius, search.near_cost), search.far_cost) / search.far_cost
        # λδ never exceeds the null value, and λ is near the loss that a unit of cost can buy.
        typical_cost = 0.5 * search.far_cost * reach ** (1 - 1 / search.geometry.power)
        self._typical_multiplier = self.scale / max(typical_cost, 3 * self.linear[-1])

    @np.errstate(over="ignore", invalid="ignore")  # A step that overflows is shortened.
    def solve(self, *, tol: float, max_iter: int) -> Solution:
        """Run the engine, from the solutions at near radii if there are any."""
        self._newton_tol, found, erasure = tol / 10, None, self.erasure
        if erasure and self._radius >= erasure.radius:
            moves, share, _ = erasure.plan
            plan = self.certify(self.pieces(moves), share, self.null)
            if abs(self.null_value - plan.bound) <= tol * abs(self.null_value):
                return Solution(self.null, self.null_value, plan, moves, "optimal", 1, is_thin=True)
        if self._earlier and 0.1 < self._radius / self._earlier[-1][0] < 10:
            found = self._run(*self._prediction(), tol, max_iter, warm=True)
        elif erasure and self._curved and 0.3 < self._radius / erasure.radius < 1:
            found = self._run(*self._near_null(erasure), tol, max_iter)
        if found is None or found.status != "optimal":
            found, self._earlier = self._solve_from_scratch(tol, max_iter), []
        # At the null model the budget is not all spent, so λ says nothing about other radii.
        binds = found.x[-1] * self.linear[-1] > 100 * tol * abs(found.value)
        self._earlier = [*self._earlier[-1:], (self._radius, found)] if binds else []
        return found

    def _prediction(self) -> tuple[np.ndarray, Moves, float]:
        """Return a start, its moves and its likely error, from the last one or two solutions."""
        (before, older), (radius, last) = self._earlier[0], self._earlier[-1]
        start, change = last.x.copy(), math.log(self._radius / radius)
        if before != radius:
            ahead = min(max(change / math.log(radius / before), -1.0), 1.0)
            start = start + ahead * (start - older.x)
            start[-1] = last.x[-1] * min(max(last.x[-1] / older.x[-1], 0.5), 2.0) ** ahead
        elif self.null_value - last.value < 1e-4 * self.scale:  # By the null model λ is about 0.
            start[-1] = max(start[-1], -change * self._typical_multiplier)
        else:  # The loss rises like the distance moved.
            start[-1] *= math.exp(change * (1 / self._search.geometry.power - 1))
        # The moves that were far from best would only slow each step.
        pieces = self.pieces(last.working_set)
        slack, most = pieces.slacks(last.x), int(2.5 * (self.n_rows + len(start)))
        limit = np.partition(slack, most)[most] if most < len(slack) else np.inf
        close = (slack <= min(limit, 0.3 * abs(last.value))) | (pieces.moves.cost == 0)
        gap = 0.1 * change**2 * last.x[-1] * radius + 1e-4 * self.scale
        return start, pieces.moves.take(np.flatnonzero(close)), gap

    def _near_null(self, erasure: Erasure) -> tuple[np.ndarray, Moves, float]:
        """Return the best start against the erasing plan, along the line by which the path ends."""
        (moves, share, _), sample = erasure.plan, self._search.sample
        line = np.zeros(len(self.null))
        rank = self._design.basis.shape[1]
        line[:rank], line[-1] = np.linalg.lstsq(self._design.basis, erasure.direction)[0], 1.0
        line[rank:-1] = -sample.mass @ (self._Z[sample.labeled] @ line[:-1])
        level = np.full(len(share), self._baseline.constant)
        bends = share * sample.mass[moves.row] * self._loss.curvature(moves.label, level)
        stiffness = bends @ (self._Z[moves.column] @ line[:-1]) ** 2 + line @ self.penalty @ line
        step = (erasure.radius - self._radius) / stiffness
        known = self._stay().join(moves.take(moves.cost.nonzero()[0]))
        return self.null + 0.6 * step * line, known, 0.1 * step**2 * stiffness

    def _solve_from_scratch(self, tol: float, max_iter: int) -> Solution:
        start, gap, stiffness = self._from_pilot() or (self._first_guess(), 0.3 * self.scale, 0.0)
        found = self._run(start, self._stay(), gap, tol, max_iter, stiffness=stiffness)
        if found.status != "stopped":
            return found
        # Tangents are slower than Newton steps, but no shape of the loss can mislead them.
        self._curved, first, gap = False, found, 0.01 * abs(found.value)
        found = self._run(first.x, first.working_set, gap, tol, max(max_iter - first.n_iter, 1))
        found.n_iter += first.n_iter
        if found.status != "optimal" and found.plan.bound < first.plan.bound <= found.value:
            found.plan = first.plan
        return found

    def _from_pilot(self) -> tuple[np.ndarray, float, float] | None:
        """Return a rough fit to a few of very many rows, its likely error, and a proximal weight."""
        suits = self._curved and self._loss.is_tame and 0 < self._radius < np.inf
        if not suits or (pilot := self._search.pilot) is None:
            return None
        few = FitProgram(pilot, self._design, self._radius, self._ridge)
        run = partial(minimize, few, few._first_guess(), few._stay(), gap=0.3 * few.scale, tol=TOL)
        found = run(max_iter=PILOT_ROUNDS, stop=lambda best: best.is_within(1e-3))
        error = len(found.x) / few.n_rows * abs(found.value) + found.error_estimate
        is_usable = found.status != "iteration_limit" and found.x[-1] > 0 < error < 0.3 * self.scale
        return (found.x, error, 0.3 * abs(found.value)) if is_usable else None

    def _run(
        self,
        start: np.ndarray,
        moves: Moves,
        gap: float,
        tol: float,
        max_iter: int,
        warm: bool = False,
        stiffness: float = 0.0,
    ) -> Solution:
        """Run the engine. It stops early if Newton steps make no headway."""
        values: list[float] = []
        # Rounds without gain are normal with heavy tails, and more so for a loss that only decays.
        patience = 30 if self._loss.attains_minimum else 60

        def has_stalled(best: Solution) -> bool:
            values.append(best.value)
            idle = len(values) > patience and best.value > values[-patience] - tol * abs(best.value)
            return self._curved and (idle or best.n_stalls > 2)

        run = partial(minimize, self, start, moves, gap=gap, tol=tol, max_iter=max_iter)
        return run(stop=has_stalled, warm=warm, stiffness=stiffness)

    def _stay(self) -> Moves:
        """Return the moves that go nowhere, each anchored at its label if the loss is low there."""
        stay = self._search.stay()
        if self._loss.is_tame:
            return stay
        y, constant = stay.label, np.full(self.n_rows, self._baseline.constant)
        with np.errstate(all="ignore"):
            is_low = self._loss.value(y, y) <= self._loss.value(y, constant)
        return stay._replace(anchor=np.where(is_low, y, constant))

    def _first_guess(self) -> np.ndarray:
        """Take one Newton step from the null model, as if the labeled rows were white too."""
        sample = self._search.sample
        Z, x = self._Z[sample.labeled], self.null.copy()
        f = Z @ x[:-1]
        slope = self._weights * self._loss.derivative(sample.y, f)
        stiffness = self._loss.curvature(sample.y, f).mean() if self._curved else 0.0
        stiffness = max(stiffness, 0.3 * self.scale / self._spread**2) * (
            1 + Z.shape[1] / self.n_rows
        )
        # No row of white features is longer than this. An outlier must not set the step's length.
        longest = len(self._Z) + 1
        gradient = slope / np.maximum(np.einsum("ij,ij->i", Z, Z) / longest, 1.0) @ Z / self.n_rows
        step = 0.6 * gradient / (stiffness + self.penalty.diagonal()[:-1])
        if not self._loss.is_tame:  # It may be exponential, and then no row may be far out.
            step /= max(np.abs(self._Z @ step).max(initial=0.0) / (3 * self._spread), 1.0)
        x[:-1] -= step
        x[-1] = self._typical_multiplier if 0 < self._radius < np.inf else 0.0
        return x

    def pieces(self, moves: Moves) -> Pieces:
        """Return loss(y, θᵀz) − λc for x = (θ, λ), and one more row that keeps λ non-negative.

        That row is max(0, −2nδλ): below λ = 0 it outweighs the λδ of the objective.
        """
        n, size = self.n_rows, len(moves.row) + 2
        places, numbers = np.empty((2, size), np.intp), np.empty((N_NUMBERS, size))
        # At an infinite radius moves are free, and λ plays no part.
        price, barrier = (-1.0, -2 * n * self._radius) if self._radius < np.inf else (0.0, 0.0)
        idle = -self._idle_loss if self._curved else 0.0
        _list_pieces(moves[:4], self._weights, price, idle, places, numbers)
        numbers[PRICE, -1] = barrier
        if not self._curved:
            # Tangents at the anchors lie below a convex loss, and the search adds another wherever
            # one falls short. So kinks need no special treatment.
            anchor, slope = self._tangents(moves.label, moves.anchor)
            weights, heights = numbers[WEIGHT, :-2], self._loss.value(moves.label, anchor)
            numbers[OFFSET, :-2] = weights * (heights - slope * anchor)
            numbers[SCALE, :-2] = weights * slope
        loss = self._loss if self._curved else None
        if self._destinations and (few := self._destinations.among(places[1])):
            return Pieces(moves, places[0], n + 1, *few, numbers, loss, has_few_features=True)
        return Pieces(moves, places[0], n + 1, self._Z, places[1], numbers, loss)

    def _tangents(self, y: np.ndarray, anchor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a point on each tangent, and its slope.

        A far anchor would leave its rounding in the tangent's height for good. Where the loss is
        straight, a near point gives the same line.
        """
        slope, reach = self._loss.derivative(y, anchor), 100 * self._spread
        if np.abs(anchor - y).max() <= reach:
            return anchor, slope
        near = np.clip(anchor, y - reach, y + reach)
        with np.errstate(all="ignore"):
            return np.where(self._loss.derivative(y, near) == slope, near, anchor), slope

    def search(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, Moves]:
        f = self._Z @ x[:-1]
        if not self._loss.is_tame:  # Where it overflows, a tangent would be of no use.
            f = np.clip(f, *self._baseline.limits)
        gains, moves = self._best_moves(f, max(float(x[-1]), 0.0), floor / self._weights)
        return gains * self._weights, moves

    @cached_property
    def _arrivals(self) -> Arrivals | None:
        """Where it pays: in a wide fit, whose steps cost more than a pass over all moves."""
        n, (n_rows, size) = self.n_rows, self._Z.shape
        pays = size > 0.75 * n and size**2 > 2 * n_rows and n * n_rows <= MOST_ARRIVALS
        return Arrivals(self._search) if pays else None

    def _best_moves(
        self, f: np.ndarray, multiplier: float, floor: np.ndarray
    ) -> tuple[np.ndarray, Moves]:
        if self._radius > 0:
            gains, moves = self._search.best(f, multiplier, floor)
            if self._arrivals is not None and len(moves.row):
                most = self._destinations.room() if self._destinations else len(self.linear) // 2
                moves = self._arrivals.beside(moves, f, multiplier, floor, most)
            return gains, moves
        stay = self._search.stay()
        stay = stay._replace(anchor=f[stay.column])
        return np.maximum(self._loss.value(stay.label, stay.anchor), floor), stay

    def is_unbounded(self, x: np.ndarray, value: float, moves: Moves) -> bool:
        return False

    def certify(
        self, pieces: Pieces, share: np.ndarray, x: np.ndarray, needed: float = -np.inf
    ) -> Plan:
        used = share[: len(pieces.moves.row)].nonzero()[0]
        moves, share = pieces.moves.take(used), share[used]
        costs = share * self._weights[moves.row] * moves.cost / self.n_rows
        spent = float(costs.sum())
        if spent > self._radius * (1 + _BUDGET_ROUNDING):
            # Taking the excess from the dearest moves first keeps the plan sparse.
            order = np.argsort(-costs)
            spending = costs[order]
            cuts = np.minimum(np.cumsum(spending[::-1])[::-1] - self._radius, spending)
            order, cuts = order[cuts > 0], cuts[cuts > 0]
            returned = share[order] * (cuts / spending[: len(cuts)])
            moves = moves.join(self._stay().take(moves.row[order]))
            share = np.concatenate([share, returned])
            share[order] -= returned
        Z, penalty = self._Z[moves.column], self.penalty[:-1, :-1]
        mass = share * self._weights[moves.row] / self.n_rows
        theta, loss, anchor = x[:-1], self._loss, moves.anchor
        if self._curved and self._destinations and self._ridge and loss.has_curvature:
            bound = self._bound_by_ridge(Z, moves.label, mass, theta)
            if bound >= needed > -np.inf:
                return Plan(moves, share, bound)
        if self._curved:
            tol = self._newton_tol if loss.has_curvature else 0.0
            fit = fit_weighted(
                loss, Z, moves.label, mass, theta, penalty=penalty, tol=tol, needed=needed
            )
            if loss.has_curvature:
                return Plan(moves, share, max(fit.lower, loss.least))
            # Finite differences may straddle a kink. They guide the steps, but prove nothing.
            theta, anchor = fit.theta, Z @ fit.theta
        anchor, slope = self._tangents(moves.label, anchor)
        slope = mass * slope
        value = mass @ loss.value(moves.label, anchor) + slope @ (Z @ theta - anchor)
        gradient = slope @ Z + penalty @ theta
        # The tangents' mean is level only to rounding. Charge for the tilt over the length of θ.
        tilt = float(np.linalg.norm(gradient)) / self.lengths(x)[0] + 1e-300
        if not penalty.any() and tilt * self.lengths(x)[0] ** 2 > _LEVEL * self.scale:
            return Plan(moves, share, loss.least)  # This is no rounding, and may lead far downhill.
        stiffness = penalty + tilt * np.eye(len(theta))
        bound = (
            value + theta @ penalty @ theta / 2 - gradient @ np.linalg.solve(stiffness, gradient)
        )
        return Plan(moves, share, max(float(bound), loss.least))

    def _bound_by_ridge(
        self, Z: np.ndarray, y: np.ndarray, mass: np.ndarray, theta: np.ndarray
    ) -> float:
        """Bound the best fit to a plan by the curvature of a diagonal ridge, with no Newton step."""
        theta, rank, loss = theta.copy(), self._design.basis.shape[1], self._loss
        if self._design.has_intercept:  # Nothing penalises it, so its slope must be 0.
            theta[-1] = best_constant(loss, y, Z[:, :-1] @ theta[:-1], mass)
        f, pull = Z @ theta, self.penalty[:-1, :-1] @ theta
        gradient = (mass * loss.derivative(y, f)) @ Z + pull
        excess = gradient[:rank] ** 2 @ (1 / self.penalty.diagonal()[:rank])
        return float(mass @ loss.value(y, f) + theta @ pull / 2 - excess)

    def lengths(self, x: np.ndarray) -> np.ndarray:
        theta, lengths = x[:-1], np.empty(len(x))
        lengths[:] = max(self._spread, math.sqrt(theta.dot(theta)))
        lengths[-1] = max(x[-1], 0.1 * self._typical_multiplier)
        return lengths

    def resolution(self, x: np.ndarray) -> float:
        exact = self._curved and self._loss.has_curvature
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
