"""When the pool helps prediction: the default model against tuned ridge, with ablations."""

import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV

from rwp.estimators.linear import SSLDROClassifier, SSLDRORegressor
from rwp.estimators.peers import tuned_logistic
from rwp.losses import LogisticLoss
from rwp.montecarlo.runner import run_replications
from rwp.plotting.style import REFERENCE, Figure, log_x_ticks, new_figure, plot_intervals, series
from simulations.datasets import LABELINGS, SOURCES, split
from simulations.framework import Run, Tables
from simulations.ratios import geometric_means, paired_ratio

TASKS = ("regression", "classification")
SWEPT = (
    *("concrete", "airfoil", "power_plant", "wine_quality_red", "abalone"),
    *("qsar", "magic", "banknote"),
)
SIZES = ((25, 500), (50, 500), (100, 500), (200, 500), (50, 0), (50, 100), (50, 800))
LARGE = ("power_plant", "abalone", "randhie", "magic", "fair_affair")
RIVALS = {"tuned": "Tuned ridge", "radius_0": "Radius 0, same ridge rule", "no_pool": "No pool"}
_LEAST_SHOWN = 0.33


class Cell(NamedTuple):
    name: str
    labeling: str
    n_labeled: int
    n_pool: int


def fit_method(method: str, X: np.ndarray, y: np.ndarray, classification: bool) -> Any:
    ours = SSLDROClassifier if classification else SSLDRORegressor
    if method in ("default", "radius_0"):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Left .* unlabeled rows out")
            return (ours() if method == "default" else ours(0.0, ridge="auto")).fit(X, y)
    supervised: dict[str, Callable[[], Any]] = {
        "no_pool": ours,
        "tuned": partial(tuned_logistic, np.geomspace(1e-4, 1e4, 10))
        if classification
        else partial(RidgeCV, np.geomspace(1e-3, 1e3, 25)),
        "untuned": LogisticRegression if classification else RidgeCV,
    }
    labeled = ~np.isnan(y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The peers run as users run them.
        return supervised[method]().fit(X[labeled], y[labeled])


def score_split(
    cell: tuple, rng: np.random.Generator, *, methods: Sequence[str], data_dir: Path | None
) -> dict[str, float]:
    """Return each method's test loss and time on one split."""
    name, labeling, n, pool = cell
    X, y, X_test, y_test = split(
        name, rng, data_dir=data_dir, labeling=labeling, n_labeled=n, n_pool=pool
    )
    classification, scores = SOURCES[name].classification, {}
    for method in methods:
        started = time.process_time()
        model = fit_method(method, X, y, classification)
        scores[f"{method}_seconds"] = time.process_time() - started
        f = X_test @ model.coef_.ravel() + model.intercept_
        losses = LogisticLoss().value(2 * y_test - 1, f) if classification else (y_test - f) ** 2
        scores[method] = losses.mean()
    return scores


def _compare(
    run: Run, part: str, cells: list[Cell], splits: dict[tuple[str, ...], int], pairs: list[tuple]
) -> pd.DataFrame:
    """Score groups of methods on the first so many splits of each cell, and compare pairs."""
    scores: dict[Cell, dict[str, np.ndarray]] = {cell: {} for cell in cells}
    for methods, count in splits.items():
        draws = run_replications(
            partial(score_split, methods=methods, data_dir=run.data_dir),
            map(tuple, cells),
            run.pick(quick=2, full=count),
            name=f"pool_benefit-{part}",
            **run.options(f"pool_benefit-{part}-{methods[0]}"),
        )
        for cell, values in zip(cells, draws.values, strict=True):
            scores[cell] |= values
    return pd.DataFrame(
        {"task": TASKS[SOURCES[cell.name].classification], **cell._asdict()}
        | {"method": method, "peer": peer, **paired_ratio(values[method], values[peer])}
        | {"seconds": np.median(values[f"{method}_seconds"])}
        | {"peer_seconds": np.median(values[f"{peer}_seconds"])}
        for cell, values in scores.items()
        for method, peer in pairs
    )


def compute(run: Run) -> Tables:
    usual = [
        Cell(name, labeling, source.n_labeled, source.n_pool)
        for name, source in SOURCES.items()
        for labeling in LABELINGS
    ]
    ablations = ("radius_0", "no_pool")
    pairs = [("default", "tuned"), ("default", "untuned")]
    pairs += [(method, peer) for method in ablations for peer in ("tuned", "default")]
    splits = {("default", "tuned", "untuned"): 100, ablations: 20}
    sets = _compare(run, "sets", usual, splits, pairs)
    swept = [Cell(name, how, *size) for name in SWEPT for how in LABELINGS for size in SIZES]
    sizes = _compare(run, "sizes", swept, {("default", "tuned"): 10}, pairs[:1])
    large = [Cell(name, "random", 2000, 1000) for name in LARGE]
    return {
        "sets": sets,
        "means": geometric_means(sets, ["task", "labeling", "method", "peer"]),
        "sizes": geometric_means(sizes, ["task", "labeling", "n_labeled", "n_pool"]),
        "many_labels": _compare(run, "large", large, {("default", "tuned"): 4}, pairs[:1]),
    }


def draw(tables: Tables) -> dict[str, Figure]:
    return {
        "pool_benefit": _by_set(tables["sets"]),
        "pool_benefit_sizes": _by_size(tables["sizes"]),
    }


def _by_set(sets: pd.DataFrame) -> Figure:
    figure, axes = new_figure(2, 2, size=(7.6, 7.0), sharex=True, sharey="row")
    ablations = sets[sets["peer"] == "default"]
    inverse = 1 / ablations["ratio"]
    ablations = ablations.assign(
        peer=ablations["method"], ratio=inverse, se=ablations["se"] * inverse**2
    )
    sets = pd.concat([sets[sets["method"] == "default"], ablations])
    for ax, ((task, labeling), rows) in zip(
        axes, sets.groupby(["task", "labeling"], sort=False), strict=True
    ):
        names = [*rows["name"].unique(), "Geometric mean"]
        rows = pd.concat([rows, geometric_means(rows, ["peer"])])
        for index, (peer, label) in enumerate(RIVALS.items()):
            own = rows[rows["peer"] == peer]
            places = np.arange(len(names)) + 0.25 * (index - 1)
            look = {"linestyle": "none", "elinewidth": 0.8, "markersize": 3, **series(index)}
            ax.errorbar(own["ratio"], places, xerr=own["se"], label=label, **look)
            for ratio, place in zip(own["ratio"], places, strict=True):
                if ratio < _LEAST_SHOWN:
                    ax.text(_LEAST_SHOWN, place, f" ← {ratio:.2f}", color=look["color"], size=7)
        ax.axvline(1, **REFERENCE)
        ax.set_yticks(range(len(names)), [name.replace("_", " ") for name in names])
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.set_title(f"{task.capitalize()}, {labeling} labels")
    log_x_ticks(axes[-1], [0.4, 0.5, 0.6, 0.8, 1])
    axes[-1].set_xlim(_LEAST_SHOWN, 1.15)
    figure.supxlabel(
        "The default's test loss over each rival's, ± paired standard error", fontsize=9
    )
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _by_size(sizes: pd.DataFrame) -> Figure:
    figure, axes = new_figure(2, 2, size=(7.2, 5.2), sharey="row")
    sweeps = (
        ("n_labeled", "n_pool == 500", "Labeled rows, with a pool of 500"),
        ("n_pool", "n_labeled == 50", "Pool rows, with 50 labels"),
    )
    panels = [(task, *sweep) for task in TASKS for sweep in sweeps]
    for ax, (task, along, fixed, label) in zip(axes, panels, strict=True):
        for index, labeling in enumerate(LABELINGS):
            rows = sizes[(sizes["task"] == task) & (sizes["labeling"] == labeling)]
            x, ratio, se = rows.query(fixed).sort_values(along)[[along, "ratio", "se"]].to_numpy().T
            look = {"linestyle": "-", "label": f"{labeling.capitalize()} labels", **series(index)}
            plot_intervals(ax, x, ratio, ratio - se, ratio + se, **look)
        ax.axhline(1, **REFERENCE)
        ax.set(title=task.capitalize(), xlabel=label, xticks=x)
    figure.supylabel("Test loss over tuned ridge's, ± paired standard error", fontsize=9)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
