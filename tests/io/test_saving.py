"""A saved model predicts as before, in Python and at the command line, or says what is wrong."""

import csv
import io
import json
import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rwp
from rwp.cli import main
from tests.cli.test_cli import run, run_json

RELEASED = Path(__file__).parents[1] / "released"
# Files like this one exist. Every release must read it, so never edit it.
VERSION_1 = """{
  "format": "rwp-model", "version": 1, "classes": ["no", "yes"], "has_probabilities": true,
  "intercept": -1.0,
  "terms": [{"column": "age", "coef": 0.5}, {"column": "kind", "coef": {"": 0.0, "a": 2.0}}],
  "about": {"rwp": "0.1.0", "radius": "inf"}
}"""


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v1.json").write_text(VERSION_1)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(5, 3, (90, 9)), columns=list("abcdefghi"))
    return frame.assign(y=(frame["a"] - frame["b"] + 3 * rng.normal(size=90))[:50])


def predictions(*arguments):
    result = run("predict", *arguments)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


def test_version_1_still_predicts():
    model = rwp.load_model("v1.json")
    X = pd.DataFrame({"kind": ["a", None], "other": ["x", "y"], "age": [2, 1]})
    assert model.predict(X).tolist() == ["yes", "no"]
    expected = [1 / (1 + math.exp(-2)), 1 / (1 + math.exp(0.5))]
    assert model.predict_proba(X)[:, 1] == pytest.approx(expected)
    with pytest.raises(ValueError, match="column 'kind': 'b' is not one of"):
        model.predict(X.assign(kind="b"))
    with pytest.raises(ValueError, match="no column 'age'"):
        model.predict(X.drop(columns="age"))


@pytest.mark.parametrize("name", ["reg", "text", "cls"])
def test_a_released_model_predicts_as_it_did_and_survives_saving(name):
    rwp.save_model(rwp.load_model(RELEASED / f"{name}.json"), "again.json")
    assert json.loads(Path("again.json").read_text())["version"] == 2
    for model in RELEASED / f"{name}.json", "again.json":
        pd.testing.assert_frame_equal(
            predictions(model, RELEASED / "new.csv"),
            pd.read_csv(RELEASED / f"{name}.pred.csv"),
            rtol=1e-12,
        )


def test_a_released_model_without_names_predicts_by_position():
    X = pd.read_csv(RELEASED / "new.csv")[["area", "age"]]
    expected = np.loadtxt(RELEASED / "array.pred.txt")
    for given in X, X.to_numpy():
        assert rwp.load_model(RELEASED / "array.json").predict(given) == pytest.approx(
            expected, 1e-12
        )


def test_version_1_with_two_categories_that_both_add():
    Path("two.json").write_text(VERSION_1.replace('"": 0.0', '"": 0.25'))
    X = pd.DataFrame({"kind": ["a", None], "age": [2, 1]})
    assert rwp.load_model("two.json").decision_function(X).tolist() == [2, -0.25]


def version_2(**changes):
    """Load a model of this version. As with version 1, never edit it."""
    number = {"kind": "number", "fill": 2, "indicator": True, "unit": "", "date_order": None}
    text = {"kind": "category", "categories": ["u"], "pooled": True, "shares": None}
    content = {
        "format": "rwp-model", "version": 2, "classes": None, "link": "identity", "intercept": 1,
        "coef": {"a": 0.5, "b=(rare)": 3, "a=(missing)": -4}, "named": True,
        "missing": [], "about": {},
        "columns": [{"column": "a", **number}, {"column": "b", **text}],
    }  # fmt: skip
    Path("v2.json").write_text(json.dumps(content | changes))
    return rwp.load_model("v2.json")


CATEGORY = {"column": "b", "kind": "category", "categories": ["u"], "pooled": True, "shares": None}
ROWS = pd.DataFrame({"a": [4, None], "b": ["u", "new"]})


def test_version_2_fills_pools_and_has_a_log_link():
    assert version_2().predict(ROWS).tolist() == [3, 1]
    assert version_2(link="log").predict(ROWS) == pytest.approx(np.exp([3, 1]))


def test_version_2_holds_several_classes():
    coef = {"a": [0, 1, 0], "b=(rare)": [0, 0, 3], "a=(missing)": [0, 0, 0]}
    model = version_2(classes=["p", "q", "r"], link="softmax", intercept=[1, 0, 0], coef=coef)
    rwp.save_model(model, "again.json")
    ROWS.to_csv("new.csv", index=False)
    weights = np.exp(np.array([[1, 4, 0], [1, 2, 3]]))
    expected = weights / weights.sum(axis=1, keepdims=True)
    assert model.predict_proba(ROWS) == pytest.approx(expected)
    table = predictions("again.json", "new.csv")
    assert table["prediction"].tolist() == ["q", "r"]
    assert table["probability"].to_numpy() == pytest.approx(expected.max(axis=1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"link": "logit"}, '"link" must be identity or log'),
        ({"coef": {"a": 1}}, '"coef" must be a map'),
        ({"intercept": [1, 2]}, '"intercept" must be a finite number'),
        ({"classes": [1, 2, 3]}, '"coef" must be a map'),
        ({"columns": [{"column": "a", "kind": "picture"}]}, r"'picture'.*columns\[0\].kind"),
        ({"columns": [{"column": "a", "kind": "date"}]}, "missing required field `fill`"),
        ({"columns": []}, "length >= 1.*columns"),
        ({"columns": [CATEGORY | {"categories": ["u", "u"]}]}, '"categories" must be different'),
        ({"columns": [CATEGORY | {"shares": [1]}]}, '"shares" must be'),
        ({"classes": [0, True]}, '"classes" must be'),
        ({"intercept": True}, "got `bool`.*intercept"),
        ({"version": 0}, "version"),
        ({"version": True}, "version"),
    ],
)
def test_a_damaged_version_2_is_refused(changes, message):
    with pytest.raises(ValueError, match=f"damaged: .*{message}"):
        version_2(**changes)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions.")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_its_links(mode):
    Path("old.json").touch()
    Path("old.json").chmod(mode)
    Path("link.json").symlink_to("old.json")
    rwp.save_model(rwp.load_model("v1.json"), "link.json")
    assert Path("old.json").stat().st_mode & 0o777 == mode
    assert rwp.load_model("old.json").classes == ("no", "yes")


def test_terms_give_each_columns_part():
    model = rwp.load_model("v1.json")
    terms = [(term.column, term.coef) for term in model.terms]
    assert terms == [("age", 0.5), ("kind", {"": 0.0, "a": 2.0})]
    assert model == rwp.load_model("v1.json") != version_2()
    terms = version_2(coef={"a": 1, "b=(rare)": 2, "a=(missing)": 3}).terms
    assert [term.coef for term in terms] == [1, {"u": 0, "(rare)": 2}, 3]
    assert terms[-1].column == "a=(missing)"


@pytest.mark.parametrize("labels", ["", "7"])
def test_a_row_of_notes_is_not_predicted_but_a_row_of_gaps_is(labels):
    version_2()
    header, rows = "name,a,b,y\n", f"Al,1,u,{labels}\nBo,2,u,\nCy,3,u,\n"
    for text, row in (",,,kg\n" + rows, 2), (rows + "Source: our own survey,,,\n", 5):
        Path("new.csv").write_text(header + text)
        result = run("predict", "v2.json", "new.csv")
        assert (result.exit_code, f"row {row}: no feature has" in result.stderr) == (1, True)
    Path("new.csv").write_text(header + rows + "Ann Lee,,,\n,NA,,5\n")
    assert len(predictions("v2.json", "new.csv")) == 5
    Path("new.csv").write_text(header + rows * 4 + "Total,24,,\n")
    assert "row 14: this row holds the totals" in run("predict", "v2.json", "new.csv").stderr


def test_predictions_are_utf8_under_any_console():
    Path("new.csv").write_text("age,kind,town\n2,a,Łódź\n", "utf-8")
    result = CliRunner(charset="cp1252").invoke(main, "predict v1.json new.csv --copy town")
    assert '2,"Łódź","yes"'.encode() in result.stdout_bytes


@pytest.mark.parametrize("classes", [None, ("nein", "sí"), (-1, 1), (False, True)])
@pytest.mark.parametrize("named", [True, False])
def test_a_loaded_model_predicts_to_the_last_bit(frame, classes, named):
    X, y = frame.drop(columns="y"), frame["y"]
    X = X if named else X.to_numpy()
    if classes is None:
        model = rwp.SSLDRORegressor(0.01).fit(X, y)
    else:
        labels = [None if np.isnan(value) else classes[int(value > 0)] for value in y]
        model = rwp.SSLDROClassifier(0.01).fit(X, labels)
    rwp.save_model(model, "model.json")
    loaded = rwp.load_model("model.json")
    given = frame.iloc[:, ::-1] if named else X
    np.testing.assert_array_equal(loaded.predict(given), model.predict(X), strict=True)
    if classes is not None:
        np.testing.assert_array_equal(loaded.predict_proba(given), model.predict_proba(X))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1[:100], "not JSON"),
        ("", "not JSON"),
        ("[1, 2]", "not an rwp model"),
        (VERSION_1.replace('"version": 1', '"version": 3'), "newer.*Upgrade"),
        (VERSION_1.replace('"version": 1,', ""), "missing required field `version`"),
        (VERSION_1.replace("-1.0", "NaN"), "'NaN' is not a finite number"),
        (VERSION_1.replace("0.5", '"0.5"'), r"got `str`.*terms\[0\].coef"),
        (VERSION_1.replace("2.0", "1e999"), "'1e999' is not a finite number"),
        (VERSION_1.replace("2.0", "9" * 400), "is not a finite number"),
        (VERSION_1.replace('"kind"', '"age"'), '"terms" must be'),
        (VERSION_1.replace('"no", ', ""), '"classes" must be'),
    ],
    ids=range(11),
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=f"bad.json.*{message}"):
        rwp.load_model("bad.json")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    with pytest.raises(ValueError, match="fit method"):
        rwp.save_model(rwp.SSLDRORegressor(), "v1.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == [VERSION_1]


def test_the_command_predicts_with_the_coefficients_that_it_reported(frame):
    frame = frame.assign(kind=list("xyz") * 30, flag=["off", "on"] * 45, id=range(100, 190))
    frame.to_csv("data.csv", index=False)
    fitted = run_json("fit", "data.csv", "--target", "y", "--radius", 0.01, "--save", "model.json")
    encoded = pd.get_dummies(frame, prefix_sep="=", dtype=float)[list(fitted["coef"])]
    expected = (encoded @ pd.Series(fitted["coef"]) + fitted["intercept"]).to_numpy()
    assert rwp.load_model("model.json").predict(frame) == pytest.approx(expected)

    other = frame.drop(columns="y").iloc[:, ::-1].rename(columns=str.upper)
    other.to_csv("new.csv", sep=";", decimal=",", index=False)
    table = predictions("model.json", "new.csv", "--decimal", ",", "--copy", "id")
    assert table["prediction"].to_numpy() == pytest.approx(expected)
    assert (table["row"].tolist(), table["ID"].tolist()) == ([*range(2, 92)], [*range(100, 190)])


@pytest.mark.parametrize(
    ("classes", "written"), [(("-1", "1"), ["-1", "1"]), (("=1+1", "@x"), ["'=1+1", "'@x"])]
)
def test_text_stays_text_in_a_spreadsheet(frame, tmp_path, classes, written):
    frame["y"] = np.sign(frame["y"]).map({-1: classes[0], 1: classes[1]})
    frame.assign(**{"+note": "-2+3"}).to_csv("data.csv", index=False)
    run_json("fit", "data.csv", "--target=y", "--drop=+note", "--radius=0.01", "--save=model.json")
    run("predict", "model.json", "data.csv", "--copy", "+note", "--out", "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["row", "'+note", "prediction", "probability"]
    assert {row[1] for row in rows} == {"'-2+3"}
    assert [row[2] for row in rows] == [written[float(row[3]) > 0.5] for row in rows]


def test_an_output_never_replaces_an_input(tmp_path):
    (tmp_path / "new.csv").write_text("age,kind\n1,a\n")
    (tmp_path / "same.json").hardlink_to(tmp_path / "new.csv")
    for words in (
        "predict v1.json new.csv --out ./new.csv",
        "fit new.csv --target age --save same.json",
    ):
        result = run(*words.split())
        assert (result.exit_code, "is an input" in result.stderr) == (2, True)
    assert (tmp_path / "new.csv").read_text() == "age,kind\n1,a\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("age\n1\n", "no column 'kind'"),
        ("age,kind\n1,a\n2,b\n", "row 3, column 'kind'"),
        ("age,kind\n1,a\n,a\n", "row 3, column 'age'"),
        ("age,kind\n1,a\nold,a\n", "'old' is not a number"),
    ],
)
def test_a_row_that_cannot_be_predicted_stops_all_output(tmp_path, content, message):
    (tmp_path / "new.csv").write_text(content)
    result = run("predict", "v1.json", "new.csv", "--out", "out.csv")
    assert result.exit_code == 1
    assert message in result.stderr
    assert "--drop" not in result.stderr
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(("fitted", "new"), [("a.csv", "a.parquet"), ("a.parquet", "a.csv")])
def test_a_category_matches_however_the_file_stores_it(frame, fitted, new):
    frame = frame.assign(site=[1, 2, 10] * 30, flag=[True, False] * 45)
    frame.to_csv("a.csv", index=False)
    frame.astype({"site": float}).to_parquet("a.parquet")
    options = "--target=y", "--categorical=site", "--radius=0.01", "--save=model.json"
    result = run_json("fit", fitted, "--unlabeled", new, *options)
    assert len(result["features"]) == 9 + 3 + 1
    expected = predictions("model.json", fitted)["prediction"].to_numpy()
    assert predictions("model.json", new)["prediction"].to_numpy() == pytest.approx(expected)
    assert rwp.load_model("model.json").predict(frame) == pytest.approx(expected)


def test_a_model_remembers_the_code_for_a_missing_value(frame):
    frame.loc[60, "a"] = -999
    frame.to_csv("data.csv", index=False)
    run_json("fit", "data.csv", "--target=y", "--missing=-999", "--radius=0", "--save=model.json")
    model, X = rwp.load_model("model.json"), frame.drop(columns="y")
    expected = model.predict(X.replace(-999, X["a"].drop(60).median()))
    assert predictions("model.json", "data.csv")["prediction"].to_numpy() == pytest.approx(expected)
    assert model.predict(X) == pytest.approx(expected)
    assert model.predict(X.to_numpy()) == pytest.approx(expected)


def test_swapped_arguments_are_not_called_a_damaged_model(tmp_path):
    (tmp_path / "new.csv").write_text("age,kind\n2,a\n")
    assert "rwp predict v1.json new.csv" in run("predict", "new.csv", "v1.json").stderr


def test_predictions_come_as_json(tmp_path):
    (tmp_path / "new.csv").write_text("age,kind\n2,a\n\n2,\n")
    columns = run_json("predict", "v1.json", "new.csv")["columns"]
    assert (columns["row"], columns["prediction"]) == ([2, 4], ["yes", "no"])
    assert columns["probability"][1] == 0.5
