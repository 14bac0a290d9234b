"""Fit a power law, quantile ∝ n^(−exponent), to simulated quantiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rwp._ranks import INTERVAL_LEVEL
from rwp.montecarlo.estimates import Estimate, estimate_quantile


@dataclass(frozen=True)
class PowerLaw:
    """A fitted exponent, and each size's weight in the fit: 0 if it was left out."""

    exponent: Estimate
    sizes: np.ndarray
    weights: np.ndarray

    def exponent_of(self, quantiles: ArrayLike) -> float:
        """Return the exponent that the same fit gives to other quantiles at these sizes."""
        used = self.weights > 0
        values = np.asarray(quantiles, dtype=float)[used]
        if used.sum() < 2 or not _has_logarithm(values).all():
            return math.nan
        weights = np.sqrt(self.weights[used])
        return -float(np.polyfit(np.log(self.sizes[used]), np.log(values), 1, w=weights)[0])


def fit_power_law(sizes: Sequence[int], samples: Sequence[np.ndarray], level: float) -> PowerLaw:
    """Regress the logarithm of each sample's ``level`` quantile on that of its size.

    The interval is for Monte Carlo error alone. It comes from the spread within the samples, not
    from the residuals, which are too few and include any real curvature. A quantile of 0 or ∞ is
    left out, and the exponent is NaN unless two remain.
    """
    from statsmodels.regression.linear_model import WLS

    n = np.asarray(sizes, dtype=float)
    quantiles = np.array([estimate_quantile(sample, level).value for sample in samples])
    used = _has_logarithm(quantiles)
    # Weights from each sample's own variance would be noisy, and correlated with its quantile.
    weights = np.array([len(sample) for sample in samples]) * used
    if used.sum() < 2:
        return PowerLaw(Estimate(math.nan, math.nan, math.nan), n, weights)
    variances = np.array([_variance_per_draw(sample, level) for sample in samples])
    known = used & _has_logarithm(variances)
    scale = np.average(variances[known], weights=weights[known]) if known.any() else math.inf
    design = np.column_stack([np.ones(used.sum()), -np.log(n[used])])
    with np.errstate(divide="ignore", invalid="ignore"):  # Two sizes leave no residual.
        fit = WLS(np.log(quantiles[used]), design, weights=weights[used]).fit(
            cov_type="fixed scale", cov_kwds={"scale": scale}
        )
        lower, upper = fit.conf_int(1 - INTERVAL_LEVEL)[1]
    return PowerLaw(Estimate(float(fit.params[1]), float(lower), float(upper)), n, weights)


def _variance_per_draw(sample: np.ndarray, level: float) -> float:
    """Return the variance of the quantile's logarithm, times the number of draws.

    That is p(1 − p) times the squared slope of the log quantile function, which is measured
    between the order statistics that bound the quantile (McKean and Schrader's estimate).
    """
    bounds = estimate_quantile(sample, level)
    if not _has_logarithm(np.array([bounds.lower, bounds.upper])).all():
        return math.nan
    share_between = np.sum((sample > bounds.lower) & (sample <= bounds.upper)) / (len(sample) + 1)
    if share_between == 0:
        return math.nan
    return level * (1 - level) * (math.log(bounds.upper / bounds.lower) / share_between) ** 2


def _has_logarithm(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values > 0)
