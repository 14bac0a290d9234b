"""The plot of a forecast of δ*."""

import numpy as np
from matplotlib.ticker import LogLocator

from rwp._docs import documented
from rwp.plotting.style import GREY, Axes, axes_or_new, ink, log_x_ticks, next_color, styled
from rwp.radius.forecast.results import RadiusForecast
from rwp.radius.forecast.sizes import with_labels

_MORE_ROWS = 4


@documented
@styled
def plot_forecast(forecast: RadiusForecast, *, ax: Axes | None = None) -> Axes:
    """Plot δ* and the null radius against the number of labels.

    The band is the 95% prediction interval. Lines are dashed where they are extrapolated.

    Parameters
    ----------
    forecast : RadiusForecast
        From `forecast_radius`. The axis covers its sizes, and at least 4 times the labels at hand.
    {ax}

    Returns
    -------
    Axes

    Examples
    --------
    >>> from rwp import GaussianLinearModel, forecast_radius
    >>> X, y = GaussianLinearModel([1.0]).sample(20, 60, rng=0)
    >>> plot_forecast(forecast_radius(X, y, n_resamples=19, rng=0)).get_xscale()
    'log'
    """
    if not isinstance(forecast, RadiusForecast):
        raise ValueError("forecast must be the result of rwp.forecast_radius(X, y).")
    now, asked = forecast.current, [n for n, _ in forecast.sizes]
    least, most = min(now.n_labeled, *asked), max(4 * now.n_labeled, *asked)
    counts = np.unique(np.geomspace(least, most, 60).round().astype(int))
    table = forecast.at([with_labels(now, n) for n in counts]).replace([0, np.inf], np.nan)
    ax, n_rows = axes_or_new(ax), now.n_labeled + now.n_unlabeled
    within = ~table["extrapolated"].to_numpy(bool)
    own = next_color(ax)
    for column, color, label in (
        ("null_radius", GREY, "Null radius"),
        ("radius", own, rf"$\delta^*$, labeling the {n_rows:,} rows at hand"),
    ):
        ax.plot(counts, table[column], color=color, linestyle="--")
        ax.plot(counts[within], table[column][within], color=color, label=label)
    ax.fill_between(counts, table["lower"], table["upper"], color=own, alpha=0.15, lw=0)
    if now.support == "pool":
        larger = forecast.at([(n, max(_MORE_ROWS * n_rows - n, 0)) for n in counts])["radius"]
        label = rf"$\delta^*$, with {_MORE_ROWS} times the rows"
        ax.plot(counts, larger, color=next_color(ax), linestyle="--", label=label)
    ax.plot(now.n_labeled, now.radius, "o", color=own, label=f"Now: {now.radius:.3g}")
    ax.plot([], [], color=ink(), linestyle="--", label="Extrapolated")
    if table["radius"].notna().any():
        ax.set_yscale("log")
        if np.ptp(np.log10(ax.get_ylim())) < 3:  # Powers of ten alone would be too few to read by.
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.yaxis.set_major_formatter("{x:g}")
    doublings = np.log2(most / least)
    log_x_ticks(ax, list(least * 2.0 ** np.arange(0, doublings + 1e-9, 1 + doublings // 6)))
    ax.set(xlabel="Labeled rows", ylabel="Radius")
    ax.legend()
    return ax
