"""A workbook's sheet, with its merged cells, hidden cells and formulas.

openpyxl's `load_workbook` fails on styles and views that spreadsheets accept, and its streaming
mode shows neither merges nor what is hidden. In calamine one stray cell takes gigabytes. So
openpyxl finds the parts, and the cells are taken from the sheet's XML.
"""

import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse

import pandas as pd
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.utils.escape import unescape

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
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate on opening.
    settings = book.archive.read(book.parser.workbook_part_name)
    placeholders = ("", 0) if re.search(rb'fullCalcOnLoad="(1|true)"', settings) else ("",)
    sheet, times, row = _Sheet(), _time_styles(book), 0
    for _, element in iterparse(source):
        if (tag := element.tag.rpartition("}")[2]) not in ("row", "col", "mergeCell"):
            continue
        hidden = element.get("hidden") in ("1", "true")
        if tag == "row":
            row, j = int(float(element.get("r", row + 1))), 0
            space = element.tag.removesuffix(tag)
            for cell in element.findall(space + "c"):
                letters = cell.get("r", "").rstrip("0123456789")
                j = column_index_from_string(letters) if letters else j + 1
                value = _value(book, cell, space, times)
                # A result of "" has no value either, but is typed as text.
                formula = cell.find(space + "f") is not None and cell.get("t") != "str"
                if formula and value in placeholders:
                    value = _UNCALCULATED
                if not isinstance(value, str) or (value := unescape(value)).strip():
                    sheet.rows[row][j] = value
            sheet.hidden_rows.update([row] * hidden)
            element.clear()
        elif tag == "mergeCell":
            sheet.merges.append(range_boundaries(element.get("ref")))
        elif hidden:
            first, last = int(element.attrib["min"]), int(element.attrib["max"])
            sheet.hidden_columns.update(range(first, min(last, 2**14) + 1))
    return sheet


def _value(book: ExcelReader, cell: Element, space: str, times: dict[int, bool]) -> Any:
    """Return a cell's stored value, or "". ``space`` is the XML namespace."""
    kind, text = cell.get("t", "n"), cell.findtext(space + "v")
    if kind == "inlineStr":
        runs = chain(cell.iterfind("*/{*}t"), cell.iterfind("*/{*}r/{*}t"))
        return "".join(run.text or "" for run in runs)
    if not text or kind in ("str", "e"):
        return text or ""
    if kind == "s":
        return book.shared_strings[int(text)]
    if kind != "n":
        return text in ("1", "true") if kind == "b" else from_ISO8601(text)
    number = int(text) if text.lstrip("-").isdigit() else float(text)
    if (style := int(cell.get("s") or 0)) not in times:
        return number
    try:
        return from_excel(number, book.wb.epoch, timedelta=times[style])
    except (OverflowError, ValueError):
        return Unreadable(f"{number} has a date's format, but is no date. Format it as a number.")


def _time_styles(book: ExcelReader) -> dict[int, bool]:
    """Return the styles that show a number as a date or a time, and whether as a duration."""
    part = "xl/styles.xml"
    styles = fromstring(book.archive.read(part) if part in book.valid_files else "<_/>")
    own = {int(f.attrib["numFmtId"]): f.get("formatCode") for f in styles.iterfind("{*}numFmts/*")}
    known = BUILTIN_FORMATS | own
    codes = [known.get(int(style.get("numFmtId", 0))) for style in styles.iterfind("{*}cellXfs/*")]
    return {k: is_timedelta_format(code) for k, code in enumerate(codes) if is_date_format(code)}
