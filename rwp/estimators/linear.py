"""Robust linear regression and classification with unlabeled rows."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from rwp._checks import check_flag
from rwp._docs import documented, with_text
from rwp._report import Summary
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp.costs import CostLike
from rwp.data.screening import Screened, screen_pool
from rwp.errors import NullRadiusWarning
from rwp.estimators.base import LinearClassifier, LinearModel, checked_sample
from rwp.estimators.rules import Rule, as_rule
from rwp.estimators.screening import on_all_rows
from rwp.io.links import predicted_means
from rwp.losses import LogisticLoss, Loss, SquaredLoss, as_loss
from rwp.problem import Problem
from rwp.radius.results import RadiusResult
from rwp.supports import problem_on

_ESTIMATOR = """\
``X`` may be an array, a sparse matrix, or a frame of pandas or Polars with text, dates and
gaps. A missing ``y`` marks an unlabeled row. A frame's columns are matched by name in prediction.

Parameters
----------
radius : float, "auto", "cv", "rwp" or RadiusResult
    The transport budget. "auto" chooses it for prediction, together with the ridge and the
    cost unless those are given. "cv" cross-validates it along `radius_path`. "rwp" is the
    δ* of `select_radius`. A result of that function brings its own units, cost and ridge, in
    place of ``standardize``.
ridge : float or "auto", optional
    The weight of ‖coef‖² / 2. By default it is "auto" if the radius is, and otherwise 0,
    or slight if separable classes leave no finite optimum without it.
{loss}
    By default squared, or logistic. With any other, "auto" cross-validates.
{cost}
    With ``radius="auto"`` it is learned, unless it or coordinates are given.
{support}
    There "auto" cross-validates the radius, and the ridge is 0 by default.
{fit_intercept}
standardize : bool
    Whether to standardise the features over all rows. The radius and the ridge then apply
    to the standardised features. ``coef_`` is always in the original units.
screen : bool
    Whether to leave out, with a warning, unlabeled rows with a value far beyond all others.
{confidence_level, n_resamples, tol, max_iter}
random_state : int, RandomState or Generator, optional
    Seeds the draws of δ* and the folds.
{n_jobs}

Attributes
----------
coef_, intercept_ : ndarray of shape (d,) and float; in a classifier, of shapes (1, d) and (1,)
radius_, ridge_ : float
cost_ : Cost
    These three state the problem that was solved. Passing them back gives the same model.
tuning_ : Tuning
    How they were chosen, with the validation curve if there is one.
selection_ : RadiusResult, or None unless the radius is δ*
solution_ : FitResult
    The certificate and the worst-case plan, for the features as they were fitted.
schema_ : Schema
    How columns become features. Its ``names`` are those of the coefficients.
notes_ : tuple of str
    What was done to each column.
ignored_rows_ : ndarray
    Unlabeled rows that ``screen`` left out.\
"""


class _RobustLinearModel(LinearModel):
    _usual_loss: Loss

    def __init__(
        self,
        radius: float | str | RadiusResult = "auto",
        *,
        ridge: float | str | None = None,
        loss: str | Loss | None = None,
        cost: CostLike = None,
        support: str = "pool",
        fit_intercept: bool = True,
        standardize: bool = True,
        screen: bool = True,
        confidence_level: float = 0.95,
        n_resamples: int = 999,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.ridge = ridge
        self.loss = loss
        self.cost = cost
        self.support = support
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.screen = screen
        self.confidence_level = confidence_level
        self.n_resamples = n_resamples
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, coordinates: ArrayLike | None = None) -> Self:
        """Fit to all rows of ``X``. A missing ``y`` marks an unlabeled one.

        Costs are measured on ``coordinates``, one row for each of ``X`` and as given, if any.
        """
        rule = self._rule()
        problem, screened = self._problem(rule, X, y, coordinates, reset=True)
        if screened.warning:
            warnings.warn(f"{screened.warning} To keep such rows, pass screen=False.", stacklevel=2)
        fit, self.tuning_, self.selection_ = rule.choose(problem, self._rng())
        if self.selection_ is not None and fit.radius >= self.selection_.null_radius:
            warnings.warn(self.selection_.notes[-1], NullRadiusWarning, stacklevel=2)
        self.solution_, self.ignored_rows_ = on_all_rows(fit, screened.rows), screened.rows
        self.radius_, self.ridge_, self.cost_ = fit.radius, fit.ridge, self.tuning_.cost
        self.n_iter_, self._link = fit.n_iter, problem.loss.link
        self._store(*problem.in_user_units(fit), problem.sample.classes)
        return self

    def _rule(self) -> Rule:
        return as_rule(self.radius, self.ridge, self.confidence_level, self.n_resamples)

    def _problem(
        self, rule: Rule, X: ArrayLike, y: Any, coordinates: ArrayLike | None, *, reset: bool
    ) -> tuple[Problem, Screened]:
        """Return the problem in the units of the radius, and what was left out of it."""
        loss = self._checked_loss()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. Give y "
                "one entry per row, with NaN for the unlabeled rows."
            )
        if getattr(y, "shape", ())[1:] == (1,):
            column_or_1d(np.empty(y.shape), warn=True)  # For scikit-learn's usual warning.
        sample = checked_sample(
            self, X, y, classification=loss.classification, coordinates=coordinates, reset=reset
        )
        if reset:
            self._has_coordinates = sample.has_coordinates
        elif sample.has_coordinates != self._has_coordinates:
            raise ValueError("Give the coordinates that the model was fitted with, if any.")
        screens = check_flag("screen", self.screen)
        screened = screen_pool(sample) if screens else Screened(sample, np.arange(0), None)
        shared = ("cost", "support", "fit_intercept", "tol", "max_iter", "n_jobs")
        problem = problem_on(
            screened.sample, loss, **{name: getattr(self, name) for name in shared}
        )
        return rule.prepare(problem, self.standardize), screened

    def _checked_loss(self) -> Loss:
        loss = self._usual_loss if self.loss is None else as_loss(self.loss)
        if loss.classification != self._usual_loss.classification:
            other = "SSLDROClassifier" if loss.classification else "SSLDRORegressor"
            raise ValueError(
                f"loss={self.loss!r} does not suit {type(self).__name__}. Use {other}."
            )
        return loss

    def _rng(self) -> np.random.Generator:
        seed: Any = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        return np.random.default_rng(seed)

    def _store(self, coef: np.ndarray, intercept: float, classes: np.ndarray | None) -> None:
        self.coef_, self.intercept_ = coef, intercept

    def summary(self) -> Summary:
        """Return the settings, the certificate and the coefficients, as text."""
        check_is_fitted(self, "coef_")
        units = (
            "The radius and the ridge apply to features standardised over all rows. The "
            "coefficients are in the original units."
        )
        standardized = self.standardize and not isinstance(self.radius, RadiusResult)
        # δ*'s own note already says why there are no coefficients, and offers more remedies.
        explained = self.selection_ is not None and self.radius_ >= self.selection_.null_radius
        fit = replace(
            self.solution_,
            coef=self.coef_.ravel(),
            intercept=float(np.ravel(self.intercept_)[0]),
            notes=(() if explained else self.solution_.notes) + (units,) * bool(standardized),
        ).summary(self.schema_.names)
        fit = self.tuning_.summary().then(fit)
        if self.selection_ is not None:
            fit = self.selection_.summary().then(fit)
        return Summary("\n  ".join(["Columns", *self.notes_])).then(fit) if self.notes_ else fit


@documented
@with_text(estimator=_ESTIMATOR)
class SSLDRORegressor(RegressorMixin, _RobustLinearModel):
    """Linear regression that is robust to moves of the labeled rows onto unlabeled ones.

    {estimator}

    References
    ----------
    {paper}

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [0.5], [1.5]], [0.0, 1.0, 2.0, None, None]
    >>> SSLDRORegressor(radius=0.01).fit(X, y).predict([[1.0]]).round(1).tolist()
    [1.0]
    """

    _usual_loss = SquaredLoss()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted targets: the means, with the Poisson loss."""
        return predicted_means(self._linear_prediction(X), self._link)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² on the labeled rows."""
        return self._score(r2_score, X, y, sample_weight)


@documented
@with_text(estimator=_ESTIMATOR)
class SSLDROClassifier(LinearClassifier, _RobustLinearModel):
    """Binary logistic regression that is robust to moves of labeled rows onto unlabeled ones.

    {estimator}
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is the positive class.

    References
    ----------
    {paper}

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [3.0], [4.0], [1.5], [2.5]], ["no", "no", "yes", "yes", None, None]
    >>> SSLDROClassifier(radius=0.1).fit(X, y).predict([[0.5], [3.5]]).tolist()
    ['no', 'yes']
    """

    _usual_loss = LogisticLoss()

    def _store(self, coef: np.ndarray, intercept: float, classes: np.ndarray | None) -> None:
        self.coef_, self.intercept_ = coef[None], np.array([intercept])
        self.classes_ = np.asarray(classes)

    @available_if(lambda self: self.loss in (None, "logistic", LogisticLoss()))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of ``classes_``, in shape (rows, 2)."""
        return super().predict_proba(X)
