"""Labeled rows and the pool, checked once."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_FEATURES = 5_000
# Squares of numbers outside this range, and products of those, leave double precision.
_SMALLEST, _LARGEST = 1e-60, 1e60


@dataclass(frozen=True)
class Sample:
    """All rows, and the labels of those that have one.

    Attributes
    ----------
    X : ndarray of shape (N, d)
    labeled : ndarray of shape (n,)
        Positions of the labeled rows in ``X``, ascending.
    y : ndarray of shape (n,)
        Their targets; −1 and +1 in classification.
    classes : ndarray of shape (2,), or None in regression
        The user's labels for −1 and +1.
    """

    X: np.ndarray
    labeled: np.ndarray
    y: np.ndarray
    classes: np.ndarray | None = None

    @property
    def n_labeled(self) -> int:
        return len(self.labeled)

    @property
    def n_unlabeled(self) -> int:
        return len(self.X) - len(self.labeled)

    def targets(self) -> np.ndarray:
        """Return one target per row of ``X``, with NaN in the pool."""
        targets = np.full(len(self.X), np.nan)
        targets[self.labeled] = self.y
        return targets


def as_sample(X: ArrayLike, y: ArrayLike, *, classification: bool) -> Sample:
    """Check the user's data, and split off the labels."""
    features = as_features(X)
    is_labeled, labels = split_labels(y)
    if len(is_labeled) != len(features):
        raise ValueError(
            f"X has {len(features)} rows but y has length {len(is_labeled)}. Give y one entry for "
            "each row of X, with NaN or None for the unlabeled rows."
        )
    if len(labels) == 0:
        raise ValueError("y has no labels: every entry is missing. Label at least a few rows.")
    labeled = np.flatnonzero(is_labeled)
    if classification:
        classes = _two_classes(labels)
        return Sample(features, labeled, np.where(labels == classes[1], 1.0, -1.0), classes)
    return Sample(features, labeled, _numeric_targets(labels, labeled))


def as_features(X: ArrayLike) -> np.ndarray:
    """Return ``X`` as a finite C-ordered float matrix."""
    if hasattr(X, "toarray"):
        raise ValueError("X is a sparse matrix, which is not supported. Pass X.toarray().")
    try:
        features = np.asarray(X)
        if features.dtype.kind == "c":
            raise TypeError("it holds complex numbers")
        features = np.asarray(features, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X must be a table of numbers ({error}). Encode text columns and fill in missing "
            "values first."
        ) from None
    if features.ndim != 2 or features.size == 0:
        raise ValueError(
            f"X must be 2-D, with at least one row and one column; got shape {features.shape}. "
            "For a single feature use X.reshape(-1, 1)."
        )
    if features.shape[1] > MAX_FEATURES:
        raise ValueError(
            f"X has {features.shape[1]:,} features; the limit is {MAX_FEATURES:,}. Select "
            "features or reduce the dimension first."
        )
    if isinstance(X, np.ma.MaskedArray):
        features = np.where(np.ma.getmaskarray(X), np.nan, features)
    columns = getattr(X, "columns", range(features.shape[1]))
    _check_values("X", features, columns, "Fill in or drop such entries; only y may have gaps.")
    return features


def split_labels(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return which entries of ``y`` are present, and those entries in their natural type."""
    if y is None:
        raise ValueError("y is None. Give y one entry per row, with NaN for the unlabeled rows.")
    # Left to itself, NumPy would turn the NaN in ["a", nan] into the label "nan".
    plain = isinstance(getattr(y, "dtype", None), np.dtype)
    values = np.asarray(y) if plain else np.asarray(y, dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"y must have one entry per row; got shape {values.shape}.")
    if values.dtype == object:
        pandas_missing = getattr(sys.modules.get("pandas"), "NA", None)
        present = np.array(
            [v is not None and v is not pandas_missing and v == v for v in values], dtype=bool
        )
    else:
        present = values != "nan" if values.dtype.kind == "U" else values == values
    if isinstance(y, np.ma.MaskedArray):
        present &= ~np.ma.getmaskarray(y).ravel()
    labels = values[present]
    if labels.dtype == object and not any(isinstance(v, str) for v in labels):
        labels = np.array(labels.tolist())
    return present, labels


def _two_classes(labels: np.ndarray) -> np.ndarray:
    try:
        classes = np.unique(labels)
    except TypeError:
        raise ValueError("y mixes text and numbers. Give all labels the same type.") from None
    shown = ", ".join(map(repr, classes[:5].tolist())) + (", …" if len(classes) > 5 else "")
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("y contains infinity. Mark unlabeled rows with NaN or None.")
    if any(isinstance(label, str) and not label.strip() for label in classes[:1]):
        raise ValueError("y contains blank text. Mark unlabeled rows with NaN or None.")
    if len(classes) == 1:
        raise ValueError(
            f"The labeled rows have only one class ({shown}). Label some rows of the other class."
        )
    if len(classes) > 2:
        if len(classes) == 3 and -1 in classes.tolist():
            remedy = "−1 is an ordinary label here: mark unlabeled rows with NaN or None instead."
        elif classes.dtype.kind == "f" and (classes % 1).any():
            remedy = "The target looks continuous: use regression."
        else:
            remedy = "Merge them into two, or mark unlabeled rows with NaN or None."
        raise ValueError(
            f"Only binary classification is supported. y has {len(classes)} classes ({shown}). "
            + remedy
        )
    return classes


def _numeric_targets(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    try:
        if labels.dtype.kind in "cmM":
            raise TypeError(f"its type is {labels.dtype}")
        targets = labels.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"y must be numeric for regression ({error}). For two classes use the logistic loss."
        ) from None
    _check_values("y", targets, rows, "Mark unlabeled rows with NaN or None.")
    return targets


def _check_values(name: str, values: np.ndarray, names: Any, remedy: str) -> None:
    """Refuse values that cannot be solved with. ``names`` are those along the last axis."""
    largest = max(values.max(), -values.min())
    if not np.isfinite(largest):
        place = np.argwhere(~np.isfinite(values))[0]
        kind = "NaN" if np.isnan(values[tuple(place)]) else "infinity"
        last = names[place[-1]]
        where = f"row {place[0]}, column {last}" if len(place) == 2 else f"row {last}"
        raise ValueError(f"{name} contains {kind}, first at {where}. {remedy}")
    if largest > _LARGEST or 0 < largest < _SMALLEST:
        raise ValueError(
            f"The largest entry of {name} has size {largest:.3g}, outside the supported "
            f"{_SMALLEST:g} to {_LARGEST:g}. Rescale {name}."
        )
