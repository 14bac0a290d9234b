"""From each class's log-odds against the rest to the scores of one softmax.

Near a class's share p, the logarithm of its probability changes by 1 − p times its log-odds. Scaled
so, two classes give back the binary model, and clear margins add up as they do in a multinomial.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, softmax

from rwp.data.sample import Sample
from rwp.data.units import standardize, whiten
from rwp.estimators.reference import Reference

_MAX_STEPS = 200


def class_shares(sample: Sample) -> np.ndarray:
    """Return each class's share of the labels, which are positions among the classes."""
    return np.bincount(sample.y.astype(int), sample.mass)


def softmax_intercepts(sample: Sample, log_odds: np.ndarray) -> np.ndarray:
    """Return the best constants to add to the scaled ``log_odds``, of shape (labels, classes)."""
    shares = class_shares(sample)
    start = np.log(shares) - (1 - shares) * logit(shares)
    ones, targets = np.ones((len(log_odds), 1)), np.eye(len(shares))[sample.y.astype(int)]
    return _fit_softmax(ones, targets, sample.mass, start[None], (1 - shares) * log_odds)[0]


def aimed_together(
    references: Sequence[Reference], shares: np.ndarray, *, intercept: bool
) -> list[Reference]:
    """Give each class's reference its part of the nearest softmax, as its ``nearest`` model.

    No line parts a class in the middle from the rest, so its own nearest model would follow noise.
    """
    X, _, scale = standardize(references[0].X, center=intercept)
    design, scaling = whiten(X, intercept=intercept), 1 - shares
    log_odds = logit(np.clip([each.mean for each in references], 1e-12, 1 - 1e-12)).T
    scores = np.log(shares) + scaling * (log_odds - logit(shares))
    own = np.array([each.nearest for each in references]).T * scaling * scale[:, None]
    rank, mass = design.basis.shape[1], np.full(len(X), 1 / len(X))
    start = design.Z.T @ (X @ own + intercept * scores.mean(axis=0)) / len(X)
    penalty = design.penalty(1e-4 * min(each.least_variance for each in references))
    theta = _fit_softmax(design.Z, softmax(scores, axis=1), mass, start, penalty=penalty)
    coefs = design.basis @ theta[:rank] / scale[:, None] / scaling
    return [each.aimed_at(coef, intercept) for each, coef in zip(references, coefs.T, strict=True)]


def _fit_softmax(
    Z: np.ndarray,
    targets: np.ndarray,
    mass: np.ndarray,
    start: np.ndarray,
    offset: np.ndarray | float = 0.0,
    penalty: np.ndarray | None = None,
) -> np.ndarray:
    """Minimise the cross-entropy. What all classes have in common stays as it is at the start."""

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        theta = flat.reshape(start.shape)
        logs = log_softmax(Z @ theta + offset, axis=1)
        value = -mass @ np.vecdot(targets, logs)
        gradient = Z.T @ ((np.exp(logs) - targets) * mass[:, None])
        if penalty is not None:
            contrasts = theta - theta.mean(axis=1, keepdims=True)
            gradient += (pull := penalty @ contrasts)
            value += np.vdot(pull, contrasts) / 2
        return value, gradient.ravel()

    options = {"maxiter": _MAX_STEPS, "ftol": 0.0, "gtol": 1e-10 if penalty is None else 1e-4}
    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)
