"""The default rule: its behaviour on hard data."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.preprocessing import scale

import rwp
from rwp.cli import main
from rwp.estimators import auto
from tests.reference import Dense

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


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("density", [1.0, 0.03])
def test_wide_and_sparse_data_take_few_rounds_and_give_up_their_signal(estimator, density):
    X, y, _ = draw(estimator, 9, n=100, pool=400, d=400)
    X[:, 2:] = X[:, 2:] if density == 1 else np.abs(X[:, 2:]) < density
    model = estimator().fit(csr_array(X), y)
    assert model.solution_.status == "optimal"
    assert model.n_iter_ <= 25
    assert np.argmax(np.abs(model.effects_)) == 0


def test_rare_categories_cost_little():
    excess = []
    for seed in range(10):
        X, y, signal = draw(rwp.SSLDRORegressor, seed, n=60, pool=600, d=10)
        signal = X.sum(axis=1) / 2
        y = signal + (y - 2 * X[:, 0] + X[:, 1])
        states = np.eye(40)[np.random.default_rng(seed).integers(40, size=len(X))]
        both = np.hstack([X, states])
        ours, peer = rwp.SSLDRORegressor(), RidgeCV(np.geomspace(0.1, 1e3, 20))
        errors = [
            np.mean((model.fit(Z[:rows], y[:rows]).predict(Z) - signal) ** 2)
            for model, Z, rows in [(ours, both, None), (peer, X, 60), (peer, scale(both), 60)]
        ]
        # Nearer to a ridge that is spared the categories than to one that standardises them.
        excess.append(errors[0] - (errors[1] + errors[2]) / 2)
    assert np.mean(excess) < 0


def test_overdispersed_counts_are_not_taken_for_signal():
    rng = np.random.default_rng(0)
    gains = []
    for _ in range(8):
        X = rng.normal(size=(400, 8))
        mean = 20 * np.exp(0.3 * X[:, 0])
        y = np.where(np.arange(400) < 50, rng.poisson(mean * rng.exponential(size=400)), np.nan)
        models = (rwp.SSLDRORegressor(radius, loss="poisson") for radius in (0, "auto"))
        plain, ours = (mean_poisson_deviance(mean, m.fit(X, y).predict(X)) for m in models)
        gains.append(np.log(plain / ours))
    assert np.mean(gains) > 3 * np.std(gains, ddof=1) / np.sqrt(len(gains))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_only_the_ratios_of_weights_matter_and_they_do(estimator):
    X, y, signal = draw(estimator, 3, n=120)
    y[:40] = -y[:40] if estimator is rwp.SSLDRORegressor else 1 - y[:40]
    weights = np.where(np.arange(len(y)) < 40, 1e-3, 1.0)
    light, heavy = (estimator().fit(X, y, sample_weight=weights * each) for each in (1, 1e4))
    np.testing.assert_allclose(linear(light, X), linear(heavy, X), atol=1e-3)
    errors = [np.mean((linear(m, X) - signal) ** 2) for m in (light, estimator().fit(X, y))]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("rank", [1, 2])
def test_a_singular_cost_confines_the_fit_to_its_range(loss, rank):
    X, y, _ = draw(ESTIMATORS[loss == "logistic"], 4, n=15, pool=30)
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(4, rank)))[0]
    cost = rwp.MahalanobisCost(9 * axes @ axes.T)
    fit = rwp.solve(X, y, 0.9, loss=loss, cost=cost, ridge=0.05)
    assert fit.value == pytest.approx(Dense(X @ axes, y, loss).fit_value(0.1, ridge=0.05), 1e-6)
    np.testing.assert_allclose(axes @ (fit.coef @ axes), fit.coef, atol=1e-12)
    with pytest.raises(ValueError, match="positive definite"):
        rwp.solve(X, y, 0.9, cost=cost, support="free")


@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize(("d", "slope"), [(3, 0.0), (150, 1.0)])
def test_without_an_intercept_the_features_supply_the_level(loss, d, slope):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=200)
    X = np.column_stack([factor[:, None] + rng.normal(size=(200, d)), np.ones(200)])
    mean = 50 + slope * factor
    y = np.where(np.arange(200) < 30, mean, np.nan)
    model = rwp.SSLDRORegressor(loss=loss, fit_intercept=False).fit(X, y)
    assert np.mean((model.predict(X) - mean) ** 2) < 1  # The error of the best constant.


def test_a_clear_trend_in_counts_goes_on_past_the_labels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    X = X[np.argsort(X[:, 0])]
    mean = 1e4 * np.exp(0.5 * X[:, 0])
    y = np.where(np.arange(300) < 100, rng.poisson(mean), np.nan)
    models = (rwp.SSLDRORegressor(radius, loss="poisson") for radius in (0, "auto"))
    plain, ours = (m.fit(X, y).predict(X) for m in models)
    np.testing.assert_allclose(ours, plain, rtol=0.05)


def test_one_heavy_row_does_not_hide_the_signal_of_the_others():
    X, y, signal = draw(rwp.SSLDRORegressor, 0)
    weights = np.where(np.arange(len(y)) == 0, 100, 1)
    model = rwp.SSLDRORegressor().fit(X, y, sample_weight=weights)
    assert np.var(linear(model, X) - signal) < signal.var() / 4


@pytest.mark.parametrize("n_events", [1, 2])
def test_a_few_events_among_zeros_are_not_taken_for_signal(n_events):
    X = np.random.default_rng(0).normal(size=(300, 12))
    y = np.where(np.arange(300) < 40, np.arange(300) < n_events, np.nan)
    means = rwp.SSLDRORegressor(loss="poisson").fit(X, y).predict(X)
    assert np.log(means).std() < 1


@pytest.mark.parametrize("row", [0, 100])
def test_a_total_that_is_off_in_one_row_gets_no_huge_coefficients(row):
    rng = np.random.default_rng(0)
    parts = rng.lognormal(size=(400, 2))
    parts[row] = 30.0
    X = np.column_stack([parts, parts.sum(axis=1)])
    X[row, 2] += 0.02
    y = np.where(np.arange(400) < 60, np.log(X[:, 2]) + 0.1 * rng.normal(size=400), np.nan)
    model = rwp.SSLDRORegressor(screen=False).fit(X, y)
    # So large an error in one cell moves the true mean by less than 1.
    assert abs(np.diff(model.predict([[1.0, 1.0, 2.0], [1.0, 1.0, 3.0]]))[0]) < 1
