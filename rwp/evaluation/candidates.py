"""The models that are compared, and what each predicts for the held-out rows of a fold."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from rwp._solvers.newton import best_constant
from rwp.costs import RankOneCost
from rwp.data.units import standardize
from rwp.errors import NullRadiusWarning
from rwp.estimators.base import LinearModel
from rwp.estimators.linear import SSLDROClassifier, SSLDRORegressor
from rwp.estimators.peers import fit_tuned_ridge
from rwp.evaluation.folds import Fold
from rwp.inference.predictions import (
    as_predictions,
    class_table,
    predict,
    regression_scores,
)
from rwp.io.links import predicted_means
from rwp.losses import LOSSES, Loss
from rwp.progress import show_progress

BUILT_IN = ("default", "delta_star", "ridge", "intercept")
_NO_COEFFICIENTS = "a fit had no coefficients, since its radius reached the null radius."


class Outcome(NamedTuple):
    """A model's ``predictions`` for a fold: a number a row, or a probability for each class.

    They are the intercept's if there was an ``error``. ``remarks`` are the fit's warnings.
    """

    predictions: np.ndarray
    error: str | None = None
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Candidates:
    """The built-in models, of which δ*'s is left out without draws, and the user's ``own``."""

    loss: str | Loss
    classes: list[Any] | None
    n_resamples: int | None
    own: Mapping[str, Any]
    X: Any = None

    @property
    def names(self) -> list[str]:
        return [n for n in BUILT_IN if self.n_resamples or n != "delta_star"] + list(self.own)

    def run(self, fold: Fold) -> dict[str, Outcome]:
        """Fit every model to the fold."""
        constant, outcomes = self._intercept(fold), {}
        is_mixed = self.classes is None or len(np.unique(fold.y[fold.labeled])) > 1
        for name in self.names:
            if name == "intercept" or not is_mixed:
                outcomes[name] = Outcome(constant)
                continue
            # The caller counts the folds, and a fit's own progress would write over that.
            with warnings.catch_warnings(record=True) as caught, show_progress(delay=np.inf):
                warnings.simplefilter("always")
                try:
                    outcome = Outcome(self._predictions(name, fold))
                except MemoryError:
                    raise
                except Exception as error:  # A user's model may fail in any way.
                    outcome = Outcome(constant, f"{type(error).__name__}: {error}")
            said = (
                _NO_COEFFICIENTS if each.category is NullRadiusWarning else str(each.message)
                for each in caught
            )
            outcomes[name] = outcome._replace(remarks=tuple(dict.fromkeys(said)))
        return outcomes

    def _intercept(self, fold: Fold) -> np.ndarray:
        y, weights = fold.y[fold.labeled], fold.weights[fold.labeled]
        if not isinstance(self.loss, Loss):
            shares = np.bincount(y.astype(int), weights)[np.unique(y).astype(int)] / weights.sum()
            return self._with_unseen(np.tile(shares, (len(fold.test), 1)), fold)
        if self.loss in (LOSSES["squared"], LOSSES["poisson"]):
            return np.full(len(fold.test), np.average(y, weights=weights))
        constant = best_constant(self.loss, y, mass=weights / weights.sum())
        return predicted_means(np.full(len(fold.test), constant), self.loss.link)

    def _predictions(self, name: str, fold: Fold) -> np.ndarray:
        seen = (
            None if self.classes is None else np.unique(fold.y[fold.labeled]).astype(int).tolist()
        )
        if name in self.own:
            model, rows = self._fit_own(self.own[name], fold)
            seen = seen and [(self.classes or [])[k] for k in seen]
        elif name == "ridge":
            model, rows = self._fit_ridge(fold)
        else:
            model, rows = self._fit_robust(name, fold), fold.test_features
        if isinstance(self.loss, Loss):
            predicted = as_predictions(model.predict(rows), rows)
            with warnings.catch_warnings():  # A mean of 0 is reported when it is scored.
                warnings.simplefilter("ignore")
                regression_scores(predicted, self.loss)
            return predicted.values.astype(float)
        # A model may choose its class by a threshold of its own, which its error rate must respect.
        asked = "zero_one" if self.loss == "zero_one" and name in self.own else "brier"
        chances = class_table(predict(model, rows, asked), asked, seen or [])[1]
        return self._with_unseen(chances.T, fold)

    def _with_unseen(self, chances: np.ndarray, fold: Fold) -> np.ndarray:
        """Give each class that training lacks the chance of Laplace's rule of succession.

        With a chance of 0, one row would decide the log-loss. All models get the same.
        """
        seen, n = np.unique(fold.y[fold.labeled]).astype(int), int(fold.labeled.sum())
        n_classes = len(self.classes or ())
        full = np.full((len(chances), n_classes), 1 / (n + n_classes))
        full[:, seen] = chances * (1 - (n_classes - len(seen)) / (n + n_classes))
        return full

    def _fit_robust(self, name: str, fold: Fold) -> LinearModel:
        options: dict[str, Any] = {"screen": False, "random_state": fold.seed}
        if name == "delta_star":
            options |= {"radius": "rwp", "n_resamples": self.n_resamples}
        if isinstance(self.loss, Loss):
            model: Any = SSLDRORegressor(loss=self.loss, **options)
        else:
            model = SSLDROClassifier(**options)
        return model.fit(fold.features, fold.y, sample_weight=fold.weights)

    def _fit_ridge(self, fold: Fold) -> tuple[Any, np.ndarray]:
        Z, mean, scale = standardize(fold.features)
        y, weights, kind = fold.y[fold.labeled], fold.weights[fold.labeled], "logistic"
        if isinstance(self.loss, Loss):
            kind = "poisson" if self.loss.link == "log" else "linear"
        model = fit_tuned_ridge(Z[fold.labeled], y, weights, fold.seed, kind)
        return model, (fold.test_features - mean) / scale

    def _fit_own(self, given: Any, fold: Fold) -> tuple[Any, Any]:
        """Fit a copy: ours with the pool, and any other on the labeled rows of the user's ``X``."""
        model = clone(given)
        unseeded = [k for k, v in model.get_params().items() if v is None and "random_state" in k]
        model.set_params(**dict.fromkeys(unseeded, fold.seed))
        last, prefix = _last_step(model)
        y = fold.y[fold.labeled]
        y = y if self.classes is None else np.array(self.classes)[y.astype(int)]
        kept = fold.labeled
        if isinstance(last, LinearModel):
            y, labels, kept = np.full(len(kept), None), y, np.ones(len(kept), dtype=bool)
            y[fold.labeled] = labels
        options = {}
        if (fold.weights != 1).any():
            if has_fit_parameter(last, "sample_weight"):
                options[f"{prefix}sample_weight"] = fold.weights[kept]
            else:
                warnings.warn("It takes no sample_weight, and was fitted without.", stacklevel=1)
        if isinstance(model, LinearModel):
            return model.fit(fold.features, y, **options), fold.test_features
        model.fit(_safe_indexing(self.X, fold.train[kept]), y, **options)
        return model, _safe_indexing(self.X, fold.test)


def _last_step(model: Any) -> tuple[Any, str]:
    """Return a pipeline's final estimator, and what the names of its keywords begin with."""
    prefix = ""
    while hasattr(model, "steps"):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    return model, prefix


def has_learned_cost(model: Any) -> bool:
    """Return whether a model was given a fitted estimator's ``cost_``, which has seen labels."""
    cost = getattr(_last_step(model)[0], "cost", None)
    costs = cost if isinstance(cost, list | tuple) else [cost]
    return any(isinstance(each, RankOneCost) for each in costs)


def checked_models(models: Any, loss: str | Loss) -> dict[str, Any]:
    """Return the user's estimators by name."""
    if models is None:
        return {}
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = {type(_last_step(each)[0]).__name__: each for each in listed}
        if len(models) < len(listed):
            raise ValueError("Two of the models have one type. Name them, in a dict.")
    for name, model in models.items():
        if not isinstance(name, str) or name in BUILT_IN:
            raise ValueError(f"A model's name must be text other than {BUILT_IN}; got {name!r}.")
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
            raise ValueError(
                f"models must be scikit-learn estimators, which each fold fits anew; {name!r} is "
                f"a {type(model).__name__}. For a function or predictions, see rwp.audit."
            )
        if loss in ("logistic", "brier") and not hasattr(model, "predict_proba"):
            raise ValueError(
                f'{name!r} gives no probabilities. Pass loss="zero_one" to compare error rates.'
            )
    return dict(models)
