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
from rwp.losses import as_loss
from rwp.montecarlo.estimates import estimate_quantile, estimate_share
from rwp.plotting.style import COLORS, MARKERS, REFERENCE, Figure, log_x_ticks, new_figure
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.request import Request
from rwp.radius.simulation import draw_sample
from rwp.supports import problem_on
from simulations import datasets
from simulations.framework import Run, Tables
from simulations.populations import FLAGS, Case, model_cases, population, role, table_names

LEVEL = 0.95
# Each count gives the level an exact rank. Beyond 25 features, a draw takes long.
RESAMPLES, WIDE_RESAMPLES, WIDE = 199, 39, 25
_TOL = 1e-4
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
    sample = draw_sample(model, case.n_labeled, case.n_rows, rng)
    count = WIDE_RESAMPLES if model.n_features > WIDE else RESAMPLES
    options = {"support": support, "fit_intercept": case.fit_intercept, "tol": _TOL}
    problem = problem_on(sample, as_loss(model.loss), **options)
    return Request(problem, model.ridge, count, rng, model)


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
    quantile = estimate_quantile(values["truth"], LEVEL).value
    median = estimate_quantile(values["radius"], 0.5).columns("size")
    return (
        {"population": case.name, "role": role(case.name)}
        | {"d": population(case.name, data_dir).n_features}
        | {"n_labeled": case.n_labeled, "n_rows": case.n_rows, "samples": len(values["truth"])}
        | estimate_share(values["covered"]).columns("coverage")
        | {"true_quantile": quantile, "infinite_truths": int(np.isinf(values["truth"]).sum())}
        | {"radii": len(values["radius"]), "infinite_radii": int(np.isinf(values["radius"]).sum())}
        | {name: value / quantile for name, value in median.items()}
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
    table = table.reset_index(drop=True)
    sizes = table["n_labeled"].map(lambda n: "" if n == 100 else f" ({n} labels)")
    figure, axes = new_figure(1, 2, size=(7.2, 1.0 + 0.15 * len(table)), sharey=True)
    for ax, column, factor in zip(axes, ("coverage", "size"), (100, 1), strict=True):
        for index, (name, label) in enumerate(ROLES.items()):
            part = table[table["role"] == name]
            middle = factor * part[column].to_numpy()
            ends = factor * part[[f"{column}_lower", f"{column}_upper"]].to_numpy().T
            options = {"color": COLORS[index], "marker": MARKERS[index], "markersize": 3}
            ax.errorbar(
                middle,
                part.index,
                xerr=np.abs(ends - middle),
                linestyle="none",
                elinewidth=0.9,
                label=label,
                **options,
            )
    axes[0].axvline(100 * LEVEL, **REFERENCE)
    axes[1].axvline(1, **REFERENCE)
    log_x_ticks(axes[1], [0.5, 1, 2, 4])
    axes[0].set_xlabel(r"Coverage of $R_n(\beta^*)$ by $\delta^*$ (%)")
    axes[1].set_xlabel(r"Size: median $\delta^*$ over the true quantile")
    axes[0].set_yticks(table.index, table["population"] + sizes)
    axes[0].set_ylim(len(table) - 0.4, -0.6)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return {"coverage": figure}
