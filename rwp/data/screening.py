"""Leave out unlabeled rows that hold an outlier, such as a code for a missing value.

One −999 sets its column's scale, which shrinks the coefficient to nothing, and no label is there
to object. Labeled rows are the user's evidence, so they always stay, and they vouch for every
value that is as far out as theirs.
"""

from typing import NamedTuple

import numpy as np

from rwp.data.sample import Sample

# A gap is a ratio of distances from the centre. A value in _HEAP of all rows needs a smaller one.
_GAP, _CODE_GAP, _HEAP = 5, 2, 0.05
# Fewer values than this show no pattern.
_ENOUGH = 10


class Screened(NamedTuple):
    """The sample that remains, the positions of the rows left out, and what to tell the user."""

    sample: Sample
    rows: np.ndarray
    warning: str | None


def screen_pool(sample: Sample) -> Screened:
    """Leave out the rows of `outlying_cells`.

    >>> X = np.append(np.arange(20.0), -999)[:, None]
    >>> screen_pool(Sample(X, np.arange(5), np.ones(5))).rows.tolist()
    [20]
    """
    cells = outlying_cells(sample)
    rows = np.unique(cells[:, 0])
    if not len(rows):
        return Screened(sample, rows, None)
    columns, first = np.unique(cells[:, 1], return_index=True)
    names = sample.names
    labels = [int(column) if names is None else str(names[column]) for column in columns]
    places = [
        f"row {row} (counting from 0) has {sample.X[row, column]:g} in column {label!r}"
        for (row, column), label in zip(cells[first], labels, strict=True)
    ]
    others = ", ".join(map(repr, labels[1:6])) + ", …" * (len(labels) > 6)
    warning = (
        f"Left {len(rows):,} of the {sample.n_unlabeled:,} unlabeled rows out of the pool, for "
        f"values far beyond all others: {places[0]}"
        + f", and there are more in {others}" * bool(others)
        + ". If that is a code for a missing value, correct it."
    )
    return Screened(sample.take(np.delete(np.arange(len(sample.X)), rows)), rows, warning)


def outlying_cells(sample: Sample) -> np.ndarray:
    """Return the (row, column) of unlabeled values that a wide gap parts from all the others."""
    cells = [np.empty((0, 2), dtype=np.intp)]
    for column, values in enumerate(sample.X.T if sample.n_unlabeled else ()):
        rows = np.flatnonzero(_outliers(values, sample.labeled))
        cells.append(np.column_stack([rows, np.full(len(rows), column)]))
    return np.concatenate(cells)


def _outliers(values: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Return which values of a column lie beyond a gap, on either side."""
    # The labels give the centre, since a code may fill most of the pool.
    center = np.sort(values[labeled])[len(labeled) // 2]
    deviations = values - center
    deviations[np.abs(deviations) <= 8 * np.finfo(float).eps * abs(center)] = 0.0
    reach = np.abs(deviations[labeled]).max()
    if reach == 0:  # The labels give this column no coefficient to harm.
        return np.zeros(len(values), dtype=bool)
    # The sides are judged apart, or a long upper tail would hide −999 below a positive column.
    above, below = (_beyond_gap(side, labeled, reach) for side in (deviations, -deviations))
    return above | below


def _beyond_gap(deviations: np.ndarray, labeled: np.ndarray, reach: float) -> np.ndarray:
    """Return which deviations lie above the first gap that the column's tail does not explain."""
    sizes = np.abs(deviations)
    vouched = max(deviations[labeled].max(), np.median(sizes[(sizes > 0) & (sizes <= reach)]))
    values, counts = np.unique(deviations[deviations > vouched], return_counts=True)
    inner = np.append(vouched, values[:-1])
    for k in np.flatnonzero(values > np.maximum(_CODE_GAP * inner, reach)):
        rest = sizes[sizes < values[k]]
        # Values that make most of the pool are the pool, unless they are one code.
        varied = counts[k:].sum() - counts[k:].max()
        if len(rest) < _ENOUGH or 2 * varied >= len(deviations) - len(labeled):
            continue
        # No tail ends in a heap of equal values, though a column of a few levels may.
        heap = counts[k] >= max(_ENOUGH, _HEAP * len(deviations))
        if (heap and len(np.unique(rest)) >= _ENOUGH) or (
            values[k] / inner[k] > _natural_gap(rest, inner[k])
        ):
            return deviations > inner[k]
    return np.zeros(len(deviations), dtype=bool)


def _natural_gap(sizes: np.ndarray, end: float) -> float:
    """Return the ratio by which the next value may pass the ``end`` of such deviations."""
    nonzero = sizes[sizes > 0]
    # A heavy tail has wide gaps: up to the ratio of its end to its middle.
    ratio = end / np.median(nonzero)
    indicator = len(nonzero) >= _ENOUGH and np.ptp(nonzero) == 0
    if 2 * len(nonzero) < len(sizes) and not indicator:
        ratio *= _GAP**2  # A column that is mostly one value shows little of its tail.
    return max(_GAP, ratio)
