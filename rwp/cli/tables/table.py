"""Name a grid's columns, and check that the rows under the header make a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from rwp.cli.options import Format
from rwp.cli.tables.cells import Column, tidy
from rwp.cli.tables.files import Grid, load_grid
from rwp.cli.tables.workbooks import UNCALCULATED
from rwp.cli.wording import count, listing, quote

_TOP_ROWS = 50


def _key(name: str) -> str:
    return " ".join(tidy(name).casefold().replace("_", " ").split())


def _no_column(source: str, name: str, names: Sequence[str]) -> str:
    """Say that a column is absent, and what may have been meant. A listing can cut that off."""
    by_key, advice = {_key(each): each for each in names if each}, ""
    if "," in name and all(_key(part) in by_key for part in name.split(",")):
        advice = " Give the option once for each column."
    elif close := get_close_matches(_key(name), by_key, n=1, cutoff=0.8):
        advice = f" Did you mean {quote(by_key[close[0]])}?"
    return f"{source} has no column {quote(name)}.{advice}"


@dataclass(frozen=True)
class Table:
    """The columns of a file. A first column with no name is kept, and is named ""."""

    source: str
    columns: tuple[Column, ...]
    notes: tuple[str, ...]

    def find(self, name: str) -> Column | None:
        """Return the column of that name, if need be in another letter case or spacing."""
        name = tidy(name)
        exact = [column for column in self.columns if column.name == name]
        matches = exact or [column for column in self.columns if _key(column.name) == _key(name)]
        if len(matches) > 1:
            names = listing(column.name for column in matches)
            raise ValueError(f"{self.source}: {quote(name)} could be any of the columns {names}.")
        return matches[0] if matches else None

    def __getitem__(self, name: str) -> Column:
        if (column := self.find(name)) is None:
            names = [column.name for column in self.columns]
            raise ValueError(f"{_no_column(self.source, name, names)} It has {listing(names)}.")
        return column


def read_table(path: Path, expected: Sequence[str], form: Format) -> Table:
    """Read the table whose header names at least one of the `expected` columns.

    Raises
    ------
    ValueError
        If a row could be lost or misread. The message names the place and the remedy.
    """
    source, grid = str(path), load_grid(path, form)
    notes = list(grid.notes)
    if grid.names is None:
        kept = _filled_rows(grid)
        start, names = _header(source, grid, kept, expected)
        if start > 0:
            notes.append(f"Skipped what is above the header in row {grid.rows[kept[start]]}.")
        header, kept = kept[start], kept[start + 1 :]
        if UNCALCULATED in names:
            raise ValueError(
                f"{source}: the header of column {names.index(UNCALCULATED) + 1} is a formula with "
                "no stored value. Open the workbook in a spreadsheet and save it."
            )
        _check_widths(source, grid, header, kept, names)
    else:
        kept, names = np.arange(len(grid.rows)), [tidy(name) for name in grid.names]
    if len(kept) == 0:
        raise ValueError(f"{source} has a header but no rows.")
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise ValueError(f"{source} has more than one column named {listing(repeated)}.")

    columns = []
    for position, name in enumerate(names):
        column = Column(source, name, position, grid, kept, form)
        if not name and column.is_empty:
            continue
        if not name and position > 0:
            raise ValueError(
                f"{source}: column {position + 1} has values but no name in the header. "
                "Give every column a name, including any column of row names."
            )
        columns.append(column)
    return Table(source, tuple(columns), tuple(notes))


def _filled_rows(grid: Grid) -> np.ndarray:
    """Return the positions of the rows that are not blank."""
    cells = grid.database.table("cells").columns
    # CASE stops at a row's first filled cell, which is nearly always its first.
    tests = " ".join(f"WHEN regexp_matches({cell}, '[^\\s\\pZ]') THEN true" for cell in cells)
    query = f"SELECT CASE {tests} ELSE false END AS filled FROM cells"
    return np.flatnonzero(grid.database.execute(query).fetchnumpy()["filled"])


def _header(
    source: str, grid: Grid, filled: np.ndarray, expected: Sequence[str]
) -> tuple[int, list[str]]:
    """Return which of the filled rows first names an expected column, and its cells."""
    if len(filled) == 0:
        raise ValueError(f"{source} is empty.")
    filled = filled[:_TOP_ROWS]
    fetched = grid.database.execute(f"FROM cells LIMIT {filled[-1] + 1}").fetchall()
    top = [[tidy(cell) for cell in fetched[index]] for index in filled]
    sizes = [sum(map(bool, row)) for row in top]
    keys = set(map(_key, expected))
    # A title can be the name of a column too, but has fewer cells than the header.
    named = [i for i, row in enumerate(top) if keys.intersection(map(_key, filter(None, row)))]
    if not named:
        widest = next(row for row, size in zip(top, sizes, strict=True) if size >= max(sizes) - 1)
        advice = "".join(f" {note}" for note in grid.notes)
        if max(sizes) == 1 and not advice:
            advice = " If that is several names, pass --delimiter or close a stray quotation mark."
        raise ValueError(
            f"{_no_column(source, expected[0], widest)} "
            f"Its header seems to be {listing(filter(None, widest))}.{advice}"
        )
    start = next((i for i in named if sizes[i] > 1), named[0])
    if start > 0 and max(sizes[:start]) > max(1, sizes[start] // 2):
        row = grid.rows[filled[start]]
        raise ValueError(
            f"{source}: row {row} looks like the header, but the rows above it may be data or "
            f"another header. To leave them out, pass --skip-rows {row - 1}."
        )
    return start, top[start]


def _check_widths(source: str, grid: Grid, header: int, kept: np.ndarray, names: list[str]) -> None:
    """Refuse ragged rows: a field too few or too many shifts values into other columns."""
    if len(kept) == 0:
        return
    widths, expected = grid.widths[kept], grid.widths[header]
    # A delimiter at the end of the header alone, or of every row alone, shifts nothing.
    if (widths == widths[0]).all() and not any(names[widths[0] :]):
        return
    odd = kept[widths != expected][0]
    if grid.widths[odd] == 1:
        [(line,)] = grid.database.execute(f"SELECT c0 FROM cells LIMIT 1 OFFSET {odd}").fetchall()
        raise ValueError(
            f"{source}, row {grid.rows[odd]}: {quote(line)} is 1 field, where the header has "
            f"{expected}. If it is a note, a code fence or a row cut short, remove it."
        )
    raise ValueError(
        f"{source}, row {grid.rows[odd]}: {count(grid.widths[odd], 'field')}, where the header in "
        f"row {grid.rows[header]} has {expected}. Correct or remove the row. An empty cell keeps "
        "its delimiter, and a cell that contains the delimiter needs quotation marks."
    )
