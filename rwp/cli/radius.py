"""`rwp radius`: choose δ* from the data."""

import math
from typing import Any

import click

import rwp
from rwp.cli import options
from rwp.cli.console import Command, announce_compilation, print_json


@click.command(cls=Command, short_help="Choose the radius from the data.")
@options.source_options
@options.method_options
@options.json_option
@options.format_options
def radius(
    source: options.Source, method: options.Method, as_json: bool, form: options.Format
) -> None:
    """Choose the radius δ* from the data.

    δ* is the least transport budget that makes the true coefficients a best fit to some
    rearrangement of the labeled rows, with the chosen confidence. FILE is CSV or TSV (plain or
    compressed), xlsx or Parquet.
    """
    from rwp.cli.dataset import load_dataset
    from rwp.transport.units import standardize

    data = load_dataset(source, form, method.seed)
    click.echo(data.summary(), err=as_json)
    # In the estimators' memory order, so that rounding, and with it δ*, matches `rwp fit`.
    X = data.X.to_numpy().copy(order="C")
    if method.standardize:
        X, _, _ = standardize(X, center=method.fit_intercept)
    with announce_compilation():
        selection = rwp.select_radius(
            X,
            data.y,
            loss=data.loss,
            cost=method.cost,
            fit_intercept=method.fit_intercept,
            confidence_level=method.confidence_level,
            n_resamples=method.n_resamples,
            rng=method.seed,
        )
    if as_json:
        result = radius_json(selection.radius, method) | {"selection": selection_json(selection)}
        print_json(data.as_json() | result)
    else:
        units = "features standardised over all rows" if method.standardize else "the raw features"
        click.echo(f"\n{selection.summary()}\n\n  The radius applies to {units}.")


def radius_json(value: float, method: options.Method) -> dict[str, Any]:
    """Return a radius, with the settings that give it meaning."""
    return {
        "radius": value,
        "radius_is_infinite": math.isinf(value),
        "cost": method.cost or "sqeuclidean",
        "standardized": method.standardize,
        "fit_intercept": method.fit_intercept,
        "seed": method.seed,
    }


def selection_json(selection: Any) -> dict[str, Any]:
    """Return how δ* was chosen."""
    names = ("interval", "null_radius", "confidence_level", "method", "n_resamples", "notes")
    return {name: getattr(selection, name) for name in names}
