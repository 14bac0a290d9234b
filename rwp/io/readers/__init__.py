"""Load a text file, a workbook or a Parquet file as a table, losing no row."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from rwp.io.format import Format
from rwp.io.table import Table

_READERS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "workbook", ".xlsm": "workbook"}
_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".zip", ".json", ".jsonl", ".feather"}


def read_table(path: Path, expected: Sequence[str], form: Format) -> Table:
    """Read the table whose header names one of the ``expected`` columns.

    Raises
    ------
    ValueError
        If a row could be lost or misread. The message names the place and the remedy.
    """
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise ValueError(f"{path}: {suffix} files are not read. Save it as CSV, xlsx or Parquet.")
    # Each reader's library takes a while to import.
    return import_module(f"{__name__}.{_READERS.get(suffix, 'text')}").read(path, expected, form)
