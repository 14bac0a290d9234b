"""`rwp plan`: forecast δ* with more labels or a larger pool."""

from pathlib import Path

import click

from rwp.cli import options
from rwp.cli.console import Command, announce_compilation, echo, print_json
from rwp.cli.outputs import OutputFile, protect_inputs
from rwp.cli.radius import radius_json, selection_json, settings_json


@click.command(cls=Command, short_help="Forecast what more labels or rows would gain.")
@options.source_options
@click.option(
    "--size",
    "sizes",
    type=(click.IntRange(min=2), click.IntRange(min=0)),
    metavar="LABELED UNLABELED",
    multiple=True,
    help="Numbers of rows to forecast at. Repeatable.  [default: multiples of those at hand]",
)
@click.option(
    "--radius",
    "aim",
    type=options.FiniteRange(min=0, min_open=True),
    help="Also say how many labels would bring δ* down to this.",
)
@click.option(
    "--plot",
    type=OutputFile(".png", ".pdf", ".svg"),
    help="Draw the forecast in this PNG, PDF or SVG file.",
)
@options.ridge_option
@options.support_option
@options.method_options
@options.json_option
@options.format_options
def plan(
    source: options.Source,
    sizes: tuple[tuple[int, int], ...],
    aim: float | None,
    plot: Path | None,
    ridge: float,
    support: str,
    method: options.Method,
    as_json: bool,
    form: options.Format,
) -> None:
    """Forecast the radius δ* with more labels, or more unlabeled rows.

    The table gives δ*, the null radius and the chance that a fit at δ* has coefficients. FILE is
    CSV or TSV (plain or compressed), xlsx or Parquet.
    """
    from rwp.cli.dataset import load_dataset
    from rwp.radius.forecast.planning import forecast

    method.check_profile()
    protect_inputs([source.file, source.unlabeled], [plot])
    data = load_dataset(source, form, method.seed, method.loss, needs_pool=False)
    echo(data.summary(), err=as_json)
    data = data.screened(method)
    with announce_compilation():
        request = data.request(method, ridge, support)
        result = forecast(request, method.confidence_level, sizes or None)
    if as_json:
        answers = {
            "selection": selection_json(result.current),
            "forecast": result.table.to_dict("records"),
            "labels_for_usable": result.labels_needed(),
            "target_radius": aim,
            "labels_for_target": None if aim is None else result.labels_needed(aim),
            "advice": result.advice(aim),
        }
        settings = settings_json(method, data.task, support)
        print_json(data.as_json() | settings | radius_json(result.current.radius) | answers)
    else:
        echo(f"\n{result.summary(aim)}")
    if plot is not None:
        from rwp.plotting.forecast import plot_forecast
        from rwp.plotting.style import save_figure

        save_figure(plot_forecast(result), plot.with_suffix(""), [plot.suffix[1:]])
        echo(f"Drew the forecast in {plot}.", err=True)
