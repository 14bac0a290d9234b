"""Coverage and width of the intervals for one coefficient, beside statsmodels' robust ones."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rwp
from rwp.plotting.style import REFERENCE, Figure, new_figure, plot_intervals, series
from simulations.framework import Run, Tables
from simulations.populations import population, table_names

N_LABELED, N_ROWS = 100, 600
TABLES = (
    "power_plant",
    "abalone",
    "airfoil",
    "wine_quality_red",
    "concrete",
    "diabetes",
    "star98",
    "magic",
    "fair_affair",
)
METHODS = {"rwp": "Profile", "hc3": "statsmodels, HC3"}


def replicate(name: str, rng: np.random.Generator, data_dir: Path | None) -> dict[str, float]:
    import statsmodels.api as sm

    model = population(name, data_dir)
    X, y = model.sample(N_LABELED, N_ROWS, rng)
    own = rwp.confidence_intervals(X, y, loss=model.loss, rng=rng)[["lower", "upper"]].to_numpy()
    labeled = ~np.isnan(y)
    data = y[labeled], sm.add_constant(X[labeled], has_constant="add")
    peer = sm.OLS(*data) if model.loss == "squared" else sm.GLM(*data, sm.families.Binomial())
    ends = {"rwp": own, "hc3": peer.fit(cov_type="HC3").conf_int()[1:]}
    # A feature that is collinear with others has no interval, by either method.
    kept = np.isfinite(own).any(axis=1) | (np.linalg.matrix_rank(data[1]) == data[1].shape[1])
    result = {"features": kept.sum(), "infinite": np.isinf(own[kept]).any(axis=1).mean()}
    for method, (lower, upper) in ((method, pair.T) for method, pair in ends.items()):
        result[method] = ((lower <= model.coef) & (model.coef <= upper))[kept].mean()
    return result | {"width": np.median((np.diff(own) / np.diff(ends["hc3"]))[kept])}


def compute(run: Run) -> Tables:
    names = [name for name in TABLES if name in table_names(run.data_dir)]
    function, count = partial(replicate, data_dir=run.data_dir), run.pick(quick=4, full=300)
    rows = []
    draws = run.replicate("intervals", function, names, count)
    for name, values in zip(names, draws.values, strict=True):
        row = {"population": name, "samples": count, "intervals": int(values["features"].sum())}
        for method in METHODS:  # A sample's intervals are correlated, so samples are the units.
            error = values[method].std(ddof=1) / np.sqrt(count)
            row |= {method: values[method].mean(), f"{method}_error": error}
        rows.append(
            row | {"width": np.median(values["width"]), "infinite": values["infinite"].mean()}
        )
    return {"coverage": pd.DataFrame(rows)}


def draw(tables: Tables) -> dict[str, Figure]:
    table = tables["coverage"]
    figure, [ax] = new_figure()
    places = np.arange(len(table))
    ax.axhline(0.95, **REFERENCE)
    for index, (method, label) in enumerate(METHODS.items()):
        share, reach = table[method], 1.96 * table[f"{method}_error"]
        ends = share - reach, np.minimum(share + reach, 1)
        plot_intervals(ax, places + 0.2 * index - 0.1, share, *ends, label=label, **series(index))
    ax.set_xticks(places, table["population"], rotation=30, ha="right")
    ax.set(ylabel="Coverage of 95% intervals")
    ax.legend()
    return {"intervals": figure}
