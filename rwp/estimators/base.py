"""What all the estimators share: checking features, predicting and scoring."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from rwp.transport.sample import as_features, split_labels

_TIMES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")


def checked_features(estimator: BaseEstimator, X: ArrayLike, *, reset: bool) -> np.ndarray:
    """Return ``X`` as floats. With ``reset``, record its columns."""
    if isinstance(X, pd.DataFrame):  # scikit-learn would take dates, even missing, as numbers.
        _refuse_other_than_numbers(X)
    try:
        features = validate_data(
            estimator, X, dtype=float, order="C", reset=reset, ensure_all_finite=not reset
        )
    except ValueError:
        if np.asarray(X, dtype=object).ndim == 2:
            _refuse_other_than_numbers(pd.DataFrame(X))
        raise
    if reset and isinstance(X, pd.DataFrame) and not np.isfinite(features).all():
        as_features(pd.DataFrame(features, columns=X.columns))  # Refuses, with the column's name.
    return features


def _refuse_other_than_numbers(X: pd.DataFrame) -> None:
    for position, dtype in enumerate(X.dtypes):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        values = X.iloc[:, position].reset_index(drop=True).dropna().astype(object)
        if pd.api.types.infer_dtype(values) in _TIMES:
            kind, odd = "dates or times", values
            remedy = "Convert it to a number, such as days since a given date"
        else:
            kind, odd = "text", values[pd.to_numeric(values, errors="coerce").isna()]
            remedy = "Encode it, as with pandas.get_dummies or OneHotEncoder"
            if len(odd) < len(values) / 2:
                remedy = "Correct such cells in the column"
        if len(odd):
            raise ValueError(
                f"Column {X.columns[position]!r} of X holds {kind}, such as {str(odd.iloc[0])!r} "
                f"in row {odd.index[0]}, and features must be numbers. {remedy}, or drop it."
            ) from None


class LinearModel(BaseEstimator):
    """An estimator whose ``fit`` sets ``coef_`` and ``intercept_``."""

    coef_: np.ndarray
    intercept_: Any

    def _linear_prediction(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "coef_")
        return checked_features(self, X, reset=False) @ self.coef_.ravel() + self.intercept_

    def _score(
        self, metric: Callable[..., float], X: ArrayLike, y: ArrayLike, weight: ArrayLike | None
    ) -> float:
        check_consistent_length(X, y, weight)
        present, labels = split_labels(y)
        if not present.any():
            raise ValueError("There are no labeled rows to score. Give y at least one label.")
        weight = None if weight is None else np.asarray(weight)[present]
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
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the labeled rows."""
        return self._score(accuracy_score, X, y, sample_weight)


def class_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Return the probabilities of the negative and the positive class, in shape (rows, 2)."""
    return expit(np.outer(log_odds, [-1.0, 1.0]))
