"""The built-in examples, and how a fit does on their hidden labels beside a tuned ridge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.preprocessing import scale

from rwp.cli.options import EXAMPLES
from rwp.estimators.peers import tuned_logistic

_DIABETES_LABELS = 100
_BREAST_CANCER_LABELS = 100
_PENALTIES = np.logspace(-3, 3, 13)


def load_example(name: str, seed: int) -> tuple[pd.DataFrame, pd.Series, pd.Series, str]:
    """Return the features, the labels with most of them hidden, all the labels, and the task."""
    if name == "diabetes":
        X, truth = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        truth, n_labeled = truth.rename("progression"), _DIABETES_LABELS
    else:
        data = load_breast_cancer(as_frame=True)
        X, n_labeled = data.data, _BREAST_CANCER_LABELS
        truth = pd.Series(data.target_names[data.target], dtype=object, name="diagnosis")
    shown = np.random.default_rng(seed).permutation(len(X)) < n_labeled
    return X, truth.where(shown), truth, EXAMPLES[name]


@dataclass(frozen=True)
class Comparison:
    """Errors on the hidden labels."""

    metric: str
    n_hidden: int
    robust: float
    tuned_ridge: float
    intercept_only: float

    def summary(self) -> str:
        """Return the errors as a table, and which fit did better."""
        excess = self.robust / self.tuned_ridge - 1
        if abs(excess) < 0.005:
            verdict = "about the same as"
        else:
            verdict = f"{abs(excess):.0%} {'higher' if excess > 0 else 'lower'} than"
        return "\n".join(
            [
                f"{self.metric.capitalize()} on the {self.n_hidden} hidden labels",
                f"  This fit                         {self.robust:.5g}",
                f"  Ridge tuned by cross-validation  {self.tuned_ridge:.5g}",
                f"  Intercept only                   {self.intercept_only:.5g}",
                f"  This fit's error is {verdict} the tuned ridge's.",
            ]
        )


def compare_with_ridge(
    model: Any, X: pd.DataFrame, y: pd.Series, truth: pd.Series, task: str
) -> Comparison:
    """Score a fitted model, and a ridge that saw the same labels, on the rows that had none."""
    hidden = y.isna().to_numpy()
    Z = scale(X)
    if task == "regression":
        metric, error, values = "mean squared error", mean_squared_error, truth.to_numpy()
        ridge = RidgeCV(alphas=_PENALTIES).fit(Z[~hidden], values[~hidden])
        predictions = [model.predict(X[hidden]), ridge.predict(Z[hidden])]
    else:
        metric, error, values = "log-loss", log_loss, (truth == model.classes_[1]).to_numpy()
        ridge = tuned_logistic(_PENALTIES, solver="newton-cholesky").fit(
            Z[~hidden], values[~hidden]
        )
        if hasattr(model, "predict_proba"):
            predictions = [model.predict_proba(X[hidden]), ridge.predict_proba(Z[hidden])]
            predictions = [both[:, 1] for both in predictions]
        else:
            metric, error = "error rate", lambda truth, guess: np.mean(truth != (guess > 0.5))
            predictions = [model.predict(X[hidden]) == model.classes_[1], ridge.predict(Z[hidden])]
    predictions.append(np.full(hidden.sum(), values[~hidden].mean()))
    errors = [float(error(values[hidden], predicted)) for predicted in predictions]
    return Comparison(metric, int(hidden.sum()), *errors)
