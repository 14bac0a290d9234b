"""The profile's dual, as a program for the working-set engine."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from rwp._search.search import Moves, MoveSearch
from rwp._solvers.pieces import N_NUMBERS, OFFSET, SCALE, Pieces
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import PILOT_ROUNDS, TOL, Solution, Start, minimize
from rwp.pool.arrivals import MOST_ARRIVALS, Arrivals
from rwp.progress import shows_progress

# Moments are scaled so that an ordinary move changes them by about 1.
_FEASIBILITY = 1e-9
_ROUNDING = 1e-14
_WARM_GAP, _WARM_ROUNDS = 0.03, 60
_PILOT_EQUATIONS = 6


class ProfileProgram:
    """−R(t) = min over λ of  −λᵀt + mean_i max_j (λᵀh_ij − c_ij),  with h_ij = z_j · r(y_i, f_j).

    Each row's pieces are scaled by its weight, so the engine takes plain means.

    Parameters
    ----------
    search : MoveSearch
    Z : ndarray of shape (N, p)
        The z_j, roughly whitened.
    f : ndarray of shape (N,)
        The model's predictions.
    target : ndarray of shape (p,)
        The mean t that h must reach.

    Attributes
    ----------
    unit : float
        h is divided by this, so t and λ are in the units of ``Z · r / unit``.
    own_moments : ndarray of shape (n, p)
        The h_ii, of the moves ``stay``. Their mean is ``own_mean``.
    """

    def __init__(
        self, search: MoveSearch, Z: np.ndarray, f: np.ndarray, target: np.ndarray
    ) -> None:
        self._search, self.Z, self.f = search, Z, f
        self.stay = search.stay()
        sample, residual = search.sample, search.loss.residual
        self.n_rows = n = sample.n_labeled
        own = residual(sample.y, f[sample.labeled])
        others = np.arange(n)[::-1] * len(f) // n
        # No white row is longer than √N. An outlier must not set the scale of the tolerances.
        rows = Z.take(others, axis=0)
        excess = np.sqrt(np.einsum("ij,ij->i", rows, rows) / (4 * len(Z)))
        elsewhere = residual(sample.y, f[others]) / np.maximum(excess, 1.0)
        self.unit = math.sqrt((own.dot(own) + elsewhere.dot(elsewhere)) / (2 * n)) or 1.0
        self.own_moments = Z.take(sample.labeled, axis=0) * (own / self.unit)[:, None]
        self.own_mean = sample.mass.dot(self.own_moments)
        self.linear = -target / self.unit
        self.penalty = np.zeros((Z.shape[1], Z.shape[1]))

    @shows_progress
    def solve(
        self,
        *,
        tol: float,
        max_iter: int,
        near: tuple[np.ndarray, Moves] | None = None,
        stop: Callable[[Solution], bool] | None = None,
    ) -> Solution:
        """Run the engine, from scratch or from a ``near`` multiplier and its moves.

        The profile lies between ``−value`` and ``−plan.bound``.
        """
        stay = self.stay
        shift = -self.linear - self.own_mean
        distance = math.sqrt(shift.dot(shift))
        if distance <= 100 * _ROUNDING:
            plan = Plan(stay, np.ones(self.n_rows), 0.0)
            return Solution(np.zeros_like(shift), 0.0, plan, stay, "optimal")
        if near is not None:
            x, moves = near
            promise = abs(float(x @ shift))

            def misleads(best: Solution) -> bool:
                # The origin's value is 0. From far above that, the way back is a long one.
                return best.value > 1e3 * promise

            found = minimize(
                self,
                Start(x, moves, _WARM_GAP * promise),
                tol=tol,
                max_iter=min(max_iter, _WARM_ROUNDS),
                stop=lambda best: misleads(best) or (stop is not None and stop(best)),
            )
            if found.status != "iteration_limit" and not misleads(found):
                return found
        if (rough := self._from_pilot()) is not None:
            promise = abs(float(rough.dot(shift)))
            start = Start(rough, stay, 0.01 * promise, stiffness=promise)
        else:
            length = self._first_length(distance)
            start = Start(shift * (length / distance), stay, 0.3 * length * distance)
        return minimize(self, start, tol=tol, max_iter=max_iter, stop=stop)

    def _from_pilot(self) -> np.ndarray | None:
        """Return roughly the multiplier at which a few rows shift their mean moment as far."""
        # With more equations, too few of those rows move to pin the multiplier down.
        if len(self.linear) > _PILOT_EQUATIONS or (pilot := self._search.pilot) is None:
            return None
        few = ProfileProgram(pilot, self.Z, self.f, np.zeros(len(self.linear)))
        few.linear = (self.linear + self.own_mean) * (self.unit / few.unit) - few.own_mean
        found = few.solve(tol=TOL, max_iter=PILOT_ROUNDS, stop=lambda best: best.is_within(0.1))
        is_usable = found.value < 0 and found.status in ("stopped", "optimal")
        return found.x * (self.unit / few.unit) if is_usable else None

    def _first_length(self, distance: float) -> float:
        """Guess ‖λ‖ as the size at which moves just long enough begin to pay."""
        near, far = self._search.near_cost, self._search.far_cost
        power = self._search.geometry.power
        step = min(max(distance, (near / far) ** (1 / power)), 1.0)
        return 2.5 * far * step ** (power - 1) / len(self.linear)

    def pieces(self, moves: Moves) -> Pieces:
        weights = self._search.sample.relative_weights[moves.row]
        numbers = np.zeros((N_NUMBERS, len(weights)))
        features, positions, factors = self._moments(moves)
        np.multiply(weights, factors, out=numbers[SCALE])
        np.multiply(weights, -moves.cost, out=numbers[OFFSET])
        return Pieces(moves, moves.row, self.n_rows, features, positions, numbers)

    def _moments(self, moves: Moves) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
        """Return each move's h as a multiple of a row: the rows, which one, and the factor."""
        residual = self._search.loss.residual(moves.label, self.f[moves.column])
        return self.Z, moves.column, residual / self.unit

    def search(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, Moves]:
        weights = self._search.sample.relative_weights
        gains, moves = self._best_moves(x, floor / weights)
        return gains * weights, moves

    def _best_moves(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, Moves]:
        factor = self.Z.dot(x / self.unit)
        gains, moves = self._search.best(self.f, 1.0, floor, factor)
        if self._arrivals is not None and len(moves.row):
            moves = self._arrivals.beside(moves, self.f, 1.0, floor, len(x), factor)
        return gains, moves

    @cached_property
    def _arrivals(self) -> Arrivals | None:
        """Where it pays: with so many equations that a step outweighs a pass over all moves."""
        n_rows, size = self.Z.shape
        pays = size**2 > max(n_rows, 400) and self.n_rows * n_rows <= MOST_ARRIVALS
        return Arrivals(self._search) if pays else None

    def is_unbounded(self, x: np.ndarray, value: float, moves: Moves) -> bool:
        # If no known move is dear enough to explain the value, see whether any plan reaches t.
        small = max(self._search.near_cost, 0.01 * self._search.far_cost)
        if -value <= small or -value <= moves.cost.sum() / self.n_rows:
            return False
        reach = self._search.sample.mass @ self._free_gains(x)
        return bool(-self.linear @ x > reach + 10 * self.resolution(x))

    def _free_gains(self, x: np.ndarray) -> np.ndarray:
        """Return each row's greatest xᵀh, whatever the move costs."""
        return self._search.best(self.f, 0.0, self.own_moments @ x, self.Z @ (x / self.unit))[0]

    def certify(
        self, pieces: Pieces, share: np.ndarray, x: np.ndarray, needed: float = -np.inf
    ) -> Plan:
        moments = pieces.slopes()
        miss = share.dot(moments) / self.n_rows + self.linear
        # A plan that uses outliers sums large moments, which round in proportion.
        worst = np.abs(miss).max() / _FEASIBILITY
        if not (worst <= 1 or worst <= share.dot(np.abs(moments)).max() / self.n_rows):
            return Plan(pieces.moves, share, -np.inf)
        # What is left of the miss is charged at the multiplier.
        cost = float(-pieces.numbers[OFFSET] @ share) / self.n_rows + abs(float(x @ miss))
        return Plan(pieces.moves, share, -cost)

    def lengths(self, x: np.ndarray) -> np.ndarray:
        return np.zeros(len(x)) + math.sqrt(x.dot(x))

    def resolution(self, x: np.ndarray) -> float:
        return _ROUNDING * math.sqrt(x.dot(x))
