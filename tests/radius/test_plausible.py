"""The rules behind the draws of coefficients. Each test fails if its rule is taken out."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import rwp
from rwp._solvers.hamiltonian import draw_near_normal
from rwp.radius.bootstrap import draw_strata
from rwp.radius.plausible import degrees_of_freedom, noise_of_rows, overconfidence
from rwp.radius.prior import fit_mode, modes_by_evidence
from rwp.radius.request import Request
from rwp.supports import build_problem

COUNT = 4000


def draws(X, y, loss="squared", ridge=0.0, count=COUNT):
    request = Request.of(build_problem(X, y, loss=loss), ridge, count, 0)
    return draw_strata(request, thin=False).coefs


def spread_error(count=COUNT):
    """Four standard errors of a normal sample's relative deviation."""
    return 4 / np.sqrt(2 * count)


def test_leave_one_out_residuals_give_the_hc3_covariance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 60))
    y = X @ np.full(60, 30.0) + rng.choice([-1, 1], 400) * (0.8 + 0.3 * np.abs(X[:, 0]))
    fit = sm.OLS(y, sm.add_constant(X)).fit()
    found = draws(X, y).std(axis=0)
    assert found == pytest.approx(fit.HC3_se[1:], rel=spread_error() + 0.01)
    assert np.mean(found / fit.HC2_se[1:]) > 1 + spread_error()


def test_a_rare_category_borrows_the_common_variance():
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.normal(size=200), np.arange(200) < 2])
    noise = rng.normal(size=200)
    noise[:2] = 0.0  # The category's two labels agree by chance.
    found = draws(X, X @ [20.0, 1.0] + noise)[:, 1]
    assert found.std() > (1 - spread_error()) * noise.std() / np.sqrt(2)


def test_few_influential_residuals_give_students_tails():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(100, 1))
    noise = 0.1 * rng.normal(size=100)
    X[:3, 0], noise[:3] = [3, -3, 3], [4, 4, -4]
    assert stats.kurtosis(draws(X, 20 * X[:, 0] + noise)[:, 0]) > 4 * np.sqrt(24 / COUNT)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_the_white_share_lets_a_direction_of_tiny_variance_carry_the_signal(loss):
    rng = np.random.default_rng(3)
    start, length = rng.normal(size=(2, 500))
    y = 2 * length + rng.logistic(size=500)
    X = np.column_stack([start, start + 1e-6 * length])
    found = 1e-6 * draws(X, y > 0 if loss == "logistic" else y, loss, count=400)[:, 1]
    assert found.std() < 0.5
    assert found.mean() == pytest.approx(2, abs=4 * found.std())


def test_the_prior_expects_no_more_of_a_category_for_being_rare():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(4000, 3))
    X[:, 1], X[:, 2] = np.arange(4000) >= 3990, np.arange(4000) % 20 == 19
    X[:100, 2] = 0
    y = np.where(np.arange(4000) < 100, X[:, 0] + rng.normal(size=4000), np.nan)
    rarest, rare = draws(X, y)[:, 1:].std(axis=0)
    # By their deviations alone the ratio would be 4.4.
    assert rarest / rare < 2


def test_the_amplitude_follows_the_evidence():
    X = np.random.default_rng(5).normal(size=(60, 40))
    noise = np.random.default_rng(6).normal(size=60)
    # Without a signal the draws are shrunk far below the ordinary fit; with a strong one, not.
    ordinary = sm.OLS(noise, sm.add_constant(X)).fit().params[1:]
    assert np.linalg.norm(draws(X, noise).mean(axis=0)) < 0.5 * np.linalg.norm(ordinary)
    assert draws(X, 1e3 * X[:, 0] + noise)[:, 0].mean() == pytest.approx(1e3, abs=1)


def test_separable_classes_get_a_proper_posterior():
    X = np.append(-np.arange(1.0, 11), np.arange(1.0, 11))[:, None]
    found = draws(X, X[:, 0] > 0, "logistic")[:, 0] * X.std()
    assert np.mean(found < 0) < 0.001
    # The evidence levels off, so the amplitudes up to 64 share the weight. Few go beyond.
    assert np.median(found) < 32
    assert np.quantile(found, 0.99) < 3 * 128


def misspecified(share, seed):
    """Return labels that follow a steep logistic model, with some far out flipped."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(3000, 1))
    y = rng.random(3000) < expit(3 * X[:, 0])
    y ^= (np.abs(X[:, 0]) > 1.5) & (rng.random(3000) < share)
    return X, y, sm.Logit(y, sm.add_constant(X))


def test_tempering_widens_an_overconfident_posterior_towards_the_sandwich():
    X, y, model = misspecified(0.1, 7)
    plain, robust = (model.fit(disp=0, cov_type=kind).bse[1] for kind in ("nonrobust", "HC0"))
    assert (1 + spread_error()) * plain < draws(X, y, "logistic").std() < robust


def test_tempering_stops_at_twice_the_variance():
    X, y, _ = misspecified(0.0, 8)
    X[:2, 0], y[:2] = [30, -30], [False, True]
    plain = sm.Logit(y, sm.add_constant(X)).fit(disp=0).bse[1]
    found = draws(X, y, "logistic", count=500).std()
    assert found == pytest.approx(2**0.5 * plain, rel=spread_error(500))


def test_a_narrow_huber_band_gives_the_medians_standard_error():
    rng, n = np.random.default_rng(9), 1000
    spreads = []
    for _ in range(12):
        X = rng.normal(size=(n, 1))
        spreads.append(draws(X, 1e4 * (X[:, 0] + rng.normal(size=n)), "huber", count=400).std())
    # The density is estimated from the quarter of the residuals that are nearest to 0.
    error = np.hypot(spread_error(400), 4 / np.sqrt(n / 4))
    assert spreads == pytest.approx([1e4 * np.sqrt(np.pi / 2 / n)] * 12, rel=error)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_with_a_ridge_the_draws_vary_as_the_penalised_fit_does(loss):
    model = (rwp.LogisticModel if loss == "logistic" else rwp.GaussianLinearModel)([2.0])
    rng, n, ridge = np.random.default_rng(10), 1000, 2.0 if loss == "squared" else 0.3
    fits = [rwp.solve(*model.draw(n, rng), 0, loss=loss, ridge=ridge).coef[0] for _ in range(300)]
    found = draws(*model.draw(n, rng), loss, ridge, count=300)[:, 0]
    assert found.mean() == pytest.approx(np.mean(fits), abs=4 * np.std(fits))
    assert found.std() == pytest.approx(np.std(fits), rel=spread_error(150))


def test_hamiltonian_draws_follow_a_skewed_law():
    # The logarithm of a gamma variable, centred at its mode and scaled by its curvature there.
    shape, root = 3.0, np.sqrt(3.0)
    found = draw_near_normal(
        lambda x: shape * (np.exp(x / root) - x / root).sum(axis=1),
        lambda x: root * (np.exp(x / root) - 1),
        (1000, 2),
        np.random.default_rng(11),
    )
    assert stats.kstest(shape * np.exp(found.ravel() / root), "gamma", [shape]).pvalue > 1e-3


def test_a_well_calibrated_posterior_is_never_sharpened():
    X = np.random.default_rng(12).normal(size=(2000, 1))
    # No label far from the boundary is wrong, so the residuals are smaller than the model claims.
    y = X[:, 0] + np.random.default_rng(13).uniform(-1, 1, 2000) > 0
    model = sm.Logit(y, sm.add_constant(X))
    plain, robust = (model.fit(disp=0, cov_type=kind).bse[1] for kind in ("nonrobust", "HC0"))
    assert robust < (1 - 2 * spread_error()) * plain
    assert draws(X, y, "logistic").std() == pytest.approx(plain, rel=spread_error())


def test_overconfidence_is_that_of_refitting_without_each_row():
    rng = np.random.default_rng(14)
    X, y = rwp.LogisticModel(np.full(8, 0.5)).draw(70, rng)
    request = Request.of(build_problem(X, y, loss="logistic"), 0.0, 9, 0)
    loss, y, Z = request.problem.loss, 2 * y - 1, request.problem.design.Z
    precision = np.diag([0.1] * 8 + [0.0])
    mode = fit_mode(loss, Z, y, np.ones(70), np.zeros(9), precision)
    refits = [
        fit_mode(loss, *(np.delete(a, i, 0) for a in (Z, y, mode.weights)), mode.theta, precision)
        for i in range(70)
    ]
    residuals = loss.derivative(y, np.vecdot(Z, np.array([refit.theta for refit in refits])))
    influence = np.square(Z @ mode.root.T).sum(axis=1)
    left_out, own = (
        r**2 @ influence / (mode.curvature @ influence) for r in (residuals, mode.slope)
    )
    assert own < 0.8 * left_out
    assert overconfidence(request, Z, mode) == pytest.approx(left_out, rel=0.05)


def test_the_noise_of_rows_is_bounded_on_both_sides():
    ones = np.ones(4)
    # A row that is fitted exactly has the common variance, and no more.
    assert noise_of_rows(0 * ones, np.array([0.999, 0, 0, 0]), ones, ones)[0] == pytest.approx(1)
    # With a leverage of 0.9 in every row, unit noise leaves residuals of √0.1.
    assert noise_of_rows(0.1**0.5 * ones, 0.9 * ones, 0 * ones, ones) == pytest.approx(2**0.5)


def test_degrees_of_freedom_lie_between_those_of_one_row_and_of_the_residuals():
    assert degrees_of_freedom(np.array([1.0, 0.0]), 50) == 3
    assert degrees_of_freedom(np.ones(10), 50) == pytest.approx(30)
    assert (degrees_of_freedom(np.ones(10), 8), degrees_of_freedom(np.ones(10), 0.1)) == (8, 3)


def test_the_priors_weight_does_not_depend_on_the_scale_of_the_loss():
    class Large(rwp.Loss):
        def value(self, y, f):
            return 1e6 * (y - f) ** 2

        def derivative(self, y, f):
            return 2e6 * (f - y)

    X, y = rwp.GaussianLinearModel(np.ones(20)).sample(15, 60, 15)
    assert draws(X, y, Large(), count=50) == pytest.approx(draws(X, y, count=50), abs=1e-3)


def test_amplitudes_are_averaged_where_the_labels_cannot_choose():
    X, y = rwp.GaussianLinearModel(np.ones(20)).sample(8, 60, 16)
    weights = modes_by_evidence(Request.of(build_problem(X, y), 0.0, 9, 0))[1]
    assert weights.max() < 0.5
    # One amplitude would give a normal prior in the 12 directions that no label reaches.
    unseen = np.linalg.svd(X[:8] - X[:8].mean(axis=0))[2][8:]
    assert np.std(np.log(np.linalg.norm(draws(X, y) @ unseen.T, axis=1))) > 0.3


def test_an_outlier_in_the_pool_does_not_change_the_draws():
    X, y = rwp.GaussianLinearModel([1.0, -1.0]).sample(40, 100, 17)
    expected = draws(X[:-1], y[:-1], count=50)
    X[-1, 0] = -999
    assert draws(X, y, count=50) == pytest.approx(expected)
    assert "-999" in " ".join(rwp.select_radius(X, y, n_resamples=19, rng=0).notes)


def test_near_separation_any_classification_loss_takes_its_labels_from_the_logistic_model():
    class SquaredHinge(rwp.Loss):
        classification = True

        def value(self, y, f):
            return np.maximum(1 - y * f, 0) ** 2

        def derivative(self, y, f):
            return -2 * y * np.maximum(1 - y * f, 0)

    X, y = rwp.LogisticModel([1e6, 0.0]).sample(40, 150, 18)
    own, logistic = (rwp.select_radius(X, y, loss=k, rng=0) for k in (SquaredHinge(), "logistic"))
    assert logistic.radius / 3 < own.radius < 3 * logistic.radius
    assert "prior" in own.notes[0]


def test_with_a_ridge_the_population_has_rows_that_the_sample_lacks():
    X, y = load_breast_cancer(return_X_y=True)
    model, rng = (
        rwp.EmpiricalModel(scale(X), y, loss="logistic", ridge=1e-3),
        np.random.default_rng(19),
    )
    options = {"loss": "logistic", "ridge": 1e-3, "n_resamples": 3, "rng": rng}
    pvalues = [
        rwp.profile_test(*model.sample(40, 240, rng), model.coef, **options).pvalue
        for _ in range(40)
    ]
    # The truth is above all three draws a quarter of the time; 70% without the smoothing.
    assert np.mean(np.equal(pvalues, 0.25)) < 0.25 + 3 * np.sqrt(0.25 * 0.75 / 40)
