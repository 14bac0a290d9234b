"""Choosing the radius δ* from data."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_choice, check_fraction
from rwp._docs import documented
from rwp._ranks import quantile_ranks
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp.costs import Cost, CostLike, MahalanobisCost
from rwp.equations import Equation, UserEquation, checked_theta, refuse_with_equation
from rwp.losses import Loss
from rwp.models.base import DataModel
from rwp.progress import shows_progress
from rwp.radius.equation_draws import equation_draws, estimate_theta, movable_table
from rwp.radius.laws.distribution import profile_rate
from rwp.radius.methods import METHODS, THEOREM_COST, Quantile, quantile_of
from rwp.radius.request import Request, uneven_scale_notes
from rwp.radius.results import RadiusResult
from rwp.radius.sampling_bias import sampling_notes
from rwp.supports import build_problem

# Beyond this factor from 1, a feature does not pass for standardised.
_SCALE_FACTOR = 2.0


@documented
@shows_progress
def select_radius(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    support: str = "pool",
    fit_intercept: bool = True,
    ridge: float = 0.0,
    equation: Equation | None = None,
    start: ArrayLike | None = None,
    confidence_level: float = 0.95,
    method: str = "bootstrap",
    model: DataModel | None = None,
    n_resamples: int = 999,
    rng: np.random.Generator | int | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> RadiusResult:
    """Estimate δ*, the ``confidence_level`` quantile of the profile of the true model.

    The paper takes the quantile of a limit law, which needs the true model and the density
    of X. The default needs neither: it draws coefficients from what the labels leave uncertain,
    and takes the quantile of this sample's profile at them. The labeled rows must be a random
    sample, or be weighted to stand for one, and a note says if they do not look like it.

    Parameters
    ----------
    {X, y, loss, cost, coordinates, sampling_weight, support, fit_intercept, ridge, equation}
    start : array-like, optional
        With ``equation``, a first guess of its θ, from which that is estimated.
    {confidence_level}
    method : {"bootstrap", "finite_law", "limit_law", "monte_carlo"}
        The two laws are those of `limit_law`, with the ordinary fit and nearest-neighbour densities
        in place of a model. They need the squared Euclidean cost, and the squared or logistic
        loss. "monte_carlo" draws new samples of the same size from ``model``.
    model : DataModel, optional
        For ``method="monte_carlo"``.
    {n_resamples, rng, tol, max_iter, n_jobs}

    Returns
    -------
    RadiusResult
        Its radius is in the units of ``X``. Give an estimator the whole result as its radius.

    References
    ----------
    {paper}

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 2))
    >>> y = X @ [1.0, -1.0] + rng.normal(size=500)
    >>> y[100:] = np.nan
    >>> result = select_radius(X, y, rng=rng)
    >>> result.interval[0] < result.radius < result.interval[1] < result.null_radius
    True
    """
    if (equation is None) != (start is None):
        raise ValueError(
            "equation= and start= go together. Give both, with a first guess of the equation's "
            "theta as start, or neither."
        )
    if equation is not None:
        refuse_with_equation(
            loss=loss != "squared",
            support=support != "pool",
            ridge=ridge,
            method=method != "bootstrap",
            model=model is not None,
        )
    problem = build_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        sample_weight=sample_weight,
        support=support,
        fit_intercept=fit_intercept and equation is None,
        tol=tol,
        max_iter=max_iter,
        n_jobs=n_jobs,
    ).with_sampling_weights()
    request = Request.of(problem, ridge, n_resamples, rng, model)
    if equation is None:
        return delta_star(request, confidence_level, method)
    return _equation_radius(request, confidence_level, equation, checked_theta(start, "start"))


def _equation_radius(
    request: Request, confidence_level: float, function: Equation, start: np.ndarray
) -> RadiusResult:
    level = check_fraction("confidence_level", confidence_level)
    quantile_ranks(level, request.n_resamples)  # Refuses too few draws before any work.
    equation = UserEquation(request.problem, function, start)
    theta, notes = estimate_theta(equation, start)
    draws = equation_draws(request, equation, movable_table(equation, theta), len(theta))
    quantile = quantile_of(draws, level, notes)
    notes += sampling_notes(request.problem.sample) + uneven_scale_notes(request.problem)
    if quantile.radius == np.inf:
        notes += (
            "δ* is infinite: the rows offer no moves that change the equation by as much as chance "
            "does. Add rows, or use fewer equations. Labels never move, so no combination of the "
            "equations may be in y alone.",
        )
    facts = {"null_radius": np.nan, "theta": tuple(theta.tolist()), "notes": notes}
    return _result(request, quantile, level, method="bootstrap", **facts)


def delta_star(
    request: Request, confidence_level: float, method: str = "bootstrap"
) -> RadiusResult:
    """Return the radius of `select_radius` for a problem that is built already."""
    problem, sample = request.problem, request.problem.sample
    estimate = check_choice("method", method, METHODS)
    if (request.model is None) == (method == "monte_carlo"):
        raise ValueError(
            'method="monte_carlo" and model= go together. Give both, with a model such as '
            "rwp.GaussianLinearModel(coef), or neither."
        )
    if method not in problem.radius_methods:
        setting = f'support="{problem.support}"' + " with coordinates" * sample.has_coordinates
        raise ValueError(f'{setting} has only method="bootstrap"; got {method!r}.')
    if method != "bootstrap" and np.ptp(sample.relative_weights) > 0:
        raise ValueError(
            f"method={method!r} takes every row to be as likely to be labeled, so it cannot use "
            'sample_weight. Use method="bootstrap".'
        )
    level = check_fraction("confidence_level", confidence_level)
    if not method.endswith("law"):
        quantile_ranks(level, request.n_resamples)  # Refuses too few draws before any work.
    quantile, top, scales = estimate(request, level), problem.null_radius(), problem.scales
    dimension, notes = problem.dimension, quantile.notes + sampling_notes(sample)
    if outliers := problem.screened.warning:
        notes += (f"For the draws of coefficients only: {outliers}",)
    if not sample.has_coordinates:
        notes += _unit_notes(problem.cost, scales)
    return _result(
        request,
        quantile,
        level,
        method=method,
        null_radius=top,
        rate=profile_rate(dimension) if dimension and problem.cost == THEOREM_COST else None,
        notes=notes + _size_notes(request, quantile.radius, top),
    )


def _result(request: Request, quantile: Quantile, level: float, **facts: Any) -> RadiusResult:
    problem, sample = request.problem, request.problem.sample
    return RadiusResult(
        radius=quantile.radius,
        interval=quantile.interval,
        confidence_level=level,
        n_resamples=quantile.n_resamples,
        n_labeled=sample.n_labeled,
        n_unlabeled=sample.n_unlabeled,
        intrinsic_dimension=problem.dimension,
        loss=problem.loss,
        cost=problem.cost,
        support=problem.support,
        fit_intercept=problem.fit_intercept,
        has_coordinates=sample.has_coordinates,
        ridge=request.ridge,
        features=sample.names,
        centers=tuple(problem.centers.tolist()),
        scales=tuple(problem.scales.tolist()),
        **facts,
    )


def _unit_notes(cost: Cost, scales: np.ndarray) -> tuple[str, ...]:
    scales = scales[scales > 0]
    has_no_units = isinstance(cost, MahalanobisCost) and cost.is_whitening
    if has_no_units or (np.abs(np.log(scales)) <= np.log(_SCALE_FACTOR)).all():
        return ()
    low, high = scales.min(), scales.max()
    note = f"δ* is in the units of X, where the features' scales run from {low:.3g} to {high:.3g}. "
    if high > _SCALE_FACTOR**2 * low:
        note += "The widest ones decide the cost of a move, so consider standardising first. "
    return (
        note + "The estimators standardise by default, so give one this whole result as its "
        "radius, and not the number.",
    )


def _size_notes(request: Request, radius: float, top: float) -> tuple[str, ...]:
    remedies = (
        "Label more rows (see `rwp plan` or rwp.forecast_radius), use fewer features, lower the "
        "confidence level"
    )
    notes = []
    if radius == np.inf:
        notes.append(
            "δ* is infinite: for too many of the plausible coefficients, the rows offer no moves "
            "that make them the best fit. Add unlabeled rows, "
            + "lower the ridge or drop features that are non-zero in a few rows only, "
            * bool(request.ridge)
            + "use fewer features, or give a number below the null radius as the radius."
        )
    elif radius >= top:
        notes.append(
            "δ* is at or past the null radius: at this confidence the labels cannot rule out that "
            f"no feature matters, so the fit at δ* has no coefficients. {remedies}, or give a "
            "number below the null radius as the radius."
        )
    return tuple(notes)
