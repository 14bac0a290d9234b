"""δ* when some rows are far likelier to be labeled, with and without inverse-probability weights.

A linear model is wrong for every population here, so the best one for the labeled rows is not the
best one for all. The true profile is taken at the second, with the same weights as δ*.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import rwp
from rwp._ranks import quantile_ranks
from rwp.models.base import DataModel
from rwp.montecarlo.coverage import coverage_columns
from rwp.plotting.coverage import plot_coverage
from rwp.plotting.style import Figure
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.request import Request
from rwp.radius.sampling_bias import differs_from_pool
from rwp.supports import build_problem
from simulations.framework import Run, Tables
from simulations.populations import population, table_names

LEVEL, RESAMPLES = 0.95, 199
N_LABELED, N_ROWS = 200, 1000
MODELS = {"Curved, d=3": "squared", "Logistic, curved, d=3": "logistic"}
TABLES = ("power_plant", "concrete", "magic")
METHODS = ("Unweighted", "Weighted")


@cache
def _population(name: str, data_dir: Path | None) -> DataModel:
    if name not in MODELS:
        return population(name, data_dir)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 3))
    f = X[:, 0] - 0.5 * X[:, 1] + 0.5 * X[:, 0] * (X[:, 0] + X[:, 2])
    y = f + rng.normal(size=len(f)) if MODELS[name] == "squared" else f > rng.logistic(size=len(f))
    return rwp.EmpiricalModel(X, y, loss=MODELS[name])


def chances(predictions: np.ndarray) -> np.ndarray:
    """Return each row's chance of being labeled: up to 11 times as high for a high prediction."""
    odds = 0.1 + expit(3 * (predictions - predictions.mean()) / predictions.std())
    return odds * N_LABELED / odds.sum()


def replicate(cell: tuple, rng: np.random.Generator, data_dir: Path | None) -> dict[str, float]:
    """Return the true profile of one sample, its δ*, and whether it was noted as biased."""
    name, method = cell
    model = _population(name, data_dir)
    (X, y), coef = model.draw(N_ROWS, rng), np.array(model.coef)
    chance = chances(X @ coef)
    y = np.where(rng.random(N_ROWS) < chance, y, np.nan)
    weights = 1 / chance if method == "Weighted" else None
    problem = build_problem(X, y, loss=model.loss, sample_weight=weights, tol=1e-4)
    request = Request(problem.with_sampling_weights(), model.ridge, RESAMPLES, rng)
    truth = request.profile(coef)
    radius = bootstrap_draws(request).order_statistic(quantile_ranks(LEVEL, RESAMPLES)[1])
    noted = differs_from_pool(request.problem.sample)
    return {"truth": truth, "covered": truth <= radius, "radius": radius, "noted": noted}


def compute(run: Run) -> Tables:
    names = [*MODELS, *(name for name in TABLES if name in table_names(run.data_dir))]
    cells = [(name, method) for name in names for method in METHODS]
    # Without weights the miss is plain to see, so fewer samples serve.
    counts = [run.pick(quick=30, full=250 if method == "Weighted" else 50) for _, method in cells]
    draws = run.replicate("weights", partial(replicate, data_dir=run.data_dir), cells, counts)
    rows = [
        {"population": name, "method": method, "noted": values["noted"].mean()}
        | coverage_columns(values, LEVEL)
        for (name, method), values in zip(cells, draws.values, strict=True)
    ]
    return {"coverage": pd.DataFrame(rows)}


def draw(tables: Tables) -> dict[str, Figure]:
    table = tables["coverage"].assign(confidence_level=LEVEL)
    return {"weights": plot_coverage(table, rows="population")}
