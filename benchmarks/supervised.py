"""The supervised fit against its penalised form in CVXPY."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rwp
from benchmarks.inputs import SEEDS, gaussian
from benchmarks.measure import Comparison, check_equal, timed, typical
from tests.free_reference import penalised_problem

N_ROWS, DIMENSION, PENALTY = 2000, 30, 0.02


def _peer(X: np.ndarray, y: np.ndarray, radius: float, loss: str, order: float) -> float:
    problem, _, power = penalised_problem(X, y, radius, loss, order)
    return problem.solve(solver="CLARABEL") ** power


def fits(data_dir: Path | None) -> Iterator[Comparison]:
    for loss, power in [("squared", 2), ("logistic", 1), ("hinge", 1)]:
        for order in (1, 2, np.inf):
            options = {"loss": loss, "cost": rwp.NormCost(order, power), "support": "free"}
            radius, pairs = PENALTY**power, []
            for seed in SEEDS:
                X, y, _ = gaussian(N_ROWS, N_ROWS, DIMENSION, seed)
                y = y if loss == "squared" else np.sign(y)
                result, ours = timed(partial(rwp.solve, X, y, radius, **options))
                value, theirs = timed(partial(_peer, X, y, radius, loss, order))
                check_equal(result.value, value)
                pairs.append((ours, theirs))
            job = f"Free fit, {loss} loss, q={order:g}, n={N_ROWS:,}, d={DIMENSION}"
            yield Comparison(job.replace("inf", "∞"), "CVXPY with Clarabel", *typical(pairs), 10)
