"""Which features the labels single out, beyond what a dense linear model explains.

The model is a ridge prior plus k large coefficients, with normal noise. Adding them one at a time,
each averaged over all features, gives an evidence that allows for the search: the best of
thousands of irrelevant features does not pass for a signal.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from rwp.estimators.posteriors import Labels, log_hyperprior, principal_axes

# Prior variances over that of the noise: of all small effects together, and of one large one.
_AMPLITUDES = 4.0 ** np.arange(-2, 6)
_SLABS = np.array([0.03, 0.3, 3.0, 30.0])[:, None, None]
_MOST_LARGE = 12
_NEGLIGIBLE = 3.0  # In log posterior weight.


class Relevance(NamedTuple):
    """Each feature's expected share of the signal, and the chance that any effect is large."""

    variances: np.ndarray
    chance: float


def relevance(X: np.ndarray, labels: Labels, variances: np.ndarray) -> Relevance:
    """Update the features' prior ``variances``, given their standardised labeled rows ``X``."""
    d, weights = X.shape[1], labels.weights
    exponent, dense = max(weights.sum() - 1, 0.0) / 2, variances.max() / variances.sum()
    X = (X - np.average(X, 0, weights)) * np.sqrt(np.outer(weights, variances / variances.max()))
    y = (labels.y - np.average(labels.y, 0, weights)) * np.sqrt(weights)
    spread, axes = principal_axes(X.T)
    X, y = axes.T @ X, y @ axes / np.linalg.norm(y)

    # Inner products under the inverse covariance of y, with a row for each amplitude.
    shrink = 1 / (1 + np.outer(_AMPLITUDES * dense, spread))
    squares, products = shrink @ X**2, (shrink * y) @ X
    left = np.maximum(1 - (1 - shrink) @ y**2, 1e-12)
    evidence = [log_hyperprior(_AMPLITUDES) + np.log(shrink).sum(1) / 2 - exponent * np.log(left)]
    moments = [np.outer(_AMPLITUDES * dense, np.ones(d))]
    each, updates = np.arange(len(_AMPLITUDES)), list[np.ndarray]()
    log_prior = log_softmax(log_hyperprior(_SLABS)) + np.zeros_like(squares)
    for k in range(1, min(_MOST_LARGE, d) + 1):
        posterior = 1 / (squares + 1 / _SLABS)
        kept = np.maximum(1 - products**2 * posterior / left[:, None], 1e-9)
        log_factors = log_prior + np.log(posterior / _SLABS) / 2 - exponent * np.log(kept)
        top = log_factors.max(axis=(0, 2))
        chances = np.exp(log_factors - top[:, None])
        total = chances.sum(axis=(0, 2))
        chances /= total[:, None]
        # Before the labels, k has the probability 1 / ((k + 1)(k + 2)).
        evidence.append(evidence[-1] + top + np.log(total / (d - k + 1) * k / (k + 2)))
        effects = (products * posterior) ** 2 * 2 * exponent / (left[:, None] * kept)
        moments.append(moments[-1] + (chances * (posterior + effects)).sum(axis=0))
        if evidence[-1].max() < np.max(evidence) - _NEGLIGIBLE:
            break

        best = chances.sum(axis=0).argmax(axis=1)
        root = np.sqrt(posterior[chances[:, each, best].argmax(axis=0), each, best])
        update = (shrink * X[:, best].T) @ X - sum(u * u[each, best, None] for u in updates)
        updates.append(update := update * root[:, None])
        explained = products[each, best] * root
        squares = np.maximum(squares - update**2, 0.0)
        products = products - update * explained[:, None]
        left, log_prior[:, each, best] = np.maximum(left - explained**2, 1e-12), -np.inf
    belief, shares = softmax(np.array(evidence)), np.array(moments) * variances
    shares /= shares.sum(axis=2, keepdims=True)
    return Relevance(np.tensordot(belief, shares, 2), float(belief[1:].sum()))
