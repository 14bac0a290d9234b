import numpy as np
import pytest
from scipy.stats import binom

from rwp._ranks import quantile_ranks
from rwp.montecarlo.estimates import estimate_quantile


@pytest.mark.parametrize("count", [99, 500, 4000])
@pytest.mark.parametrize("level", [0.1, 0.5, 0.95])
def test_the_radius_and_the_studies_use_the_binomial_interval(level, count):
    low, high = binom.ppf([0.025, 0.975], count, level)
    estimate = estimate_quantile(np.arange(1.0, count + 1), level)
    assert quantile_ranks(level, count)[::2] == (estimate.lower, estimate.upper) == (low, high + 1)


@pytest.mark.parametrize(("level", "least"), [(0.8, 4), (0.95, 19), (0.97, 33), (0.9999, 9999)])
def test_the_least_number_of_resamples_is_stated_exactly(level, least):
    assert quantile_ranks(level, least)[1] == least
    with pytest.raises(ValueError, match=rf"at least {least}\."):
        quantile_ranks(level, least - 1)
