"""A check of the assumption that the labeled rows are, or are weighted to be, a random sample."""

import numpy as np

from rwp.data.sample import Sample
from rwp.data.units import centered, shares_below, standardize

# A random sample is among the 5 most extreme of 500 with a chance of 1%.
_PERMUTATIONS, _MOST_EXTREME = 499, 5
_NOTE = (
    "The labeled rows do not look like a random sample: their features differ from the unlabeled "
    "rows' more than chance allows at the 1% level. This result assumes one. It describes the "
    "population that the labels came from; if the best model for all rows is another, δ* is too "
    "small for it, and the test and the region reject it too often. Label rows chosen at random, "
    "or give each a sample_weight of 1 over its chance of being labeled."
)
_WEIGHTED_NOTE = (
    "Even with their weights, the labeled rows do not look like a random sample: their features "
    "differ from the unlabeled rows' more than chance allows at the 1% level. This result "
    "describes the population that the weighted rows stand for. For it to describe all rows, each "
    "weight must be in proportion to 1 over the row's chance of being labeled."
)


def sampling_notes(sample: Sample) -> tuple[str, ...]:
    """Return a note if the labeled rows differ from the pool."""
    if not differs_from_pool(sample):
        return ()
    return (_NOTE if sample.weights is None else _WEIGHTED_NOTE,)


def differs_from_pool(sample: Sample) -> bool:
    """Test the location and spread of every feature's ranks, by permutation, at the 1% level."""
    if sample.n_unlabeled == 0:
        return False
    shares = shares_below(standardize(sample.X)[0])
    scores = standardize(np.hstack([shares, np.abs(shares - 0.5)]))[0]
    if sample.weights is None:
        # The two sides' sums are opposite, so the smaller side serves.
        size = min(sample.n_labeled, sample.n_unlabeled)
        return _is_extreme(
            scores, np.square(scores[sample.labeled].sum(axis=0)).sum(), np.ones(size)
        )
    # The weighted rows may stand for all rows, if they were chosen from those, or for the pool, if
    # that was drawn apart. Against the pool, the statistic is that of weights nearer to 1.
    own = scores[sample.labeled]
    lengths = np.square(centered(own, sample.mass)[0]).sum(axis=1) + 1e-300
    for share in (0.0, sample.n_labeled / len(sample.X)):
        weights = (1 - share) * sample.relative_weights + share
        # Heavy rows tend to be unusual ones, and add more noise than they do when permuted.
        excess = np.average(lengths, weights=weights**2) / np.average(lengths, weights=weights)
        if not _is_extreme(scores, np.square(weights @ own).sum() / excess, weights):
            return False
    return True


def _is_extreme(scores: np.ndarray, imbalance: float, weights: np.ndarray) -> bool:
    """Return whether random rows with these weights seldom have a sum of such squared length."""
    # The verdict depends on the data alone, not on the caller's seed.
    rng, bar, reached = np.random.default_rng(0), imbalance * (1 - 1e-9) - 1e-9, 0
    shuffle = bool(np.ptp(weights))
    for _ in range(_PERMUTATIONS):
        rows = rng.choice(len(scores), len(weights), replace=False, shuffle=shuffle)
        reached += np.square(weights @ scores[rows]).sum() >= bar
        if reached == _MOST_EXTREME:
            return False
    return True
