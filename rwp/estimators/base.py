"""What all the estimators share: checking features, predicting and scoring."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rwp.data.sample import (
    Sample,
    aligned,
    as_sample,
    check_length,
    checked_weights,
    column_names,
    split_labels,
    unmasked,
)
from rwp.estimators.classes import find_classes
from rwp.io.learning import learn_features
from rwp.io.links import class_probabilities, likeliest
from rwp.io.schema import Schema


def checked_sample(
    estimator: Any,
    X: ArrayLike,
    y: Any,
    *,
    classification: bool,
    coordinates: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    reset: bool = True,
) -> Sample:
    """Return the `checked_features` with their labels and weights.

    With three or more classes, a label is its position among the sample's ``classes``.
    """
    y, weights, classes = aligned(y, X), aligned(sample_weight, X, "sample_weight"), None
    X, is_labeled = _validated(estimator, X, reset=reset), split_labels(y)[0]
    check_length(np.shape(X)[0], len(is_labeled))
    if weights is not None and is_labeled.any():
        labeled_weights, weights = checked_weights(weights, is_labeled), np.ones(len(is_labeled))
        weights[is_labeled] = labeled_weights
    features = _features(estimator, X, y, weights, reset=reset)
    if classification and is_labeled.any():
        names, positions, weights = find_classes(y, weights, class_weight)
        if len(names) > 2:
            y, classes = positions, names
    sample = as_sample(
        features,
        y,
        classification=classification and classes is None,
        coordinates=aligned(coordinates, X, "coordinates"),
        sample_weight=weights,
    )
    return replace(
        sample,
        classes=sample.classes if classes is None else classes,
        names=tuple(estimator.schema_.names) if estimator.schema_.named else None,
    )


def checked_features(estimator: Any, X: ArrayLike, y: Any = None, *, reset: bool) -> np.ndarray:
    """Return the features of ``X``. With ``reset``, first learn how its columns become features."""
    return _features(estimator, _validated(estimator, X, reset=reset), y, None, reset=reset)


def _features(
    estimator: Any, X: Any, y: Any, weights: np.ndarray | None, *, reset: bool
) -> np.ndarray:
    if not reset:
        return estimator.schema_.encode(X)
    estimator.schema_, features, notes = learn_features(X, y, weights)
    estimator.notes_ = tuple(notes)
    return features


def _validated(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """Follow scikit-learn's conventions, except that names are matched in any order."""
    if hasattr(X, "columns"):
        if column_names(X) is None or reset:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        return X
    try:
        checked = check_array(
            unmasked(X), accept_sparse=["csr", "csc", "coo"], dtype=float, ensure_all_finite=False
        )
    except ValueError as error:
        if "could not convert" not in str(error):
            raise
        raise ValueError(
            f"An array must hold numbers ({error}). Pass text in a DataFrame."
        ) from None
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return checked


class LinearModel(BaseEstimator):
    """An estimator whose ``fit`` sets ``coef_`` and ``intercept_``."""

    coef_: np.ndarray
    intercept_: Any
    schema_: Schema
    notes_: tuple[str, ...]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _linear_prediction(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "coef_")
        values = self.schema_.read(_validated(self, X, reset=False))
        coef = self.coef_.T if self.coef_.size > self.coef_.shape[-1] else self.coef_.ravel()
        return self.schema_.combine(values, coef) + self.intercept_

    def _score(
        self, metric: Callable[..., float], X: ArrayLike, y: ArrayLike, weight: ArrayLike | None
    ) -> float:
        check_consistent_length(X, y, weight)
        present, labels = split_labels(aligned(y, X))
        if not present.any():
            raise ValueError("There are no labeled rows to score. Give y at least one label.")
        weight = (
            None if weight is None else np.asarray(aligned(weight, X, "sample_weight"))[present]
        )
        return float(metric(labels, self.predict(X)[present], sample_weight=weight))


class LinearClassifier(ClassifierMixin, LinearModel):
    """A `LinearModel` of ``classes_``. Of two, the second is the positive one."""

    classes_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the positive class's score, or each one's of three or more classes.

        With the logistic loss, the one score is the log-odds, and the softmax of several gives the
        probabilities.
        """
        return self._linear_prediction(X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of ``classes_``, in shape (rows, classes)."""
        return class_probabilities(self.decision_function(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the likeliest class."""
        scores = self.decision_function(X)
        return self.classes_[likeliest(scores)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the labeled rows."""
        return self._score(accuracy_score, X, y, sample_weight)
