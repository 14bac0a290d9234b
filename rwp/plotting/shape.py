"""Compare the whole law of the simulated profile with its approximations."""

import pandas as pd

from rwp._docs import documented
from rwp.plotting.scaling import LAW_LINES
from rwp.plotting.style import REFERENCE, Axes, axes_or_new, next_series, styled

_MARKED_LEVELS = (0.9, 0.95, 0.99)


@documented
@styled
def plot_qq(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot simulated quantiles against each law's. Above the diagonal, a law is too low.

    Parameters
    ----------
    table : DataFrame
        A row for each ``level``, with the simulated ``quantile``, its interval ``quantile_lower``
        to ``quantile_upper``, and the predictions ``finite_law`` and ``limit_law``. The levels
        0.9, 0.95 and 0.99 get markers.
    {ax}

    Returns
    -------
    Axes
    """
    ax = axes_or_new(ax)
    marked = table["level"].round(6).isin(_MARKED_LEVELS).tolist()
    for index, (law, (label, _)) in enumerate(LAW_LINES.items()):
        look, bounds = next_series(ax, index), (table["quantile_lower"], table["quantile_upper"])
        ax.fill_between(table[law], *bounds, color=look["color"], alpha=0.2, linewidth=0)
        ax.plot(table[law], table["quantile"], markevery=marked, label=label, **look)
    ax.axline((0, 0), slope=1, label="Equal quantiles", **REFERENCE)
    ax.set(xlim=(0, None), ylim=(0, None), xlabel="Law's quantile", ylabel="Simulated quantile")
    return ax
