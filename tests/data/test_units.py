"""Ranks and medians, against SciPy's and NumPy's."""

import numpy as np
import pytest
from scipy.stats import rankdata

from rwp.data.units import median, shares_below


@pytest.mark.parametrize("size", [1, 2, 7, 200])
def test_shares_and_medians_among_ties(size):
    rng = np.random.default_rng(size)
    X = rng.normal(size=(size, 4)) * [1, 1, 0, 1]
    X[:, 1], X[rng.random(size) < 0.8, 3] = X[:, 1].round(), 0.0
    np.testing.assert_allclose(shares_below(X), (rankdata(X, axis=0) - 0.5) / size)
    weights = rng.integers(1, 4, size)
    for column in X.T:
        assert median(column, None) == np.median(column)
        assert median(column, None, upper=True) == np.sort(column)[size // 2]
        assert median(column, weights) == np.median(np.repeat(column, weights))
