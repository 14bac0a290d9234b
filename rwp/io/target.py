"""Read the target column, the task that it implies, and the labels' weights."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rwp.io.column import Column
from rwp.io.conversion import conversion_notes, to_days, to_numbers
from rwp.io.learning import commonest
from rwp.io.spelling import ALSO_VALUES, loose_spelling, one_spelling
from rwp.io.wording import count, listing, quote

# More different labels than this are seldom classes, unless they repeat often.
FEW_CLASSES = 10
_MARK_MISSING = "If a value marks the unlabeled rows, name it with --missing."


def read_target(column: Column, task: str | None, notes: list[str]) -> tuple[pd.Series, str]:
    """Return the labels, missing in the pool rows, and the task. Add to ``notes``.

    Unless ``task`` is given, text or two distinct labels mean classification, and more numbers
    mean regression.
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
    asked = task is not None
    if task is None:
        task = "regression" if len(labels) > 2 and y.dtype == float else "classification"
    if task == "classification" and len(labels) > 2:
        shown = listing(map(spell_label, labels), 5)
        has = f"{place} has {count(len(labels), 'different value')} ({shown})"
        if y.dtype == float and any(label % 1 for label in labels):
            raise ValueError(f"{has}, not all whole, so they are no classes. Use regression.")
        if not asked and len(labels) > max(FEW_CLASSES, y.count() / 2):
            raise ValueError(
                f"{has} in {count(y.count(), 'labeled row')}. If they are classes all the same, "
                "pass --task classification."
            )
        if marks_unlabeled(labels) or "-1" in labels:
            if "-1" not in column.form.not_missing:
                raise ValueError(
                    f"{has}. If -1 marks the unlabeled rows, pass --missing -1; if it is a class, "
                    "--not-missing -1."
                )
            y = y.map(spell_label, na_action="ignore").astype(object)
    return y, task


def marks_unlabeled(labels: Sequence[object]) -> bool:
    """Return whether −1, among three or more sorted labels, may be scikit-learn's mark for none."""
    return labels[0] == -1 or (len(labels) == 3 and -1 in labels)


def doubt_about_regression(y: pd.Series, name: str) -> str | None:
    """Return a warning if a target that was taken for a quantity looks like numbered classes."""
    labels = sorted(y.dropna().unique())
    is_small = all(label % 1 == 0 and abs(label) < 100 for label in labels)
    if not is_small or len(labels) > min(FEW_CLASSES, y.count() / 2):
        return None
    return (
        f"the target {quote(name)} has only the values {', '.join(map(spell_label, labels))}, and "
        "is taken for a quantity. If they are classes, pass --task classification; if not, "
        "--task regression or, for counts, --loss poisson."
        + " If -1 marks the unlabeled rows, pass --missing -1."
        * bool(marks_unlabeled(labels))
    )


def against_the_rest(y: pd.Series, positive: str) -> tuple[pd.Series, tuple[str, str]]:
    """Return labels that are 1 for one class and 0 for the others, and the names of 0 and 1."""
    labels = {spell_label(label): label for label in sorted(y.dropna().unique())}
    alike = [name for name in labels if loose_spelling(name) == loose_spelling(positive)]
    name = alike[0] if len(alike) == 1 else positive
    if name not in labels:
        raise ValueError(f"positive must be one of {listing(labels)}; got {quote(positive)}.")
    others = [other for other in labels if other != name]
    rest = others[0] if len(others) == 1 else f"not {name}"
    return (y == labels[name]).astype(float).where(y.notna()), (rest, name)


def read_weights(column: Column, labeled: np.ndarray) -> pd.Series:
    """Return the labeled rows' weights, and 1 for the other rows, whose cells may be empty."""
    weights = np.where(labeled, to_numbers(column), 1.0)
    if (gaps := np.isnan(weights)).any():
        raise ValueError(f"{column.where(gaps)}: the row has a label but no weight. Give it one.")
    if (weights < 0).any():
        raise column.fault(weights < 0, "is negative. A weight must be 0 or more.")
    if not weights[labeled].any():
        raise ValueError(f"{column.source}: {quote(column.name)} is 0 in every labeled row.")
    return pd.Series(weights, name=column.name)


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
