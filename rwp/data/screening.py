"""Leave out unlabeled rows that hold an outlier, such as a code for a missing value.

One −999 sets its column's scale, which shrinks the coefficient to nothing, and no label is there
to object. Labeled rows are the user's evidence, so they always stay, and they vouch for every
value that is as far out as theirs. A weighted row counts as that many rows.
"""

from typing import NamedTuple

import numpy as np

from rwp.data.sample import Sample
from rwp.data.units import median

# A gap is a ratio of distances from the centre. A value in _HEAP of all rows needs a smaller one.
_GAP, _CODE_GAP, _HEAP = 5, 2, 0.05
# Fewer values than this show no pattern.
_ENOUGH = 10


class Screened(NamedTuple):
    """The sample that remains, the user's numbers of the rows left out, and a warning."""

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
    names, numbers = sample.names, sample.user_rows
    labels = [int(column) if names is None else str(names[column]) for column in columns]
    places = [
        f"row {numbers[row]} (counting from 0) has {sample.X[row, column]:g} in column {label!r}"
        for (row, column), label in zip(cells[first], labels, strict=True)
    ]
    others = ", ".join(map(repr, labels[1:6])) + ", …" * (len(labels) > 6)
    warning = (
        f"Left {len(rows):,} of the {sample.n_unlabeled:,} unlabeled rows out of the pool, for "
        f"values far beyond all others: {places[0]}"
        + f", and there are more in {others}" * bool(others)
        + ". If that is a code for a missing value, correct it."
    )
    return Screened(sample.take(np.delete(np.arange(len(sample.X)), rows)), numbers[rows], warning)


def outlying_cells(sample: Sample) -> np.ndarray:
    """Return the (row, column) of unlabeled values that a wide gap parts from all the others."""
    cells = [np.empty((0, 2), dtype=np.intp)]
    labeled = sample.X[sample.labeled]
    low, high = labeled.min(axis=0), labeled.max(axis=0)
    # Wherever the centre lies, no gap counts within a third of the labels' range past its ends.
    excess = np.maximum(sample.X.max(axis=0) - high, low - sample.X.min(axis=0))
    for column in np.flatnonzero((excess > 0.3 * (high - low)) & (high > low)):
        rows = np.flatnonzero(_outliers(sample.X[:, column], sample))
        cells.append(np.column_stack([rows, np.full(len(rows), column)]))
    return np.concatenate(cells)


def _outliers(values: np.ndarray, sample: Sample) -> np.ndarray:
    """Return which values of a column lie beyond a gap, on either side."""
    # The labels give the centre, since a code may fill most of the pool.
    center = median(values[sample.labeled], sample.weights, upper=True)
    deviations = values - center
    deviations[np.abs(deviations) <= 8 * np.finfo(float).eps * abs(center)] = 0.0
    reach = np.abs(deviations[sample.labeled]).max()
    if reach == 0:  # The labels give this column no coefficient to harm.
        return np.zeros(len(values), dtype=bool)
    # The sides are judged apart, or a long upper tail would hide −999 below a positive column.
    above, below = (_beyond_gap(side, sample, reach) for side in (deviations, -deviations))
    return above | below


def _beyond_gap(deviations: np.ndarray, sample: Sample, reach: float) -> np.ndarray:
    """Return which deviations lie above the first gap that the column's tail does not explain."""
    sizes, farthest = np.abs(deviations), deviations[sample.labeled].max()
    if deviations.max() <= max(_CODE_GAP * farthest, reach):
        return np.zeros(len(deviations), dtype=bool)
    weights = np.ones(len(sizes)) if sample.counts is None else sample.counts
    near = (sizes > 0) & (sizes <= reach)
    vouched = farthest
    if 2 * weights @ (near & (sizes <= farthest)) <= weights @ near:  # Else the median is no more.
        vouched = max(farthest, median(sizes[near], weights[near]))
    values, counts = np.unique(deviations[deviations > vouched], return_counts=True)
    inner = np.append(vouched, values[:-1])
    for k in np.flatnonzero(values > np.maximum(_CODE_GAP * inner, reach)):
        rest = sizes < values[k]
        # Values that make most of the pool are the pool, unless they are one code.
        varied = counts[k:].sum() - counts[k:].max()
        if weights[rest].sum() < _ENOUGH or 2 * varied >= sample.n_unlabeled:
            continue
        # No tail ends in a heap of equal values, though a column of a few levels may.
        heap = counts[k] >= max(_ENOUGH, _HEAP * weights.sum())
        if (heap and len(np.unique(sizes[rest])) >= _ENOUGH) or (
            values[k] / inner[k] > _natural_gap(sizes[rest], weights[rest], inner[k])
        ):
            return deviations > inner[k]
    return np.zeros(len(deviations), dtype=bool)


def _natural_gap(sizes: np.ndarray, weights: np.ndarray, end: float) -> float:
    """Return the ratio by which the next value may pass the ``end`` of such deviations."""
    nonzero, count = sizes > 0, weights @ (sizes > 0)
    # A heavy tail has wide gaps: up to the ratio of its end to its middle.
    ratio = end / median(sizes[nonzero], weights[nonzero])
    indicator = count >= _ENOUGH and np.ptp(sizes[nonzero]) == 0
    if 2 * count < weights.sum() and not indicator:
        ratio *= _GAP**2  # A column that is mostly one value shows little of its tail.
    return max(_GAP, ratio)
