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
    texts = [column.text for column in table.columns if bare[-1] and column.is_readable]
    last = [(text[-1], np.sum(text == text[-1])) for text in texts if text[-1]]
    if len(last) == 1 and len(numeric) > 1 and bare.sum() == 1:
        [(words, times)] = last
        worded[-1] |= times == 1 and len(words.split()) > 2  # A sentence, not a row's name.
    if 0 < worded.mean() < 0.5:
        raise ValueError(
            f"{source}, row {rows[worded.argmax()]}: no feature has a number in this row. If it "
            "holds units, a note or a second header, remove it."
        )
    if len(rows) >= 10 and any(map(_ends_in_total, numeric)):
        raise ValueError(
            f"{source}, row {rows[-1]}: this row holds the totals of the rows above it. Remove it."
        )


def _ends_in_total(column: Column) -> bool:
    try:
        values = np.nan_to_num(to_numbers(column))
    except ValueError:  # Reported with the other columns' faults.
        return False
    # A centred or rare column can equal its sum by chance; a true total stands out.
    last, above = values[-1], values[:-1]
    return bool(np.isclose(last, above.sum(), 1e-3, 0) and abs(last) > 3 * np.abs(above).max())
