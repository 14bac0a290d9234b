"""The look that all figures share, and saving them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from rwp._files import replacing

__all__ = ["Axes", "Figure"]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers serve grey print.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#555555"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": "--", "zorder": 1}

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "font.size": 9,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "savefig.dpi": 200,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


@contextmanager
def style() -> Iterator[None]:
    """Apply the shared look, as a ``with`` block or a decorator, and restore the user's after."""
    with matplotlib.rc_context(_SETTINGS):
        yield


@style()
def new_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] | None = None,
    sharex: Any = False,
    sharey: Any = False,
) -> tuple[Figure, list[Axes]]:
    """Return a figure, which needs no display, and its axes row by row. ``size`` is in inches."""
    size = size or ((4.8, 3.5 * rows) if columns == 1 else (7.2, 0.4 + 2.7 * rows))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False)
    return figure, list(grid.flat)


def axes_or_new(ax: Axes | None) -> Axes:
    """Return ``ax``, or the axes of a new figure."""
    return new_figure()[1][0] if ax is None else ax


def escaped(text: object) -> str:
    """Keep Matplotlib from reading a user's text as mathematics, or as a label to be left out."""
    plain = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{plain}" if plain.startswith("_") else plain


def series(index: int) -> dict[str, Any]:
    """Return the colour and marker of a plot's ``index``-th series."""
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)]}


def plot_intervals(
    ax: Axes, x: ArrayLike, y: ArrayLike, lower: ArrayLike, upper: ArrayLike, **options: Any
) -> None:
    """Draw points with error bars. An infinite point, or end of a bar, is left out."""
    x, y, lower, upper = (np.asarray(values, dtype=float) for values in (x, y, lower, upper))
    shown = np.isfinite(y)
    lengths = np.array([y[shown] - lower[shown], upper[shown] - y[shown]])
    lengths = np.where(np.isfinite(lengths), np.maximum(lengths, 0), 0)
    defaults: dict[str, Any] = {"linestyle": "none", "elinewidth": 0.9, "capsize": 1.5}
    ax.errorbar(x[shown], y[shown], lengths, **(defaults | options))


def log_x_ticks(ax: Axes, ticks: Sequence[float]) -> None:
    """Make the x axis logarithmic, marked in plain numbers at ``ticks``."""
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())


@style()
def save_figure(
    figure: Figure | Axes, stem: str | Path, formats: Sequence[str] = ("png", "pdf")
) -> list[Path]:
    """Write ``stem.png`` and ``stem.pdf`` atomically, and return their paths.

    Axes stand for their whole figure. The files carry no date, so a figure gives the same bytes.
    """
    whole: Any = figure.figure if isinstance(figure, Axes) else figure
    paths = [Path(f"{stem}.{extension}") for extension in formats]
    for path, extension in zip(paths, formats, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        metadata = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(extension)
        with replacing(path) as temporary:
            whole.savefig(temporary, format=extension, metadata=metadata)
    return paths
