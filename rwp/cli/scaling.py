"""`rwp scaling`: check the theorem's rates by simulation."""

from pathlib import Path
from typing import Any

import click

from rwp._files import replacing
from rwp.cli import options
from rwp.cli.console import Command, announce_compilation, print_json
from rwp.cli.interrupts import resumable


def _integers(ctx: click.Context, param: click.Parameter, text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"give whole numbers with commas between; got {text!r}.") from None


def _list_option(flag: str, default: str, purpose: str) -> options.Decorator:
    return click.option(
        flag, metavar="N,...", default=default, show_default=True, callback=_integers, help=purpose
    )


@click.command(cls=Command, short_help="Check the theorem's rates by simulation.")
@_list_option("--dims", "1,2,3,5", "Numbers of features.")
@_list_option("--sizes", "100,400,1600", "Numbers of labeled rows.")
@_list_option("--replications", "500", "Samples for every size, or for each.")
@click.option(
    "--gamma",
    type=options.FiniteRange(min=1),
    default=2.0,
    show_default=True,
    help="All rows per labeled row.",
)
@click.option(
    "--confidence-level",
    type=options.FiniteRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="The level of the quantile.",
)
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--jobs", "n_jobs", metavar="N", type=int, help="Local processes; -1 is one for each core."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for tables, plots and the checkpoint.",
)
@click.option("--quiet", is_flag=True, help="Show no progress bar.")
@options.json_option
def scaling(replications: list[int], out: Path, quiet: bool, as_json: bool, **study: Any) -> None:
    """Simulate the profile at the true coefficients, and fit the rate at which it falls.

    Features and noise are standard normal, and the coefficients have norm 1. Run the command
    again to resume it, or to add replications, sizes or dimensions. Results do not depend on the
    workers.
    """
    from rwp.montecarlo.scaling import scaling_study
    from rwp.plotting.scaling import plot_exponents, plot_quantiles
    from rwp.plotting.style import save_figure

    counts = replications[0] if len(replications) == 1 else replications
    with resumable(out), announce_compilation():
        result = scaling_study(replications=counts, checkpoint=out, progress=not quiet, **study)

    tables = {"quantiles": result.quantiles, "exponents": result.exponents}
    for name, table in tables.items():
        with replacing(out / f"{name}.csv") as temporary:
            table.to_csv(temporary, index=False, float_format="%.8g", lineterminator="\n")
    save_figure(plot_quantiles(result.quantiles), out / "quantiles")
    save_figure(plot_exponents(result.exponents), out / "exponents")

    if as_json:
        records = {name: table.to_dict("records") for name, table in tables.items()}
        print_json(records | {"gamma": result.gamma, "seed": study["seed"], "notes": result.notes})
    else:
        click.echo(result.summary())
    if result.draws.n_reused:
        click.echo(f"Reused {result.draws.n_reused:,} draws from the checkpoint.", err=as_json)
    click.echo(f"Wrote quantiles and exponents (.csv, .png, .pdf) to {out}.", err=as_json)
