"""Decide what each column is, and learn its fill or its categories from all rows.

Of the target, only which rows are labeled counts, and how often, never the labels.
"""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rwp.data.sample import (
    aligned,
    as_matrix,
    check_length,
    check_shape,
    column_names,
    split_labels,
)
from rwp.data.units import median
from rwp.io.column import Column
from rwp.io.conversion import conversion_notes, date_order, to_numbers
from rwp.io.medians import column_medians
from rwp.io.schema import Categories, Quantity, Schema, frame_table, holds_numbers
from rwp.io.spelling import ALSO_VALUES, loose_spelling, one_spelling
from rwp.io.table import Table, as_pandas
from rwp.io.wording import count, gathering, listing, quote, refuse

MAX_CATEGORIES = 100
RARE_SHARE = 0.01
# With fewer labeled rows than this, a 0/1 feature's coefficient only repeats their noise.
FEW_LABELS = 3
_IDENTIFIER = re.compile(
    # What pandas, R and Spark call a row index when they save it.
    r"(?i:|unnamed: ?\d+(\.\d+)?|__index_level_\d+__|index|level_0|\.\.\.1|row\.?names"
    # What people call one: id, patient_id, PassengerId.
    r"|idx|#|uuid|(.*[\W_])?id)|.*[a-z]I[dD]"
)


class Rows(NamedTuple):
    """Which rows are labeled, and how often each counts. None is once."""

    labeled: np.ndarray
    counts: np.ndarray | None = None

    @classmethod
    def of(cls, labeled: np.ndarray, weights: np.ndarray | None) -> Self:
        """Take whole weights for repeats. Others have no unit, so a row then counts once."""
        if weights is None:
            return cls(labeled)
        counts = np.where(labeled, weights, 1.0)
        counts = np.sign(counts) if (counts % 1).any() else counts
        return cls(labeled, None if (counts == 1).all() else counts)

    @property
    def labels(self) -> np.ndarray:
        """How many labels each row stands for."""
        return self.labeled * (1.0 if self.counts is None else self.counts)


def choose_columns(
    table: Table,
    notes: list[str],
    problems: list[str],
    *,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
) -> dict[str, str]:
    """Return the kind of each column that is a feature. Add to ``notes`` and ``problems``."""
    dropped, kept, as_text = ({table[n].name for n in each} for each in (drop, keep, categorical))
    kinds = {}
    for column in (column for column in table.columns if column.name not in dropped):
        name, quoted = column.name, quote(column.name)
        with gathering(problems):
            asked = name in kept | as_text
            if column.kind == "empty":
                notes += [f"Left out column {quoted}, which has no values."] * bool(name)
            elif not asked and (name in table.index_names or _is_identifier(column)):
                which = f"column {quoted}" if name else "the unnamed first column"
                remedy = column.advice(f"; --keep {quoted} uses it", "")
                notes.append(f"Left out {which} as an identifier{remedy}.")
            elif not asked and column.kind == "category" and _hardly_repeats(column):
                remedy = column.advice(f"; --categorical {quoted} uses it", "")
                notes.append(f"Left out column {quoted}, whose texts hardly repeat{remedy}.")
            else:
                kinds[name] = "category" if name in as_text else column.kind
    return kinds


def _is_identifier(column: Column) -> bool:
    if _IDENTIFIER.fullmatch(column.name):
        # Idaho's 0/1 column is state_ID.
        return not all(loose_spelling(str(v)) in ("0", "1", "") for v in column.values.dropna())
    if column.kind != "number" or column.unit or not column.has_number.all():
        return False
    values = to_numbers(column)
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _hardly_repeats(column: Column) -> bool:
    present = ~np.array(list(map(column.is_marker, column.text.categories)))
    return present.sum() > max(5, present[column.text.codes].sum() / 2)


def learn_schema(
    kinds: Mapping[str, str],
    tables: Sequence[Table],
    rows: Rows,
    notes: list[str],
    problems: list[str],
) -> Schema:
    """Return the schema for the rows of all ``tables``, or refuse with all ``problems``."""
    features: list[Quantity | Categories] = []
    selected = [table.select(list(kinds)) for table in tables]
    for (name, kind), *columns in zip(kinds.items(), *selected, strict=True):
        with gathering(problems):
            if kind != "category":
                features.append(_quantity(name, kind, columns, rows, notes))
            elif feature := _categories(name, columns, rows, notes):
                features.append(feature)
    refuse(problems)
    if not features:
        raise ValueError(" ".join([f"{tables[0].source} has no feature columns.", *notes]))
    schema = Schema(tuple(features), missing=tables[0].columns[0].form.missing)
    check_shape(len(rows.labeled), len(schema.names))  # Encoding can take 100 times the memory.
    return schema


def _quantity(
    name: str, kind: str, columns: Sequence[Column], rows: Rows, notes: list[str]
) -> Quantity:
    first, quoted = columns[0], quote(name)
    feature = Quantity(name, kind)
    if kind == "number":
        feature = replace(feature, unit=first.unit)
    elif kind == "date":
        feature = replace(feature, date_order=date_order(first))
    remedy = first.advice(
        f"If it means missing, name it with --missing. For categories pass --categorical {quoted}; "
        f"to leave the column out, --drop {quoted}.",
        "Or give the column a categorical type, or drop it.",
    )
    values = np.concatenate([feature.values(column, remedy) for column in columns])
    notes += conversion_notes(first, kind)
    markers = sorted({word for each in columns if kind == "number" for word in each.markers})
    return _with_fill(feature, values, rows, notes, markers)


def _with_fill(
    feature: Quantity,
    values: np.ndarray,
    rows: Rows,
    notes: list[str],
    markers: Sequence[str] = (),
) -> Quantity:
    gaps, known, labels, counts = np.isnan(values), np.isfinite(values), rows.labels, rows.counts
    marked = min(labels @ gaps, labels @ ~gaps) >= FEW_LABELS
    if counts is not None:
        known &= counts > 0
        counts = counts[known]
    fill = median(values[known], counts) if known.any() else 0.0
    feature = replace(feature, fill=fill, indicator=bool(marked))
    if gaps.any():
        notes.append(feature.filled(int(gaps.sum()), markers))
    return feature


def commonest(text: pd.Categorical) -> list[str]:
    """Return the different texts, the most frequent first."""
    return list(text.categories[np.argsort(-np.bincount(text.codes), kind="stable")])


def _categories(
    name: str, columns: Sequence[Column], counted: Rows, notes: list[str]
) -> Categories | None:
    first, quoted = columns[0], quote(name)
    text = pd.api.types.union_categoricals([column.text for column in columns])
    markers = [word for word in text.categories if first.is_marker(word)]
    # Where a column has another way to say missing, NA may be North America. Kept apart it does no
    # harm, and as the only way it is a category of its own under either name.
    apart = sorted(ALSO_VALUES.intersection(markers)) if len(markers) > 1 else []
    spellings = one_spelling(word for word in commonest(text) if word not in markers)
    words = pd.Index(
        [word if word in apart else spellings.get(word, "") for word in text.categories]
    )
    rows, labels = (
        pd.Series(np.bincount(text.codes, counts, len(words)), words).groupby(level=0).sum()
        for counts in (counted.counts, counted.labels)
    )
    common = rows.index[(rows >= RARE_SHARE * rows.sum()) | (labels >= FEW_LABELS)]
    ranked = sorted(common, key=lambda word: (-labels[word], -rows[word]))
    kept = sorted(ranked[:MAX_CATEGORIES])
    rare = list(rows.index.difference(kept))
    if not kept:
        notes.append(f"Left out column {quoted}, whose values are all rare.")
        return None
    if len(rare) == 1:  # There is nothing to pool it with.
        kept, rare = sorted(kept + rare), []
    shares = None if rare else tuple((rows[kept] / rows[kept].sum()).tolist())
    feature = Categories(name, tuple(kept), bool(rare), shares)

    pooling = f", with {len(rare):,} rare values pooled" * bool(rare)
    notes.append(
        f"Encoded the text in {quoted} as {count(len(feature.names), '0/1 feature')}{pooling}."
    )
    if "" in kept:
        spelt = [word for word in markers if word and word not in apart]
        remedy = first.advice("; --not-missing makes it an ordinary value", "") * bool(
            ALSO_VALUES.intersection(spelt)
        )
        written = f" (written {listing(spelt, 3)})" * bool(spelt)
        notes.append(f"In {quoted}, missing{written} is a category of its own{remedy}.")
    if apart := [word for word in apart if word in kept]:
        remedy = first.advice("; if it means missing, name it with --missing", "")
        notes.append(f"In {quoted}, took {listing(apart)} for a real value{remedy}.")
    if other := [word for word, usual in spellings.items() if word != usual and usual in kept]:
        more = f", and {len(other) - 1} more likewise" * (len(other) > 1)
        notes.append(
            f"In {quoted}, counted {quote(other[0])} as {quote(spellings[other[0]])}{more}."
        )
    return feature


def learn_features(
    X: Any, y: Any = None, weights: np.ndarray | None = None
) -> tuple[Schema, np.ndarray, list[str]]:
    """Return the schema of a frame or an array, its features, and notes on what was done."""
    frame, given, notes = as_pandas(X), column_names(X), list[str]()
    if frame is None:
        X = as_matrix(X)
    elif holds_numbers(frame):
        X = _without_identifiers(frame, notes)
        given, X = given and tuple(map(str, X.columns.tolist())), as_matrix(X)
    n_rows, width = np.shape(X)
    labeled = np.ones(n_rows, dtype=bool) if y is None else split_labels(aligned(y, frame))[0]
    check_length(n_rows, len(labeled))
    names, rows = given or [f"x{j}" for j in range(width)], Rows.of(labeled, weights)
    if isinstance(X, np.ndarray):
        fills = column_medians(X) if rows.counts is None else np.full(width, np.nan)
        features = tuple(
            Quantity(name, "number", fill)
            if fill == fill
            else _with_fill(Quantity(name), X[:, j], rows, notes)
            for j, (name, fill) in enumerate(zip(names, fills.tolist(), strict=True))
        )
        schema = Schema(features, named=given is not None)
        return schema, schema.encode(X) if np.isnan(fills).any() else X, notes
    table, problems = frame_table(frame, given), list[str]()
    kinds = choose_columns(table, notes, problems)
    schema = learn_schema(kinds, [table], rows, notes, problems)
    return schema, schema.encode(table), notes


def _without_identifiers(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out the integers that are named as identifiers. Floats may be encoded already."""
    left_out = [
        name
        for j, (name, dtype) in enumerate(zip(frame.columns.tolist(), frame.dtypes, strict=True))
        if dtype.kind in "iu"
        and _IDENTIFIER.fullmatch(str(name))
        and not frame.iloc[:, j].dropna().isin([0, 1]).all()
    ]
    if not 0 < len(left_out) < frame.shape[1]:
        return frame
    notes += [
        f"Left out column {quote(str(name))} as an identifier; as floats it is a feature."
        for name in left_out
    ]
    # Of a frame of numbers, callers expect a coefficient for each column.
    warnings.warn(" ".join(notes), UserWarning, stacklevel=2)
    return frame.drop(columns=left_out)


def encode_features(X: Any, y: Any = None) -> pd.DataFrame:
    """Return a raw frame as the numbers that the estimators and the commands would fit.

    Use it before the functions, such as `select_radius`, which take only numbers.

    Parameters
    ----------
    X : DataFrame of pandas or Polars, or array-like of shape (N, d)
    y : array-like of shape (N,), optional
        Which rows are labeled decides which categories are rare, and which gaps get a 0/1 feature.

    Returns
    -------
    DataFrame of pandas
        Its ``attrs["notes"]`` say what was done.

    Examples
    --------
    >>> encode_features(pd.DataFrame({"age": [30, None, 50], "home": ["own", "rent", "own"]}))
        age  home=rent
    0  30.0        0.0
    1  40.0        1.0
    2  50.0        0.0
    """
    schema, features, notes = learn_features(X, y)
    encoded = pd.DataFrame(features, X.index if isinstance(X, pd.DataFrame) else None, schema.names)
    encoded.attrs["notes"] = notes
    return encoded
