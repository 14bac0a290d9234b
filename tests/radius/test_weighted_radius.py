"""δ*, tests and regions take weights as sampling weights."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

import rwp
from rwp.data.sample import as_sample
from rwp.radius.forecast.planning import forecast
from rwp.radius.plausible import plausible_models
from rwp.radius.request import Request
from rwp.radius.sampling_bias import differs_from_pool
from rwp.supports import build_problem
from tests.pool.test_weights import weighted


def biased(seed, n_rows=600, loss="squared"):
    """Return rows of a curved model, labeled more often where x₀ is high, and their weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    f = X[:, 0] - X[:, 1] + 0.5 * X[:, 0] ** 2
    y = f + rng.normal(size=n_rows) if loss == "squared" else f > rng.logistic(size=n_rows)
    chance = 0.04 + 0.4 * expit(3 * X[:, 0])
    return X, np.where(rng.random(n_rows) < chance, y, np.nan), 1 / chance


def mean_of_x(X, y, theta):
    return X[:, 0] - theta


def peer(X, y, weights, loss):
    """Return statsmodels' weighted fit, with its sandwich."""
    own = ~np.isnan(y)
    family = sm.families.Binomial() if loss == "logistic" else None
    model = sm.GLM(y[own], sm.add_constant(X[own]), family, var_weights=weights[own])
    return model.fit(cov_type="HC0")


@pytest.mark.parametrize(
    "options",
    [
        {"cost": "sqmahalanobis"},
        {"loss": "logistic", "ridge": 0.01},
        {"support": "free"},
        {"equation": mean_of_x, "start": 0.0},
    ],
)
def test_only_the_ratios_of_weights_matter(options):
    X, y, weights = biased(0, 150, options.get("loss", "squared"))
    own, scaled, equal, plain = (
        rwp.select_radius(X, y, sample_weight=each, n_resamples=19, rng=0, **options)
        for each in (weights, 1e6 * weights, np.full(150, 7.0), None)
    )
    assert scaled.radius == pytest.approx(own.radius, rel=1e-5)
    assert scaled.scales == pytest.approx(own.scales)
    assert equal.radius == plain.radius != pytest.approx(own.radius, rel=0.01)


def check_spread(X, y, weights, loss):
    problem = build_problem(X, y, loss=loss, sample_weight=weights)
    thetas = plausible_models(Request.of(problem, 0.0, 400, 0))
    coefs, fit = thetas[:, :2] @ problem.design.basis.T, peer(X, y, weights, loss)
    # Four standard errors of a deviation from 400 draws.
    np.testing.assert_allclose(coefs.std(axis=0), fit.bse[1:], rtol=4 / np.sqrt(800))
    return np.abs(coefs.mean(axis=0) - fit.params[1:]) / fit.bse[1:]


def test_wild_draws_have_the_weighted_sandwich_as_their_spread():
    assert (check_spread(*biased(1, 12_000), "squared") < 4 / np.sqrt(400)).all()


def test_posterior_draws_are_widest_in_the_direction_of_the_heavy_rows():
    rng = np.random.default_rng(2)
    X, is_heavy = rng.normal(size=(3000, 2)), np.arange(3000) < 600
    X[is_heavy, 1] = X[~is_heavy, 0] = 0.0
    y = 1.0 * (X.sum(axis=1) > rng.logistic(size=3000))
    check_spread(X, y, np.where(is_heavy, 4.0, 1.0), "logistic")


def test_a_rare_class_that_was_sought_out_keeps_its_information():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(400_000, 2))
    y = 1.0 * (0.5 * X[:, 0] - 7 > rng.logistic(size=len(X)))
    chance = np.where(y > 0, 1.0, 0.002)
    kept = rng.random(len(X)) < chance
    assert (check_spread(X[kept], y[kept], 1 / chance[kept], "logistic") < 4 / np.sqrt(400)).all()


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_intervals_agree_with_the_weighted_sandwich(loss):
    # Bounded rows and noise, since a few that dominate would rightly lengthen the t law's tails.
    rng = np.random.default_rng(4)
    X = rng.uniform(-1, 1, size=(600, 2))
    y = X[:, 0] + np.abs(X[:, 0]) + rng.uniform(-2, 2, size=600)
    y, weights = 1.0 * (y > 0) if loss == "logistic" else y, np.where(X[:, 0] > 0, 1.0, 6.0)
    y[400:] = np.nan
    table = rwp.confidence_intervals(X, y, loss=loss, sample_weight=weights, rng=0)
    fit = peer(X, y, weights, loss)
    np.testing.assert_allclose(table["coef"], fit.params[1:], rtol=1e-6)
    # An end has a Monte Carlo error of 0.085 standard errors.
    misses = (table[["lower", "upper"]].to_numpy() - fit.conf_int()[1:]) / fit.bse[1:, None]
    assert np.abs(misses).max() < 4 * 0.085


@pytest.mark.parametrize("coef", [[1.0, -0.5, 0.0], {0: 0.3}, {0: 0.3, 2: 0.1}, 0.2])
def test_statistics_equal_those_on_repeated_rows(coef):
    X, y, counts, repeated = weighted(5)
    options = {"n_resamples": 1, "equation": mean_of_x if coef == 0.2 else None}
    own = rwp.profile_test(X, y, coef, sample_weight=counts, **options)
    plain = rwp.profile_test(*repeated, coef, **options)
    assert own.statistic == pytest.approx(plain.statistic, rel=1e-4)


def test_weights_restore_the_size_of_an_equations_test():
    options = {"equation": mean_of_x, "n_resamples": 19, "rng": 0}
    samples = [(X, 0 * y, weights) for X, y, weights in (biased(seed, 300) for seed in range(40))]
    own = [rwp.profile_test(X, y, 0.0, sample_weight=w, **options).pvalue for X, y, w in samples]
    assert abs(np.mean(own) - 0.525) < 3 * np.sqrt(1 / 12 / 40)
    assert rwp.profile_test(*samples[0][:2], 0.0, **options).pvalue == 0.05


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_regions_extreme_points_lie_on_its_weighted_boundary(loss):
    X, y, weights = biased(6, 600, loss)
    options = {"loss": loss, "sample_weight": weights}
    region = rwp.confidence_region(X, y, confidence_level=0.5, n_resamples=9, rng=0, **options)
    for point in region.outline(0, 1, n_directions=3):
        found = rwp.wasserstein_profile(X, y, point, intercept="free", **options)
        assert 0.9 * region.radius < found.value < 1.001 * region.radius


def test_the_check_for_a_random_sample_follows_the_weights():
    def noted(X, y, weights):
        return differs_from_pool(as_sample(X, y, classification=False, sample_weight=weights))

    # At 1%, more than 3 of 40 have a chance of 0.001.
    assert sum(noted(*biased(seed)) for seed in range(40)) <= 3
    X, y, weights = biased(0)
    assert noted(X, y, None)
    notes = (
        rwp.select_radius(X, y, sample_weight=each, n_resamples=19).notes
        for each in (None, 1 / weights)
    )
    for found, words in zip(notes, ("give each a sample_weight", "Even with"), strict=True):
        assert any(words in note for note in found)


def test_weighted_rows_may_stand_for_a_pool_that_was_drawn_apart():
    X, y, weights = biased(7, 8000)
    own, pool = ~np.isnan(y), np.random.default_rng(8).normal(size=(1000, 2))
    X, y = np.vstack([X[own], pool]), np.append(y[own], np.full(1000, np.nan))
    weights = np.append(weights[own], np.ones(1000))
    assert not differs_from_pool(as_sample(X, y, classification=False, sample_weight=weights))


@pytest.mark.parametrize("method", ["finite_law", "limit_law", "monte_carlo"])
def test_other_methods_refuse_weights(method):
    X, y, weights = biased(0)
    model = rwp.GaussianLinearModel([1.0, -1.0]) if method == "monte_carlo" else None
    with pytest.raises(ValueError, match="cannot use sample_weight"):
        rwp.select_radius(X, y, sample_weight=weights, method=method, model=model)


def test_a_forecast_refuses_weights():
    X, y, weights = biased(0)
    with pytest.raises(ValueError, match="cannot use sampling weights"):
        forecast(Request.of(build_problem(X, y, sample_weight=weights), 0.0, 99, 0), 0.95, None)


def test_cross_validation_scores_by_weight():
    X, y, weights = biased(9, 100)
    model = rwp.SSLDRORegressor("cv", random_state=0).fit(X, y, sample_weight=weights)
    wrong = np.flatnonzero(~np.isnan(y))[0]
    y[wrong], weights[wrong] = 1e3, 1e-12
    again = rwp.SSLDRORegressor("cv", random_state=0).fit(X, y, sample_weight=weights)
    assert again.tuning_.curve.loss.max() < 2 * model.tuning_.curve.loss.max()
