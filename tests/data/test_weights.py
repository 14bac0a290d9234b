"""Weights in the units, the default Mahalanobis cost and screening; and weights of 0."""

import numpy as np
import pytest

import rwp
from rwp.data.sample import as_sample
from rwp.data.screening import screen_pool
from rwp.supports import build_problem
from tests.pool.test_weights import weighted


def test_units_are_those_of_repeated_rows():
    X, y, counts, repeated = weighted(2)
    own, plain = build_problem(X, y, sample_weight=counts), build_problem(*repeated)
    np.testing.assert_allclose(own.scales, repeated[0].std(axis=0))
    np.testing.assert_allclose(own.centers, repeated[0].mean(axis=0))
    np.testing.assert_allclose(own.standardized().scaling, plain.standardized().scaling)


def test_the_default_mahalanobis_cost_is_that_of_repeated_rows():
    X, y, counts, repeated = weighted(3)
    fit = rwp.solve(X, y, 0.2, cost="sqmahalanobis", sample_weight=counts)
    assert fit.value == pytest.approx(rwp.solve(*repeated, 0.2, cost="sqmahalanobis").value)


def test_screening_is_that_of_repeated_rows():
    rng, changed = np.random.default_rng(0), 0
    for _ in range(60):
        X = rng.standard_cauchy((60, 3)) * (rng.random((60, 3)) < [1, 0.6, 0.3])
        y, counts = np.append(np.ones(12), np.full(48, np.nan)), np.ones(60, dtype=int)
        counts[:12] = rng.integers(0, 4, 12) ** 3 + (np.arange(12) == 0)
        samples = (
            as_sample(X, y, classification=False, sample_weight=counts),
            as_sample(X.repeat(counts, axis=0), y.repeat(counts), classification=False),
            as_sample(X, y, classification=False, sample_weight=counts > 0),
        )
        own, repeated, plain = (screen_pool(sample).rows.tolist() for sample in samples)
        assert own == np.arange(60).repeat(counts)[repeated].tolist()
        changed += own != plain
    assert changed


def test_a_row_of_weight_0_is_no_origin_and_no_destination():
    X, y, counts, _ = weighted(4)
    order = np.random.default_rng(0).permutation(60)
    X[:2], counts[:2] = 30.0, 0  # The worst case would go there if it could.
    X, y, counts = X[order], y[order], counts[order]
    kept, labeled = counts > 0, ~np.isnan(y)
    fit = rwp.solve(X, y, 0.3, sample_weight=counts)
    plain = rwp.solve(X[kept], y[kept], 0.3, sample_weight=counts[kept])
    np.testing.assert_array_equal(fit.coef, plain.coef)
    expected = np.zeros((15, 60))
    expected[np.ix_(kept[labeled], kept)] = plain.plan.toarray()
    np.testing.assert_array_equal(fit.plan.toarray(), expected)


def test_a_class_of_weight_0_is_absent():
    X, y = np.arange(6.0)[:, None], ["a", "b", "a", "b", "c", None]
    sample = as_sample(X, y, classification=True, sample_weight=[1, 1, 1, 2, 0, np.nan])
    assert sample.classes.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="only one class"):
        as_sample(X, y, classification=True, sample_weight=[1, 0, 1, 0, 0, 1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], "one weight for each row"),
        ([1, -1, 1], "-1.0 in the labeled row 1"),
        ([np.nan, 1, 1], "nan in the labeled row 0"),
        ([0, 0, 1], "zero in every labeled row"),
        ([1e200, 1, 1], "outside the supported"),
        (["a", "b", "c"], "must be numbers"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        rwp.solve([[0.0], [1.0], [2.0]], [0, 1, None], 0.1, sample_weight=weights)
