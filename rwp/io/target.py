"""Read the target column, and the task that it implies."""

import pandas as pd

from rwp.io.column import Column
from rwp.io.conversion import conversion_notes, to_days, to_numbers
from rwp.io.learning import commonest
from rwp.io.spelling import ALSO_VALUES, one_spelling
from rwp.io.wording import count, listing, quote

_MARK_MISSING = "If a value marks the unlabeled rows, name it with --missing."


def read_target(column: Column, task: str | None, notes: list[str]) -> tuple[pd.Series, str]:
    """Return the labels, missing in the pool rows, and the task. Add to ``notes``.

    Unless ``task`` is given, two distinct labels mean classification, and more mean regression.
    """
    place = f"{column.source}: the target {quote(column.name)}"
    if column.kind == "empty":
        raise ValueError(f"{place} has no values. Some rows must be labeled.")
    # Two classes can look like amounts or times, as "36 months" and "60 months" do.
    written = column.has_word.any() or column.unit
    if task != "regression" and written and (column.kind == "category" or _two_texts(column)):
        y = _classes(column, notes)
    elif column.kind in ("date", "duration"):
        y = pd.Series(to_days(column, column.kind, remedy=_MARK_MISSING))
        notes += conversion_notes(column, column.kind)
    else:
        y = pd.Series(to_numbers(column, _MARK_MISSING))
        notes += conversion_notes(column, "number")
    labels = sorted(y.dropna().unique())
    if len(labels) == 1:
        doubtful = sorted(ALSO_VALUES.intersection(column.markers))
        remedy = f" If {listing(doubtful)} is a label, name it with --not-missing." * bool(doubtful)
        raise ValueError(
            f"{place} is {quote(spell_label(labels[0]))} in every labeled row.{remedy}"
        )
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


def _two_texts(column: Column) -> bool:
    plain = column.has_number.any() and not column.unit  # Then a word is among numbers.
    return not plain and sum(not column.is_marker(word) for word in column.text.categories) == 2


def _classes(column: Column, notes: list[str]) -> pd.Series:
    words = [word for word in commonest(column.text) if not column.is_marker(word)]
    classes = one_spelling(words) if len(words) > 2 else dict(zip(words, words, strict=True))
    doubtful = [word for word in column.text.categories if word in ALSO_VALUES - classes.keys()]
    if doubtful and "" in column.text.categories:
        if len(set(classes.values())) == len(doubtful) == 1:  # As with + and -, or EU and NA.
            classes[doubtful[0]] = doubtful[0]
            notes.append(f"Took {listing(doubtful)} for a class, and empty cells for unlabeled.")
        else:
            notes.append(f"Took the target {listing(doubtful)} for unlabeled; see --not-missing.")
    return pd.Series([classes.get(word) for word in column.text], dtype=object)
