"""The data that a command works on, from a file or an example, and the account given of them."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from rwp.cli.options import EXAMPLES, Method, Source
from rwp.data.sample import as_sample
from rwp.data.screening import screen_pool
from rwp.io.format import Format
from rwp.io.learning import Rows, choose_columns, learn_features, learn_schema
from rwp.io.readers import read_table
from rwp.io.schema import Schema
from rwp.io.stray_rows import refuse_stray_rows
from rwp.io.target import (
    against_the_rest,
    doubt_about_regression,
    read_target,
    read_weights,
    spell_label,
)
from rwp.io.wording import gathering, listing, quote
from rwp.losses import LOSSES
from rwp.radius.request import Request
from rwp.supports import build_problem


@dataclass(frozen=True)
class Dataset:
    """Encoded features, and labels that are missing in the pool rows.

    `truth` holds every row's label, which only an example knows. `weights` has one for each row,
    and its column's name. With `sides`, the labels are 0 and 1 for those two names.
    """

    origin: str
    X: pd.DataFrame
    y: pd.Series
    target: str
    task: str
    schema: Schema
    notes: tuple[str, ...] = ()
    truth: pd.Series | None = None
    weights: pd.Series | None = None
    sides: tuple[str, str] | None = None

    def screened(self, method: Method) -> "Dataset":
        """Return the data less the unlabeled rows that hold an outlier, with a warning."""
        if not method.screen:
            return self
        marks = np.where(self.y.notna(), 0.0, np.nan)  # The labels themselves play no part.
        sample = as_sample(self.X, marks, classification=False, sample_weight=self.weights)
        _, rows, warning = screen_pool(sample)
        if warning is None:
            return self
        warnings.warn(f"{warning} To keep such rows, pass --no-screen.", stacklevel=2)
        X, y, truth, weights = (
            None if part is None else part.drop(self.X.index[rows])
            for part in (self.X, self.y, self.truth, self.weights)
        )
        return replace(self, X=X, y=y, truth=truth, weights=weights)

    def request(self, method: Method, ridge: float, support: str = "pool") -> Request:
        """Return the request for δ*, on features in the units of the radius."""
        if len(classes := self.classes or []) > 2:
            raise ValueError(
                f"{quote(self.target)} has {len(classes)} classes ({listing(classes, 6)}), and the "
                "profile and δ* belong to one class against the rest. Name it, as in --positive "
                f"{quote(classes[0])}. `rwp fit --radius rwp` gives every class's δ*."
            )
        problem = build_problem(
            self.X,
            self.y,
            loss=method.make_loss(self.task),
            sample_weight=self.weights,
            cost=method.cost,
            support=support,
            fit_intercept=method.fit_intercept,
        )
        problem = problem.with_sampling_weights()
        problem = problem.standardized() if method.standardize else problem
        return Request.of(problem, ridge, method.n_resamples, method.seed)

    @property
    def classes(self) -> list[str] | None:
        """The classes that have weight, in order. Of two, the second is the positive one."""
        if self.task == "regression":
            return None
        y = self.y if self.weights is None else self.y[self.weights > 0]
        return list(self.sides or map(spell_label, sorted(y.dropna().unique())))

    def as_json(self) -> dict[str, Any]:
        """Return what was read, for `--json`."""
        return {
            "task": self.task,
            "target": self.target,
            "classes": self.classes,
            "n_labeled": self.y.notna().sum(),
            "n_unlabeled": self.y.isna().sum(),
            "features": self.schema.names,
            "weights": None if self.weights is None else self.weights.name,
        }

    def summary(self, *, with_notes: bool = True) -> str:
        """Return what was read, in words."""
        task = f"{self.task} of {quote(self.target)}"
        if len(classes := self.classes or []) == 2:
            task += f": {quote(classes[1])} (positive) against {quote(classes[0])}"
        elif classes:
            task += f" into {listing(classes, 8)}"
        lines = [
            f"Read {self.origin}",
            f"  Rows      {self.y.notna().sum():,} labeled, {self.y.isna().sum():,} unlabeled",
            f"  Features  {self.X.shape[1]:,}: {listing(self.schema.names, 6)}",
            f"  Task      {task}",
        ]
        if self.weights is not None:
            own = self.weights[self.y.notna()]
            lines.append(f"  Weights   {quote(str(own.name))}, from {own.min():g} to {own.max():g}")
        return "\n".join([*lines, *(f"  {note}" for note in self.notes if with_notes)])


def load_dataset(
    source: Source,
    form: Format,
    seed: int,
    loss: str | None = None,
    *,
    needs_pool: bool = True,
    has_task_option: bool = True,
) -> Dataset:
    """Load the data that the options name. A `loss` settles the task."""
    task = source.task
    if loss is not None:
        task = "classification" if LOSSES[loss].classification else "regression"
        if (fixed := EXAMPLES.get(source.example or "", source.task)) not in (None, task):
            raise click.UsageError(f"--loss {loss} is for {task}, but the task is {fixed}.")
    if source.positive is not None:
        if task == "regression":
            raise click.UsageError("--positive names a class, but the task is regression.")
        task = "classification"
    if source.example is not None:
        if source != Source(example=source.example) or form != Format():
            raise click.UsageError("--example takes no FILE, and no option that describes one.")
        return _example(source.example, seed)
    if source.file is None:
        raise click.UsageError("Give FILE --target COLUMN, or --example diabetes.")
    if source.target is None:
        raise click.UsageError("Name the column to predict with --target COLUMN.")
    data = _from_file(source.file, source.target, replace(source, task=task), form)
    guessed = has_task_option and task is None and data.task == "regression"
    if guessed and (doubt := doubt_about_regression(data.y, data.target)):
        warnings.warn(doubt, stacklevel=2)
    if needs_pool and data.y.notna().all():
        warnings.warn(
            "every row is labeled, so there is no pool to learn from. Leave the target empty in "
            "unlabeled rows, name their marker (such as --missing -1), or add --unlabeled FILE.",
            stacklevel=2,
        )
    return data


def _example(name: str, seed: int) -> Dataset:
    from rwp.cli.examples import load_example  # Loads scikit-learn, which `rwp radius` can skip.

    X, y, truth, task = load_example(name, seed)
    schema = learn_features(X, y)[0]
    notes = (f"The labels of the other rows are hidden at random (--seed {seed}).",)
    return Dataset(f"the {name} example", X, y, str(truth.name), task, schema, notes, truth)


def _from_file(path: Path, target: str, source: Source, form: Format) -> Dataset:
    table = read_table(path, [target], form)
    column, notes, problems = table[target], list(table.notes), list[str]()
    weighting = None if source.weights is None else table[source.weights]
    if weighting is column:
        raise click.UsageError("--weights names the target. Give the weights their own column.")
    drop = (column.name, *source.drop, *([weighting.name] if weighting else []))
    kinds = choose_columns(
        table, notes, problems, drop=drop, keep=source.keep, categorical=source.categorical
    )
    y, task = pd.Series(np.nan, range(len(column.values))), ""
    with gathering(problems):
        y, task = read_target(column, source.task, notes)
    weights = sides = None
    if weighting is not None and task:
        with gathering(problems):
            weights = read_weights(weighting, y.notna().to_numpy())
    if source.positive is not None and task:
        y, sides = against_the_rest(y, source.positive)
    tables = [table]
    refuse_stray_rows(table, [column.name, *kinds])
    if source.unlabeled is not None and kinds:
        tables.append(pool := read_table(source.unlabeled, list(kinds), form))
        notes += [f"{pool.source}: {note}" for note in pool.notes]
        labels = pool.find(column.name)
        refuse_stray_rows(pool, [*kinds, column.name] if labels else list(kinds))
        if labels is not None and labels.is_readable and labels.kind != "empty":
            notes.append(f"Ignored the values of {quote(labels.name)} in {pool.source}.")
    y = y.reindex(range(sum(len(each.columns[0].values) for each in tables)))
    weights = None if weights is None else weights.reindex(y.index, fill_value=1.0)
    rows = Rows.of(y.notna().to_numpy(), None if weights is None else weights.to_numpy())
    schema = learn_schema(kinds, tables, rows, notes, problems)
    X = pd.DataFrame(
        np.vstack([schema.encode(each) for each in tables]), columns=schema.names, copy=False
    )
    origin = " and ".join(each.source for each in tables)
    return Dataset(origin, X, y, column.name, task, schema, tuple(notes), None, weights, sides)
