"""`rwp scaling`: measure the profile's rates by simulation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rwp.cli import study
from rwp.cli.console import Command, announce_compilation, echo, print_json
from rwp.cli.interrupts import resumable
from rwp.io.format import Format

_TABLES = ("quantiles", "exponents")


@click.command(cls=Command, short_help="Measure the profile's rates by simulation.")
@study.list_option("--dims", int, None, "Dimensions of the model.  [default: 1,2,3,5]")
@study.list_option("--sizes", int, "100,400,1600", "Numbers of labeled rows.")
@study.list_option("--replications", int, "500", "Samples for every size, or for each.")
@study.list_option("--gamma", float, "2", "All rows per labeled row.")
@study.list_option("--confidence-level", float, "0.95", "Levels of the quantile.")
@click.option(
    "--intercept/--no-intercept",
    "fit_intercept",
    default=None,
    help="Refit an intercept in each sample; by default for a table, or a model that needs one.",
)
@study.study_options
def scaling(
    source: study.Population, form: Format, out: Path, quiet: bool, as_json: bool, **settings: Any
) -> None:
    """Simulate the profile at the true coefficients, and fit the rate at which it falls.

    By default features and noise are standard normal, and the coefficients have norm 1. Run the
    command again to resume it, or to add replications, sizes, dimensions, levels or values of
    gamma. Results do not depend on the workers.
    """
    from rwp.montecarlo.scaling import scaling_study
    from rwp.plotting.scaling import plot_exponents, plot_quantiles
    from rwp.plotting.style import save_figure

    study.protect_population(source, out, _TABLES)
    model, name = source.load(
        form,
        settings["loss"],
        settings["fit_intercept"],
        has_dimension=settings["dims"] is not None,
    )
    for key in ("replications", "gamma", "confidence_level"):
        if len(settings[key]) == 1:
            (settings[key],) = settings[key]
    with resumable(out), announce_compilation():
        result = scaling_study(model=model, checkpoint=out, progress=not quiet, **settings)

    tables = {table: getattr(result, table).assign(model=name) for table in _TABLES}
    result = replace(result, **tables)
    latex = {table: result.to_latex(table) for table in _TABLES}
    study.write_tables(out, tables, latex, ["gamma", "confidence_level"])
    save_figure(plot_quantiles(result.quantiles), out / "quantiles")
    save_figure(plot_exponents(result.exponents), out / "exponents")

    if as_json:
        records = {key: table.to_dict("records") for key, table in tables.items()}
        shared = {"gamma": result.gamma, "seed": settings["seed"], "notes": result.notes}
        print_json(records | shared)
    else:
        echo(result.summary())
    study.report_files(out, _TABLES, result.draws.n_reused, err=as_json)
