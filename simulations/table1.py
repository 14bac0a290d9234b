"""The paper's Table 1: SSL-DRO and its baselines on real classification data."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rwp.errors import NullRadiusWarning
from rwp.estimators.baselines import (
    EntropyL1Classifier,
    L1LogisticClassifier,
    SelfTrainingL1Classifier,
)
from rwp.estimators.linear import SSLDROClassifier
from rwp.estimators.peers import tuned_logistic
from rwp.losses import LogisticLoss
from rwp.montecarlo.runner import Draws, run_replications
from rwp.plotting.style import REFERENCE, Figure, new_figure
from simulations.datasets import SOURCES, TABLE_1, load, split
from simulations.framework import Run, Tables
from simulations.openml import fetched
from simulations.ratios import paired_ratio
from simulations.table1_text import MEASURES, PAPER, SET_NAMES, method_names

SETS = (*TABLE_1, "banknote")
# The 95% level has an exact rank among these.
RESAMPLES = 99


def _tuned_l2(X: np.ndarray, y: np.ndarray) -> Any:
    labeled = ~np.isnan(y)
    return tuned_logistic(np.geomspace(1e-3, 1e3, 13), max_iter=1000).fit(X[labeled], y[labeled])


def _at_delta_star(X: np.ndarray, y: np.ndarray) -> Any:
    # A fit without coefficients is scored like any other.
    with warnings.catch_warnings(action="ignore", category=NullRadiusWarning):
        return SSLDROClassifier("rwp", n_resamples=RESAMPLES, random_state=0).fit(X, y)


METHODS: dict[str, Callable[[np.ndarray, np.ndarray], Any]] = {
    "l1": lambda X, y: L1LogisticClassifier().fit(X, y),
    "entropy": lambda X, y: EntropyL1Classifier().fit(X, y),
    "self_training": lambda X, y: SelfTrainingL1Classifier().fit(X, y),
    "l2": _tuned_l2,
    "published": lambda X, y: SSLDROClassifier("cv", ridge=0.0, random_state=0).fit(X, y),
    "delta_star": _at_delta_star,
    "default": lambda X, y: SSLDROClassifier(random_state=0).fit(X, y),
}

SPLITS = 200


def score_split(
    name: str, rng: np.random.Generator, *, method: str, data_dir: Path | None
) -> dict[str, float]:
    """Fit one method to one random split of a data set."""
    X, y, X_test, y_test = split(name, rng, data_dir=data_dir)
    started = time.process_time()
    model = METHODS[method](X, y)
    seconds = time.process_time() - started
    labeled, loss = ~np.isnan(y), LogisticLoss()
    on_test = model.decision_function(X_test)
    return {
        "train": loss.value(2 * y[labeled] - 1, model.decision_function(X[labeled])).mean(),
        "test": loss.value(2 * y_test - 1, on_test).mean(),
        "accuracy": np.mean((on_test > 0) == y_test),
        "seconds": seconds,
    }


def score_method(run: Run, method: str, data_dir: Path | None, splits: int) -> Draws:
    """Score a method on every set. One study name gives all methods the same splits."""
    function = partial(score_split, method=method, data_dir=data_dir)
    return run_replications(
        function, SETS, splits, name="table1", **run.options(f"table1-{method}")
    )


def compute(run: Run) -> Tables:
    data_dir = run.data_dir or fetched(SETS, run.checkpoints.parent / "openml")
    splits = run.pick(quick=2, full=SPLITS)
    draws = {method: dict(score_method(run, method, data_dir, splits)) for method in METHODS}
    scores = [
        {"set": name, "method": method} | summarize(draws[method][name], draws["l2"][name])
        for name in SETS
        for method in METHODS
    ]
    sizes = []
    for name in SETS:
        rows, d = load(name, data_dir)[0].shape
        n, pool = SOURCES[name].n_labeled, SOURCES[name].n_pool
        sizes.append(
            {"set": name, "predictors": d, "labeled": n, "pool": pool, "test": rows - n - pool}
        )
    return {"scores": pd.DataFrame(scores), "sizes": pd.DataFrame(sizes)}


def summarize(own: dict[str, np.ndarray], peer: dict[str, np.ndarray]) -> dict[str, float]:
    """Return means and standard deviations, and the test loss over the peer's on shared splits."""
    row: dict[str, float] = {"splits": len(own["test"])}
    for measure in MEASURES:
        row |= {measure: own[measure].mean(), f"{measure}_sd": own[measure].std(ddof=1)}
    paired = paired_ratio(own["test"], peer["test"])
    seconds = np.median(own["seconds"])
    return row | {"ratio": paired["ratio"], "ratio_se": paired["se"], "seconds": seconds}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, axes = new_figure(2, 3, size=(7.6, 4.8), sharey=True)
    methods = method_names(tables)
    places = np.arange(len(methods))
    for ax, name in zip(axes, SETS, strict=True):
        rows = tables["scores"].query("set == @name").set_index("method").loc[list(methods)]
        margins = 1.96 * rows["test_sd"] / np.sqrt(rows["splits"])
        ax.errorbar(
            rows["test"],
            places,
            xerr=margins,
            fmt="o",
            capsize=2,
            label="Measured mean, 95% interval",
        )
        if name in PAPER["published"]:
            claimed = float(PAPER["published"][name][1].split()[0])
            ax.axvline(claimed, **REFERENCE, label="The paper's figure for SSL-DRO")
        ax.set_title(SET_NAMES[name])
    axes[0].set_yticks(places, list(methods.values()))
    axes[0].invert_yaxis()
    axes[4].set_xlabel("Test log-loss (lower is better)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return {"table1": figure}
