"""`rwp audit` and `rwp evaluate` report what the library computes, in the file's own rows."""

import inspect

import numpy as np
import pandas as pd
import pytest

import rwp
from rwp.cli.evaluate import evaluate
from tests.cli.test_cli import run, run_json


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=60), "kind": rng.choice(list("uvw"), 60)})
    frame["y"] = (frame["a"] + rng.normal(size=60)).where(frame.index % 2 == 0)
    frame["w"] = (1 + frame.index % 3).where(frame["y"].notna())
    return frame.assign(id=[f"=k{i}" for i in range(60)])


@pytest.fixture
def saved(tmp_path):
    def saved(frame):
        frame.to_csv(tmp_path / "data.csv", index=False)
        return tmp_path / "data.csv", "--target", "y", "--weights", "w"

    return saved


def test_audit_compares_columns_and_lists_rows_of_two_files(frame, saved, tmp_path):
    given = {"line": frame["a"], "wave": np.sin(5 * frame["a"])}
    X, whole = frame[["a", "kind"]], frame.assign(**given)
    whole[51:].drop(columns=["y", "w"]).to_csv(pool := tmp_path / "pool.csv", index=False)
    y = frame["y"].where(frame.index < 51)
    extra = ("--unlabeled", pool, "--copy", "id", "--out", out := tmp_path / "rows.csv")
    names = ("--predictions", "line", "--predictions", "Wave", "--plot", tmp_path / "audit.svg")
    found = run_json("audit", *saved(whole[:51]), *names, *extra)
    expected = rwp.audit(X, y, predictions=given, sample_weight=frame["w"])
    assert found["features"] == ["a", "kind=u", "kind=v", "kind=w"]
    assert found["radii"] == expected.table.index.tolist()
    assert found["worst_case"]["Wave"] == pytest.approx(expected.table["wave"].tolist())
    rows, positions = pd.read_csv(out), expected.pool_rows["row"]
    assert rows["id"].tolist() == [f"'=k{i}" for i in positions]
    assert rows["row"].tolist() == (positions + 2 - 51 * (positions >= 51)).tolist()
    assert (rows["file"] == str(pool)).tolist() == (positions >= 51).tolist()
    assert (tmp_path / "audit.svg").is_file()


def test_audit_takes_probabilities_by_class_and_predicted_classes(frame, saved):
    classes = np.array(["low", "mid", "top"])
    chances = pd.DataFrame(np.random.default_rng(1).dirichlet([1, 1, 1], 60), columns=classes)
    frame["y"] = pd.qcut(frame["y"], 3, classes).astype(object)
    X, y, options = frame[["a", "kind"]], frame["y"], {"sample_weight": frame["w"], "radii": 0.5}
    frame = frame.join(chances[classes[::-1]].add_prefix("p_"))
    frame["guess"] = chances.idxmax(axis=1).str.upper()
    command = ("audit", *saved(frame), "--radius", 0.5, "--predictions", "p_*")

    found = run_json(*command, "--drop", "guess")["worst_case"]["p_*"]
    assert found == pytest.approx(rwp.audit(X, y, predictions=chances, **options).table["given"])
    found = run_json(*command, "--drop", "guess", "--positive", "mid")["worst_case"]["p_*"]
    expected = rwp.audit(X, (y == "mid").where(y.notna()), predictions=chances["mid"], **options)
    assert found == pytest.approx(expected.table["given"])
    both = run_json(*command, "--predictions", "guess")
    assert both["loss"] == "zero_one"
    assert both["worst_case"]["p_*"] == both["worst_case"]["guess"]


def test_audit_names_the_row_without_a_prediction(frame, saved):
    result = run("audit", *saved(frame.assign(p=frame["a"].drop(7))), "--predictions", "p")
    assert result.exit_code == 1
    assert "row 9, column 'p': the prediction is missing" in result.stderr


def test_evaluate_reports_the_librarys_errors_and_predictions(frame, saved, tmp_path):
    frame["site"] = [f"s{i // 5}" for i in range(60)]
    quick = ("--folds", 2, "--repeats", 1, "--no-delta-star", "--seed", 3, "--groups", "site")
    files = ("--out", out := tmp_path / "oof.csv", "--plot", plot := tmp_path / "errors.svg")
    found = run_json("evaluate", *saved(frame), *quick, *files)
    expected = rwp.evaluate(
        frame[["a", "kind"]],
        frame["y"],
        groups=frame["site"],
        sample_weight=frame["w"],
        n_splits=2,
        n_repeats=1,
        delta_star=False,
        rng=3,
    )
    for column in "loss", "difference_se":
        values = [each[column] for each in found["models"].values()]
        assert values == pytest.approx(expected.table[column].tolist(), rel=1e-5)
    assert found["conclusions"] == list(expected.conclusions)
    rows = pd.read_csv(out)
    assert rows["row"].tolist() == list(range(2, 62, 2))
    assert rows["default"].tolist() == pytest.approx(expected.predictions["default"], abs=1e-5)
    assert plot.is_file()


def test_evaluate_has_the_librarys_defaults():
    library = inspect.signature(rwp.evaluate).parameters
    shared = [p for p in evaluate.params if p.name in ("n_splits", "n_repeats", "n_resamples")]
    assert [p.default for p in shared] == [library[p.name].default for p in shared]
    assert len(shared) == 3
