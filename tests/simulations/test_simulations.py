"""The studies' command, their stored tables, and the plots."""

import json
from importlib import import_module

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from rwp._files import replacing
from rwp.plotting.scaling import plot_quantiles
from rwp.plotting.style import save_figure
from simulations import STUDIES, scaling, shape
from simulations.__main__ import RESULTS, ROOT, main
from simulations.framework import MANIFEST, Run, load_tables, save_tables


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_draws_its_figures_from_stored_tables(name):
    figures = import_module(f"simulations.{name}").draw(load_tables(RESULTS / name))
    assert figures
    for stem, figure in figures.items():
        assert any(ax.has_data() for ax in figure.axes)
        assert all((ROOT / "figures" / f"{stem}.{kind}").is_file() for kind in ("png", "pdf"))


def test_stored_scaling_table_has_the_full_design():
    table = load_tables(RESULTS / "scaling")["quantiles"]
    stored = {d: dict(zip(t["n"], t["replications"], strict=True)) for d, t in table.groupby("d")}
    assert stored == scaling.FULL


def test_recomputing_writes_under_out_and_shape_reuses_the_draws(tmp_path, monkeypatch):
    monkeypatch.setattr(scaling, "QUICK", {1: {100: 80, 400: 80}})
    monkeypatch.setattr(shape, "DIMS", (1,))
    folders = ["--out", str(tmp_path), "--checkpoints", str(tmp_path / "kept")]
    result = CliRunner().invoke(main, ["scaling", "--recompute", "quick", *folders])
    assert result.exit_code == 0, result.output
    assert (tmp_path / "figures" / "scaling.pdf").is_file()

    monkeypatch.delattr("rwp.montecarlo.profiles.simulate_profile")
    curves = shape.compute(Run("quick", tmp_path / "kept"))["scaled_quantiles"]
    scaled = curves.loc[np.isclose(curves["level"], 0.95), "quantile"]
    stored = load_tables(tmp_path / "results" / "scaling")["quantiles"]
    np.testing.assert_allclose(scaled, stored["n"] * stored["quantile"], rtol=1e-5)


def test_missing_or_foreign_tables_are_refused(tmp_path):
    with pytest.raises(ValueError, match="--recompute"):
        load_tables(tmp_path)
    table = pd.DataFrame({"value": [0.5, np.inf, np.nan]})
    save_tables(tmp_path, {"table": table}, Run("quick", tmp_path))
    pd.testing.assert_frame_equal(load_tables(tmp_path)["table"], table)
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="not in format"):
        load_tables(tmp_path)


def test_plots_skip_infinities_repeat_exactly_and_leave_settings_alone(tmp_path):
    before = matplotlib.rcParams.copy()
    table = load_tables(RESULTS / "scaling")["quantiles"].query("d == 3").copy()
    table.loc[table.index[0], ["quantile", "quantile_upper"]] = np.inf
    saved = []
    for stem in "ab":
        ax = plot_quantiles(table)
        saved.append([path.read_bytes() for path in save_figure(ax.figure, tmp_path / stem)])
    np.testing.assert_equal(ax.containers[0].lines[0].get_ydata(), table["quantile"].values[1:])
    assert saved[0] == saved[1]
    assert matplotlib.rcParams.copy() == before


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")

    def write():
        with replacing(path) as temporary:
            temporary.write_text("half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
