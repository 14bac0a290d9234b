"""Plots of the tables that `rwp.scaling_study` returns."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from rwp.plotting.style import (
    COLORS,
    GREY,
    REFERENCE,
    Axes,
    axes_or_new,
    log_x_ticks,
    plot_intervals,
    series,
    style,
)
from rwp.radius.laws.distribution import profile_rate

SIZE_LABEL = "Labeled rows $n$"
LAW_LINES: dict[str, tuple[str, Any]] = {
    "finite_law": ("Finite-sample law", "-"),
    "limit_law": ("Limit", "--"),
}


@style()
def plot_quantiles(
    quantiles: pd.DataFrame, ax: Axes | None = None, *, symbol: str = "d", along: str = "n"
) -> Axes:
    """Plot simulated quantiles and the laws' predictions on logarithmic axes.

    Parameters
    ----------
    quantiles : DataFrame
        ``ScalingResult.quantiles``.
    ax : Axes, optional
    symbol : str
        The dimension's name in the legend, in TeX.
    along : str
        The column on the x axis.
    """
    ax = axes_or_new(ax)
    handles = []
    for index, (d, rows) in enumerate(quantiles.sort_values(along).groupby("d")):
        look = series(index)
        x, bounds = rows[along], (rows["quantile_lower"], rows["quantile_upper"])
        plot_intervals(ax, x, rows["quantile"], *bounds, **look)
        for law, (_, dashes) in LAW_LINES.items():
            ax.plot(x, rows[law], dashes, color=look["color"], linewidth=0.9)
        handles.append(Line2D([], [], linestyle="none", label=f"${symbol}={d}$", **look))
    laws = [
        Line2D([], [], color=GREY, linewidth=0.9, linestyle=dashes, label=label)
        for law, (label, dashes) in LAW_LINES.items()
        if quantiles[law].notna().any()
    ]
    # Listed from the top down, as the curves lie.
    ax.legend(handles=handles[::-1] + laws, loc="lower left", labelspacing=0.25)
    log_x_ticks(ax, sorted(set(quantiles[along])))
    ax.set_yscale("log")
    ax.set_xlabel(SIZE_LABEL if along == "n" else along)
    ax.set_ylabel(rf"{_percent(quantiles):g}% quantile of $R_n(\beta^*)$")
    return ax


@style()
def plot_exponents(
    exponents: pd.DataFrame, ax: Axes | None = None, *, symbol: str = "d", up_to: int = 4
) -> Axes:
    """Plot ``ScalingResult.exponents`` over the theorem's curve, drawn at least ``up_to``."""
    ax = axes_or_new(ax)
    d = exponents["d"]
    grid = np.arange(1, max(d.max(), up_to) + 1)
    ax.plot(grid, [profile_rate(int(each)) for each in grid], label="Theorem 6.1", **REFERENCE)
    if exponents["finite_law"].notna().any():
        hollow: dict[str, Any] = {"markersize": 6, "fillstyle": "none", "linestyle": "none"}
        ax.plot(d, exponents["finite_law"], label="Finite-sample law", **series(1), **hollow)
    bounds = exponents["exponent_lower"], exponents["exponent_upper"]
    label = "Fitted, with 95% interval"
    plot_intervals(ax, d, exponents["exponent"], *bounds, color=COLORS[0], marker="o", label=label)
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel(f"Dimension ${symbol}$")
    ax.set_ylabel(r"Exponent $a$ in quantile $\propto n^{-a}$")
    ax.legend(loc="best")
    return ax


@style()
def plot_law_coverage(quantiles: pd.DataFrame, law: str, ax: Axes | None = None) -> Axes:
    """Plot the share of simulated profiles below the quantile of ``"finite_law"`` or the limit."""
    ax = axes_or_new(ax)
    groups = quantiles.sort_values("n").groupby("d")
    for index, (d, rows) in enumerate(groups):
        # Side by side, so that the bars do not hide each other.
        x = rows["n"] * 1.09 ** (index - (len(groups) - 1) / 2)
        shares = (100 * rows[f"{law}_coverage{end}"] for end in ("", "_lower", "_upper"))
        plot_intervals(ax, x, *shares, linestyle="-", lw=0.6, label=f"$d={d}$", **series(index))
    ax.axhline(_percent(quantiles), **REFERENCE)
    log_x_ticks(ax, sorted(set(quantiles["n"])))
    ax.set(title=LAW_LINES[law][0], xlabel=SIZE_LABEL, ylabel="Coverage (%)")
    ax.legend(loc="lower right", ncols=2)
    return ax


def _percent(quantiles: pd.DataFrame) -> float:
    return 100 * quantiles["confidence_level"].iloc[0]
