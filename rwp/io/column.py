"""One column of a file or a frame, converted strictly to numbers, days or text."""

import datetime
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rwp.io import dates
from rwp.io.format import Format
from rwp.io.numbers import matches, parse_numbers, split_unit, with_plain_signs
from rwp.io.spelling import MISSING, tidy
from rwp.io.wording import count, quote

# With more different amounts than this, "3 years" and "10+ years" are not bands.
_MAX_BANDS = 20


@dataclass(frozen=True)
class Unreadable:
    """A cell that has no value to give. It is an error only if its column is used."""

    reason: str


@dataclass(frozen=True, eq=False)
class Column:
    """A column's ``values``, indexed by the numbers or labels that name their rows to the user.

    ``neighbors`` are the table's columns, whose numbers can settle the decimal mark.
    """

    source: str
    name: str
    values: pd.Series
    form: Format
    from_file: bool
    neighbors: Sequence["Column"] = field(default=(), repr=False)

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

    def _fault(self, mask: np.ndarray, complaint: str) -> ValueError:
        return ValueError(f"{self.where(mask)}: {quote(self.cells[mask.argmax()])} {complaint}")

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
            number = np.array(
                [
                    isinstance(c, Real | Decimal) and type(c) not in (bool, np.timedelta64)
                    for c in cells
                ]
            )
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
        return pd.Categorical(words)[np.asarray(coded.indices)]

    @cached_property
    def text(self) -> pd.Categorical:
        """Each cell's text, or "". A marker such as NA is still as it was written."""
        stored, cells = self._parts
        if not np.isnan(stored).all():
            cells = pa.array(self.cells, cells.type)
        if self.form.missing:
            cells = pc.if_else(self._marked(self._readings[0][self.form.decimal or "."]), "", cells)
        return self._tidied(cells)

    def _marked(self, numbers: np.ndarray) -> np.ndarray:
        """Return which numbers are the user's codes for a missing value."""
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
    def _readings(self) -> tuple[dict[str, np.ndarray], pd.Categorical, str]:
        """The numbers under each decimal mark, the other cells' words, and the numbers' unit."""
        stored, cells = self._parts

        def read(cells: pa.Array) -> tuple[dict[str, np.ndarray], pd.Categorical]:
            numbers = {m: np.where(np.isnan(stored), parse_numbers(cells, m), stored) for m in ".,"}
            unread = np.isnan(numbers["."]) & np.isnan(numbers[","])
            return numbers, self._tidied(pc.if_else(unread, cells, ""))

        cells = with_plain_signs(cells)
        (numbers, words), unit = read(cells), ""
        if (present := self._are_words(words)).any():
            bare, unit = split_unit(cells, present)
            plain = np.fmax(*numbers.values())
            # 12k among plain numbers is a fault, but 0 needs no unit.
            if unit and not np.nan_to_num(plain[~self._marked(plain)]).any():
                numbers, words = read(bare)
                numbers = {
                    mark: each / 100 if unit == "%" else each for mark, each in numbers.items()
                }
                return numbers, words, unit
        return numbers, words, ""

    def _are_words(self, words: pd.Categorical) -> np.ndarray:
        # A fair name for a category, "None" is missing only among numbers.
        absent = [self.is_marker(word) or word.casefold() == "none" for word in words.categories]
        return ~np.array(absent)[words.codes]

    @cached_property
    def has_word(self) -> np.ndarray:
        """Mask of the cells that are neither a number, under either decimal mark, nor missing."""
        return self._are_words(self._readings[1])

    @cached_property
    def has_number(self) -> np.ndarray:
        """Mask of the cells that are a number, under either decimal mark."""
        numbers = np.fmax(*self._readings[0].values())
        return ~np.isnan(numbers) & ~self._marked(numbers)

    @property
    def unit(self) -> str:
        """What is written beside each number, such as $ or kg, or else ""."""
        return self._readings[2]

    @property
    def markers(self) -> list[str]:
        """How the column spells a missing number, other than by an empty cell."""
        return [word for word in self._readings[1].categories if word and self.is_marker(word)]

    @cached_property
    def kind(self) -> str:
        """What the column is meant to hold: "number", "date", "duration", "category" or "empty"."""
        if self.values.isna().all():
            return "empty"
        if self._stored_kind:
            return self._stored_kind
        numbers, words = self.has_number, self.has_word
        if not words.any():
            return "number" if numbers.any() else "empty"
        texts = pa.array(np.asarray(self._readings[1][words], dtype=object), pa.large_string())
        for kind, pattern in ("date", dates.DATE), ("duration", dates.DURATION):
            if matches(texts, pattern).sum() > (numbers | words).sum() / 2:
                return kind
        amounts = len(np.unique(np.fmax(*self._readings[0].values())[numbers]))
        if self.unit:
            return "number" if amounts > min(_MAX_BANDS, numbers.sum() / 2) else "category"
        # A digit before any letter makes a miswritten number, if there are others to miswrite.
        names = (~matches(texts.unique(), r"[^\pL]*\pN.*")).sum()
        mostly = numbers.sum() > words.sum() or (amounts > 0 and amounts >= names)
        return "number" if mostly else "category"

    @property
    def _stored_kind(self) -> str | None:
        if isinstance(self.values.dtype, pd.CategoricalDtype):
            return "category"
        period = isinstance(self.values.dtype, pd.PeriodDtype)
        return "date" if period else {"M": "date", "m": "duration"}.get(self.values.dtype.kind)

    @cached_property
    def _proven_marks(self) -> set[str]:
        """The decimal marks that some cell needs."""
        point, comma = (~np.isnan(each) for each in self._readings[0].values())
        dollars = (
            self.unit in ("$", "£") and pc.any(pc.match_substring(self._parts[1], ",")).as_py()
        )
        needs = {
            ".": (point & ~comma).any() or (dollars and point[comma].all()),
            ",": (comma & ~point).any(),
        }
        return {mark for mark, needed in needs.items() if needed}

    @cached_property
    def decimal(self) -> str:
        """The decimal mark: the user's, or the only one that suits the column and its table."""
        point, comma = self._readings[0].values()
        twofold = np.abs(point) < np.abs(comma), np.abs(point) > np.abs(comma)  # 1.234 and 1,234.
        own = self._proven_marks
        if self.form.decimal or own == {"."} or not (own or np.any(twofold)):
            return self.form.decimal or "."
        marks = own.union(
            *(
                each._proven_marks
                for each in self.neighbors
                if each.is_readable and not each.has_word.any()
            )
        )
        if marks == {","}:
            return ","
        # True decimals seldom all have three places beside whole hundreds.
        doubtful = (np.abs(point[point == comma]) >= 100).any() or (
            not marks and self.form.delimiter == ";"
        )
        if (
            "," not in marks
            and not (twofold[0].any() and doubtful)
            and (marks or not twofold[1].any())
        ):
            return "."
        remedy = self.advice(
            "Pass --decimal ',' if the file writes 1.234,5 or 0,5, "
            "or --decimal '.' if it writes 1,234.5.",
            "Convert the column to numbers.",
        )
        if "," in own:
            odd = np.isnan(point) & ~np.isnan(comma)
            raise self._fault(odd, f"has a decimal comma, and other numbers have a point. {remedy}")
        raise self._fault(twofold[0] | twofold[1], f"may have decimals or thousands. {remedy}")

    def numbers(self, remedy: str = "") -> np.ndarray:
        """Return finite numbers, with NaN for missing values. Anything else is an error."""
        if self.has_word.any():
            words = np.array([word.lower() for word in self._readings[1].categories])[
                self._readings[1].codes
            ]
            if np.isin(words[self.has_word], ["true", "false"]).all() and not self.has_number.any():
                return np.where(self.has_word, words == "true", np.nan)
            word = self.cells[self.has_word.argmax()]
            if not np.isnan(parse_numbers(pa.array([unicodedata.normalize("NFKC", word)]), ".")[0]):
                remedy = "It has full-width or other special characters in place of plain digits."
            raise self._fault(self.has_word, f"is not a number. Correct the cell. {remedy}".strip())
        numbers = self._readings[0][self.decimal]
        if (unread := np.isnan(numbers) & self.has_number).any():
            raise self._fault(
                unread, f"is not a number. It does not fit --decimal {self.decimal!r}."
            )
        numbers = np.where(self.has_number & ~self._marked(numbers), numbers, np.nan)
        if (infinite := np.isinf(numbers)).any():
            raise ValueError(f"{self.where(infinite)}: the value is infinite. Correct the cell.")
        return numbers

    @cached_property
    def _dates(self) -> dict[str, np.ndarray]:
        """The days under each order of day and month."""
        words = pd.Series(self.text.categories, dtype=object)
        orders = [self.form.date_order] if self.form.date_order else ["dmy", "mdy"]
        return {order: dates.parse_dates(words, order)[self.text.codes] for order in orders}

    def date_order(self, usual: str | None = None) -> str | None:
        """Return whether 01/02/2024 is "dmy" or "mdy", or None if no cell depends on that."""
        if self.form.date_order or self._stored_kind == "date":
            return self.form.date_order
        first, second = self._dates.values()
        if not (differ := (first != second) & ~(np.isnan(first) & np.isnan(second))).any():
            return None
        if (np.isnan(first) != np.isnan(second)).any():
            return "dmy" if np.isnan(first).sum() <= np.isnan(second).sum() else "mdy"
        if usual or "." in self.text[differ.argmax()][:3]:  # No country writes 12.31.2024.
            return usual or "dmy"
        remedy = self.advice("Pass --date-order dmy or mdy.", "Convert the column to dates.")
        raise self._fault(differ, f"may have the day or the month first. {remedy}")

    def days(self, kind: str, order: str | None = None, remedy: str = "") -> np.ndarray:
        """Return a "date" or a "duration" in days, with NaN for missing values."""
        if self._stored_kind == kind:
            return dates.in_days(self.values)
        if kind == "date":
            days, example = self._dates[self.date_order(order) or "dmy"], "2024-01-31"
        else:
            words = pd.Series(self.text.categories, dtype=object)
            days, example = dates.parse_durations(words)[self.text.codes], "1:30:00"
        if (odd := np.isnan(days) & self._are_words(self.text)).any():
            raise self._fault(
                odd, f"is not a clear {kind}. Write it like {example}. {remedy}".strip()
            )
        return days


def _as_arrow(texts: pd.Series) -> pa.Array:
    cells = pa.array(texts, pa.large_string(), from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _spell(value: Any) -> str:
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value))
    return str(value.start_time if isinstance(value, pd.Period) else value)
