"""δ*, beside the single solves that it is made of."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rwp
from benchmarks.inputs import SEEDS, gaussian
from benchmarks.measure import Comparison, check_equal, timed, typical
from benchmarks.solvers import HIGHS_DEFAULT_TOLERANCE
from rwp.radius.bootstrap import draw_strata
from rwp.radius.request import Request
from rwp.supports import build_problem
from simulations import datasets
from simulations.populations import population
from tests.reference import Dense

TABLES = (
    *("breast_cancer", "banknote", "qsar", "magic", "spambase", "miniboone"),
    *("concrete", "airfoil", "power_plant", "wine_quality_red", "abalone"),
    *("churn", "credit", "hpc", "penguins", "visits", "sacramento"),
)
_SECONDS = {"spambase": 5.0, "miniboone": 5.0}


def _solving_every_draw(X: np.ndarray, y: np.ndarray, loss: str = "squared") -> float:
    request = Request.of(build_problem(X, y, loss=loss), 0.0, 999, 0)
    coefs, weights = draw_strata(request)
    return np.sort(np.repeat([request.profile(coef) for coef in coefs], weights))[949]


def radii(data_dir: Path | None) -> Iterator[Comparison]:
    pairs = []
    for seed in SEEDS:
        X, y, coef = gaussian(200, 1000, 5, seed)
        result, ours = timed(partial(rwp.select_radius, X, y, rng=0), budget=1)
        check_equal(result.radius, _solving_every_draw(X, y))
        lp = partial(Dense(X, y).profile, coef, tol=HIGHS_DEFAULT_TOLERANCE)
        pairs.append((ours, timed(lp)[1]))
    yield Comparison("δ*, 999 resamples, n=200, N=1,000, d=5", "one full LP", *typical(pairs), 4)

    X, y, coef = gaussian(10_000, 100_000, 5, SEEDS[0])
    ours = timed(partial(rwp.select_radius, X, y, rng=0))[1]
    one = timed(partial(rwp.wasserstein_profile, X, y, coef))[1]
    yield Comparison("δ*, n=10,000, N=100,000, d=5", "one profile", ours, one, 100, False)

    for name in TABLES:
        yield from _on_table(name, data_dir)


def _on_table(name: str, data_dir: Path | None) -> Iterator[Comparison]:
    """Label a tenth of a whole table. The one profile is that of the best fit to all its rows."""
    if data_dir is None and not datasets.ALL[name].bundled:
        raise FileNotFoundError(f"needs --data-dir with {name}.csv.gz")
    model, pairs = population(name, data_dir), []
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(len(model.X))
        X, y = model.X[order], model.y[order]
        y[len(y) // 10 :] = np.nan
        result, ours = timed(partial(rwp.select_radius, X, y, loss=model.loss, rng=0))
        if seed == SEEDS[0]:
            check_equal(result.radius, _solving_every_draw(X, y, model.loss))
        one = partial(rwp.wasserstein_profile, X, y, model.coef, loss=model.loss, intercept="free")
        pairs.append((ours, timed(one)[1]))
    job, (ours, one) = f"δ*, {name.replace('_', ' ')}, a tenth labeled", typical(pairs)
    yield Comparison(job, "one profile", ours, one, 100, False)
    if name in _SECONDS:
        yield Comparison(job, "the time allowed", ours, _SECONDS[name], 1, False)
