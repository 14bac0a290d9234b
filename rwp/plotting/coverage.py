"""The coverage and size of δ*, side by side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rwp.plotting.style import (
    REFERENCE,
    Axes,
    Figure,
    escaped,
    letter_panels,
    log_x_ticks,
    new_figure,
    next_series,
    plot_intervals,
    styled,
)


@styled
def plot_coverage(
    table: pd.DataFrame,
    ax: Sequence[Axes] | None = None,
    *,
    rows: str | None = None,
    by: str = "method",
) -> Figure:
    """Plot the coverage of δ* in one panel and its size in another, with 95% intervals.

    Parameters
    ----------
    table : DataFrame
        The ``table`` of a `coverage_study`, or several of them joined.
    ax : pair of Axes, optional
        Where to draw; by default, in a new figure.
    rows : str, optional
        The column that names the rows. By default they are named by their sizes and level.
    by : str
        The column whose values each get a colour.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from rwp import GaussianLinearModel, coverage_study
    >>> result = coverage_study(GaussianLinearModel([1.0]), 30, 0, support="free", replications=20)
    >>> len(plot_coverage(result.table).axes)
    2
    """
    places, names = pd.factorize(_row_names(table) if rows is None else table[rows])
    if ax is None:
        height = 1.5 + 0.15 * max(len(names), 0.7 * len(table))
        figure, axes = new_figure(1, 2, size=(7.2, height), sharey=True)
    elif np.shape(np.asarray(ax, dtype=object)) == (2,):
        axes = list(ax)
    else:
        raise ValueError("ax must be a pair of Axes: one for the coverage and one for the size.")
    # Points that share a row lie side by side, so that their bars do not hide each other.
    shared = table.groupby(places)
    count = shared[by].transform("size").to_numpy()
    heights = places + 0.6 * (shared.cumcount().to_numpy() - (count - 1) / 2) / count
    for index, name in enumerate(table[by].unique()):
        own = (table[by] == name).to_numpy()
        look = next_series(axes[0], index)
        look["label"] = escaped(name)
        for panel, column, factor in zip(axes, ("coverage", "size"), (100, 1), strict=True):
            ends = (factor * table.loc[own, column + end] for end in ("", "_lower", "_upper"))
            plot_intervals(panel, heights[own], *ends, horizontal=True, **look)
    for level in table["confidence_level"].unique():
        axes[0].axvline(100 * level, **REFERENCE)
    axes[1].axvline(1, **REFERENCE)
    sizes = [0.5, 2, *table.loc[table["size"].between(0, np.inf, "neither"), "size"]]
    low, high = np.floor(np.log2(min(sizes))), np.ceil(np.log2(max(sizes)))
    log_x_ticks(axes[1], list(2 ** np.arange(low, high + 1, 1 + (high - low) // 6)))
    axes[0].set_xlabel(r"Coverage of $R_n(\beta^*)$ by $\delta^*$ (%)")
    axes[1].set_xlabel(r"Size: median $\delta^*$ over the true quantile")
    for panel in axes:
        panel.set_yticks(range(len(names)), [escaped(name) for name in names])
        panel.set_ylim(len(names) - 0.4, -0.6)
    if ax is not None:
        axes[0].legend()
        return axes[0].figure.figure
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return letter_panels(figure)


def _row_names(table: pd.DataFrame) -> pd.Series:
    names = table["n_labeled"].map("{:,} labels".format)
    names += table["n_unlabeled"].map(", pool of {:,}".format)
    if table["confidence_level"].nunique() > 1:
        names += (100 * table["confidence_level"]).map(", at {:g}%".format)
    return table["model"] + ": " + names if table["model"].nunique() > 1 else names
