"""The size of the profile test, and the coverage of the confidence region and of its ranges."""

import numpy as np
import pandas as pd

import rwp
from rwp.models.base import DataModel
from rwp.montecarlo.estimates import estimate_share
from rwp.montecarlo.populations import unit_coef
from rwp.plotting.style import REFERENCE, Figure, new_figure, plot_intervals, series
from simulations.framework import Run, Tables

N_LABELED, N_ROWS, N_RESAMPLES = 150, 450, 99
LEVELS = (0.01, 0.05, 0.1, 0.2)
MODELS: dict[str, DataModel] = {
    "Gaussian, d = 2": rwp.GaussianLinearModel(unit_coef(2)),
    "Gaussian, d = 5": rwp.GaussianLinearModel(unit_coef(5)),
    "Heteroscedastic, d = 2": rwp.HeteroscedasticLinearModel(unit_coef(2)),
    "Logistic, d = 2": rwp.LogisticModel(unit_coef(2)),
}


def replicate(model: DataModel, rng: np.random.Generator) -> dict[str, float]:
    X, y = model.sample(N_LABELED, N_ROWS, rng)
    # The test and the region resample separately, so that each is checked on its own.
    options = {"loss": model.loss, "n_resamples": N_RESAMPLES, "rng": rng}
    region = rwp.confidence_region(X, y, **options)
    return {
        "pvalue": rwp.profile_test(X, y, model.coef, **options).pvalue,
        "region": region.contains(model.coef),
        "ranges": ((region.lower <= model.coef) & (model.coef <= region.upper)).all(),
        "zero": region.contains(np.zeros(len(model.coef))),
    }


def compute(run: Run) -> Tables:
    count = run.pick(quick=20, full=600)
    draws = run.replicate("inference", replicate, MODELS.values(), count)
    sizes, coverages = [], []
    for name, values in zip(MODELS, draws.values, strict=True):
        for level in LEVELS:
            size = estimate_share(values["pvalue"] <= level).columns("size")
            sizes.append({"model": name, "level": level, **size})
        row = {"model": name, "replications": count}
        for key in "region", "ranges", "zero":
            row |= estimate_share(values[key]).columns(key)
        coverages.append(row)
    return {"size": pd.DataFrame(sizes), "coverage": pd.DataFrame(coverages)}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, [ax] = new_figure()
    ax.plot([0, 0.22], [0, 0.22], label="Exact test", **REFERENCE)
    for index, (name, rows) in enumerate(tables["size"].groupby("model", sort=False)):
        beside = rows["level"] + 0.003 * (index - 1.5)
        bounds = rows["size_lower"], rows["size_upper"]
        plot_intervals(ax, beside, rows["size"], *bounds, label=name, **series(index))
    ax.set(xticks=LEVELS, xlabel="Level of the test", ylabel="Share of true models rejected")
    ax.legend()
    return {"test_size": figure}
