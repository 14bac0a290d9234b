"""Posterior means under one Gaussian prior, at each of its amplitudes, with their evidence."""

from typing import NamedTuple

import numpy as np

from rwp._solvers.newton import fit_weighted
from rwp._solvers.positive import log_determinant
from rwp.losses import Loss, SquaredLoss

# An amplitude is the prior's variance, over that of the noise if there is any.
_SIGNAL_TO_NOISE = np.geomspace(1e-3, 1e9, 37)
_LOG_ODDS_VARIANCES = 4.0 ** np.arange(-3, 8)
_INTERCEPT_VARIANCE = 9.0
_NEGLIGIBLE = 5.0  # In log posterior weight.


class Labels(NamedTuple):
    """Targets of size about 1, and weights that sum to the number of labels that they are worth."""

    y: np.ndarray
    weights: np.ndarray
    loss: Loss


class Posteriors(NamedTuple):
    """For each amplitude, its log weight and the model that it gives."""

    log_weights: np.ndarray
    coefs: np.ndarray
    intercepts: np.ndarray


def posteriors(prior: np.ndarray, labels: Labels) -> Posteriors:
    """Return the posteriors of w, given the ``prior`` Φ at the labeled rows."""
    return (_exact if isinstance(labels.loss, SquaredLoss) else _laplace)(prior, labels)


def log_hyperprior(amplitudes: np.ndarray) -> np.ndarray:
    """Return the log density of log amplitudes whose square root is standard half-Cauchy."""
    return np.log(amplitudes) / 2 - np.log1p(amplitudes)


def _exact(prior: np.ndarray, labels: Labels) -> Posteriors:
    """Solve for normal noise, whose variance is integrated out."""
    y, weights, _ = labels
    center, level = np.average(prior, 0, weights), np.average(y, 0, weights)
    rows, targets = (prior - center) * np.sqrt(weights)[:, None], (y - level) * np.sqrt(weights)
    spread, axes = principal_axes(rows)
    products, total = targets @ rows @ axes, targets @ targets
    means = products / (spread + 1 / _SIGNAL_TO_NOISE[:, None])
    misfit = (weights.sum() - 1) * np.log(np.maximum(total - means @ products, 1e-14 * total))
    complexity = np.log1p(np.outer(_SIGNAL_TO_NOISE, spread)).sum(axis=1)
    log_weights = log_hyperprior(_SIGNAL_TO_NOISE) - (misfit + complexity) / 2
    kept = log_weights > log_weights.max() - 2 * _NEGLIGIBLE
    coefs = means[kept] @ axes.T
    return Posteriors(log_weights[kept], coefs, level - coefs @ center)


def _laplace(prior: np.ndarray, labels: Labels) -> Posteriors:
    """Approximate each by its mode. Counts get a dispersion, which is integrated out."""
    y, weights, loss = labels
    axes = np.linalg.qr(prior.T)[0] if prior.shape[1] > len(y) else np.eye(prior.shape[1])
    Z = np.column_stack([prior @ axes, np.ones(len(y))])
    theta, log_weights, modes = np.zeros(Z.shape[1]), [], []
    for variance in _LOG_ODDS_VARIANCES if loss.classification else _SIGNAL_TO_NOISE[::2]:
        intercept_variance = _INTERCEPT_VARIANCE if loss.classification else _SIGNAL_TO_NOISE[-1]
        precision = 1 / np.append(np.full(axes.shape[1], variance), intercept_variance)
        penalty = np.diag(precision)
        fit = fit_weighted(loss, Z, y, weights, theta, penalty=penalty, tol=1e-2)
        theta, misfit = fit.theta + fit.step, fit.value + max(fit.lower, 0.0)
        if not loss.classification:
            misfit = _dispersed(misfit, labels)
        rows = Z * np.sqrt(weights * loss.curvature(y, Z @ theta))[:, None]
        complexity = log_determinant(rows.T @ rows + penalty) - np.log(precision).sum()
        log_weights.append(log_hyperprior(variance) - (misfit + complexity) / 2)
        modes.append(theta)
        if log_weights[-1] < max(log_weights) - _NEGLIGIBLE:
            break
    thetas = np.array(modes)
    return Posteriors(np.array(log_weights), thetas[:, :-1] @ axes.T, thetas[:, -1])


def _dispersed(deviance: float, counts: Labels) -> float:
    """Return −2 log likelihood, but for a constant, at the best dispersion.

    A line can fit zeros exactly by chance. So beside zeros the dispersion is at least Poisson's,
    with the least count as the unit.
    """
    y, weights, _ = counts
    least = 0.0 if y.all() else (weights.sum() - 1) * y[y > 0].min()
    total = max(deviance, least) + 1e-14
    return _freedom(counts) * (np.log(total) - max(least - deviance, 0.0) / total)


def _freedom(counts: Labels) -> float:
    """Return the degrees of freedom of counts, less what their skewness takes.

    A few large counts make the deviance understate the noise, which Pearson's statistic does not.
    """
    y, weights, loss = counts
    mean = np.average(y, 0, weights)
    deviance = 2 * weights @ loss.value(y, np.full(len(y), np.log(mean)))
    return (weights.sum() - 1) * min(float(deviance * mean / (weights @ (y - mean) ** 2)), 1.0)


def principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of XᵀX that are not 0, and their eigenvectors as columns."""
    wide = X.shape[1] > len(X)
    values, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = values > max(1e-12 * values.max(initial=0.0), 1e-20)
    values, vectors = values[kept], vectors[:, kept]
    return values, X.T @ vectors / np.sqrt(values) if wide else vectors
