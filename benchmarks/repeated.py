"""Jobs made of many solves: a path, and a scaling study."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rwp
from benchmarks.inputs import SEEDS, real
from benchmarks.measure import Comparison, timed, typical


def paths(data_dir: Path | None) -> Iterator[Comparison]:
    for name, n, pool in [("breast_cancer", 40, 200), ("concrete", 100, 800)]:
        pairs = []
        for seed in SEEDS:
            X, y, loss = real(name, n, pool, seed, data_dir)
            path, ours = timed(partial(rwp.radius_path, X, y, n_radii=20, loss=loss))
            cold = [timed(partial(rwp.solve, X, y, r, loss=loss), 0.01)[1] for r in path.radii]
            pairs.append((ours, np.mean(cold)))
        job = f"Path of 20 radii, {name.replace('_', ' ')}"
        yield Comparison(job, "one cold fit", *typical(pairs), 6, False)


def workers(_: Path | None) -> Iterator[Comparison]:
    study = partial(rwp.scaling_study, (2, 3), (400, 1600), replications=1500)
    study(replications=50, n_jobs=2)  # Starts the workers.
    one, two = (timed(partial(study, n_jobs=jobs))[1] for jobs in (1, 2))
    yield Comparison("Scaling study, two workers", "one worker", two, one, 1.8)
