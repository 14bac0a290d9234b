"""Robust fits along a sequence of radii."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_count, check_nonnegative
from rwp._docs import documented
from rwp._report import Summary, report
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp.costs import CostLike
from rwp.losses import Loss
from rwp.problem import Problem
from rwp.results import FitResult
from rwp.supports import build_problem

N_RADII, MAX_RADII = 20, 10_000
# The path's lowest radius, as a share of its top, under a cost of power 1.
_DEPTH = 0.01


@dataclass(frozen=True)
class RadiusPath:
    """Robust fits at falling radii.

    Attributes
    ----------
    fits : tuple of FitResult
    radii, intercepts, values : ndarray of shape (K,)
    coefs : ndarray of shape (K, d)
    """

    fits: tuple[FitResult, ...] = field(repr=False)
    radii: np.ndarray
    coefs: np.ndarray
    intercepts: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, fits: Sequence[FitResult]) -> "RadiusPath":
        """Gather fits into a path."""
        names = ("radius", "coef", "intercept", "value")
        return cls(tuple(fits), *(np.array([getattr(fit, name) for fit in fits]) for name in names))

    def summary(self) -> Summary:
        """Return the worst-case loss and the length of the coefficients at each radius."""
        lengths = np.linalg.norm(self.coefs, axis=1)
        rows = [
            (f"{radius:.4g}", f"{value:<15.6g}  {length:.4g}")
            for radius, value, length in zip(self.radii, self.values, lengths, strict=True)
        ]
        return report("Radius path", [("radius", "worst-case loss  ‖coef‖"), *rows])


@documented
def radius_path(
    X: ArrayLike,
    y: ArrayLike,
    radii: ArrayLike | None = None,
    *,
    n_radii: int = N_RADII,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    support: str = "pool",
    flip_cost: float = np.inf,
    fit_intercept: bool = True,
    ridge: float = 0.0,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> RadiusPath:
    """Fit at many radii, from the largest down, each starting from the last.

    Parameters
    ----------
    {X, y}
    radii : array-like, optional
        By default, ``n_radii`` radii fall geometrically from the null radius, by a factor of
        10⁴ for a squared cost and 10² for a distance. Where there is no null radius they fall
        from one past which the fit no longer changes.
    n_radii : int
    {loss, cost, coordinates, sample_weight}
    {support, flip_cost, fit_intercept, ridge, tol, max_iter, n_jobs}

    Returns
    -------
    RadiusPath

    Examples
    --------
    >>> X, y = [[-1.0], [1.0], [0.0]], [-1.0, 1.0, None]
    >>> radius_path(X, y, n_radii=3).coefs[[0, -1]].round(2).tolist()
    [[0.0], [1.0]]
    """
    ridge = check_nonnegative("ridge", ridge)
    n_radii = check_count("n_radii", n_radii, most=MAX_RADII)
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
    grid = default_radii(problem, ridge, n_radii) if radii is None else checked_radii(radii)
    return RadiusPath.of(problem.path(sorted(grid, reverse=True), ridge))


def default_radii(problem: Problem, ridge: float, count: int = N_RADII) -> list[float]:
    """Return radii that fall geometrically from the top of the path."""
    return (problem.top_radius(ridge) * np.geomspace(1, _DEPTH**problem.cost.power, count)).tolist()


def checked_radii(radii: ArrayLike) -> list[float]:
    values = np.asarray(radii, dtype=object)
    if values.ndim != 1 or not 1 <= len(values) <= MAX_RADII:
        raise ValueError(
            f"radii must be a list of 1 to {MAX_RADII:,} numbers; got shape {values.shape}. For a "
            "path's number of radii, use n_radii."
        )
    return [check_nonnegative("each radius", radius, finite=False) for radius in values]
