"""What a plan proves about a robust fit: no model beats the best ordinary fit to it."""

from typing import NamedTuple

import numpy as np

from rwp._search.search import Moves
from rwp._solvers.newton import WeightedFit, best_constant, fit_weighted
from rwp.losses import Loss

_BUDGET_ROUNDING = 1e-12


def within_budget(
    moves: Moves, share: np.ndarray, row_mass: np.ndarray, radius: float, stay: Moves
) -> tuple[Moves, np.ndarray]:
    """Return the moves that carry mass and their shares, less any that the radius cannot pay."""
    used = share[: len(moves.row)].nonzero()[0]
    moves, share = moves.take(used), share[used]
    costs = share * row_mass[moves.row] * moves.cost
    if not costs.sum() > radius * (1 + _BUDGET_ROUNDING):
        return moves, share
    # Taking the excess from the dearest moves first keeps the plan sparse.
    order = np.argsort(-costs)
    spending = costs[order]
    cuts = np.minimum(np.cumsum(spending[::-1])[::-1] - radius, spending)
    order, cuts = order[cuts > 0], cuts[cuts > 0]
    returned = share[order] * (cuts / spending[: len(cuts)])
    share[order] -= returned
    return moves.join(stay.take(moves.row[order])), np.concatenate([share, returned])


def tangents(
    loss: Loss, y: np.ndarray, anchor: np.ndarray, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a point on each tangent, and its slope. ``spread`` is a large change in a prediction.

    A far anchor would leave its rounding in the tangent's height for good. Where the loss is
    straight, a near point gives the same line.
    """
    slope, reach = loss.derivative(y, anchor), 100 * spread
    if np.abs(anchor - y).max() <= reach:
        return anchor, slope
    near = np.clip(anchor, y - reach, y + reach)
    with np.errstate(all="ignore"):
        return np.where(loss.derivative(y, near) == slope, near, anchor), slope


class MovedSample(NamedTuple):
    """The rows that a plan arrives at. The fit minimises their loss plus θᵀ penalty θ / 2."""

    loss: Loss
    Z: np.ndarray
    y: np.ndarray
    mass: np.ndarray
    penalty: np.ndarray

    def fit(self, theta: np.ndarray, tol: float, needed: float) -> WeightedFit:
        """Take Newton steps from ``theta``, which give up once the value is below ``needed``."""
        return fit_weighted(*self[:4], theta, penalty=self.penalty, tol=tol, needed=needed)

    def bound_by_ridge(self, theta: np.ndarray, has_intercept: bool) -> float:
        """Bound the minimum by the curvature of a diagonal penalty alone. That needs no system."""
        (loss, Z, y, mass, penalty), rank = self, len(theta) - has_intercept
        if has_intercept:  # Nothing penalises it, so its slope must be 0.
            theta = np.append(theta[:-1], best_constant(loss, y, Z[:, :-1] @ theta[:-1], mass))
        f, pull = Z @ theta, penalty @ theta
        gradient = (mass * loss.derivative(y, f)) @ Z + pull
        # This is twice the most that the value can fall, since the penalty is only nearly diagonal.
        excess = gradient[:rank] ** 2 @ (1 / penalty.diagonal()[:rank])
        return float(mass @ loss.value(y, f) + theta @ pull / 2 - excess)

    def bound_by_tangents(
        self, theta: np.ndarray, anchor: np.ndarray, slope: np.ndarray, length: float, most: float
    ) -> float:
        """Bound the minimum by tangents, whose mean should be level but for rounding.

        Its tilt is charged over this ``length`` of θ. Without a penalty, a fall of more than
        ``most`` over that length is no rounding, and may lead far downhill.
        """
        (loss, Z, y, mass, penalty), force = self, self.mass * slope
        value = mass @ loss.value(y, anchor) + force @ (Z @ theta - anchor)
        gradient = force @ Z + penalty @ theta
        tilt = float(np.linalg.norm(gradient)) / length + 1e-300
        if not penalty.any() and tilt * length**2 > most:
            return -np.inf
        step = np.linalg.solve(penalty + tilt * np.eye(len(theta)), gradient)
        return float(value + theta @ penalty @ theta / 2 - gradient @ step)
