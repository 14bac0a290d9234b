"""`rwp profile`: test given coefficients, and find the confidence region."""

import math
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

import click

from rwp.cli import options
from rwp.cli.console import Command, announce_compilation, print_json
from rwp.cli.radius import settings_json
from rwp.io.wording import count, listing, quote

_LARGEST = 1e60  # Beyond it, squared predictions can overflow.


@click.command(cls=Command, short_help="Test coefficients, and find their confidence region.")
@options.source_options
@click.option(
    "--coef",
    "given",
    metavar="V1,V2,...|NAME=V",
    multiple=True,
    help="The coefficients to test, in the file's units: all of them in order, or the option once "
    "for each by name. Those not named are refitted.  [default: all 0]",
)
@click.option("--region", is_flag=True, help="Also give the confidence region's ranges.")
@click.option("--intervals", is_flag=True, help="Also give an interval for each coefficient alone.")
@options.ridge_option
@options.method_options
@options.json_option
@options.format_options
def profile(
    source: options.Source,
    given: tuple[str, ...],
    region: bool,
    intervals: bool,
    ridge: float,
    method: options.Method,
    as_json: bool,
    form: options.Format,
) -> None:
    """Test whether given coefficients are the true ones, with the profile R_n and a p-value.

    Without --coef, this tests that no feature matters. The intercept, and any feature that --coef
    does not name, is refitted. FILE is CSV or TSV (plain or compressed), xlsx or Parquet.
    """
    import numpy as np

    from rwp._report import report
    from rwp.cli.dataset import load_dataset
    from rwp.inference.intervals import find_intervals
    from rwp.inference.region import find_region
    from rwp.inference.significance import assess_some

    method.check_profile()
    data = load_dataset(source, form, method.seed, method.loss)
    click.echo(data.summary(), err=as_json)
    data = data.screened(method)
    names = data.schema.names
    coef = _parse_coef(given, names)
    request, found, table = data.request(method, ridge), None, None
    scaling = request.problem.scaling
    scale = np.ones(len(names)) if scaling is None else scaling.scale
    with announce_compilation():
        if region:
            # The same draws serve both, so that the test rejects exactly outside the region.
            twin = replace(request, rng=deepcopy(request.rng))
            found = find_region(twin, method.confidence_level)
            ranges = {key: getattr(found, key) / scale for key in ("coef", "lower", "upper")}
            found = replace(found, **ranges)
        if intervals:
            twin = replace(request, rng=deepcopy(request.rng))
            table = find_intervals(twin, method.confidence_level).set_axis(names)
            table[["coef", "lower", "upper"]] /= scale[:, None]
        positions = np.array([names.index(name) for name in coef])
        test = assess_some(request, positions, list(coef.values()) * scale[positions])

    if as_json:
        result = {
            "coef": coef,
            "refitted": [name for name in names if name not in coef],
            "statistic_is_infinite": math.isinf(test.statistic),
            "region": None if found is None else _region_json(found, names),
            "intervals": None if table is None else table.to_dict() | table.attrs,
        }
        print_json(data.as_json() | settings_json(method, data.task) | asdict(test) | result)
        return
    tested = [(name, f"{value: .6g}") for name, value in coef.items()]
    tested += [("all others", " refitted")] * (len(coef) < len(names))
    sections = [
        report("Coefficients tested", tested if given else [("all", "0")]),
        test.summary(),
        *([] if found is None else [found.summary(names)]),
        *([] if table is None else [_intervals_text(table, method.confidence_level)]),
        f"R_n is in the units of {method.units}; coefficients are in the file's.",
    ]
    click.echo("\n" + "\n\n".join(sections))


def _parse_coef(given: tuple[str, ...], names: list[str]) -> dict[str, float]:
    """Return the coefficients to test, in the order of ``names``."""
    if not given:
        return dict.fromkeys(names, 0.0)
    if len(given) == 1 and "=" not in given[0]:
        texts = given[0].split(",")
        if len(texts) != len(names):
            raise _bad_coef(f"got {count(len(texts), 'value')} for the features {listing(names)}.")
        return dict(zip(names, map(_number, texts), strict=True))
    values = {}
    for text in given:
        name, _, number = text.rpartition("=")
        alike = [each for each in names if each.casefold() == name.strip().casefold()]
        name = alike[0] if len(alike) == 1 else name.strip()
        if name not in names:
            raise _bad_coef(f"{quote(text)} is not NAME=VALUE for one of {listing(names)}.")
        if name in values:
            raise _bad_coef(f"{quote(name)} is given twice.")
        values[name] = _number(number)
    return {name: values[name] for name in names if name in values}


def _number(text: str) -> float:
    try:
        if abs(number := float(text)) <= _LARGEST:
            return number
    except ValueError:
        pass
    raise _bad_coef(f"{quote(text)} is not a number up to {_LARGEST:g} in size, written like -0.5.")


def _bad_coef(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="'--coef'")


def _intervals_text(table: Any, level: float) -> str:
    from rwp._report import report

    facts = [
        (
            "",
            "  ".join(f"{head:>12}" for head in ("ordinary fit", "lower", "upper", "p-value of 0")),
        )
    ]
    facts += [(name, "  ".join(f"{v:12.5g}" for v in row)) for name, *row in table.itertuples()]
    title = f"{100 * level:g}% confidence intervals, each for one coefficient alone"
    return report(title, facts, table.attrs["notes"])


def _region_json(region: Any, names: list[str]) -> dict[str, Any]:
    return {
        "radius": region.radius,
        "confidence_level": region.confidence_level,
        "coef": dict(zip(names, region.coef, strict=True)),
        "lower": dict(zip(names, region.lower, strict=True)),
        "upper": dict(zip(names, region.upper, strict=True)),
        "notes": region.notes,
    }
