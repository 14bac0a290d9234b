"""The profile and the fit against general solvers, and wide fits against narrow ones."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import cvxpy as cp
import numpy as np

import rwp
from benchmarks.column_generation import profile_by_columns
from benchmarks.inputs import SEEDS, embeddings, gaussian, real, wide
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
    for n, n_rows, d, goal in [(400, 2000, 3, 5000), *((200, 1000, d, 500) for d in (1, 3, 10))]:
        pairs, harder = [], []
        for seed in SEEDS:
            X, y, coef = gaussian(n, n_rows, d, seed)
            result, ours = timed(partial(rwp.wasserstein_profile, X, y, coef))
            value, theirs = timed(partial(Dense(X, y).profile, coef, tol=HIGHS_DEFAULT_TOLERANCE))
            check_equal(result.value, value)
            pairs.append((ours, theirs))
            value, theirs = timed(partial(profile_by_columns, X, y, coef))
            check_equal(result.value, value)
            harder.append((ours, theirs))
        job = f"Profile, n={n}, N={n_rows:,}, d={d}"
        yield Comparison(job, "full LP in HiGHS", *typical(pairs), goal)
        yield Comparison(job, "column generation on HiGHS", *typical(harder), 1)


def fits(data_dir: Path | None) -> Iterator[Comparison]:
    for name, n, pool, goal in [
        ("breast_cancer", 40, 200, 40),
        ("qsar", 80, 500, 300),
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


def _wide_time(d: int, loss: str, ridge: float, sparse: bool, moved: float) -> float:
    """Return a fit's time, at the radius that sends the share ``moved`` to a random row."""
    times = []
    for seed in SEEDS:
        X, y = wide(d, loss, sparse, seed)
        radius = moved * 2 * X.var(axis=0).sum()
        fit, seconds = timed(partial(rwp.solve, X, y, radius, loss=loss, ridge=ridge), 0.1)
        check_equal(fit.lower, fit.upper)
        check_equal(fit.value, Dense(X, y, loss).worst_case(fit))
        times.append(seconds)
    return float(np.exp(np.log(times).mean()))


def wide_fits(_: Path | None) -> Iterator[Comparison]:
    # Without a ridge, the logistic loss has no minimum once features outnumber rows.
    models = [("squared", 0.0), ("squared", 0.01), ("logistic", 0.01)]
    for (loss, ridge), sparse, moved in product(models, (False, True), (0.002, 0.05)):
        narrow = _wide_time(100, loss, ridge, sparse, moved)
        kind = f"{loss}, ridge {ridge:g}, {'1% non-zero' if sparse else 'dense'}, {moved:.1%} moved"
        for d in (384, 1000, 4000) if moved < 0.01 else (1000,):
            ours = _wide_time(d, loss, ridge, sparse, moved)
            yield Comparison(f"Fit, d={d:,}, {kind}", "at d=100", ours, narrow, 10, False)


def wide_fits_on_embeddings(_: Path | None) -> Iterator[Comparison]:
    """Unlike Gaussian features, these leave most rows of a large pool out of the worst case."""

    def seconds(d: int, loss: str, seed: int) -> float:
        X, y = embeddings(d, loss, seed)
        fit, median = timed(partial(rwp.solve, X, y, 0.02, loss=loss, ridge=1e-3 / d), 0.1)
        check_equal(fit.lower, fit.upper)
        check_equal(fit.value, Dense(X, y, loss).worst_case(fit))
        return median

    for loss in "squared", "logistic":
        narrow = [seconds(100, loss, seed) for seed in SEEDS]
        for d in 384, 768:
            pairs = zip([seconds(d, loss, seed) for seed in SEEDS], narrow, strict=True)
            job = f"Fit, 150 + 1,500 clustered unit vectors, d={d}, {loss}"
            yield Comparison(job, "at d=100", *typical(pairs), (d / 100) ** 2, False)
