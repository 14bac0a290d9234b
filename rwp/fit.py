"""The semi-supervised distributionally robust fit."""

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_nonnegative
from rwp._docs import documented
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp.costs import CostLike
from rwp.losses import Loss
from rwp.progress import shows_progress
from rwp.results import FitResult
from rwp.stochastic.descent import SGD, as_solver
from rwp.supports import build_problem


@documented
@shows_progress
def solve(
    X: ArrayLike,
    y: ArrayLike,
    radius: float,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    support: str = "pool",
    flip_cost: float = np.inf,
    fit_intercept: bool = True,
    ridge: float = 0.0,
    solver: str | SGD = "exact",
    rng: np.random.Generator | int | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> FitResult:
    """Fit the linear model with the least worst-case loss within a transport budget.

    Minimises  λδ + mean_i max_j (loss(y_i, θᵀz_j) − λc_ij) + ridge/2 · ‖coef‖²  over θ and
    λ ≥ 0. The paper smooths the maximum; the default solver does not.

    Parameters
    ----------
    {X, y}
    radius : float
        The budget δ, in the units of the cost. 0 gives the ordinary fit; ∞ is allowed.
    {loss, cost, coordinates, sample_weight}
    {support, flip_cost, fit_intercept, ridge}
    solver : {"exact", "sgd"} or SGD
        "sgd" is the paper's stochastic descent. Its status is "approximate" unless its bounds meet.
    rng : Generator or int, optional
        Has no effect on the exact solver, which is deterministic.
    {tol, max_iter, n_jobs}

    Returns
    -------
    FitResult

    Raises
    ------
    NoFiniteOptimumError
        If the loss keeps falling as the coefficients grow, as for separable classes without
        a pool or a ridge.

    References
    ----------
    {paper}

    Examples
    --------
    >>> X, y = [[-1.0], [1.0], [0.0]], [-1.0, 1.0, None]
    >>> [solve(X, y, radius).coef.round(3).tolist() for radius in (0.0, 10.0)]
    [[1.0], [0.0]]
    """
    radius = check_nonnegative("radius", radius, finite=False)
    problem = build_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        sample_weight=sample_weight,
        support=support,
        flip_cost=flip_cost,
        fit_intercept=fit_intercept,
        tol=tol,
        max_iter=max_iter,
        n_jobs=n_jobs,
    )
    return problem.fit(radius, check_nonnegative("ridge", ridge), as_solver(solver, rng, tol))
