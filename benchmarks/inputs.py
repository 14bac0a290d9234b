"""The problems that are timed."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import normalize, scale

import rwp

SEEDS = (101, 102, 103)


def gaussian(n: int, n_rows: int, d: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return X, y and coef for standard normal features and noise, with ‖coef‖ = 1."""
    rng = np.random.default_rng(seed)
    X, coef = rng.standard_normal((n_rows, d)), np.full(d, d**-0.5)
    y = np.full(n_rows, np.nan)
    y[:n] = X[:n] @ coef + rng.standard_normal(n)
    return X, y, coef


def wide(d: int, loss: str, sparse: bool, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return 100 labeled and 500 unlabeled rows: standard normal, or 1 in 1% of places."""
    rng = np.random.default_rng(seed)
    X = 1.0 * (rng.random((600, d)) < 0.01) if sparse else rng.standard_normal((600, d))
    return X, _targets(X, 100, loss, rng)


def embeddings(d: int, loss: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return 150 labeled and 1,500 unlabeled unit vectors, clustered, with a decaying spectrum."""
    rng = np.random.default_rng(seed)
    X = (
        rng.standard_normal((1650, d))
        + 2 * rng.standard_normal((20, d))[rng.integers(20, size=1650)]
    )
    X = normalize(X / np.arange(1, d + 1) ** 0.7 @ np.linalg.qr(rng.standard_normal((d, d)))[0])
    return X, _targets(X, 150, loss, rng)


def _targets(X: np.ndarray, n: int, loss: str, rng: np.random.Generator) -> np.ndarray:
    y = scale(X @ rng.standard_normal(X.shape[1])) + 0.5 * rng.standard_normal(len(X))
    y = np.sign(y) if loss == "logistic" else y
    y[n:] = np.nan
    return y


def warm_up() -> None:
    """Compile or load the kernels of every search and solver, so that no timing includes that."""
    for n, d in [(50, 1), (50, 2), (7000, 2), (1500, 20), (50, 200)]:
        X, y, coef = gaussian(n, 3 * n, d, 0)
        rwp.solve(X, y, 0.1)
        rwp.wasserstein_profile(X, y, coef)


def real(
    name: str, n: int, pool: int, seed: int, data_dir: Path | None
) -> tuple[np.ndarray, np.ndarray, str]:
    """Return a random split of a real data set, standardised, and its loss."""
    if name == "breast_cancer":
        table = load_breast_cancer(as_frame=True).frame
    elif data_dir is None:
        raise FileNotFoundError(f"needs --data-dir with {name}.csv.gz")
    else:
        table = pd.read_csv(data_dir / f"{name}.csv.gz")
    table = table.sample(n + pool, random_state=seed)
    target = table.pop("target")
    loss = "logistic" if target.nunique() == 2 else "squared"
    y = np.array(target == target.max() if loss == "logistic" else scale(target), dtype=float)
    y[n:] = np.nan
    return np.ascontiguousarray(scale(table.to_numpy(float))), y, loss
