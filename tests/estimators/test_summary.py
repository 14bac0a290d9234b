"""What an estimator tells its user: the summary, its progress, and why it cannot be saved."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import rwp
from tests.test_progress import capture


@pytest.mark.parametrize("standardize", [True, False])
def test_coefficients_come_first_ranked_by_standardised_effect(standardize):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 30))).add_prefix("noise")
    X["wide"], X["narrow\x1b"] = rng.normal(1e12, 1e3, 120), rng.normal(0, 1e-3, 120)
    y = (5e-3 * (X["wide"] - 1e12) - 2e3 * X["narrow\x1b"] + rng.normal(size=120))[:80]
    model = rwp.SSLDRORegressor(0, standardize=standardize).fit(X, y.reindex(X.index))
    np.testing.assert_allclose(model.effects_, model.coef_ * X.std(ddof=0))
    text = model.summary()
    order = ["80 labeled rows and 40 unlabeled", "wide", "narrow", "noise", "12 more"]
    order += ["(intercept)", "Settings", "optimal", "below the error on new rows", "rwp.evaluate"]
    places = [" ".join(text.split()).index(phrase) for phrase in order]
    assert places == sorted(places)
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(rwp.SSLDRORegressor(0)).fit([[0], [1]], [0, 1]), "Pipeline cannot be saved"),
        (Ridge().fit([[0], [1]], [0, 1]), "Ridge cannot be saved"),
        (rwp.SSLDROClassifier(), "not fitted"),
    ],
)
def test_a_model_that_cannot_be_saved_says_why(model, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        rwp.save_model(model, tmp_path / "model.json")


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_fit_shows_progress_on_a_terminal(terminal, monkeypatch):
    stream = capture(monkeypatch, terminal)
    monkeypatch.setattr("rwp.progress._DELAY", 0.0)
    rwp.SSLDROClassifier(0.1, ridge=1).fit(np.arange(9.0)[:, None], [0, 1, 2] * 3)
    assert ("Class 1 of 3" in stream.getvalue()) == terminal
    assert bool(stream.getvalue()) == terminal


def test_several_classes_are_shown_by_the_coefficients_that_predict():
    model = rwp.SSLDROClassifier(0, ridge=1).fit(np.arange(9.0)[:, None], np.repeat([0, 1, 2], 3))
    for number in model.coef_[0, 0], model.intercept_[2]:
        assert f"{number:.6g}" in model.summary()


@pytest.mark.parametrize(
    ("options", "weights", "arguments"),
    [
        ({}, None, "X, y"),
        ({"class_weight": {0: 2}}, None, "X, y, [model]"),
        ({"radius": 0.1, "loss": "hinge"}, None, 'X, y, [model], loss="zero_one"'),
        ({}, [1, 2] * 4, "X, y, sample_weight=sample_weight"),
    ],
)
def test_the_advised_evaluation_is_that_of_this_model(options, weights, arguments):
    X, y = np.arange(8.0)[:, None], [0, 0, 1, 0, 1, 0, 1, 1]
    model = rwp.SSLDROClassifier(**options).fit(X, y, sample_weight=weights)
    assert model.summary().endswith(f"rwp.evaluate({arguments})")
