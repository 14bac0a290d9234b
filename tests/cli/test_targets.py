"""Several classes, counts and weights on the command line."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import rwp
from tests.cli.test_cli import run, run_json

DATA = ("data.csv", "--target", "y")
FEW_DRAWS = ("--n-resamples", 19)


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=90), "b": rng.normal(size=90)})
    y = np.digitize(frame["a"] + 0.5 * rng.normal(size=90), [-0.5, 0.5])
    return frame.assign(y=np.where(frame.index < 45, y, np.nan))


def save(frame):
    frame.to_csv("data.csv", index=False)
    return frame[["a", "b"]], frame["y"]


def test_three_classes_are_fitted_saved_and_predicted(frame):
    X, y = save(frame.assign(y=frame["y"].map({0: "low", 1: "mid", 2: "=top"})))
    model = rwp.SSLDROClassifier(0.05).fit(X, y)
    fit = run_json("fit", *DATA, "--radius=0.05", "--save=model.json")
    assert fit["classes"] == ["=top", "low", "mid"]
    assert fit["coef"]["a"] == pytest.approx(model.coef_[:, 0], abs=1e-4)
    assert [each["status"] for each in fit["solution"]] == ["optimal"] * 3
    columns = run_json("predict", "model.json", "data.csv")["columns"]
    assert columns["prediction"] == list(model.predict(X))
    assert columns["probability=low"] == pytest.approx(model.predict_proba(X)[:, 1], abs=1e-4)
    text = run("fit", *DATA, "--radius=0.05", "--missing=not known").stdout
    assert "Coefficients of 'mid'" in text
    assert text.endswith("rwp evaluate data.csv --target y --missing 'not known'\n")


def test_one_class_against_the_rest(frame):
    X, y = save(frame)
    for command in ["radius"], ["profile"], ["plan"], ["fit", "--plot=fit.png"]:
        assert "--positive '0'" in run(*command, *DATA, "--task=classification").stderr
    assert "--positive must be one of '0', '1', '2'" in run("radius", *DATA, "--positive=7").stderr
    model = rwp.SSLDROClassifier("rwp", n_resamples=19, random_state=0)
    model.fit(X, (y == 0).where(y.notna()))
    chosen = run_json("radius", *DATA, "--positive=0", *FEW_DRAWS)
    assert (chosen["classes"], chosen["radius"]) == (["not 0", "0"], pytest.approx(model.radius_))
    run("fit", *DATA, "--positive=0", "--radius=0.05", "--save=model.json")
    far = pd.DataFrame({"a": [-9, 9], "b": 0})
    assert rwp.load_model("model.json").predict(far).tolist() == ["0", "not 0"]


def test_small_integers_are_not_taken_for_a_quantity_in_silence(frame):
    save(frame)
    assert "--task classification" in run("fit", *DATA, "--radius=0").stderr
    assert "--task" not in run("fit", *DATA, "--radius=0", "--task=regression").stderr
    save(frame.assign(y=frame["y"] - 1))
    options = ("fit", *DATA, "--radius=0.05", "--task=classification")
    refused = run(*options)
    assert (refused.exit_code, "--missing -1" in refused.stderr) == (1, True)
    assert run_json(*options, "--not-missing=-1")["classes"] == ["-1", "0", "1"]


def test_a_poisson_model_predicts_means(frame):
    _, y = save(frame)
    run("fit", *DATA, "--loss=poisson", "--radius=0", "--save=model.json")
    means = run_json("predict", "model.json", "data.csv")["columns"]["prediction"]
    assert np.mean(means[:45]) == pytest.approx(y.mean())


def test_weights_are_no_feature_and_reach_every_command(frame):
    weights = np.where(frame["y"].notna(), 1 + frame.index % 3, np.nan)
    X, y = save(frame.assign(w=weights))
    options = (*DATA, "--weights=w", "--task=regression", *FEW_DRAWS)
    model = rwp.SSLDRORegressor("rwp", n_resamples=19, random_state=0)
    model.fit(X, y, sample_weight=weights)
    fit = run_json("fit", *options, "--radius=rwp", "--save=model.json")
    assert list(fit["coef"].values()) == pytest.approx(model.coef_, abs=1e-4)
    assert run_json("radius", *options)["radius"] == pytest.approx(model.radius_)
    assert run_json("profile", *options)["statistic"] == pytest.approx(model.selection_.null_radius)
    balanced = rwp.SSLDROClassifier(0.05, class_weight="balanced").fit(X, y, sample_weight=weights)
    options = ("--weights=w", "--task=classification", "--class-weight=balanced", "--radius=0.05")
    assert run_json("fit", *DATA, *options)["intercept"] == pytest.approx(balanced.intercept_, 1e-3)
    save(frame)
    assert run("predict", "model.json", "data.csv").exit_code == 0


@pytest.mark.parametrize(
    ("cell", "message"), [(None, "no weight"), (-1, "is negative"), ("x", "not a number")]
)
def test_a_bad_weight_is_named(frame, cell, message):
    save(frame.assign(w=[1, 2, cell, *[1] * 87]))
    error = run("fit", *DATA, "--weights=w").stderr
    assert ("row 4, column 'w'" in error, message in error) == (True, True)


def test_a_wide_learned_cost_is_given_by_its_direction_alone(frame, monkeypatch):
    X, y = save(frame)
    monkeypatch.setattr(import_module("rwp.cli.fit"), "_MAX_MATRIX_ROWS", 1)
    fit = run_json("fit", *DATA, "--task=regression")
    assert fit["cost_matrix"] is None
    matrix = np.outer(fit["cost_direction"], fit["cost_direction"])
    cost = rwp.MahalanobisCost(matrix, fit["cost_power"])
    again = rwp.SSLDRORegressor(fit["radius"], ridge=fit["ridge"], cost=cost).fit(X, y)
    assert list(fit["coef"].values()) == pytest.approx(again.coef_, abs=1e-4)
