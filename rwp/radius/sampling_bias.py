"""A check of the assumption that the labeled rows are, or are weighted to be, a random sample."""

from collections.abc import Callable

import numpy as np

from rwp.data.sample import Sample
from rwp.data.units import centered, shares_below, standardize

# A statistic, and a source of its draws for a random sample.
_Test = tuple[float, Callable[[], float]]

# A random sample is among the 5 most extreme of 500 with a chance of 1%.
_RESAMPLES, _MOST_EXTREME = 499, 5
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
    """Test the location and spread of every feature's ranks, by resampling, at the 1% level."""
    if sample.n_unlabeled == 0:
        return False
    shares = shares_below(standardize(sample.X)[0])
    scores = standardize(np.hstack([shares, np.abs(shares - 0.5)]))[0]
    test = _by_permutation if sample.weights is None else _by_bootstrap
    # The verdict depends on the data alone, not on the caller's seed.
    imbalance, resampled = test(sample, scores, np.random.default_rng(0))
    bar, reached = imbalance * (1 - 1e-9) - 1e-9, 0
    for _ in range(_RESAMPLES):
        reached += resampled() >= bar
        if reached == _MOST_EXTREME:
            return False
    return True


def _by_permutation(sample: Sample, scores: np.ndarray, rng: np.random.Generator) -> _Test:
    def imbalance(rows: np.ndarray) -> float:
        return float(np.square(scores[rows].sum(axis=0)).sum())

    size = min(sample.n_labeled, sample.n_unlabeled)  # The two sides' sums are opposite.
    return imbalance(sample.labeled), lambda: imbalance(
        rng.choice(len(scores), size, replace=False, shuffle=False)
    )


def _by_bootstrap(sample: Sample, scores: np.ndarray, rng: np.random.Generator) -> _Test:
    """Studentise the weighted mean. Weights cannot be permuted, since heavy rows are unusual."""
    own, n = scores[sample.labeled], sample.n_labeled

    def mean_and_variance(rows: np.ndarray) -> tuple[np.ndarray, float]:
        mass = sample.mass[rows] / sample.mass[rows].sum()
        deviations, mean = centered(own[rows], mass)
        return mean, float(mass**2 @ np.vecdot(deviations, deviations)) + 1e-30

    def resampled() -> float:
        other, noise = mean_and_variance(rng.integers(n, size=n))
        return float(np.square(other - mean).sum()) / noise

    mean, variance = mean_and_variance(np.arange(n))
    # The rows may stand for all, if they were chosen from those, or for a pool drawn apart.
    pool = -own.sum(axis=0) / sample.n_unlabeled
    pool_variance = scores.var(axis=0).sum() / sample.n_unlabeled
    from_pool = np.square(mean - pool).sum() / (variance + pool_variance)
    return float(min(mean @ mean / variance, from_pool)), resampled
