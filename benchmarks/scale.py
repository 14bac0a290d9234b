"""Large problems: time beside a k-d tree and a matrix product, growth, and peak memory."""

import resource
import statistics
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_limits

import rwp
from benchmarks.inputs import SEEDS, gaussian, warm_up
from benchmarks.measure import Comparison, timed
from rwp._search.search import MoveSearch
from rwp.costs import as_cost
from rwp.data.sample import as_sample
from rwp.losses import as_loss

RADIUS = 0.1
GIGABYTE = 1000
LARGE_BUDGET = 2.0  # Seconds, for a median of several runs.


def _run(job: str, n: int, n_rows: int, d: int, n_jobs: int | None) -> tuple[float, float]:
    def seconds(seed: int) -> float:
        X, y, coef = gaussian(n, n_rows, d, seed)
        call = rwp.wasserstein_profile if job == "Profile" else rwp.solve
        third = coef if job == "Profile" else RADIUS
        result, median = timed(partial(call, X, y, third, n_jobs=n_jobs), LARGE_BUDGET)
        if result.status != "optimal":
            raise AssertionError(f"{job} at n={n}, N={n_rows}, d={d} was not certified.")
        return median

    with threadpool_limits(1):
        warm_up()
        typical = statistics.geometric_mean(map(seconds, SEEDS))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return typical, peak / (1e6 if sys.platform == "darwin" else 1e3)


def isolated(job: str, *sizes: int, n_jobs: int | None = None) -> tuple[float, float]:
    """Return the seconds, and the peak megabytes of a new process, data and libraries included."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(_run, job, *sizes, n_jobs).result()


def _memory(job: str, megabytes: float) -> Comparison:
    return Comparison(f"{job}: peak memory", "the limit", megabytes, GIGABYTE, 1, False, "MB")


def million_rows(_: Path | None) -> Iterator[Comparison]:
    X = gaussian(100_000, 1_000_000, 3, SEEDS[0])[0]
    tree = timed(lambda: cKDTree(X).query(X[:100_000]), LARGE_BUDGET)[1]
    for job, n, d in [("Profile", 100_000, 3), ("Fit", 10_000, 5)]:
        name = f"{job}, n={n:,}, N=1,000,000, d={d}"
        seconds, megabytes = isolated(job, n, 1_000_000, d)
        if job == "Profile":
            yield Comparison(name, "cKDTree, built and queried", seconds, tree, 3, False)
        yield _memory(name, megabytes)
        tenth = isolated(job, n // 10, 100_000, d)
        yield Comparison(f"{name}: growth", "a tenth of the rows", seconds, tenth[0], 15, False)
        yield Comparison(f"{name}: growth", "the same", megabytes, tenth[1], 10, False, "MB")
    both = isolated("Fit", 10_000, 1_000_000, 5, n_jobs=2)[0]
    yield Comparison(f"{name}: two threads", "one thread", both, seconds, 1)


def many_features(_: Path | None) -> Iterator[Comparison]:
    n, n_rows, d = 2000, 200_000, 50
    sizes = f"n={n:,}, N={n_rows:,}, d={d}"
    X, y, coef = gaussian(n, n_rows, d, SEEDS[0])
    sample = as_sample(X, y, classification=False)
    f, block = X @ coef, np.empty((n, 200))

    def prepared() -> MoveSearch:
        return MoveSearch(sample, as_loss("squared"), as_cost(None).bind(sample.X))

    def run(search: MoveSearch) -> MoveSearch:
        search.best(f, 0.5, (y[:n] - f[:n]) ** 2)
        return search

    def product() -> None:
        for first in range(0, n_rows, 200):
            np.matmul(X[:n], X[first : first + 200].T, out=block)

    theirs = timed(product)[1]
    search, first = timed(lambda: run(prepared()))
    later = timed(lambda: run(search))[1]
    job = f"A first search, with its set-up, {sizes}"
    yield Comparison(job, "the matrix product", first, theirs, 2, False)
    yield Comparison(f"A later search, {sizes}", "the same", later, theirs, 2, False)
    for job in ("Profile", "Fit"):
        seconds, megabytes = isolated(job, n, n_rows, d)
        yield _memory(f"{job} in {seconds:.2g} s, {sizes}", megabytes)
