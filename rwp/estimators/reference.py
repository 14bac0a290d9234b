"""A flexible Bayesian guess at the missing labels, against which linear fits are compared.

With few labels, cross-validation is noisy, and it sees only the region that they cover. The
reference averages over priors instead of choosing one, and is evaluated on the pool.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isqrt

import numpy as np
from scipy.special import expit, softmax

from rwp._solvers.newton import WeightedFit, best_constant, fit_weighted
from rwp.data.units import standardize, whiten
from rwp.estimators.minor import with_minor_components
from rwp.estimators.posteriors import Labels, Posteriors, posteriors
from rwp.estimators.priors import (
    Priors,
    spread_sample,
    variety,
    wide_priors,
)
from rwp.estimators.relevance import relevance
from rwp.losses import LogisticLoss, Loss, PoissonLoss, SquaredLoss
from rwp.problem import Problem

_POOL_ROWS = 2000
_POOL_ROWS_PER_LABEL = 4
_MAX_LABELS_FOR_CURVES = 5000
# Past this many features, and two for each label, only the simplest priors repay their time.
_WIDE = 100


class _CrossEntropy(LogisticLoss):
    """The expected logistic loss, where y is the probability of the positive class."""

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return super().value(np.array(-1.0), f) - y * f

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return expit(f) - y

    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return super().curvature(np.array(1.0), f)


@dataclass(frozen=True)
class Reference:
    """Rows that stand for future data, and the posterior mean of the target at each.

    Attributes
    ----------
    loss : Loss
        Its value at ``mean`` is the expected loss, less what no model can change.
    least_variance : float
        1, or that of the least principal component which was taken as a feature of its own.
    nearest : ndarray of shape (d,)
        The coefficients of least `risk`.
    is_curved : bool
        Whether any prior was not linear.
    """

    X: np.ndarray
    mean: np.ndarray
    loss: Loss
    nearest: np.ndarray
    least_variance: float = 1.0
    is_curved: bool = False

    @property
    def direction(self) -> np.ndarray:
        """The ``nearest`` coefficients, scaled so that predictions have variance 1."""
        return self.nearest / (np.std(self.X @ self.nearest) or 1.0)

    def aimed_at(self, coef: np.ndarray, intercept: bool) -> "Reference":
        """Return the logistic model of these coefficients, as a reference with the same rows."""
        f = self.X @ coef
        if intercept:
            ones, start = np.ones((len(f), 1)), np.array([-f.mean()])
            f += fit_weighted(self.loss, ones, self.mean, ones[:, 0], start, offset=f).theta
        return replace(self, mean=expit(f), nearest=coef)

    def risk(self, coef: np.ndarray, intercept: float) -> float:
        """Return a linear model's expected loss."""
        return float(np.mean(self.loss.value(self.mean, self.X @ coef + intercept)))


def suits_reference(problem: Problem) -> bool:
    """Return whether the fit aims at a mean or a probability, which is what the reference has."""
    aims_at_mean = isinstance(problem.loss, SquaredLoss | LogisticLoss | PoissonLoss)
    return aims_at_mean and problem.learns_from_pool


def fit_reference(problem: Problem, classes: np.ndarray | None = None) -> Reference:
    """Average Gaussian-process posteriors over priors and amplitudes, by their evidence.

    ``classes`` are those of the labeled rows, if the problem sets one against several others.
    """
    sample, loss, intercept = problem.sample, problem.loss, problem.fit_intercept
    n, judge = sample.n_labeled, _CrossEntropy() if loss.classification else loss
    X, _, scale = standardize(sample.X)
    pool = np.delete(np.arange(len(X)), sample.labeled)
    if len(pool) > (most := max(_POOL_ROWS, _POOL_ROWS_PER_LABEL * n)):
        pool = pool[spread_sample(X[pool], most)]
    rows = np.concatenate([sample.labeled, pool])
    is_in_order = np.array_equal(rows, np.arange(len(X)))
    X, given = (X, sample.X) if is_in_order else (X[rows], sample.X[rows])
    varies = (X[0] != X).any(axis=0)
    X, d, y = X if varies.all() else X[:, varies], int(varies.sum()), sample.y
    loss.value(y, np.zeros(n))  # A loss refuses targets that it cannot take, in the user's units.
    if d == 0 or np.ptp(y) == 0:
        constant = np.full(len(rows), sample.mass @ (y > 0 if loss.classification else y))
        is_flat = intercept or not constant.any()  # Else the features must supply the level.
        nearest = np.zeros(len(scale)) if is_flat else _project(given, constant, judge, False)
        return Reference(given, constant, judge, nearest)

    level, unit = 0.0, 1.0
    if not loss.classification:
        level, unit = (0.0, y.mean()) if loss.link == "log" else (y.mean(), y.std())
    if classes is None:
        classes = y if loss.classification else np.zeros(n)
    labels = Labels((y - level) / unit, _worth(sample.mass, classes), loss)
    if d > max(_WIDE, 2 * n):
        coef = np.zeros(len(scale))
        mean, coef[varies] = _wide_average(X, labels)
        mean, coef = level + unit * mean, coef / scale
        if not intercept:  # The features must then supply the level too.
            return Reference(given, mean, judge, _project(given, mean, judge, False))
        # These coefficients are nearest already, but for their length.
        slope = _project(given @ coef[:, None], mean, judge, intercept)
        return Reference(given, mean, judge, slope * coef)

    X, linear, least_variance = with_minor_components(X, labels)
    # On the labeled rows a curve follows the noise, so only a pool can show what it is worth.
    curved = len(pool) >= max(n, 2 * d) and n <= _MAX_LABELS_FOR_CURVES
    priors, plain = Priors(X, linear, n, curved=curved), variety(X)
    # Learned variances have seen the labels, so their evidence cannot be set against the others'.
    means = [
        _average(priors.with_variances(variances / variances.sum()), labels)
        for variances in (plain, relevance(priors.ranks[:n], labels, plain).variances)
    ]
    mean = level + unit * np.mean(means, axis=0)
    nearest = _project(given, mean, judge, intercept, least_variance)
    return Reference(given, mean, judge, nearest, least_variance, curved)


def _worth(mass: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return weights that sum to Kish's effective number of labels.

    A few heavy rows would bring that near 1, and hide a signal that all others show. So the
    heaviest √n of a class's n rows count alike, and the class keeps its total.
    """
    mass = mass.copy()
    for rows in (classes == each for each in np.unique(classes)):
        own = mass[rows]
        capped = np.minimum(own, np.sort(own)[-isqrt(len(own))])
        mass[rows] = capped * (own.sum() / capped.sum())
    return mass / (mass @ mass)


def _project(
    X: np.ndarray, mean: np.ndarray, loss: Loss, intercept: bool, least_variance: float = 1.0
) -> np.ndarray:
    """Return the coefficients whose predictions are nearest to ``mean``."""
    X, _, scale = standardize(X, center=intercept)
    design = whiten(X, intercept=intercept)
    start, mass = np.zeros(design.Z.shape[1]), np.full(len(X), 1 / len(X))
    if intercept and not loss.classification:
        start[-1] = best_constant(loss, mean)

    def nearest(ridge: float) -> WeightedFit:
        penalty = design.penalty(ridge * least_variance)
        return fit_weighted(loss, design.Z, mean, mass, start, penalty=penalty, tol=1e-6)

    if loss.classification:
        fit = nearest(1e-4)
    else:
        flat = design.Z @ start
        stiffness, spread = float(loss.curvature(mean, flat)[0]), mass @ loss.value(mean, flat)
        # What no line can follow is noise, which must not be chased along a near identity.
        unexplained = nearest(1e-6 * stiffness).value / (float(spread) or 1.0)
        fit = nearest(stiffness * max(unexplained / len(X), 1e-6))
    return design.to_user(fit.theta + fit.step)[0] / scale


def _average(priors: Iterable[np.ndarray], labels: Labels) -> np.ndarray:
    """Return the posterior mean at every row."""
    fits, predictions = [], []
    for prior in priors:
        fits.append(fit := posteriors(prior[: len(labels.y)], labels))
        predictions.append(fit.coefs @ prior.T)
    return _mean_target(fits, np.concatenate(predictions), labels)[0]


def _mean_target(
    fits: list[Posteriors], predictions: np.ndarray, labels: Labels
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean over models, whose predictions lack their intercepts, and their weights."""
    log_weights = np.concatenate([fit.log_weights for fit in fits])
    f = predictions + np.concatenate([fit.intercepts for fit in fits])[:, None]
    weights, n = softmax(log_weights), len(labels.y)
    if labels.loss.link == "log":
        # A count far beyond all that the labels show would be a guess, and outweigh all others.
        # Only a trend that beats the flattest model by a factor e for each label may go further.
        # Zeros can give such evidence by chance, since a line may fit them exactly.
        top = f[:, :n].max(axis=1, keepdims=True)
        if labels.y.all() and log_weights.max() - log_weights[0] > labels.weights.sum():
            top = 2 * top - f[:, :n].min(axis=1, keepdims=True)
        return weights @ np.exp(np.minimum(f, top)), weights
    return weights @ (expit(f) if labels.loss.classification else f), weights


def _wide_average(X: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean at every row, and that of the coefficients."""
    n, plain = len(labels.y), variety(X)
    learned, chance = relevance(X[:n], labels, plain)
    mean, coef = np.zeros(len(X)), np.zeros(X.shape[1])
    # Among so many features a few large effects are either evident or absent, so evidence decides.
    chance = round(chance, 1)
    for variances, share in (plain / plain.sum(), 1 - chance), (learned, chance):
        if share:
            priors = list(wide_priors(X, variances, n))
            fits = [posteriors(prior.labeled, labels) for prior in priors]
            coefs = np.vstack([p.coefs(fit.coefs) for p, fit in zip(priors, fits, strict=True)])
            own, weights = _mean_target(fits, coefs @ X.T, labels)
            mean += share * own
            coef += share * (weights @ coefs)
    return mean, coef
