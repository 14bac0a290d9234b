"""Labeled rows and the pool, checked once."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

MAX_FEATURES = 5_000
# For input that is smaller than its numbers: sparse, compressed, or text to be encoded.
MAX_CELLS = 200_000_000
# Squares of numbers outside this range, and products of those, leave double precision.
_SMALLEST, _LARGEST = 1e-60, 1e60


class Origin(NamedTuple):
    """Where a sample's ``rows`` lie in the user's data, and which of those have a label."""

    rows: np.ndarray
    is_labeled: np.ndarray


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
    names : tuple of str, or None if the features have none
    coordinates : ndarray of shape (N, k), or None if costs are measured on ``X``
    weights : ndarray of shape (n,), or None if all are 1
        The labeled rows' weights, as the user gave them. All are positive.
    origin : Origin, or None if no row of the user's was left out
    """

    X: np.ndarray
    labeled: np.ndarray
    y: np.ndarray
    classes: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    coordinates: np.ndarray | None = None
    weights: np.ndarray | None = None
    origin: Origin | None = None

    @cached_property
    def relative_weights(self) -> np.ndarray:
        """The labeled rows' weights, scaled to a mean of 1."""
        if self.weights is None:
            return np.ones(len(self.y))
        weights = self.weights / self.weights.max()
        return weights / weights.mean()

    @cached_property
    def mass(self) -> np.ndarray:
        """The labeled rows' weights, scaled to a sum of 1."""
        return self.relative_weights / len(self.y)

    @cached_property
    def counts(self) -> np.ndarray | None:
        """How often each row of ``X`` counts: by its weight, or once in the pool. None is all 1."""
        if self.weights is None:
            return None
        counts = np.ones(len(self.X))
        counts[self.labeled] = self.weights
        return counts

    @cached_property
    def without_features(self) -> "Sample":
        """The rows and their labels alone, for a result to keep."""
        labels = self.labeled, self.y
        return Sample(np.empty((len(self.X), 0)), *labels, weights=self.weights, origin=self.origin)

    @property
    def user_rows(self) -> np.ndarray:
        """The position of each row of ``X`` in the user's data."""
        return np.arange(len(self.X)) if self.origin is None else self.origin.rows

    @property
    def user_is_labeled(self) -> np.ndarray:
        """Which rows of the user's data have a label, whatever their weight."""
        return ~np.isnan(self.targets()) if self.origin is None else self.origin.is_labeled

    def by_user_label(self, values: np.ndarray) -> np.ndarray:
        """Return ``values`` of the labeled rows for all of the user's, with 0 for absent ones."""
        if self.origin is None:
            return values
        labeled = np.flatnonzero(self.origin.is_labeled)
        spread = np.zeros((len(labeled), *values.shape[1:]), dtype=values.dtype)
        spread[np.searchsorted(labeled, self.origin.rows[self.labeled])] = values
        return spread

    def weighted(self, weights: np.ndarray) -> "Sample":
        """Return the sample with these weights on its labeled rows, less those of weight 0."""
        sample = replace(self, weights=weights)
        if not weights.all():
            sample = sample.take(np.delete(np.arange(len(self.X)), self.labeled[weights == 0]))
        return replace(sample, weights=None) if (weights[weights > 0] == 1).all() else sample

    def with_sampling_weights(self) -> "Sample":
        """Return the sample with weights of mean 1, so that only their ratios can matter."""
        return self if self.weights is None else self.weighted(self.relative_weights)

    @property
    def has_coordinates(self) -> bool:
        return self.coordinates is not None

    @property
    def positions(self) -> np.ndarray:
        """Where the rows lie, for the cost."""
        return self.X if self.coordinates is None else self.coordinates

    def checked(self, coef: Any) -> np.ndarray:
        """Return a user's coefficients in the order of the features."""
        return checked_coef(coef, self.X.shape[1], self.names)

    def take(self, rows: np.ndarray) -> "Sample":
        """Return the sample of these ``rows``, which are sorted."""
        kept = np.isin(self.labeled, rows)
        return replace(
            self,
            X=self.X[rows],
            labeled=np.searchsorted(rows, self.labeled[kept]),
            y=self.y[kept],
            coordinates=None if self.coordinates is None else self.coordinates[rows],
            weights=None if self.weights is None else self.weights[kept],
            origin=Origin(self.user_rows[rows], self.user_is_labeled),
        )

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


def as_sample(
    X: ArrayLike,
    y: ArrayLike,
    *,
    classification: bool,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Sample:
    """Check the user's data, split off the labels, and leave out the rows of weight 0."""
    features, names = as_features(X), column_names(X)
    is_labeled, labels = split_labels(aligned(y, X))
    check_length(len(features), len(is_labeled))
    if len(labels) == 0:
        raise ValueError("y has no labels: every entry is missing. Label at least a few rows.")
    labeled = is_labeled.nonzero()[0]
    if coordinates is not None:
        coordinates = _checked_coordinates(aligned(coordinates, X, "coordinates"), features)
    weights = None
    if sample_weight is not None:
        weights = checked_weights(aligned(sample_weight, X, "sample_weight"), is_labeled)
    if classification:
        classes = _two_classes(labels if weights is None else labels[weights > 0])
        targets = np.where(labels == classes[1], 1.0, -1.0)
    else:
        classes, targets = None, _numeric_targets(labels, labeled)
    sample = Sample(features, labeled, targets, classes, names, coordinates)
    return sample if weights is None else sample.weighted(weights)


def checked_weights(sample_weight: ArrayLike, is_labeled: np.ndarray) -> np.ndarray:
    """Return the labeled rows' weights. The pool's are unused, and may be missing."""
    try:
        weights = np.asarray(unmasked(sample_weight), dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must be numbers ({error}).") from None
    if weights.shape != is_labeled.shape:
        raise ValueError(
            f"sample_weight has shape {weights.shape} but X has {len(is_labeled)} rows. Give one "
            "weight for each row of X; those of unlabeled rows are unused."
        )
    if len(bad := np.flatnonzero(is_labeled & ~(np.isfinite(weights) & (weights >= 0)))):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} in the labeled row {bad[0]}. Give each labeled "
            "row a finite weight that is not negative."
        )
    if not weights[is_labeled].any():
        raise ValueError("sample_weight is zero in every labeled row. Give some a positive weight.")
    weights = weights[is_labeled]
    if weights.max() > _LARGEST or weights[weights > 0].min() < _SMALLEST:
        raise ValueError(
            f"sample_weight runs from {weights[weights > 0].min():.3g} to {weights.max():.3g}, "
            f"outside the supported {_SMALLEST:g} to {_LARGEST:g}. Rescale it, and set weights "
            "that are as good as 0 to 0."
        )
    return weights


def _checked_coordinates(coordinates: ArrayLike, X: np.ndarray) -> np.ndarray:
    try:
        checked = as_features(coordinates)
    except ValueError as error:
        raise ValueError(f"coordinates must be a table of numbers, as X must. {error}") from None
    if len(checked) != len(X):
        raise ValueError(
            f"X has {len(X)} rows but coordinates has {len(checked)}. Give each row of X, labeled "
            "or not, its coordinates."
        )
    _, first, group = np.unique(checked, axis=0, return_index=True, return_inverse=True)
    twins = first[group.ravel()]
    if len(rows := np.flatnonzero((np.abs(X - X[twins]) > 1e-9 * np.ptp(X, axis=0)).any(axis=1))):
        raise ValueError(
            f"Rows {twins[rows[0]]} and {rows[0]} have the same coordinates but other features, so "
            "moves between them would be free. Add the columns that tell them apart to the "
            "coordinates, on a small scale if they should count for little."
        )
    return checked


def check_length(n_rows: int, n_targets: int) -> None:
    """Refuse a target that has not one entry for each row."""
    if n_targets != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but y has length {n_targets}. Give y one entry for each row of "
            "X, with NaN or None for the unlabeled rows."
        )


def as_features(X: ArrayLike) -> np.ndarray:
    """Return ``X`` as a finite C-ordered float matrix."""
    features = as_matrix(X)
    columns = column_names(X) or range(features.shape[1])
    _check_values("X", features, columns, "Correct it; rwp.encode_features fills in gaps.")
    return features


def as_matrix(X: Any) -> np.ndarray:
    """Return ``X`` as a dense C-ordered float matrix, with NaN for missing and masked cells."""
    if hasattr(X, "toarray") and len(X.shape) == 2:
        check_shape(*X.shape)
        X = X.toarray()
    try:
        kinds = {dtype.kind for dtype in X.dtypes} if _has_index(X) and X.ndim == 2 else {"O"}
        values = (
            X.to_numpy(float, na_value=np.nan) if kinds <= set("biuf") else np.asarray(unmasked(X))
        )
        if values.dtype.kind in "cmM":
            raise TypeError(
                f"it holds {'complex numbers' if values.dtype.kind == 'c' else 'times'}"
            )
        features = np.asarray(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X must be a table of numbers ({error}). The estimators and rwp.encode_features take "
            "a DataFrame with text, dates and gaps."
        ) from None
    if features.ndim != 2 or features.size == 0:
        raise ValueError(
            f"X must be 2-D, with at least one row and one column; got shape {features.shape}. "
            "For a single feature use X.reshape(-1, 1)."
        )
    check_shape(0, features.shape[1])
    return features


def unmasked(X: Any) -> Any:
    """Return a masked array with NaN in its masked cells, and anything else as it is."""
    if isinstance(X, list | tuple) and any(map(np.ma.isMaskedArray, X)):
        X = np.ma.stack(X)
    return np.where(np.ma.getmaskarray(X), np.nan, X.data) if np.ma.isMaskedArray(X) else X


def check_shape(n_rows: int, n_features: int) -> None:
    """Refuse a matrix that is too large to build."""
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"There are {n_features:,} features, counting each category of a text column; the "
            f"limit is {MAX_FEATURES:,}. Drop columns, or reduce the dimension first."
        )
    if n_rows * n_features > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows of {n_features:,} features are too many numbers; the limit is "
            f"{MAX_CELLS:,}. Drop columns, or keep a sample of the unlabeled rows."
        )


def as_frame(X: Any) -> Any:
    """Return a data frame of any library as one of Narwhals, and None for anything else."""
    if not hasattr(X, "columns"):
        return None
    import narwhals as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect its rows first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def column_names(X: Any) -> tuple[str, ...] | None:
    """Return a frame's column names. Those of pandas' default, 0, 1, ..., are positions."""
    return _names(getattr(X if _has_index(X) else as_frame(X), "columns", ()))


def _names(labels: Sequence[Any]) -> tuple[str, ...] | None:
    return None if list(labels) == list(range(len(labels))) else tuple(map(str, labels))


def _has_index(data: Any) -> bool:
    return hasattr(data, "iloc")


def aligned(y: Any, X: Any, name: str = "y") -> Any:
    """Return ``y`` in the row order of ``X``, if both have a pandas index."""
    if not (_has_index(X) and _has_index(y)) or len(X) != len(y) or X.index.equals(y.index):
        return y
    # An index of 0, 1, ... may only have been reset, and then it is the positions that agree.
    labeled = all(each.index.is_unique and _names(each.index) for each in (X, y))
    if labeled and (positions := y.index.get_indexer(X.index)).min() >= 0:
        return y.iloc[positions]
    raise ValueError(
        f"The index of {name} differs from that of X. To match rows by index pass "
        f"{name}.loc[X.index]; to match them by position, {name}.to_numpy()."
    )


def checked_coef(coef: Any, d: int, names: Sequence[str] | None = None) -> np.ndarray:
    """Return ``d`` finite coefficients. If they and the features have names, those give the order.

    >>> checked_coef({"b": 2, "a": 1}, 2, ["a", "b"])
    array([1., 2.])
    """
    if isinstance(coef, Mapping):
        if names is None:
            raise ValueError("coef has names but X has none. Pass a DataFrame, or a list as coef.")
        given, coef = tuple(map(str, coef)) or None, list(coef.values())
    elif _has_index(coef) and (coef.ndim == 1 or len(coef) > 1):
        given = _names(coef.index)
    else:
        given = column_names(coef)
    try:
        values = np.atleast_1d(np.squeeze(np.asarray(unmasked(coef), dtype=float)))
    except (TypeError, ValueError):
        raise ValueError(f"coef must be {d} numbers, one per column of X; got {coef!r}.") from None
    if given is not None and names is not None and values.shape == (len(given),):
        values = values[order_of(given, names, "coef")]
    if values.shape != (d,):
        raise ValueError(
            f"coef has shape {values.shape} but X has {d} columns. Give one coefficient per "
            "column, and any intercept through `intercept`."
        )
    if not np.isfinite(values).all():
        raise ValueError("coef contains NaN or infinity. Give finite coefficients.")
    return np.ascontiguousarray(values)


def order_of(given: Sequence[str], names: Sequence[str], what: str) -> list[int]:
    """Return where each of X's column ``names`` stands among those ``given`` by ``what``."""
    if tuple(given) == tuple(names):
        return list(range(len(names)))
    position = {name: j for j, name in enumerate(given)}
    absent, extra = [n for n in names if n not in position], sorted(position.keys() - set(names))
    if absent or extra or not len(position) == len(given) == len(names):
        faults = [f"lacks the columns {absent}"] * bool(absent)
        faults += [f"has {extra}, which X has not"] * bool(extra)
        raise ValueError(
            f"{what} {' and '.join(faults) or 'repeats a name'}. Give it the same columns as X, "
            "each once, or pass an array to match by position."
        )
    return [position[name] for name in names]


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
            remedy = "Take one class against the rest, or fit them all with SSLDROClassifier."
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
    if not largest < np.inf:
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
