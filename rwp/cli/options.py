"""The options that several commands share, each defined once.

A group of options reaches its command as one object, so a new option changes no signature.
"""

import functools
import io
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from rwp.io.format import Format

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

EXAMPLES = {"diabetes": "regression", "breast-cancer": "classification"}
# The library's registries need NumPy, so their names are repeated here. A test compares them.
LOSSES = ("squared", "huber", "absolute", "quantile", "poisson", "logistic", "hinge")
_DISTANCES = ("euclidean", "cityblock", "chebyshev", "mahalanobis", "graph")
COSTS = tuple(prefix + name for name in _DISTANCES for prefix in ("sq", ""))
RADIUS_METHODS = ("bootstrap", "finite_law", "limit_law")
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class Source:
    """Where the data are, and what their columns are for."""

    file: Path | None = None
    target: str | None = None
    example: str | None = None
    unlabeled: Path | None = None
    task: str | None = None
    positive: str | None = None
    weights: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()


@dataclass(frozen=True)
class Method:
    """The settings that the radius and the fit have in common."""

    loss: str | None
    huber_threshold: float | None
    quantile: float | None
    cost: str | None
    fit_intercept: bool
    standardize: bool
    screen: bool
    confidence_level: float
    n_resamples: int
    seed: int

    def __post_init__(self) -> None:
        if self.huber_threshold is not None and self.loss != "huber":
            raise click.UsageError("--huber-threshold needs --loss huber.")
        if self.quantile is not None and self.loss != "quantile":
            raise click.UsageError("--quantile needs --loss quantile.")

    @property
    def units(self) -> str:
        """The units of the radius, in words."""
        return "standardised features" if self.standardize else "the features as given"

    def loss_name(self, task: str) -> str:
        """Return the loss that was asked for, or else the task's own."""
        return self.loss or ("squared" if task == "regression" else "logistic")

    def make_loss(self, task: str) -> Any:
        """Return the loss, as the library takes it."""
        from rwp.losses import HuberLoss, QuantileLoss

        if self.huber_threshold is not None:
            return HuberLoss(self.huber_threshold)
        return self.loss_name(task) if self.quantile is None else QuantileLoss(self.quantile)

    def check_profile(self, rule: str = "bootstrap") -> None:
        """Refuse a loss or a cost for which δ* cannot be found by ``rule``, whatever the data."""
        from rwp import losses

        if self.loss is not None and not losses.LOSSES[self.loss].differentiable:
            raise click.UsageError(
                f"The profile and δ* need a differentiable loss, and --loss {self.loss} has a "
                "kink. Use squared, huber, poisson or logistic, or fit with another --radius."
            )
        has_law = self.loss not in ("huber", "poisson") and self.cost in (None, "sqeuclidean")
        if rule != "bootstrap" and not has_law:
            raise click.UsageError(
                f"--method {rule} needs the default --loss and --cost. Use --method bootstrap."
            )


class FiniteRange(click.FloatRange):
    """A range without NaN, which passes every comparison with a bound, or infinity."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _check_encoding(ctx: click.Context, param: click.Parameter, name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown. Try utf-8, cp1252 or utf-16.") from None
    return name


def _check_delimiter(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text in ("tab", "\\t"):
        return "\t"
    if text is not None and (len(text) != 1 or text in '"\r\n'):
        raise click.BadParameter("give one character, such as ';', or the word tab.")
    return text


def _group(argument: str, kind: Any, *options: Decorator) -> Decorator:
    """Add options to a command, which receives them as one `kind` named `argument`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            group = kind(**{field.name: values.pop(field.name) for field in fields(kind)})
            return command(**values, **{argument: group})

        decorated: Callable[..., Any] = gather
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def columns_option(flag: str, purpose: str) -> Decorator:
    """Return an option that names a column each time that it is given."""
    return click.option(flag, metavar="COLUMN", multiple=True, help=f"{purpose} Repeatable.")


source_options = _group(
    "source",
    Source,
    click.argument("file", type=INPUT_FILE, required=False),
    click.option(
        "--target", metavar="COLUMN", help="The column to predict; empty in unlabeled rows."
    ),
    click.option(
        "--example",
        type=click.Choice(EXAMPLES),
        help="Use a built-in data set, with most labels hidden, in place of FILE.",
    ),
    click.option(
        "--unlabeled", type=INPUT_FILE, help="More unlabeled rows, matched by column name."
    ),
    click.option(
        "--task",
        type=click.Choice(["regression", "classification"]),
        help="By default, a target of text or of two values means classification.",
    ),
    click.option(
        "--positive", metavar="CLASS", help="Take this class against all the others, as two."
    ),
    click.option(
        "--weights",
        metavar="COLUMN",
        help="A column with each labeled row's weight. It is no feature.",
    ),
    columns_option("--drop", "Leave a column out."),
    columns_option("--keep", "Use a column that looks like an identifier."),
    columns_option("--categorical", "Take a column's values as categories."),
)

format_options = _group(
    "form",
    Format,
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, if the numbers do not settle it.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy"]),
        help="Whether 01/02/2024 has the day or the month first, if the dates do not settle it.",
    ),
    click.option(
        "--delimiter",
        metavar="CHARACTER",
        callback=_check_delimiter,
        help="What separates fields, if it is not found.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        default=Format.encoding,
        show_default=True,
        callback=_check_encoding,
        help="The encoding of a text file.",
    ),
    click.option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        help="A value that means missing, besides an empty cell, NA and the like. Repeatable.",
    ),
    click.option(
        "--not-missing",
        metavar="TEXT",
        multiple=True,
        help="A real value that is spelt like a missing one, such as NA. Repeatable.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook; by default the first."),
    click.option(
        "--skip-rows",
        metavar="N",
        type=click.IntRange(min=0),
        default=Format.skip_rows,
        help="Ignore this many rows at the top.",
    ),
)

method_options = _group(
    "method",
    Method,
    click.option(
        "--loss",
        type=click.Choice(LOSSES),
        metavar="NAME",
        help=f"One of {', '.join(LOSSES)}. By default squared, or logistic for classes; "
        "poisson is for counts. Absolute, quantile and hinge have no profile, and so no δ*.",
    ),
    click.option(
        "--huber-threshold",
        type=FiniteRange(min=0, min_open=True),
        help="The error, in the target's units, from which the Huber loss is linear.  "
        "[default: 1.345]",
    ),
    click.option(
        "--quantile",
        type=FiniteRange(0, 1, min_open=True, max_open=True),
        help="The quantile that the quantile loss predicts; by default the median.",
    ),
    click.option(
        "--cost",
        type=click.Choice(COSTS),
        metavar="NAME",
        help=f"What it costs to move a row: a distance ({', '.join(_DISTANCES)}) or, with the "
        "prefix sq, its square.  [default: sqeuclidean, unless `fit --radius auto` learns one, "
        "or --support free needs euclidean for the loss]",
    ),
    click.option(
        "--intercept/--no-intercept",
        "fit_intercept",
        default=True,
        show_default=True,
        help="Fit an intercept.",
    ),
    click.option(
        "--standardize/--no-standardize",
        default=True,
        show_default=True,
        help="Measure distances, and so the radius, in standard deviations of the features.",
    ),
    click.option(
        "--screen/--no-screen",
        default=True,
        show_default=True,
        help="Leave out unlabeled rows with a value far beyond all others, such as -999.",
    ),
    click.option(
        "--confidence-level",
        type=FiniteRange(0, 1, min_open=True, max_open=True),
        default=0.95,
        show_default=True,
        help="The probability with which δ* should cover the true coefficients.",
    ),
    click.option(
        "--n-resamples",
        metavar="N",
        type=click.IntRange(1, 100_000),
        default=999,
        show_default=True,
        help="Bootstrap draws for δ*.",
    ),
    click.option(
        "--seed",
        metavar="N",
        type=click.IntRange(min=0),
        default=0,
        show_default=True,
        help="Seeds the bootstrap and the folds, and picks an example's labeled rows.",
    ),
)

support_option = click.option(
    "--support",
    type=click.Choice(["pool", "free"]),
    default="pool",
    show_default=True,
    help="Where labeled rows may move: onto the table's rows, or anywhere (supervised DRO).",
)

ridge_option = click.option(
    "--ridge",
    type=FiniteRange(min=0),
    default=0.0,
    help="Take as true the coefficients that are best with this ridge, as in `rwp fit`.",
)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object; other output goes to stderr."
)
