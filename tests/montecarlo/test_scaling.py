"""The scaling study and its fit."""

import numpy as np
import pytest
from scipy import stats

import rwp
from rwp.montecarlo.exponents import fit_power_law

SIZES = (100, 400, 1600)


def test_exponent_interval_has_its_level():
    rng, trials = np.random.default_rng(0), 400
    fits = [
        fit_power_law(SIZES, [rng.chisquare(3, 500) / n**0.8 for n in SIZES], 0.95).exponent
        for _ in range(trials)
    ]
    coverage = np.mean([fit.lower < 0.8 < fit.upper for fit in fits])
    assert abs(coverage - 0.95) < 3.5 * np.sqrt(0.95 * 0.05 / trials)


def test_a_law_is_fitted_with_the_same_weights():
    quantiles = [1.0, 0.5, 0.1]
    samples = [np.full(count, q) for count, q in zip((900, 300, 100), quantiles, strict=True)]
    fit = fit_power_law(SIZES, samples, 0.95)
    assert fit.exponent_of(quantiles) == pytest.approx(fit.exponent.value)


def test_infinite_quantiles_are_not_fitted():
    base = np.arange(1.0, 200.0)
    samples = [base * np.inf, base / 400, base / 1600]
    assert fit_power_law(SIZES, samples, 0.95).exponent.value == pytest.approx(1)
    assert np.isnan(fit_power_law(SIZES[:2], samples[:2], 0.95).exponent.value)


def test_one_dimension_follows_the_chi_squared_limit():
    result = rwp.scaling_study([1], [200, 800], replications=400)
    # κ₁ = E[x²e²] / E[(e − x)²] = 1/2.
    expected = stats.chi2.ppf(0.95, 1) / 2 / np.array([200, 800])
    np.testing.assert_allclose(result.quantiles["limit_law"], expected, rtol=0.01)
    for (_, values), bound in zip(result.draws, expected, strict=True):
        assert abs(np.mean(values["profile"] <= bound) - 0.95) < 3.5 * np.sqrt(0.95 * 0.05 / 400)
    (row,) = result.exponents.itertuples()
    assert abs(row.exponent - 1) < 3.5 * (row.exponent_upper - row.exponent) / 1.96


def test_infinite_profiles_and_missing_laws_are_reported():
    def sampler(size, rng):
        return rng.uniform(1, 2, (size, 1)), rng.normal(size=size)

    # With positive x and coef 0, no plan exists if both labels have one sign: half of the time.
    result = rwp.scaling_study(
        [1], [2], replications=200, model=lambda d: rwp.CustomModel([0.0], sampler)
    )
    (row,) = result.quantiles.itertuples()
    assert row.n_infinite > 100 - 3.5 * np.sqrt(50)
    assert row.quantile == np.inf
    assert np.isnan([row.finite_law, row.finite_law_coverage]).all()
    for phrase in (f"{row.n_infinite} of 200", "density", "needs two sizes"):
        assert phrase in result.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dims": []}, "one or more"),
        ({"dims": "3"}, "positive integer"),
        ({"dims": [0]}, "positive"),
        ({"dims": [10**6]}, "at most"),
        ({"sizes": [100, 100]}, "each once"),
        ({"sizes": [10**8]}, "Lower sizes"),
        ({"gamma": 0.5}, "at least 1"),
        ({"replications": [5, 5]}, "3 sizes"),
        ({"confidence_level": 95}, "between 0 and 1"),
        ({"dims": [1, 2], "model": rwp.LogisticModel([1.0])}, "function of the dimension"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        rwp.scaling_study(**options)
