"""Solves on a ladder of label counts, in each of several futures.

A full δ* at every rung would take minutes. A few profiles, at the draws that miss the estimating
equation by as much as δ*'s own does, change with the sizes as it does.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rwp.problem import Problem
from rwp.progress import report_stage
from rwp.radius.bootstrap import draws_near_quantile
from rwp.radius.forecast.futures import draw_futures
from rwp.radius.request import Request

_RUNGS, _FAR_RUNG = (0.5, 1, 2, 4), 16  # In multiples of the labels at hand.
_SOLVES, _DRAWS_IN_TAIL = 3, 8
_MAX_ITER = 40  # A solve that needs more is all but infeasible, and its lower bound serves.
# With fewer rows than this for each label, a sample is crowded: most moves end on labeled rows.
ROOMY = 2
_LEAST_FUTURES, _ENOUGH_FUTURES, _MOST_FUTURES = 4, 12, 16
_BUDGET = 4.0  # In the units of `_work`.


class Ladder(NamedTuple):
    """Logarithms of the radius and of the null radius, which may be ±∞.

    Attributes
    ----------
    n_rows : int
    n_labeled, fewer_rows : ndarray of shape (k,)
    full, thin : ndarray of shape (2, futures, k)
        With ``n_rows``, and with ``fewer_rows``. The second is NaN where those are no fewer.
    """

    n_rows: int
    n_labeled: np.ndarray
    fewer_rows: np.ndarray
    full: np.ndarray
    thin: np.ndarray


def climb(request: Request, level: float) -> Ladder:
    """Simulate as many futures as the budget allows. It counts sizes, so results repeat."""
    sample = request.problem.screened.sample
    problem = replace(request.problem, sample=sample, max_iter=_MAX_ITER)
    n_rows = len(sample.X)
    rungs, count = plan_work(sample.n_labeled, n_rows, problem.design.Z.shape[1])
    rows = _fewer_rows(rungs, n_rows) if problem.learns_from_pool else np.full_like(rungs, n_rows)
    draws = min(round(_DRAWS_IN_TAIL / (1 - level)), request.n_resamples)
    full, thin = np.full((2, 2, count, len(rungs)), np.nan)
    for i, future in enumerate(draw_futures(problem, rungs[-1], count, request.rng)):
        seed = request.rng.integers(2**63)
        for j, n in enumerate(rungs):
            report_stage(f"Forecast: future {i + 1} of {count}")
            grown = replace(problem, sample=future.at(n, n_rows))
            # The rungs share their random numbers, and the two pools their coefficients.
            asked = Request(grown, request.ridge, draws, np.random.default_rng(seed))
            coefs = draws_near_quantile(asked, level, _SOLVES)
            full[:, i, j] = _log_radii(grown, coefs, request.ridge)
            if rows[j] < n_rows:
                fewer = replace(problem, sample=future.at(n, rows[j]))
                thin[:, i, j] = _log_radii(fewer, coefs, request.ridge)
    report_stage()
    return Ladder(n_rows, rungs, rows, full, thin)


def plan_work(n_labeled: int, n_rows: int, width: int) -> tuple[np.ndarray, int]:
    """Return the rungs and the number of futures. The far rung must leave enough futures."""
    for multiples in ((*_RUNGS, _FAR_RUNG), _RUNGS):
        rungs = np.ceil(n_labeled * np.array(multiples)).astype(int)
        if rungs[0] > (roomy := n_rows // (2 * ROOMY)) >= 2:  # To measure the pool's effect on.
            rungs = np.append(roomy, rungs)
        count = int(_BUDGET / _work(rungs, n_rows, width).sum())
        if count >= _ENOUGH_FUTURES:
            break
    return rungs, int(np.clip(count, _LEAST_FUTURES, _MOST_FUTURES))


def _fewer_rows(rungs: np.ndarray, n_rows: int) -> np.ndarray:
    """Thin to between a quarter and a half of the rows if that is roomy, else to the labeled ones.

    If less than a quarter of the rows would go, no effect could show, and all are kept.
    """
    roomy = np.maximum(ROOMY * rungs, n_rows // 4)
    rows = np.where(roomy <= n_rows / 2, roomy, rungs)
    return np.where(rows <= 0.75 * n_rows, rows, n_rows)


def _work(n_labeled: np.ndarray, n_rows: int, width: int) -> np.ndarray:
    """Return about the seconds that a rung takes: a fixed part, searches, and Newton steps."""
    searches = n_labeled * np.maximum(n_labeled, n_rows) ** 0.5 * width
    return 0.025 + 2e-7 * searches + 3e-7 * (n_labeled + 300) * width**2


def _log_radii(problem: Problem, coefs: np.ndarray, ridge: float) -> tuple[float, float]:
    # A bound from below on the null radius: its own, from above, is ∞ if a solve stops early.
    with np.errstate(divide="ignore"):
        logs, [null] = (
            np.log(problem.profiles(each, np.ones(len(each), int), ridge).rough_values())
            for each in (coefs, 0 * coefs[:1])
        )
    return center(logs), null


def center(logs: np.ndarray) -> float:
    """Return the mean of the finite values, unless the middle one is infinite."""
    middle = np.sort(logs)[len(logs) // 2]
    return float(logs[np.isfinite(logs)].mean() if np.isfinite(middle) else middle)
