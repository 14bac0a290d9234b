"""The Robust Wasserstein Profile."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_nonnegative
from rwp._docs import documented
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp.costs import CostLike
from rwp.equations import Equation, UserEquation, checked_theta, refuse_with_equation
from rwp.losses import Loss
from rwp.problem import Intercept
from rwp.results import ProfileResult
from rwp.supports import build_problem


@documented
def wasserstein_profile(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    *,
    intercept: Intercept = None,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    support: str = "pool",
    ridge: float = 0.0,
    equation: Equation | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> ProfileResult:
    """Compute R_n: the least cost of moving the labeled rows so that a model becomes optimal.

    R_n = min Σ π_ij c_ij over plans π with Σ π_ij z_j · r(y_i, θᵀz_j) = 0, where r is the
    loss's residual. It is ∞ if there is no such plan. With a ridge, the mean gradient of the loss
    under π must be −ridge · coef in place of 0. With an ``equation``, ``coef`` is its θ, and the
    plan must have Σ π_ij h(x_j, y_i, θ) = 0.

    Parameters
    ----------
    {X, y, coef}
    intercept : None, "free" or float
        None means a model without one. A number is tested together with ``coef``. A "free" one
        is refitted on the labeled rows and not tested; this is an addition to the paper.
    {loss, cost, coordinates, sample_weight}
    {support, ridge, equation, tol, max_iter, n_jobs}

    Returns
    -------
    ProfileResult

    References
    ----------
    {paper}
    See its section 6.

    Examples
    --------
    Half of the mass at x = 1 must move to x = −1, at a squared distance of 4:

    >>> result = wasserstein_profile([[1.0], [-1.0]], [1.0, None], [0.0])
    >>> round(result.value, 6), result.plan.toarray().round(6).tolist()
    (2.0, [[0.5, 0.5]])

    For the mean of x to be ½, a quarter must:

    >>> mean = lambda X, y, theta: X - theta
    >>> round(wasserstein_profile([[1.0], [-1.0]], [1.0, None], 0.5, equation=mean).value, 6)
    1.0
    """
    if isinstance(intercept, np.ndarray) and intercept.size == 1:  # As a classifier stores it.
        intercept = intercept.item()
    if not (
        intercept in (None, "free") or (isinstance(intercept, Real) and np.isfinite(intercept))
    ):
        raise ValueError(f'intercept must be None, "free" or a finite number; got {intercept!r}.')
    if isinstance(intercept, bool):
        raise ValueError(f'intercept={intercept} is ambiguous. Use None, "free" or a number.')
    if equation is not None:
        refuse_with_equation(
            intercept=intercept is not None,
            loss=loss != "squared",
            support=support != "pool",
            ridge=ridge,
        )
    problem = build_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        sample_weight=sample_weight,
        support=support,
        fit_intercept=intercept is not None,
        tol=tol,
        max_iter=max_iter,
        n_jobs=n_jobs,
    )
    if equation is not None:
        theta = checked_theta(coef, "coef")
        return UserEquation(problem, equation, theta).profile(theta)
    return problem.profile(
        problem.sample.checked(coef), intercept, check_nonnegative("ridge", ridge)
    )
