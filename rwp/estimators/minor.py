"""Principal components that barely vary, such as an end time less a start time.

One may hold all of the signal. Mostly they hold rounding and typing errors, which would dilute the
priors, and whose huge coefficients would ruin the prediction for the next row with such an error.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from rwp.data.units import whiten
from rwp.estimators.posteriors import Labels, posteriors
from rwp.estimators.priors import linear_priors
from rwp.losses import SquaredLoss

# Of a standardised feature's variance. Components are grouped by the powers of this.
_MINOR = 0.01
_FAR = 4.0  # Standard deviations.
_CLEAR = 2.0  # In log posterior weight: a Bayes factor of 7.


class Extended(NamedTuple):
    """The features with any components added, and the least variance of those, or 1.

    ``linear`` is the same, but with near identities among the features made exact.
    """

    X: np.ndarray
    linear: np.ndarray
    least_variance: float


def with_minor_components(X: np.ndarray, labels: Labels) -> Extended:
    """Add to standardised ``X`` the minor components that the labels clearly ask for."""
    # Whitening keeps the digits of axes that XᵀX would lose.
    design = whiten(X, intercept=False)
    _, lengths, rotation = np.linalg.svd(design.basis, full_matrices=False)
    variances = lengths**-2
    groups = np.floor(np.log(variances) / np.log(_MINOR))
    if groups.max() < 1:
        return Extended(X, X, 1.0)
    components = design.Z @ rotation.T
    tiny = components[:, groups > 1]
    linear = X - tiny @ (tiny.T @ X / len(X))
    # A far row must not make the case: a component may be little more than that row's flag.
    near = np.abs(components[: len(labels.y), groups >= 1]).max(axis=1) < _FAR
    if near.any() and np.ptp(labels.y[near]) > 0:
        labels = labels._replace(weights=labels.weights * near)
    best, most = Extended(X, linear, 1.0), _evidence(linear, labels) + _CLEAR
    for last in np.unique(groups[groups >= 1]):
        taken = (groups >= 1) & (groups <= last)
        added, least = components[:, taken], float(variances[taken].min())
        # The evidence must also pay for the size of the coefficients.
        found = _evidence(np.hstack([linear, added]), labels) + np.log(least / _MINOR) / 2
        if found > most:
            best, most = Extended(np.hstack([X, added]), np.hstack([linear, added]), least), found
    return best


def _evidence(X: np.ndarray, labels: Labels) -> float:
    """Return the linear priors' log evidence. Normal noise is fast, and good enough to choose."""
    priors, labels = linear_priors(X / np.sqrt(X.shape[1])), labels._replace(loss=SquaredLoss())
    fits = (posteriors(prior[: len(labels.y)], labels) for prior in priors)
    return float(logsumexp(np.concatenate([fit.log_weights for fit in fits])))
