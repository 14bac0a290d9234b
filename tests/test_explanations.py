"""Plots draw the numbers that they are given, and the sheet copes with missing panels."""

import numpy as np
import pytest
from problems import random_problem

import rwp
from rwp.plotting.inference import plot_moves, plot_profile_law, plot_region, plot_worst_case_curve
from rwp.plotting.style import new_figure


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_law_marks_the_radius_and_accounts_for_every_draw():
    _, [ax] = new_figure()
    assert plot_profile_law([*np.linspace(0, 1, 97), 50.0, np.inf, np.inf], 0.9, ax) is ax
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(0.97)
    assert ax.lines[0].get_xdata() == [0.9, 0.9]
    assert legend(ax) == ["δ* = 0.9", "2.0% are infinite", "1.0% lie farther right"]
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
