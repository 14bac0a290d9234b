"""The profile as a test statistic, and its law under the null hypothesis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rwp._docs import documented
from rwp._ranks import effective_count
from rwp._report import Summary, report
from rwp.costs import CostLike
from rwp.data.sample import Sample, checked_coef
from rwp.equations import Equation, UserEquation, checked_theta, profile_of, refuse_with_equation
from rwp.inference.marginal import MarginalDraws
from rwp.inference.partial import PartialProfile
from rwp.losses import Loss
from rwp.problem import Profiles
from rwp.progress import shows_progress
from rwp.radius.bootstrap import bootstrap_draws, prior_notes
from rwp.radius.equation_draws import equation_draws, movable_table
from rwp.radius.request import Request, uneven_scale_notes
from rwp.radius.sampling_bias import sampling_notes
from rwp.supports import pool_problem

_ALL = "these coefficients, all together, are those of the best linear model for the population"
_SOME = "the best linear model for the population has these coefficients, whatever its others are"
_EQUATION = "the population meets all of the equations at these parameters"


@dataclass(frozen=True, kw_only=True)
class ProfileTestResult:
    """A test of the hypothesis that given coefficients are the true ones.

    Attributes
    ----------
    statistic : float
        R_n at those coefficients. It may be ∞.
    pvalue : float
        (1 + the number of resampled profiles that reach ``statistic``) / (1 + ``n_resamples``).
        For one coefficient of a classifier, twice that on the tested value's side.
    standard_error : float
        The Monte Carlo error of ``pvalue``.
    n_resamples : int
    hypothesis : str
        The null hypothesis, in words.
    notes : tuple of str
        What a user should know about this result.
    """

    statistic: float
    pvalue: float
    standard_error: float
    n_resamples: int
    hypothesis: str = _ALL
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        """Return the result as text."""
        facts = [
            ("R_n", f"{self.statistic:.6g}"),
            ("p-value", f"{self.pvalue:.3g} (Monte Carlo error {self.standard_error:.1g})"),
            ("method", f"bootstrap, {self.n_resamples} resamples"),
        ]
        meaning = (
            f"Null hypothesis: {self.hypothesis}. R_n is the least cost of moving the labeled rows "
            "until that holds for them. A small p-value says that chance seldom makes so large a "
            "move necessary."
        )
        return report("Profile test", facts, (meaning, *self.notes))


@documented
@shows_progress
def profile_test(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike | Mapping[Any, float],
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
    ridge: float = 0.0,
    equation: Equation | None = None,
    n_resamples: int = 999,
    rng: np.random.Generator | int | None = None,
    n_jobs: int | None = None,
) -> ProfileTestResult:
    """Test whether ``coef`` are the true coefficients, with R_n as the statistic.

    For all coefficients of a linear model and the same ``rng``, the p-value is at most α exactly
    when R_n exceeds the δ* of `select_radius` at the confidence level 1 − α.

    Parameters
    ----------
    {X, y}
    coef : array-like of shape (d,), or dict
        A dict may hold only some features, by name or, if ``X`` has no names, by position. The
        others are then refitted. With ``equation``, this is its θ.
    {loss, cost, coordinates, sampling_weight}
    {fit_intercept, ridge, equation, n_resamples, rng, n_jobs}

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
    >>> profile_test(X, y, {1: 0.0}, rng=rng).pvalue
    0.001
    """
    if equation is not None:
        refuse_with_equation(loss=loss != "squared", ridge=ridge)
    problem = pool_problem(
        X,
        y,
        loss=loss,
        cost=cost,
        coordinates=coordinates,
        sample_weight=sample_weight,
        fit_intercept=fit_intercept and equation is None,
        n_jobs=n_jobs,
    ).with_sampling_weights()
    request = Request.of(problem, ridge, n_resamples, rng)
    if equation is not None:
        return _assess_equation(request, equation, checked_theta(coef, "coef"))
    if isinstance(coef, Mapping) and not 0 < len(problem.sample.names or ()) <= len(coef):
        return assess_some(request, *_named(problem.sample, coef))
    return assess_coefficients(request, problem.sample.checked(coef))


def _named(sample: Sample, coef: Mapping[Any, float]) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the features that ``coef`` names, and their values."""
    names = sample.names or tuple(map(str, range(sample.X.shape[1])))
    given = list(map(str, coef))
    if not given or len(set(given)) < len(given) or any(names.count(key) != 1 for key in given):
        kind = "names" if sample.names else "positions, as it has no names"
        raise ValueError(
            f"The keys of coef must be some of X's column {kind}, each once: "
            f"{', '.join(names[:20])}{', …' * (len(names) > 20)}. Got {list(coef)}."
        )
    return np.array([names.index(key) for key in given]), checked_coef(
        list(coef.values()), len(given)
    )


def assess_coefficients(request: Request, coef: np.ndarray) -> ProfileTestResult:
    """Return the result of `profile_test` for a problem that is built already."""
    draws = bootstrap_draws(request)
    statistic = request.profile(coef)
    return _result(request, statistic, _reaching(draws, statistic), prior_notes(request), _ALL)


def assess_some(request: Request, tested: np.ndarray, values: np.ndarray) -> ProfileTestResult:
    """Test the coefficients at the positions ``tested``, with any others refitted."""
    order = np.argsort(tested)
    tested, values = tested[order], values[order]
    if len(tested) == request.problem.sample.X.shape[1]:
        return assess_coefficients(request, values)
    profile = PartialProfile(request, tested)
    if not profile.is_identified:
        raise ValueError(
            "The tested features are constant in the labeled rows, or the other features can take "
            "their place, so no value can be ruled out. Test collinear features together, such as "
            "all 0/1 features of one text column; or drop one of them, or use a ridge."
        )
    draws, statistic = MarginalDraws(request), profile(values)
    plausible, notes = draws.of(tested), draws.notes
    if profile.rank < len(tested):
        notes += (
            f"The labeled rows determine only {profile.rank} combination(s) of these "
            f"{len(tested)} coefficients, and the rest of the hypothesis is not tested. "
            "Test all 0/1 features of a text column together.",
        )
    if len(tested) == 1:
        alone = profile.alone(plausible)
        counts = alone.count_reaching(float(values[0])), request.n_resamples
    else:
        counts = _reaching(profile.draws(plausible), statistic)
        beyond = (values < plausible.min(axis=0)) | (values > plausible.max(axis=0))
        if counts[0] and beyond.any() and request.problem.loss.classification:
            notes += (
                "A tested value lies beyond every draw. Far out, a classifier's profile levels "
                "off, so this joint test has little power there. Test that coefficient alone.",
            )
    return _result(request, statistic, counts, notes, _SOME)


def _assess_equation(request: Request, function: Equation, theta: np.ndarray) -> ProfileTestResult:
    # The draws are made at the tested θ, so the size does not rest on how well θ can be estimated.
    equation = UserEquation(request.problem, function, theta)
    table = movable_table(equation, theta)
    draws = equation_draws(request, equation, table)
    statistic = profile_of(request.problem, table).value
    return _result(request, statistic, _reaching(draws, statistic), (), _EQUATION)


def _reaching(draws: Profiles, statistic: float) -> tuple[int, int]:
    """Return how many draws reach the statistic, and how many plain ones they are all worth."""
    reaching = draws.reaching(statistic)
    return int(draws.weights @ reaching), effective_count(reaching, draws.weights)


def _result(
    request: Request,
    statistic: float,
    counts: tuple[int, int],
    cautions: tuple[str, ...],
    hypothesis: str,
) -> ProfileTestResult:
    (reached, worth), n_resamples = counts, request.n_resamples
    pvalue = (1 + reached) / (1 + n_resamples)
    notes = [*cautions, *sampling_notes(request.problem.sample)]
    notes += uneven_scale_notes(request.problem)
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
        standard_error=math.sqrt(pvalue * (1 - pvalue) / worth),
        n_resamples=n_resamples,
        hypothesis=hypothesis,
        notes=tuple(notes),
    )


@documented
@shows_progress
def resample_profile(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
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
    {X, y, loss, cost, coordinates, sampling_weight}
    {fit_intercept, ridge}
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
        sample_weight=sample_weight,
        fit_intercept=fit_intercept,
        n_jobs=n_jobs,
    ).with_sampling_weights()
    request = Request.of(problem, ridge, n_resamples, rng)
    return request.rng.permutation(bootstrap_draws(request, thin=False).rough_values())
