"""Convert one column's cells to numbers or to text, strictly."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rwp.cli.options import Format
from rwp.cli.tables.files import Grid
from rwp.cli.tables.workbooks import UNCALCULATED
from rwp.cli.wording import count, quote

_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "?", ".", "-", "–", "—"}
# A fair name for a category, so it is missing only among numbers.
_MISSING_NUMBER = "none"
# Money, percentages, dates, ranges, numbers with units: a digit comes before any letter.
_NUMBER_LIKE = re.compile(r"[\W_]*\d")
_PUNCTUATED = re.compile(r"[-+−]?[0-9.,'’\s]+([eE][-+]?[0-9]+)?")


def tidy(text: str | None) -> str:
    """Remove the differences that a reader cannot see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text or "").replace("\u200b", "").strip()


def _number_sql(cell: str, decimal: str | None) -> str:
    """Return SQL for the number in a text cell, which is NULL if there is none."""
    plain = f"trim(replace({cell}, '−', '-'))"
    if decimal is not None:
        # Once the decimal mark is known, the other mark can only group thousands.
        group = f"[{',' if decimal == '.' else '.'}''’ \u00a0\u202f]"
        grouped = rf"[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?"
        plain = (
            f"CASE WHEN NOT regexp_matches({plain}, '{group}') THEN {plain} "
            f"WHEN regexp_full_match({plain}, '{grouped}') "
            f"THEN regexp_replace({plain}, '{group}', '', 'g') END"
        )
        plain = f"replace({plain}, '{decimal}', '.')"
    # DuckDB would read 2024_01 as 202401.
    return f"CASE WHEN NOT contains({cell}, '_') THEN try_cast({plain} AS DOUBLE) END"


@dataclass(frozen=True)
class Column:
    """The data rows `kept` of column `position` in a grid."""

    source: str
    name: str
    position: int
    grid: Grid
    kept: np.ndarray
    form: Format

    def _fetch(self, expression: str) -> np.ndarray:
        query = f"SELECT {expression} AS value FROM cells"
        return np.asarray(self.grid.database.execute(query).fetchnumpy()["value"])[self.kept]

    @property
    def rows(self) -> np.ndarray:
        """The rows' numbers, as a spreadsheet shows them."""
        return self.grid.rows[self.kept]

    @property
    def cells(self) -> np.ndarray:
        """Each cell as it is written."""
        cells = self._fetch(f"coalesce(c{self.position}::VARCHAR, '')")
        if (uncalculated := cells == UNCALCULATED).any():
            raise ValueError(
                f"{self.where(uncalculated)}: the formula has no stored value. Open the workbook "
                "in a spreadsheet and save it, which calculates its formulas."
            )
        return cells

    @cached_property
    def _cast(self) -> np.ndarray:
        """Each cell's number, or NaN."""
        cell = f"c{self.position}"
        stored = self.grid.types[self.position]
        if stored == "VARCHAR":
            number = _number_sql(cell, self.form.decimal)
        else:
            # Booleans are categories, as they are when spelled out in a text file.
            number = "NULL" if stored == "BOOLEAN" else f"try_cast({cell} AS DOUBLE)"
        return self._fetch(f"coalesce({number}, 'nan'::DOUBLE)")

    @cached_property
    def _parsed(self) -> np.ndarray:
        """The same, with NaN for the user's markers too: -999 also stands for -999.0."""
        query = f"SELECT {_number_sql('$1', self.form.decimal)}"
        values = self._cast
        for marker in self.form.missing:
            [(number,)] = self.grid.database.execute(query, [marker]).fetchall()
            if number is not None:
                values = np.where(values == number, np.nan, values)
        return values

    @cached_property
    def text(self) -> pd.Categorical:
        """Each cell's text, with "" for a missing value. The categories are sorted."""
        codes, spellings = pd.factorize(self.cells)
        missing = _MISSING | {tidy(marker).casefold() for marker in self.form.missing}
        words = ["" if word.casefold() in missing else word for word in map(tidy, spellings)]
        return pd.Categorical(words)[codes]

    @cached_property
    def _words(self) -> np.ndarray:
        """Mask of the cells that are neither a number nor a missing number."""
        unparsed = np.isnan(self._cast)
        if not unparsed.any():
            return unparsed
        absent = [word.casefold() in ("", _MISSING_NUMBER) for word in self.text.categories]
        return unparsed & ~np.array(absent)[self.text.codes]

    @property
    def has_numbers(self) -> bool:
        """Whether any cell is a number."""
        return bool(np.isfinite(self._parsed).any())

    @property
    def is_numeric(self) -> bool:
        """Whether the column is meant to hold numbers. One number is enough to say so."""
        if self.has_numbers or not self._words.any():
            return True
        like = np.array([bool(_NUMBER_LIKE.match(word)) for word in self.text.categories])
        return bool(like[self.text.codes[self._words]].mean() > 0.5)

    @property
    def is_empty(self) -> bool:
        """Whether every value is missing."""
        return bool(np.isnan(self._parsed).all() and not self._words.any())

    @property
    def without_number(self) -> np.ndarray:
        """Mask of the cells that hold no number, whichever the decimal mark."""
        if not (unparsed := np.isnan(self._cast)).any():
            return unparsed
        digits = np.array([bool(_PUNCTUATED.fullmatch(word)) for word in self.text.categories])
        return unparsed & ~digits[self.text.codes]

    @property
    def is_row_count(self) -> bool:
        """Whether the values count the rows, from 0 or from 1."""
        values = self._parsed
        return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())

    def where(self, mask: np.ndarray) -> str:
        """Name the first cell of a mask, and count the others."""
        rows = self.rows[mask]
        others = f" (and {count(len(rows) - 1, 'more row')})" if len(rows) > 1 else ""
        return f"{self.source}, row {rows[0]}{others}, column {quote(self.name)}"

    def numbers(self, remedy: str = "") -> np.ndarray:
        """Return finite numbers, with NaN for missing values. Anything else is an error."""
        if self._words.any():
            word = self.text[self._words.argmax()]
            raise ValueError(
                f"{self.where(self._words)}: {quote(word)} is not a number. "
                f"{self._spelling_advice(word) or 'Correct the cell. ' + remedy}".strip()
            )
        if (infinite := np.isinf(self._parsed)).any():
            raise ValueError(f"{self.where(infinite)}: the value is infinite. Correct the cell.")
        return self._parsed

    def _spelling_advice(self, word: str) -> str | None:
        if not _PUNCTUATED.fullmatch(word):
            if _PUNCTUATED.fullmatch(unicodedata.normalize("NFKC", word)):
                return "It has full-width or other special characters. Retype it in plain digits."
            return None
        if self.form.decimal is not None:
            return f"It does not fit --decimal {self.form.decimal!r}."
        return (
            "Pass --decimal ',' if the file writes 1.234,5 or 0,5, "
            "or --decimal '.' if it writes 1,234.5."
        )

    def categories(self) -> list[str]:
        """Return the sorted distinct texts, where "" stands for a missing value."""
        words = list(self.text.categories)
        if broken := [word for word in words if "\n" in word]:
            raise ValueError(
                f"{self.where(self.text.isin(broken))}: {quote(broken[0])} runs over several "
                "lines. A stray quotation mark may have joined rows; correct it, or --drop the "
                "column."
            )
        return words
