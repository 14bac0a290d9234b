"""Forecasting δ* from one sample."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rwp._docs import documented
from rwp.costs import CostLike
from rwp.losses import Loss
from rwp.progress import shows_progress
from rwp.radius.forecast.ladder import climb
from rwp.radius.forecast.results import RadiusForecast
from rwp.radius.forecast.sizes import Sizes, check_sizes, default_sizes
from rwp.radius.forecast.surface import Surface
from rwp.radius.plausible import source_of_draws
from rwp.radius.prior import chance_of_signal
from rwp.radius.request import Request
from rwp.radius.selection import delta_star
from rwp.supports import build_problem

_LEAST_LABELS = 4  # The lowest rung has half of them, and needs two.


@documented
@shows_progress
def forecast_radius(
    X: ArrayLike,
    y: ArrayLike,
    sizes: Sizes | None = None,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    support: str = "pool",
    fit_intercept: bool = True,
    ridge: float = 0.0,
    confidence_level: float = 0.95,
    n_resamples: int = 999,
    rng: np.random.Generator | int | None = None,
    n_jobs: int | None = None,
) -> RadiusForecast:
    """Forecast δ* at other numbers of labeled and unlabeled rows, and the labels that an aim needs.

    The labels at hand are kept, and further rows get labels from plausible models. Profiles of
    these futures, with all rows and with fewer, say how δ* changes. That change is applied to the
    sample's own δ*, which is that of `select_radius` with the same ``rng``.

    Parameters
    ----------
    {X, y}
    sizes : sequence of pairs of int, optional
        The numbers of labeled and of unlabeled rows, in all. By default: those at hand; 2, 4 and 8
        times the labels, taken from the pool; 2 and 4 times the pool; and 2 and 4 times both.
    {loss, cost, coordinates, support, fit_intercept, ridge, confidence_level}
    {n_resamples, rng, n_jobs}

    Returns
    -------
    RadiusForecast
        With ``table``, ``labels_needed(radius)`` and ``summary()``. Radii are in the units of
        ``X``. `plot_forecast` draws it.

    References
    ----------
    {paper}

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2))
    >>> y = X @ [1.0, -1.0] + rng.normal(size=200)
    >>> y[30:] = np.nan
    >>> forecast = forecast_radius(X, y, [(30, 170), (120, 80), (30, 700)], rng=rng)
    >>> forecast.table["extrapolated"].tolist()
    [False, False, True]
    >>> 45 < forecast.labels_needed(forecast.current.radius / 2) < 90
    True
    """
    problem = build_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        support=support,
        fit_intercept=fit_intercept,
        n_jobs=n_jobs,
    )
    return forecast(Request.of(problem, ridge, n_resamples, rng), confidence_level, sizes)


def forecast(request: Request, confidence_level: float, sizes: Sizes | None) -> RadiusForecast:
    """Return the result of `forecast_radius` for a problem that is built already."""
    pairs = None if sizes is None else check_sizes(sizes)
    request = replace(request, problem=request.problem.with_sampling_weights())
    if request.problem.sample.weights is not None:
        raise ValueError(
            "A forecast takes all labels, old and new, to be on rows chosen at random, so it "
            "cannot use sampling weights. Leave them out, or use select_radius for the δ* of the "
            "labels at hand."
        )
    if (count := request.problem.sample.n_labeled) < _LEAST_LABELS:
        raise ValueError(
            f"A forecast needs at least {_LEAST_LABELS} labeled rows, and there are {count}. "
            "Label a first batch of a few dozen, chosen at random."
        )
    current = delta_star(request, confidence_level)
    ladder = climb(request, current.confidence_level)
    surface = Surface.of(current, ladder, request.problem.sample.positions)
    if current.radius >= current.null_radius:  # Else the labels rule out that nothing matters.
        plain = source_of_draws(replace(request, ridge=0.0))
        surface = replace(surface, p_signal=chance_of_signal(plain))
    return RadiusForecast(pairs or default_sizes(current), surface)
