"""Choosing the radius δ* from data."""

import numpy as np
from numpy.typing import ArrayLike

from rwp.models.base import DataModel
from rwp.problems.free_forms import is_free
from rwp.problems.profile import null_radius
from rwp.radius.free import free_quantile
from rwp.radius.laws.distribution import profile_rate
from rwp.radius.methods import METHODS, THEOREM_COST, Request
from rwp.radius.results import RadiusResult
from rwp.transport.checks import check_choice, check_fraction
from rwp.transport.costs import CostLike
from rwp.transport.losses import Loss
from rwp.transport.sample import Sample


def select_radius(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    support: str = "pool",
    fit_intercept: bool = True,
    confidence_level: float = 0.95,
    method: str = "bootstrap",
    model: DataModel | None = None,
    n_resamples: int = 999,
    rng: np.random.Generator | int | None = None,
    n_jobs: int | None = None,
) -> RadiusResult:
    """Estimate δ*, the ``confidence_level`` quantile of the profile of the true model.

    The paper takes the quantile of a limit law, which needs the true model and the density
    of X. The profile bootstrap needs neither.

    Parameters
    ----------
    X, y, loss, cost, support, n_jobs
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
        At most 100,000. The laws draw none.
    rng : Generator or int, optional

    Returns
    -------
    RadiusResult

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
    request = Request.of(X, y, loss, cost, fit_intercept, n_resamples, rng, n_jobs, model)
    sample = request.sample
    if free := is_free(support):
        quantile, top = free_quantile(request, cost, method, confidence_level)
    else:
        quantile = estimate(request, confidence_level)
        top = null_radius(request.search, request.design)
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
        notes=quantile.notes + _notes(sample, quantile.radius, top),
    )


def _notes(sample: Sample, radius: float, top: float) -> tuple[str, ...]:
    remedies = "Label more rows, use fewer features, lower the confidence level"
    notes = []
    if radius == np.inf:
        notes.append(
            f"δ* is infinite: {sample.n_labeled} labels say so little about "
            f"{sample.X.shape[1]} features that, too often, no way of moving them onto the "
            f"available rows makes the true model fit best. {remedies}, add unlabeled rows, or "
            "give a number below the null radius as the radius."
        )
    elif radius >= top:
        notes.append(
            "δ* is at or past the null radius: at this confidence the labels cannot rule out that "
            f"no feature matters, so the fit at δ* has no coefficients. {remedies}, or give a "
            "number below the null radius as the radius."
        )
    return tuple(notes)
