"""Store a fitted model as JSON, and predict from it.

A file holds only what prediction needs, so it does not depend on how the estimators work. Every
later release must still read version 1: tests/test_saving.py keeps a sample of it.
"""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rwp import __version__
from rwp.categories import as_known
from rwp.files import replacing
from rwp.transport.sample import as_features

FORMAT, FORMAT_VERSION = "rwp-model", 1
MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class Term:
    """A column's part in the prediction.

    ``coef`` multiplies a column of numbers. For a column of text it maps each category to what
    that adds, and "" is the missing category. ``column`` is None if the features had no names.
    """

    column: str | None
    coef: float | Mapping[str, float]


@dataclass(frozen=True)
class SavedModel:
    """A linear model, ready to predict. A DataFrame's columns are matched by name.

    Attributes
    ----------
    terms : tuple of Term
    intercept : float
    classes : tuple or None
        The negative and the positive class, or None in regression.
    has_probabilities : bool
        Whether the linear prediction is the log-odds of the positive class.
    about : dict
        How the model was fitted, for the record. Prediction never reads it.
    """

    terms: tuple[Term, ...]
    intercept: float
    classes: tuple[Any, ...] | None = None
    has_probabilities: bool = False
    about: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_estimator(cls, model: Any) -> "SavedModel":
        """Take the model from a fitted `SSLDRORegressor` or `SSLDROClassifier`."""
        if not (hasattr(model, "coef_") and hasattr(model, "radius_")):
            raise ValueError(
                "model must be a fitted SSLDRORegressor or SSLDROClassifier; got a "
                f"{type(model).__name__} with no robust fit. Call its fit method first."
            )
        coef = np.ravel(model.coef_).tolist()
        names = getattr(model, "feature_names_in_", [None] * len(coef))
        return cls(
            terms=tuple(map(Term, names, coef)),
            intercept=float(np.ravel(model.intercept_)[0]),
            classes=tuple(model.classes_.tolist()) if hasattr(model, "classes_") else None,
            has_probabilities=hasattr(model, "predict_proba"),
            about={
                "rwp": __version__,
                "radius": float(model.radius_) if np.isfinite(model.radius_) else "inf",
                "standardized": bool(model.standardize),
            },
        )

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the linear prediction."""
        columns = self._columns(X)
        coef = np.ones(len(self.terms))
        for j, term in enumerate(self.terms):
            if isinstance(term.coef, Mapping):
                columns[j] = _look_up(columns[j], term.column, term.coef)
            else:
                coef[j] = term.coef
        return as_features(columns) @ coef + self.intercept

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted targets, or the likelier classes."""
        prediction = self.decision_function(X)
        if self.classes is None:
            return prediction
        classes = np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)
        return classes[(prediction > 0).astype(int)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of ``classes``, in shape (rows, 2)."""
        from scipy.special import expit

        if not self.has_probabilities:
            raise ValueError("Only a logistic model gives probabilities. Use predict.")
        return expit(np.outer(self.decision_function(X), [-1.0, 1.0]))

    def _columns(self, X: Any) -> pd.DataFrame:
        """Return the model's columns, in order and numbered from 0."""
        names = [term.column for term in self.terms]
        if not isinstance(X, pd.DataFrame):
            if any(isinstance(term.coef, Mapping) for term in self.terms):
                raise ValueError("The model has text columns, so X must be a DataFrame.")
            X = pd.DataFrame(as_features(X))
        elif None not in names:
            if absent := [name for name in names if name not in X.columns]:
                raise ValueError(f"X lacks the columns {absent}, which the model needs.")
            X = X[names]
        if X.shape[1] != len(names):
            raise ValueError(f"X has {X.shape[1]} columns where the model needs {len(names)}.")
        return X.set_axis(range(len(names)), axis=1)


def _look_up(values: pd.Series, column: str | None, coef: Mapping[str, float]) -> np.ndarray:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    words = [as_known("" if pd.isna(value) else str(value).strip(), coef) for value in distinct]
    if unknown := [word for word in words if word not in coef]:
        raise ValueError(
            f"Column {column!r} has the value {unknown[0]!r}, which is not one of the model's "
            f"categories {list(coef)}. Correct it, or fit again on rows that include it."
        )
    return np.array([coef[word] for word in words])[codes]


def save_model(model: Any, path: str | Path) -> None:
    """Write a fitted estimator, or a `SavedModel`, to a JSON file, atomically.

    Examples
    --------
    >>> import rwp
    >>> X, y = [[0.0], [1.0], [2.0], [0.5]], [0.0, 1.0, 2.0, None]
    >>> model = rwp.SSLDRORegressor(radius=0.01).fit(X, y)
    >>> path = getfixture("tmp_path") / "model.json"
    >>> save_model(model, path)
    >>> bool((load_model(path).predict(X) == model.predict(X)).all())
    True
    """
    if not isinstance(model, SavedModel):
        model = SavedModel.from_estimator(model)
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "classes": None if model.classes is None else list(model.classes),
        "has_probabilities": model.has_probabilities,
        "intercept": model.intercept,
        "terms": [{"column": term.column, "coef": term.coef} for term in model.terms],
        "about": model.about,
    }
    if fault := _fault(content):
        raise ValueError(f"The model cannot be saved: {fault}.")
    path = Path(path)
    if not path.parent.is_dir():
        raise ValueError(f"{path} cannot be written: there is no folder {path.parent}.")
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", "utf-8")


def load_model(path: str | Path) -> SavedModel:
    """Read a model that `save_model` or ``rwp fit --save`` wrote.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a newer format.
    """
    remedy = "Save it again with `rwp fit --save` or rwp.save_model."
    with Path(path).open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise ValueError(f"{path} is not an rwp model: it has more than {MAX_BYTES:,} bytes.")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged, or is not an rwp model: it is not JSON ({error}). {remedy}"
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is JSON, but not an rwp model. {remedy}")
    version = content.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} is in model format {version}, which is newer than this rwp ({__version__}, "
            f"format {FORMAT_VERSION}) can read. Upgrade rwp."
        )
    if fault := _fault(content):
        raise ValueError(f"{path} is damaged: {fault}. {remedy}")
    return SavedModel(
        terms=tuple(Term(term["column"], term["coef"]) for term in content["terms"]),
        intercept=content["intercept"],
        classes=None if content["classes"] is None else tuple(content["classes"]),
        has_probabilities=content["has_probabilities"],
        about=content["about"],
    )


def _fault(content: dict[str, Any]) -> str | None:
    """Say what is wrong with the first entry that breaks the format."""
    rules = {
        "version": (lambda value: type(value) is int and value >= 1, "a positive integer"),
        "classes": (_are_classes, "null, or two different texts, numbers or booleans"),
        "has_probabilities": (
            lambda value: value is False or (value is True and content["classes"]),
            "true or false, and false without classes",
        ),
        "intercept": (_is_number, "a finite number"),
        "terms": (_are_terms, "a list of different columns, each with a finite coef"),
        "about": (lambda value: isinstance(value, dict), "an object"),
    }
    for key, (holds, expected) in rules.items():
        if key not in content or not holds(content[key]):
            return f'"{key}" must be {expected}'
    return None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _are_classes(value: Any) -> bool:
    if not isinstance(value, list) or len(value) != 2:
        return value is None
    alike = all(map(_is_number, value)) or set(map(type, value)) in ({str}, {bool})
    return alike and value[0] != value[1]


def _are_terms(value: Any) -> bool:
    if not isinstance(value, list) or not value:
        return False
    if not all(isinstance(term, dict) and {"column", "coef"} <= term.keys() for term in value):
        return False
    names = [term["column"] for term in value]
    named = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    coefs = [term["coef"] for term in value]
    groups = [list(coef.values()) if isinstance(coef, dict) else [coef] for coef in coefs]
    finite = all(group and all(map(_is_number, group)) for group in groups)
    return finite and (named or names == [None] * len(names))
