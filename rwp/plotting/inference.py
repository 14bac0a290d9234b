"""The profile's law, the confidence region and the worst case."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from rwp._docs import documented
from rwp.inference.region import ConfidenceRegion
from rwp.plotting.style import GREY, Axes, axes_or_new, escaped, ink, next_color, styled

_MAX_MOVES_DRAWN = 120


@documented
@styled
def plot_profile_law(draws: ArrayLike, radius: float, ax: Axes | None = None) -> Axes:
    """Plot a histogram of the true model's profile, with δ* marked.

    Parameters
    ----------
    draws : array-like
        From `resample_profile`. The legend gives the share that are infinite or off the axis.
    radius : float
        The δ* to mark.
    {ax}

    Returns
    -------
    Axes

    Examples
    --------
    >>> plot_profile_law([0.1, 0.2, 0.2, 0.4], 0.3).get_ylabel()
    'Share of resamples'
    """
    ax = axes_or_new(ax)
    values = np.asarray(draws, dtype=float)
    finite = values[np.isfinite(values)]
    end, bars = 1.0, next_color(ax)
    if len(finite):
        # A long tail would squeeze the rest into one bar, so the last 2% may be off the axis.
        end = 1.15 * max(np.quantile(finite, 0.98), radius if radius < np.inf else 0.0) or 1.0
        weights = np.full(len(finite), 1 / len(values))
        ax.hist(finite, 24, range=(0, end), weights=weights, rwidth=0.9, color=bars)
    if radius < np.inf:
        ax.axvline(radius, ymax=0.8, color=ink(), label=f"δ* = {radius:.3g}")
    else:
        ax.plot([], [], " ", label="δ* is infinite")
    for words, share in (
        ("are infinite", np.mean(values == np.inf)),
        ("lie beyond the axis", np.sum(finite > end) / len(values)),
    ):
        if share:
            ax.plot([], [], " ", label=f"{share:.1%} {words}")
    ax.set(xlim=(0, end), xlabel="Profile $R_n$ of the true model", ylabel="Share of resamples")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(0, 1.25 * ax.get_ylim()[1])
    ax.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=1)
    return ax


@documented
@styled
def plot_region(
    region: ConfidenceRegion,
    first: int = 0,
    second: int = 1,
    ax: Axes | None = None,
    *,
    names: Sequence[str] | None = None,
) -> Axes:
    """Plot a confidence region's outline in two coefficients, with the ordinary fit.

    Parameters
    ----------
    region : ConfidenceRegion
        From `confidence_region`.
    first, second : int
        The positions of the features on the x and y axes.
    {ax, names}

    Returns
    -------
    Axes

    Examples
    --------
    >>> import rwp
    >>> X, y = rwp.GaussianLinearModel([1.0, 0.5]).sample(30, 60, rng=0)
    >>> plot_region(rwp.confidence_region(X, y, n_resamples=19, rng=0)).get_xlabel()
    'Coefficient of x0'
    """
    outline = region.outline(first, second)
    ax = axes_or_new(ax)
    label, color = f"{100 * region.confidence_level:g}% region", next_color(ax)
    ax.fill(*outline.T, facecolor=(color, 0.2), edgecolor=color, label=label)
    ax.plot(*region.coef[[first, second]], "o", color=ink(), label="Ordinary fit")
    titles = [f"x{j}" if names is None else escaped(list(names)[j]) for j in (first, second)]
    ax.set(xlabel=f"Coefficient of {titles[0]}", ylabel=f"Coefficient of {titles[1]}")
    ax.margins(0.15)
    ax.legend()
    return ax


@documented
@styled
def plot_worst_case_curve(
    curve: pd.DataFrame, ax: Axes | None = None, *, label: str | None = None
) -> Axes:
    """Plot a model's worst-case loss against the radius. To compare models, reuse the axes.

    Parameters
    ----------
    curve : DataFrame
        From `worst_case_curve`.
    {ax}
    label : str, optional
        The model's name in the legend.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import rwp
    >>> X, y = rwp.GaussianLinearModel([1.0, 0.5]).sample(30, 60, rng=0)
    >>> plot_worst_case_curve(rwp.worst_case_curve(X, y, [1.0, 0.5])).get_ylabel()
    'Worst-case loss'
    """
    ax = axes_or_new(ax)
    shown = curve[np.isfinite(curve["radius"])].sort_values("radius")
    ax.plot(shown["radius"], shown["loss"], label=label and escaped(label))
    ax.set(xlabel=r"Radius $\delta$", ylabel="Worst-case loss")
    if label is not None:
        ax.legend()
    return ax


@documented
@styled
def plot_moves(moves: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot what each worst-case move does to its row's prediction.

    Rows are stacked in order of label. A move is fainter if it takes only part of its row's mass.
    Of more than 120 moves, an evenly spaced selection is drawn.

    Parameters
    ----------
    moves : DataFrame
        From `worst_case_moves`.
    {ax}

    Returns
    -------
    Axes

    Examples
    --------
    >>> import rwp
    >>> X, y = rwp.GaussianLinearModel([1.0, 0.5]).sample(30, 60, rng=0)
    >>> model = rwp.SSLDRORegressor(0.01).fit(X, y)
    >>> plot_moves(rwp.worst_case_moves(X, y, model)).get_xlabel()
    'Linear prediction'
    """
    ax = axes_or_new(ax)
    scale = moves.attrs.get("scale", "Linear prediction")
    moves = moves.assign(key=pd.factorize(moves["row"])[0])
    moves["share"] = moves["mass"] / moves.groupby("key")["mass"].transform("sum")
    rows = moves.drop_duplicates("key").sort_values(["label", "before"])
    n = len(rows)
    rows = rows.assign(height=np.arange(n))
    drawn = moves[moves["moved"]].merge(rows[["key", "height"]], on="key").sort_values("height")
    step = max(-(-len(drawn) // _MAX_MOVES_DRAWN), 1)
    drawn = drawn.iloc[::step]
    ax.plot(rows["before"], rows["height"], ".", color=GREY, markersize=3, label="Labeled row")
    kinds = [(True, "D", "Moved onto the pool"), (False, "x", "Onto a labeled row")]
    for to_pool, marker, words in kinds:
        color = next_color(ax)
        if not (part := drawn[drawn["to_pool"] == to_pool]).empty:
            shade = [(color, alpha) for alpha in np.clip(part["share"], 0.3, 1)]
            ax.hlines(part["height"], part["before"], part["after"], shade, linewidth=0.7)
            ax.plot(part["after"], part["height"], marker, color=color, markersize=2.5, label=words)
    groups = rows.groupby("label")["height"].median()
    ticks = groups.iloc[_spread_out(groups.to_numpy(), n / 10)]
    labels = [f"{tick:.4g}" if isinstance(tick, float) else escaped(tick) for tick in ticks.index]
    ax.set_yticks(ticks.to_numpy(), labels)
    ax.grid(visible=False, axis="y")
    share = f" (one move in {step} is drawn)" * (step > 1)
    ax.set(xlabel=f"{scale}{share}", ylabel="Labeled rows, in order of label")
    ax.set_ylim(-0.03 * n - 0.5, 1.15 * n)
    ax.legend(loc="upper center", ncols=3, handletextpad=0, columnspacing=0.4, fontsize="small")
    return ax


def _spread_out(heights: np.ndarray, gap: float) -> list[int]:
    """Return the positions of some ascending heights that are at least ``gap`` apart."""
    kept = [0]
    for position, height in enumerate(heights):
        if height - heights[kept[-1]] >= gap:
            kept.append(position)
    return kept
