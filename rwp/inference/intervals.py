"""Confidence intervals for one coefficient at a time."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_fraction
from rwp._docs import documented
from rwp._ranks import quantile_ranks
from rwp.costs import CostLike
from rwp.inference.marginal import MarginalDraws
from rwp.inference.partial import PartialProfile
from rwp.inference.region import MAX_REGION_FEATURES
from rwp.losses import Loss
from rwp.progress import report_stage, shows_progress
from rwp.radius.request import Request, uneven_scale_notes
from rwp.radius.sampling_bias import sampling_notes
from rwp.supports import pool_problem

if TYPE_CHECKING:
    import pandas as pd


@documented
@shows_progress
def confidence_intervals(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    ridge: float = 0.0,
    confidence_level: float = 0.95,
    n_resamples: int = 999,
    rng: np.random.Generator | int | None = None,
    n_jobs: int | None = None,
) -> "pd.DataFrame":
    """Find, for each coefficient alone, the values that `profile_test` does not reject.

    The other coefficients are refitted. In regression the interval is {value : R_n ≤ δ*}. For
    classes each side has its own δ*, so the ends are quantiles of the draws, whatever the cost.
    ``X`` may have at most 200 features.

    Parameters
    ----------
    {X, y, loss, cost, coordinates, sampling_weight}
    {fit_intercept, ridge}
    confidence_level : float
        The probability with which each interval, taken alone, should cover its coefficient.
    n_resamples : int
        The number of draws, at most 100,000. The solves grow only as its logarithm.
    {rng, n_jobs}

    Returns
    -------
    DataFrame
        A row for each feature: the ordinary fit ``coef``, the ends ``lower`` and ``upper``, and
        the ``pvalue`` of 0. A feature that is constant, or collinear with others, has infinite ends
        and no p-value. ``attrs["notes"]`` holds what a user should know about the result.

    References
    ----------
    {paper}

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X @ [1.0, 0.0] + rng.normal(size=300)
    >>> y[100:] = np.nan
    >>> table = confidence_intervals(X, y, rng=rng)
    >>> (table["lower"] > 0).tolist()
    [True, False]
    """
    problem = pool_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        sample_weight=sample_weight,
        fit_intercept=fit_intercept,
        n_jobs=n_jobs,
    ).with_sampling_weights()
    return find_intervals(Request.of(problem, ridge, n_resamples, rng), confidence_level)


def find_intervals(request: Request, confidence_level: float) -> "pd.DataFrame":
    """Return the `confidence_intervals` of a problem that is built already."""
    import pandas as pd

    level, sample = check_fraction("confidence_level", confidence_level), request.problem.sample
    quantile_ranks(level, request.n_resamples)  # Refuses too few draws before any work.
    if (d := sample.X.shape[1]) > MAX_REGION_FEATURES:
        raise ValueError(
            f"X has {d:,} features, and intervals are limited to {MAX_REGION_FEATURES}. Select "
            "features, or test the coefficients that matter."
        )
    draws = MarginalDraws(request)
    table = np.tile([0.0, -np.inf, np.inf, np.nan], (d, 1))
    table[:, 0] = draws.center
    for j in range(d):
        report_stage(f"Intervals: {j} of {d} found")
        if (profile := PartialProfile(request, np.array([j]))).is_identified:
            alone = profile.alone(draws.of(np.array([j])))
            table[j, 1:3] = alone.interval(level)
            table[j, 3] = (1 + alone.count_reaching(0.0)) / (1 + request.n_resamples)
    report_stage()
    notes, identified = [*draws.notes, *sampling_notes(sample)], ~np.isnan(table[:, 3])
    notes += uneven_scale_notes(request.problem)
    if not identified.all():
        notes.append(
            "Features that are constant or collinear in the labeled rows, like the 0/1 features of "
            "one text column, have no interval of their own. Test them together."
        )
    if np.isinf(table[identified]).any():
        notes.append(
            "An infinite end means that the rows offer no moves that make some plausible values "
            "the best fit, or that the labels do not bound the coefficient. Label more rows; "
            "`rwp plan` or forecast_radius says how many."
        )
    index = pd.Index(sample.names or range(d), name="feature")
    frame = pd.DataFrame(table, index, ["coef", "lower", "upper", "pvalue"])
    frame.attrs["notes"] = tuple(notes)
    return frame
