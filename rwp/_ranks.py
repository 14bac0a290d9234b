"""Which order statistics estimate a quantile, and which bound it. Ranks count from 1."""

import math

import numpy as np
from scipy.special import bdtr

INTERVAL_LEVEL = 0.95


def interval_ranks(level: float, count: int) -> tuple[int, int]:
    """Return the ranks, among ``count`` draws, of the ends of a 95% interval for a quantile.

    They may be 0 or ``count + 1``, where the draws set no bound.

    >>> interval_ranks(0.5, 99), interval_ranks(0.95, 20)
    ((40, 60), (17, 21))
    """
    tail = (1 - INTERVAL_LEVEL) / 2
    # The number of draws below the true quantile is binomial.
    low, high = np.searchsorted(bdtr(np.arange(count + 1), count, level), [tail, 1 - tail])
    return int(low), int(high) + 1


def quantile_ranks(level: float, count: int) -> tuple[int, int, int]:
    """Return the least rank that covers with probability ``level``, between `interval_ranks`."""
    rank = max(math.ceil(level * (count + 1) - 1e-9), 1)
    if rank > count:
        raise ValueError(
            f"n_resamples={count} is too few for confidence_level={level:g}. Use at least "
            f"{math.ceil((level - 1e-9) / (1 - level))}."
        )
    low, high = interval_ranks(level, count)
    return min(low, rank), rank, max(high, rank)


def weighted_rank(values: np.ndarray, weights: np.ndarray, rank: int) -> float:
    """Return the ``rank``-th smallest value, if each is repeated by its weight.

    >>> weighted_rank(np.array([5.0, 1.0]), np.array([1, 3]), 3)
    1.0
    """
    order = np.argsort(values)
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), rank)]])


def effective_count(marked: np.ndarray, weights: np.ndarray) -> int:
    """Return how many plain draws would estimate the ``marked`` share as well as these strata do.

    Each stratum has one draw, so the differences between neighbours give the variance within them.
    """
    count, share = int(weights.sum()), weights @ marked / weights.sum()
    within = (weights * (weights - 1))[1:] @ (marked[1:] != marked[:-1]) / 2
    return round(count / (1 + within / (count * share * (1 - share)))) if within else count


class SolvedProfiles:
    """Known ``values``, each of which stands for ``weights`` draws."""

    def __init__(self, values: np.ndarray, weights: np.ndarray) -> None:
        self._values, self.weights = values, weights

    def order_statistic(self, rank: int, *, roughly: bool = False) -> float:
        return weighted_rank(self._values, self.weights, rank)

    def reaching(self, level: float, enough: float = np.inf) -> np.ndarray:
        return self._values >= level

    def rough_values(self) -> np.ndarray:
        return self._values
