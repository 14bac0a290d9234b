"""The classes in a target, and their weights."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rwp.data.sample import split_labels
from rwp.io.target import FEW_CLASSES, marks_unlabeled


class Classes(NamedTuple):
    """The sorted classes, and for each row of X its class's position and its weight.

    A position is NaN in the pool. A class whose rows all have weight 0 does not count.
    """

    names: np.ndarray
    positions: np.ndarray
    weights: np.ndarray | None


def find_classes(y: Any, weights: np.ndarray | None, class_weight: Any) -> Classes:
    """Return the classes of ``y``. ``weights`` are checked already, and have one for each row."""
    is_labeled, labels = split_labels(y)
    try:
        names, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError(
            "y mixes text and numbers. Give all labels the same type, and mark unlabeled rows "
            "with NaN or None."
        ) from None
    if class_weight is not None:
        weights = np.ones(len(is_labeled)) if weights is None else weights.copy()
        totals = np.bincount(codes, weights[is_labeled])
        weights[is_labeled] *= _class_factors(class_weight, names.tolist(), totals)[codes]
    if weights is not None:
        counts = np.bincount(codes, weights[is_labeled]) > 0
        names, codes = names[counts], (np.cumsum(counts) - 1)[codes]
    if len(names) > 2:
        _check_several(names, len(labels))
    positions = np.full(len(is_labeled), np.nan)
    positions[is_labeled] = codes
    return Classes(names, positions, weights)


def _class_factors(class_weight: Any, names: list[Any], totals: np.ndarray) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        return share / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping) or not all(
        isinstance(factor, Real) and 0 <= float(factor) < np.inf for factor in class_weight.values()
    ):
        raise ValueError(
            'class_weight must be None, "balanced", or a dict from classes to finite numbers that '
            f"are not negative; got {class_weight!r}."
        )
    # A fold may lack a class, so a key too many is a fault only beside a class without a key.
    unknown = [key for key in class_weight if key not in names]
    if unknown and any(name not in class_weight for name in names):
        raise ValueError(
            f"class_weight has {unknown[0]!r}, which is not among the classes {names[:12]}. Write "
            "its keys as y has them."
        )
    factors = np.array([class_weight.get(name, 1.0) for name in names], dtype=float)
    if len(names) and not factors @ totals > 0:
        raise ValueError("class_weight is zero for every class. Give two a positive weight.")
    return factors


def _check_several(names: np.ndarray, n_labeled: int) -> None:
    """Refuse three or more labels that are unlikely to be meant as classes."""
    if names.dtype.kind == "f" and np.isinf(names).any():
        raise ValueError("y contains infinity. Mark unlabeled rows with NaN or None.")
    if names.dtype.kind == "f" and (names % 1).any():
        raise ValueError(
            f"y has {len(names):,} different values, not all whole, so it looks continuous. Use "
            "regression or, if they are classes, give them as text."
        )
    if isinstance(names[0], str) and not names[0].strip():
        raise ValueError("y contains blank text. Mark unlabeled rows with NaN or None.")
    if marks_unlabeled(names.tolist()):
        raise ValueError(
            f"y has −1 beside {len(names) - 1} other classes. If it means that there is no label, "
            "as in scikit-learn, mark unlabeled rows with NaN or None instead. If it is a class, "
            "give the labels as text."
        )
    if len(names) > max(FEW_CLASSES, n_labeled / 2):
        warnings.warn(
            f"y has {len(names):,} classes in {n_labeled:,} labeled rows, and each takes a fit. "
            "If it is a quantity, use regression.",
            stacklevel=2,
        )
