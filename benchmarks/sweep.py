"""Every loss, cost, radius method and interface: ``python -m benchmarks.sweep``.

Each row changes one thing from Gaussian features, the squared loss and cost, and radius 0.1.
"""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

import rwp
from benchmarks.inputs import warm_up
from benchmarks.measure import timed
from rwp.cli import main
from rwp.costs import COSTS
from rwp.losses import LOSSES

SIZES = [(100, 1000), (1000, 15_000)]
DIMENSION = 6


def _features(kind: str, rng: np.random.Generator, n_rows: int) -> np.ndarray:
    X = rng.standard_normal((n_rows, DIMENSION))
    return {
        "Gaussian": X,
        "clustered": 0.1 * X + rng.standard_normal((8, DIMENSION))[rng.integers(8, size=n_rows)],
        "heavy-tailed": rng.standard_t(2, X.shape),
        "discrete": np.round(X),
        "duplicated": X[rng.integers(50, size=n_rows)],
    }[kind]


def _data(n: int, n_rows: int, kind: str = "Gaussian") -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(7)
    X = _features(kind, rng, n_rows)
    y = X.mean(axis=1) * DIMENSION**0.5 + rng.standard_normal(n_rows)
    y[n:] = np.nan
    return X, y


def _command(file: Path, radius: object) -> None:
    words = ["fit", str(file), "--target", "y", "--radius", str(radius)]
    if (result := CliRunner().invoke(main, words)).exit_code:
        raise AssertionError(result.output)


def cases(n: int, n_rows: int, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    X, y = _data(n, n_rows)
    yield "plain fit", partial(rwp.solve, X, y, 0.1)
    for kind in ("clustered", "heavy-tailed", "discrete", "duplicated"):
        yield f"{kind} features", partial(rwp.solve, *_data(n, n_rows, kind), 0.1)
    for radius in (1e-9, 1e9):
        yield f"radius {radius:g}", partial(rwp.solve, X, y, radius)
    for name, loss in list(LOSSES.items())[1:]:
        target = np.sign(y) if loss.classification else y
        yield f"{name} loss", partial(rwp.solve, X, target, 0.1, loss=name)
    for name in list(COSTS)[1:]:
        yield f"{name} cost", partial(rwp.solve, X, y, 0.1, cost=name)
    for method in ("bootstrap", "finite_law", "limit_law"):
        yield f"δ* by {method}", partial(rwp.select_radius, X, y, method=method, rng=0)
    file = folder / "table.csv"
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(file, index=False)
    for radius in (0.1, "auto", "cv", "rwp"):
        yield f"estimator, radius {radius}", partial(rwp.SSLDRORegressor(radius).fit, X, y)
        yield f"command, radius {radius}", partial(_command, file, radius)


def run() -> None:
    warnings.simplefilter("error", rwp.ConvergenceWarning)
    print("| Case |", " | ".join(f"n={n:,}, N={rows:,}" for n, rows in SIZES), "|\n|---|---|---|")
    columns: list[dict[str, float]] = []
    warm_up()
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for _, call in cases(*SIZES[0], Path(folder)):  # Imports and compiles.
            call()
        for size in SIZES:
            columns.append({name: timed(call, 0.1)[1] for name, call in cases(*size, Path(folder))})
    for name in columns[0]:
        cells = (f"{1e3 * c[name]:,.1f} ms ({c[name] / c['plain fit']:.1f}×)" for c in columns)
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    run()
