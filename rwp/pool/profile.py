"""The Robust Wasserstein Profile."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rwp.free.forms import is_free
from rwp.free.profile import free_profile
from rwp.pool.profile_program import ProfileProgram
from rwp.results import ProfileResult, plan_matrix
from rwp._solvers.newton import best_constant
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import MAX_ITER, TOL, thinned_plan
from rwp._checks import check_count, check_fraction, check_nonnegative
from rwp.costs import CostLike, as_cost
from rwp.losses import Loss, as_loss, require_differentiable, residual_factor
from rwp.data.sample import Sample, as_sample, checked_coef
from rwp._search.search import MoveSearch
from rwp.data.units import Design, whiten

Intercept = float | str | None


def wasserstein_profile(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    *,
    intercept: Intercept = None,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    support: str = "pool",
    ridge: float = 0.0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> ProfileResult:
    """Compute R_n: the least cost of moving the labeled rows so that a model becomes optimal.

    R_n = min Σ π_ij c_ij over plans π with Σ π_ij z_j · r(y_i, θᵀz_j) = 0, where r is the
    loss's residual. It is ∞ if there is no such plan. With a ridge, the mean gradient of the loss
    under π must be −ridge · coef in place of 0.

    Parameters
    ----------
    X : array-like of shape (N, d)
        All rows, labeled or not.
    y : array-like of shape (N,)
        Targets. A missing one (NaN, None, pandas NA) marks an unlabeled row.
    coef : array-like of shape (d,)
    intercept : None, "free" or float
        None means a model without one. A number is tested together with ``coef``. A "free" one
        is refitted on the labeled rows and not tested; this is an addition to the paper.
    loss : {"squared", "huber", "logistic"} or Loss
        `solve` also takes "absolute", "quantile" and "hinge". For two classes, the greater label is
        the positive one.
    cost : str, Cost or callable, default "sqeuclidean"
        "euclidean", "cityblock", "chebyshev", "mahalanobis" or "graph", each also squared with
        the prefix "sq"; or a function of two matrices of rows, like SciPy's ``cdist``.
    support : {"pool", "free"}
        Where labeled rows may move: to the rows of X, or anywhere in R^d. The second is
        supervised DRO, whose default cost is "euclidean" unless the loss is the squared one.
    ridge : float
        The model must be optimal for the loss plus ridge/2 · ‖coef‖².
    tol : float
        The relative gap between the bounds at which to stop.
    max_iter : int
        The most rounds of search and restricted solve.
    n_jobs : int, optional
        Threads for the search in large problems; −1 means all cores.

    Returns
    -------
    ProfileResult

    References
    ----------
    Blanchet and Kang, Semi-supervised Learning based on Distributionally Robust Optimization,
    arXiv:1702.08848, section 6.

    Examples
    --------
    Half of the mass at x = 1 must move to x = −1, at a squared distance of 4:

    >>> result = wasserstein_profile([[1.0], [-1.0]], [1.0, None], [0.0])
    >>> round(result.value, 6), result.plan.toarray().round(6).tolist()
    (2.0, [[0.5, 0.5]])
    """
    loss = as_loss(loss)
    tol, max_iter = check_fraction("tol", tol), check_count("max_iter", max_iter)
    ridge = check_nonnegative("ridge", ridge)
    sample = as_sample(X, y, classification=loss.classification)
    coef = checked_coef(coef, sample.X.shape[1], sample.names)
    if isinstance(intercept, np.ndarray) and intercept.size == 1:  # As a classifier stores it.
        intercept = intercept.item()
    if not (
        intercept in (None, "free") or (isinstance(intercept, Real) and np.isfinite(intercept))
    ):
        raise ValueError(f'intercept must be None, "free" or a finite number; got {intercept!r}.')
    if isinstance(intercept, bool):
        raise ValueError(f'intercept={intercept} is ambiguous. Use None, "free" or a number.')
    if is_free(support):
        return free_profile(sample, loss, cost, coef, intercept, ridge, tol=tol, max_iter=max_iter)
    search = MoveSearch(sample, loss, as_cost(cost), n_jobs)
    design = profile_design(sample, intercept=intercept is not None)
    return profile_at(search, design, coef, intercept, ridge=ridge, tol=tol, max_iter=max_iter)


def profile_design(sample: Sample, *, intercept: bool) -> Design:
    """Return the coordinates in which every profile of this sample is solved."""
    return whiten(sample.X, intercept=intercept, resist_outliers=True)


class Equation(NamedTuple):
    """A model's estimating equation, and the intercept that it uses."""

    program: ProfileProgram
    intercept: float


def estimating_equation(
    search: MoveSearch, design: Design, coef: np.ndarray, intercept: Intercept, ridge: float = 0.0
) -> Equation:
    """Set up the profile of a model. ``design`` has an intercept unless ``intercept`` is None."""
    sample, loss = search.sample, search.loss
    require_differentiable(loss)
    if intercept == "free":
        f = (sample.X - design.mean) @ coef
        level = best_constant(loss, sample.y, f[sample.labeled])
        f, constant = f + level, level - float(design.mean @ coef)
        # Centring at this mean makes the equations insensitive, to first order, to the intercept.
        weights = loss.curvature(sample.y, f[sample.labeled]) + 1e-300
        Z = design.Z[:, :-1]
        Z = Z - weights / weights.sum() @ Z[sample.labeled]
    else:
        constant = float(intercept or 0.0)
        Z, f = design.Z, sample.X @ coef + constant
    target = np.zeros(Z.shape[1])
    if ridge:
        factor = residual_factor(loss, sample.y, f)
        target[: design.basis.shape[1]] = ridge * factor * coef @ design.basis
    return Equation(ProfileProgram(search, Z, f, target), constant)


def profile_at(
    search: MoveSearch,
    design: Design,
    coef: np.ndarray,
    intercept: Intercept,
    *,
    ridge: float = 0.0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> ProfileResult:
    """Compute a profile from checked input. ``search`` and ``design`` serve any number of calls."""
    program, constant = estimating_equation(search, design, coef, intercept, ridge)
    if ridge and (idle := _idle_part(design, coef)).any():
        # No move changes the equation in a direction without variation, so none meets the ridge's.
        given = intercept not in (None, "free")
        return ProfileResult(
            value=np.inf,
            lower=np.inf,
            upper=np.inf,
            status="infeasible",
            n_iter=0,
            multiplier=np.append(idle, -design.mean @ idle) if given else idle,
            plan=plan_matrix(Plan(program.stay, np.zeros(program.n_rows), -np.inf), search.sample),
            intercept=constant,
        )
    solution = program.solve(tol=tol, max_iter=max_iter)
    plan = thinned_plan(program, solution, tol)
    lower, upper, status = max(0.0, -solution.value), 0.0 - plan.bound, solution.status
    if status == "unbounded":
        lower, status = np.inf, "infeasible"
    # λᵀz is a linear function of x, so it changes coordinates as a model does.
    multiplier = solution.x / program.unit
    if intercept == "free":
        multiplier = design.basis @ multiplier
    else:
        slopes, offset = design.to_user(multiplier)
        multiplier = slopes if intercept is None else np.append(slopes, offset)
    result = ProfileResult(
        value=lower,
        lower=lower,
        upper=max(lower, upper),
        status=status,
        allowed_gap=tol * abs(solution.value) + program.resolution(solution.x),
        n_iter=solution.n_iter,
        multiplier=multiplier,
        plan=plan_matrix(plan, search.sample),
        intercept=constant,
    )
    result.warn_unless_certified(tol)
    return result


def _idle_part(design: Design, coef: np.ndarray) -> np.ndarray:
    """Return the part of ``coef`` that changes no prediction, or 0 if that is only rounding."""
    span = np.linalg.qr(design.basis)[0]
    idle = coef - span @ (coef @ span)
    return idle * (np.linalg.norm(idle) > 1e-7 * np.linalg.norm(coef))


def null_radius(search: MoveSearch, design: Design) -> float:
    """Return the radius from which the model without coefficients is the robust fit."""
    intercept: Intercept = "free" if design.has_intercept else None
    return profile_at(search, design, np.zeros(len(design.mean)), intercept).upper
