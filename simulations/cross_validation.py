"""Whether the standard errors of `rwp.evaluate` are honest, on two models that are equally good.

Each is a ridge regression on its own half of the features, and the halves are alike. Ridge stands
in for the robust fits, since a rate needs a thousand tables.
"""

from dataclasses import astuple
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from rwp.evaluation.cross_validation import N_REPEATS, N_SPLITS
from rwp.evaluation.uncertainty import Units
from rwp.montecarlo.estimates import estimate_share
from rwp.plotting.style import REFERENCE, Figure, new_figure, plot_intervals, series
from simulations.framework import Run, Tables

LEVEL = 0.95
_NEW_ROWS = 4000


class Setting(NamedTuple):
    """``d`` features for each model, with a signal of this standard deviation in them."""

    n: int = 100
    d: int = 10
    signal: float = 1.0
    penalty: float = 1.0
    group_size: int = 1
    freedom: float = np.inf
    weighted: bool = False
    classes: bool = False


SETTINGS = {
    "100 labels, 10 features": Setting(),
    "no signal, strong penalty": Setting(signal=0.0, penalty=300.0),
    "40 features": Setting(d=40, signal=0.5, penalty=30.0),
    "30 labels, 5 features": Setting(n=30, d=5, signal=0.5),
    "heavy tails (t, 5 d.f.)": Setting(signal=0.5, freedom=5),
    "log-normal weights": Setting(weighted=True),
    "25 groups of 4": Setting(group_size=4, penalty=10.0),
    "two classes, error rate": Setting(classes=True),
}


def _draw(setting: Setting, n: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return features and a target. The rows of a group share half of their variance."""
    shape = (n, 2 * setting.d + 1)
    rows = (rng.normal(size=shape) + rng.normal(size=shape)[np.arange(n) // size]) / np.sqrt(2)
    if setting.freedom < np.inf:
        rows[:, -1] = rng.standard_t(setting.freedom, n)
    rows[:, -1] += rows[:, :-1].sum(axis=1) * setting.signal / np.sqrt(setting.d)
    if setting.classes:
        rows[:, -1] = np.sign(rows[:, -1])
    return rows


def _losses(setting: Setting, train: np.ndarray, test: np.ndarray, model: int) -> np.ndarray:
    own = slice(model * setting.d, (model + 1) * setting.d)
    Z, penalty = train[:, own], setting.penalty * np.eye(setting.d)
    f = test[:, own] @ np.linalg.solve(Z.T @ Z + penalty, Z.T @ train[:, -1])
    return 1.0 * (f * test[:, -1] <= 0) if setting.classes else (test[:, -1] - f) ** 2


def trial(name: str, rng: np.random.Generator) -> dict[str, float]:
    """Return whether the models are told apart, also by plain errors, and if one is covered."""
    setting = SETTINGS[name]
    rows = _draw(setting, setting.n, setting.group_size, rng)
    unit = np.arange(setting.n) // setting.group_size
    weights = rng.lognormal(size=setting.n) if setting.weighted else np.ones(setting.n)
    losses = np.empty((2, N_REPEATS, setting.n))
    for repeat in range(N_REPEATS):
        fold = (rng.permutation(unit[-1] + 1) % N_SPLITS)[unit]
        for held in fold == np.arange(N_SPLITS)[:, None]:
            for model in 0, 1:
                losses[model, repeat, held] = _losses(setting, rows[~held], rows[held], model)
    units = Units(unit, weights / weights.sum(), N_SPLITS, LEVEL)
    gaps = losses[0] - losses[1]
    difference, pvalue = units.difference(gaps)
    by_row = units.mass * (gaps.mean(axis=0) - difference.value)
    error = units.error(losses[0], is_rate=setting.classes)
    truth = _losses(setting, rows, _draw(setting, _NEW_ROWS, 1, rng), 0).mean()
    plain = abs(difference.value) > 1.96 * np.linalg.norm(by_row)
    covered = error.lower <= truth <= error.upper
    return {
        "differ": float(pvalue < 1 - LEVEL),
        "differ_plain": float(plain),
        "covered": float(covered),
    }


def compute(run: Run) -> Tables:
    total = run.pick(quick=100, full=1000)
    draws = run.replicate("cross_validation", trial, list(SETTINGS), total)
    lines = [
        (name, event, *astuple(estimate_share(hits)))
        for name, values in draws
        for event, hits in values.items()
    ]
    return {"rates": pd.DataFrame(lines, columns=["setting", "event", "rate", "lower", "upper"])}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, (told, covered) = new_figure(1, 2, sharey=True)
    heights = np.arange(len(SETTINGS))
    for ax, event, index, shift, label in (
        (told, "differ", 0, -0.12, "rwp.evaluate"),
        (told, "differ_plain", 1, 0.12, "Spread of the rows alone"),
        (covered, "covered", 0, 0.0, None),
    ):
        rates = tables["rates"].query(f"event == '{event}'")
        values = rates["rate"], rates["lower"], rates["upper"]
        plot_intervals(ax, heights + shift, *values, horizontal=True, label=label, **series(index))
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    told.set_yticks(heights, rates["setting"])
    told.set(title="Equally good models", xlabel="Declared different", xlim=(0, None))
    covered.set(title="Error of the fit to all labels", xlabel="Covered by the 95% interval")
    covered.set_xticks([0.9, LEVEL, 1.0])
    told.invert_yaxis()
    told.axvline(1 - LEVEL, **REFERENCE)
    covered.axvline(LEVEL, **REFERENCE)
    figure.legend(loc="outside lower center", ncols=2)
    return {"cross_validation": figure}
