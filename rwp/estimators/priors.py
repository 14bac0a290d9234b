"""Gaussian priors on the regression function, shaped by all rows, labeled or not.

A prior is a matrix Φ with a row for each row of X: the function is Φw, for standard normal w.
Each has a mean square near 1. The labeled rows come first.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from rwp._search.geometry import NormGeometry
from rwp.data.units import shares_below, standardize
from rwp.estimators.posteriors import principal_axes
from rwp.io.medians import column_medians

_MAX_LANDMARKS = 50


class Priors:
    """The priors on standardised ``X``: three on its ``linear`` part, and a ``curved`` one."""

    def __init__(self, X: np.ndarray, linear: np.ndarray, n: int, *, curved: bool) -> None:
        self._linear, self._n, self._curved = linear, n, curved
        shares = shares_below(X)
        self.ranks = standardize(shares)[0]
        if curved:
            # Drawing in the tails keeps a rare large value from deciding a prediction.
            self._tamed = standardize(np.arcsinh(X - column_medians(X)) + ndtri(shares))[0]

    def with_variances(self, variances: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the priors under which the features share a variance of 1 in this way."""
        yield from linear_priors(self._linear * np.sqrt(variances))
        if self._curved:
            rough = _kernel_features(self.ranks * variances / 1.15, self._n)  # 1.15: the mean gap.
            yield np.hstack([self._tamed * np.sqrt(0.7 * variances), np.sqrt(0.5) * rough])


def linear_priors(X: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the linear priors on features whose variances sum to 1."""
    yield X
    variances, axes = principal_axes(X)
    # The signal may lie along the main axes of the rows, or in contrasts of similar features.
    for power in (0.7, -0.6):
        emphasis = (variances / len(X) + 1e-5) ** power
        yield X @ (axes * np.sqrt(emphasis * len(X) / (emphasis @ variances)))


class WidePrior(NamedTuple):
    """A prior Φ = XB on very many features, for B = variances · Xᵀ · mixes on the first rows.

    Only its ``labeled`` rows are formed. Multiplying out the rest would cost most of a fit.
    """

    X: np.ndarray
    variances: np.ndarray
    mixes: np.ndarray
    labeled: np.ndarray

    def coefs(self, w: np.ndarray) -> np.ndarray:
        """Return Bw, for each row of ``w``."""
        return w @ self.mixes.T @ self.X[: len(self.mixes)] * self.variances


def wide_priors(X: np.ndarray, variances: np.ndarray, n: int) -> Iterator[WidePrior]:
    """Yield two linear priors on very many features.

    Each has at most ``n`` columns, since only what the labeled rows see gets a posterior mean.
    """
    kernel = X @ (X[:n] * variances).T
    root = _inverse_root(kernel[:n])
    yield WidePrior(X, variances, root, kernel[:n] @ root)
    # The second has the rows' own covariance, so it expects the signal along their main axes.
    mixes = kernel @ _inverse_root(kernel.T @ kernel)
    labeled = kernel.T @ mixes
    size = np.sqrt(n / np.vdot(labeled, labeled))
    yield WidePrior(X, variances, size * mixes, size * labeled)


def variety(X: np.ndarray) -> np.ndarray:
    """Return for each column the chance that three of its values are not all the same.

    That is 1 for a measurement, and 3p(1 − p) for a category of share p. As a prior variance it
    undoes the standardising that would make a rare category's effect seem huge.
    """
    ordered = np.array(X.T, dtype=np.float32, order="C")  # Rounding keeps ties in any units.
    ordered.sort()
    starts = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts[:, 1:])
    tied = np.flatnonzero(starts.sum(axis=1) < 0.99 * len(X))
    firsts = np.flatnonzero(starts[tied])
    shares = np.diff(firsts, append=len(tied) * len(X)) / len(X)
    return 1 - np.bincount(tied[firsts // len(X)], shares**3, len(ordered))


def spread_sample(X: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of at most ``count`` rows, from the centre to the fringe of ``X``.

    Unlike a random sample, this needs no seed and does not depend on the order of the rows.
    """
    if len(X) <= count:
        return np.arange(len(X))
    order = np.argsort(np.einsum("ij,ij->i", X, X).round(8), kind="stable")
    return order[((np.arange(count) + 0.5) * len(X) / count).astype(int)]


def _kernel_features(X: np.ndarray, n: int) -> np.ndarray:
    """Return Nyström's features for the kernel exp(−‖x − x′‖₁), with labeled rows as landmarks."""
    landmarks = spread_sample(X[:n], _MAX_LANDMARKS)
    kernel = np.exp(-NormGeometry(X, 1, 1).block(landmarks)).T
    return kernel @ _inverse_root(kernel[landmarks])


def _inverse_root(kernel: np.ndarray) -> np.ndarray:
    """Return R with RRᵀ = kernel⁻¹, where the kernel is not 0."""
    values, vectors = np.linalg.eigh(kernel)
    kept = values > 1e-8 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])
