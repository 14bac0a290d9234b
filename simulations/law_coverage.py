"""The coverage and size of δ* by the two laws, with estimated ingredients and with true ones."""

import numpy as np
import pandas as pd

import rwp
from rwp.montecarlo.estimates import estimate_share
from rwp.montecarlo.profiles import ProfileCell, simulate_profiles
from rwp.montecarlo.scaling import LAWS
from rwp.plotting.coverage import plot_coverage
from rwp.plotting.style import Figure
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
    table = table.assign(method=table["method"].map(NAMES), confidence_level=LEVEL)
    return {"coverage_methods": plot_coverage(table, rows="population")}
