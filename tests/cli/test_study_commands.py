"""`rwp scaling` and `rwp coverage` on named models, a user's models, and tables."""

import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from rwp.cli import main, study
from rwp.montecarlo.populations import MODELS

SCALING = "scaling --sizes 20,40 --support free --replications 10 --quiet --out out "
COVERAGE = "coverage --n-labeled 20 --n-unlabeled 30 --n-resamples 19 --replications 4 --quiet "


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["x", "y"])
    table.to_csv("full.csv", index=False)
    table.to_csv("coverage.csv", index=False)
    table.assign(y=table["y"][3:]).to_csv("gaps.csv", index=False)


def run(words):
    return CliRunner().invoke(main, words.split())


def test_the_commands_name_the_librarys_models():
    assert tuple(MODELS) == study.MODELS


def test_a_second_level_joins_the_first_for_a_users_model(tmp_path):
    code = "import rwp\ndef make():\n    return rwp.UniformLinearModel([1.0, 2.0])\n"
    (tmp_path / "own_models.py").write_text(code)
    for level in 0.5, 0.8, 0.8:
        result = run(SCALING + f"--model own_models:make --confidence-level {level}")
        assert result.exit_code == 0, result.output
    table = pd.read_csv("out/exponents.csv")[["model", "d", "gamma", "confidence_level"]]
    assert table.to_numpy().tolist() == [["own_models:make", 2, 2, level] for level in (0.5, 0.8)]
    assert r"own\_models:make" in (tmp_path / "out" / "exponents.tex").read_text()


def test_a_factorys_optional_parameter_is_not_taken_for_the_dimension(tmp_path):
    code = "import rwp\ndef make(d=4):\n    return rwp.UniformLinearModel([1.0] * d)\n"
    (tmp_path / "optional_models.py").write_text(code)
    for option, dims in ("", [4]), ("--dims 1,2", [1, 2]):
        assert run(SCALING + f"--model optional_models:make {option}").exit_code == 0
        assert pd.read_csv("out/exponents.csv")["d"].tolist() == dims


def test_a_tables_coverage_is_the_same_resumed_on_two_workers(tmp_path):
    words = COVERAGE + "--population full.csv --target y --support free "
    assert "holds most of the table" in run(words + "--out whole").stdout
    run(words + "--out parts --replications 2")
    assert "Reused 2 draws" in run(words + "--out parts --jobs 2").stdout
    for name in "coverage.csv", "coverage.tex", "coverage.pdf":
        assert (tmp_path / "parts" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (SCALING + "--population gaps.csv --target y", "lacks 3"),
        (SCALING + "--population full.csv", "--target"),
        (SCALING + "--population full.csv --target y --model uniform", "not both"),
        (SCALING + "--population full.csv --target y --dims 4", "--dims must be left out"),
        (SCALING + "--target y", "need --population"),
        (SCALING + "--model normal", "one of gaussian"),
        (SCALING + "--model absent:make", "Cannot load"),
        (SCALING + "--model math:pi", "data model"),
        (SCALING + "--model math:copysign", "of the dimension alone"),
        (SCALING + "--gamma 2,nan", "--gamma must"),
        (SCALING + "--loss absolute", "differentiable"),
        (SCALING + "--cost graph", "free"),
        (COVERAGE + "--population coverage.csv --target y --out .", "would be lost"),
    ],
)
def test_bad_input_is_refused_before_writing(tmp_path, words, message):
    assert message in run(words).stderr.partition("Error:")[2]
    assert not (tmp_path / "out").exists()
