"""The default against tuned scikit-learn models, on tables that played no part in its design."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

from rwp.estimators.linear import SSLDROClassifier, SSLDRORegressor
from rwp.estimators.peers import fit_tuned_ridge, tuned_logistic
from rwp.plotting.style import REFERENCE, Figure, letter_panels, new_figure, series
from simulations.framework import Run, Tables
from simulations.r_tables import ENTRIES, split
from simulations.ratios import geometric_means, paired_ratio

LABELS = {"regression": 60, "two classes": 60, "more classes": 100, "counts": 100}
POOL = 600
METHODS = {"default": "Default", "no_pool": "Default without the pool", "radius_0": "Radius 0"}
# Tables that showed a fault, and so shaped the rule, are measured but kept out of the means.
KNOWN = ("mlc_churn: churn", "hpc_data: class", "NMES1988: visits", "RiceFarms: log goutput")


def _peer(task: str, X: np.ndarray, y: np.ndarray) -> Any:
    if task == "regression":
        return RidgeCV(np.geomspace(1e-3, 1e3, 25)).fit(X, y)
    if task == "counts":
        return fit_tuned_ridge(X, y, np.ones(len(y)), 0, "poisson")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return tuned_logistic(np.geomspace(1e-4, 1e4, 10)).fit(X, y)


def score_split(name: str, rng: np.random.Generator) -> dict[str, float]:
    """Return each method's test loss on one split."""
    task = ENTRIES[name].task
    X, y, X_test, y_test = split(name, rng, n := LABELS[task], POOL, "random")
    ours = partial(
        SSLDROClassifier if "classes" in task else SSLDRORegressor,
        loss="poisson" if task == "counts" else None,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left .* unlabeled rows out")
        models = {
            "default": ours().fit(X, y),
            "no_pool": ours().fit(X[:n], y[:n]),
            "radius_0": ours(0.0, ridge="auto").fit(X, y),
            "tuned": _peer(task, X[:n], y[:n]),
        }
    if "classes" in task:
        return {
            method: log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
            for method, model in models.items()
        }
    error = mean_poisson_deviance if task == "counts" else mean_squared_error
    return {method: error(y_test, model.predict(X_test)) for method, model in models.items()}


def compute(run: Run) -> Tables:
    names = [name for name, entry in ENTRIES.items() if entry.held_out or name in KNOWN]
    draws = run.replicate("held_out", score_split, names, run.pick(quick=2, full=50))
    sets = pd.DataFrame(
        {"task": ENTRIES[name].task, "name": name, "held_out": name not in KNOWN, "method": method}
        | paired_ratio(losses[method], losses["tuned"])
        for name, losses in draws
        for method in METHODS
    )
    return {"sets": sets, "means": geometric_means(sets[sets["held_out"]], ["task", "method"])}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, axes = new_figure(2, 2, size=(8.4, 6.2), height_ratios=(3, 2), sharex=True)
    means = tables["means"].assign(name="Geometric mean")
    sets = pd.concat([tables["sets"].query("held_out"), means])
    for ax, task in zip(axes, LABELS, strict=True):
        rows = sets[sets["task"] == task]
        for index, (method, label) in enumerate(METHODS.items()):
            own = rows[rows["method"] == method]
            places = np.arange(len(own)) + 0.22 * (index - 1)
            look = {"linestyle": "none", "elinewidth": 0.8, "markersize": 3, **series(index)}
            ax.errorbar(own["ratio"], places, xerr=own["se"], label=label, **look)
        ax.axvline(1, **REFERENCE)
        ax.set_yticks(range(len(own)), [name.split(":")[0] for name in own["name"]])
        ax.set(ylim=(len(own) - 0.4, -0.6), title=f"{task.capitalize()}, {LABELS[task]} labels")
    figure.supxlabel("Test loss over the tuned peer's, ± paired standard error", fontsize=9)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return {"held_out": letter_panels(figure)}
