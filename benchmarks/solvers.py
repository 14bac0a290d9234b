"""The profile and the fit against general solvers given the whole problem."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cvxpy as cp

import rwp
from benchmarks.inputs import SEEDS, gaussian, real
from benchmarks.measure import Comparison, check_equal, timed, typical
from tests.reference import Dense

HIGHS_DEFAULT_TOLERANCE = 1e-7
CLARABEL_REDUCED_TOLERANCE = 5e-5
RADIUS = 0.4


def clarabel(problem: cp.Problem) -> cp.Problem:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        problem.solve(solver="CLARABEL")
    return problem


def profiles(_: Path | None) -> Iterator[Comparison]:
    for n, n_rows, d, goal in [(400, 2000, 3, 3000), *((200, 1000, d, 500) for d in (1, 3, 10))]:
        pairs = []
        for seed in SEEDS:
            X, y, coef = gaussian(n, n_rows, d, seed)
            result, ours = timed(partial(rwp.wasserstein_profile, X, y, coef))
            value, theirs = timed(partial(Dense(X, y).profile, coef, tol=HIGHS_DEFAULT_TOLERANCE))
            check_equal(result.value, value)
            pairs.append((ours, theirs))
        job = f"Profile, n={n}, N={n_rows:,}, d={d}"
        yield Comparison(job, "full LP in HiGHS", *typical(pairs), goal)


def fits(data_dir: Path | None) -> Iterator[Comparison]:
    for name, n, pool, goal in [
        ("breast_cancer", 40, 200, 40),
        ("qsar", 80, 500, 200),
        ("concrete", 100, 800, 200),
        ("spambase", 150, 1500, 200),
    ]:
        pairs = []
        for seed in SEEDS:
            X, y, loss = real(name, n, pool, seed, data_dir)
            result, ours = timed(partial(rwp.solve, X, y, RADIUS, loss=loss))
            peer, theirs = timed(partial(Dense(X, y, loss).fit_value, RADIUS, solve=clarabel))
            # When Clarabel reports that it fell short, it promises only its reduced accuracy.
            tolerance = 1e-6 if peer.status == cp.OPTIMAL else CLARABEL_REDUCED_TOLERANCE
            check_equal(result.value, peer.value, tolerance)
            pairs.append((ours, theirs))
        job = f"Fit, {name.replace('_', ' ')}, {n} + {pool:,} rows"
        yield Comparison(job, "CVXPY with Clarabel", *typical(pairs), goal)
