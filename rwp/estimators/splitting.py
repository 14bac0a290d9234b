"""Joining labeled and unlabeled rows, and splitting them for cross-validation."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.model_selection import (
    BaseCrossValidator,
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.utils import check_consistent_length

from rwp._checks import check_count
from rwp.data.sample import aligned, as_frame, column_names, order_of, split_labels, unmasked
from rwp.io.table import as_pandas
from rwp.io.target import FEW_CLASSES


class LabeledKFold(BaseCrossValidator):
    """K-fold cross-validation of the labeled rows. Every training fold keeps the whole pool.

    Folds are stratified if ``y`` looks like classes: it has two values, is not numeric, or has
    whole numbers that are few or all common. Given ``groups``, a group's labeled rows are tested
    together, and its unlabeled rows then leave the pool.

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

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        if check_count("n_splits", n_splits) < 2:
            raise ValueError(f"n_splits must be at least 2; got {n_splits!r}.")
        if random_state is not None and not shuffle:
            raise ValueError("random_state only seeds the shuffle. Pass shuffle=True as well.")
        self.n_splits, self.shuffle, self.random_state = n_splits, shuffle, random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of each fold's training rows and test rows."""
        if aligned(y, X) is not y:  # The caller will cut both by position.
            raise ValueError("y has its rows in another order than X. Pass y.loc[X.index].")
        present, labels = split_labels(y)
        check_consistent_length(X, present, groups)
        if len(labels) < self.n_splits:
            raise ValueError(
                f"{self.n_splits} folds need as many labeled rows, but y has {len(labels)}. "
                "Label more rows (see `rwp plan` or rwp.forecast_radius), or lower n_splits."
            )
        values, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        classes = len(values) == 2 or labels.dtype.kind not in "iuf"
        if not classes and (values == values.round()).all():
            classes = len(values) <= FEW_CLASSES or sizes.min() >= self.n_splits
        stratify = classes and sizes.max() >= self.n_splits
        # scikit-learn's stacking sets a random_state on any splitter that it is given.
        options = {
            "shuffle": self.shuffle,
            "random_state": self.random_state if self.shuffle else None,
        }
        labeled, rows = np.flatnonzero(present), np.arange(len(present))
        if groups is None:
            splitter = (StratifiedKFold if stratify else KFold)(self.n_splits, **options)
            for test in _test_folds(splitter, codes):
                yield np.delete(rows, labeled[test]), labeled[test]
            return
        known, names = split_labels(aligned(groups, X, "groups"))
        group = len(rows) + rows  # A row without a group is alone in one.
        group[known] = pd.factorize(names)[0]
        if (n_groups := len(np.unique(group[labeled]))) < self.n_splits:
            raise ValueError(
                f"{self.n_splits} folds need as many groups with labels, but there are "
                f"{n_groups}. Lower n_splits."
            )
        splitter = (StratifiedGroupKFold if stratify else GroupKFold)(self.n_splits, **options)
        for test in _test_folds(splitter, codes, group[labeled]):
            yield rows[~np.isin(group, group[labeled[test]])], labeled[test]


def _test_folds(
    splitter: Any, codes: np.ndarray, groups: np.ndarray | None = None
) -> list[np.ndarray]:
    with warnings.catch_warnings():
        if codes.max() > 1:  # The values may be those of a quantity, which need not fill each fold.
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
        return [test for _, test in splitter.split(codes, codes, groups)]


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
    X : ndarray of shape (n + m, d)
        Or a DataFrame of the same library as ``X``, or a sparse matrix if either is one.
    y : ndarray or Series of shape (n + m,)
        Numbers become floats with NaN. Other labels become a Series of a nullable type, which
        scikit-learn's scorers accept, as they do not accept objects.

    Examples
    --------
    >>> add_unlabeled([[0.0], [1.0]], [0, 1], [[0.5]])[1]
    array([ 0.,  1., nan])
    """
    features = _stack(X, X_unlabeled)
    present, labels = split_labels(aligned(y, X))
    n_rows = features.shape[0]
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
        targets = np.full(n_rows, np.nan)
        targets[places] = labels
        return features, targets
    series = pd.Series(labels, index=places, name=getattr(y, "name", None))
    series = series.astype(getattr(y, "dtype", None)) if categorical else series.convert_dtypes()
    return features, series.reindex(range(n_rows))


def _stack(X: Any, pool: Any) -> Any:
    shapes = np.shape(X), np.shape(pool)
    if len(shapes[0]) != 2 or shapes[0][1:] != shapes[1][1:]:
        raise ValueError(
            f"X and X_unlabeled must be tables with the same columns; got shapes {shapes[0]} and "
            f"{shapes[1]}."
        )
    names, given = column_names(X), column_names(pool)
    own, other = (tuple(map(str, getattr(each, "columns", ()))) for each in (X, pool))
    if own and set(own) == set(other):  # Even if they are 0, 1, ...
        names, given = own, other
    order = None if names is None or given is None else order_of(given, names, "X_unlabeled")
    if sparse.issparse(X) or sparse.issparse(pool):
        return sparse.vstack([sparse.csr_array(unmasked(each)) for each in (X, pool)], "csr")
    if (top := as_pandas(X)) is None:
        return np.concatenate([unmasked(X), unmasked(pool)])
    if (bottom := as_pandas(pool)) is None:
        bottom = pd.DataFrame(unmasked(pool))
    bottom = (bottom if order is None else bottom.iloc[:, order]).set_axis(top.columns, axis=1)
    joined = pd.concat([top, bottom], ignore_index=True)
    # pandas forgets that a column is categorical if the two lists of categories differ.
    joined = joined.astype(dict.fromkeys(top.select_dtypes("category"), "category"))
    if isinstance(X, pd.DataFrame):
        return joined
    return nw.from_arrow(joined, backend=nw.get_native_namespace(as_frame(X))).to_native()
