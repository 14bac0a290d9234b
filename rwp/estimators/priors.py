"""Gaussian priors on the regression function, shaped by all rows, labeled or not.

A prior is a matrix Φ with a row for each row of X: the function is Φw, for standard normal w.
Each has a mean square near 1. The labeled rows come first.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri, softmax

from rwp.data.units import standardize, whiten

_MAX_LANDMARKS = 100
# Few degrees of freedom let a few features take nearly all of the prior's variance.
_RELEVANCE_FREEDOM = 0.2
_RELEVANCE_ROUNDS = 8
_SIGNAL_TO_NOISE = np.geomspace(0.1, 100, 13)
# Of a standardised feature's. Along such an axis the priors expect next to no signal.
_MINOR_VARIANCE = 0.01


def priors(
    X: np.ndarray, shares: np.ndarray, weights: np.ndarray, n: int, *, curved: bool
) -> Iterator[np.ndarray]:
    """Yield priors on standardised ``X``, whose features count by ``weights`` that sum to 1.

    ``shares`` is `shares_below` of ``X``. Three priors are linear; ``curved`` adds three more.
    """
    linear = X * np.sqrt(weights)
    yield from linear_priors(linear)
    if not curved:
        return
    ranks = standardize(shares)[0]
    # Drawing in the tails keeps a rare large value from deciding a prediction.
    tamed = standardize(np.arcsinh(X - np.median(X, axis=0)) + ndtri(shares))[0]
    rough = _kernel_features(ranks * weights / 1.15, n, "cityblock")  # 1.15: their mean gap.
    smooth = _kernel_features(linear / 2, n, "sqeuclidean")
    tamed *= np.sqrt(weights)
    yield tamed
    yield np.hstack([np.sqrt(0.7) * tamed, np.sqrt(0.5) * rough])
    yield np.hstack([np.sqrt(0.9) * linear, np.sqrt(0.25) * smooth])


def linear_priors(X: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the linear priors on features whose variances sum to 1."""
    yield X
    variances, axes = principal_axes(X)
    # The signal may lie along the main axes of the rows, or in contrasts of similar features.
    for power in (0.7, -0.6):
        emphasis = (variances / len(X) + 1e-5) ** power
        yield X @ (axes * np.sqrt(emphasis * len(X) / (emphasis @ variances)))


def minor_components(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal components of standardised ``X`` that barely vary, and their variances.

    The components are scaled to variance 1. An end time less a start time is one.
    """
    # Whitening keeps the digits of axes that `principal_axes` would lose in XᵀX.
    design = whiten(X, intercept=False)
    _, lengths, rotation = np.linalg.svd(design.basis, full_matrices=False)
    minor = lengths**-2 < _MINOR_VARIANCE
    return design.Z @ rotation[minor].T, lengths[minor] ** -2


def relevance(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each feature's share of the prior variance, given labeled rows.

    These are variational updates for a linear model with a Student prior on each coefficient.
    """
    n, d = X.shape
    X, y = X - X.mean(axis=0), (y - y.mean()) / y.std()
    if n > d + 1:  # Only inner products matter.
        triangle = np.asarray(np.linalg.qr(np.column_stack([X, y]), mode="r"))
        X, y = triangle[:, :-1], triangle[:, -1]
    ratios, weights = _SIGNAL_TO_NOISE[:, None], np.full(d, 1 / d)
    log_prior = -0.5 * (np.log(_SIGNAL_TO_NOISE / 2) / 1.5) ** 2
    for _ in range(_RELEVANCE_ROUNDS):
        scaled = X * np.sqrt(weights)
        spread, axes = principal_axes(scaled)
        means, noise, evidence = gaussian_posteriors(scaled @ axes, y, _SIGNAL_TO_NOISE, n)
        variances = 1 - (ratios * spread / (1 + ratios * spread)) @ axes.T**2
        squares = (means @ axes.T) ** 2 / (noise[:, None] * ratios) + variances
        moments = weights * (softmax(evidence + log_prior) @ squares)
        weights = (_RELEVANCE_FREEDOM / d + moments / moments.sum()) / (_RELEVANCE_FREEDOM + 1)
    return weights


def gaussian_posteriors(
    scores: np.ndarray, y: np.ndarray, amplitudes: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean of w, the noise variance and the log evidence, for each amplitude.

    ``scores`` has orthogonal columns. It and ``y`` were centred over ``n`` rows. An amplitude is
    the prior variance of w over that of the noise, which is integrated out.
    """
    spread, products = np.einsum("ij,ij->j", scores, scores), y @ scores
    means = products / (spread + 1 / amplitudes[:, None])
    noise = np.maximum(y @ y - means @ products, 1e-14 * (y @ y)) / (n - 1)
    complexity = np.log1p(np.outer(amplitudes, spread)).sum(axis=1)
    return means, noise, -0.5 * (complexity + (n - 1) * np.log(noise))


def principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of XᵀX that are not 0, and their eigenvectors as columns."""
    wide = X.shape[1] > len(X)
    values, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = values > max(1e-12 * values[-1], 1e-20)
    values, vectors = values[kept], vectors[:, kept]
    return values, X.T @ vectors / np.sqrt(values) if wide else vectors


def spread_sample(X: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of at most ``count`` rows, from the centre to the fringe of ``X``.

    Unlike a random sample, this needs no seed and does not depend on the order of the rows.
    """
    if len(X) <= count:
        return np.arange(len(X))
    order = np.argsort(np.einsum("ij,ij->i", X, X).round(8), kind="stable")
    return order[((np.arange(count) + 0.5) * len(X) / count).astype(int)]


def _kernel_features(X: np.ndarray, n: int, metric: str) -> np.ndarray:
    """Return Nyström's features for the kernel exp(−metric), with labeled rows as landmarks."""
    landmarks = spread_sample(X[:n], _MAX_LANDMARKS)
    kernel = np.exp(-cdist(X, X[landmarks], metric))
    values, vectors = np.linalg.eigh(kernel[landmarks])
    kept = values > 1e-8 * values[-1]
    return kernel @ (vectors[:, kept] / np.sqrt(values[kept]))
