"""How the radius and the null radius change with the number of rows, at given labels.

Their logarithms have two parts. One falls slowly with the distinct rows, which offer the moves.
The other, crowding, is gone once most rows are unlabeled. It is large in classification, where a
row that gets a label is closed to the other class.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rwp.radius.forecast.ladder import ROOMY, Ladder

# The pool's gain must fade, as δ* has the supervised radius for a floor. It fades by this power.
FADING = 0.25
CROWDING = 3  # The power of the labeled share.


@dataclass(frozen=True)
class PoolEffect:
    """Each array's first axis is the radius, then the null radius.

    Attributes
    ----------
    rungs : ndarray of shape (k,)
    elasticity : ndarray of shape (2, k)
        How fast the logarithms fall with that of the distinct rows.
    crowding : ndarray of shape (2,)
        What they gain if every row is labeled.
    repeats : ndarray
        Entry c is the number of distinct rows that occur c times.
    """

    rungs: np.ndarray
    elasticity: np.ndarray
    crowding: np.ndarray
    repeats: np.ndarray

    @classmethod
    def of(cls, ladder: Ladder, positions: np.ndarray) -> Self:
        """Estimate the elasticity on the roomy rungs, and crowding from what the others add."""
        repeats = np.bincount(np.unique(positions, axis=0, return_counts=True)[1], minlength=3)
        n_rows, rungs, fewer, full, thin = ladder
        spans = np.array([-faded(distinct_share(repeats, rows / n_rows)) for rows in fewer])
        crowds = _crowd(rungs, fewer) - _crowd(rungs, n_rows)
        roomy = fewer >= ROOMY * rungs
        elasticity, crowding = np.zeros((2, len(rungs))), np.zeros(2)
        with np.errstate(invalid="ignore"):
            gains = thin - full
        for k in range(2):
            finite = [each[np.isfinite(each)] for each in gains[k].T]
            seen = np.array([len(each) > 0 for each in finite])
            gain = np.array([np.median(each) if len(each) else 0.0 for each in finite])
            # A further row can only lower a profile, so neither part is negative.
            if (used := seen & roomy & (spans > 1e-9)).any():
                elasticity[k] = np.interp(rungs, rungs[used], gain[used] / spans[used]).clip(0)
            if (used := seen & ~roomy).any():
                crowding[k] = (
                    max((gain - elasticity[k] * spans)[used].sum(), 0) / crowds[used].sum()
                )
        return cls(rungs, elasticity, crowding, repeats)

    def of_growth(self, n_labeled: int, growth: float) -> np.ndarray:
        """Return the change in the first part, with ``growth`` times the rows at hand."""
        at = [np.interp(np.log(n_labeled), np.log(self.rungs), each) for each in self.elasticity]
        return -faded(distinct_share(self.repeats, growth)) * np.array(at)

    def of_crowding(self, n_labeled: np.ndarray | int, n_rows: int) -> np.ndarray:
        """Return the second part, with a last axis for several numbers of labels."""
        return np.multiply.outer(self.crowding, _crowd(n_labeled, n_rows))


def _crowd(n_labeled: np.ndarray | int, n_rows: np.ndarray | int) -> np.ndarray:
    return np.minimum(n_labeled / n_rows, 1) ** CROWDING


def faded(ratio: float) -> float:
    """Return what is log(ratio) near 1, but bounded above."""
    return (1 - ratio**-FADING) / FADING


def distinct_share(repeats: np.ndarray, growth: float) -> float:
    """Return the distinct rows expected among ``growth`` times the rows, over those at hand.

    A repeated row offers no new move. Fewer rows are a thinning. For more, Chao's estimate of the
    rows not yet seen comes from those seen once and twice.
    """
    if growth <= 1:
        return float(repeats @ (1 - (1 - growth) ** np.arange(len(repeats))) / repeats.sum())
    once, rate = repeats[1], 2 * repeats[2] / max(repeats[1], 1)
    new = once * (-np.expm1(-rate * (growth - 1)) / rate if rate else growth - 1)
    return float(1 + new / repeats.sum())
