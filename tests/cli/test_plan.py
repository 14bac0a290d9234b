"""`rwp plan` reports what `forecast_radius` computes."""

import pandas as pd
import pytest

import rwp
from rwp.radius.forecast import ladder
from tests.cli.test_cli import run, run_json


@pytest.fixture(autouse=True)
def few_futures(monkeypatch):
    monkeypatch.setattr(ladder, "_BUDGET", 0.0)


def write(tmp_path, model):
    X, y = model.sample(40, 150, rng=0)
    pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    return X, y, ("plan", tmp_path / "data.csv", "--target", "y")


def test_json_holds_the_librarys_forecast(tmp_path):
    X, y, command = write(tmp_path, rwp.GaussianLinearModel([1.0, -1.0]))
    plot = tmp_path / "plan.svg"
    extra = ("--no-standardize", "--size", 80, 70, "--radius", 0.05, "--plot", plot)
    found, expected = run_json(*command, *extra), rwp.forecast_radius(X, y, [(80, 70)], rng=0)
    pd.testing.assert_frame_equal(pd.DataFrame(found["forecast"]), expected.table, rtol=1e-3)
    assert found["labels_for_target"] == expected.labels_needed(0.05)
    assert "<svg" in plot.read_text("utf-8")


def test_classification_ends_with_a_plain_sentence(tmp_path):
    *_, command = write(tmp_path, rwp.LogisticModel([1.0, -1.0]))
    assert "Doubling the labels cuts δ* by" in run(*command).stdout.split("\n\n")[-1]


@pytest.mark.parametrize("extra", [("--size", 1, 5), ("--radius", 0), ("--loss", "absolute")])
def test_mistakes_name_their_option(tmp_path, extra):
    *_, command = write(tmp_path, rwp.GaussianLinearModel([1.0, -1.0]))
    result = run(*command, *extra)
    assert result.exit_code == 2
    assert extra[0] in result.stderr
