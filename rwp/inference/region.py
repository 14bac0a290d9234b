"""The confidence region for the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_count, check_fraction
from rwp._docs import documented
from rwp._ranks import quantile_ranks
from rwp._report import Summary, report
from rwp.costs import CostLike
from rwp.data.units import standardize
from rwp.inference.extremes import farthest
from rwp.losses import Loss
from rwp.progress import shows_progress
from rwp.radius.bootstrap import bootstrap_draws, prior_notes
from rwp.radius.request import Request
from rwp.radius.sampling_bias import sampling_notes
from rwp.supports import pool_problem

MAX_REGION_FEATURES = 200
MAX_DIRECTIONS = 1_000


@dataclass(frozen=True, kw_only=True)
class ConfidenceRegion:
    """The coefficients whose profile is at most δ*.

    Attributes
    ----------
    radius : float
        δ*. If it is ∞, the region holds every model.
    confidence_level : float
    coef : ndarray of shape (d,)
        The ordinary fit, where the profile is 0.
    lower, upper : ndarray of shape (d,)
        The region's range in each coefficient. A finite end is reached by a model in the region,
        but the region need not be convex, and may reach farther than the search found.
    notes : tuple of str
        What a user should know about this result.
    """

    radius: float
    confidence_level: float
    coef: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    notes: tuple[str, ...]
    _request: Request = field(repr=False)

    def contains(self, coef: ArrayLike) -> bool:
        """Return whether R_n(coef) ≤ δ*. Unlike the ranges, this is exact."""
        coef = self._request.problem.sample.checked(coef)
        return self._request.profile(coef) <= self.radius

    def outline(self, first: int, second: int, *, n_directions: int = 36) -> np.ndarray:
        """Return the region's extreme points in the plane of two coefficients, given by position.

        The other coefficients are free, so this is the convex hull of the region's shadow. The
        points, of shape (n_directions, 2), go round it once.
        """
        pair, d = [first, second], len(self.coef)
        if first == second or not all(isinstance(j, Integral) and 0 <= j < d for j in pair):
            raise ValueError(f"Give two different positions from 0 to {d - 1}; got {pair}.")
        count = check_count("n_directions", n_directions, most=MAX_DIRECTIONS)
        widths = (self.upper - self.lower)[pair]
        points = []
        for angle in np.linspace(0, 2 * np.pi, count, endpoint=False):
            point = None
            if np.isfinite(widths).all():
                direction = np.zeros(d)
                direction[pair] = np.cos(angle) * widths[1], np.sin(angle) * widths[0]
                point = farthest(self._request, self.radius, direction)
            if point is None:
                raise ValueError(
                    f"The region is unbounded in the plane of coefficients {first} and {second}, "
                    "so it has no outline. Label more rows (see `rwp plan` or "
                    "rwp.forecast_radius), or lower confidence_level."
                )
            points.append(point[pair])
        return np.array(points)

    def summary(self, names: Sequence[str] | None = None) -> Summary:
        """Return the ranges as text, with the features called ``names``."""
        names = [f"x{j}" for j in range(len(self.coef))] if names is None else names
        rows = zip(names, self.coef, self.lower, self.upper, strict=True)
        facts = [("", f"{'ordinary fit':>12}  {'lower':>12}  {'upper':>12}")]
        facts += [(str(name), "  ".join(f"{v:12.5g}" for v in values)) for name, *values in rows]
        meaning = (
            "The ranges hold for all coefficients at once, so they are wider than intervals for "
            "one at a time. They come from a local search, and the region may reach farther."
        )
        title = f"{100 * self.confidence_level:g}% confidence region: R_n ≤ δ* = {self.radius:.6g}"
        return report(title, facts, (meaning, *self.notes))


@documented
@shows_progress
def confidence_region(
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
) -> ConfidenceRegion:
    """Find the coefficients that `profile_test` does not reject: {coef : R_n(coef) ≤ δ*}.

    ``X`` may have at most 200 features.

    Parameters
    ----------
    {X, y, loss, cost, coordinates, sampling_weight}
    {fit_intercept, ridge, confidence_level}
    {n_resamples, rng, n_jobs}

    Returns
    -------
    ConfidenceRegion

    References
    ----------
    {paper}

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X @ [1.0, -1.0] + rng.normal(size=300)
    >>> y[100:] = np.nan
    >>> region = confidence_region(X, y, n_resamples=99, rng=rng)
    >>> region.contains([0.0, 0.0]), bool(region.lower[0] > 0 > region.upper[1])
    (False, True)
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
    return find_region(Request.of(problem, ridge, n_resamples, rng), confidence_level)


def find_region(request: Request, confidence_level: float) -> ConfidenceRegion:
    """Return the `confidence_region` of a problem that is built already."""
    level = check_fraction("confidence_level", confidence_level)
    d = request.problem.sample.X.shape[1]
    if d > MAX_REGION_FEATURES:
        raise ValueError(
            f"X has {d:,} features, and a region's ranges are limited to {MAX_REGION_FEATURES}. "
            "Select features, or test given coefficients instead."
        )
    _, rank, _ = quantile_ranks(level, request.n_resamples)
    radius = bootstrap_draws(request).order_statistic(rank)
    ends = np.tile([[-np.inf], [np.inf]], d)
    notes = [*prior_notes(request), *sampling_notes(request.problem.sample)]
    if radius == np.inf:
        notes.append(
            "δ* is infinite, so no model can be ruled out. Add unlabeled rows, use fewer "
            "features, or lower the confidence level."
        )
    elif not request.ridge and (request.pilot.separable or request.pilot.interpolates):
        notes.append(
            "The labels do not bound the coefficients, so no range is given. With a ridge they do."
        )
    else:
        identified = _identified(request)
        for j in np.flatnonzero(identified):
            for side, sign in enumerate([-1.0, 1.0]):
                if (point := farthest(request, radius, sign * np.eye(d)[j])) is not None:
                    ends[side, j] = point[j]
        if not identified.all():
            notes.append(
                "Features that are constant or collinear in the labeled rows, like the 0/1 "
                "features of one text column, have no range of their own."
            )
        if np.isinf(ends[:, identified]).any():
            notes.append(
                "An infinite end means that the budget allows a plan with no finite best fit, such "
                "as one that separates the classes. More labels would bound it "
                "(see `rwp plan` or rwp.forecast_radius)."
            )
    return ConfidenceRegion(
        radius=radius,
        confidence_level=level,
        coef=request.pilot.coef,
        lower=ends[0],
        upper=ends[1],
        notes=tuple(notes),
        _request=request,
    )


def _identified(request: Request) -> np.ndarray:
    """Return which coefficients the labeled rows determine: those whose axis the rows span."""
    if request.ridge:
        return np.ones(request.problem.sample.X.shape[1], dtype=bool)
    scale = standardize(request.problem.sample.X)[2]
    span = np.linalg.qr(request.pilot.design.basis / scale[:, None])[0]
    return np.vecdot(span, span) > 1 - 1e-9
