"""The multilevel estimator of a ratio of means."""

import numpy as np
import pytest

from rwp.stochastic import multilevel
from rwp.stochastic.multilevel import STOP_PROBABILITY, Levels, multilevel_ratio

VALUES = np.array([[1.0, -2.0], [4.0, 0.5], [-3.0, 2.0], [9.0, 9.0]])
WEIGHTS = np.array([0.2, 1.0, 3.0, 0.0])
RATIO = WEIGHTS @ VALUES / WEIGHTS.sum()


def draw(count, rng, offset=0.0):
    picks = rng.integers(4, size=count)
    with np.errstate(divide="ignore"):
        return VALUES[picks], np.log(WEIGHTS[picks]) + offset


def errors_from_ratio(estimates):
    return np.abs(estimates.mean(axis=0) - RATIO) / estimates.std(axis=0) * len(estimates) ** 0.5


@pytest.mark.parametrize("base_size", [1, 4])
def test_the_mean_is_the_ratio_even_with_weights_of_zero(base_size):
    estimates = multilevel_ratio(draw, 200_000, base_size=base_size, rng=0)
    assert estimates.shape == (200_000, 2)
    assert (errors_from_ratio(estimates) < 4).all()


def test_the_same_check_detects_the_bias_of_a_plain_ratio(monkeypatch):
    monkeypatch.setattr(multilevel, "MAX_DRAWS", 4)  # Leaves the base sample alone.
    assert (errors_from_ratio(multilevel_ratio(draw, 200_000, base_size=4, rng=0)) > 4).all()


def test_coefficients_give_the_papers_formula():
    rng = np.random.default_rng(0)
    levels = Levels(50, 1, rng)
    values, weights = rng.normal(size=len(levels.owner)), rng.exponential(size=len(levels.owner))
    terms = levels.coefficients(np.log(weights)) * values
    for index in range(50):
        base, *others = np.flatnonzero(levels.owner == index)
        whole, one, two = (
            np.average(values[part], weights=weights[part])
            for part in (others, *np.split(np.array(others), 2))
        )
        chance = STOP_PROBABILITY * (1 - STOP_PROBABILITY) ** (np.log2(len(others)) - 1)
        expected = values[base] + (whole - (one + two) / 2) / chance
        assert terms[levels.owner == index].sum() == pytest.approx(expected)


@pytest.mark.parametrize("offset", [-1e5, 1e5])
def test_weights_far_outside_double_precision_change_nothing(offset):
    shifted = multilevel_ratio(lambda count, rng: draw(count, rng, offset), 1000, rng=0)
    np.testing.assert_allclose(shifted, multilevel_ratio(draw, 1000, rng=0), atol=1e-6)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda count, rng: (np.ones(count + 1), np.zeros(count)), "shapes"),
        (lambda count, rng: (np.ones(count), np.full(count, np.nan)), "NaN"),
    ],
)
def test_faulty_draws_are_refused(bad, message):
    with pytest.raises(ValueError, match=message):
        multilevel_ratio(bad)
