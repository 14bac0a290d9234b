"""Standard errors for repeated cross-validation.

Repeats make no new data, so a row's losses are averaged over them, and the independent units are
rows, or groups. The units' spread S would be the mean's variance if the models were fixed. But each
unit also trains the models that judge the others. To second order that adds the sum over pairs of
h_ij·h_ji, where h_ij is what unit j does to unit i's loss. It is at most T = Σ h_ij², the variance
that training causes, which is itself a part of S. A fold's model sees a share 1 − 1/k of the units,
so a unit's loss varies between repeats by 1 / (k − 1) of its part of T. The variance is therefore
taken to be S + min(T, S), and 2S if there is no repeat to measure T by.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


class Estimate(NamedTuple):
    """A mean, its standard error, and a confidence interval."""

    value: float
    se: float
    lower: float
    upper: float


class Units(NamedTuple):
    """The independent ``unit`` of each labeled row, counted from 0, and the row's ``mass``."""

    unit: np.ndarray
    mass: np.ndarray
    n_splits: int
    confidence_level: float

    @property
    def effective_size(self) -> float:
        """The number of equally weighted units that would be as informative (Kish)."""
        return float(1 / np.square(np.bincount(self.unit, self.mass)).sum())

    @property
    def _freedom(self) -> float:
        return max(self.effective_size - 1, 1.0)

    @property
    def _quantile(self) -> float:
        return float(stdtrit(self._freedom, (1 + self.confidence_level) / 2))

    def _moments(self, losses: np.ndarray) -> tuple[float, float, float]:
        """Return the mean of losses of shape (repeats, n), its S, and its whole variance."""
        mean = float(losses.mean(axis=0) @ self.mass)
        totals = np.array([np.bincount(self.unit, self.mass * (each - mean)) for each in losses])
        # A heavy unit pulls the mean towards itself, which hides a part of its own deviation.
        rest = np.maximum(1 - np.bincount(self.unit, self.mass), 1e-12)
        spread = float(np.sum(totals.mean(axis=0) ** 2 / rest))
        training = spread
        if len(losses) > 1:
            training = (self.n_splits - 1) * float(totals.var(axis=0, ddof=1).sum())
        return mean, spread, spread + min(training, spread)

    def difference(self, differences: np.ndarray) -> tuple[Estimate, float]:
        """Return the mean of paired differences, and the p-value of its being 0."""
        mean, _, variance = self._moments(differences)
        se, reach = variance**0.5, self._quantile * variance**0.5
        pvalue = 2 * stdtr(self._freedom, -abs(mean) / se) if se != 0 else mean == 0
        return Estimate(mean, se, mean - reach, mean + reach), float(pvalue)

    def error(self, losses: np.ndarray, *, is_rate: bool = False) -> Estimate:
        """Return the mean of one model's losses."""
        mean, spread, variance = self._moments(losses)
        se, quantile = variance**0.5, self._quantile
        if is_rate:  # Wilson's interval, which is not empty when no row was wrong.
            size = self.effective_size * (spread / variance if variance else 1.0)
            size = min(size, mean * (1 - mean) / variance) if variance and 0 < mean < 1 else size
            extra = quantile**2 / size
            middle, reach = mean + extra / 2, (extra * mean * (1 - mean) + extra**2 / 4) ** 0.5
            return Estimate(
                mean, se, (middle - reach) / (1 + extra), (middle + reach) / (1 + extra)
            )
        if losses.min() >= 0 and mean > 0:
            # Losses are skewed: a sample that misses the large ones also has a small spread.
            factor = float(np.exp(quantile * se / mean))
            return Estimate(mean, se, mean / factor, mean * factor)
        return Estimate(mean, se, mean - quantile * se, mean + quantile * se)
