"""The labeled rows, cut into folds that each know nothing of their held-out labels."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rwp.data.sample import aligned, as_sample, checked_weights, split_labels
from rwp.data.screening import screen_pool
from rwp.estimators.splitting import LabeledKFold
from rwp.inference.audited import labels_of
from rwp.inference.predictions import distinct, is_for_classes
from rwp.io.learning import Rows, learn_schema
from rwp.io.schema import Categories, Schema
from rwp.io.table import Table
from rwp.losses import Loss


@dataclass(frozen=True)
class Encoder:
    """The features of all rows, and the ``tables`` to learn them from again with fewer labels.

    Which rows are labeled decides which categories are kept, and which gaps are marked.
    """

    schema: Schema
    features: np.ndarray
    tables: Sequence[Table] = ()

    @staticmethod
    def depends_on_labels(schema: Schema) -> bool:
        return any(isinstance(each, Categories) or each.indicator for each in schema.features)

    def encode(self, rows: Rows) -> np.ndarray:
        if not (self.tables and self.depends_on_labels(self.schema)):
            return self.features
        # The columns stay those of the whole table: with rows cut out, a counter looks like data.
        kinds = {each.column: getattr(each, "kind", "category") for each in self.schema.features}
        schema = learn_schema(kinds, self.tables, rows, [], [])
        return np.vstack([schema.encode(table) for table in self.tables])


@dataclass(frozen=True)
class Fold:
    """What models may see of one fold.

    Attributes
    ----------
    train, test : ndarray
        Positions in the user's ``X``. The first include the pool.
    features, test_features : ndarray
    y, weights : ndarray of the length of ``train``
        Classes are numbered from 0. The pool has NaN and 1.
    n_outliers : int
        The rows that were screened out of the pool.
    """

    repeat: int
    train: np.ndarray
    test: np.ndarray
    features: np.ndarray
    test_features: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    n_outliers: int
    seed: int

    @property
    def labeled(self) -> np.ndarray:
        return ~np.isnan(self.y)


@dataclass(frozen=True)
class Labels:
    """The targets, weights and groups of all rows. A row of weight 0 has no target.

    Attributes
    ----------
    y : ndarray of shape (N,)
        Classes are numbered from 0, and the pool has NaN.
    classes : list, or None in regression
    weights : ndarray of shape (N,)
    groups : ndarray of shape (N,), or None
        Each row's group as a number. A row without a group is alone in one.
    """

    y: np.ndarray
    classes: list[Any] | None
    weights: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(cls, X: Any, y: Any, loss: str | Loss, sample_weight: Any, groups: Any) -> "Labels":
        """Check a user's arguments."""
        labels, present = labels_of(X, y), split_labels(aligned(y, X))[0]
        weights, targets, classes = np.ones(len(present)), np.full(len(present), np.nan), None
        if sample_weight is not None:
            weights[present] = checked_weights(aligned(sample_weight, X, "sample_weight"), present)
        labels, rows = labels[weights[present] > 0], present & (weights > 0)
        if is_for_classes(loss):
            classes, targets[rows] = distinct(labels)
            _check_classes(targets[rows])
        else:
            targets[rows] = as_sample(np.ones((len(labels), 1)), labels, classification=False).y
        return cls(targets, classes, weights, None if groups is None else _groups(groups, X, rows))

    @property
    def rows(self) -> np.ndarray:
        """The positions of the rows that are scored."""
        return np.flatnonzero(~np.isnan(self.y))

    def splits(
        self, n_splits: int, n_repeats: int, rng: np.random.Generator
    ) -> list[tuple[int, np.ndarray, np.ndarray, int]]:
        """Return each fold's repeat, training rows, test rows and seed."""
        # The splitter stratifies labels that are text.
        y = self.y if self.classes is None else self.y.astype(str)
        found = []
        for repeat in range(n_repeats):
            splitter = LabeledKFold(n_splits, shuffle=True, random_state=_seed(rng))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The least populated class")
                pairs = [pair for pair in splitter.split(y, y, self.groups) if len(pair[1])]
            found += [(repeat, a[self.weights[a] > 0], b, _seed(rng)) for a, b in pairs]
        return found

    def folds(
        self, splits: Sequence[tuple[int, np.ndarray, np.ndarray, int]], encoder: Encoder
    ) -> Iterator[Fold]:
        """Yield the folds one at a time, since each holds a copy of the pool."""
        for repeat, train, test, seed in splits:
            known = np.zeros(len(self.y), dtype=bool)
            known[train] = ~np.isnan(self.y[train])
            features = encoder.encode(Rows.of(known, self.weights))
            # All models get the pool that the estimators would keep, and so the same units.
            outliers = screen_pool(
                as_sample(features[train], self.y[train], classification=False)
            ).rows
            train = np.delete(train, outliers)
            seen = features[train], features[test], self.y[train], self.weights[train]
            yield Fold(repeat, train, test, *seen, len(outliers), seed)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31 - 1))


def _check_classes(codes: np.ndarray) -> None:
    sizes = np.bincount(codes.astype(int))
    if (sizes > 1).sum() < 2 or 2 * len(sizes) > len(codes):
        raise ValueError(
            f"The {len(codes)} labels have {len(sizes)} classes, of which {(sizes > 1).sum()} have "
            "more than one label, so a held-out row's class would seldom be in training. Label "
            "more rows, merge classes or, if the target is a quantity, use regression."
        )


def _groups(groups: Any, X: Any, scored: np.ndarray) -> np.ndarray:
    given = aligned(groups, X, "groups")
    if np.shape(given) != scored.shape:
        raise ValueError(
            f"groups has shape {np.shape(given)} but X has {len(scored)} rows. Give each row of X "
            "its group; a missing one stands alone."
        )
    known, names = split_labels(given)
    numbers = len(scored) + np.arange(len(scored))
    numbers[known] = pd.factorize(names)[0]
    return numbers
