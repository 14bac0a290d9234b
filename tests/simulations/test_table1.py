"""The Table 1 and SGD studies: their arithmetic, their data, and what they stored."""

from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, log_loss

from simulations import openml, sgd, table1, table1_text
from simulations.datasets import load, split
from simulations.framework import Run, load_tables


def test_a_split_is_scored_as_scikit_learn_would():
    name = "breast_cancer"
    scores = table1.score_split(name, np.random.default_rng(0), method="l1", data_dir=None)
    X, y, X_test, y_test = split(name, np.random.default_rng(0))
    model = table1.METHODS["l1"](X, y)
    assert scores["train"] == pytest.approx(log_loss(y[:40], model.predict_proba(X[:40])))
    assert scores["test"] == pytest.approx(log_loss(y_test, model.predict_proba(X_test)))
    assert scores["accuracy"] == pytest.approx(accuracy_score(y_test, model.predict(X_test)))


def test_every_method_runs_on_the_same_splits(tmp_path, monkeypatch):
    seen = []

    def recording(*given, **options):
        seen.append(split(*given, **options))
        return seen[-1]

    monkeypatch.setattr(table1, "SETS", ("breast_cancer",))
    monkeypatch.setattr(table1, "split", recording)
    tables = table1.compute(Run("quick", tmp_path))
    assert len(seen) == 2 * len(table1.METHODS)
    assert len({rows.X.tobytes() for rows in seen[::2]}) == 1
    assert len({rows.X.tobytes() for rows in seen}) == 2
    assert tables["sizes"].iloc[0, 1:].tolist() == [30, 40, 200, 329]
    assert (tables["scores"]["accuracy"] > 357 / 569).all()  # The share of the larger class.


def test_the_ratios_standard_error_matches_its_spread():
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(500):
        peer = rng.uniform(0.2, 0.6, 200)
        own = 0.9 * peer[:100] + rng.normal(0, 0.05, 100)
        values = dict.fromkeys([*table1_text.MEASURES, "seconds"], own)
        rows.append(table1.summarize(values, {"test": peer}))
    table = pd.DataFrame(rows)
    assert table["ratio"].mean() == pytest.approx(0.9, abs=4 * table["ratio"].sem())
    assert table["ratio"].std() == pytest.approx(table["ratio_se"].mean(), rel=4 / 1000**0.5)


def test_the_stored_documents_are_those_of_the_stored_tables():
    tables = load_tables(table1_text.FOLDER)
    splits = tables["scores"].groupby("method")["splits"].min()
    assert set(splits) == {table1.SPLITS}
    assert set(table1.METHODS) - {"delta_star"} <= set(splits.index)
    for name, text in table1_text.documents(tables).items():
        assert (table1_text.FOLDER / name).read_text(encoding="utf-8") == text


def test_the_text_and_the_figure_have_a_row_for_each_scored_method():
    tables = load_tables(table1_text.FOLDER)
    others = tables["scores"].query("method != 'delta_star'")
    added = others.query("method == 'l1'").assign(method="delta_star")
    for scores, present in (others, False), (pd.concat([others, added]), True):
        given = tables | {"scores": scores}
        assert (r"SSL-DRO at $\delta^*$" in table1_text.latex(given)) == present
        assert len(table1.draw(given)["table1"].axes[0].get_yticks()) == 6 + present


def test_sgd_met_its_targets_on_every_stored_split():
    progress = load_tables(table1_text.FOLDER.parent / "sgd")["progress"]
    last = progress.query("variant in ('default', 'paper_smoothing') and step == 2000")
    assert sorted(last["set"]) == sorted(2 * list(sgd.RADII))
    targets = last["set"].map({"banknote": 0.01, "magic": 0.01, "breast_cancer": 0.05})
    assert (last["worst_smoothed"] <= targets).all()


def test_a_download_is_kept_in_the_form_that_the_loader_reads(tmp_path, monkeypatch):
    asked = []

    def fetch(data_id, **_):
        asked.append(data_id)
        return pd.DataFrame({"V1": [0.5, 1.5]}), pd.Series(["2", "1"], dtype="category")

    monkeypatch.setattr(openml, "fetch_openml", fetch)
    for _ in range(2):
        X, y = load("banknote", openml.fetched(["breast_cancer", "banknote"], tmp_path / "new"))
    assert (asked, X.tolist(), y.tolist()) == ([1462], [[0.5], [1.5]], [1, 0])


def test_a_failed_download_names_the_remedy(tmp_path, monkeypatch):
    def fetch(**_):
        raise URLError("no network")

    monkeypatch.setattr(openml, "fetch_openml", fetch)
    with pytest.raises(ValueError, match="--data-dir"):
        openml.fetched(["qsar"], tmp_path)
