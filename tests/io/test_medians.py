import numpy as np
import pytest

from rwp.io.medians import column_medians


@pytest.mark.parametrize("shape", [(1, 70_000), (2, 40_000), (7, 3), (301, 400), (300, 400)])
def test_medians_are_numpys(shape):
    X = np.random.default_rng(0).normal(size=shape)
    X[:, ::3], X[:, 1::7] = X[:, ::3].round(), X[:, 1::7] > 0
    X[:, 2::5].sort(axis=0)
    expected, X[0, :2] = np.median(X, axis=0), (np.nan, np.inf)
    expected[:2], before = np.nan, X.copy()
    np.testing.assert_array_equal(column_medians(X), expected)
    np.testing.assert_array_equal(X, before)
