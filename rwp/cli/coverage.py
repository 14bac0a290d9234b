"""`rwp coverage`: measure the coverage and size of δ* by simulation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rwp.cli import study
from rwp.cli.console import Command, announce_compilation, echo, print_json
from rwp.cli.interrupts import resumable
from rwp.io.format import Format

_DIMENSION = 3
_KEYS = ("method", "confidence_level", "n_labeled", "n_unlabeled", "d")


@click.command(cls=Command, short_help="Measure how often the radius covers, and its size.")
@click.option(
    "--dim",
    metavar="N",
    type=click.IntRange(1, 200),
    help=f"The dimension of the model.  [default: {_DIMENSION}]",
)
@study.list_option("--n-labeled", int, "100", "Numbers of labeled rows.")
@study.list_option("--n-unlabeled", int, "500", "Numbers of unlabeled rows.")
@study.list_option(
    "--methods", str, "bootstrap", "Any of bootstrap, finite_law, limit_law and monte_carlo."
)
@study.list_option("--confidence-level", float, "0.95", "How often the radius should cover.")
@click.option(
    "--replications", metavar="N", default=200, show_default=True, help="Samples of each size."
)
@click.option(
    "--n-resamples", metavar="N", default=199, show_default=True, help="Draws for each radius."
)
@click.option(
    "--intercept/--no-intercept",
    "fit_intercept",
    default=None,
    help="Refit an intercept in each sample, as is the default.",
)
@study.study_options
def coverage(
    source: study.Population,
    form: Format,
    dim: int | None,
    out: Path,
    quiet: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Draw samples from a model or a table, and compare each radius with the true profile.

    Size is the median radius over the profile's true quantile. Run the command again to resume
    it, or to add replications, sizes, methods or levels. Results do not depend on the workers.
    """
    from rwp.montecarlo.coverage import coverage_study
    from rwp.plotting.coverage import plot_coverage
    from rwp.plotting.style import save_figure

    study.protect_population(source, out, ["coverage"])
    model, name = source.load(
        form, settings["loss"], settings["fit_intercept"], has_dimension=dim is not None
    )
    if callable(model):
        model = model(dim or _DIMENSION)
    elif dim is not None:
        raise click.UsageError("This population has its own dimension. Leave --dim out.")
    with resumable(out), announce_compilation():
        result = coverage_study(model, checkpoint=out, progress=not quiet, **settings)

    result = replace(result, table=result.table.assign(model=name))
    study.write_tables(out, {"coverage": result.table}, {"coverage": result.to_latex()}, _KEYS)
    save_figure(plot_coverage(result.table), out / "coverage")

    if as_json:
        print_json({"coverage": result.table.to_dict("records"), "notes": result.notes})
    else:
        echo(result.summary())
    study.report_files(out, ["coverage"], result.draws.n_reused, err=as_json)
