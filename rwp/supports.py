"""The one way from a user's arguments to a `Problem`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_choice, check_count, check_flag, check_fraction
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp.costs import CostLike, as_cost
from rwp.data.sample import Sample, as_sample
from rwp.free.problem import FreeProblem
from rwp.losses import Loss, as_loss
from rwp.pool.problem import PoolProblem
from rwp.problem import Problem

SUPPORTS: dict[str, type[Problem]] = {kind.support: kind for kind in (PoolProblem, FreeProblem)}


def build_problem(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    **options: Any,
) -> Problem:
    """Check a user's data, and go on as `problem_on` does."""
    loss = as_loss(loss)
    sample = as_sample(
        X,
        y,
        classification=loss.classification,
        coordinates=coordinates,
        sample_weight=sample_weight,
    )
    return problem_on(sample, loss, **options)


def pool_problem(X: ArrayLike, y: ArrayLike, **options: Any) -> PoolProblem:
    """Do what `build_problem` does, for a job that needs a plan over the rows of ``X``."""
    return with_plans(build_problem(X, y, **options))


def with_plans(problem: Problem) -> PoolProblem:
    """Return the problem, if its labeled rows move onto rows of X."""
    if not isinstance(problem, PoolProblem):
        raise ValueError('This follows moves onto the rows of X, so it needs support="pool".')
    return problem


def problem_on(
    sample: Sample,
    loss: Loss,
    *,
    cost: CostLike = None,
    support: str = "pool",
    fit_intercept: bool = True,
    flip_cost: float = np.inf,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> Problem:
    """Check a user's options. Nothing is computed until it is needed."""
    return check_choice("support", support, SUPPORTS)(
        sample,
        loss,
        None if cost is None else as_cost(cost),
        check_flag("fit_intercept", fit_intercept),
        flip_cost,
        check_fraction("tol", tol),
        check_count("max_iter", max_iter),
        n_jobs,
    )
