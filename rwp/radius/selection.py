"""Choosing the radius δ* from data."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rwp.problems.profile import null_radius
from rwp.radius.bootstrap import draw_targets
from rwp.radius.order_statistics import ProfileDraws
from rwp.radius.pilot import Pilot, fit_pilot
from rwp.radius.results import RadiusResult
from rwp.transport.checks import check_choice, check_count, check_fraction, check_support
from rwp.transport.costs import NormCost, as_cost
from rwp.transport.losses import Loss, as_loss
from rwp.transport.sample import Sample, as_sample
from rwp.transport.search import MoveSearch
from rwp.transport.units import whiten

MAX_RESAMPLES = 100_000


def select_radius(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: str | NormCost | None = None,
    support: str = "pool",
    fit_intercept: bool = True,
    confidence_level: float = 0.95,
    method: str = "bootstrap",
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
    method : {"bootstrap"}
    n_resamples : int
        At most 100,000.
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
    loss = as_loss(loss)
    check_support(support)
    check_choice("method", method, {"bootstrap": None})
    confidence_level = check_fraction("confidence_level", confidence_level)
    n_resamples = check_count("n_resamples", n_resamples, most=MAX_RESAMPLES)
    low, rank, high = quantile_ranks(confidence_level, n_resamples)
    sample = as_sample(X, y, classification=loss.classification)
    pilot = fit_pilot(sample, loss, fit_intercept=fit_intercept)
    search = MoveSearch(sample, loss, as_cost(cost), n_jobs)
    design = whiten(sample.X, intercept=fit_intercept)
    draws = ProfileDraws(
        *draw_targets(search, design, pilot, n_resamples, np.random.default_rng(rng))
    )
    least = draws.order_statistic(low) if low >= 1 else 0.0
    radius = draws.order_statistic(rank)
    most = draws.order_statistic(high) if high <= n_resamples else np.inf
    top = null_radius(search, design)
    return RadiusResult(
        radius=radius,
        interval=(least, most),
        null_radius=top,
        confidence_level=confidence_level,
        method=method,
        n_resamples=n_resamples,
        n_labeled=sample.n_labeled,
        n_unlabeled=sample.n_unlabeled,
        notes=_notes(sample, pilot, radius, top),
    )


def quantile_ranks(level: float, count: int) -> tuple[int, int, int]:
    """Return the rank of a quantile among ``count`` draws, between those of a 95% interval.

    Ranks count from 1. The interval's may be 0 or ``count + 1``, where the draws set no bound.
    """
    from scipy.special import bdtr

    rank = max(math.ceil(level * (count + 1) - 1e-9), 1)
    if rank > count:
        raise ValueError(
            f"n_resamples={count} is too few for confidence_level={level:g}. Use at least "
            f"{math.ceil(level / (1 - level) - 1e-9)}."
        )
    # The number of draws below the true quantile is binomial.
    low, high = np.searchsorted(bdtr(np.arange(count + 1), count, level), [0.025, 0.975])
    return min(int(low), rank), rank, max(int(high) + 1, rank)


def _notes(sample: Sample, pilot: Pilot, radius: float, top: float) -> tuple[str, ...]:
    remedies = "Label more rows, use fewer features, lower the confidence level"
    notes = []
    if pilot.penalised:
        notes.append(
            "A linear model separates the labeled classes, so the pilot fit needed a penalty and "
            "δ* is only a rough estimate. More labels would make it reliable."
        )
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
