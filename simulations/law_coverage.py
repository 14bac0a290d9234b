"""The coverage and size of δ* by the two laws, with estimated ingredients and with true ones."""

import numpy as np
import pandas as pd

import rwp
from rwp.montecarlo.estimates import estimate_share
from rwp.montecarlo.profiles import ProfileCell, simulate_profiles
from rwp.montecarlo.scaling import LAWS
from rwp.plotting.style import REFERENCE, Figure, new_figure, series
from rwp.radius.methods import estimated_law
from simulations.coverage import LEVEL, new_request, summarise
from simulations.framework import Run, Tables
from simulations.populations import Case, model_cases

NAMES = {"finite_law": "Finite-sample law", "limit_law": "Theorem's limit"}


def replicate(cell: tuple, rng: np.random.Generator) -> dict[str, float]:
    """Return the true profile of one sample, and each law's δ*."""
    request = new_request(Case(*cell), rng, None)
    radii = {
        name: estimated_law(request, finite=finite).ppf(LEVEL) for name, finite in LAWS.items()
    }
    return radii | {"truth": request.profile(np.array(request.model.coef))}


def compute(run: Run) -> Tables:
    cases = [*model_cases(), Case("diabetes", 100, 600), Case("fair_affair", 100, 600)]
    cases = run.pick(quick=cases[:2], full=cases)
    draws = run.replicate(
        "law_coverage", replicate, map(tuple, cases), run.pick(quick=20, full=200)
    )
    rows = []
    for case, values in zip(cases, draws.values, strict=True):
        for method in LAWS:
            radius, truth = values[method], values["truth"]
            outcome = {"truth": truth, "radius": radius, "covered": truth <= radius}
            rows.append({"method": method} | summarise(case, outcome, None))
    return {"estimated": pd.DataFrame(rows), "known_model": _known_model(run)}


def _known_model(run: Run) -> pd.DataFrame:
    """Measure the laws themselves, given the true model, in many dimensions and at low noise."""
    n, count = run.pick(quick=(50, 20), full=(400, 2000))
    settings = [(10, 1.0), (5, 0.1), (5, 0.02)]
    models = [rwp.GaussianLinearModel(np.full(d, d**-0.5), noise) for d, noise in settings]
    cells = [ProfileCell(model, n) for model in models]
    draws = simulate_profiles(cells, 2, count, **run.options("coverage_known_model"))
    rows = []
    for (d, noise), (cell, values) in zip(settings, draws, strict=True):
        row = {"d": d, "noise_scale": noise, "n": n, "replications": count}
        for method, finite in LAWS.items():
            radius = rwp.limit_law(cell.model, n, 2, finite=finite, rng=run.seed).ppf(LEVEL)
            row |= estimate_share(values["profile"] <= radius).columns(method)
        rows.append(row)
    return pd.DataFrame(rows)


def draw(tables: Tables) -> dict[str, Figure]:
    table = tables["estimated"]
    names = list(dict.fromkeys(table["population"]))
    figure, axes = new_figure(1, 2, size=(7.2, 1.0 + 0.17 * len(names)), sharey=True)
    for index, (method, part) in enumerate(table.groupby("method", sort=False)):
        options = {"linestyle": "none", "label": NAMES[method], **series(index)}
        axes[0].plot(100 * part["coverage"], part["population"], **options)
        axes[1].semilogx(part["size"], part["population"], **options)
    axes[0].axvline(100 * LEVEL, **REFERENCE)
    axes[1].axvline(1, **REFERENCE)
    axes[0].set_xlabel(r"Coverage of $R_n(\beta^*)$ by $\delta^*$ (%)")
    axes[1].set_xlabel(r"Size: median $\delta^*$ over the true quantile")
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return {"coverage_methods": figure}
