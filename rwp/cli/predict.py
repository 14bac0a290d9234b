"""`rwp predict`: apply a saved model to a table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rwp._files import replacing
from rwp.cli import options
from rwp.cli.console import Command, echo, print_json
from rwp.cli.outputs import OutputFile, print_csv, protect_inputs, write_csv
from rwp.io.wording import count, listing, quote

_OWN_COLUMNS = ("row", "prediction", "probability")


@click.command(cls=Command, short_help="Apply a saved model to a table.")
@click.argument("model_file", metavar="MODEL", type=options.INPUT_FILE)
@click.argument("file", type=options.INPUT_FILE)
@click.option("--out", type=OutputFile(".csv"), help="Write to this .csv file, not the terminal.")
@options.columns_option("--copy", "Copy a column of FILE, such as an identifier, to the output.")
@options.json_option
@options.format_options
def predict(
    model_file: Path,
    file: Path,
    out: Path | None,
    copy: tuple[str, ...],
    as_json: bool,
    form: options.Format,
) -> None:
    """Predict every row of FILE with a MODEL from `rwp fit --save`.

    Columns are matched by name, and others are ignored. The output is CSV with each row's number
    in FILE, its prediction and, for a logistic model, the probability of the positive class. With
    more classes it is that of the predicted one, and a column for each class follows.
    """
    from rwp.io.model_file import load_model
    from rwp.io.readers import read_table
    from rwp.io.stray_rows import refuse_stray_new_rows

    if file.suffix.lower() == ".json" and model_file.suffix.lower() != ".json":
        raise click.UsageError(f"The model comes first: rwp predict {file} {model_file}")
    protect_inputs([model_file, file], [out])
    model = load_model(model_file)
    names = model.schema.columns
    if not model.schema.named:
        raise ValueError(
            f"{model_file} has no column names to match. Fit it on a DataFrame, and save it again."
        )
    table = read_table(file, names, replace(form, missing=(*form.missing, *model.schema.missing)))
    notes = list(table.notes)
    model.schema.read(table, notes)
    refuse_stray_new_rows(table, names)
    columns: dict[str, list[Any]] = {"row": table.columns[0].values.index.tolist()}
    binary = len(model.classes or ()) == 2
    by_class = [] if binary else [f"probability={label}" for label in model.classes or ()]
    for column in map(table.__getitem__, copy):
        name = column.name + " (input)" * (column.name in (*_OWN_COLUMNS, *by_class))
        columns[name] = column.cells
    columns["prediction"] = model.predict(table).tolist()
    if model.has_probabilities:
        chances = model.predict_proba(table)
        columns["probability"] = (chances[:, 1] if binary else chances.max(axis=1)).tolist()
        for name, each in zip(by_class, chances.T, strict=False):
            columns[name] = each.tolist()

    task = "regression" if model.classes is None else "classification"
    positive = f"; {quote(str(model.classes[1]))} is positive" if model.classes and binary else ""
    n_rows = len(columns["row"])
    lines = [
        f"Read {file}",
        f"  Rows      {n_rows:,}",
        f"  Columns   {len(names):,}: {listing(names, 6)}",
        f"  Task      {task}{positive}",
        *(f"  {note}" for note in notes),
    ]
    echo("\n".join(lines), err=True)
    if out is not None:
        with replacing(out) as temporary, temporary.open("w", encoding="utf-8", newline="") as text:
            write_csv(columns, text)
        echo(f"Wrote {count(n_rows, 'prediction')} to {out}.", err=True)
    if as_json:
        print_json({"task": task, "classes": model.classes, "columns": columns})
    elif out is None:
        print_csv(columns)
