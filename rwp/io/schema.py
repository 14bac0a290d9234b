"""How each column becomes features. Fitting, predicting and the model file share this."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rwp.data.sample import as_matrix, check_shape, column_names
from rwp.io.column import Column
from rwp.io.conversion import to_days, to_numbers
from rwp.io.spelling import loose_spelling, plain_spelling
from rwp.io.table import Table, as_pandas
from rwp.io.wording import count, gathering, listing, quote, refuse

_REFIT = "Correct the cell, or fit and save the model again."


@dataclass(frozen=True)
class Quantity:
    """A column that gives one number a row.

    Attributes
    ----------
    column : str
    kind : {"number", "date", "duration"}
        Dates count days since 1970, and durations days.
    fill : float or None
        What stands in for a missing value. With None, one is refused.
    indicator : bool
        Whether a 0/1 feature marks the missing values.
    unit : str
        What was written beside the numbers. New rows may have that or nothing.
    date_order : {"dmy", "mdy"} or None
        How to read new dates that could be either.
    """

    column: str
    kind: str = "number"
    fill: float | None = None
    indicator: bool = False
    unit: str = ""
    date_order: str | None = None

    @property
    def names(self) -> list[str]:
        """The feature's name."""
        return [self.column]

    def values(self, column: Column, remedy: str = "") -> np.ndarray:
        """Return a column's numbers, with NaN for the missing ones."""
        if self.kind != "number":
            return to_days(column, self.kind, self.date_order, remedy)
        numbers = to_numbers(column, remedy)
        # A workbook stores an amount without the currency sign that its CSV shows.
        signed = not self.unit and unicodedata.category(column.unit[-1:] or " ") == "Sc"
        if column.unit not in ("", self.unit) and not signed:
            fitted = f"in {quote(self.unit)}" if self.unit else "plain numbers"
            raise ValueError(
                f"{column.where(column.has_number)}: the values are in {quote(column.unit)}, but "
                f"the fitted ones are {fitted}. Write them alike."
            )
        large = (np.abs(numbers) > 1) & (self.unit == "%" != column.unit and (self.fill or 0) <= 1)
        if large.sum() > column.has_number.sum() / 2:
            raise column.fault(large, "lacks the % that the fitted values have. Write 5% or 0.05.")
        return numbers

    def read(self, column: Column, notes: list[str]) -> np.ndarray:
        """Return the `values` of new rows, and add to ``notes``."""
        values = self.values(column)
        if (gaps := np.isnan(values)).any():
            if self.fill is None:
                raise ValueError(
                    f"{column.where(gaps)}: the value is missing, and the model has none to put "
                    f"in its place. {_REFIT}"
                )
            notes.append(
                self.filled(int(gaps.sum()), column.markers if self.kind == "number" else [])
            )
        return values

    def filled(self, n_gaps: int, markers: Sequence[str] = ()) -> str:
        """Say what became of the missing values."""
        fill = f"{self.fill:.6g}"
        if self.kind == "date":
            fill = str(np.datetime64(int(np.floor(self.fill or 0)), "D"))
        spelt = f" (written {listing(markers, 3)})" if markers else ""
        return (
            f"Filled {count(n_gaps, 'missing value')}{spelt} in {quote(self.column)} with the "
            f"median, {fill}{', and marked them with a 0/1 feature' * self.indicator}."
        )


@dataclass(frozen=True)
class Categories:
    """A column of text, which gives a 0/1 feature for each group of values.

    Attributes
    ----------
    column : str
    categories : tuple of str
        The values that are a group of their own. "" is the missing one.
    pooled : bool
        Whether a last group holds all other values: the rare and the unseen.
    shares : tuple of float, or None
        Without that group, an unseen value is this mixture of the others. With None it is refused.
    """

    column: str
    categories: tuple[str, ...]
    pooled: bool = False
    shares: tuple[float, ...] | None = None

    @cached_property
    def codes(self) -> np.ndarray:
        """The features of each group and, in a last row, of an unseen value.

        Leaving a group out would put it nearer to the others than they are to each other, and the
        method moves rows by distance. With two groups that cannot happen.
        """
        size = len(self.categories) + self.pooled
        codes = np.vstack([np.eye(size), self.shares or np.zeros(size)])
        return codes[:, 1:] if size == 2 else codes

    @property
    def names(self) -> list[str]:
        """The features' names."""
        groups = [word or "(missing)" for word in self.categories] + ["(rare)"] * self.pooled
        return [f"{self.column}={group}" for group in groups[len(groups) == 2 :]]

    def read(self, column: Column, notes: list[str]) -> np.ndarray:
        """Return each cell's row of `codes`, and add to ``notes``."""
        other = len(self.categories)
        spellings: list[Callable[[str], str]] = [str, plain_spelling, loose_spelling]
        known = [{spell(word): k for k, word in enumerate(self.categories)} for spell in spellings]

        def group(word: str) -> int:
            if word not in known[0] and column.is_marker(word):
                word = ""
            found = (each.get(spell(word)) for spell, each in zip(spellings, known, strict=True))
            return next((k for k in found if k is not None), other)

        groups = np.array(list(map(group, column.text.categories)))[column.text.codes]
        if (unknown := groups == other).any():
            place, words = (
                column.where(unknown),
                listing((w or "(missing)" for w in column.text[unknown].unique()), 3),
            )
            if self.pooled:
                notes.append(f"{place}: counted {words} as rare.")
            elif self.shares is None:
                raise ValueError(
                    f"{place}: {quote(column.text[unknown.argmax()])} is not one of the model's "
                    f"categories {listing(self.categories)}. {_REFIT}"
                )
            else:
                note = f"{place}: the fit never saw {words}, so the average category stands in."
                if not column.from_file:  # A frame's notes have no other way to the user.
                    warnings.warn(note, UserWarning, stacklevel=2)
                notes.append(note)
        return groups


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads. Unless they are ``named``, they are taken by position.

    ``missing`` lists the user's own codes for a missing value, which hold for new rows too.
    """

    features: tuple[Quantity | Categories, ...]
    named: bool = True
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for names in self.columns, self.names:
            if len(set(names)) < len(names):
                repeated = [name for name, times in Counter(names).items() if times > 1]
                raise ValueError(
                    f"Two features would be named {listing(repeated)}. Rename a column."
                )

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        return [feature.column for feature in self.features]

    @property
    def names(self) -> list[str]:
        """The features' names. The marks of missing numbers come last, and so shift no others."""
        marks = [f"{self.features[j].column}=(missing)" for j in self._marked]
        return [name for feature in self.features for name in feature.names] + marks

    @cached_property
    def _marked(self) -> list[int]:
        return [j for j, each in enumerate(self.features) if getattr(each, "indicator", False)]

    def read(self, X: Any, notes: list[str] | None = None) -> np.ndarray:
        """Return a number for each column of a table, frame or array, and then the marks.

        A category's number is its row of `Categories.codes`. What is done is added to ``notes``.
        """
        values = self._cells(X, [] if notes is None else notes)
        if np.isfinite(values).all():
            gaps = np.zeros((len(values), len(self._marked)))
        else:
            gaps = np.isnan(values[:, self._marked])
            fills = np.array([getattr(each, "fill", None) for each in self.features], dtype=float)
            values = np.where(np.isnan(values), fills, values)
            for row, j in np.argwhere(~np.isfinite(values))[:1]:
                kind = "infinity" if np.isinf(values[row, j]) else "NaN"
                raise ValueError(
                    f"X contains {kind}, first at row {row}, column {self.columns[j]}. Correct it."
                )
        return np.hstack([values, gaps]) if self._marked else values

    def _table(self, X: Any) -> Table | np.ndarray:
        """Return ``X`` as a table or, if its cells need no reading, as the model's columns."""
        frame, names = as_pandas(X), column_names(X)
        numeric = all(getattr(each, "kind", "") == "number" for each in self.features)
        if frame is None and not numeric:
            raise ValueError("The model has columns of text or dates, so X must be a DataFrame.")
        labels = () if frame is None else tuple(map(str, frame.columns))
        if set(labels) >= set(self.columns) and self.named:  # Even if they are 0, 1, ...
            names = labels
        elif not self.named and names and set(X.columns) == set(range(len(names))):
            raise ValueError(
                "The model takes columns by position, and those of X are numbered in another "
                "order. Pass X.sort_index(axis=1), or X.to_numpy() to keep the order."
            )
        if not self.named or (names is None and numeric):
            names = tuple(self.columns)
            if len(shape := np.shape(X)) == 2 and shape[1] != len(names):
                raise ValueError(f"X has {shape[1]} columns where the model needs {len(names)}.")
        plain = not (self.missing or any(getattr(each, "unit", "") for each in self.features))
        if frame is None:
            return as_matrix(X) if plain else frame_table(pd.DataFrame(as_matrix(X)), names)
        if numeric and plain and names == tuple(self.columns) and holds_numbers(frame):
            return as_matrix(frame)
        return frame_table(frame, names)

    def _cells(self, X: Any, notes: list[str]) -> np.ndarray:
        if not isinstance(X, Table) and isinstance(X := self._table(X), np.ndarray):
            return X
        columns, problems = X.select(self.columns), list[str]()
        values = np.empty((len(columns[0].values), len(columns)))
        for j, (feature, column) in enumerate(zip(self.features, columns, strict=True)):
            with gathering(problems):
                values[:, j] = feature.read(column.with_missing(self.missing), notes)
        refuse(problems)
        return values

    def encode(self, X: Any) -> np.ndarray:
        """Return the features of a table, frame or array, in shape (rows, len(names))."""
        values = self.read(X)
        if not any(isinstance(each, Categories) for each in self.features):
            return values
        check_shape(len(values), len(self.names))
        parts = [
            each.codes[values[:, j].astype(int)] if isinstance(each, Categories) else values[:, [j]]
            for j, each in enumerate(self.features)
        ]
        return np.hstack([*parts, values[:, len(parts) :]])

    def combine(self, values: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """Return ``encode(X) @ coef`` from ``read(X)``, with no column for each category."""
        if not any(isinstance(each, Categories) for each in self.features):
            return values @ coef
        if coef.ndim == 2:  # A column for each class.
            return np.transpose([self.combine(values, each) for each in coef.T])
        values, weights = values.copy(), np.ones(values.shape[1])
        *parts, marks = np.split(coef, np.cumsum([len(each.names) for each in self.features]))
        for j, (feature, part) in enumerate(zip(self.features, parts, strict=True)):
            if isinstance(feature, Categories):
                values[:, j] = (feature.codes @ part)[values[:, j].astype(int)]
            else:
                weights[j] = part[0]
        weights[len(parts) :] = marks
        return values @ weights


def holds_numbers(frame: pd.DataFrame) -> bool:
    """Whether every column is stored as numbers, or as booleans. With gaps those are categories."""
    kinds = np.array([dtype.kind for dtype in frame.dtypes], dtype=str)
    return set(kinds) <= set("biufc") and not frame.loc[:, kinds == "b"].isna().any(axis=None)


def frame_table(frame: pd.DataFrame, names: Sequence[str] | None) -> Table:
    """Return a frame as a table, with these names for its columns, or else x0, x1, ..."""
    names = names or [f"x{j}" for j in range(frame.shape[1])]
    return Table.of("X", zip(names, (values for _, values in frame.items()), strict=True))
