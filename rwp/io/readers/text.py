"""Delimited text, plain or compressed."""

import bz2
import csv
import gzip
import io
import lzma
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from rwp.io.format import Format
from rwp.io.readers import layout
from rwp.io.table import Table
from rwp.io.wording import count, quote

MAX_LINE = 10_000_000
# Rows. Arrow holds text in a fifth of the memory that Python takes, and a batch that leaves the
# processor's cache is slow to transpose.
_BATCH = 200
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_END = "\0"  # A line after the last, which only a quotation that is never closed can swallow.


def read(path: Path, expected: Sequence[str], form: Format) -> Table:
    """Read a text file. Its delimiter is the one with which a row names an expected column."""
    opener = _OPENERS.get(path.suffix.lower(), lambda file: file)
    delimiters = form.delimiter or ",;\t|"
    limit = csv.field_size_limit(MAX_LINE)
    try:
        with path.open("rb") as file:
            # A pipe can be read only once.
            source = file if file.seekable() else io.BytesIO(file.read(layout.LIMITS["bytes"] + 1))
            with io.TextIOWrapper(opener(source), form.encoding) as text:
                _measure(path, text, delimiters)
                delimiter = max(delimiters, key=lambda each: _merit(text, each, expected, form))
                return _table(path, text, expected, replace(form, delimiter=delimiter))
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {form.encoding} text, or holds NUL characters. Name its encoding: "
            "--encoding cp1252 for a Western Windows file, --encoding utf-16 for a spreadsheet's "
            '"Unicode text".'
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path} cannot be read: {error}.") from error
    finally:
        csv.field_size_limit(limit)


def _measure(path: Path, text: IO[str], delimiters: str) -> None:
    """Refuse a file that is too large before any of it is kept."""
    seen: Counter[str] = Counter()
    while block := text.read(1 << 20):
        if len(rest := text.readline(MAX_LINE)) == MAX_LINE:
            raise ValueError(f"{path} has a line past the limit of {MAX_LINE:,} characters.")
        if _END in (block := block + rest):
            raise UnicodeError
        seen.update({mark: block.count(mark) for mark in f"\n{delimiters}"}, size=len(block))
        cells = seen["\n"] + max(seen[mark] for mark in delimiters)
        layout.check_size(path, bytes=seen["size"], rows=seen["\n"], cells=cells)


def _records(text: IO[str], delimiter: str, form: Format) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not blank, with their numbers. An unclosed one ends in `_END`."""
    text.seek(0)
    lines = (line.replace("\ufeff", "") for line in islice(text, form.skip_rows, None))
    reader = csv.reader(chain(lines, [_END]), delimiter=delimiter, skipinitialspace=True)
    row = form.skip_rows
    try:
        for row, cells in enumerate(reader, form.skip_rows + 1):
            if any(map(str.strip, cells)) and cells != [_END]:
                yield row, cells
    except csv.Error:  # Only a quotation that runs on can make a field longer than a line.
        yield row + 1, [_END]


def _top(records: Iterator[tuple[int, list[str]]]) -> dict[int, list[str]]:
    return {
        row: list(map(layout.as_name, cells)) for row, cells in islice(records, layout.TOP_ROWS)
    }


def _merit(text: IO[str], delimiter: str, expected: Sequence[str], form: Format) -> tuple[int, ...]:
    top = _top(_records(text, delimiter, form))
    named = max((len(top[row]) for row in layout.naming_rows(top, expected)), default=0)
    widths = sorted(map(len, top.values())) or [0]
    # A header of one name must not cut 0,5 in two.
    return named, -widths[-1] if named == 1 else widths[0], 0 if named else widths[-1]


def _table(path: Path, text: IO[str], expected: Sequence[str], form: Format) -> Table:
    delimiter, notes = form.delimiter or ",", list[str]()
    top = _top(_records(text, delimiter, form))
    for row, cells in top.items():
        _check_quotes(path, row, cells[-1:], 0, delimiter)
    header = layout.find_header(path, top, expected, notes)
    names = top[header]
    records = (record for record in _records(text, delimiter, form) if record[0] > header)
    chunks: dict[int, list[pa.Array]] = {j: [] for j, name in enumerate(names) if name or not j}
    rows: list[int] = []
    # A delimiter at the end of the header alone, or of every row alone, shifts nothing.
    widths = {len(cells) for row, cells in top.items() if row > header}
    width = widths.pop() if len(widths) == 1 and min(widths) > max(chunks) else len(names)
    while batch := list(islice(records, _BATCH)):
        for row, cells in batch:
            if "\n" in "".join(cells) or _END in cells[-1]:
                _check_quotes(path, row, cells, width, delimiter)
            if len(cells) != width:
                raise _ragged(path, row, cells, header, len(names))
        numbers, lines = zip(*batch, strict=True)
        rows += numbers
        for j, values in enumerate(zip(*lines, strict=True)):
            if j in chunks:
                chunks[j].append(pa.array(values, pa.large_string()))
            elif "".join(values).strip():
                raise layout.unnamed(path, j, next(r for r, c in batch if c[j].strip()))
    index = pd.Index(rows)
    cells_of = {
        j: pd.arrays.ArrowExtensionArray(pa.chunked_array(chunks[j], pa.large_string()))
        for j in chunks
    }
    return Table.of(
        str(path), [(names[j], pd.Series(cells_of[j], index)) for j in chunks], form, notes
    )


def _check_quotes(path: Path, row: int, cells: list[str], width: int, delimiter: str) -> None:
    """Refuse a quotation that takes in the rest of the file, or the end of a row and the next."""
    if _END in cells[-1]:
        raise ValueError(f"{path}, row {row}: a quotation mark is never closed. Correct the cell.")
    for j, cell in enumerate(cells):
        marks = [line.count(delimiter) for line in cell.split("\n")]
        if len(marks) > 1 and (marks[0], marks[-1]) == (width - 1 - j, j):
            raise ValueError(
                f"{path}, row {row}: {quote(cell)} runs over several lines that look like rows. A "
                "stray quotation mark may have joined them. Correct the cell."
            )


def _ragged(path: Path, row: int, cells: list[str], header: int, width: int) -> ValueError:
    """Return the error for a field too few or too many, which shifts values into other columns."""
    if len(cells) == 1:
        return ValueError(
            f"{path}, row {row}: {quote(cells[0])} is 1 field, where the header has {width}. If "
            "it is a note, a code fence or a row cut short, remove it."
        )
    return ValueError(
        f"{path}, row {row}: {count(len(cells), 'field')}, where the header in row {header} has "
        f"{width}. Correct or remove the row. An empty cell keeps its delimiter, and a cell that "
        "contains the delimiter must be quoted."
    )
