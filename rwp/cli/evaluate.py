"""`rwp evaluate`: held-out errors of the default, the fit at δ*, tuned ridge and the intercept."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rwp.cli import options
from rwp.cli.audit import SCORES
from rwp.cli.console import Command, announce_compilation, echo, print_json
from rwp.cli.outputs import OutputFile, protect_inputs
from rwp.io.wording import count


@click.command(cls=Command, short_help="Estimate the error on new rows, beside other models'.")
@options.source_options
@click.option(
    "--groups",
    metavar="COLUMN",
    help="Hold out together the rows that share this column's value. It is no feature.",
)
@click.option(
    "--loss",
    type=click.Choice(["squared", "huber", "absolute", "poisson", "logistic", *SCORES]),
    metavar="NAME",
    help="What is fitted and scored: squared (the default), huber, absolute, or poisson for "
    "counts. For classes, the score: logistic (the default), brier or zero_one.",
)
@click.option(
    "--folds",
    "n_splits",
    metavar="N",
    type=click.IntRange(min=2),
    default=5,
    show_default=True,
    help="The folds of the labeled rows.",
)
@click.option(
    "--repeats",
    "n_repeats",
    metavar="N",
    type=click.IntRange(1, 1000),
    default=2,
    show_default=True,
    help="How often the labels are dealt into folds anew.",
)
@click.option(
    "--delta-star/--no-delta-star",
    default=True,
    show_default=True,
    help="Include the fit at δ*, which takes longest.",
)
@click.option(
    "--n-resamples",
    metavar="N",
    type=click.IntRange(1, 100_000),
    default=39,
    show_default=True,
    help="Bootstrap draws for each fold's δ*.",
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="Seeds the folds and the fits, and picks an example's labeled rows.",
)
@click.option(
    "--jobs", "n_jobs", metavar="N", type=int, help="Processes to run; -1 means all cores."
)
@click.option(
    "--out",
    type=OutputFile(".csv"),
    help="Write each labeled row's out-of-fold predictions to this .csv file.",
)
@options.columns_option("--copy", "Copy a column, such as an identifier, to the predictions.")
@click.option(
    "--plot",
    type=OutputFile(".png", ".pdf", ".svg"),
    help="Draw the errors and their differences in this .png, .pdf or .svg file.",
)
@options.json_option
@options.format_options
def evaluate(
    source: options.Source,
    groups: str | None,
    loss: str | None,
    n_splits: int,
    n_repeats: int,
    delta_star: bool,
    n_resamples: int,
    seed: int,
    n_jobs: int | None,
    out: Path | None,
    copy: tuple[str, ...],
    plot: Path | None,
    as_json: bool,
    form: options.Format,
) -> None:
    """Estimate the error of `rwp fit` on new rows, by repeated cross-validation.

    The default fit, the fit at δ*, a tuned ridge and the intercept alone face the same folds of
    the labeled rows, each with the whole pool. The report says which differences are more than
    chance. FILE is CSV or TSV (plain or compressed), xlsx or Parquet.
    """
    from rwp.cli.dataset import load_dataset
    from rwp.cli.side_columns import SideColumns, write_rows
    from rwp.evaluation.cross_validation import cross_validate
    from rwp.evaluation.folds import Encoder, Labels
    from rwp.inference.predictions import checked_loss
    from rwp.progress import show_progress

    protect_inputs([source.file, source.unlabeled], [out, plot])
    if source.example is not None and (groups is not None or copy):
        raise click.UsageError("--groups and --copy name columns of a FILE, not of an example.")
    source = source if groups is None else replace(source, drop=(*source.drop, groups))
    data = load_dataset(source, form, seed, "logistic" if loss in SCORES else loss)
    side = SideColumns.of_frame(data.X) if source.example else SideColumns.read(source, form)
    if groups is not None and side.tables[0][groups].name == data.target:
        raise click.UsageError("--groups names the target. Name the column that groups the rows.")
    copies, members = side.copies(copy), None if groups is None else side.groups(groups)
    echo(data.summary(), err=as_json)

    scored = checked_loss(loss or ("squared" if data.task == "regression" else "logistic"))
    labels = Labels.of(data.X, data.y, scored, data.weights, members)
    # A bar counts the folds, and the solver's own line would write over it.
    with show_progress(delay=float("inf")), announce_compilation():
        result = cross_validate(
            data.X,
            labels,
            Encoder(data.schema, data.X.to_numpy(), side.tables),
            scored,
            n_splits=n_splits,
            n_repeats=n_repeats,
            n_resamples=n_resamples if delta_star else None,
            rng=seed,
            n_jobs=n_jobs,
        )

    if out is not None:
        rows = result.predictions.rename_axis("row").reset_index()
        rows.insert(1, "label", data.y.to_numpy()[rows["row"]])
        write_rows(side.described(rows, copies), out)
        echo(f"Wrote the predictions for {count(len(rows), 'row')} to {out}.", err=as_json)
    if plot is not None:
        from rwp.plotting.comparison import plot_evaluation
        from rwp.plotting.style import save_figure

        save_figure(plot_evaluation(result), plot.with_suffix(""), [plot.suffix[1:]])
        echo(f"Drew the errors in {plot}.", err=as_json)
    if as_json:
        print_json(data.as_json() | _evaluation_json(result) | {"seed": seed})
    else:
        echo(f"\n{result.summary()}")


def _evaluation_json(result: Any) -> dict[str, Any]:
    fields = ("loss", "n_splits", "n_repeats", "n_groups", "confidence_level", "notes")
    return {name: getattr(result, name) for name in fields} | {
        "models": result.table.to_dict("index"),
        "conclusions": result.conclusions,
    }
