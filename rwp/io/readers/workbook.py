"""A workbook's sheet, with its merged cells, hidden cells and formulas.

openpyxl's `load_workbook` fails on styles and views that spreadsheets accept, and its streaming
mode shows neither merges nor what is hidden. So its parser gets only the parts that hold values.
"""

import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError, fromstring, iterparse

import pandas as pd
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from rwp.io.column import Unreadable
from rwp.io.format import Format
from rwp.io.readers import layout
from rwp.io.table import Table
from rwp.io.wording import count, listing, quote

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    ParseError,
    TypeError,
    ValueError,
)
_UNCALCULATED = Unreadable(
    "the formula has no stored value. Open the workbook in a spreadsheet and save it, which "
    "calculates its formulas."
)
_MERGED = Unreadable("the cell is merged across columns. Unmerge it, and give each its own value.")


@dataclass
class _Sheet:
    """The filled cells by row and column, each counted from 1."""

    rows: dict[int, dict[int, Any]] = field(default_factory=lambda: defaultdict(dict))
    merges: list[tuple[int, int, int, int]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)


def read(path: Path, expected: Sequence[str], form: Format) -> Table:
    """Read the chosen sheet, or the first that is visible."""
    sheet, notes = _load(path, form.sheet)
    filled = sorted(row for row in sheet.rows if row > form.skip_rows)
    top = {
        row: list(map(layout.as_name, sheet.rows[row].values()))
        for row in filled[: layout.TOP_ROWS]
    }
    header = layout.find_header(path, top, expected, notes)
    for j, cell in sheet.rows[header].items():
        if cell is _UNCALCULATED:
            raise ValueError(f"{path}: the header of column {j} is a formula, and {cell.reason}")
    rows = pd.Index([row for row in filled if row > header])
    first = min(min(sheet.rows[row]) for row in [header, *rows])
    names = dict(
        sorted(({first: ""} | dict(zip(sheet.rows[header], top[header], strict=True))).items())
    )
    layout.check_size(path, cells=len(rows) * len(names))
    for row in rows:
        if stray := sheet.rows[row].keys() - names.keys():
            raise layout.unnamed(path, min(stray) - 1, row)
    if merges := [m for m in sheet.merges if m[1] > header and m[0] in sheet.rows.get(m[1], ())]:
        notes.append(f"Gave the value of {count(len(merges), 'merged cell')} to each row covered.")
    for left, upper, right, lower in merges:
        value = sheet.rows[upper][left] if left == right else _MERGED
        covered = [j for j in names if left <= j <= right]
        for row in rows[rows.slice_indexer(upper, lower)]:
            sheet.rows[row] |= dict.fromkeys(covered, value)
    if hidden := [names[j] for j in names if j in sheet.hidden_columns]:
        notes.append(f"Read the hidden columns too: {listing(hidden)}.")
    if n_hidden := len(sheet.hidden_rows.intersection(rows)):
        notes.append(f"Read {count(n_hidden, 'hidden row')} too.")
    lines = [sheet.rows[row] for row in rows]
    named = [(names[j], pd.Series([line.get(j) for line in lines], rows, object)) for j in names]
    return Table.of(str(path), named, form, notes)


def _load(path: Path, wanted: str | None) -> tuple[_Sheet, list[str]]:
    damaged = ValueError(f"{path} is damaged, encrypted, or not an xlsx workbook.")
    # The warnings are about parts that hold no values.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            book = ExcelReader(file, keep_links=False)
        except _DAMAGE as error:
            raise damaged from error
        layout.check_size(path, bytes=sum(part.file_size for part in book.archive.infolist()))
        try:
            book.read_manifest()
            book.read_strings()
            book.read_workbook()
            tabs = [
                (tab, link) for tab, link in book.parser.find_sheets() if "worksheet" in link.Type
            ]
            parts = {tab.name: link.target for tab, link in tabs}
            visible = [tab.name for tab, _ in tabs if tab.state == "visible"]
            title = wanted or next(iter(visible), "")
            sheet = _parse(book, book.archive.open(parts[title])) if title in parts else None
        except _DAMAGE as error:
            raise damaged from error
    if sheet is None:
        raise ValueError(f"{path} has no sheet {quote(title)} of cells. It has {listing(parts)}.")
    note = f"Read the first of the sheets {listing(visible)}; --sheet picks another."
    return sheet, [note] * (wanted is None and len(visible) > 1)


def _parse(book: ExcelReader, source: IO[bytes]) -> _Sheet:
    parser = WorkSheetParser(source, book.shared_strings, True, book.wb.epoch, *_time_styles(book))
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate on opening.
    settings = book.archive.read(book.parser.workbook_part_name)
    placeholders = (None, 0) if re.search(rb'fullCalcOnLoad="(1|true)"', settings) else (None,)
    sheet = _Sheet()
    for _, element in iterparse(source):
        tag, hidden = element.tag.rpartition("}")[2], element.get("hidden") in ("1", "true")
        if tag == "row":
            row, cells = parser.parse_row(element)
            for cell, node in zip(cells, element, strict=True):
                value = cell["value"]
                # A result of "" has no value either, but is typed as text.
                if (
                    value in placeholders
                    and node.get("t") != "str"
                    and node.find("{*}f") is not None
                ):
                    value = _UNCALCULATED
                if value is not None and (
                    not isinstance(value, str) or (value := unescape(value)).strip()
                ):
                    sheet.rows[row][cell["column"]] = value
            sheet.hidden_rows.update([row] * hidden)
            parser.row_dimensions.clear()
            element.clear()
        elif tag == "col" and hidden:
            sheet.hidden_columns.update(
                range(int(element.attrib["min"]), min(int(element.attrib["max"]), 2**14) + 1)
            )
        elif tag == "mergeCell":
            sheet.merges.append(range_boundaries(element.get("ref")))
    return sheet


def _time_styles(book: ExcelReader) -> tuple[set[int], set[int]]:
    """Return the styles that show a number as a date or time, and as a duration."""
    styles = fromstring(
        book.archive.read("xl/styles.xml") if "xl/styles.xml" in book.valid_files else "<_/>"
    )
    own = {int(f.attrib["numFmtId"]): f.get("formatCode") for f in styles.iterfind("{*}numFmts/*")}
    known = BUILTIN_FORMATS | own
    codes = [known.get(int(style.get("numFmtId", 0))) for style in styles.iterfind("{*}cellXfs/*")]
    return (
        {style for style, code in enumerate(codes) if is_date_format(code)},
        {style for style, code in enumerate(codes) if is_timedelta_format(code)},
    )
