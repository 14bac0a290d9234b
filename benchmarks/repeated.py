"""Jobs made of many solves: δ*, a path, and a scaling study."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rwp
from benchmarks.inputs import SEEDS, gaussian, real
from benchmarks.measure import Comparison, check_equal, timed, typical
from benchmarks.solvers import HIGHS_DEFAULT_TOLERANCE
from rwp.radius.bootstrap import draw_strata
from rwp.radius.request import Request
from rwp.supports import build_problem
from tests.reference import Dense


def _solving_every_draw(X: np.ndarray, y: np.ndarray) -> float:
    request = Request.of(build_problem(X, y), 0.0, 999, 0)
    coefs, weights = draw_strata(request)
    return np.sort(np.repeat([request.profile(coef) for coef in coefs], weights))[949]


def radii(_: Path | None) -> Iterator[Comparison]:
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


def paths(data_dir: Path | None) -> Iterator[Comparison]:
    for name, n, pool in [("breast_cancer", 40, 200), ("concrete", 100, 800)]:
        pairs = []
        for seed in SEEDS:
            X, y, loss = real(name, n, pool, seed, data_dir)
            path, ours = timed(partial(rwp.radius_path, X, y, n_radii=20, loss=loss))
            cold = [timed(partial(rwp.solve, X, y, r, loss=loss), 0.01)[1] for r in path.radii]
            pairs.append((ours, np.mean(cold)))
        job = f"Path of 20 radii, {name.replace('_', ' ')}"
        yield Comparison(job, "one cold fit", *typical(pairs), 5, False)


def workers(_: Path | None) -> Iterator[Comparison]:
    study = partial(rwp.scaling_study, (2, 3), (400, 1600), replications=1500)
    study(replications=50, n_jobs=2)  # Starts the workers.
    one, two = (timed(partial(study, n_jobs=jobs))[1] for jobs in (1, 2))
    yield Comparison("Scaling study, two workers", "one worker", two, one, 1.8)
