"""Large problems: time beside a k-d tree and a matrix product, growth, and peak memory."""

import json
import os
import resource
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

import rwp
from benchmarks.inputs import SEEDS, gaussian, warm_up
from benchmarks.measure import Comparison, check_equal, timed, typical
from rwp._search.search import MoveSearch
from rwp.costs import as_cost
from rwp.data.sample import as_sample
from rwp.losses import as_loss

RADIUS = 0.1
GIGABYTE = 1000
LARGE_BUDGET = 2.0  # Seconds, for a median of several runs.
CELL = """
import json, sys, time
import numpy as np
from rwp import GaussianLinearModel
from rwp.montecarlo.profiles import ProfileCell, draw_profile

def draws(n, count):
    cell = ProfileCell(GaussianLinearModel(np.full(d, d**-0.5)), n)
    return [draw_profile(cell, np.random.default_rng(k), 2.0)["profile"] for k in range(count)]

d, n = map(int, sys.argv[1:])
draws(n, 1)
start = time.perf_counter()
print(json.dumps([draws(n, 4), (time.perf_counter() - start) / 4]))
"""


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
        mean = statistics.geometric_mean(map(seconds, SEEDS))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return mean, peak / (1e6 if sys.platform == "darwin" else 1e3)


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


def _check_profile(
    X: np.ndarray, y: np.ndarray, coef: np.ndarray, found: rwp.ProfileResult
) -> None:
    """Check the plan's cost and moments, and the multiplier's bound over every move."""
    n, f, plan = np.count_nonzero(~np.isnan(y)), X @ coef, found.plan.tocoo()
    if np.abs(plan.data * (y[plan.row] - f[plan.col]) @ X[plan.col]).max() > 1e-8:
        raise AssertionError("The plan does not meet the equations.")
    check_equal(found.value, plan.data @ np.square(X[plan.row] - X[plan.col]).sum(axis=1))
    factor, squares = X @ found.multiplier, np.vecdot(X, X)
    rows = np.column_stack([y[:n], 2 * X[:n], np.ones(n)])
    columns = np.vstack([factor, X.T, -factor * f - squares])
    gains = np.concatenate([(part @ columns).max(axis=1) for part in np.array_split(rows, n // 16)])
    check_equal(found.value, float(np.mean(squares[:n] - gains)))


def many_labels(_: Path | None) -> Iterator[Comparison]:
    n, n_rows = 25_600, 51_200

    def neighbours(X: np.ndarray) -> None:
        cKDTree(X).query(X[:n])

    for d, goal in [(1, 3), (5, 8), (8, 15)]:
        pairs = []
        for seed in SEEDS:
            X, y, coef = gaussian(n, n_rows, d, seed)
            found, ours = timed(partial(rwp.wasserstein_profile, X, y, coef), 1)
            _check_profile(X, y, coef, found)
            pairs.append((ours, timed(partial(neighbours, X))[1]))
        job = f"Profile, n={n:,}, N={n_rows:,}, d={d}"
        yield Comparison(job, "cKDTree, built and queried", *typical(pairs), goal, False)


def graph_cost(_: Path | None) -> Iterator[Comparison]:
    n, n_rows = 1000, 15_000
    pairs: dict[str, list[tuple[float, float]]] = {"sqgraph": [], "graph": []}
    for seed in SEEDS:
        X, y, _coef = gaussian(n, n_rows, 6, seed)
        paths = dijkstra(kneighbors_graph(X, 10, mode="distance"), directed=False, indices=range(n))
        plain = timed(partial(rwp.solve, X, y, RADIUS))[1]
        for cost, power in [("sqgraph", 2), ("graph", 1)]:
            rwp.solve(X, y, RADIUS, cost=cost)  # Compiles.
            fit, ours = timed(partial(rwp.solve, X, y, RADIUS, cost=cost), 1)
            gains = np.square(y[:n, None] - X @ fit.coef - fit.intercept)
            gains -= fit.multiplier * paths**power
            check_equal(fit.lower, fit.multiplier * RADIUS + gains.max(axis=1).mean())
            pairs[cost].append((ours, plain))
    for cost, times in pairs.items():
        job = f"Fit with the {cost} cost, n={n:,}, N={n_rows:,}"
        yield Comparison(job, "a plain fit", *typical(times), 10, False)


def growth(_: Path | None) -> Iterator[Comparison]:
    """Ten times the rows, in the cases that `million_rows` leaves out."""
    cases = [("Profile", 100_000, d) for d in (1, 2, 5)] + [("Fit", 10_000, d) for d in (1, 2, 3)]
    for job, n, d in [*cases, *(("Fit", 100_000, d) for d in (1, 2, 3))]:
        seconds = isolated(job, n, 1_000_000, d)[0], isolated(job, n // 10, 100_000, d)[0]
        name = f"{job}, n={n:,}, N=1,000,000, d={d}: growth"
        yield Comparison(name, "a tenth of the rows", *seconds, 15, False)


def study_cells(_: Path | None) -> Iterator[Comparison]:
    """A replication of the scaling study, beside the source of 0.1.0 in the folder RWP_RELEASED."""
    if not (released := os.environ.get("RWP_RELEASED")):
        raise FileNotFoundError("needs RWP_RELEASED, a folder with the source of version 0.1.0")

    def run(folder: str | Path, *cell: int) -> tuple[list[float], float]:
        env = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
        words = [sys.executable, "-P", "-c", CELL, *map(str, cell)]
        return json.loads(subprocess.run(words, env=env, check=True, capture_output=True).stdout)

    n = 25_600
    for d in (1, 2, 3, 5, 8):
        (values, ours), (old, theirs) = (
            run(Path(rwp.__file__).parents[1], d, n),
            run(released, d, n),
        )
        for pair in zip(values, old, strict=True):
            check_equal(*pair)
        yield Comparison(f"Scaling study, a sample of n={n:,}, d={d}", "0.1.0", ours, theirs, 3)
