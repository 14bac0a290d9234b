"""The worst case for a given linear model: its loss, its curve, and its moves."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from rwp._checks import check_nonnegative
from rwp._docs import documented
from rwp._report import Summary, report
from rwp._solvers.working_set import TOL
from rwp.costs import CostLike
from rwp.data.sample import aligned, as_features, split_labels
from rwp.losses import Loss
from rwp.path import checked_radii
from rwp.pool.adversary import Attack, attack
from rwp.pool.problem import PoolProblem
from rwp.results import Certified, plan_matrix
from rwp.supports import pool_problem

# An interior point leaves traces of mass, below this share of a row's, on moves that are not used.
_TRACE = 1e-6


@dataclass(frozen=True, kw_only=True)
class WorstCaseResult(Certified):
    """The greatest mean loss of a given model within a transport budget.

    Attributes
    ----------
    value, lower, upper : float
        The loss under ``plan`` is ``lower``. No plan's exceeds ``value``, which equals ``upper``.
    status : {"optimal", "iteration_limit"}
    n_iter : int
    multiplier : float
        The loss that one more unit of budget would add. It is given as ∞ at radius 0.
    plan : sparse array of shape (n, N)
    radius : float
    coef : ndarray of shape (d,)
    intercept : float
    """

    multiplier: float
    plan: csr_array = field(repr=False)
    radius: float
    coef: np.ndarray
    intercept: float

    def summary(self) -> Summary:
        """Return the result as text."""
        facts = [("radius", f"{self.radius:.6g}"), ("worst-case loss", f"{self.value:.6g}")]
        return report("Worst case of a given model", [*facts, *self._certificate()])


@documented
def worst_case_loss(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    radius: float,
    *,
    intercept: float = 0.0,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> WorstCaseResult:
    """Compute  max Σ π_ij loss(y_i, coefᵀx_j + intercept)  over plans that cost at most ``radius``.

    Parameters
    ----------
    {X, y, coef}
    radius : float
        0 gives the mean loss on the labeled rows; ∞ is allowed.
    intercept : float
    {loss, cost, coordinates, n_jobs}

    Returns
    -------
    WorstCaseResult

    References
    ----------
    {paper}

    Examples
    --------
    A budget of 1 takes a quarter of the mass from x = 1 to x = −1, where the loss is 4:

    >>> worst_case_loss([[1.0], [-1.0]], [1.0, None], [1.0], radius=1.0).value
    1.0
    """
    radius = check_nonnegative("radius", radius, finite=False)
    problem = pool_problem(X, y, loss=loss, cost=cost, coordinates=coordinates, n_jobs=n_jobs)
    return _worst_case(problem, problem.sample.checked(coef), _checked_intercept(intercept), radius)


@documented
def worst_case_curve(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    radii: ArrayLike | None = None,
    *,
    intercept: float = 0.0,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    coordinates: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Compute `worst_case_loss` at several radii. The curve is concave and never falls.

    Parameters
    ----------
    {X, y, coef}
    radii : array-like, optional
        At most 10,000. By default 0, and 30 more up to the radius at which the loss stops rising.
    intercept : float
    {loss, cost, coordinates, n_jobs}

    Returns
    -------
    DataFrame
        The columns ``radius``, ``loss`` and ``multiplier``, which is the curve's slope.

    Examples
    --------
    >>> worst_case_curve([[1.0], [-1.0]], [1.0, None], [1.0], [0, 1, 9])["loss"].tolist()
    [0.0, 1.0, 4.0]
    """
    problem = pool_problem(X, y, loss=loss, cost=cost, coordinates=coordinates, n_jobs=n_jobs)
    return loss_curve(problem, problem.sample.checked(coef), _checked_intercept(intercept), radii)


def loss_curve(
    problem: PoolProblem, coef: np.ndarray, intercept: float, radii: ArrayLike | None
) -> pd.DataFrame:
    """Return the `worst_case_curve` of a problem that is built already."""
    if radii is None:
        # The cost of sending every row to its worst place.
        top = _attack(problem, coef, intercept, np.inf).plan.moves.cost.mean()
        radii = np.append(0.0, (top or 1.0) * np.geomspace(1e-3, 1, 30))
    cases = (_worst_case(problem, coef, intercept, r) for r in checked_radii(np.atleast_1d(radii)))
    rows = [(each.radius, each.value, each.multiplier) for each in cases]
    return pd.DataFrame(rows, columns=["radius", "loss", "multiplier"])


def worst_case_moves(X: ArrayLike, y: ArrayLike, result: Any) -> pd.DataFrame:
    """List where the worst case sends each labeled row, and with how much mass.

    Parameters
    ----------
    X, y
        The data that gave ``result``.
    result : fitted estimator, FitResult or WorstCaseResult

    Returns
    -------
    DataFrame
        A line for each labeled ``row`` and ``destination``, both given by the index of ``X`` if it
        is a DataFrame, else by position. ``moved`` is False for mass that stays, and ``to_pool``
        says whether the destination is unlabeled. ``mass`` sums to 1/n for each row. ``label`` is
        the row's own; ``before`` and ``after`` are the linear predictions at the two ends.
        A fit with label flips has their shares in its own ``flipped``.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]], [1.0, None]
    >>> worst_case_moves(X, y, worst_case_loss(X, y, [1.0], radius=1.0))
       row  destination  moved  to_pool  mass  label  before  after
    0    0            0  False    False  0.75    1.0     1.0    1.0
    1    0            1   True     True  0.25    1.0     1.0   -1.0
    """
    y, index = aligned(y, X), X.index.to_flat_index() if isinstance(X, pd.DataFrame) else None
    if hasattr(result, "solution_"):
        X = result.schema_.encode(X)
        # An estimator's own coefficients are in the units of X; its solution's may not be.
        coef, intercept = np.ravel(result.coef_), np.ravel(result.intercept_)[0]
        result = replace(result.solution_, coef=coef, intercept=intercept)
    if not (issparse(getattr(result, "plan", None)) and hasattr(result, "coef")):
        raise ValueError(
            "result must be a fitted estimator, or come from solve or worst_case_loss, and have a "
            f'plan over the rows of X (support="pool"); got a {type(result).__name__} without one.'
        )
    features, (is_labeled, labels) = as_features(X), split_labels(y)
    (n, n_rows), d = result.plan.shape, len(result.coef)
    if (len(labels), len(is_labeled), *features.shape) != (n, n_rows, n_rows, d):
        raise ValueError(
            f"The result is for {n_rows} rows of {d} features with {n} labels, but X has shape "
            f"{features.shape} and y has {len(labels)} labels. Pass the data that were fitted."
        )
    plan = result.plan.tocoo()
    used = plan.data > _TRACE / n
    source, end = plan.row[used], plan.col[used]
    start = np.flatnonzero(is_labeled)[source]
    index = np.arange(n_rows) if index is None else index
    f = features @ result.coef + result.intercept
    return pd.DataFrame(
        {
            "row": index[start],
            "destination": index[end],
            "moved": start != end,
            "to_pool": ~is_labeled[end],
            "mass": plan.data[used],
            "label": labels[source],
            "before": f[start],
            "after": f[end],
        }
    )


def _checked_intercept(intercept: Any) -> float:
    # scikit-learn's classifiers keep their intercept in an array of one.
    number = np.asarray(intercept).item() if np.size(intercept) == 1 else None
    if isinstance(number, bool) or not isinstance(number, Real) or not np.isfinite(float(number)):
        raise ValueError(f"intercept must be a finite number; got {intercept!r}.")
    return float(number)


def _attack(problem: PoolProblem, coef: np.ndarray, intercept: float, radius: float) -> Attack:
    f = problem.sample.X @ coef + (intercept - problem.offset)
    return attack(problem.search, f, radius, tol=TOL)


def _worst_case(
    problem: PoolProblem, coef: np.ndarray, intercept: float, radius: float
) -> WorstCaseResult:
    found = _attack(problem, coef, intercept, radius)
    upper = max(found.upper, found.plan.bound)
    result = WorstCaseResult(
        value=upper,
        lower=found.plan.bound,
        upper=upper,
        status="optimal" if found.certified else "iteration_limit",
        n_iter=found.n_iter,
        multiplier=found.multiplier,
        plan=plan_matrix(found.plan, problem.sample),
        radius=radius,
        coef=coef,
        intercept=intercept,
    )
    result.warn_unless_certified(TOL)
    return result
