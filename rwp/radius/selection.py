"""Choosing the radius δ* from data."""

import numpy as np
from numpy.typing import ArrayLike

from rwp.models.base import DataModel
from rwp.free.forms import cost_for, is_free
from rwp.pool.profile import null_radius
from rwp.radius.free import free_quantile
from rwp.radius.laws.distribution import profile_rate
from rwp.radius.methods import METHODS, THEOREM_COST
from rwp.radius.request import Request
from rwp.radius.results import RadiusResult
from rwp.radius.sampling_bias import sampling_notes
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp._checks import check_choice, check_fraction
from rwp.costs import Cost, CostLike, MahalanobisCost
from rwp.losses import Loss
from rwp.data.screening import feature_scales

# Beyond this factor from 1, a feature does not pass for standardised.
_SCALE_FACTOR = 2.0


def select_radius(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    support: str = "pool",
    fit_intercept: bool = True,
    ridge: float = 0.0,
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
    sample, and a note says if they do not look like one.

    Parameters
    ----------
    X, y, loss, cost, support, ridge, tol, max_iter, n_jobs
        As in `wasserstein_profile`.
    fit_intercept : bool
        True matches ``intercept="free"`` in the profile, and False matches None.
    confidence_level : float
    method : {"bootstrap", "finite_law", "limit_law", "monte_carlo"}
        The two laws are those of `limit_law`, with the pilot fit and nearest-neighbour densities
        in place of a model. They need the squared Euclidean cost, and the squared or logistic
        loss. "monte_carlo" draws new samples of the same size from ``model``.
    model : DataModel, optional
        For ``method="monte_carlo"``.
    n_resamples : int
        At most 100,000. The bootstrap solves a stratified sample of its draws, 124 of 999. The
        laws draw none.
    rng : Generator or int, optional

    Returns
    -------
    RadiusResult
        Its radius is in the units of ``X``. Give an estimator the whole result as its radius.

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
    estimate = check_choice("method", method, METHODS)
    if (model is None) == (method == "monte_carlo"):
        raise ValueError(
            'method="monte_carlo" and model= go together. Give both, with a model such as '
            "rwp.GaussianLinearModel(coef), or neither."
        )
    confidence_level = check_fraction("confidence_level", confidence_level)
    options = (loss, cost, fit_intercept, n_resamples, rng, n_jobs, ridge)
    request = Request.of(X, y, *options, model=model, tol=tol, max_iter=max_iter)
    sample = request.sample
    if free := is_free(support):
        quantile, top = free_quantile(request, cost, method, confidence_level)
    else:
        quantile = estimate(request, confidence_level)
        top = null_radius(request.search, request.design)
    used, scales = cost_for(support, request.loss, cost), feature_scales(sample)
    notes = quantile.notes + sampling_notes(sample) + _unit_notes(used, scales)
    return RadiusResult(
        radius=quantile.radius,
        interval=quantile.interval,
        null_radius=top,
        confidence_level=confidence_level,
        method=method,
        n_resamples=quantile.n_resamples,
        n_labeled=sample.n_labeled,
        n_unlabeled=sample.n_unlabeled,
        intrinsic_dimension=None if free else request.dimension,
        rate=profile_rate(request.dimension) if request.cost == THEOREM_COST and not free else None,
        loss=request.loss,
        cost=used,
        support=support,
        fit_intercept=fit_intercept,
        ridge=request.ridge,
        scales=tuple(scales.tolist()),
        notes=notes + _size_notes(request, quantile.radius, top),
    )


def _unit_notes(cost: Cost, scales: np.ndarray) -> tuple[str, ...]:
    scales = scales[scales > 0]
    has_no_units = isinstance(cost, MahalanobisCost) and cost.matrix is None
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
    remedies = "Label more rows, use fewer features, lower the confidence level"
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
