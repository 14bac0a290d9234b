"""A direct solution of  min √MSE + weight · ‖coef‖,  for rows that determine every coefficient.

It works on second moments, and is several times faster than an interior point. It may fail on
ill-conditioned rows, so its answer is judged by a bound computed from the rows themselves.
"""

import math

import numpy as np

from rwp._solvers.saddle import Saddle

_MAX_FACES = 12
DUAL_ORDER = {1: np.inf, 2: 2, np.inf: 1}


def solve_root_lasso(X: np.ndarray, y: np.ndarray, weight: float, order: float) -> Saddle | None:
    """Return a candidate with bounds, for the norm of that ``order``, or None if there is none."""
    n, d = X.shape
    if n <= d or not y.any():
        return None
    gram, moment, total = X.T @ X / n, y @ X / n, float(y @ y) / n
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            if np.linalg.norm(moment, DUAL_ORDER[order]) <= weight * math.sqrt(total):
                coef, n_iter = np.zeros(d), 1
            elif order == 2:
                coef, n_iter = _by_ridge(gram, moment, total, weight), 1
            else:
                coef, n_iter = _by_faces(gram, moment, total, weight, order)
            residual = y - X @ coef
            spread = np.sqrt(residual @ residual / n)
            # The residual, scaled until it is feasible, is a point of the dual problem.
            correlation = np.linalg.norm(residual @ X / n, DUAL_ORDER[order])
            lower = float(residual @ y / n / max(spread, correlation / weight))
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    value = float(spread + weight * np.linalg.norm(coef, order))
    return Saddle(coef, value, max(lower, 0.0), n_iter)


def _by_ridge(gram: np.ndarray, moment: np.ndarray, total: float, weight: float) -> np.ndarray:
    """Find the ridge regression whose ridge τ has τ · ‖coef‖₂ = weight · √MSE."""
    from scipy.optimize import brentq

    spectrum, axes = np.linalg.eigh(gram)
    along = moment @ axes
    explained = along**2 / spectrum
    strength, unexplained = explained * (spectrum - weight**2), total - explained.sum()

    def excess(log_ridge: float) -> float:
        shrinkage = 1 / (1 + spectrum * math.exp(-log_ridge))
        return float(strength @ shrinkage**2 - weight**2 * unexplained)

    low, high = math.log(spectrum[-1]) + np.array([-60.0, 40.0])
    if not excess(low) < 0 < excess(high):
        raise np.linalg.LinAlgError("The rows are fitted exactly.")
    return axes @ (along / (spectrum + math.exp(brentq(excess, low, high, xtol=1e-14, disp=False))))


def _by_faces(
    gram: np.ndarray, moment: np.ndarray, total: float, weight: float, order: float
) -> tuple[np.ndarray, int]:
    """Guess a face on which the norm is linear, solve there in closed form, and guess again."""
    scale = gram.diagonal()
    coef = np.linalg.solve(gram, moment)
    spread, signs, n_iter = np.sqrt(total - coef @ moment), None, 0
    while n_iter < _MAX_FACES:
        n_iter += 1
        # The face is where a proximal gradient step lands.
        aim, previous = coef + (moment - gram @ coef) / scale, signs
        if order == 1:
            signs = np.sign(aim) * (scale * np.abs(aim) > weight * spread)
            face, slope = np.eye(len(aim))[:, signs != 0], signs[signs != 0]
        else:
            ranked = np.argsort(-np.abs(aim))
            mass = np.cumsum((scale * np.abs(aim))[ranked]) - weight * spread
            signs = np.sign(aim) * (np.abs(aim) > (mass / np.cumsum(scale[ranked])).max())
            face = np.column_stack([signs, np.eye(len(aim))[:, signs == 0]])
            slope = np.eye(1, face.shape[1])[0]
        if previous is not None and (signs == previous).all():
            break
        plain, tilt = np.linalg.solve(face.T @ gram @ face, np.array([moment @ face, slope]).T).T
        spread = np.sqrt((total - moment @ face @ plain) / (1 - weight**2 * (slope @ tilt)))
        coef = face @ (plain - weight * spread * tilt)
    return coef, n_iter
