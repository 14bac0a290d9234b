"""`rwp audit`: the worst case of any models, from columns of their predictions."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rwp.cli import options
from rwp.cli.console import Command, announce_compilation, echo, print_json
from rwp.cli.outputs import OutputFile, protect_inputs
from rwp.io.wording import count, listing

# Losses that score classes, but that no model is fitted by.
SCORES = ("brier", "zero_one")


@click.command(cls=Command, short_help="Find the worst case of any model's predictions.")
@options.source_options
@click.option(
    "--predictions",
    metavar="COLUMN",
    multiple=True,
    required=True,
    help="A model's predictions for every row: numbers, classes, or the probability of the "
    "positive class. For a column of probabilities for each class, write * for the class, as in "
    "'p_*'. Repeatable.",
)
@click.option(
    "--radius",
    "radii",
    type=options.FiniteRange(min=0),
    multiple=True,
    help="A transport budget. Repeatable.  [default: five, from 0.1% to 10% of the cost of a "
    "random move]",
)
@click.option(
    "--loss",
    type=click.Choice(["squared", "absolute", "poisson", "logistic", *SCORES]),
    help="By default squared; for classes logistic, or zero_one without probabilities.",
)
@click.option(
    "--cost",
    type=click.Choice(options.COSTS),
    metavar="NAME",
    help="What it costs to move a row, as in `rwp fit`.  [default: sqeuclidean]",
)
@click.option(
    "--standardize/--no-standardize",
    default=True,
    show_default=True,
    help="Measure distances, and so the radius, in standard deviations of the features.",
)
@click.option(
    "--out",
    type=OutputFile(".csv"),
    help="List the unlabeled rows that each worst case uses in this .csv file.",
)
@options.columns_option("--copy", "Copy a column, such as an identifier, to the list of rows.")
@click.option(
    "--plot",
    type=OutputFile(".png", ".pdf", ".svg"),
    help="Draw the losses against the radius in this .png, .pdf or .svg file.",
)
@options.json_option
@options.format_options
def audit(
    source: options.Source,
    predictions: tuple[str, ...],
    radii: tuple[float, ...],
    loss: str | None,
    cost: str | None,
    standardize: bool,
    out: Path | None,
    copy: tuple[str, ...],
    plot: Path | None,
    as_json: bool,
    form: options.Format,
) -> None:
    """Find how bad a model's loss can get when the labeled rows move onto other rows.

    The model may come from any tool: FILE holds its predictions for all rows, labeled or not. They
    are not used as features. Labeled rows that the model was trained on flatter it, so use others,
    or out-of-fold predictions.
    """
    from rwp.cli.dataset import load_dataset
    from rwp.cli.side_columns import SideColumns, for_one_class, write_rows
    from rwp.inference.audit import audit as audit_models

    protect_inputs([source.file, source.unlabeled], [out, plot])
    if source.file is None or source.target is None:
        raise click.UsageError("Give FILE --target COLUMN --predictions COLUMN.")
    side = SideColumns.read(source, form)
    columns = {name: side.matching(name) for name in predictions}
    used = [column for each in columns.values() for column in each.values()]
    if side.tables[0][source.target].name in used:
        raise click.UsageError("--predictions names the target. Name a column of predictions.")
    copies = side.copies(copy)
    source = replace(source, drop=(*source.drop, *used))
    data = load_dataset(source, form, 0, "logistic" if loss in SCORES else loss)
    echo(f"{data.summary()}\n  Audited   {listing(used, 6)}", err=as_json)

    y = data.y if data.sides is None else data.y.map(dict(enumerate(data.sides)))
    given = {name: side.predictions(each, y) for name, each in columns.items()}
    if data.sides is not None:
        given = {name: for_one_class(each, data.sides) for name, each in given.items()}
    if loss is None and data.task == "regression":
        loss = "squared"
    elif loss is None and data.y.nunique() > 2 and any(each.ndim == 1 for each in given.values()):
        loss = "zero_one"
    with announce_compilation():
        result = audit_models(
            data.X,
            y,
            radii=radii or None,
            predictions=given,
            loss=loss,
            cost=cost,
            standardize=standardize,
            sample_weight=data.weights,
        )

    rows = side.described(result.pool_rows, copies)
    if out is not None:
        write_rows(rows, out)
        echo(f"Listed {count(len(rows), 'use')} of unlabeled rows in {out}.", err=as_json)
    if plot is not None:
        from rwp.plotting.comparison import plot_audit
        from rwp.plotting.style import save_figure

        save_figure(plot_audit(result), plot.with_suffix(""), [plot.suffix[1:]])
        echo(f"Drew the audit in {plot}.", err=as_json)
    if as_json:
        print_json(data.as_json() | _audit_json(result) | {"pool_rows": rows.to_dict("records")})
    else:
        named = result.pool_rows.assign(row=side.row_names[result.pool_rows["row"]])
        echo(f"\n{replace(result, pool_rows=named).summary()}")


def _audit_json(result: Any) -> dict[str, Any]:
    fields = ("loss", "cost", "standardized", "typical_cost", "notes")
    return {name: getattr(result, name) for name in fields} | {
        "radii": result.table.index,
        "worst_case": result.table.to_dict("list"),
    }


# The examples have no predictions to audit.
for _option in audit.params:
    if isinstance(_option, click.Option) and _option.name == "example":
        _option.hidden = True
