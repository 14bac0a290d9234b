"""Where a test or a forecast would mislead, it errs on the safe side or says so."""

import numpy as np

import rwp

DRAWS = {"n_resamples": 39, "rng": 0}


def test_a_coefficients_test_keeps_its_size_with_one_residual():
    rng, count, model = np.random.default_rng(0), 150, rwp.GaussianLinearModel([1.0, 0.0])
    tests = (
        rwp.profile_test(*model.sample(4, 40, rng), {0: 1}, n_resamples=19, rng=rng)
        for _ in range(count)
    )
    assert np.mean([test.pvalue <= 0.05 for test in tests]) < 0.05 + 4 * np.sqrt(
        0.05 * 0.95 / count
    )


def test_uneven_scales_are_noted():
    X, y = rwp.GaussianLinearModel([1.0, 0.0]).sample(30, 60, 1)
    for scales, count in ([1, 30], 1), ([30, 30], 0):
        notes = rwp.profile_test(X * scales, y, {0: 0}, **DRAWS).notes
        notes += rwp.confidence_intervals(X * scales, y, **DRAWS).attrs["notes"]
        assert sum("scales run" in note for note in notes) == 2 * count


def test_an_untested_part_of_the_hypothesis_is_noted():
    X, y = rwp.GaussianLinearModel([1.0, 0.0]).sample(30, 60, 2)
    notes = rwp.profile_test(X[:, [0, 1, 1]], y, {0: 1, 1: 1000}, **DRAWS).notes
    assert "only 1 combination" in " ".join(notes)


def test_a_forecast_from_noise_names_its_assumption():
    X, y = rwp.GaussianLinearModel([0.0]).sample(30, 60, 3)
    forecast = rwp.forecast_radius(X, y, confidence_level=0.99, n_resamples=99, rng=0)
    assert forecast.current.radius >= forecast.current.null_radius
    assert "assumes that the features matter" in forecast.advice()
