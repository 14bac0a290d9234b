"""The default rule: its parts against independent answers, and its behaviour on hard data."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import log_loss

import rwp
from rwp.cli import main
from rwp.data.sample import as_sample
from rwp.estimators import auto, reference
from rwp.estimators.priors import gaussian_posteriors, principal_axes, relevance

ESTIMATORS = [rwp.SSLDRORegressor, rwp.SSLDROClassifier]


def draw(estimator, seed, n=40, pool=200, d=4):
    """Return rows, labels with gaps, and the noiseless signal."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + pool, d))
    signal = 2 * X[:, 0] - X[:, 1]
    y = signal + rng.logistic(size=len(X))
    y = (y > 0).astype(float) if estimator is rwp.SSLDROClassifier else y
    y[n:] = np.nan
    return X, y, signal


def linear(model, X):
    return X @ model.coef_.ravel() + model.intercept_


@pytest.mark.parametrize("d", [3, 30])
def test_gaussian_posteriors_match_ridge_and_the_normal_density(d):
    rng = np.random.default_rng(0)
    X, y, amplitudes = rng.normal(size=(12, d)), rng.normal(size=12), np.array([0.1, 5.0])
    X, y = X - X.mean(axis=0), y - y.mean()
    axes = principal_axes(X)[1]
    means, noises, evidence = gaussian_posteriors(X @ axes, y, amplitudes, 12)
    contrasts = np.linalg.svd(np.ones((1, 12)))[2][1:]
    densities = []
    for amplitude, mean, noise in zip(amplitudes, means, noises, strict=True):
        np.testing.assert_allclose(axes @ mean, Ridge(1 / amplitude).fit(X, y).coef_, atol=1e-9)
        covariance = noise * contrasts @ (np.eye(12) + amplitude * X @ X.T) @ contrasts.T
        densities.append(multivariate_normal(cov=covariance).logpdf(contrasts @ y))
    np.testing.assert_allclose(np.diff(evidence), np.diff(densities))


def test_logistic_posteriors_are_penalised_fits():
    X, y, _ = draw(rwp.SSLDROClassifier, 0)
    predictions = reference._logistic_posteriors(X, 2 * y[:40] - 1)[1]
    for variance, predicted in zip(reference._LOG_ODDS_VARIANCES, predictions, strict=False):
        Z = np.column_stack([X * variance**0.5, np.full(len(X), 3.0)])
        peer = LogisticRegression(fit_intercept=False, tol=1e-10).fit(Z[:40], y[:40])
        np.testing.assert_allclose(predicted, peer.predict_proba(Z)[:, 1], atol=2e-3)


def test_relevance_finds_the_features_that_matter():
    X, y, _ = draw(rwp.SSLDRORegressor, 0, n=200, pool=0, d=10)
    weights = relevance(X, y)
    assert np.argsort(-weights)[:2].tolist() == [0, 1]
    assert weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    "options", [{}, {"cost": "euclidean"}, {"ridge": 0.2}, {"radius": 0.05, "ridge": "auto"}]
)
def test_the_result_solves_the_stated_problem(estimator, options):
    X, y, _ = draw(estimator, 1)
    model = estimator(**options).fit(X, y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    loss = "squared" if estimator is rwp.SSLDRORegressor else "logistic"
    fit = rwp.solve(Z, y, model.radius_, ridge=model.ridge_, cost=model.cost_, loss=loss)
    np.testing.assert_allclose(linear(model, X), Z @ fit.coef + fit.intercept, atol=1e-4)
    stated = {"radius": model.radius_, "ridge": model.ridge_, "cost": model.tuning_.cost_name}
    for name, value in options.items():
        assert (name in model.tuning_.chosen) if value == "auto" else stated[name] == value
    for text in f"{model.radius_:.6g}", f"{model.ridge_:.6g}", stated["cost"], "reference model":
        assert text in model.summary()


@pytest.mark.parametrize("radius", [0.01, "rwp", "cv"])
def test_no_other_radius_adds_a_ridge(radius):
    X, y, _ = draw(rwp.SSLDRORegressor, 2)
    model = rwp.SSLDRORegressor(radius, n_resamples=39, random_state=0).fit(X, y)
    assert (model.ridge_, model.tuning_.cost_name) == (0, "sqeuclidean")


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("seed", range(4))
def test_units_and_row_order_do_not_matter(estimator, seed):
    X, y, _ = draw(estimator, seed, n=120, pool=2100)
    X[:, 3] = X[:, 3].round()
    other = X * [1e-6, -1e6, 3.0, 0.1] + [0, 0, 1e4, 0.7]
    order = np.random.default_rng(0).permutation(len(X))
    factor, shift = (-1e5, 3e5) if estimator is rwp.SSLDRORegressor else (-1.0, 0.0)
    expected = factor * linear(estimator().fit(X, y), X) + shift
    model = estimator().fit(other[order], factor * y[order] + shift)
    np.testing.assert_allclose(linear(model, other), expected, atol=1e-4 * abs(factor))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("n", "pool", "d"), [(60, 0, 4), (60, 1, 4), (40, 0, 50), (40, 150, 50)])
def test_small_and_wide_data_give_a_sensible_model(estimator, n, pool, d):
    gains = []
    for seed in range(8):
        X, y, signal = draw(estimator, seed, n, pool + 1000, d)
        predicted = linear(estimator().fit(X[: n + pool], y[: n + pool]), X[-1000:])
        signal = signal[-1000:]
        if estimator is rwp.SSLDRORegressor:
            gains.append(signal.var() - np.mean((predicted - signal) ** 2))
        else:
            # Accuracy, because with 40 labels in 50 dimensions the log-loss only ties a constant's.
            gains.append(np.mean(expit(signal * np.sign(predicted))) - 0.5)
    assert np.mean(gains) > 3 * np.std(gains, ddof=1) / np.sqrt(len(gains))


@pytest.mark.parametrize("pool", [0, 100])
@pytest.mark.parametrize("positives", [1, 2, 15])
def test_separable_and_rare_classes(pool, positives):
    rng = np.random.default_rng(4)
    truth = np.arange(30 + pool) % 30 < positives
    X = rng.normal(size=(len(truth), 3)) + np.outer(truth, [8, 0, 0])
    y = np.where(np.arange(len(truth)) < 30, truth, np.nan)
    chance = rwp.SSLDROClassifier().fit(X, y).predict_proba(X)[:, 1]
    assert chance[truth].min() > chance[~truth].max()
    assert log_loss(truth, chance) < log_loss(truth, np.full(len(truth), truth.mean())) / 2


@pytest.mark.parametrize("options", [{}, {"standardize": False}, {"fit_intercept": False}])
def test_degenerate_regressions(options):
    X, y, signal = draw(rwp.SSLDRORegressor, 5)
    X = np.column_stack([X, X[:, 0], np.zeros(len(X))])
    exact = rwp.SSLDRORegressor(**options).fit(X, signal + 0 * y)
    np.testing.assert_allclose(exact.predict(X), signal, atol=0.01)
    assert not rwp.SSLDRORegressor(**options).fit(X, 0 * y).predict(X).any()
    assert not rwp.SSLDRORegressor(**options).fit(0 * X, y).coef_.any()


def test_the_pool_helps_when_labels_cover_one_end_of_a_curve():
    gains = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(size=(1000, 3))
        X = X[np.argsort(np.log(X[:, 0]) + rng.normal(size=1000))]
        y = np.log(X[:, 0]) + 0.3 * rng.normal(size=1000)
        ours = rwp.SSLDRORegressor().fit(*rwp.add_unlabeled(X[:50], y[:50], X[50::2]))
        peer = RidgeCV().fit(X[:50], y[:50])
        errors = [np.mean((model.predict(X[51::2]) - y[51::2]) ** 2) for model in (peer, ours)]
        gains.append(np.log(errors[0] / errors[1]))
    assert np.mean(gains) > 3 * np.std(gains, ddof=1) / np.sqrt(len(gains))


@pytest.mark.parametrize("limit", [10_000, 1000])
def test_many_labels_give_least_squares_within_its_standard_error(limit, monkeypatch):
    monkeypatch.setattr(auto, "MAX_ROBUST_LABELS", limit)
    X, y, _ = draw(rwp.SSLDRORegressor, 6, n=2000, pool=2000)
    model = rwp.SSLDRORegressor().fit(X, y)
    error = np.pi / np.sqrt(3 * 2000)
    np.testing.assert_allclose(model.coef_, Ridge(0).fit(X[:2000], y[:2000]).coef_, atol=error)
    assert (model.radius_ == 0) == (limit < 2000)


def test_other_losses_are_cross_validated():
    X, y, _ = draw(rwp.SSLDRORegressor, 7, n=100, pool=100, d=2)
    model = rwp.SSLDRORegressor(loss=rwp.QuantileLoss(0.9), random_state=0).fit(X, y)
    assert model.tuning_.method == "cv"
    assert np.mean(y[:100] < model.predict(X[:100])) == pytest.approx(0.9, abs=3 * 0.03)


def test_the_command_states_its_default_problem():
    def run(*flags):
        result = CliRunner().invoke(main, ["fit", "--example", "diabetes", "--json", *flags])
        return json.loads(result.stdout)

    default, validated = run(), run("--radius", "cv")
    assert default["tuning"]["chosen"] == ["radius", "ridge", "cost"]
    assert (default["cost"], np.shape(default["cost_matrix"])) == ("learned", (10, 10))
    assert (validated["tuning"]["method"], validated["ridge"]) == ("cv", 0)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("width", "options"),
    [
        (1e-3, {}),
        (1e-6, {}),
        (1e-9, {}),
        (1e-6, {"standardize": False}),
        (1e-6, {"cost": "sqeuclidean"}),
    ],
)
def test_a_difference_of_two_times_is_found(estimator, width, options):
    X, y, signal = draw(estimator, 8, n=200, pool=300, d=3)
    start = 1.7e9 + 1e7 * X[:, 2]
    X = np.column_stack([start, start + 1e7 * width * X[:, 0], X[:, 1]])
    default, plain = (
        np.mean((linear(model.fit(X, y), X) - signal) ** 2)
        for model in (estimator(**options), estimator(0))
    )
    # To miss the difference is to lose a variance of 4.
    assert default < plain + 0.4


@pytest.mark.parametrize("seed", range(3))
def test_a_given_cost_and_a_dense_pool_do_not_erase_the_difference(seed):
    rng = np.random.default_rng(seed)
    start, signal, other = rng.uniform(-5, 5, (3, 3000))
    X = np.column_stack([start, start + 1e-6 * signal, other])
    y = np.where(np.arange(3000) < 60, signal + rng.normal(size=3000), np.nan)
    model = rwp.SSLDRORegressor(cost="sqeuclidean").fit(X, y)
    assert np.mean((linear(model, X) - signal) ** 2) < signal.var() / 10


def test_minor_components_that_the_labels_do_not_ask_for_are_left_out():
    taken = 0
    for seed in range(20):
        X, y, _ = draw(rwp.SSLDRORegressor, seed)
        X[:, 3] = X[:, 2] + 1e-6 * X[:, 3]
        taken += reference.fit_reference(as_sample(X, y, classification=False)).least_variance < 1
    # Under the simpler prior, a Bayes factor of 7 arises at most one time in 7.
    assert taken <= 20 / 7
