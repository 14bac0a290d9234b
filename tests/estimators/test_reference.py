"""The reference model's parts, against independent answers."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from rwp.estimators.posteriors import Labels, log_hyperprior, posteriors
from rwp.estimators.priors import variety, wide_priors
from rwp.estimators.reference import fit_reference
from rwp.estimators.relevance import relevance
from rwp.losses import as_loss
from rwp.supports import build_problem


def labels(y, loss="squared", weights=None):
    return Labels(y, np.ones(len(y)) if weights is None else weights, as_loss(loss))


@pytest.mark.parametrize("d", [3, 30])
def test_normal_posteriors_match_ridge_and_the_normal_density(d):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, d)), rng.normal(size=12)
    found, contrasts = posteriors(X, labels(y)), np.linalg.svd(np.ones((1, 12)))[2][1:]
    densities = []
    for amplitude, coef in zip(np.geomspace(1e-3, 10, 13), found.coefs, strict=False):
        np.testing.assert_allclose(coef, Ridge(1 / amplitude).fit(X, y).coef_, atol=1e-9)
        shape = contrasts @ (np.eye(12) + amplitude * X @ X.T) @ contrasts.T
        noise = contrasts @ y @ np.linalg.solve(shape, contrasts @ y) / 11
        density = multivariate_normal(cov=noise * shape).logpdf(contrasts @ y)
        densities.append(density + log_hyperprior(amplitude))
    assert np.ptp(found.log_weights[: len(densities)] - densities) < 1e-8


@pytest.mark.parametrize("d", [4, 60])
def test_other_posteriors_are_penalised_weighted_fits(d):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(40, d)) / d**0.5, rng.uniform(0.5, 1.5, 40)
    counts = rng.poisson(np.exp(2 * X[:, 0]))
    found = posteriors(X, labels(np.sign(counts - 0.5), "logistic", weights))
    for variance, coef in zip(4.0 ** np.arange(-3, 2), found.coefs, strict=False):
        Z = np.column_stack([X * variance**0.5, np.full(40, 3.0)])
        peer = LogisticRegression(fit_intercept=False, tol=1e-10).fit(Z, counts > 0, weights)
        np.testing.assert_allclose(coef, peer.coef_[0, :-1] * variance**0.5, atol=0.01)
    found = posteriors(X, labels(counts, "poisson", weights))
    for variance, coef in zip(np.geomspace(1e-3, 0.1, 4), found.coefs, strict=False):
        peer = PoissonRegressor(alpha=1 / variance / weights.sum(), tol=1e-10)
        np.testing.assert_allclose(coef, peer.fit(X, counts, weights).coef_, atol=0.01)


@pytest.mark.parametrize("d", [10, 2000])
def test_relevance_finds_the_features_that_matter(d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, d))
    found = relevance(X, labels(2 * X[:, 0] - X[:, 1] + rng.normal(size=100)), np.ones(d))
    assert np.argsort(-found.variances)[:2].tolist() == [0, 1]
    assert found.variances.sum() == pytest.approx(1)
    assert found.chance > 0.99


def test_the_best_of_many_irrelevant_features_does_not_pass_for_a_signal():
    rng = np.random.default_rng(0)
    draws = [(rng.normal(size=(60, 1000)), labels(rng.normal(size=60))) for _ in range(20)]
    convinced = sum(relevance(*draw, np.ones(1000)).chance > 0.9 for draw in draws)
    # Without large effects, a Bayes factor of 9 arises at most one time in 9.
    assert convinced <= 20 / 9


def test_variety_has_its_closed_form():
    rows = np.arange(200.0)
    X = np.column_stack([rows, rows < 10, rows % 4])
    np.testing.assert_allclose(variety(X), [1, 3 * 0.05 * 0.95, 1 - 4 / 4**3])


def test_wide_priors_have_the_stated_covariances():
    rng = np.random.default_rng(0)
    X, variances = rng.normal(size=(30, 50)), rng.dirichlet(np.ones(50))
    kernel = (X * variances) @ X.T
    for power, wide in enumerate(wide_priors(X, variances, 8), start=1):
        prior = X @ wide.coefs(np.eye(8)).T
        np.testing.assert_allclose(wide.labeled, prior[:8], atol=1e-10)
        ratios = prior @ prior[:8].T / np.linalg.matrix_power(kernel, power)[:, :8]
        assert np.ptp(ratios) < 1e-6 * ratios.mean()


def test_minor_components_that_the_labels_do_not_ask_for_are_left_out():
    taken = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(240, 4))
        y = np.where(np.arange(240) < 40, 2 * X[:, 0] - X[:, 1] + rng.logistic(size=240), np.nan)
        X[:, 3] = X[:, 2] + 1e-6 * X[:, 3]
        taken += fit_reference(build_problem(X, y)).least_variance < 1
    # Under the simpler prior, a Bayes factor of 7 arises at most one time in 7.
    assert taken <= 20 / 7
