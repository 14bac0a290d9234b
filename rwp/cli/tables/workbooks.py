"""Write a workbook's sheet as CSV, so that it passes the same checks as text."""

import csv
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from rwp.cli.options import Format
from rwp.cli.wording import listing, quote

# Stands for a formula that was never calculated, until its column is used.
UNCALCULATED = "#UNCALCULATED!"


def copy_sheet(path: Path, copy: Path, form: Format) -> tuple[str, ...]:
    """Write the chosen sheet to ``copy``, and return notes."""
    import openpyxl  # Slow to import, and only workbooks need it.

    def spell(value: object) -> object:
        return repr(value).replace(".", form.decimal or ".") if type(value) is float else value

    try:
        with (
            path.open("rb") as source,
            copy.open("w", encoding="utf-8", newline="") as destination,
            # The warnings are about styles and other parts that hold no values.
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):
            book = openpyxl.load_workbook(source, read_only=True)
            visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
            titles = [sheet.title for sheet in book.worksheets]  # A chart's tab has no cells.
            title = form.sheet or next(iter(visible), "")
            if title in titles:
                results = openpyxl.load_workbook(source, read_only=True, data_only=True)
                values = _values(book[title], results[title], _placeholders(path))
                rows = islice(values, form.skip_rows, None)
                csv.writer(destination).writerows(map(spell, row) for row in rows)
    except (zipfile.BadZipFile, zlib.error, KeyError, ParseError, ValueError) as error:
        raise ValueError(f"{path} is damaged, encrypted, or not an xlsx workbook.") from error
    if title not in titles:
        raise ValueError(f"{path} has no sheet {quote(title)} of cells. It has {listing(titles)}.")
    if form.sheet is None and len(visible) > 1:
        return (f"Read the first of the sheets {listing(visible)}; --sheet picks another.",)
    return ()


def _placeholders(path: Path) -> tuple[object, ...]:
    """Return the stored values that may stand for a formula that was never calculated."""
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate on opening.
    with zipfile.ZipFile(path) as archive:
        parts = [archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml")]
    return (None, 0) if any(b'fullCalcOnLoad="1"' in part for part in parts) else (None,)


def _values(sheet: Any, results: Any, placeholders: tuple[object, ...]) -> Iterator[list[Any]]:
    """Yield each row's values. openpyxl shows either formulas or their results, never both."""
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import TranslatorError

    for view in sheet, results:
        view.reset_dimensions()  # Some programs store a wrong size, which would cut rows off.
    result_rows = enumerate(results.iter_rows())  # Read only as far as the last formula.
    number = -1
    try:
        for number, row in enumerate(sheet.iter_rows()):
            values = [cell.value for cell in row]
            if formulas := [j for j, cell in enumerate(row) if cell.data_type == "f"]:
                stored = next(cells for position, cells in result_rows if position == number)
                for j in formulas:
                    # A result of "" has no value either, but is typed as text.
                    absent = stored[j].value in placeholders and stored[j].data_type != "str"
                    values[j] = UNCALCULATED if absent else stored[j].value
            yield values
    except (TokenizerError, TranslatorError):
        # Only filled-down formulas are parsed. A spreadsheet wrote those, and so calculated them.
        yield from (
            [c.value for c in cells] for position, cells in result_rows if position > number
        )
