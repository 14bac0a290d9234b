"""The look that figures have unless the user has one, and saving them."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from string import ascii_lowercase
from typing import Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from rwp._checks import check_choice
from rwp._files import replacing

__all__ = ["Axes", "Figure"]

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers serve grey print.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY, LIGHT_GREY = "#666666", "#AAAAAA"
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
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}
_LOOK = ("axes", "font", "grid", "legend", "lines", "mathtext", "text", "xtick", "ytick")
# Journals refuse the default fonts, of Type 3. Without a salt, an SVG's identifiers are random.
_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.hashsalt": "rwp"}
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_DPI = 200


def _is_default(key: Any) -> bool:
    return matplotlib.rcParams[key] == matplotlib.rcParamsDefault[key]


@contextmanager
def style() -> Iterator[None]:
    """Apply the shared look, as a ``with`` block or a decorator, unless the user has set one.

    It is all or nothing: our small labels would not suit a user's large font.
    """
    untouched = all(_is_default(key) for key in matplotlib.rcParams if key.startswith(_LOOK))
    with matplotlib.rc_context(_SETTINGS) if untouched else nullcontext():
        yield


def styled(plot: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Apply `style` to a plot, unless it is given ``ax``, whose figure has a look already."""
    signature = inspect.signature(plot)

    @wraps(plot)
    def draw(*arguments: Arguments.args, **options: Arguments.kwargs) -> Drawn:
        given = signature.bind(*arguments, **options).arguments.get("ax") is not None
        with nullcontext() if given else style():
            return plot(*arguments, **options)

    return draw


@style()
def new_figure(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] | None = None,
    sharex: Any = False,
    sharey: Any = False,
    height_ratios: Sequence[float] | None = None,
) -> tuple[Figure, list[Axes]]:
    """Return a figure, which needs no display, and its axes row by row. ``size`` is in inches."""
    if size is None and not _is_default("figure.figsize"):
        size = tuple(matplotlib.rcParams["figure.figsize"])
    size = size or ((4.8, 3.5 * rows) if columns == 1 else (7.2, 0.4 + 2.7 * rows))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(
        rows, columns, sharex=sharex, sharey=sharey, squeeze=False, height_ratios=height_ratios
    )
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


def next_color(ax: Axes) -> Any:
    """Take the next colour of the axes' own cycle."""
    (line,) = ax.plot([], [])
    line.remove()
    return line.get_color()


def next_series(ax: Axes, index: int) -> dict[str, Any]:
    """Return the axes' next colour, with the marker of the ``index``-th series."""
    return series(index) | {"color": next_color(ax)}


def ink() -> Any:
    """Return the colour of text, which shows on any style's background."""
    return matplotlib.rcParams["text.color"]


def without_colors(ax: Axes) -> None:
    """Draw in greys from now on, where another panel has given the colours a meaning."""
    ax.set_prop_cycle(color=[ink(), LIGHT_GREY])


def letter_panels(figure: Figure) -> Figure:
    """Begin the panels' titles with (a), (b) and so on, unless there is just one or they do."""
    sides: tuple[Any, ...] = ("left", "center", "right")
    panels = [ax for ax in figure.axes if ax.get_subplotspec() and ax.get_label() != "<colorbar>"]
    if len(panels) > 1 and not any(panels[0].get_title(side).startswith("(a)") for side in sides):
        for letter, ax in zip(ascii_lowercase, panels, strict=False):
            side = next(filter(ax.get_title, sides), sides[0])
            ax.set_title(f"({letter}) {ax.get_title(side)}".strip(), loc=side)
    return figure


def plot_intervals(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    horizontal: bool = False,
    **options: Any,
) -> None:
    """Draw points with error bars. An infinite point, or end of a bar, is left out.

    With ``horizontal``, ``y`` and its bars run along the x axis.
    """
    x, y, lower, upper = (np.asarray(values, dtype=float) for values in (x, y, lower, upper))
    shown = np.isfinite(y)
    lengths = np.array([y[shown] - lower[shown], upper[shown] - y[shown]])
    lengths = np.where(np.isfinite(lengths), np.maximum(lengths, 0), 0)
    defaults: dict[str, Any] = {"linestyle": "none", "elinewidth": 0.9, "capsize": 1.5}
    if horizontal:
        ax.errorbar(y[shown], x[shown], xerr=lengths, **(defaults | options))
    else:
        ax.errorbar(x[shown], y[shown], lengths, **(defaults | options))


def log_x_ticks(ax: Axes, ticks: Sequence[float]) -> None:
    """Make the x axis logarithmic, marked in plain numbers at ``ticks``."""
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())


def save_figure(
    figure: Figure | Axes, path: str | Path, formats: Sequence[str] | None = None
) -> list[Path]:
    """Save a figure for a journal: atomically, and without Type 3 fonts.

    PNG, PDF and SVG files carry no date or random name, so a plot gives the same bytes each time.

    Parameters
    ----------
    figure : Figure or Axes
        Axes stand for their whole figure.
    path : str or Path
        A file name such as "rates.pdf". A name without such an ending gets one for each format.
    formats : sequence of str, optional
        Endings to add to ``path``; by default "png" and "pdf".

    Returns
    -------
    list of Path
        The files written.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     [file.name for file in save_figure(Figure(), f"{folder}/empty.svg")]
    ['empty.svg']
    """
    whole: Any = figure.figure.figure if isinstance(figure, Axes) else figure
    known = whole.canvas.get_supported_filetypes()
    if formats is None and Path(path).suffix[1:].lower() in known:
        files = [Path(path)]
    else:
        endings = [formats] if isinstance(formats, str) else formats or ("png", "pdf")
        files = [Path(f"{path}.{ending}") for ending in endings]
    kinds = [file.suffix[1:].lower() for file in files]
    for kind in kinds:
        check_choice("Each of formats", kind, known)
    settings = {key: value for key, value in _SAVING.items() if _is_default(key)}
    if _is_default("savefig.dpi") and whole.dpi < _DPI:
        settings["savefig.dpi"] = _DPI
    for file, kind in zip(files, kinds, strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        with matplotlib.rc_context(settings), replacing(file) as temporary:
            whole.savefig(temporary, format=kind, metadata=_UNDATED.get(kind))
    return files
