"""The medians of many columns at once, which fill the gaps of new rows."""

import numpy as np

from rwp._search.compiled import kernel

# Blocks of this many cells stay in the cache. Less than one is not worth compiling for.
_BLOCK = 2**16


def column_medians(X: np.ndarray) -> np.ndarray:
    """Return each column's median, or NaN if its sum is not finite."""
    with np.errstate(all="ignore"):
        is_finite = np.isfinite(np.ones(len(X)) @ X)
        if X.size <= _BLOCK:
            return np.where(is_finite, np.median(X, axis=0), np.nan)
    medians, spare, step = np.empty(X.shape[1]), np.empty(len(X)), max(_BLOCK // len(X), 1)
    for start in range(0, len(medians), step):
        _row_medians(X[:, start : start + step].T.copy(), spare, medians[start : start + step])
    return np.where(is_finite, medians, np.nan)


@kernel
def _row_medians(rows: np.ndarray, spare: np.ndarray, medians: np.ndarray) -> None:
    """Quickselect, without branches in its passes. It overwrites ``rows``.

    NumPy's partition is several times slower, and far slower still where most values are equal.
    """
    n, state = rows.shape[1], 1
    for row in range(len(rows)):
        values, greater, size, rank, below = rows[row], spare, n, n // 2, -np.inf
        while True:
            state = state * 48271 % 2147483647  # So that no order of the rows is a bad one.
            first, second = values[state % size], values[(state + size // 3) % size]
            third = values[(state + 2 * size // 3) % size]
            pivot = max(min(first, second), min(max(first, second), third))
            n_less = n_greater = np.uint64(0)
            for i in range(size):
                value = values[i]
                values[n_less] = greater[n_greater] = value
                n_less += np.uint64(value < pivot)
                n_greater += np.uint64(value > pivot)
            less, not_greater = np.int64(n_less), size - np.int64(n_greater)
            if rank < less:
                size = less
            elif rank >= not_greater:
                values, greater, below = greater, values, pivot
                size, rank = size - not_greater, rank - not_greater
            else:
                break
        if n % 2 or rank > less:
            below = pivot
        else:
            for i in range(less):
                below = max(below, values[i])
        medians[row] = (below + pivot) / 2
