"""Compare the whole law of the simulated profile with its approximations."""

import pandas as pd

from rwp.plotting.scaling import LAW_LINES
from rwp.plotting.style import COLORS, Axes, axes_or_new, style


@style()
def plot_distribution(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot distribution functions from a table of quantiles.

    ``table`` has a row for each ``level``, with the simulated ``quantile``, its interval
    ``quantile_lower`` to ``quantile_upper``, and the predictions ``finite_law`` and ``limit_law``.
    """
    ax = axes_or_new(ax)
    level = table["level"]
    ax.fill_betweenx(
        level, table["quantile_lower"], table["quantile_upper"], color="0.8", linewidth=0
    )
    ax.plot(table["quantile"], level, color="black", lw=0.8, label="Simulated, with 95% band")
    for color, (law, (label, dashes)) in zip(COLORS, LAW_LINES.items(), strict=False):
        ax.plot(table[law], level, dashes, color=color, label=label)
    ax.set(xlim=(0, None), ylim=(0, 1))
    return ax
