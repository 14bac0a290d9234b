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

from rwp.data.sample import Sample, aligned, as_sample, column_names, split_labels, unmasked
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
    reset: bool = True,
) -> Sample:
    """Return the `checked_features` with their labels."""
    y = aligned(y, X)
    sample = as_sample(
        checked_features(estimator, X, y, reset=reset),
        y,
        classification=classification,
        coordinates=aligned(coordinates, X, "coordinates"),
    )
    return replace(
        sample, names=tuple(estimator.schema_.names) if estimator.schema_.named else None
    )


def checked_features(estimator: Any, X: ArrayLike, y: Any = None, *, reset: bool) -> np.ndarray:
    """Return the features of ``X``. With ``reset``, first learn how its columns become features."""
    X = _validated(estimator, X, reset=reset)
    if not reset:
        return estimator.schema_.encode(X)
    estimator.schema_, features, notes = learn_features(X, y)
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
        return self.schema_.combine(values, self.coef_.ravel()) + self.intercept_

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
    """A `LinearModel` of two ``classes_``, of which the second is the positive one."""

    classes_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the linear prediction: the positive class's log-odds, with the logistic loss."""
        return self._linear_prediction(X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of ``classes_``, in shape (rows, 2)."""
        return class_probabilities(self.decision_function(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the likelier class."""
        scores = self.decision_function(X)
        return self.classes_[likeliest(scores)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the labeled rows."""
        return self._score(accuracy_score, X, y, sample_weight)
