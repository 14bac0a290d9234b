"""Whether the default δ* covers the true model's profile, and whether it is small.

Its size is its median over the true quantile. Coverage alone cannot judge a radius, since ∞ always
covers. A radius of rank k among B draws covers when more than B − k draws reach the true profile,
so for coverage the draws are counted rather than sorted.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rwp._ranks import quantile_ranks
from rwp.montecarlo.coverage import coverage_columns
from rwp.plotting.coverage import plot_coverage
from rwp.plotting.style import Figure
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.request import Request
from rwp.radius.simulation import sample_request
from simulations import datasets
from simulations.framework import Run, Tables
from simulations.populations import FLAGS, Case, model_cases, population, role, table_names

LEVEL = 0.95
# Each count gives the level an exact rank. Beyond 25 features, a draw takes long.
RESAMPLES, WIDE_RESAMPLES, WIDE = 199, 39, 25
ROLES = {"model": "Shipped models", "design": "Real, used in design", "held out": "Real, held out"}


def cases(data_dir: Path | None) -> list[Case]:
    """Return every population with 100 labels, the rare flags with 90, and Table 1's sizes."""
    names = table_names(data_dir)
    found = [*model_cases(), *(Case(name, 90, 540) for name in FLAGS)]
    found += [Case(name, 100, 600) for name in names]
    sources = {name: datasets.SOURCES[name] for name in datasets.TABLE_1 if name in names}
    return found + [Case(k, s.n_labeled, s.n_labeled + s.n_pool) for k, s in sources.items()]


def new_request(
    case: Case, rng: np.random.Generator, data_dir: Path | None, support: str = "pool"
) -> Request:
    """Return the request for δ* on a new sample."""
    model = population(case.name, data_dir)
    count = WIDE_RESAMPLES if model.n_features > WIDE else RESAMPLES
    options = {"support": support, "fit_intercept": case.fit_intercept}
    return sample_request(model, case.n_labeled, case.n_rows, count, rng, **options)


def replicate_coverage(
    cell: tuple, rng: np.random.Generator, data_dir: Path | None = None
) -> dict[str, float]:
    """Return the true profile of one sample, and whether δ* covers it."""
    request = new_request(Case(*cell), rng, data_dir)
    truth, draws = request.profile(np.array(request.model.coef)), bootstrap_draws(request)
    needed = request.n_resamples - quantile_ranks(LEVEL, request.n_resamples)[1] + 1
    return {"truth": truth, "covered": draws.weights @ draws.reaching(truth, needed) >= needed}


def replicate_size(
    cell: tuple, rng: np.random.Generator, data_dir: Path | None = None
) -> dict[str, float]:
    """Return δ* of one sample."""
    request = new_request(Case(*cell), rng, data_dir)
    rank = quantile_ranks(LEVEL, request.n_resamples)[1]
    return {"radius": bootstrap_draws(request).order_statistic(rank)}


def replicate_free(
    cell: tuple, rng: np.random.Generator, data_dir: Path | None = None
) -> dict[str, float]:
    """Return the supervised δ* of one sample, and the radius that the true model needs."""
    case = Case(*cell)
    request = new_request(case._replace(n_rows=case.n_labeled), rng, data_dir, "free")
    request = replace(request, n_resamples=WIDE_RESAMPLES)
    true = request.problem.profiles(np.array([request.model.coef]), np.ones(1), request.ridge)
    rank = quantile_ranks(LEVEL, WIDE_RESAMPLES)[1]
    truth, radius = true.rough_values()[0], bootstrap_draws(request).order_statistic(rank)
    return {"truth": truth, "covered": truth <= radius, "radius": radius}


def summarise(case: Case, values: dict[str, np.ndarray], data_dir: Path | None) -> dict:
    """Return a table's row, from the draws called truth, covered and radius."""
    return (
        {"population": case.name, "role": role(case.name)}
        | {"d": population(case.name, data_dir).n_features}
        | {"n_labeled": case.n_labeled, "n_rows": case.n_rows}
        | coverage_columns(values, LEVEL)
    )


def compute(run: Run) -> Tables:
    data_dir = run.data_dir
    chosen = run.pick(quick=cases(data_dir)[:3], full=cases(data_dir))
    wide = [population(case.name, data_dir).n_features > WIDE for case in chosen]

    def replicate(name: str, function: object, counts: tuple[int, int]) -> list[dict]:
        counts_by_case = [run.pick(quick=30, full=counts[is_wide]) for is_wide in wide]
        bound = partial(function, data_dir=data_dir)
        return run.replicate(name, bound, map(tuple, chosen), counts_by_case).values

    covered = replicate("coverage", replicate_coverage, (1000, 500))
    sizes = replicate("coverage_size", replicate_size, (100, 40))
    free = replicate("coverage_free", replicate_free, (500, 500))
    pool = [first | second for first, second in zip(covered, sizes, strict=True)]
    return {
        name: pd.DataFrame(summarise(*pair, data_dir) for pair in zip(chosen, draws, strict=True))
        for name, draws in {"pool": pool, "free": free}.items()
    }


def draw(tables: Tables) -> dict[str, Figure]:
    table = tables["pool"]
    table = table.iloc[np.argsort(table["role"].map(list(ROLES).index), kind="stable")]
    sizes = table["n_labeled"].map(lambda n: "" if n == 100 else f" ({n} labels)")
    table = table.assign(
        name=table["population"] + sizes, role=table["role"].map(ROLES), confidence_level=LEVEL
    )
    return {"coverage": plot_coverage(table, rows="name", by="role")}
