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
    source, rows = table.source, columns[0].values.index
    bare = ~np.any([column.has_number for column in numeric], axis=0)
    n_words = np.sum([column.has_word for column in numeric], axis=0)
    worded = bare & (n_words > (len(numeric) < 3))  # Beside one gap, a word is more likely a typo.
    if bare[-1] and len(numeric) > 1 and bare.sum() == 1:
        worded[-1] |= _ends_in_sentence(table)
    _refuse(table, worded)
    if len(rows) >= 10 and any(map(_ends_in_total, numeric)):
        raise ValueError(
            f"{source}, row {rows[-1]}: this row holds the totals of the rows above it. Remove it."
        )


def refuse_rows_of_notes(table: Table, names: Sequence[str]) -> None:
    """Refuse a new row that has only a note or a unit, in a column that the model does not read."""
    blank = np.ones(len(table.columns[0].values), dtype=bool)
    for column in table.select(names):
        blank &= ~(column.has_number | column.has_word)
        if not blank.any():
            return
    others = [column for column in table.columns if column.is_readable]
    # A row's name has others like it in its column.
    alone = [column.has_word for column in others if not column.has_word[~blank].any()]
    worded = blank & np.any(alone, axis=0) & ~np.any([c.has_number for c in others], axis=0)
    worded[-1] |= blank[-1] and _ends_in_sentence(table)
    _refuse(table, worded)


def _refuse(table: Table, worded: np.ndarray) -> None:
    if 0 < worded.mean() < 0.5:
        raise ValueError(
            f"{table.source}, row {table.columns[0].values.index[worded.argmax()]}: no feature has "
            "a number in this row. If it holds units, a note or a second header, remove it."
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
