"""Decide which columns are features, and encode any table that has those columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rwp.categories import as_known, plain_spelling
from rwp.cli.tables.cells import Column
from rwp.cli.tables.table import Table
from rwp.cli.wording import listing, quote

MAX_CATEGORIES = 100
_IDENTIFIER = re.compile(
    # What pandas, R and Spark call a row index when they save it.
    r"(?i:|unnamed: ?\d+(\.\d+)?|__index_level_\d+__|index|level_0|\.\.\.1|row\.?names"
    # What people call one: id, patient_id, PassengerId.
    r"|idx|#|uuid|(.*[\W_])?id)|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class Feature:
    """A column of numbers or, if it has `categories`, of text. "" is the missing category."""

    column: str
    categories: tuple[str, ...] | None = None

    @property
    def indicated(self) -> tuple[str, ...]:
        """The categories that get a 0/1 column.

        Leaving one out would put it nearer to the others than they are to each other, and the
        method moves rows by distance. With two categories that cannot happen.
        """
        categories = self.categories or ()
        return categories[1:] if len(categories) == 2 else categories

    @property
    def names(self) -> list[str]:
        """The names of the encoded columns."""
        if self.categories is None:
            return [self.column]
        return [f"{self.column}={category or '(missing)'}" for category in self.indicated]

    def read(self, column: Column, *, optional: bool) -> np.ndarray | pd.Categorical:
        """Return a column's numbers or texts. An `optional` column is one that can be dropped."""
        if self.categories is not None:
            words = [as_known(word, self.categories) for word in column.text.categories]
            text = pd.Categorical(words)[column.text.codes]
            if (unknown := ~text.isin(self.categories)).any():
                raise ValueError(
                    f"{column.where(unknown)}: {quote(text[unknown.argmax()])} is not one "
                    f"of the model's categories {listing(self.categories)}. Correct the cell, or "
                    "fit again on rows that include it."
                )
            return text
        name = quote(column.name)
        drop = f"To leave the column out, pass --drop {name}." * optional
        values = column.numbers(
            f"If the column holds categories, pass --categorical {name}. " * optional + drop
        )
        if (missing := np.isnan(values)).any():
            raise ValueError(
                f"{column.where(missing)}: the value is missing, and only the target may be. "
                f"Fill it in, or remove the row. {drop}".strip()
            )
        return values


@dataclass(frozen=True)
class Schema:
    """The features of a model."""

    features: tuple[Feature, ...]

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        return [feature.column for feature in self.features]

    @property
    def names(self) -> list[str]:
        """The names of the encoded columns."""
        return [name for feature in self.features for name in feature.names]

    def read(self, table: Table, *, optional: bool = False) -> dict[str, Any]:
        """Return each feature's checked values, from the column of the same name."""
        numeric = [table[each.column] for each in self.features if each.categories is None]
        _refuse_rows_without_numbers(numeric)
        return {
            each.column: each.read(table[each.column], optional=optional) for each in self.features
        }

    def encode(self, table: Table) -> np.ndarray:
        """Return a table's features as an array of shape (rows, len(names))."""
        encoded = []
        for feature, values in zip(
            self.features, self.read(table, optional=True).values(), strict=True
        ):
            is_text = feature.categories is not None
            encoded += [values == word for word in feature.indicated] if is_text else [values]
        X = np.vstack(encoded, dtype=float).T  # Fills a column at a time.
        _refuse_totals(X, table[self.columns[0]])
        return X

    def including(self, table: Table) -> "Schema":
        """Return this schema with the categories of another table added."""
        return Schema(
            tuple(
                feature
                if feature.categories is None
                else _categorical(feature.column, table[feature.column], feature.categories)
                for feature in self.features
            )
        )


def infer_schema(
    table: Table,
    target: str,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> tuple[Schema, list[str]]:
    """Return the schema of a table's features, and notes on the columns that it leaves out."""
    dropped = {table[name].name for name in (target, *drop)}
    as_text = {table[name].name for name in categorical}
    kept = as_text | {table[name].name for name in keep}
    features, notes = [], []
    for column in table.columns:
        name = column.name
        if name in dropped:
            continue
        if column.is_empty:
            notes.append(f"Left out column {quote(name)}, which has no values.")
        elif name not in kept and (_IDENTIFIER.fullmatch(name) or column.is_row_count):
            which = f"column {quote(name)}" if name else "the unnamed first column"
            notes.append(f"Left out {which} as an identifier; --keep {quote(name)} uses it.")
        elif name not in as_text and column.is_numeric:
            features.append(Feature(name))
        else:
            features.append(_categorical(name, column))
            notes.extend(_check_categories(column, asked=name in as_text))
    if not features:
        raise ValueError(" ".join([f"{table.source} has no feature columns.", *notes]))
    schema = Schema(tuple(features))
    if repeated := [name for name, times in Counter(schema.names).items() if times > 1]:
        raise ValueError(f"Two features would be named {listing(repeated)}. Rename a column.")
    return schema, notes


def _categorical(name: str, column: Column, known: Sequence[str] = ()) -> Feature:
    categories = sorted({*known, *(as_known(word, known) for word in column.categories())})
    if len(categories) > MAX_CATEGORIES:
        raise ValueError(
            f"{column.source}: column {quote(name)} has {len(categories):,} different texts "
            f"({listing(categories, 3)}), and at most {MAX_CATEGORIES} can be categories. "
            f"To leave it out, pass --drop {quote(name)}."
        )
    return Feature(name, tuple(categories))


def _check_categories(column: Column, *, asked: bool) -> list[str]:
    """Refuse text that hardly repeats, and return notes on categories that may be mistakes."""
    words = [word for word in column.text.categories if word]
    name = quote(column.name)
    if not asked and len(words) > max(5, (column.text != "").sum() / 2):
        raise ValueError(
            f"{column.source}: the texts in column {name} hardly repeat ({listing(words, 3)}). "
            f"Pass --drop {name} to leave it out, or --categorical {name} if they are categories."
        )
    notes = []
    if (missing := column.text == "").any():
        notes.append(f"{column.where(missing)}: a missing value, taken as a category of its own.")
    times = Counter(plain_spelling(word).casefold() for word in words)
    if alike := [word for word in words if times[plain_spelling(word).casefold()] > 1]:
        notes.append(f"In column {name}, {listing(alike)} count as different categories.")
    return notes


def _refuse_rows_without_numbers(columns: Sequence[Column]) -> None:
    """Name a row that is not data as such, rather than by its first faulty cell."""
    if len(columns) < 2:
        return
    bare = np.logical_and.reduce([column.without_number for column in columns])
    if 0 < bare.mean() < 0.5:
        raise ValueError(
            f"{columns[0].source}, row {columns[0].rows[bare.argmax()]}: no feature has a number "
            "in this row. If it holds units, a note or a second header, remove it."
        )


def _refuse_totals(X: np.ndarray, column: Column) -> None:
    """Refuse a last row that sums the others, which would pass for an outlier."""
    if len(X) < 10:
        return
    # Centred columns and rare indicators can equal their sum by chance; a true total stands out.
    last, above = X[-1], X[:-1]
    sums = np.isclose(last, above.sum(axis=0), rtol=1e-3, atol=0)
    if sums.any() and (np.abs(last[sums]) > 3 * np.abs(above[:, sums]).max(axis=0)).any():
        raise ValueError(
            f"{column.source}, row {column.rows[-1]}: this row holds the totals "
            "of the rows above it. Remove it."
        )
