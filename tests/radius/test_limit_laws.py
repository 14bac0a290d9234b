"""The laws against closed forms, scaling identities and direct numerical solution."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import rwp
from rwp.radius.laws.gain import Gain

LEVELS = np.array([0.1, 0.5, 0.8, 0.95, 0.99])
PROMISED = 0.01


def gaussian(d, noise_scale=1.0):
    return rwp.GaussianLinearModel(np.full(d, d**-0.5), noise_scale)


def quantiles(model, n=400, gamma=2, finite=True):
    return rwp.limit_law(model, n, gamma, finite=finite, rng=0).ppf(LEVELS)


def ball_volume(d):
    return np.pi ** (d / 2) / special.gamma(d / 2 + 1)


@pytest.mark.parametrize("d", [1, 2, 3, 10])
def test_gain_matches_its_integral(d):
    def slope(u):
        return -np.expm1(-(u ** (d / 2)))

    for length in [1e-6, 0.1, 1.0, 3.0, 2000.0]:
        lengths = np.array([[length]])
        breaks = np.minimum([0, 1, 50, length], length)
        pieces = [integrate.quad(slope, *breaks[k : k + 2], epsabs=0)[0] for k in range(3)]
        assert Gain.exact(d).totals(lengths, np.ones(1))[0] == pytest.approx(sum(pieces), rel=1e-4)
        assert lengths[0, 0] == pytest.approx(slope(length), rel=1e-4)


@pytest.mark.parametrize(
    ("model", "kappa"),
    [
        (rwp.GaussianLinearModel([2.0], 0.5), 0.25 / 4.25),
        (rwp.HeavyTailedLinearModel([1.0]), 1 / 2),
        (rwp.HeteroscedasticLinearModel([1.0], share=0.75), 2.5 / 2),
    ],
)
def test_one_dimension_gives_a_chi_square(model, kappa):
    expected = kappa * stats.chi2.ppf(LEVELS, 1) / 400
    np.testing.assert_allclose(quantiles(model, finite=False), expected, rtol=PROMISED)


@pytest.mark.parametrize("d", [3, 5, 10])
def test_zero_coefficients_give_a_power_of_a_chi(d):
    # V = e²I, so the maximum is over t of t·‖Z‖ − c·t^(d+2).
    moment = 2 ** (d / 2 + 1) * special.gamma((d + 3) / 2) / np.sqrt(np.pi)
    c = 2 * 3 * ball_volume(d) / (d + 2) * (4 * np.pi) ** (-d / 2) * moment / 2 ** (d + 2)
    length = stats.chi.ppf(LEVELS, d)
    limit = (d + 1) / (d + 2) * length * (length / (c * (d + 2))) ** (1 / (d + 1))
    found = quantiles(rwp.GaussianLinearModel(np.zeros(d)), 1000, 3, finite=False)
    np.testing.assert_allclose(found * 1000 ** rwp.profile_rate(d), limit, rtol=PROMISED)


@pytest.mark.parametrize(("d", "finite"), [(2, False), (2, True), (4, True)])
def test_uniform_rows_reduce_to_one_integral(d, finite):
    n, gamma = 300, 2
    k = gamma * n * ball_volume(d) / 12 ** (d / 2)
    e = np.linspace(-8, 8, 1601)

    def loss(t, z):
        s = (t * e) ** 2 / 4
        lost = special.gamma(1 + 2 / d) * special.gammainc(2 / d, k * s ** (d / 2)) / k ** (2 / d)
        return np.trapezoid((s - lost) * stats.norm.pdf(e), e) - t * z

    lengths = stats.chi.ppf(LEVELS, d) / np.sqrt(n)
    expected = [-optimize.minimize_scalar(loss, bounds=(0, 5), args=(z,)).fun for z in lengths]
    found = quantiles(rwp.UniformLinearModel(np.zeros(d)), n, gamma, finite)
    np.testing.assert_allclose(found, expected, rtol=PROMISED)


def test_a_crowded_pool_gives_the_supervised_law():
    # With a row everywhere, n·R_n is Zᵀ E[V]⁻¹ Z: here a sum of unequal χ² terms.
    model = rwp.CorrelatedLinearModel([0.3, -0.2, 0.1], correlation=0.8)
    covariance = 0.8 ** np.abs(np.subtract.outer(range(3), range(3)))
    form = np.eye(3) + 0.14 * covariance
    weights = np.linalg.eigvals(np.linalg.solve(form, covariance)).real
    draws = np.random.default_rng(0).chisquare(1, (2_000_000, 3)) @ weights / 400
    np.testing.assert_allclose(
        quantiles(model, gamma=1e12), np.quantile(draws, LEVELS), rtol=PROMISED
    )


def test_the_limit_is_homogeneous_in_n_and_gamma():
    ratio = quantiles(gaussian(5), 6400, 128, False) / quantiles(gaussian(5), 400, 2, False)
    np.testing.assert_allclose(ratio, 16**-0.75 * 64 ** (-1 / 6), rtol=PROMISED)


@pytest.mark.parametrize("d", [1, 3])
def test_the_finite_law_tends_to_the_limit_from_above(d):
    assert (quantiles(gaussian(d), 30) > 1.05 * quantiles(gaussian(d), 30, finite=False)).all()
    np.testing.assert_allclose(
        quantiles(gaussian(d), 10**14), quantiles(gaussian(d), 10**14, finite=False), rtol=PROMISED
    )


def test_a_custom_model_in_other_units_scales_like_the_cost():
    model = gaussian(3)

    def sampler(size, rng):
        X, y = model.draw(size, rng)
        return X * 1e4, y * 1e-3

    scaled = rwp.CustomModel(
        np.array(model.coef) * 1e-7, sampler, lambda X: np.exp(model.log_density(X / 1e4)) / 1e12
    )
    np.testing.assert_allclose(quantiles(scaled), 1e8 * quantiles(model), rtol=PROMISED)


def test_a_flat_manifold_has_the_law_of_its_own_coordinates():
    model = gaussian(2)
    frame = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 2)))[0]

    def sampler(size, rng):
        X, y = model.draw(size, rng)
        return X @ frame.T, y

    embedded = rwp.CustomModel(
        frame @ model.coef,
        sampler,
        lambda X: np.exp(model.log_density(X @ frame)),
        intrinsic_dimension=2,
        tangent_basis=lambda X: np.broadcast_to(3 * frame, (len(X), 5, 2)),
    )
    # Both sides carry quadrature error.
    np.testing.assert_allclose(quantiles(embedded), quantiles(model), rtol=2 * PROMISED)


def test_ppf_cdf_and_rvs_agree():
    law = rwp.limit_law(gaussian(2), 100, 2, rng=0)
    levels = np.array([0, 1e-12, 0.3, 0.95, 1 - 1e-9, 1])
    np.testing.assert_allclose(law.cdf(law.ppf(levels)), levels, rtol=1e-6)
    assert (law.ppf(0), law.ppf(1), law.cdf(-1.0)) == (0, np.inf, 0)
    assert stats.kstest(law.rvs(5000, rng=1), law.cdf).pvalue > 1e-3


def no_density():
    return rwp.CustomModel([1.0], gaussian(1).draw)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rwp.limit_law("gaussian", 100, 2), "model must be"),
        (lambda: rwp.limit_law(gaussian(1), 0, 2), "n must be"),
        (lambda: rwp.limit_law(gaussian(1), 100, 0.5), "gamma"),
        (lambda: rwp.limit_law(gaussian(51), 100, 2), "at most 50"),
        (lambda: rwp.limit_law(gaussian(1), 100, 2).ppf(95), "probability"),
        (lambda: rwp.limit_law(no_density(), 100, 2), "need the density"),
        (lambda: quantiles(rwp.HeavyTailedLinearModel([1, 1, 1]), finite=False), "order 5"),
        (lambda: rwp.profile_rate(0), "1 or more"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
