"""The worst case for a given model: its loss, its curve, and its moves."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from rwp._checks import check_nonnegative
from rwp._docs import documented, with_text
from rwp._report import Summary, report
from rwp._solvers.working_set import TOL
from rwp.costs import CostLike
from rwp.data.sample import aligned, as_features, split_labels
from rwp.inference.audited import (
    TRACE,
    Audited,
    any_model,
    labels_of,
    linear_model,
    model_problem,
    row_index,
)
from rwp.inference.predictions import (
    as_predictions,
    checked_loss,
    distinct,
    infer_loss,
    is_model,
    predict,
)
from rwp.losses import Loss
from rwp.path import checked_radii
from rwp.results import Certified, UserPlan
from rwp.supports import pool_problem

_LINEAR = "Linear prediction"
with_model_text = with_text(
    rows="""\
X : array-like or DataFrame of shape (N, d)
    All rows, labeled or not. A model gets them as they are, with any text and gaps. Distances
    are measured on the numbers of `encode_features`.""",
    model="""\
coef : array-like of shape (d,), dict, fitted model or callable
    Coefficients; or a fitted estimator, pipeline or saved model; or a function from ``X`` to
    predictions. Labeled rows that the model was trained on flatter it.""",
    predictions="""\
predictions : array-like of shape (N,) or (N, classes), optional
    In place of ``coef``: numbers, classes, or the probability of the greater of two classes; or
    a column of probabilities for each class, in sorted order unless a frame names them.""",
    any_loss="""\
loss : str or Loss, optional
    Any loss of a fit, or for classes "brier" or "zero_one". By default a regressor's own or the
    squared one, "logistic" for probabilities, and "zero_one" for predicted classes. Predictions
    for "poisson" are means. Means and probabilities below 2.2e-16 count as that.""",
    standardize="""\
standardize : bool, optional
    Whether distances, and so the radius, are in standard deviations of the features. By default
    only if ``X`` has text or dates: a table of numbers keeps its own units.""",
)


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
    standardized : bool
        Whether the radius applies to standardised features.
    loss : str
    coef, intercept : ndarray of shape (d,) and float, or None unless coefficients were given
    predictions : ndarray of shape (N,), or (N, classes)
        The linear prediction of coefficients, but NaN in rows of weight 0. Of a model, its
        prediction, or the probability of each class among the labels, sorted.
    pool_rows : DataFrame
        The unlabeled rows that the worst case uses, most first: the ``row``, the ``mass`` that it
        receives, from how many labeled rows (``n_sources``), and the ``added_loss``.
    """

    multiplier: float
    plan: csr_array = field(repr=False)
    radius: float
    standardized: bool
    loss: str
    coef: np.ndarray | None
    intercept: float | None
    predictions: np.ndarray = field(repr=False)
    pool_rows: pd.DataFrame = field(repr=False)

    def summary(self) -> Summary:
        """Return the result as text."""
        units = "standardised features" if self.standardized else "the units given"
        facts = [
            ("radius", f"{self.radius:.6g}, in {units}"),
            ("loss", self.loss),
            ("worst-case loss", f"{self.value:.6g}"),
        ]
        return report("Worst case of a given model", [*facts, *self._certificate()])


@documented
@with_model_text
def worst_case_loss(
    X: ArrayLike,
    y: ArrayLike,
    coef: Any = None,
    radius: float | None = None,
    *,
    predictions: ArrayLike | None = None,
    intercept: float = 0.0,
    loss: str | Loss | None = None,
    cost: CostLike = None,
    standardize: bool | None = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> WorstCaseResult:
    """Compute  max Σ π_ij loss(y_i, prediction at x_j)  over plans that cost at most ``radius``.

    Rows move only onto rows of ``X``, so the answer is exact for any model.

    Parameters
    ----------
    {rows, y, model}
    radius : float
        It must be given. 0 gives the mean loss on the labeled rows; ∞ is allowed.
    {predictions}
    intercept : float
        That of the coefficients.
    {any_loss, cost, standardize, coordinates, sample_weight, n_jobs}

    Returns
    -------
    WorstCaseResult

    References
    ----------
    {paper}

    Examples
    --------
    A budget of 1 takes a quarter of the mass from x = 1 to x = −1, where the loss is 4:

    >>> X, y = [[1.0], [-1.0]], [1.0, None]
    >>> worst_case_loss(X, y, [1.0], radius=1.0).value
    1.0
    >>> worst_case_loss(X, y, lambda X: X[:, 0] ** 3, radius=1.0, loss="squared").value
    1.0
    """
    radius = check_nonnegative("radius", radius, finite=False)
    options = {"cost": cost, "coordinates": coordinates, "sample_weight": sample_weight}
    model, linear = _audited(
        X, y, coef, predictions, intercept, loss, standardize, n_jobs=n_jobs, **options
    )
    return worst_case(model, radius, row_index(X), *linear)


@documented
@with_model_text
def worst_case_curve(
    X: ArrayLike,
    y: ArrayLike,
    coef: Any = None,
    radii: ArrayLike | None = None,
    *,
    predictions: ArrayLike | None = None,
    intercept: float = 0.0,
    loss: str | Loss | None = None,
    cost: CostLike = None,
    standardize: bool | None = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Compute `worst_case_loss` at several radii. The curve is concave and never falls.

    Parameters
    ----------
    {rows, y, model}
    radii : array-like, optional
        At most 10,000. By default 0, and 30 more up to the radius at which the loss stops rising.
    {predictions}
    intercept : float
        That of the coefficients.
    {any_loss, cost, standardize, coordinates, sample_weight, n_jobs}

    Returns
    -------
    DataFrame
        The columns ``radius``, ``loss`` and ``multiplier``, which is the curve's slope.

    Examples
    --------
    >>> worst_case_curve([[1.0], [-1.0]], [1.0, None], [1.0], [0, 1, 9])["loss"].tolist()
    [0.0, 1.0, 4.0]
    """
    options = {"cost": cost, "coordinates": coordinates, "sample_weight": sample_weight}
    model, _ = _audited(
        X, y, coef, predictions, intercept, loss, standardize, n_jobs=n_jobs, **options
    )
    return loss_curve(model, radii)


def _audited(
    X: Any,
    y: Any,
    coef: Any,
    predictions: Any,
    intercept: Any,
    loss: str | Loss | None,
    standardize: bool | None,
    **options: Any,
) -> tuple[Audited, tuple[Any, ...]]:
    """Return the model that a user's arguments stand for, and its coefficients if it has any."""
    if (coef is None) == (predictions is None):
        raise ValueError("Give either coef, which may be a model or a function, or predictions.")
    if coef is not None and not is_model(coef):
        problem = pool_problem(X, y, loss="squared" if loss is None else loss, **options)
        if np.shape(coef)[:1] == np.shape(X)[:1] != np.shape(X)[1:]:
            raise ValueError(
                f"coef has an entry for each row, but X has {problem.sample.X.shape[1]} columns. "
                "If these are predictions, pass them as predictions=..."
            )
        coef = problem.sample.checked(coef)
        model = linear_model(problem, coef, intercept, standardize or False)
        return model, (coef, float(np.asarray(intercept).item()))
    if np.any(intercept):
        raise ValueError("intercept belongs to coefficients. A model's predictions include theirs.")
    labels = labels_of(X, y)
    loss = None if loss is None else checked_loss(loss)
    predicted = as_predictions(predictions, X) if coef is None else predict(coef, X, loss)
    loss = loss or infer_loss(predicted, labels)
    problem = model_problem(X, y, loss, standardize=standardize, **options)
    return any_model(problem, predicted, loss, labels), ()


def loss_curve(model: Audited, radii: ArrayLike | None) -> pd.DataFrame:
    """Return the `worst_case_curve` of a model whose problem is built already."""
    if radii is None:
        # The cost of sending every row to its worst place.
        top = model.problem.sample.mass @ model.attack(np.inf).plan.moves.cost
        radii = np.append(0.0, (top or 1.0) * np.geomspace(1e-3, 1, 30))
    index = pd.RangeIndex(len(model.problem.sample.user_is_labeled))
    cases = (worst_case(model, radius, index) for radius in checked_radii(np.atleast_1d(radii)))
    rows = [(each.radius, each.value, each.multiplier) for each in cases]
    return pd.DataFrame(rows, columns=["radius", "loss", "multiplier"])


def worst_case(
    model: Audited,
    radius: float,
    index: pd.Index,
    coef: np.ndarray | None = None,
    intercept: float | None = None,
) -> WorstCaseResult:
    """Return the `worst_case_loss` of a model whose problem is built already."""
    found = model.attack(radius)
    upper = max(found.upper, found.plan.bound)
    result = WorstCaseResult(
        value=upper,
        lower=found.plan.bound,
        upper=upper,
        status="optimal" if found.certified else "iteration_limit",
        n_iter=found.n_iter,
        multiplier=found.multiplier,
        plan=UserPlan(found.plan, model.problem.sample).matrix(),
        radius=radius,
        standardized=model.problem.scaling is not None,
        loss=model.loss,
        coef=coef,
        intercept=intercept,
        predictions=model.predictions.T,
        pool_rows=model.pool_rows(found, index),
    )
    result.warn_unless_certified(TOL)
    return result


def worst_case_moves(
    X: ArrayLike, y: ArrayLike, result: Any = None, radius: float | None = None, **options: Any
) -> pd.DataFrame:
    """List where the worst case sends each labeled row, and with how much mass.

    Parameters
    ----------
    X, y
        The data that gave ``result``.
    result : WorstCaseResult, FitResult or fitted SSLDRO estimator
        Or, with a radius, any coefficients, fitted model or function from ``X`` to predictions.
    radius : float, optional
        The budget, if the worst case is yet to be found.
    **options
        With a radius, the keywords of `worst_case_loss`, such as ``predictions`` or ``loss``.

    Returns
    -------
    DataFrame
        A line for each labeled ``row`` and ``destination``, both given by the index of ``X`` if it
        is a DataFrame, else by position. ``moved`` is False for mass that stays, and ``to_pool``
        says whether the destination is unlabeled. ``mass`` sums to each row's share of the weight.
        ``label`` is the row's own. ``before`` and ``after`` are the predictions at the two ends:
        the linear ones of a fit or of coefficients, and for any other classifier the probability
        of ``label``. A fit with label flips has their shares in its own ``flipped``.

    Examples
    --------
    >>> X, y = [[1.0], [-1.0]], [1.0, None]
    >>> worst_case_moves(X, y, [1.0], radius=1.0)
       row  destination  moved  to_pool  mass  label  before  after
    0    0            0  False    False  0.75    1.0     1.0    1.0
    1    0            1   True     True  0.25    1.0     1.0   -1.0
    """
    if radius is not None or options:
        result = worst_case_loss(X, y, result, radius, **options)
    is_labeled, labels = split_labels(aligned(y, X))
    plan, f, scale = _plan_and_predictions(X, result)
    (n, n_rows), index = plan.shape, row_index(X)
    if (len(labels), len(is_labeled), len(index), len(f)) != (n, n_rows, n_rows, n_rows):
        raise ValueError(
            f"The result is for {n_rows} rows with {n} labels, but y has {len(is_labeled)} entries "
            f"and {len(labels)} labels. Pass the data that were fitted."
        )
    entries = plan.tocoo()
    used = entries.data > TRACE * plan.sum(axis=1)[entries.row]
    source, end = entries.row[used], entries.col[used]
    start = np.flatnonzero(is_labeled)[source]
    column = () if f.ndim == 1 else (distinct(labels)[1][source],)
    moves = pd.DataFrame(
        {
            "row": index[start],
            "destination": index[end],
            "moved": start != end,
            "to_pool": ~is_labeled[end],
            "mass": entries.data[used],
            "label": labels[source],
            "before": f[start, *column],
            "after": f[end, *column],
        }
    )
    moves.attrs["scale"] = scale
    return moves


def _plan_and_predictions(X: Any, result: Any) -> tuple[csr_array, np.ndarray, str]:
    """Return a result's plan, its predictions for ``X``, and what those are called."""
    if isinstance(result, WorstCaseResult):
        scale = "Prediction" if result.predictions.ndim == 1 else "Probability of the row's label"
        return result.plan, result.predictions, scale if result.coef is None else _LINEAR
    fit = getattr(result, "solution_", result)
    if isinstance(fit, tuple) and fit is not result:
        raise ValueError(
            f"This model has a plan for each of {len(fit)} classes. Give a radius for the worst "
            "case of the whole model, or take one class's fit, model.estimators_[k]."
        )
    if not (issparse(getattr(fit, "plan", None)) and hasattr(fit, "coef")):
        raise ValueError(
            "result must be a fitted estimator, or come from solve or worst_case_loss, and have a "
            f'plan over the rows of X (support="pool"); got a {type(result).__name__} without one. '
            "For the worst case of any other model, also give a radius."
        )
    if fit is result:
        features, coef, intercept = as_features(X), fit.coef, fit.intercept
    else:  # An estimator's own coefficients are in the units of X; its solution's may not be.
        features = result.schema_.encode(X)
        coef, intercept = np.ravel(result.coef_), np.ravel(result.intercept_)[0]
    if features.shape[1] != len(coef):
        raise ValueError(
            f"The result is for {len(coef)} features, but X has {features.shape[1]}. Pass the data "
            "that were fitted."
        )
    return fit.plan, features @ coef + intercept, _LINEAR
