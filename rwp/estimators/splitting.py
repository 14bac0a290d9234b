"""Joining labeled and unlabeled rows, and splitting them for cross-validation."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, KFold, StratifiedKFold
from sklearn.utils import check_consistent_length

from rwp.transport.checks import check_count
from rwp.transport.sample import split_labels


class LabeledKFold(BaseCrossValidator):
    """K-fold cross-validation of the labeled rows. Every training fold keeps the whole pool.

    Folds are stratified if ``y`` has two distinct labels, or is not numeric.

    Parameters
    ----------
    n_splits : int
    shuffle : bool
        Whether to shuffle the labeled rows first.
    random_state : int or RandomState, optional
        Seeds the shuffle.

    Examples
    --------
    >>> y = [1.0, 2.0, None, 3.0, 4.0]
    >>> [(train.tolist(), test.tolist()) for train, test in LabeledKFold(2).split(y, y)]
    [([2, 3, 4], [0, 1]), ([0, 1, 2], [3, 4])]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        if check_count("n_splits", n_splits) < 2:
            raise ValueError(f"n_splits must be at least 2; got {n_splits!r}.")
        self.n_splits, self.shuffle, self.random_state = n_splits, shuffle, random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of each fold's training rows and test rows."""
        present, labels = split_labels(y)
        check_consistent_length(X, present)
        if len(labels) < self.n_splits:
            raise ValueError(
                f"{self.n_splits} folds need as many labeled rows, but y has {len(labels)}. "
                "Label more rows, or lower n_splits."
            )
        codes = np.unique(labels, return_inverse=True)[1]
        classes = codes.max() == 1 or labels.dtype.kind not in "iuf"
        folds = StratifiedKFold if classes and np.bincount(codes).max() >= self.n_splits else KFold
        splitter = folds(self.n_splits, shuffle=self.shuffle, random_state=self.random_state)
        labeled, rows = np.flatnonzero(present), np.arange(len(present))
        for _, test in splitter.split(codes, codes):
            yield np.delete(rows, labeled[test]), labeled[test]


def add_unlabeled(X: ArrayLike, y: ArrayLike, X_unlabeled: ArrayLike) -> tuple[Any, Any]:
    """Append unlabeled rows to ``X``, and missing labels to ``y``.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n, d)
    y : array-like of shape (n,)
    X_unlabeled : array-like or DataFrame of shape (m, d)
        Between two DataFrames, columns are matched by name.

    Returns
    -------
    X : ndarray, or DataFrame if ``X`` is one, of shape (n + m, d)
    y : ndarray or Series of shape (n + m,)
        Numbers become floats with NaN. Other labels become a Series of a nullable type, which
        scikit-learn's scorers accept, as they do not accept objects.

    Examples
    --------
    >>> add_unlabeled([[0.0], [1.0]], [0, 1], [[0.5]])[1]
    array([ 0.,  1., nan])
    """
    features = _stack(X, X_unlabeled)
    present, labels = split_labels(y)
    if len(present) != np.shape(X)[0]:
        raise ValueError(
            f"X has {np.shape(X)[0]} rows but y has length {len(present)}. Give one label for each "
            "row of X, and none for X_unlabeled."
        )
    places = np.flatnonzero(present)
    categorical = getattr(getattr(y, "dtype", None), "name", "") == "category"
    # Past 2⁵³ a float would merge neighbouring integers.
    exact = labels.dtype.kind == "f" or (labels.dtype.kind in "iu" and (abs(labels) < 2**53).all())
    if exact and not categorical:
        targets = np.full(len(features), np.nan)
        targets[places] = labels
        return features, targets
    import pandas as pd

    series = pd.Series(labels, index=places, name=getattr(y, "name", None))
    series = series.astype(getattr(y, "dtype", None)) if categorical else series.convert_dtypes()
    return features, series.reindex(range(len(features)))


def _stack(X: Any, pool: Any) -> Any:
    if hasattr(X, "toarray") or hasattr(pool, "toarray"):
        raise ValueError("Sparse matrices are not supported. Convert them with .toarray().")
    shapes = np.shape(X), np.shape(pool)
    if len(shapes[0]) != 2 or shapes[0][1:] != shapes[1][1:]:
        raise ValueError(
            f"X and X_unlabeled must be tables with the same columns; got shapes {shapes[0]} and "
            f"{shapes[1]}."
        )
    pd = sys.modules.get("pandas")
    if pd is None or not isinstance(X, pd.DataFrame):
        return np.concatenate([X, pool])
    if not isinstance(pool, pd.DataFrame):
        pool = pd.DataFrame(pool, columns=X.columns)
    if absent := [name for name in X.columns if name not in pool.columns]:
        raise ValueError(f"X_unlabeled lacks the columns {absent}. Give it the columns of X.")
    return pd.concat([X, pool], ignore_index=True)
