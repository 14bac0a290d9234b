"""The supervised radius: its limits, its coverage, and its null radius."""

import numpy as np
import pytest
from scipy import stats

import rwp

SQUARED_COSTS = ["sqeuclidean", "sqcityblock", "sqchebyshev", "sqmahalanobis"]


def select(X, y, **options):
    return rwp.select_radius(X, y, support="free", **{"rng": 0} | options)


@pytest.mark.parametrize(
    ("model", "cost", "limit"),
    [
        # With standard normal x and e, and d = 1, n·R_n tends to χ² / (1 + β²).
        (rwp.GaussianLinearModel([2.0]), None, lambda n, p: stats.chi2.ppf(p, 1) / 5 / n),
        # The squared largest of three independent normal scores.
        (
            rwp.GaussianLinearModel([1.0, 0.0, 2.0]),
            "sqchebyshev",
            lambda n, p: stats.chi2.ppf(p ** (1 / 3), 1) / n,
        ),
        # Residuals are ±1/2 when the features say nothing.
        (rwp.LogisticModel([0.0, 0.0]), None, lambda n, p: stats.chi.ppf(p, 2) / 2 / n**0.5),
    ],
)
def test_radius_matches_the_limit_law(model, cost, limit):
    n, count = 4000, 3999
    radius = select(*model.sample(n, n, 1), loss=model.loss, cost=cost, n_resamples=count).radius
    # Four standard errors: of the level reached by the draws, and of the mean of x²e².
    level, scale = 4 * np.sqrt(0.95 * 0.05 / count), 4 * np.sqrt(8 / n)
    assert (1 - scale) * limit(n, 0.95 - level) < radius < (1 + scale) * limit(n, 0.95 + level)


@pytest.mark.parametrize("intercept", [None, "free"])
def test_radius_covers_the_true_models_profile(intercept):
    model, rng, count = rwp.GaussianLinearModel([1.0, -0.5, 0.0]), np.random.default_rng(2), 400
    covered = 0
    for _ in range(count):
        X, y = model.sample(150, 150, rng)
        options = {"fit_intercept": bool(intercept), "confidence_level": 0.8, "n_resamples": 49}
        profile = rwp.wasserstein_profile(X, y, model.coef, intercept=intercept, support="free")
        covered += profile.value <= select(X, y, rng=rng, **options).radius
    assert abs(covered / count - 0.8) < 4 * np.sqrt(0.8 * 0.2 / count)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("loss", "cost"),
    [("squared", cost) for cost in SQUARED_COSTS] + [("logistic", "cityblock"), ("huber", None)],
)
def test_coefficients_vanish_at_the_null_radius(loss, cost, fit_intercept):
    X, y = rwp.GaussianLinearModel([1.0, -0.5, 0.0]).sample(60, 100, 3)
    y = np.sign(y) if loss == "logistic" else y
    options = {"loss": loss, "cost": cost, "fit_intercept": fit_intercept}
    top = select(X, y, n_resamples=19, **options).null_radius
    below, above = (rwp.solve(X, y, k * top, support="free", **options) for k in (0.99, 1.01))
    assert below.coef.any()
    assert not above.coef.any()


def test_radius_is_below_the_pools_and_says_what_it_is():
    X, y = rwp.GaussianLinearModel([1.0, -0.5, 0.0]).sample(100, 200, 4)
    result = select(X, y)
    assert result.interval[0] < result.radius < result.interval[1]
    assert result.radius == select(X[:100], y[:100]).radius < rwp.select_radius(X, y, rng=0).radius
    assert not result.notes
    assert "no known form" in select(X, y, cost="sqchebyshev").notes[0]


def test_exact_labels_need_no_radius():
    X = np.random.default_rng(5).normal(size=(30, 2))
    assert select(X, X @ [1.0, 2.0]).radius < 1e-25
    assert select(X, np.ones(30)).radius < 1e-25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "limit_law"}, "only method"),
        ({"loss": "absolute"}, "differentiable"),
        ({"cost": "euclidean"}, "infinite"),
    ],
)
def test_unsupported_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        select(*rwp.GaussianLinearModel([1.0]).sample(20, 20, 6), **options)
