"""Named columns, from a file or a frame."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Any

import pandas as pd

from rwp.data.sample import as_frame
from rwp.io.column import Column
from rwp.io.format import Format
from rwp.io.spelling import name_key, tidy
from rwp.io.wording import listing, quote


@dataclass(frozen=True)
class Table:
    """Columns of one length. ``index_names`` are those that the file marks as its rows' labels."""

    source: str
    columns: Sequence[Column]
    notes: Sequence[str] = ()
    index_names: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        source: str,
        named: Iterable[tuple[str, pd.Series]],
        form: Format | None = None,
        notes: Sequence[str] = (),
        index_names: Sequence[str] = (),
    ) -> "Table":
        """Gather names and their values. A frame has no ``form``."""

        @cache
        def marks() -> set[str]:
            numeric = (each for each in columns if each.is_readable and not each.has_word.any())
            return {mark for column in numeric for mark in column.needed_marks}

        columns: list[Column] = [
            Column(source, name, values, form or Format(), bool(form), marks)
            for name, values in named
        ]
        if not columns or columns[0].values.empty:
            raise ValueError(f"{source} has no rows of data.")
        times = Counter(column.name for column in columns)
        if repeated := [name for name in times if times[name] > 1]:
            raise ValueError(f"{source} has more than one column named {listing(repeated)}.")
        return cls(source, columns, notes, index_names)

    @cached_property
    def _by_key(self) -> dict[str, list[Column]]:
        alike: dict[str, list[Column]] = {}
        for column in self.columns:
            alike.setdefault(name_key(column.name), []).append(column)
        return alike

    def find(self, name: str) -> Column | None:
        """Return the column of that name, if need be in another letter case or spacing."""
        alike = self._by_key.get(name_key(name), [])
        for spelling in name, tidy(name):
            if exact := [column for column in alike if column.name == spelling]:
                return exact[0]
        if len(alike) > 1:
            names = listing(column.name for column in alike)
            raise ValueError(f"{self.source}: {quote(name)} could be any of the columns {names}.")
        return alike[0] if alike else None

    def select(self, names: Sequence[str]) -> list[Column]:
        """Return a different column for each name, or name all that are absent."""
        found = [self.find(name) for name in names]
        # A table with only 'a' lacks the model's 'A', if the model has both.
        taken = {column.name for column in found if column and column.name in names}
        absent = [
            name
            for name, column in zip(names, found, strict=True)
            if column is None or (column.name != name and column.name in taken)
        ]
        if absent:
            own = [column.name for column in self.columns]
            raise ValueError(f"{no_column(self.source, absent, own)} It has {listing(own)}.")
        return list(filter(None, found))

    def __getitem__(self, name: str) -> Column:
        return self.select([name])[0]


def no_column(source: str, absent: Sequence[str], names: Sequence[str]) -> str:
    """Say that columns are absent, and what the first may have meant."""
    by_key, advice = {name_key(each): each for each in names if each}, ""
    if "," in absent[0] and all(name_key(part) in by_key for part in absent[0].split(",")):
        advice = " Give the option once for each column."
    elif close := get_close_matches(name_key(absent[0]), by_key, n=1, cutoff=0.8):
        advice = f" Did you mean {quote(by_key[close[0]])}?"
    return f"{source} has no column {listing(absent)}.{advice}"


def as_pandas(X: Any) -> pd.DataFrame | None:
    """Return a frame of any library as one of pandas, and None for anything else."""
    if isinstance(X, pd.DataFrame):
        return X
    return None if (frame := as_frame(X)) is None else frame.to_pandas()
