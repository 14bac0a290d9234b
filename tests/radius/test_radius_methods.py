"""The methods of `select_radius` against each other, known laws, and direct computation."""

import numpy as np
import pytest
from scipy import stats

import rwp
from rwp.data import neighbors
from rwp.losses import as_loss
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.request import Request
from rwp.radius.simulation import draw_sample
from rwp.supports import problem_on

LINE = rwp.GaussianLinearModel([1.0])
SPACE = rwp.GaussianLinearModel([0.6, 0.8, 0.0])


def request_for(model, n, count, rng):
    sample = draw_sample(model, n, 3 * n, rng)
    return Request(problem_on(sample, as_loss(model.loss)), 0.0, count, rng)


def assert_mean_ratio_is_one(ratios, bias=0.0):
    error = np.std(ratios, ddof=1) / np.sqrt(len(ratios))
    assert abs(np.mean(ratios) - 1) < stats.t.ppf(0.9995, len(ratios) - 1) * error + bias


@pytest.mark.parametrize("method", ["bootstrap", "finite_law", "limit_law"])
def test_one_dimension_gives_the_chi_square_quantile(method):
    # κ₁ = E[x²e²] / E[(e − x)²] = 1/2.
    expected = stats.chi2.ppf(0.8, 1) / 2 / 200
    options = {"method": method, "confidence_level": 0.8, "n_resamples": 49}
    radii = [
        rwp.select_radius(*LINE.sample(200, 2000, seed), rng=seed, **options).radius
        for seed in range(12)
    ]
    assert_mean_ratio_is_one(np.divide(radii, expected))


@pytest.mark.parametrize(
    "model",
    [SPACE, rwp.LogisticModel([1.0, -1.0]), rwp.ManifoldLinearModel(np.full(6, 0.4), 2)],
    ids=["gaussian", "logistic", "surface"],
)
def test_estimated_ingredients_recover_the_known_law(model):
    options = {"method": "finite_law", "loss": model.loss, "fit_intercept": False, "rng": 0}
    radii = [
        rwp.select_radius(*model.sample(600, 1800, seed), **options).radius for seed in range(8)
    ]
    known = rwp.limit_law(model, 600, 3, rng=0).ppf(0.95)
    assert_mean_ratio_is_one(radii / known, bias=0.01)  # The quadrature's stated accuracy.


@pytest.mark.parametrize("model", [SPACE, rwp.LogisticModel([1.0, -1.0])], ids=["squared", "logit"])
def test_simulation_and_the_finite_law_agree(model):
    X, y = model.sample(400, 800, 0)
    result = rwp.select_radius(
        X,
        y,
        loss=model.loss,
        fit_intercept=False,
        method="monte_carlo",
        model=model,
        confidence_level=0.8,
        n_resamples=199,
        rng=1,
    )
    level = rwp.limit_law(model, 400, 2, rng=0).cdf(result.radius)
    assert abs(level - 0.8) < 3.3 * np.sqrt(0.8 * 0.2 / 199)
    assert result.interval[0] < result.radius < result.interval[1]


@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_the_estimated_law_follows_units_and_ignores_idle_columns(factor):
    X, y = SPACE.sample(200, 600, 0)
    expected = rwp.select_radius(X, y, method="finite_law", rng=0).radius
    frame = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 3)))[0]
    moved = rwp.select_radius((X @ frame.T + 100) * factor, y / factor, method="finite_law", rng=0)
    assert moved.radius / factor**2 == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_the_result_reports_the_manifold_and_its_rate(dimension):
    X, y = rwp.ManifoldLinearModel(np.full(10, 0.3), dimension).sample(100, 20_000, 0)
    result = rwp.select_radius(X, y, method="limit_law", rng=0)
    # The estimate averages 400 × 9 exponential variables.
    assert result.intrinsic_dimension == pytest.approx(dimension, rel=4 / np.sqrt(400 * 9))
    assert result.rate == rwp.profile_rate(result.intrinsic_dimension)
    assert f"n^-{result.rate:.2f}" in str(result.summary())


def test_no_rate_is_claimed_for_another_cost():
    X, y = SPACE.sample(50, 150, 0)
    assert rwp.select_radius(X, y, cost="euclidean", n_resamples=39, rng=0).rate is None


def test_dimension_ignores_repeats_and_survives_degenerate_rows():
    X, _ = SPACE.sample(1, 300, 0)
    assert rwp.intrinsic_dimension(np.repeat(X, 20, axis=0)) == rwp.intrinsic_dimension(X)
    assert rwp.intrinsic_dimension(np.ones((50, 3))) == 1
    assert rwp.intrinsic_dimension(np.eye(30)) == pytest.approx(30)


def test_neighbours_measure_a_flat_density():
    model = rwp.ManifoldLinearModel(np.ones(4), 2)
    X, _ = model.sample(1, 50_000, 0)
    found = neighbors.log_intensity(neighbors.nearest(X, X[:500], 10)[0], 2)
    assert_mean_ratio_is_one(np.exp(found - model.log_density(X[:500])) / len(X))


def test_counting_draws_agrees_with_their_order_statistics():
    def draws():
        return bootstrap_draws(request_for(SPACE, 60, 99, np.random.default_rng(0)))

    between = (draws().order_statistic(89) + draws().order_statistic(90)) / 2
    weights = draws().weights
    assert weights @ draws().reaching(between) == 10
    assert 4 <= weights @ draws().reaching(between, enough=4) < 10
    assert weights @ draws().reaching(between, enough=11) == 10


@pytest.mark.parametrize("loss", ["huber", "squared"])
@pytest.mark.parametrize("n", [5, 8, 40])
def test_the_bootstrap_gives_a_number_with_few_labels_and_outliers(loss, n):
    X, y = rwp.HeavyTailedLinearModel([1, 0, 1], 5, degrees_of_freedom=2.1).sample(n, 300, n)
    assert rwp.select_radius(X, y, loss=loss, n_resamples=99, rng=0).radius > 0


@pytest.mark.parametrize("method", ["bootstrap", "finite_law", "limit_law"])
def test_labels_without_noise_give_no_radius_to_speak_of(method):
    X, y = SPACE.sample(40, 120, 0)
    y[:40] = X[:40] @ SPACE.coef
    assert rwp.select_radius(X, y, method=method, n_resamples=39, rng=0).radius < 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "plug_in"}, "method must be one of"),
        ({"method": "finite_law", "cost": "euclidean"}, '"sqeuclidean" only'),
        ({"method": "limit_law", "loss": "huber"}, "squared and logistic losses only"),
        ({"method": "finite_law", "ridge": 0.1}, "without a ridge only"),
        ({"method": "monte_carlo"}, "go together"),
        ({"model": SPACE}, "go together"),
        ({"method": "monte_carlo", "model": "gaussian"}, "model must be a data model"),
        ({"method": "monte_carlo", "model": LINE}, "1 coefficients but X has 3"),
        ({"method": "monte_carlo", "model": rwp.LogisticModel([1, 1, 1])}, "logistic loss only"),
    ],
)
def test_a_method_that_does_not_apply_says_so(options, message):
    with pytest.raises(ValueError, match=message):
        rwp.select_radius(*SPACE.sample(30, 60, 0), **options)


def test_the_laws_refuse_or_caution_on_discrete_features():
    X, y = SPACE.sample(100, 300, 0)
    with pytest.raises(ValueError, match="only 8 distinct rows"):
        rwp.select_radius(np.sign(X), y, method="finite_law")
    notes = rwp.select_radius(X.round(), y, method="finite_law", rng=0).notes
    assert any("Many rows repeat" in note for note in notes)


def test_the_laws_refuse_labels_that_leave_no_residuals():
    with pytest.raises(ValueError, match=r"Too few labels.*bootstrap"):
        rwp.select_radius(*SPACE.sample(4, 60, 0), method="finite_law")
