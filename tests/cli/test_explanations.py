"""Plots draw the numbers that they are given, and the sheet copes with missing panels."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest

import rwp
from rwp.plotting.inference import plot_moves, plot_profile_law, plot_region, plot_worst_case_curve
from rwp.plotting.sheet import plot_fit
from rwp.plotting.style import new_figure
from tests.cli.test_cli import run_json
from tests.problems import random_problem


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_law_marks_the_radius_and_accounts_for_every_draw():
    _, [ax] = new_figure()
    assert plot_profile_law([*np.linspace(0, 1, 97), 50.0, np.inf, np.inf], 0.9, ax) is ax
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(0.97)
    assert ax.lines[0].get_xdata() == [0.9, 0.9]
    assert legend(ax) == ["δ* = 0.9", "2.0% are infinite", "1.0% lie beyond the axis"]
    assert legend(plot_profile_law([np.inf], np.inf)) == ["δ* is infinite", "100.0% are infinite"]


def test_the_region_is_drawn_with_the_first_coefficient_across():
    X, y, _ = random_problem(0, n=60, d=2)
    region = rwp.confidence_region(X, y, n_resamples=39, rng=0)
    ax = plot_region(region, 1, 0, names=["a", "b"])
    assert ax.patches[0].get_xy().max(axis=0) == pytest.approx(region.upper[::-1], rel=1e-2)
    assert ax.get_xlabel() == "Coefficient of b"


def test_the_moves_and_the_curve_are_drawn_as_tabulated():
    X, y, coef = random_problem(1, n=20)
    moves = rwp.worst_case_moves(X, y, rwp.worst_case_loss(X, y, coef, 0.5))
    lines = [line for part in plot_moves(moves).collections for line in part.get_segments()]
    expected = moves.loc[moves["moved"], ["before", "after"]].to_numpy().tolist()
    assert sorted(line[:, 0].tolist() for line in lines) == sorted(expected) != []
    curve = rwp.worst_case_curve(X, y, coef, [1.0, 0.0, np.inf])
    drawn = plot_worst_case_curve(curve).lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, curve.loc[[1, 0], ["radius", "loss"]])


def test_the_sheet_marks_the_estimators_own_radius_and_loss():
    X, y, _ = random_problem(2, n=40, d=2)
    X = 100 * X + 5
    model = rwp.SSLDRORegressor("rwp", n_resamples=39, random_state=0).fit(X, y)
    law, path, _, curves = plot_fit(model, X, y).axes
    assert law.lines[0].get_xdata()[0] == path.lines[-1].get_xdata()[0] == model.radius_
    drawn = np.interp(model.radius_, *curves.lines[0].get_data())
    assert drawn == pytest.approx(model.solution_.value, rel=1e-2)


def test_a_panel_that_does_not_exist_says_why():
    X, y, _ = random_problem(3, n=12, pool=12, d=1)
    law, *others = plot_fit(rwp.SSLDRORegressor(0.1, loss="absolute").fit(X, y), X, y).axes
    assert "differentiable" in law.texts[0].get_text()
    assert all(ax.has_data() for ax in others)


def test_the_sheet_warns_of_what_a_reader_would_misread():
    X, y, _ = random_problem(2, n=40, d=2)
    learned, empty = (rwp.SSLDRORegressor(r, n_resamples=19).fit(X, y) for r in ("auto", 100.0))
    assert "cannot be compared" in plot_fit(learned, X, y).get_supxlabel()
    assert "no coefficients" in plot_fit(empty, X, y).get_supxlabel()
    with pytest.raises(ValueError, match='needs support="pool"'):
        plot_fit(rwp.SSLDRORegressor(0.1, support="free").fit(X, y), X, y)


def test_names_stay_text_in_every_plot():
    X, y, coef = random_problem(0, n=60, d=2)
    names, curve = ["US$ % of AU$", "_b"], rwp.worst_case_curve(X, y, coef, [0.0, 1.0])
    region = rwp.confidence_region(X, y, n_resamples=39, rng=0)
    for ax in (
        rwp.plot_path(rwp.radius_path(X, y, n_radii=3), names=names),
        plot_region(region, names=names),
        plot_worst_case_curve(curve, plot_worst_case_curve(curve, label=names[0]), label=names[1]),
    ):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(drawing := io.StringIO(), format="svg")
        assert all(f"{name}</text>" in drawing.getvalue() for name in names)


def test_the_command_draws_the_sheet_whatever_the_names(tmp_path):
    X, y, _ = random_problem(4, loss="logistic", n=40, d=2)
    frame = pd.DataFrame(X, columns=["from $ to_$", "b"])
    frame.assign(y=pd.Series(y).map({0: "$^$", 1: "b"})).to_csv(tmp_path / "data.csv", index=False)
    options = "--target=y", "--radius=0.01", "--n-resamples=19"
    run_json("fit", tmp_path / "data.csv", *options, "--plot", tmp_path / "fit.v1.SVG")
    assert "from $ to_$" in (tmp_path / "fit.v1.SVG").read_text("utf-8")
