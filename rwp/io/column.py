"""One column of a file or a frame, and the ways in which its cells can be read."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rwp.io import dates
from rwp.io.format import Format
from rwp.io.numbers import matches, parse_numbers, read_both_ways, split_unit, with_plain_signs
from rwp.io.spelling import MISSING, tidy
from rwp.io.wording import count, quote

# With more different amounts than this, "3 years" and "10+ years" are not bands.
_MAX_BANDS = 20


@dataclass(frozen=True)
class Unreadable:
    """A cell that has no value to give. It is an error only if its column is used."""

    reason: str


class Readings(NamedTuple):
    """The numbers under each decimal mark, the other cells' words, and the numbers' unit."""

    numbers: dict[str, np.ndarray]
    words: pd.Categorical
    unit: str


@dataclass(frozen=True, eq=False)
class Column:
    """A column's ``values``, indexed by the numbers or labels that name their rows to the user.

    ``table_marks`` gives the decimal marks that the table's columns of numbers need.
    """

    source: str
    name: str
    values: pd.Series
    form: Format
    from_file: bool
    table_marks: Callable[[], set[str]]

    def with_missing(self, codes: Sequence[str]) -> "Column":
        """Return the column with more codes for a missing value."""
        if set(codes) <= set(self.form.missing):
            return self
        return replace(self, form=replace(self.form, missing=(*self.form.missing, *codes)))

    def advice(self, for_file: str, for_frame: str) -> str:
        """Return the remedy that the user has at hand."""
        return for_file if self.from_file else for_frame

    def where(self, mask: np.ndarray) -> str:
        """Name the first cell of a mask, and count the others."""
        rows = self.values.index[mask]
        others = f" (and {count(len(rows) - 1, 'more row')})" if len(rows) > 1 else ""
        return f"{self.source}, row {rows[0]}{others}, column {quote(self.name)}"

    def fault(self, mask: np.ndarray, complaint: str) -> ValueError:
        """Return an error that names and shows the first cell of a mask."""
        cell = _spell(self.values.iloc[mask.argmax()]).strip()
        return ValueError(f"{self.where(mask)}: {quote(cell)} {complaint}".strip())

    @cached_property
    def cells(self) -> list[str]:
        """Each cell as it is written."""
        self._refuse_unreadable()
        return [
            "" if gap else _spell(v)
            for v, gap in zip(self.values.array, self.values.isna(), strict=True)
        ]

    @cached_property
    def _parts(self) -> tuple[np.ndarray, pa.Array]:
        """The cells stored as numbers, with NaN elsewhere, and the others' text."""
        values, stored = self.values, np.full(len(self.values), np.nan)
        if values.dtype.kind in "iuf":
            return values.to_numpy(float, na_value=np.nan), pa.repeat("", len(values))
        if pd.api.types.infer_dtype(values) != "string":
            cells = values.astype(object).where(values.notna(), "").to_numpy()
            self._refuse_unreadable()
            number = np.array(list(map(_is_number, cells)))
            stored[number] = cells[number]
            values = pd.Series(list(map(_spell, np.where(number, "", cells))), dtype=object)
        text = _as_arrow(values)
        return stored, pc.utf8_trim_whitespace(text.fill_null(""))

    @cached_property
    def is_readable(self) -> bool:
        """Whether no cell is `Unreadable`."""
        return self.values.dtype != object or Unreadable not in set(map(type, self.values))

    def _refuse_unreadable(self) -> None:
        if not self.is_readable:
            odd = np.array([isinstance(cell, Unreadable) for cell in self.values])
            raise ValueError(f"{self.where(odd)}: {self.values.iloc[odd.argmax()].reason}")

    def is_marker(self, word: str) -> bool:
        """Whether a text is a usual spelling of a missing value."""
        return word.casefold() in MISSING and word not in self.form.not_missing

    def _tidied(self, cells: pa.Array) -> pd.Categorical:
        """Return the cells' texts, with "" for those that the user has called missing."""
        coded, marked = cells.dictionary_encode(), {tidy(m).casefold() for m in self.form.missing}
        words = [
            "" if w.casefold() in marked else w for w in map(tidy, coded.dictionary.to_pylist())
        ]
        distinct = pd.Categorical(words)
        return pd.Categorical.from_codes(
            distinct.codes[np.asarray(coded.indices)], dtype=distinct.dtype
        )

    @cached_property
    def text(self) -> pd.Categorical:
        """Each cell's text, or "". A marker such as NA is still as it was written."""
        stored, cells = self._parts
        if not np.isnan(stored).all():
            cells = pa.array(self.cells, cells.type)
        if self.form.missing:
            cells = pc.if_else(
                self.is_code(self.readings.numbers[self.form.decimal or "."]), "", cells
            )
        return self._tidied(cells)

    def is_code(self, numbers: np.ndarray) -> np.ndarray:
        """Return which numbers are the user's codes for a missing value."""
        if not self.form.missing:
            return np.zeros(len(numbers), dtype=bool)
        given = pa.array([tidy(m).replace("−", "-") for m in self.form.missing], pa.string())
        codes = parse_numbers(given, self.form.decimal or ".")
        codes = np.where(
            np.isnan(codes), parse_numbers(given, "." if self.form.decimal else ","), codes
        )
        # Single precision moves -999.9, and 1e20, for good. It moves 99999999 only while it lasts.
        single = "32" in str(self.values.dtype) and self.values.dtype.kind == "f"
        moved = codes[single | (codes % 1 > 0) | (np.abs(codes) > 2**53)]
        with np.errstate(over="ignore"):
            return np.isin(numbers, codes) | np.isin(numbers.astype("f4"), moved.astype("f4"))

    @cached_property
    def readings(self) -> Readings:
        """The cells as numbers, as far as they can be."""
        stored, cells = self._parts

        def read(cells: pa.Array) -> tuple[dict[str, np.ndarray], pd.Categorical]:
            numbers = read_both_ways(cells, stored)
            unread = np.isnan(numbers["."]) & np.isnan(numbers[","])
            return numbers, self._tidied(pc.if_else(unread, cells, ""))

        cells = with_plain_signs(cells)
        (numbers, words), unit = read(cells), ""
        if (present := self.are_words(words)).any():
            bare, unit = split_unit(cells, present)
            plain = np.fmax(*numbers.values())
            # 12k among plain numbers is a fault, but 0 needs no unit.
            if unit and not np.nan_to_num(plain[~self.is_code(plain)]).any():
                numbers, words = read(bare)
                numbers = {
                    mark: each / 100 if unit == "%" else each for mark, each in numbers.items()
                }
                return Readings(numbers, words, unit)
        return Readings(numbers, words, "")

    def are_words(self, words: pd.Categorical) -> np.ndarray:
        """Return which cells are not a missing number."""
        # A fair name for a category, "None" is missing only among numbers.
        absent = [self.is_marker(word) or word.casefold() == "none" for word in words.categories]
        return ~np.array(absent)[words.codes]

    @cached_property
    def has_word(self) -> np.ndarray:
        """Mask of the cells that are neither a number, under either decimal mark, nor missing."""
        return self.are_words(self.readings.words)

    @cached_property
    def has_number(self) -> np.ndarray:
        """Mask of the cells that are a number, under either decimal mark."""
        numbers = np.fmax(*self.readings.numbers.values())
        return ~np.isnan(numbers) & ~self.is_code(numbers)

    @property
    def unit(self) -> str:
        """What is written beside each number, such as $ or kg, or else ""."""
        return self.readings.unit

    @property
    def markers(self) -> list[str]:
        """How the column spells a missing number, other than by an empty cell."""
        return [word for word in self.readings.words.categories if word and self.is_marker(word)]

    @cached_property
    def kind(self) -> str:
        """What the column is meant to hold: "number", "date", "duration", "category" or "empty"."""
        if self.values.isna().all():
            return "empty"
        if self.stored_kind:
            return self.stored_kind
        numbers, words = self.has_number, self.has_word
        if not words.any():
            return "number" if numbers.any() else "empty"
        texts = pa.array(np.asarray(self.readings.words[words], dtype=object), pa.large_string())
        for kind, pattern in ("date", dates.DATE), ("duration", dates.DURATION):
            if matches(texts, pattern).sum() > (numbers | words).sum() / 2:
                return kind
        amounts = len(np.unique(np.fmax(*self.readings.numbers.values())[numbers]))
        if self.unit:
            return "number" if amounts > min(_MAX_BANDS, numbers.sum() / 2) else "category"
        # A digit before any letter makes a miswritten number, if there are others to miswrite.
        names = (~matches(texts.unique(), r"[^\pL]*\pN.*")).sum()
        mostly = numbers.sum() > words.sum() or (amounts > 0 and amounts >= names)
        return "number" if mostly else "category"

    @property
    def stored_kind(self) -> str | None:
        """The kind that the values' type settles, if it does."""
        if isinstance(self.values.dtype, pd.CategoricalDtype):
            return "category"
        period = isinstance(self.values.dtype, pd.PeriodDtype)
        return "date" if period else {"M": "date", "m": "duration"}.get(self.values.dtype.kind)

    @cached_property
    def needed_marks(self) -> set[str]:
        """The decimal marks that some cell needs."""
        point, comma = (~np.isnan(each) for each in self.readings.numbers.values())
        # In $1,200 the comma can only group.
        dollars = self.unit in ("$", "£") and matches(self._parts[1], ".*,.*").any()
        needs = {
            ".": (point & ~comma).any() or (dollars and point[comma].all()),
            ",": (comma & ~point).any(),
        }
        return {mark for mark, needed in needs.items() if needed}

    @cached_property
    def date_readings(self) -> dict[str, np.ndarray]:
        """The days under each order of day and month."""
        words = pd.Series(self.text.categories, dtype=object)
        orders = [self.form.date_order] if self.form.date_order else ["dmy", "mdy"]
        return {order: dates.parse_dates(words, order)[self.text.codes] for order in orders}


def _as_arrow(texts: pd.Series) -> pa.Array:
    cells = pa.array(texts, pa.large_string(), from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool | np.timedelta64)


def _spell(value: Any) -> str:
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value))
    return str(value.start_time if isinstance(value, pd.Period) else value)
