"""`rwp radius`: choose δ* from the data."""

import math
from typing import Any

import click

from rwp.cli import options
from rwp.cli.console import Command, announce_compilation, print_json


@click.command(cls=Command, short_help="Choose the radius from the data.")
@options.source_options
@click.option(
    "--method",
    "rule",
    type=click.Choice(options.RADIUS_METHODS),
    default="bootstrap",
    show_default=True,
    help="The laws are quicker than the bootstrap, but cover less often with many features.",
)
@options.ridge_option
@options.support_option
@options.method_options
@options.json_option
@options.format_options
def radius(
    source: options.Source,
    rule: str,
    ridge: float,
    support: str,
    method: options.Method,
    as_json: bool,
    form: options.Format,
) -> None:
    """Choose the radius δ* from the data.

    δ* is the least transport budget that makes the true coefficients a best fit to some
    rearrangement of the labeled rows, with the chosen confidence. FILE is CSV or TSV (plain or
    compressed), xlsx or Parquet.
    """
    from rwp.cli.dataset import load_dataset
    from rwp.radius.selection import delta_star

    method.check_profile(rule)
    data = load_dataset(source, form, method.seed, method.loss, needs_pool=support == "pool")
    click.echo(data.summary(), err=as_json)
    data = data.screened(method)
    with announce_compilation():
        selection = delta_star(data.request(method, ridge, support), method.confidence_level, rule)
    if as_json:
        result = radius_json(selection.radius) | {"selection": selection_json(selection)}
        print_json(data.as_json() | settings_json(method, data.task, support) | result)
    else:
        click.echo(f"\n{selection.summary()}")


def radius_json(value: float) -> dict[str, Any]:
    """Return a radius, which is null in JSON if it is infinite."""
    return {"radius": value, "radius_is_infinite": math.isinf(value)}


def settings_json(method: options.Method, task: str, support: str = "pool") -> dict[str, Any]:
    """Return the settings that give a radius its meaning."""
    from rwp.costs import name_cost
    from rwp.losses import LOSSES
    from rwp.supports import SUPPORTS

    loss = method.loss_name(task)
    return {
        "loss": loss,
        "cost": method.cost or name_cost(SUPPORTS[support].default_cost(LOSSES[loss])),
        "support": support,
        "standardized": method.standardize,
        "fit_intercept": method.fit_intercept,
        "seed": method.seed,
    }


def selection_json(selection: Any) -> dict[str, Any]:
    """Return how δ* was chosen."""
    names = ["interval", "null_radius", "confidence_level", "method", "n_resamples", "notes"]
    names += ["intrinsic_dimension", "rate", "ridge", "units"]
    return {name: getattr(selection, name) for name in names}
