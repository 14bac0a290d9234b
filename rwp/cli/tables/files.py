"""Load the cells of a text file, a workbook or a Parquet file into DuckDB, losing no row."""

import bz2
import csv
import gzip
import lzma
import shutil
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

import duckdb
import numpy as np

from rwp.cli.options import Format
from rwp.cli.tables.workbooks import copy_sheet
from rwp.cli.wording import count

_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = {".xlsx", ".xlsm"}
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".zip", ".json", ".jsonl", ".feather"}
# Left to itself, the sniffer takes apostrophes for quotes and '#' for a comment, and loses rows.
_DIALECT = """header=false, all_varchar=true, quote='"', escape='"', comment=''"""


@dataclass(frozen=True)
class Grid:
    """A file's rows, held in the table `cells` of `database` with columns c0, c1, ...

    `rows` numbers them as a spreadsheet would, and `widths` counts their fields. `names` is given
    only by a format that stores the names apart from the rows.
    """

    database: duckdb.DuckDBPyConnection
    rows: np.ndarray
    widths: np.ndarray
    names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def types(self) -> list[str]:
        """The SQL type of each column."""
        return [str(kind) for kind in self.database.table("cells").types]


def load_grid(path: Path, form: Format) -> Grid:
    """Load a file, in the format that its extension names."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise ValueError(f"{path}: {suffix} files are not read. Save it as CSV, xlsx or Parquet.")
    # DuckDB takes a path for a pattern, so it is only ever given a copy with a plain name.
    with tempfile.TemporaryDirectory(prefix="rwp-") as folder:
        copy = Path(folder) / "table"
        if suffix in (".parquet", ".pq"):
            return _load_parquet(path, copy)
        if suffix in _WORKBOOKS:
            notes = copy_sheet(path, copy, form)
            return _load_text(path, copy, ",", form.skip_rows, notes)
        _copy_text(path, copy, form)
        return _load_text(path, copy, form.delimiter, form.skip_rows)


def _connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database


def _load_parquet(path: Path, copy: Path) -> Grid:
    with path.open("rb") as source, copy.open("wb") as destination:
        shutil.copyfileobj(source, destination)
    database = _connect()
    try:
        stored = database.read_parquet(str(copy))
        columns = ", ".join(f"#{j + 1} AS c{j}" for j in range(len(stored.columns)))
        stored.select(columns).create("cells")
    except duckdb.Error as error:
        raise ValueError(f"{path} is damaged, or is not a Parquet file.") from error
    n_rows = len(database.table("cells"))
    names = tuple(stored.columns)
    return Grid(database, np.arange(1, n_rows + 1), np.full(n_rows, len(names)), names)


def _copy_text(path: Path, copy: Path, form: Format) -> None:
    """Write the file again as UTF-8 with one kind of line end, which is all that DuckDB reads."""
    opener = _OPENERS.get(path.suffix.lower(), open)
    try:
        with (
            opener(path, "rt", encoding=form.encoding) as source,
            copy.open("w", encoding="utf-8", newline="") as destination,
        ):
            for _ in islice(source, form.skip_rows):
                pass
            while block := source.read(1 << 20):
                if "\0" in block:
                    raise UnicodeError("NUL character")
                destination.write(block.replace("\ufeff", ""))
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {form.encoding} text. Name its encoding: --encoding cp1252 for a "
            'Western Windows file, --encoding utf-16 for a spreadsheet\'s "Unicode text".'
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path} cannot be read: {error}.") from error


def _load_text(
    path: Path, copy: Path, delimiter: str | None, skipped: int, notes: tuple[str, ...] = ()
) -> Grid:
    database = _connect()
    try:
        if delimiter is None:
            # Without ignore_errors, one ragged row makes the sniffer settle for a single column.
            sniff = f"SELECT Delimiter FROM sniff_csv(?, {_DIALECT}, ignore_errors=true)"
            delimiter = str(database.execute(sniff, [str(copy)]).fetchall()[0][0])
        # A second reader counts rows and fields: DuckDB pads short rows and skips empty ones.
        with copy.open(encoding="utf-8", newline="") as text:
            records = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
            widths = np.fromiter(map(len, records), dtype=np.int64)
        if not widths.any():
            after = f" after the {count(skipped, 'row')} skipped" if skipped else ""
            raise ValueError(f"{path} is empty{after}.")
        # With a single column DuckDB would keep empty lines, so there are always two.
        columns = {f"c{j}": "VARCHAR" for j in range(max(widths.max(), 2))}
        database.execute(
            f"CREATE TABLE cells AS FROM read_csv(?, {_DIALECT}, delim=?, columns=?, "
            "auto_detect=false, null_padding=true, parallel=false)",
            [str(copy), delimiter, columns],
        )
        kept = np.flatnonzero(widths)
        if len(database.table("cells")) != len(kept):
            raise csv.Error("the readers disagree on the number of rows")
    except (duckdb.InvalidInputException, csv.Error) as error:
        raise ValueError(
            f"{path} cannot be split into rows and fields. Look for a quotation mark that is "
            "never closed, or that has text after it in its field."
        ) from error
    # A sheet stores no cell past the last that is filled, so its rows cannot be ragged.
    if path.suffix.lower() in _WORKBOOKS:
        widths = np.full_like(widths, len(columns))
    return Grid(database, kept + 1 + skipped, widths[kept], notes=notes)
