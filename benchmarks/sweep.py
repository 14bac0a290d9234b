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


def _command(name: str, file: Path, *options: object) -> None:
    words = [name, str(file), "--target", "y", *map(str, options)]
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
        target = np.sign(y) if loss.classification else _counts(y) if loss.link == "log" else y
        yield f"{name} loss", partial(rwp.solve, X, target, 0.1, loss=name)
    for name in list(COSTS)[1:]:
        yield f"{name} cost", partial(rwp.solve, X, y, 0.1, cost=name)
    for method in ("bootstrap", "finite_law", "limit_law"):
        yield f"δ* by {method}", partial(rwp.select_radius, X, y, method=method, rng=0)
    file = folder / "table.csv"
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(file, index=False)
    for radius in (0.1, "auto", "cv", "rwp"):
        yield f"estimator, radius {radius}", partial(rwp.SSLDRORegressor(radius).fit, X, y)
        yield f"command, radius {radius}", partial(_command, "fit", file, "--radius", radius)
    yield from _other_jobs(X, y, file)


def _other_jobs(
    X: np.ndarray, y: np.ndarray, file: Path
) -> Iterator[tuple[str, Callable[[], object]]]:
    weights, guesses = np.exp(X[:, 0] / 2), np.tanh(X.sum(axis=1))
    yield "weights", partial(rwp.solve, X, y, 0.1, sample_weight=weights)
    yield "estimator, counts", partial(rwp.SSLDRORegressor(loss="poisson").fit, X, _counts(y))
    yield "estimator, 4 classes", partial(rwp.SSLDROClassifier().fit, X, np.clip(y // 1 + 2, 0, 3))
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=np.where(X[:, 0] > 1, "high", "low"))
    yield "estimator, a frame with text", partial(rwp.SSLDRORegressor().fit, frame, y)
    mean = partial(rwp.wasserstein_profile, equation=lambda X, y, theta: X - theta)
    yield "profile of an equation", partial(mean, X, 0 * y, np.zeros(DIMENSION))
    yield "intervals", partial(rwp.confidence_intervals, X, y, rng=0)
    yield "forecast", partial(rwp.forecast_radius, X, y, rng=0)
    yield "command, plan", partial(_command, "plan", file)
    yield "evaluate", partial(rwp.evaluate, X, y, rng=0)
    yield "command, evaluate", partial(_command, "evaluate", file)
    yield (
        "worst case of predictions",
        partial(rwp.worst_case_loss, X, y, radius=0.1, predictions=guesses),
    )
    audited = file.with_name("audited.csv")
    pd.DataFrame(X).add_prefix("x").assign(y=y, guess=guesses).to_csv(audited, index=False)
    yield "command, audit", partial(_command, "audit", audited, "--predictions", "guess")


def _counts(y: np.ndarray) -> np.ndarray:
    return np.floor(np.exp(y / 2))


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
