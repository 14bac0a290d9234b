import numpy as np
import pandas as pd
import pytest

import rwp
from tests.problems import random_problem


def test_regressor_is_the_fit_at_delta_star_on_standardised_features():
    X, y, _ = random_problem(0, n=150, pool=200, d=2)
    X = X * [1e-3, 1e3] + 5
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    radius = rwp.select_radius(standard, y, rng=1).radius
    fit = rwp.solve(standard, y, radius)
    model = rwp.SSLDRORegressor("rwp", random_state=1).fit(pd.DataFrame(X, columns=["a", "b"]), y)
    assert model.radius_ == pytest.approx(radius)
    assert fit.coef.any()
    np.testing.assert_allclose(
        X @ model.coef_ + model.intercept_, standard @ fit.coef + fit.intercept, atol=1e-6
    )
    assert f"{model.coef_[1]:.6g}" in model.summary()


def test_classifier_returns_the_users_labels():
    X, y, _ = random_problem(1, loss="logistic", n=80, d=2)
    names = pd.Series(y).map({0: "ham", 1: "spam"})
    model = rwp.SSLDROClassifier(0.01, standardize=False).fit(X, names)
    fit = rwp.solve(X, y, 0.01, loss="logistic")
    log_odds = X @ fit.coef + fit.intercept
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 1 / (1 + np.exp(-log_odds)))
    assert list(model.predict(X)) == list(np.where(log_odds > 0, "spam", "ham"))
    assert model.score(X, names) == np.mean(((log_odds > 0) == y)[~np.isnan(y)])


def test_an_empty_model_at_delta_star_comes_with_a_warning():
    X, y, _ = random_problem(2, loss="logistic", n=14, d=10)
    labeled = np.flatnonzero(~np.isnan(y))
    # Each row appears with both labels, so no feature can matter.
    X[labeled[7:]], y[labeled] = X[labeled[:7]], np.repeat([0, 1], 7)
    with pytest.warns(UserWarning, match="Label more rows"):
        model = rwp.SSLDROClassifier("rwp", random_state=0).fit(X, y)
    assert not model.coef_.any()


def test_radius_zero_is_the_ordinary_fit_or_none():
    X, y = np.arange(8.0)[:, None], np.arange(8) > 3
    with pytest.raises(rwp.NoFiniteOptimumError):
        rwp.SSLDROClassifier(0).fit(X, y)
    assert rwp.SSLDROClassifier(0.01).fit(X, y).ridge_ > 0
