"""Weights of rows and of classes, in the estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.class_weight import compute_sample_weight

import rwp


def table(n_classes):
    rng = np.random.default_rng(n_classes)
    X = pd.DataFrame({"size": rng.normal(size=120), "kind": rng.choice(list("abc"), 120)})
    y = X["size"] + (X["kind"] == "a") + rng.normal(size=120)
    if n_classes:
        y = pd.cut(y, [*[-9, 0, 1.5][:n_classes], 9], labels=False).astype(float)
    # By their weights alone, these rows earn a mark for their gap, and a category of their own.
    X.loc[0, "size"], X.loc[[1, 50, 51], "kind"] = np.nan, ["d", "e", "f"]
    weights = np.r_[3, 3, rng.integers(0, 4, 38), np.full(80, np.nan)]
    return X, y.where(X.index < 40), weights


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_whole_weights_are_repeated_rows_of_a_frame(n_classes):
    X, y, weights = table(n_classes)
    estimator = rwp.SSLDROClassifier if n_classes else rwp.SSLDRORegressor
    rows = np.repeat(X.index, np.nan_to_num(weights, nan=1).astype(int))
    weighted = estimator(0.05, ridge=0.01).fit(X, y, sample_weight=weights)
    repeated = estimator(0.05, ridge=0.01).fit(X.loc[rows], y.loc[rows])
    assert weighted.schema_ == repeated.schema_
    assert {"kind=d", "size=(missing)"} <= set(weighted.schema_.names)
    for name in "coef_", "intercept_", "effects_":
        np.testing.assert_allclose(getattr(weighted, name), getattr(repeated, name), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.5, 1: 2.5}])
def test_class_weights_follow_the_true_class(n_classes, class_weight):
    X, y, _ = table(n_classes)
    X = rwp.encode_features(X, y)
    weights = np.r_[compute_sample_weight(class_weight, y[:40].astype(int)), np.ones(80)]
    by_class = rwp.SSLDROClassifier(0.05, ridge=0.01, class_weight=class_weight).fit(X, y)
    by_row = rwp.SSLDROClassifier(0.05, ridge=0.01).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X), atol=1e-4)


def test_balanced_classes_have_equal_totals_after_the_rows_weights():
    X, y, weights = table(3)
    model = rwp.SSLDROClassifier(0, ridge=1e9, class_weight="balanced")
    np.testing.assert_allclose(model.fit(X, y, sample_weight=weights).intercept_, -np.log(3), 1e-6)


def test_a_class_without_weight_is_no_class():
    X, y, _ = table(3)
    model = rwp.SSLDROClassifier(0.05, class_weight={1: 0}).fit(X, y)
    assert model.classes_.tolist() == [0, 2]


def test_the_sheet_shows_the_weighted_problem():
    X, y, weights = table(2)
    model = rwp.SSLDROClassifier(0.05, ridge=0.01, class_weight="balanced")
    model.fit(X, y, sample_weight=weights)
    problem, _ = model._problem(model._rule(), X, y, None)
    assert problem.fit(0.05, 0.01).value == pytest.approx(model.solution_.value)


def test_weights_in_the_place_of_coordinates_are_explained():
    with pytest.raises(ValueError, match="by name, as sample_weight="):
        rwp.SSLDRORegressor().fit(*table(0))
