"""Rows of a file that are not data: units, a second header, a footnote or totals."""

from collections.abc import Sequence

import numpy as np

from rwp.io.column import Column
from rwp.io.conversion import to_numbers
from rwp.io.table import Table


def refuse_stray_rows(table: Table, names: Sequence[str]) -> None:
    """Name such a row for what it is. Filled in, it could pass for a row of data."""
    columns = [column for column in table.select(names) if column.is_readable]
    numeric = [column for column in columns if column.kind == "number"]
    if not numeric:
        return
    bare = ~np.any([column.has_number for column in numeric], axis=0)
    n_words = np.sum([column.has_word for column in numeric], axis=0)
    worded = bare & (n_words > (len(numeric) < 3))  # Beside one gap, a word is more likely a typo.
    if bare[-1] and len(numeric) > 1 and bare.sum() == 1:
        worded[-1] |= _ends_in_sentence(table)
    _refuse(table, worded, numeric)


def refuse_stray_new_rows(table: Table, names: Sequence[str]) -> None:
    """Do the same in rows to predict, where a unit or a note may stand in any column."""
    columns = table.select(names)
    worded = blank = ~np.any([column.has_number | column.has_word for column in columns], axis=0)
    if blank.any():
        readable = [column for column in table.columns if column.is_readable]
        # A row's name has others like it in its column.
        alone = [column.has_word for column in readable if not column.has_word[~blank].any()]
        numbered = np.any([column.has_number for column in readable], axis=0)
        worded = blank & np.any(alone, axis=0) & ~numbered
        worded[-1] |= blank[-1] and _ends_in_sentence(table)
    _refuse(table, worded, [column for column in columns if column.kind == "number"])


def _refuse(table: Table, worded: np.ndarray, numeric: Sequence[Column]) -> None:
    source, rows = table.source, table.columns[0].values.index
    if 0 < worded.mean() < 0.5:
        raise ValueError(
            f"{source}, row {rows[worded.argmax()]}: no feature has a number in this row. If it "
            "holds units, a note or a second header, remove it."
        )
    if len(rows) >= 10 and any(map(_ends_in_total, numeric)):
        raise ValueError(
            f"{source}, row {rows[-1]}: this row holds the totals of the rows above it. Remove it."
        )


def _ends_in_sentence(table: Table) -> bool:
    """Whether the last row has one cell, too long for a row's name and found nowhere else."""
    texts = [column.text for column in table.columns if column.is_readable and column.text[-1]]
    return len(texts) == 1 and len((t := texts[0])[-1].split()) > 2 and np.sum(t == t[-1]) == 1


def _ends_in_total(column: Column) -> bool:
    try:
        values = np.nan_to_num(to_numbers(column))
    except ValueError:  # Reported with the other columns' faults.
        return False
    # A centred or rare column can equal its sum by chance; a true total stands out.
    last, above = values[-1], values[:-1]
    return bool(np.isclose(last, above.sum(), 1e-3, 0) and abs(last) > 3 * np.abs(above).max())
