import numpy as np
import pytest
from problems import random_problem

import rwp


@pytest.mark.parametrize("radius", ["auto", "cv"])
@pytest.mark.parametrize("code", [30, -999])
def test_a_wild_unlabeled_value_changes_nothing(radius, code):
    X, y, _ = random_problem(0, n=40, pool=200, d=3)
    rows = np.flatnonzero(np.isnan(y))[[0, 50]]
    X[rows, 1] = code
    clean = rwp.SSLDRORegressor(radius, random_state=0).fit(
        np.delete(X, rows, 0), np.delete(y, rows)
    )
    with pytest.warns(UserWarning, match=f"row {rows[0]} .* has {code} in column 1"):
        model = rwp.SSLDRORegressor(radius, random_state=0).fit(X, y)
    assert list(model.ignored_rows_) == list(rows)
    assert len(clean.ignored_rows_) == 0
    np.testing.assert_array_equal(model.coef_, clean.coef_)
    plan = np.delete(model.solution_.plan.toarray(), rows, axis=1)
    np.testing.assert_array_equal(plan, clean.solution_.plan.toarray())


def test_cross_validation_skips_a_separable_fold():
    X = np.arange(20.0)[:, None]
    y = np.arange(20) >= 10
    y[12] = False  # The only row that keeps the classes from being separable.
    model = rwp.SSLDROClassifier("cv", random_state=0).fit(X, y)
    assert model.solution_.status == "optimal"
    assert "skipped" in model.summary()


def test_a_path_with_more_features_than_labels_is_certified():
    X, y, _ = random_problem(2, n=15, pool=60, d=30)
    assert {fit.status for fit in rwp.radius_path(X, y).fits} == {"optimal"}


@pytest.mark.parametrize("seed", range(4))
def test_cross_validation_with_more_features_than_labels_is_certified(seed):
    X, y, _ = random_problem(seed, n=15, pool=60, d=30)
    assert rwp.SSLDRORegressor("cv", random_state=0).fit(X, y).solution_.status == "optimal"
