"""A normal prior on the coefficients, and the fits at each of its plausible amplitudes.

The prior matters only where the labels leave coefficients open: for separable classes, categories
without a label, or more features than labels. Its amplitude is the deviation of the linear
prediction, in log-odds or in deviations of the noise.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from rwp._solvers.newton import best_constant, fit_weighted
from rwp.data.sample import Sample
from rwp.data.units import Design, median
from rwp.losses import LogisticLoss, Loss
from rwp.radius.request import Request

# The share of the prior's variance that all directions get alike, however little X varies there.
WHITE_SHARE = 0.01
# Amplitudes are powers of 2. They are equally likely up to this one, and then ever less so.
_FIRST_POWER, _LARGE = -1, 64.0
# For the chance of any signal: powers that explain 2% to 50% of the variance, and one for none.
_WEAK_POWERS, _NO_POWER = (-3, -2, -1, 0), -20
_NEGLIGIBLE = 8.0  # In log posterior weight.
_ROUNDING = 1e-16


class Mode(NamedTuple):
    """The fit under one amplitude, in the coordinates of the request's design.

    Attributes
    ----------
    theta : ndarray of shape (p,)
    precision : ndarray of shape (p, p)
        The prior's, in units of the summed loss.
    weights : ndarray of shape (n,)
        Those of the labeled rows in that sum.
    slope, curvature : ndarray of shape (n,)
        The loss's first two derivatives at the labeled rows, without their weights.
    root : ndarray of shape (p, p)
        ``root.T @ root`` is the inverse of the objective's Hessian.
    dispersion : float
        The variance of a slope over its curvature: 1 if the loss is a log-likelihood.
    """

    theta: np.ndarray
    precision: np.ndarray
    weights: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray
    root: np.ndarray
    dispersion: float


def is_likelihood(loss: Loss) -> bool:
    """Return whether the loss fixes the law of a label, given its prediction."""
    return isinstance(loss, LogisticLoss)


def effective_weights(sample: Sample) -> np.ndarray:
    """Return the weights, scaled to sum to the number of plain labels that would say as much.

    That is Kish's effective sample size. In classification it is taken for the intercept's
    equation, since a rare class that was sought out has light rows, but the telling ones.
    """
    weights = sample.relative_weights
    noise = 1.0 if sample.classes is None else np.square(sample.y - sample.mass @ sample.y)
    return weights * (np.sum(weights * noise) / np.sum(weights**2 * noise))


def modes_by_evidence(request: Request) -> tuple[list[Mode], np.ndarray]:
    """Return the fit at each amplitude, and its posterior probability by Laplace's method."""
    modes, evidence = [], []
    for amplitude, mode, log_evidence in _fits(request, count(_FIRST_POWER)):
        modes.append(mode)
        evidence.append(log_evidence - 2 * np.log(max(amplitude / _LARGE, 1)))
        if amplitude >= _LARGE and not max(evidence) - _NEGLIGIBLE < evidence[-1]:
            break
        if amplitude * _ROUNDING > 1:  # The labels have no noise.
            break
    return modes, softmax(evidence)


def chance_of_signal(request: Request) -> float:
    """Return the posterior probability that any feature matters, from even odds."""
    if request.problem.design.basis.size == 0:
        return 0.0
    none, *some = (evidence for *_, evidence in _fits(request, (_NO_POWER, *_WEAK_POWERS)))
    return float(expit(logsumexp(some) - np.log(len(some)) - none))


def _fits(request: Request, powers: Iterable[int]) -> Iterator[tuple[float, Mode, float]]:
    """Yield each amplitude, its fit, and the logarithm of its evidence up to a constant."""
    design, loss, y = request.problem.design, request.problem.loss, request.problem.sample.y
    Z, rank = design.Z[request.problem.sample.labeled], design.basis.shape[1]
    theta, unit = np.zeros(Z.shape[1]), np.zeros((Z.shape[1], Z.shape[1]))
    weights, mass = effective_weights(request.problem.sample), request.problem.sample.mass
    theta[rank:] = best_constant(loss, y, mass=mass) if design.has_intercept else 0.0
    unit[:rank, :rank] = np.linalg.inv(_covariance(request.problem.sample.X, design))
    ridge = design.penalty(0.0 if is_likelihood(loss) else weights.sum() * request.ridge)
    if not is_likelihood(loss):
        unit *= mass @ _curvature(loss, y, Z @ theta, weights)
    for power in powers:
        amplitude = 2.0**power
        mode = fit_mode(loss, Z, y, weights, theta, unit / amplitude**2, ridge)
        theta = mode.theta
        # With the ridge among the data, the evidence would favour a prior that repeats it.
        plain = fit_mode(loss, Z, y, weights, theta, mode.precision) if ridge.any() else mode
        if is_likelihood(loss):
            misfit = weights @ loss.value(y, Z @ theta) + theta @ mode.precision @ theta / 2
            # The intercept's range grows with the amplitude. Else a gap between the classes, which
            # holds ever more intercepts, would count as evidence for ever steeper models.
            misfit += design.has_intercept * np.log(max(amplitude, 1.0))
        else:  # The noise's scale is integrated out.
            misfit = (weights.sum() - design.has_intercept) / 2 * np.log(plain.dispersion + 1e-300)
        complexity = rank * np.log(amplitude) - np.log(plain.root.diagonal()).sum()
        yield amplitude, mode, -misfit - complexity


def fit_mode(
    loss: Loss,
    Z: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    start: np.ndarray,
    precision: np.ndarray,
    ridge: np.ndarray | float = 0.0,
) -> Mode:
    """Minimise the weighted sum of losses plus the quadratic forms of a prior and a ridge."""
    penalty = precision + ridge
    theta = fit_weighted(loss, Z, y, weights, start, penalty=penalty).theta
    f = Z @ theta
    slope, curvature = loss.derivative(y, f), _curvature(loss, y, f, weights)
    hessian = (Z.T * (weights * curvature)) @ Z + penalty
    # Without labels in some direction, a wide prior leaves the Hessian singular to rounding.
    hessian.flat[:: len(theta) + 1] *= 1 + 1e-13
    dispersion = 1.0
    if not is_likelihood(loss):
        dispersion = weights @ slope**2 / (weights @ curvature)
        dispersion += theta @ precision @ theta / weights.sum()
    root = np.linalg.inv(np.linalg.cholesky(hessian))
    return Mode(theta, precision, weights, slope, curvature, root, float(dispersion))


def _covariance(X: np.ndarray, design: Design) -> np.ndarray:
    """Return the prior's covariance at amplitude 1: nearly that of ridge regression."""
    Z, deviations = design.Z[:, : design.basis.shape[1]], X - design.mean
    # Each row says the same of how the two coordinates relate, so outliers may count for less.
    lengths = np.maximum(np.linalg.norm(Z, axis=1, keepdims=True), 1.0)
    loadings = np.linalg.lstsq(Z / lengths, deviations / feature_reach(deviations) / lengths)[0]
    ridge = loadings @ loadings.T
    return ridge / (ridge.trace() or 1.0) + WHITE_SHARE * np.eye(len(ridge)) / max(len(ridge), 1)


def feature_reach(deviations: np.ndarray) -> np.ndarray:
    """Return each feature's standard deviation, enlarged if its tails are heavier than normal.

    A rare 0/1 feature then has the same reach however rare it is. By its standard deviation, the
    prior would expect a huge effect, and two labels that agree would seem to confirm that.
    """
    spread = np.sqrt(np.mean(deviations**2, axis=0))
    spread[spread == 0] = 1.0
    kurtosis = np.mean(np.square((deviations / spread) ** 2), axis=0)
    return spread * np.sqrt(np.maximum(kurtosis / 3, 1.0))


def _curvature(loss: Loss, y: np.ndarray, f: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the loss's curvature, over a width that a narrow Huber band cannot slip through."""
    width = median(np.abs(y - f), weights) / 2 if loss.ramp is not None else 0.0
    if loss.ramp is None or width <= 1e-3 * loss.ramp.high:
        return loss.curvature(y, f) + 1e-300
    return (loss.derivative(y, f + width) - loss.derivative(y, f - width)) / (2 * width)
