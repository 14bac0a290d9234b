"""Estimates from Monte Carlo draws, each with a confidence interval."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_fraction
from rwp._ranks import INTERVAL_LEVEL, interval_ranks


@dataclass(frozen=True)
class Estimate:
    """A value and the ends of its 95% confidence interval."""

    value: float
    lower: float
    upper: float

    def columns(self, name: str) -> dict[str, float]:
        """Return the three numbers as part of a table's row."""
        return {name: self.value, f"{name}_lower": self.lower, f"{name}_upper": self.upper}


def estimate_quantile(draws: ArrayLike, level: float) -> Estimate:
    """Estimate a quantile by order statistics, which hold for any law and allow infinite draws.

    An end of the interval is infinite if there are too few draws to bound the quantile.

    >>> estimate_quantile(np.arange(1.0, 100.0), 0.5)
    Estimate(value=50.0, lower=40.0, upper=60.0)
    """
    level = check_fraction("level", level)
    ordered = np.sort(_checked(draws))
    count = len(ordered)
    by_rank = np.concatenate([[-np.inf], ordered, [np.inf]])
    # The draw of rank k has, on average, a share k / (count + 1) of the law below it.
    rank = min(max(math.floor(level * (count + 1) + 0.5), 1), count)
    lower, upper = interval_ranks(level, count)
    return Estimate(float(by_rank[rank]), float(by_rank[lower]), float(by_rank[upper]))


def estimate_share(events: ArrayLike) -> Estimate:
    """Estimate the probability of an event from true and false draws, with Wilson's interval.

    >>> round(estimate_share([True] * 95 + [False] * 5).lower, 3)
    0.888
    """
    from statsmodels.stats.proportion import proportion_confint

    happened = _checked(events) != 0
    lower, upper = proportion_confint(
        happened.sum(), len(happened), 1 - INTERVAL_LEVEL, method="wilson"
    )
    return Estimate(float(happened.mean()), float(lower), float(upper))


def _checked(draws: ArrayLike) -> np.ndarray:
    values = np.asarray(draws, dtype=float)
    if values.ndim != 1 or not len(values) or np.isnan(values).any():
        raise ValueError("The draws must be a non-empty list of numbers without NaN.")
    return values
