"""Plots of the tables that `rwp.scaling_study` returns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from rwp._docs import documented, with_text
from rwp.plotting.style import (
    GREY,
    REFERENCE,
    Axes,
    axes_or_new,
    log_x_ticks,
    next_series,
    plot_intervals,
    styled,
)
from rwp.radius.laws.distribution import profile_rate

SIZE_LABEL = "Labeled rows $n$"
LAW_LINES: dict[str, tuple[str, Any]] = {
    "finite_law": ("Finite-sample law", "-"),
    "limit_law": ("Limit", "--"),
}
_ENDS = ("", "_lower", "_upper")

_shared_text = with_text(
    quantiles="quantiles : DataFrame\n    The ``quantiles`` of a `scaling_study`.",
    symbol="symbol : str\n    The dimension's name, in TeX.",
    law='law : {"finite_law", "limit_law"}\n    The finite-sample law, or the theorem\'s limit.',
)


@documented
@_shared_text
@styled
def plot_quantiles(
    quantiles: pd.DataFrame, ax: Axes | None = None, *, symbol: str = "d", along: str = "n"
) -> Axes:
    """Plot simulated quantiles and the laws' predictions on logarithmic axes.

    Parameters
    ----------
    {quantiles, ax, symbol}
    along : {"n", "gamma"}
        The column on the x axis.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from rwp import scaling_study
    >>> result = scaling_study(1, [20, 40], support="free", replications=20)
    >>> plot_quantiles(result.quantiles).get_yscale()
    'log'
    """
    ax = axes_or_new(ax)
    handles = []
    for look, rows, _ in _curves(ax, quantiles, along, symbol):
        plot_intervals(ax, rows[along], *(rows[f"quantile{end}"] for end in _ENDS), **look)
        if rows[list(LAW_LINES)].isna().all(axis=None):  # No law's line leads the eye.
            ax.plot(rows[along], rows["quantile"], ":", color=look["color"], linewidth=0.9)
        for law, (_, dashes) in LAW_LINES.items():
            ax.plot(rows[along], rows[law], dashes, color=look["color"], linewidth=0.9)
        handles.append(Line2D([], [], linestyle="none", **look))
    laws = [
        Line2D([], [], color=GREY, linewidth=0.9, linestyle=dashes, label=label)
        for law, (label, dashes) in LAW_LINES.items()
        if quantiles[law].notna().any()
    ]
    # Listed from the top down, as the curves lie. Many would hide the curves.
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    place: dict[str, Any] = beside if len(handles) > 5 else {"loc": "best"}
    ax.legend(handles=handles[::-1] + laws, labelspacing=0.25, **place)
    log_x_ticks(ax, sorted(set(quantiles[along])))
    if quantiles["quantile"].between(0, np.inf, "neither").any():
        ax.set_yscale("log")
    ax.set_xlabel({"n": SIZE_LABEL, "gamma": r"Rows per labeled row $\gamma$"}.get(along, along))
    levels = quantiles["confidence_level"].unique()
    name = f"{100 * levels[0]:g}% quantile" if len(levels) == 1 else "Quantile"
    ax.set_ylabel(rf"{name} of $R_n(\beta^*)$")
    return ax


@documented
@_shared_text
@styled
def plot_law_ratio(
    quantiles: pd.DataFrame, law: str = "finite_law", ax: Axes | None = None, *, symbol: str = "d"
) -> Axes:
    """Plot the simulated quantile over a law's, which shows gaps that logarithmic axes hide.

    Parameters
    ----------
    {quantiles, law, ax, symbol}

    Returns
    -------
    Axes
    """
    ax = axes_or_new(ax)
    for look, rows, offset in _curves(ax, quantiles, "n", symbol):
        ratios = (rows[f"quantile{end}"] / rows[law] for end in _ENDS)
        plot_intervals(ax, rows["n"] * 1.09**offset, *ratios, linestyle="-", lw=0.6, **look)
    ax.axhline(1, **REFERENCE)
    log_x_ticks(ax, sorted(set(quantiles["n"])))
    ax.set(xlabel=SIZE_LABEL, ylabel=f"Simulation / {LAW_LINES[law][0].lower()}")
    ax.legend()
    return ax


@documented
@_shared_text
@styled
def plot_exponents(
    exponents: pd.DataFrame, ax: Axes | None = None, *, symbol: str = "d", up_to: int = 4
) -> Axes:
    """Plot fitted exponents against the dimension, over the theorem's where that applies.

    Parameters
    ----------
    exponents : DataFrame
        The ``exponents`` of a `scaling_study`.
    {ax, symbol}
    up_to : int
        The theorem's curve reaches at least this dimension.

    Returns
    -------
    Axes
    """
    ax = axes_or_new(ax)
    known = exponents.dropna(subset="theorem").drop_duplicates("d").sort_values("d")
    if len(known) and np.allclose(known["theorem"], known["d"].map(profile_rate), rtol=1e-4):
        grid = np.arange(1, max(known["d"].max(), up_to) + 1)
        ax.plot(grid, [profile_rate(int(each)) for each in grid], label="Theorem 6.1", **REFERENCE)
    elif len(known):  # A model's intrinsic dimension need not be its entry of `dims`.
        ax.plot(known["d"], known["theorem"], marker="_", label="Theorem 6.1", **REFERENCE)
    for look, rows, offset in _curves(ax, exponents, "d", symbol):
        d = rows["d"] + 0.08 * offset
        look["label"] = look["label"] or "Fitted, with 95% interval"
        plot_intervals(ax, d, *(rows[f"exponent{end}"] for end in _ENDS), **look)
        ax.plot(d, rows["finite_law"], "s", color=look["color"], fillstyle="none", markersize=7)
    if exponents["finite_law"].notna().any():
        ax.plot([], [], "s", color=GREY, fillstyle="none", markersize=7, label="Finite-sample law")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set_xlabel(f"Dimension ${symbol}$")
    ax.set_ylabel(r"Exponent $a$ in quantile $\propto n^{-a}$")
    ax.legend(loc="best")
    return ax


@documented
@_shared_text
@styled
def plot_law_coverage(quantiles: pd.DataFrame, law: str, ax: Axes | None = None) -> Axes:
    """Plot the share of simulated profiles at or below a law's quantile.

    Parameters
    ----------
    {quantiles, law, ax}

    Returns
    -------
    Axes
    """
    ax = axes_or_new(ax)
    for look, rows, offset in _curves(ax, quantiles, "n", "d"):
        shares = (100 * rows[f"{law}_coverage{end}"] for end in _ENDS)
        plot_intervals(ax, rows["n"] * 1.09**offset, *shares, linestyle="-", lw=0.6, **look)
    for level in quantiles["confidence_level"].unique():
        ax.axhline(100 * level, **REFERENCE)
    log_x_ticks(ax, sorted(set(quantiles["n"])))
    ax.set(title=LAW_LINES[law][0], xlabel=SIZE_LABEL, ylabel="Coverage (%)")
    ax.legend(loc="lower right", ncols=2)
    return ax


def _curves(
    ax: Axes, table: pd.DataFrame, along: str, symbol: str
) -> Iterator[tuple[dict[str, Any], pd.DataFrame, float]]:
    """Yield each curve's look, its rows, and an offset that keeps its bars clear of the others'."""
    names = {"d": f"${symbol}={{}}$", "n": "$n={}$", "gamma": r"$\gamma={:g}$"}
    names["confidence_level"] = "level {:g}"
    keys = [k for k in names if k != along and k in table and (k == "d" or table[k].nunique() > 1)]
    table = table.sort_values(along)
    groups: list[Any] = list(table.groupby(keys)) if keys else [((), table)]
    for index, (values, rows) in enumerate(groups):
        label = ", ".join(names[key].format(v) for key, v in zip(keys, values, strict=True))
        yield next_series(ax, index) | {"label": label}, rows, index - (len(groups) - 1) / 2
