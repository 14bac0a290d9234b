"""The ordinary fit of a smooth loss to weighted rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rwp._solvers.line_search import backtrack
from rwp._solvers.positive import solve_positive
from rwp.losses import Loss

_MAX_STEPS, _MAX_HALVINGS = 200, 60
# Curvature, relative to the value, below which a direction counts as flat.
_FLAT = 1e-13


class WeightedFit(NamedTuple):
    """The model, its objective, a lower bound on every model's, and the last Newton step."""

    theta: np.ndarray
    value: float
    lower: float
    step: np.ndarray


@np.errstate(over="ignore", invalid="ignore")  # A step that overflows is shortened.
def fit_weighted(
    loss: Loss,
    Z: np.ndarray,
    y: np.ndarray,
    mass: np.ndarray,
    start: np.ndarray,
    *,
    penalty: np.ndarray | None = None,
    offset: np.ndarray | float = 0.0,
    tol: float = 1e-22,
    needed: float = -np.inf,
) -> WeightedFit:
    """Minimise Σ mass · loss(y, Zθ + offset) + θᵀ penalty θ / 2 by damped Newton steps.

    ``Z`` should be roughly whitened. The bound is the value less the squared Newton decrement:
    twice the true excess for a quadratic, and exact for a loss that decays exponentially.
    It is −∞ unless that decrement falls to ``tol`` times the value, or to rounding. The fit
    gives up once the value is below ``needed``.
    """
    penalty = np.zeros((len(start), len(start))) if penalty is None else penalty

    def evaluate(theta: np.ndarray) -> tuple[np.ndarray, float]:
        f = Z.dot(theta) + offset
        return f, float(mass.dot(loss.value(y, f))) + float(penalty.dot(theta).dot(theta)) / 2

    def armijo(length: float) -> tuple[np.ndarray, np.ndarray, float] | None:
        f, lower = evaluate(moved := theta + length * step)
        return (moved, f, lower) if lower < value - 0.1 * length * decrement else None

    theta = start
    f, value = evaluate(theta)
    for _ in range(_MAX_STEPS):
        slope = loss.derivative(y, f)
        force = mass * slope
        gradient = force.dot(Z) + penalty.dot(theta)
        curvature = mass * loss.curvature(y, f)
        hessian = (Z.T * curvature).dot(Z)
        hessian += penalty
        size = float(curvature.sum()) + float(force.dot(slope)) / (abs(value) + 1e-300)
        diagonal = hessian.reshape(-1)[:: len(theta) + 1]
        diagonal += 1e-14 * diagonal + (_FLAT * size + 1e-300)
        step = solve_positive(hessian, -gradient)
        decrement = abs(float(gradient.dot(step)))
        if decrement <= tol * abs(value):
            return WeightedFit(theta, value, value - decrement, step)
        if decrement <= 1e-13 * abs(value):  # Too small a gain for the line search to see.
            return WeightedFit(theta + step, value, value - decrement, step)
        if (trial := backtrack(armijo, _MAX_HALVINGS)) is None:
            return WeightedFit(theta, value, value - 2 * decrement, step)
        theta, f, value = trial
        if value < needed:
            break
    return WeightedFit(theta, value, -np.inf, step)


def separated_rows(loss: Loss, Z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return which rows' margins grow without end as the unpenalised loss is minimised.

    Near a true minimum Newton steps vanish. Along a separating direction each one still adds
    about 1 to the margins, however little it gains.
    """
    if not (side := loss.falling_side(y)).any() or Z.shape[1] == 0:
        return np.zeros(len(y), dtype=bool)
    mass, start = np.full(len(y), 1 / len(y)), np.zeros(Z.shape[1])
    # Counts may be fitted exactly. Rounding would then end the steps that show the direction.
    enough = -np.inf if loss.classification else 1e-9 * float(y.mean())
    fit = fit_weighted(loss, Z, y, mass, start, tol=1e-11, needed=enough)
    margin = side * (Z @ fit.theta)
    if (margin > 0).all():
        return margin > 0
    change = Z @ fit.step
    growth = np.where(side == 0, -np.abs(change), side * change)  # Other rows must stay put.
    separates = growth.max() > 0.5 and growth.min() > -1e-3 * growth.max()
    return separates & (growth > 1e-3 * growth.max())


def best_constant(
    loss: Loss, y: np.ndarray, offset: np.ndarray | float = 0.0, mass: np.ndarray | None = None
) -> float:
    """Return the intercept b that minimises the mean, by ``mass``, of loss(y, offset + b)."""
    shares = np.full(len(y), 1 / len(y)) if mass is None else mass
    start, width = float(np.mean(y - offset)), float(np.ptp(y - offset)) or 1.0
    straight = loss.ramp is not None and loss.ramp.high < np.inf
    if not loss.is_tame:  # Under a link, y may be a prediction at which the loss overflows.
        start, width = -float(np.mean(offset)), min(width, 1.0)
    elif loss.classification:
        odds = (np.count_nonzero(y > 0) or 1) / (np.count_nonzero(y < 0) or 1)
        start = float(np.log(odds) - np.mean(offset))
    elif straight:
        # Newton steps are blind where the loss is straight, and one outlier in y moves the mean.
        start = float(np.median(y - offset))
        width = float(np.median(np.abs(y - offset - start))) or width
    if not loss.is_tame or not loss.has_curvature or straight:
        return _sign_change(
            lambda b: shares @ loss.derivative(y, offset + np.full(len(y), b)), start, width
        )
    fit = fit_weighted(loss, np.ones((len(y), 1)), y, shares, np.array([start]), offset=offset)
    return float(fit.theta[0])


@np.errstate(over="ignore")
def _sign_change(slope: Callable[[float], float], start: float, width: float) -> float:
    """Return where a non-decreasing ``slope`` changes sign."""
    from scipy.optimize import brentq

    for _ in range(200):
        if slope(start - width) <= 0 <= slope(start + width):
            return brentq(slope, start - width, start + width, xtol=1e-15 * width, maxiter=500)
        width *= 2
    raise ValueError("No constant prediction minimises this loss. Check that it has a minimum.")
