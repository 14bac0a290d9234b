"""The default on sentence embeddings and on bags of words, against tuned scikit-learn models."""

import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss

from rwp.estimators.linear import SSLDROClassifier, SSLDRORegressor
from rwp.estimators.peers import tuned_logistic
from rwp.plotting.style import REFERENCE, Figure, letter_panels, new_figure
from simulations import texts
from simulations.framework import Run, Tables
from simulations.ratios import paired_ratio

LABELS, POOL = 150, 1000
_load = cache(texts.load)


def score_split(cell: tuple, rng: np.random.Generator, *, folder: Path) -> dict[str, float]:
    """Return our scores and the peers', which get the features as they are."""
    X, classes, numbers = _load(*cell, folder)
    train, test = np.split(rng.permutation(len(X)), [LABELS + POOL])
    hidden, scores = np.where(np.arange(len(train)) < LABELS, 0.0, np.nan), {}
    peers = tuned_logistic(np.geomspace(1e-4, 1e4, 10)), RidgeCV(np.geomspace(1e-3, 1e3, 25))
    for who, (classifier, regressor), count in [
        ("ours", (SSLDROClassifier(), SSLDRORegressor()), None),
        ("peer", peers, LABELS),
    ]:
        rows, started = X[train[:count]], time.process_time()
        with warnings.catch_warnings(action="ignore"):
            classifier.fit(rows, (classes[train] + hidden)[:count])
            scores[f"{who} seconds"] = time.process_time() - started
            regressor.fit(rows, (numbers[train] + hidden)[:count])
        scores[f"{who} accuracy"] = np.mean(classifier.predict(X[test]) == classes[test])
        scores[f"{who} log-loss"] = log_loss(classes[test], classifier.predict_proba(X[test]))
        scores[f"{who} squared"] = np.mean((regressor.predict(X[test]) - numbers[test]) ** 2)
    return scores


def compute(run: Run) -> Tables:
    folder = run.checkpoints / "embeddings"
    cells = [(name, form) for form in ("embeddings", "words") for name in texts.SOURCES]
    widths = [_load(*cell, folder)[0].shape[1] for cell in cells]
    function = partial(score_split, folder=folder)
    draws = run.replicate("embeddings", function, cells, run.pick(quick=2, full=20))
    rows = []
    for (name, form), d, scores in zip(cells, widths, draws.values, strict=True):
        row = {"name": name, "form": form, "d": d, "held_out": name in texts.HELD_OUT}
        row |= {key: scores[key].mean() for key in scores if key.endswith(("accuracy", "seconds"))}
        for loss in "log-loss", "squared":
            found = paired_ratio(scores[f"ours {loss}"], scores[f"peer {loss}"])
            row |= {f"{loss} ratio": found["ratio"], f"{loss} se": found["se"]}
        rows.append(row)
    return {"sets": pd.DataFrame(rows)}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, axes = new_figure(1, 2, size=(7.2, 2.9), sharey=True)
    sets = tables["sets"]
    names = sets["name"] + ", " + sets["form"] + np.where(sets["held_out"], " (held out)", "")
    for ax, loss, title in zip(axes, ("log-loss", "squared"), ("Classes", "Numbers"), strict=True):
        ax.errorbar(sets[f"{loss} ratio"], names, xerr=sets[f"{loss} se"], fmt="o", capsize=2)
        ax.axvline(1, **REFERENCE)
        ax.set_title(title)
    axes[0].invert_yaxis()
    figure.supxlabel("Test loss over the tuned peer's, ± paired standard error", fontsize=9)
    return {"embeddings": letter_panels(figure)}
