"""Read the target column, and the task that it implies."""

import numpy as np
import pandas as pd

from rwp.cli.tables.cells import Column
from rwp.cli.wording import count, listing, quote

_MARK_MISSING = "If a value marks the unlabeled rows, name it with --missing."


def read_target(column: Column, task: str | None = None) -> tuple[pd.Series, str]:
    """Return the labels, missing in the pool rows, and the task.

    Unless `task` is given, two distinct labels mean classification, and more mean regression.
    """
    place = f"{column.source}: the target {quote(column.name)}"
    if column.is_empty:
        raise ValueError(f"{place} has no values. Some rows must be labeled.")
    if task == "regression" or (column.is_numeric and not _has_two_texts(column)):
        y = pd.Series(column.numbers(_MARK_MISSING))
        labels = np.unique(y.dropna())
    else:
        labels = np.array([word for word in column.categories() if word], dtype=object)
        y = pd.Series(column.text, dtype=object).where(column.text != "")
    if len(labels) == 1:
        raise ValueError(f"{place} is {quote(spell_label(labels[0]))} in every labeled row.")
    if task is None:
        task = "regression" if len(labels) > 2 and y.dtype == float else "classification"
    if task == "classification" and len(labels) > 2:
        raise ValueError(
            f"{place} has {count(len(labels), 'different value')} "
            f"({listing(map(spell_label, labels[:5]))}{', ...' if len(labels) > 5 else ''}), "
            f"and classification needs two. {_MARK_MISSING}"
        )
    return y, task


def spell_label(label: object) -> str:
    """Write a label as a file would, so 1.0 as 1."""
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def _has_two_texts(column: Column) -> bool:
    """Whether the labels are two classes that only look like numbers, such as <=50K and >50K."""
    return not column.has_numbers and sum(map(bool, column.text.categories)) == 2
