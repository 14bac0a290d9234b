"""Whole weights stand for repeated rows."""

import numpy as np
import pytest

import rwp
from tests.reference import Dense


def weighted(seed, classes=False):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3))
    y = X @ [1.0, -0.5, 0.0] + rng.normal(size=60)
    y = np.sign(y) if classes else y
    y[15:] = np.nan
    counts = np.where(np.isnan(y), 1, rng.integers(1, 5, size=60))
    return X, y, counts, (X.repeat(counts, axis=0), y.repeat(counts))


@pytest.mark.parametrize("loss", ["squared", "huber", "absolute", "logistic", "hinge"])
@pytest.mark.parametrize("radius", [0.0, 0.05, 0.5, np.inf])
def test_fit_equals_that_on_repeated_rows(loss, radius):
    X, y, counts, repeated = weighted(0, loss in ("logistic", "hinge"))
    fit = rwp.solve(X, y, radius, loss=loss, ridge=0.01, sample_weight=counts)
    assert fit.status == "optimal"
    assert fit.value == pytest.approx(rwp.solve(*repeated, radius, loss=loss, ridge=0.01).value)
    np.testing.assert_allclose(fit.plan.sum(axis=1), counts[:15] / counts[:15].sum())


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("intercept", [None, "free", 0.2])
def test_profile_equals_the_full_lp_on_repeated_rows(loss, intercept):
    X, y, counts, repeated = weighted(1, loss == "logistic")
    coef = np.array([1.0, -0.5, 0.0])
    found = rwp.wasserstein_profile(
        X, y, coef, loss=loss, intercept=intercept, sample_weight=counts
    )
    assert found.value == pytest.approx(Dense(*repeated, loss).profile(coef, intercept), rel=1e-6)
