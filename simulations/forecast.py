"""How well `rwp.forecast_radius` foresees the change in δ* from 100 labeled and 500 other rows."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rwp
from rwp.plotting.style import Figure, new_figure, series
from simulations.framework import Run, Tables
from simulations.populations import population, table_names

START = (100, 500)
SIZES = ((200, 400), (400, 200), (100, 2300), (400, 2000))
# These tables shaped the forecast. The others bore only on the width of its intervals.
DESIGN = ("power_plant", "concrete", "magic", "qsar")
NARROW = (
    *("power_plant", "concrete", "magic", "abalone", "airfoil", "wine_quality_red", "banknote"),
    *("penguins", "visits", "diabetes", "fair_affair"),
)
WIDE = ("qsar", "breast_cancer", "credit", "spambase")
_MEASURED = ("forecast", "lower", "upper", "actual", "null_ratio", "p_usable", "usable")


def _grown(name: str, rng: np.random.Generator, data_dir: Path | None):
    """Return the arguments for one sample at each size. Each holds the labels and rows of START."""
    model = population(name, data_dir)
    X, y = model.draw(max(map(sum, SIZES)), rng)
    for n, u in (START, *SIZES):
        labels = np.where(np.arange(n + u) < n, y[: n + u], np.nan)
        yield {"X": X[: n + u], "y": labels, "loss": model.loss, "ridge": model.ridge, "rng": rng}


def replicate_truth(name: str, rng: np.random.Generator, data_dir: Path | None) -> dict[str, float]:
    """Return the factor by which δ* changes as one sample grows to each size."""
    first, *rest = (rwp.select_radius(**each).radius for each in _grown(name, rng, data_dir))
    return {f"actual{j}": radius / first for j, radius in enumerate(rest)}


def replicate_forecast(
    name: str, rng: np.random.Generator, data_dir: Path | None
) -> dict[str, float]:
    """Return one sample's forecast factors, and the actual ones once it has grown."""
    first, *rest = _grown(name, rng, data_dir)
    began = time.process_time()
    forecast = rwp.forecast_radius(sizes=SIZES, **first)
    found, now = {"seconds": time.process_time() - began}, forecast.current.radius
    for j, (row, each) in enumerate(zip(forecast.table.itertuples(), rest, strict=True)):
        grown = rwp.select_radius(**each)
        actual = grown.radius
        found[f"null_ratio{j}"] = row.null_radius / grown.null_radius
        found |= {f"p_usable{j}": row.p_usable, f"usable{j}": actual < grown.null_radius}
        radii = {"forecast": row.radius, "lower": row.lower, "upper": row.upper, "actual": actual}
        found |= {f"{key}{j}": radius / now for key, radius in radii.items()}
    return found


def compute(run: Run) -> Tables:
    names = [name for name in NARROW + WIDE if name in table_names(run.data_dir)]
    names = run.pick(quick=["diabetes"], full=names)

    def replicate(part: str, function: object, narrow: int, wide: int) -> list:
        counts = [run.pick(quick=1, full=wide if name in WIDE else narrow) for name in names]
        bound = partial(function, data_dir=run.data_dir)
        return run.replicate(f"forecast_{part}", bound, names, counts).values

    rows = []
    truths = replicate("truths", replicate_truth, 7, 1)
    forecasts = replicate("forecasts", replicate_forecast, 3, 2)
    for name, truth, found in zip(names, truths, forecasts, strict=True):
        for j, (n, u) in enumerate(SIZES):
            actual = np.append(truth[f"actual{j}"], found[f"actual{j}"])
            role = "design" if name in DESIGN else "held out"
            columns = {"population": name, "role": role, "n_labeled": n, "n_unlabeled": u}
            columns |= {key: found[f"{key}{j}"] for key in _MEASURED}
            columns |= {"typical": np.median(actual), "samples": len(actual)}
            rows.append(pd.DataFrame(columns | {"seconds": found["seconds"]}))
    table = pd.concat(rows, ignore_index=True)
    return {"forecasts": table, "errors": errors(table)}


def errors(table: pd.DataFrame) -> pd.DataFrame:
    """Return median errors, beside that of the rule of thumb that δ* falls like 1/n."""
    table = table.assign(
        error_typical=(table["forecast"] / table["typical"] - 1).abs(),
        error_actual=(table["forecast"] / table["actual"] - 1).abs(),
        rule_typical=(START[0] / table["n_labeled"] / table["typical"] - 1).abs(),
        error_null=(table["null_ratio"] - 1).abs(),
        covered=table["actual"].between(table["lower"], table["upper"]),
    )
    medians = dict.fromkeys(
        ["error_typical", "error_actual", "rule_typical", "error_null"], "median"
    )
    groups = table.groupby(["role", "n_labeled", "n_unlabeled"])
    return groups.agg(medians | {"covered": "mean"}).assign(forecasts=groups.size()).reset_index()


def draw(tables: Tables) -> dict[str, Figure]:
    table = tables["forecasts"].query("role == 'held out'")
    figure, axes = new_figure(1, 2, size=(7.2, 4.0), sharex=True, sharey=True)
    truths = {"typical": "(a) The population's median", "actual": "(b) The same sample, grown"}
    for ax, (truth, title) in zip(axes, truths.items(), strict=True):
        for index, ((n, u), rows) in enumerate(table.groupby(["n_labeled", "n_unlabeled"])):
            label = f"{n} labeled, {u:,} unlabeled"
            ax.loglog(rows[truth], rows["forecast"], linestyle="none", label=label, **series(index))
        ends = np.array([table[["actual", "forecast"]].min(axis=None), 1.1])
        ax.fill_between(ends, 0.85 * ends, 1.15 * ends, color="#E0E0E0", lw=0, label="±15%")
        ax.set(title=title, xlabel=r"True factor in $\delta^*$")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks([0.1, 0.2, 0.5, 1], ["0.1", "0.2", "0.5", "1"])
        ax.minorticks_off()
    axes[0].set_ylabel("Forecast factor")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return {"forecast": figure}
