"""What any model predicts for some rows, and the loss that suits it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rwp._checks import check_choice
from rwp.data.sample import aligned, column_names, split_labels
from rwp.io.target import FEW_CLASSES, spell_label
from rwp.io.wording import count, listing, quote
from rwp.losses import LOSSES, Loss, QuantileLoss, as_loss

# The losses of probabilities or of predicted classes, for any number of classes.
CLASS_LOSSES = ("logistic", "brier", "zero_one")
_TITLES = {
    "squared": "mean squared error",
    "absolute": "mean absolute error",
    "logistic": "log-loss",
    "brier": "Brier score",
    "zero_one": "error rate",
    "poisson": "half Poisson deviance",
    "huber": "Huber loss",
}
# The floor of scikit-learn's log_loss, so that the two agree.
_FLOOR = np.finfo(float).eps
_ROUNDED_DIGIT = 0.005  # A file may hold probabilities to two decimals.


class Predictions(NamedTuple):
    """A model's output, with the ``classes`` of its columns and its own ``loss``, if known."""

    values: np.ndarray
    classes: list[Any] | None = None
    loss: str | Loss | None = None


@contextmanager
def about(name: Any) -> Iterator[None]:
    """Begin the block's warnings and errors with the model's name."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
    except ValueError as error:
        raise ValueError(f"{quote(str(name))}: {error}") from error
    for each in caught:
        warnings.warn(f"{quote(str(name))}: {each.message}", each.category, stacklevel=4)


def is_model(subject: Any) -> bool:
    """Whether this makes predictions, as coefficients do not."""
    return callable(subject) or callable(getattr(subject, "predict", None))


def row_count(X: Any) -> int:
    """Return the number of rows of whatever a model takes. A sparse matrix has no length."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def loss_name(loss: str | Loss) -> str:
    """Return the name under which a loss can be asked for, or else its type."""
    names = (name for name, known in LOSSES.items() if type(known) is type(loss))
    return loss if isinstance(loss, str) else next(names, type(loss).__name__.lstrip("_"))


def loss_title(name: str) -> str:
    """Return what a reader calls the mean of a loss."""
    return _TITLES.get(name, f"{name} loss" if name in LOSSES else "loss")


def checked_loss(loss: str | Loss) -> str | Loss:
    """Return one of `CLASS_LOSSES`, or else a `Loss`."""
    if isinstance(loss, str):
        return check_choice("loss", loss, LOSSES | {name: name for name in CLASS_LOSSES})
    return "logistic" if (own := as_loss(loss)) == LOSSES["logistic"] else own


def is_for_classes(loss: str | Loss) -> bool:
    """Whether a `checked_loss` is one of classes."""
    return isinstance(loss, str) or loss.classification


def predict(model: Any, X: Any, loss: str | Loss | None = None) -> Predictions:
    """Ask a model or a function for what a `checked_loss` needs, or else for what it gives best."""
    X = np.asarray(X) if isinstance(X, list | tuple) else X
    if isinstance(model, type):
        raise ValueError(f"{model.__name__} is a class. Pass an instance of it that is fitted.")
    if not hasattr(model, "predict"):
        return as_predictions(model(X), X)
    classes = getattr(model, "classes_", getattr(model, "classes", None))
    if classes is None:
        return as_predictions(model.predict(X), X)._replace(loss=_own_loss(model))
    has_probabilities = getattr(model, "has_probabilities", hasattr(model, "predict_proba"))
    loss = loss or ("logistic" if has_probabilities else "zero_one")
    needed = "predict" if loss == "zero_one" else "predict_proba"
    needed = "decision_function" if isinstance(loss, Loss) else needed
    usable = has_probabilities if needed == "predict_proba" else hasattr(model, needed)
    if not (usable and is_for_classes(loss)):
        raise ValueError(
            f"This {type(model).__name__} is a classifier that gives nothing for the "
            f'{loss_name(loss)} loss to score. Pass loss="zero_one" for its error rate.'
        )
    values = as_predictions(getattr(model, needed)(X), X).values
    return Predictions(values, np.asarray(classes).tolist(), loss)


def _own_loss(model: Any) -> str | Loss | None:
    """Return the loss that a regressor was fitted by, as far as its settings tell."""
    if hasattr(model, "steps") or hasattr(model, "best_estimator_"):
        return _own_loss(model.steps[-1][1] if hasattr(model, "steps") else model.best_estimator_)
    settings = [getattr(model, name, None) for name in ("loss", "criterion", "objective")]
    words = [each for each in (*settings, type(model).__name__) if isinstance(each, str)]
    said = " ".join(words).lower()
    if hasattr(model, "schema_") and model.loss is not None:
        return model.loss
    if "poisson" in said or getattr(model, "link", 0) == "log" or getattr(model, "power", 0) == 1:
        return "poisson"
    if "quantile" in said and isinstance(
        level := getattr(model, "quantile", getattr(model, "alpha", None)), float
    ):
        return QuantileLoss(level)
    return "squared" if hasattr(model, "get_params") or hasattr(model, "link") else None


def as_predictions(given: Any, X: Any) -> Predictions:
    """Check that there is a prediction for each row of ``X``. A frame's columns name classes."""
    given = aligned(given, X, "predictions")
    n_rows, shape = row_count(X), np.shape(given)
    if len(shape) not in (1, 2) or shape[0] != n_rows:
        raise ValueError(
            f"The predictions have shape {tuple(shape)} but X has {n_rows} rows. Give one for "
            "every row, labeled or not, or a column of probabilities for each class."
        )
    if len(shape) == 2 and shape[1] > 1:
        names = None if column_names(given) is None else list(given.columns)
        return Predictions(_numbers(given), names)
    present, values = split_labels(given)
    if not present.all():
        raise ValueError(
            f"The predictions are missing in {count(int((~present).sum()), 'row')}, first at row "
            f"{present.argmin()} (counting from 0). Every row needs one, labeled or not."
        )
    return Predictions(values)


def _numbers(values: Any) -> np.ndarray:
    try:
        numbers = np.array(np.asarray(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"With this loss the predictions must be numbers ({error}). For predicted classes "
            'pass loss="zero_one".'
        ) from None
    if len(bad := np.argwhere(~(np.abs(numbers) < 1e100))):
        raise ValueError(
            f"The predictions hold {numbers[tuple(bad[0])]} at row {bad[0, 0]} (counting from 0). "
            "Every row needs a finite one, labeled or not."
        )
    return numbers


def distinct(labels: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """Return the different labels, sorted, and the position of each label among them."""
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError("y mixes text and numbers. Give all labels the same type.") from None
    return classes.tolist(), codes


def infer_loss(predicted: Predictions, labels: np.ndarray) -> str | Loss:
    """Return the model's own loss, or else the one that the predictions and labels suggest."""
    values, classes = predicted.values, distinct(labels)[0]
    if predicted.loss is not None:
        return checked_loss(predicted.loss)
    if values.ndim == 2:
        return "logistic"
    if values.dtype.kind not in "iuf":
        return "zero_one"
    seen = set(np.unique(values).tolist())
    are_labels = seen <= set(classes)
    if len(classes) > 2 and labels.dtype.kind in "iuf":
        if are_labels and len(classes) <= FEW_CLASSES and not (labels % 1).any():
            warnings.warn(
                "The labels and the predictions are a few whole numbers, and were taken for "
                'amounts. If they are classes, pass loss="zero_one"; if not, loss="squared".',
                stacklevel=4,
            )
        return LOSSES["squared"]
    if are_labels or seen <= {0, 1}:
        return "zero_one"
    if len(classes) == 1 or values.min() < 0 or values.max() > 1:
        raise ValueError(
            f"The labels are {listing(map(spell_label, classes), 5)}, and the predictions are "
            "neither such labels nor probabilities. Turn log-odds into probabilities, or name the "
            'loss, as in loss="squared".'
        )
    return "logistic"


def regression_scores(predicted: Predictions, loss: Loss) -> np.ndarray:
    """Return predictions as the argument of a loss: under a log link, the means' logarithms."""
    f = _numbers(predicted.values)
    if f.ndim != 1:
        raise ValueError(
            f"The {loss_name(loss)} loss needs one prediction a row, but there are {f.shape[1]}."
        )
    if loss.link != "log":
        return f
    if f.min() < 0:
        raise ValueError(
            f"The {loss_name(loss)} loss needs predicted means, but row {f.argmin()} has "
            f'{f.min():.3g}. Pass the means and not their logarithms, or loss="squared".'
        )
    return _floored_log(f, "means", 'loss="squared"')


def _floored_log(values: np.ndarray, what: str, others: str) -> np.ndarray:
    if (values == 0).any():
        warnings.warn(
            f"Some predicted {what} are exactly 0, where the loss can be infinite. They count as "
            f"{_FLOOR:.1e}, which may then decide the result. A bounded loss does not depend on "
            f"that: try {others}.",
            stacklevel=5,
        )
    return np.log(np.maximum(values, _FLOOR))


def class_table(
    predicted: Predictions, loss: str | Loss, classes: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the loss at every row of each of ``classes``, and its predicted probability.

    Both have shape (classes, rows). A class that is predicted outright has the probability 1.
    """
    values = predicted.values
    if isinstance(loss, Loss):
        known = predicted.classes or classes
        if values.ndim != 1 or len(known) != 2:
            raise ValueError(
                f"The {loss_name(loss)} loss needs two classes and one score a row. For "
                'probabilities, or more classes, pass loss="logistic".'
            )
        sign, f = 2.0 * _positions(classes, known)[:, None] - 1, _numbers(values)
        return np.asarray(loss.value(sign, f), dtype=float), (sign * f > 0) * 1.0
    if loss == "zero_one" and values.ndim == 1 and not are_chances(predicted, classes):
        chosen, codes = distinct(values)
        if predicted.classes is not None or not set(chosen) & set(classes):
            _positions(classes, predicted.classes or chosen)
        elif (unknown := set(chosen) - set(classes)) and (missed := set(classes) - set(chosen)):
            warnings.warn(
                f"The predictions have {listing(sorted(map(spell_label, unknown)), 5)}, which no "
                f"label has, and never {listing(sorted(map(spell_label, missed)), 5)}. If these "
                "are the same classes, write them alike.",
                stacklevel=2,
            )
        right = np.array([[each == label for each in chosen] for label in classes])[:, codes] * 1.0
        return 1 - right, right
    chances, known = probabilities(predicted, classes)
    columns = _positions(classes, known)
    own = np.ascontiguousarray(chances.T[columns])
    if loss == "logistic":
        return -_floored_log(own, "probabilities", 'loss="brier" or loss="zero_one"'), own
    if loss == "zero_one":
        return (chances.argmax(axis=1) != columns[:, None]) * 1.0, own
    # With two classes the sum has the same term twice, and custom counts it once.
    return (np.square(chances).sum(axis=1) - 2 * own + 1) / (2 if len(known) == 2 else 1), own


def are_chances(predicted: Predictions, classes: list[Any]) -> bool:
    """Whether a single column holds a probability, and not a class."""
    values = predicted.values
    if predicted.classes or values.ndim > 1 or values.dtype.kind not in "iuf" or len(classes) != 2:
        return False
    is_label = set(np.unique(values).tolist()) <= set(classes)
    return not is_label and values.min() >= 0 and values.max() <= 1


def probabilities(predicted: Predictions, classes: list[Any]) -> tuple[np.ndarray, list[Any]]:
    """Return a column of probabilities for each class that the model knows, and those classes."""
    chances, known = _numbers(predicted.values), predicted.classes or classes
    if chances.min() < 0 or chances.max() > 1:
        raise ValueError(
            f"Probabilities lie between 0 and 1, but the predictions run from {chances.min():.3g} "
            f"to {chances.max():.3g}. Convert log-odds or percentages first; for predicted "
            'classes pass loss="zero_one".'
        )
    if chances.ndim == 1:
        chances = np.column_stack([1 - chances, chances] if len(known) == 2 else [chances])
    if chances.shape[1] != len(known):
        raise ValueError(
            f"The labels have the classes {listing(map(spell_label, known), 5)}, but the "
            f"predictions have {count(chances.shape[1], 'column')}. Give a column of "
            "probabilities for each class, named after it."
        )
    totals = chances.sum(axis=1)
    if np.abs(totals - 1)[row := np.abs(totals - 1).argmax()] > _ROUNDED_DIGIT * len(known) + 1e-9:
        raise ValueError(
            f"The probabilities of row {row} (counting from 0) sum to {totals[row]:.3g}, not 1. "
            "Give a column for every class."
        )
    return chances, known


def _positions(classes: list[Any], known: list[Any]) -> np.ndarray:
    """Return where each class stands among the ``known`` ones, which may be its name as text."""
    place = {label: k for k, label in enumerate(known)}
    found = pd.Series([place.get(each, place.get(spell_label(each))) for each in classes])
    if found.isna().any():
        absent = [spell_label(classes[k]) for k in np.flatnonzero(found.isna())]
        raise ValueError(
            f"The labels include {listing(absent, 5)}, but the model's classes are "
            f"{listing(map(spell_label, known), 5)}. Write the two alike."
        )
    return found.to_numpy(dtype=int)
