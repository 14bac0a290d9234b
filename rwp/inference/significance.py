"""The profile as a test statistic, and its law under the null hypothesis."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rwp._docs import documented
from rwp._ranks import effective_count
from rwp._report import Summary, report
from rwp.costs import CostLike
from rwp.losses import Loss
from rwp.radius.bootstrap import bootstrap_draws, prior_notes
from rwp.radius.request import Request
from rwp.radius.sampling_bias import sampling_notes
from rwp.supports import pool_problem


@dataclass(frozen=True, kw_only=True)
class ProfileTestResult:
    """A test of the hypothesis that given coefficients are the true ones.

    Attributes
    ----------
    statistic : float
        R_n at those coefficients. It may be ∞.
    pvalue : float
        (1 + the number of resampled profiles that reach ``statistic``) / (1 + ``n_resamples``).
    standard_error : float
        The Monte Carlo error of ``pvalue``.
    n_resamples : int
    notes : tuple of str
        What a user should know about this result.
    """

    statistic: float
    pvalue: float
    standard_error: float
    n_resamples: int
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        """Return the result as text."""
        facts = [
            ("R_n", f"{self.statistic:.6g}"),
            ("p-value", f"{self.pvalue:.3g} (Monte Carlo error {self.standard_error:.1g})"),
            ("method", f"bootstrap, {self.n_resamples} resamples"),
        ]
        meaning = (
            "Null hypothesis: these coefficients, all together, are those of the best linear model "
            "for the population. R_n is the least cost of moving the labeled rows until they fit "
            "best. A small p-value says that chance seldom makes so large a move necessary."
        )
        return report("Profile test", facts, (meaning, *self.notes))


@documented
def profile_test(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    fit_intercept: bool = True,
    ridge: float = 0.0,
    n_resamples: int = 999,
    rng: np.random.Generator | int | None = None,
    n_jobs: int | None = None,
) -> ProfileTestResult:
    """Test whether ``coef`` are the true coefficients, with R_n as the statistic.

    With the same ``rng``, the p-value is at most α exactly when R_n exceeds the δ* of
    `select_radius` at the confidence level 1 − α.

    Parameters
    ----------
    {X, y, coef, loss, cost, coordinates, fit_intercept, ridge, n_resamples, rng, n_jobs}

    Returns
    -------
    ProfileTestResult

    References
    ----------
    {paper}

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = X @ [1.0, -1.0] + rng.normal(size=300)
    >>> y[100:] = np.nan
    >>> profile_test(X, y, [0.0, 0.0], n_resamples=99, rng=rng).pvalue
    0.01
    """
    problem = pool_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        fit_intercept=fit_intercept,
        n_jobs=n_jobs,
    )
    request = Request.of(problem, ridge, n_resamples, rng)
    return assess_coefficients(request, problem.sample.checked(coef))


def assess_coefficients(request: Request, coef: np.ndarray) -> ProfileTestResult:
    """Return the result of `profile_test` for a problem that is built already."""
    n_resamples = request.n_resamples
    draws = bootstrap_draws(request)
    statistic = request.profile(coef)
    reaching = draws.reaching(statistic)
    reached = int(draws.weights @ reaching)
    pvalue = (1 + reached) / (1 + n_resamples)
    notes = [*prior_notes(request), *sampling_notes(request.problem.sample)]
    if reached == 0:
        notes.append(
            "No resample reached R_n, so the p-value is the least that this many can give."
        )
    elif statistic == np.inf:
        notes.append(
            f"R_n is infinite, and so are {reached} of the resamples, which sets a floor to the "
            "p-value. Add unlabeled rows, or use fewer features."
        )
    return ProfileTestResult(
        statistic=statistic,
        pvalue=pvalue,
        standard_error=math.sqrt(pvalue * (1 - pvalue) / effective_count(reaching, draws.weights)),
        n_resamples=n_resamples,
        notes=tuple(notes),
    )


@documented
def resample_profile(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    fit_intercept: bool = True,
    ridge: float = 0.0,
    n_resamples: int = 199,
    rng: np.random.Generator | int | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Draw from the bootstrap's law of R_n at the true model, for a plot.

    Each draw takes a solve, which stops at most 3% short of the exact value. A draw may be ∞.

    Parameters
    ----------
    {X, y, loss, cost, coordinates, fit_intercept, ridge}
    n_resamples : int
    {rng, n_jobs}

    Returns
    -------
    ndarray of shape (n_resamples,)

    Examples
    --------
    >>> from rwp import GaussianLinearModel
    >>> X, y = GaussianLinearModel([1.0]).sample(50, 150, rng=0)
    >>> resample_profile(X, y, n_resamples=19, rng=0).shape
    (19,)
    """
    problem = pool_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        fit_intercept=fit_intercept,
        n_jobs=n_jobs,
    )
    request = Request.of(problem, ridge, n_resamples, rng)
    return request.rng.permutation(bootstrap_draws(request, thin=False).rough_values())
