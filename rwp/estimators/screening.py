"""Unlabeled rows that would mislead a rule for prediction."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from rwp.problems.results import FitResult
from rwp.transport.sample import Sample

_GAP = 5
_MOST = 0.05  # Of the rows.


def wild_cells(sample: Sample) -> np.ndarray:
    """Return the (row, column) of unlabeled values that a wide gap parts from all the others.

    Such a value, often a code like −999, sets its column's scale and so shrinks its coefficient.
    Columns that are mostly one value, and values as far out as a labeled one, do not count.
    """
    cells = [np.empty((0, 2), dtype=np.intp)]
    most = int(_MOST * len(sample.X))
    for column, values in enumerate(sample.X.T if most else ()):
        low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
        if low == high:
            continue
        distances = np.abs(values - middle)
        farthest = np.sort(np.partition(distances, -most - 1)[-most - 1 :])
        inner = np.maximum(farthest[:-1], distances[sample.labeled].max())
        # The heavier a column's own tail, the wider the gaps that it has by nature.
        widest = np.maximum(_GAP, 2 * inner / (high - low))
        if len(gaps := np.flatnonzero(farthest[1:] > widest * inner)):
            rows = np.flatnonzero(distances >= farthest[gaps[0] + 1])
            cells.append(np.column_stack([rows, np.full(len(rows), column)]))
    return np.concatenate(cells)


def without_rows(sample: Sample, rows: np.ndarray) -> Sample:
    """Return the sample less these unlabeled rows, which are sorted."""
    labeled = sample.labeled - np.searchsorted(rows, sample.labeled)
    return replace(sample, X=np.delete(sample.X, rows, axis=0), labeled=labeled)


def on_all_rows(fit: FitResult, rows: np.ndarray) -> FitResult:
    """Return a fit made `without_rows`, with its plan's columns numbered as the user's rows."""
    if fit.plan is None:
        return fit
    n, total = fit.plan.shape[0], fit.plan.shape[1] + len(rows)
    columns = np.delete(np.arange(total), rows)[fit.plan.indices]
    return replace(fit, plan=csr_array((fit.plan.data, columns, fit.plan.indptr), (n, total)))
