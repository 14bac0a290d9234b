"""A check of the assumption that the labeled rows are a random sample of all rows."""

import numpy as np

from rwp.data.sample import Sample
from rwp.data.units import shares_below, standardize

# A random sample is among the 5 most extreme of 500 with a chance of 1%.
_PERMUTATIONS, _MOST_EXTREME = 499, 5
_NOTE = (
    "The labeled rows do not look like a random sample: their features differ from the unlabeled "
    "rows' more than chance allows at the 1% level. This result assumes one. It describes the "
    "population that the labels came from; if the best model for all rows is another, δ* is too "
    "small for it, and the test and the region reject it too often. Label rows chosen at random."
)


def sampling_notes(sample: Sample) -> tuple[str, ...]:
    """Return a note if the labeled rows differ from the pool."""
    return (_NOTE,) if differs_from_pool(sample) else ()


def differs_from_pool(sample: Sample) -> bool:
    """Test the location and spread of every feature's ranks, by permutation, at the 1% level."""
    if sample.n_unlabeled == 0:
        return False
    shares = shares_below(standardize(sample.X)[0])
    scores = standardize(np.hstack([shares, np.abs(shares - 0.5)]))[0]

    def imbalance(rows: np.ndarray) -> float:
        return float(np.square(scores[rows].sum(axis=0)).sum())

    # The verdict depends on the data alone, not on the caller's seed.
    rng, bar, reached = np.random.default_rng(0), imbalance(sample.labeled) * (1 - 1e-9) - 1e-9, 0
    size = min(sample.n_labeled, sample.n_unlabeled)  # The two sides' sums are opposite.
    for _ in range(_PERMUTATIONS):
        reached += imbalance(rng.choice(len(scores), size, replace=False, shuffle=False)) >= bar
        if reached == _MOST_EXTREME:
            return False
    return True
