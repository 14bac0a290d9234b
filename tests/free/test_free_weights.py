"""Without a pool too, whole weights stand for repeated rows."""

import numpy as np
import pytest

import rwp
from rwp.losses import as_loss
from rwp.supports import build_problem
from tests.pool.test_weights import weighted

SETTINGS = [
    *(("squared", cost) for cost in ("sqeuclidean", "sqchebyshev", "sqmahalanobis")),
    *((loss, "euclidean") for loss in ("huber", "absolute", "quantile", "logistic", "hinge")),
]


def with_an_absent_row(seed, classes=False):
    X, y, counts, _ = weighted(seed, classes)
    counts[3] = 0
    return X, y, counts, (X.repeat(counts, axis=0), y.repeat(counts))


@pytest.mark.parametrize(("loss", "cost"), SETTINGS)
@pytest.mark.parametrize("ridge", [0.0, 0.1])
def test_fit_equals_that_on_repeated_rows(loss, cost, ridge):
    X, y, counts, repeated = with_an_absent_row(0, as_loss(loss).classification)
    options = {"loss": loss, "cost": cost, "ridge": ridge, "support": "free"}
    fit = rwp.solve(X, y, 0.05, sample_weight=counts, **options)
    plain = rwp.solve(*repeated, 0.05, **options)
    assert fit.status == "optimal"
    assert fit.value == pytest.approx(plain.value)
    if fit.shifts is not None and as_loss(loss).differentiable:
        np.testing.assert_allclose(fit.shifts.repeat(counts[:15], 0), plain.shifts, atol=1e-3)


@pytest.mark.parametrize("intercept", [None, "free", 0.2])
def test_profile_equals_that_on_repeated_rows(intercept):
    X, y, counts, repeated = with_an_absent_row(1)
    options = {"coef": [1.0, -0.5, 0.0], "intercept": intercept, "support": "free", "ridge": 0.1}
    found = rwp.wasserstein_profile(X, y, sample_weight=counts, **options)
    plain = rwp.wasserstein_profile(*repeated, **options)
    assert found.value == pytest.approx(plain.value)
    np.testing.assert_allclose(found.shifts.repeat(counts[:15], 0), plain.shifts, atol=1e-5)


@pytest.mark.parametrize("loss", ["squared", "huber", "logistic"])
def test_radii_equal_those_on_repeated_rows(loss):
    X, y, counts, repeated = with_an_absent_row(2, loss == "logistic")
    coefs = np.random.default_rng(0).normal(size=(3, 3))
    own, plain = (
        [problem.null_radius(), *problem.profiles(coefs, np.ones(3), 0.1).rough_values()]
        for problem in (
            build_problem(X, y, loss=loss, support="free", sample_weight=counts),
            build_problem(*repeated, loss=loss, support="free"),
        )
    )
    np.testing.assert_allclose(own, plain, rtol=1e-4)
