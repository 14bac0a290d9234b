"""Plots in a user's style, and files fit for a journal."""

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

import rwp
from rwp.plotting.scaling import plot_law_ratio
from rwp.plotting.style import COLORS, letter_panels, new_figure

TABLE = pd.DataFrame({"d": [1, 2], "n": 10, "quantile": [2.0, 6.0], "finite_law": [1.0, 2.0]})
TABLE = TABLE.assign(quantile_lower=1.0, quantile_upper=9.0)


def colors(ax):
    return [bars.lines[0].get_color() for bars in ax.containers]


def test_a_users_settings_replace_the_packages_look():
    assert colors(plot_law_ratio(TABLE)) == list(COLORS[:2])
    own = {"font.size": 20, "axes.prop_cycle": cycler(color="rg"), "figure.figsize": (3, 2)}
    with matplotlib.rc_context(own):
        ax = plot_law_ratio(TABLE)
    assert colors(ax) == ["r", "g"]
    assert ax.xaxis.label.get_size() == ax.get_legend().get_texts()[0].get_size() == 20
    assert ax.figure.get_size_inches().tolist() == [3, 2]


def test_a_users_axes_keep_their_colours_and_fonts():
    ax = Figure().subplots()
    ax.set_prop_cycle(color=["m", "y"])
    assert colors(plot_law_ratio(TABLE, ax=ax)) == ["m", "y"]
    assert [bars.lines[0].get_ydata()[0] for bars in ax.containers] == [2, 3]
    assert ax.get_legend().get_texts()[0].get_size() == matplotlib.rcParams["font.size"]


def test_saved_files_repeat_and_have_no_type_3_font(tmp_path):
    def saved(name):
        (path,) = rwp.save_figure(plot_law_ratio(TABLE), tmp_path / name)
        return path.read_bytes()

    assert saved("a.svg") == saved("b.svg")
    with matplotlib.rc_context({"font.family": "serif"}):
        pdf = saved("a.pdf")
    assert b"/Type3" not in pdf
    assert b"DejaVuSerif" in pdf


def test_rows_of_panels_may_differ_in_height():
    _, (upper, lower) = new_figure(2, 1, height_ratios=(3, 2))
    assert round(upper.get_position().height / lower.get_position().height, 6) == 1.5


def test_panels_are_lettered_once():
    figure, (first, second) = new_figure(1, 2)
    second.set_title("Size")
    letter_panels(letter_panels(figure))
    assert (first.get_title("left"), second.get_title()) == ("(a)", "(b) Size")
