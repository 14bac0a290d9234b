"""The default estimators beside scikit-learn's tuned logistic regression."""

import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

import rwp
from benchmarks.inputs import SEEDS, real
from benchmarks.measure import Comparison, timed, typical
from rwp.estimators.peers import tuned_logistic

PEER = "LogisticRegressionCV"
LABELS, POOL = 150, 1000


def _peer_seconds(X: Any, y: np.ndarray, n: int) -> float:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return timed(partial(tuned_logistic(np.geomspace(1e-4, 1e4, 10)).fit, X[:n], y[:n]))[1]


def _our_seconds(model: Any, X: Any, y: np.ndarray) -> float:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left .* unlabeled rows out")
        fitted, seconds = timed(partial(model.fit, X, y))
    if fitted.solution_.status != "optimal":
        raise AssertionError("The default fit was not certified.")
    return seconds


def narrow(data_dir: Path | None) -> Iterator[Comparison]:
    for name, n, pool in [
        ("breast_cancer", 40, 200),
        ("banknote", 40, 600),
        ("magic", 30, 9000),
        ("qsar", 80, 500),
        ("miniboone", 30, 5000),
        ("spambase", 150, 1500),
    ]:
        pairs = []
        for seed in SEEDS:
            X, y, _ = real(name, n, pool, seed, data_dir)
            pairs.append((_our_seconds(rwp.SSLDROClassifier(), X, y), _peer_seconds(X, y, n)))
        job = f"Default classifier, {name.replace('_', ' ')}, {n} + {pool:,} rows"
        yield Comparison(job, PEER, *typical(pairs), 0.5, False)


def _wide_data(d: int, density: float, seed: int) -> tuple[Any, np.ndarray]:
    """Return rows with a decaying spectrum, or sparse 0/1 rows, and a noisy linear target."""
    rng = np.random.default_rng(seed)
    if density == 1:
        factors = rng.normal(size=(LABELS + POOL, 50)) / np.arange(1, 51) ** 0.5
        X = factors @ rng.normal(size=(50, d)) + rng.normal(size=(LABELS + POOL, d))
    else:
        X = csr_array(rng.random((LABELS + POOL, d)) < density, dtype=float)
    signal = X @ rng.normal(size=d)
    y = (signal - np.median(signal)) / signal.std() + 0.5 * rng.normal(size=LABELS + POOL)
    y[LABELS:] = np.nan
    return X, y


def wide(_: Path | None) -> Iterator[Comparison]:
    for density, kind in (1.0, "dense"), (0.01, "1% non-zero"):
        for d in 200, 384, 768, 4000:
            classifier, regressor = [], []
            for seed in SEEDS:
                X, y = _wide_data(d, density, seed)
                peer = _peer_seconds(X, np.sign(y), LABELS)
                classifier.append((_our_seconds(rwp.SSLDROClassifier(), X, np.sign(y)), peer))
                regressor.append((_our_seconds(rwp.SSLDRORegressor(), X, y), peer))
            for model, pairs in ("classifier", classifier), ("regressor", regressor):
                job = f"Default {model}, d={d:,}, {kind}"
                yield Comparison(job, PEER, *typical(pairs), 3, False)
    tracemalloc.start()
    rwp.SSLDROClassifier().fit(X, np.sign(y))
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    job = f"Default classifier, d={d:,}: peak memory of its arrays"
    yield Comparison(job, "the limit", megabytes, 1000, 1, False, "MB")
