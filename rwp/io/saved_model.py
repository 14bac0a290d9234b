"""A fitted model reduced to what prediction needs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rwp import __version__
from rwp.io.links import class_probabilities, likeliest, predicted_means
from rwp.io.schema import Categories, Schema


@dataclass(frozen=True)
class Term:
    """A column's part in the prediction.

    ``coef`` multiplies a column of numbers. For a column of text it maps each category to what
    that adds: "" is the missing one, and "(rare)" the pooled ones. ``column`` is None if the
    features had no names.
    """

    column: str | None
    coef: Any


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A linear model, ready to predict. A frame's columns are matched by name.

    Attributes
    ----------
    schema : Schema
        How columns become features. ``schema.names`` names those.
    coef : ndarray of shape (features,), or (features, classes) with three or more classes
    intercept : float, or ndarray of shape (classes,)
    classes : tuple or None
        None in regression. Of two, the second is the positive class.
    link : {"identity", "log", "logit", "softmax"}
        What the linear prediction is: the target or a class's score, the target's logarithm, a
        class's log-odds against the rest, or its log-probability up to a constant.
    terms : tuple of Term
        ``coef`` by column and category, and then by the mark of each missing number.
    about : dict
        How the model was fitted, for the record. Prediction never reads it.
    """

    schema: Schema
    coef: np.ndarray
    intercept: Any
    classes: tuple[Any, ...] | None = None
    link: str = "identity"
    about: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_estimator(cls, model: Any) -> "SavedModel":
        """Take the model from a fitted `SSLDRORegressor` or `SSLDROClassifier`."""
        if not hasattr(model, "solution_"):
            raise ValueError(_why_not_saved(model))
        several = len(getattr(model, "classes_", ())) > 2
        odds = "softmax" if several else "logit"
        radii = [float(each) if np.isfinite(each) else "inf" for each in np.ravel(model.radius_)]
        return cls(
            schema=model.schema_,
            coef=model.coef_.T.copy() if several else np.ravel(model.coef_),
            intercept=model.intercept_.copy() if several else float(np.ravel(model.intercept_)[0]),
            classes=tuple(model.classes_.tolist()) if hasattr(model, "classes_") else None,
            link=odds if hasattr(model, "predict_proba") else model._fitted.loss.link,
            about={
                "rwp": __version__,
                "radius": radii if several else radii[0],
                "standardized": bool(model.standardize),
            },
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SavedModel) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    @property
    def terms(self) -> tuple[Term, ...]:
        """Each column's part in the prediction."""
        terms, start = [], 0
        for each in self.schema.features:
            part = self.coef[start : (start := start + len(each.names))]
            coef = part[0].tolist()
            if isinstance(each, Categories):
                groups = [*each.categories, *["(rare)"] * each.pooled]
                coef = dict(zip(groups, (each.codes[:-1] @ part).tolist(), strict=True))
            terms.append(Term(each.column if self.schema.named else None, coef))
        return (*terms, *map(Term, self.schema.names[start:], self.coef[start:].tolist()))

    @property
    def has_probabilities(self) -> bool:
        """Whether `predict_proba` applies."""
        return self.link in ("logit", "softmax")

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the linear prediction: one for each class, if there are three or more."""
        return self.schema.combine(self.schema.read(X), self.coef) + self.intercept

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted targets, or the likeliest classes."""
        scores = self.decision_function(X)
        if self.classes is None:
            return predicted_means(scores, self.link)
        classes = np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)
        return classes[likeliest(scores)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of ``classes``, in shape (rows, classes)."""
        if not self.has_probabilities:
            raise ValueError("Only a logistic model gives probabilities. Use predict.")
        return class_probabilities(self.decision_function(X))


def _why_not_saved(model: Any) -> str:
    kind = type(model).__name__
    if hasattr(model, "steps"):
        return (
            f"A {kind} cannot be saved: a model file has no place for its other steps. Fit an "
            "SSLDRORegressor or SSLDROClassifier on the raw frame, as they encode, fill and "
            "standardise columns themselves; or store the pipeline with joblib."
        )
    if hasattr(model, "best_estimator_"):
        return f"A {kind} cannot be saved. Save its best_estimator_."
    if hasattr(model, "_usual_loss"):
        return f"This {kind} is not fitted. Call its fit method first."
    return (
        f"A {kind} cannot be saved: a model file holds only an SSLDRORegressor or an "
        "SSLDROClassifier. Store other models with joblib."
    )
