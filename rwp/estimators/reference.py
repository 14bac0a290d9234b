"""A flexible Bayesian guess at the missing labels, against which linear fits are compared.

With few labels, cross-validation is noisy, and it sees only the region that they cover. The
reference averages over priors instead of choosing one, and is evaluated on the pool.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

from rwp._solvers.newton import fit_weighted
from rwp.data.sample import Sample
from rwp.data.units import shares_below, standardize, whiten
from rwp.estimators.priors import (
    gaussian_posteriors,
    linear_priors,
    minor_components,
    principal_axes,
    priors,
    relevance,
    spread_sample,
)
from rwp.losses import LogisticLoss

_POOL_ROWS = 2000
_POOL_ROWS_PER_LABEL = 4
_MAX_LABELS_FOR_CURVES = 5000
# Every prior is wrong, so the evidence overstates its case. Tempering keeps the average broad.
_TEMPER = 0.5
_SIGNAL_TO_NOISE = np.geomspace(1e-3, 1e9, 37)
_LOG_ODDS_VARIANCES = 4.0 ** np.arange(-3, 8)
_TYPICAL_SIGNAL_TO_NOISE, _TYPICAL_LOG_ODDS_VARIANCE = 3.0, 10.0
_LOG_AMPLITUDE_SPREAD = 2.0
_INTERCEPT_VARIANCE = 9.0
_NEGLIGIBLE = 5.0  # In log posterior weight.
_CLEAR = 1.0  # Likewise; before tempering, a Bayes factor of 7.
_LOGISTIC = LogisticLoss()

Posteriors = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Reference:
    """Rows that stand for future data, and the posterior mean of the target at each.

    In classification, ``mean`` is the probability of the positive class. ``least_variance`` is
    1, or that of the least principal component which the reference took as a feature of its own.
    """

    X: np.ndarray
    mean: np.ndarray
    classification: bool
    least_variance: float = 1.0

    def risk(self, coef: np.ndarray, intercept: float) -> float:
        """Return a linear model's expected log-loss, or its squared error less the noise."""
        f = self.X @ coef + intercept
        if self.classification:
            return float(np.mean(np.logaddexp(0, f) - self.mean * f))
        return float(np.mean((self.mean - f) ** 2))

    def direction(self, *, intercept: bool) -> np.ndarray:
        """Return the coefficients of least `risk`, scaled so that predictions have variance 1."""
        X, _, scale = standardize(self.X, center=intercept)
        design = whiten(X, intercept=intercept)
        Z, count, penalty = design.Z, len(X), design.penalty(self.least_variance)
        if self.classification:
            theta = fit_weighted(
                _LOGISTIC,
                np.vstack([Z, Z]),
                np.repeat([1.0, -1.0], count),
                np.concatenate([self.mean, 1 - self.mean]) / count,
                np.zeros(Z.shape[1]),
                penalty=1e-4 * penalty,
                tol=1e-10,
            ).theta
        else:
            target = self.mean - intercept * self.mean.mean()
            theta = np.linalg.solve(np.eye(Z.shape[1]) + 1e-6 * penalty, target @ Z / count)
        coef = design.to_user(theta)[0]
        spread = np.std(X @ coef)
        return coef / scale / spread if spread > 1e-10 * np.std(self.mean) else 0 * coef


def fit_reference(sample: Sample) -> Reference:
    """Average Gaussian-process posteriors over priors and amplitudes, by their evidence."""
    n, classification = sample.n_labeled, sample.classes is not None
    X = standardize(sample.X)[0]
    pool = np.delete(np.arange(len(X)), sample.labeled)
    pool = pool[spread_sample(X[pool], max(_POOL_ROWS, _POOL_ROWS_PER_LABEL * n))]
    rows = np.concatenate([sample.labeled, pool])
    X = X[rows]
    X = X[:, np.ptp(X, axis=0) > 0]
    d, y = X.shape[1], sample.y
    if d == 0 or np.ptp(y) == 0:
        constant = np.mean(y > 0 if classification else y)
        return Reference(sample.X[rows], np.full(len(rows), constant), classification)

    # On the labeled rows a curve follows the noise, so only a pool can show what it is worth.
    curved = len(pool) >= max(n, 2 * d) and n <= _MAX_LABELS_FOR_CURVES
    posteriors = _logistic_posteriors if classification else _normal_posteriors
    X, least_variance = _with_minor_components(X, y, posteriors)
    d, shares, means = X.shape[1], shares_below(X), []
    # Learned weights have seen the labels, so their evidence cannot be set against the others'.
    for weights in (np.full(d, 1 / d), relevance(standardize(shares)[0][:n], y)):
        fits = [posteriors(prior, y) for prior in priors(X, shares, weights, n, curved=curved)]
        log_weights, predictions = map(np.concatenate, zip(*fits, strict=True))
        means.append(softmax(log_weights) @ predictions)
    return Reference(sample.X[rows], np.mean(means, axis=0), classification, least_variance)


def _with_minor_components(
    X: np.ndarray, y: np.ndarray, posteriors: Posteriors
) -> tuple[np.ndarray, float]:
    """Add the `minor_components` as features if the labels clearly ask for them.

    Return also their least variance, or 1. Mostly they are noise, and would dilute every prior.
    """
    components, variances = minor_components(X)
    if not len(variances):
        return X, 1.0

    def evidence(features: np.ndarray) -> float:
        d, n = features.shape[1], len(y)
        linear = linear_priors(features / np.sqrt(d))
        return float(logsumexp(np.concatenate([posteriors(prior[:n], y)[0] for prior in linear])))

    extended = np.hstack([X, components])
    return (extended, variances.min()) if evidence(extended) > evidence(X) + _CLEAR else (X, 1.0)


def _log_weight(evidence: np.ndarray, relative_amplitude: np.ndarray) -> np.ndarray:
    return _TEMPER * evidence - 0.5 * (np.log(relative_amplitude) / _LOG_AMPLITUDE_SPREAD) ** 2


def _normal_posteriors(prior: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log weight of each amplitude, and its predictions for all rows."""
    n, level, spread = len(y), y.mean(), y.std()
    prior = prior - prior[:n].mean(axis=0)
    axes = principal_axes(prior[:n])[1]
    means, _, evidence = gaussian_posteriors(
        prior[:n] @ axes, (y - level) / spread, _SIGNAL_TO_NOISE, n
    )
    log_weights = _log_weight(evidence, _SIGNAL_TO_NOISE / _TYPICAL_SIGNAL_TO_NOISE)
    kept = log_weights > log_weights.max() - 2 * _NEGLIGIBLE
    return log_weights[kept], level + spread * (means[kept] @ axes.T) @ prior.T


def _logistic_posteriors(prior: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do the same for classes, by Laplace's approximation."""
    n = len(y)
    axes = principal_axes(prior[:n])[1]
    Z = np.column_stack([prior[:n] @ axes, np.ones(n)])
    theta, log_weights, modes = np.zeros(Z.shape[1]), [], []
    for variance in _LOG_ODDS_VARIANCES:
        precision = 1 / np.append(np.full(axes.shape[1], variance), _INTERCEPT_VARIANCE)
        penalty = np.diag(precision)
        fit = fit_weighted(_LOGISTIC, Z, y, np.ones(n), theta, penalty=penalty, tol=1e-3)
        theta = fit.theta + fit.step
        hessian = (Z.T * _LOGISTIC.curvature(y, Z @ theta)) @ Z + penalty
        complexity = np.linalg.slogdet(hessian)[1] - np.log(precision).sum()
        evidence = -0.5 * (fit.value + fit.lower + complexity)
        log_weights.append(_log_weight(evidence, variance / _TYPICAL_LOG_ODDS_VARIANCE))
        modes.append(theta)
        if log_weights[-1] < max(log_weights) - _NEGLIGIBLE:
            break
    thetas = np.array(modes)
    return np.array(log_weights), expit((thetas[:, :-1] @ axes.T) @ prior.T + thetas[:, -1:])
