"""What the commands that run studies share: their options, their models and their files."""

import importlib
import inspect
import io
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from rwp._files import replacing
from rwp.cli import options
from rwp.cli.console import echo
from rwp.cli.outputs import protect_inputs
from rwp.io.format import Format

# The library's registry needs NumPy, so its names are repeated here. A test compares them.
MODELS = (
    *("gaussian", "uniform", "correlated", "heavy-tailed", "heteroscedastic", "manifold"),
    *("logistic", "poisson"),
)


def list_option(flag: str, kind: type, default: str | None, purpose: str) -> options.Decorator:
    """Return an option that takes one value of ``kind``, or several with commas between."""
    metavar, words = {int: ("N", "whole numbers"), float: ("X", "numbers")}.get(kind, ("NAME", ""))

    def parse(ctx: click.Context, param: click.Parameter, text: str | None) -> list[Any] | None:
        try:
            return None if text is None else [kind(part.strip()) for part in text.split(",")]
        except ValueError:
            raise click.BadParameter(f"give {words} with commas between; got {text!r}.") from None

    return click.option(
        flag,
        metavar=f"{metavar},...",
        default=default,
        show_default=True,
        callback=parse,
        help=purpose,
    )


@dataclass(frozen=True)
class Population:
    """What a study draws from, as the command line gave it."""

    model: str | None
    population: Path | None
    target: str | None
    drop: tuple[str, ...]
    keep: tuple[str, ...]
    categorical: tuple[str, ...]
    standardize: bool
    ridge: float

    def load(
        self, form: Format, loss: str | None, fit_intercept: bool | None, *, has_dimension: bool
    ) -> tuple[Any, str]:
        """Return a model or a function from a dimension to one, and its name for the tables."""
        from rwp.montecarlo import populations

        if self.population is not None:
            if self.model is not None:
                raise click.UsageError("Give --model or --population, not both.")
            model = self._table(form, loss, fit_intercept is not False)
            parts = [f"table {self.population.name}", f"target {self.target}"]
            parts += [f"without {column}" for column in self.drop]
            parts += [f"ridge {self.ridge:g}"] * bool(self.ridge)
            return model, ", ".join(parts + ["standardised"] * self.standardize)
        described = self.target or self.drop or self.keep or self.categorical or self.ridge
        if described or not self.standardize or form != Format():
            raise click.UsageError("The options that describe a table need --population FILE.")
        name = self.model or populations.usual_model(loss)
        return populations.MODELS.get(name) or _imported(name, has_dimension), name

    def _table(self, form: Format, loss: str | None, fit_intercept: bool) -> Any:
        from rwp.cli.dataset import load_dataset
        from rwp.data.units import standardize
        from rwp.models.empirical import EmpiricalModel

        columns: dict[str, Any] = {k: getattr(self, k) for k in ("drop", "keep", "categorical")}
        source = options.Source(file=self.population, target=self.target, **columns)
        data = load_dataset(source, form, 0, loss, needs_pool=False, has_task_option=False)
        if missing := data.y.isna().sum():
            raise ValueError(
                f"A population needs a label in every row, and {data.origin} lacks {missing:,}. "
                "Remove the rows whose target is empty."
            )
        echo(data.summary(), err=True)
        X = data.X.to_numpy(float)
        return EmpiricalModel(
            standardize(X, center=fit_intercept)[0] if self.standardize else X,
            data.y,
            loss=loss or ("squared" if data.task == "regression" else "logistic"),
            ridge=self.ridge,
            fit_intercept=fit_intercept,
        )


def _imported(name: str, has_dimension: bool) -> Any:
    """Return what ``module:factory`` names, or its model if it is to be called with nothing."""
    from rwp.models.base import check_model

    if not (parts := re.fullmatch(r"(\w+(?:\.\w+)*):(\w+)", name)):
        raise click.UsageError(
            f"--model must be one of {', '.join(MODELS)}, or module:factory; got {name!r}."
        )
    if str(Path.cwd()) not in sys.path:  # An installed command does not look here by itself.
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(parts[1]), parts[2])
    except (ImportError, AttributeError, SyntaxError) as error:
        raise click.UsageError(
            f"Cannot load --model {name}: {error}. Name a module in this folder or on PYTHONPATH, "
            "without .py, and a function in it."
        ) from error
    if not callable(found):
        return check_model(found)
    # An optional parameter need not be the dimension, so it gets only one that the user gave.
    if _takes(found, 1) and (has_dimension or not _takes(found, 0)):
        return found
    if not _takes(found, 0):
        raise click.UsageError(
            f"--model {name} takes {inspect.signature(found)}. Name a function of the dimension "
            "alone, or of nothing."
        )
    return made if callable(made := found()) else check_model(made)


def _takes(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


_population_options = options._group(
    "source",
    Population,
    click.option(
        "--model",
        metavar="NAME",
        help=f"One of {', '.join(MODELS)}; or module:factory, a function of the dimension or of "
        "nothing that returns a data model.  [default: gaussian, logistic or poisson, by the loss]",
    ),
    click.option(
        "--population",
        type=options.INPUT_FILE,
        help="A fully labeled table to draw rows from, in place of a model.",
    ),
    click.option("--target", metavar="COLUMN", help="The table's column to predict."),
    options.columns_option("--drop", "Leave a column of the table out."),
    options.columns_option("--keep", "Use a column that looks like an identifier."),
    options.columns_option("--categorical", "Take a column's values as categories."),
    click.option(
        "--standardize/--no-standardize",
        default=True,
        show_default=True,
        help="Standardise the table's features.",
    ),
    click.option(
        "--ridge",
        type=options.FiniteRange(min=0),
        default=0.0,
        help="The ridge of the table's true coefficients. Separable classes need one.",
    ),
)
_STUDY_OPTIONS = (
    _population_options,
    click.option(
        "--loss",
        type=click.Choice(options.LOSSES),
        metavar="NAME",
        help="squared, huber, poisson or logistic; by default the model's own.",
    ),
    click.option(
        "--cost",
        type=click.Choice(options.COSTS),
        metavar="NAME",
        help="What it costs to move a row, as in `rwp fit`.  [default: sqeuclidean]",
    ),
    options.support_option,
    click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, show_default=True),
    click.option(
        "--jobs", "n_jobs", metavar="N", type=int, help="Local processes; -1 is one for each core."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        required=True,
        help="The folder for tables, plots and the checkpoint.",
    ),
    click.option("--quiet", is_flag=True, help="Show no progress bar."),
    options.json_option,
    options.format_options,
)


def study_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of every study."""
    for option in reversed(_STUDY_OPTIONS):
        command = option(command)
    return command


def protect_population(source: Population, out: Path, names: Sequence[str]) -> None:
    """Refuse to write a table of results over the population."""
    protect_inputs([source.population], [out / f"{name}.csv" for name in names])


def write_tables(
    out: Path, tables: Mapping[str, Any], latex: Mapping[str, str], keys: Sequence[str]
) -> None:
    """Write each table as CSV and LaTeX.

    A CSV file keeps its earlier rows whose settings or ``keys`` are not among the new ones.
    """
    import pandas as pd

    from rwp.montecarlo.settings import SETTINGS

    as_text: dict[str, Any] = {"dtype": str, "keep_default_na": False}
    for name, table in tables.items():
        path, columns = out / f"{name}.csv", [*SETTINGS, *keys]
        rows = pd.read_csv(io.StringIO(table.to_csv(index=False, float_format="%.8g")), **as_text)
        if path.is_file() and path.read_bytes().startswith(",".join(rows.columns).encode()):
            old = pd.read_csv(path, **as_text)
            repeated = old.set_index(columns).index.isin(rows.set_index(columns).index)
            rows = pd.concat([old[~repeated], rows])
        with replacing(path) as temporary:
            rows.to_csv(temporary, index=False, lineterminator="\n")
        with replacing(out / f"{name}.tex") as temporary:
            temporary.write_text(latex[name], encoding="utf-8")


def report_files(out: Path, names: Sequence[str], n_reused: int, *, err: bool) -> None:
    """Say what was reused and what was written."""
    if n_reused:
        echo(f"Reused {n_reused:,} draws from the checkpoint.", err=err)
    echo(f"Wrote {' and '.join(names)} (.csv, .tex, .png, .pdf) to {out}.", err=err)
