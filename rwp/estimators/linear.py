"""Robust linear regression and classification with unlabeled rows."""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from rwp._checks import check_flag
from rwp._docs import documented, with_text
from rwp._report import Summary
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp.costs import CostLike, as_cost
from rwp.data.sample import Sample
from rwp.data.screening import Screened, screen_pool
from rwp.data.units import centered
from rwp.errors import NullRadiusWarning
from rwp.estimators.base import LinearClassifier, LinearModel, checked_sample
from rwp.estimators.multinomial import class_shares, softmax_intercepts
from rwp.estimators.one_vs_rest import fit_parts, refuse_settings_by_class, settings_by_class
from rwp.estimators.rules import Choice, Rule, as_rule
from rwp.estimators.summary import Fitted, Wording, summarize
from rwp.io.links import predicted_means
from rwp.losses import LogisticLoss, Loss, SquaredLoss, as_loss
from rwp.problem import Problem
from rwp.progress import shows_progress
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
    By default squared, or logistic. With "poisson", for counts, predictions are means.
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
{n_jobs}\
"""
_ATTRIBUTES = """\
Attributes
----------
coef_, intercept_ : ndarray of shape (d,) and float; in a classifier, of shapes (1, d) and (1,)
effects_ : ndarray of the shape of ``coef_``
    Each coefficient times its feature's standard deviation over all rows.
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

    @shows_progress
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coordinates: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit to all rows of ``X``. A missing ``y`` marks an unlabeled one.

        Costs are measured on ``coordinates``, one row for each of ``X`` and as given, if any.
        ``sample_weight`` has one weight for each row; those of unlabeled rows are unused. At a
        numeric radius, a whole number counts as that many copies of the row.
        """
        if getattr(coordinates, "ndim", None) == 1:
            raise ValueError(
                "coordinates must be a table, with a row for each of X. If these are weights, pass "
                "them by name, as sample_weight=."
            )
        for name in "coef_", "solution_", "estimators_":  # A failure must leave no older fit.
            self.__dict__.pop(name, None)
        sample = self._sample(X, y, coordinates, sample_weight, reset=True)
        screened = self._screened(sample)
        if screened.warning:
            warnings.warn(f"{screened.warning} To keep such rows, pass screen=False.", stacklevel=3)
        self.ignored_rows_, self._has_coordinates = screened.rows, sample.has_coordinates
        self._weights, self._has_weights = _weights_by_row(sample), sample_weight is not None
        self._fit(screened.sample)
        for k, part in enumerate(parts := getattr(self, "estimators_", [self])):
            if part.selection_ is not None and part.radius_ >= part.selection_.null_radius:
                about = f"Class {np.asarray(sample.classes).tolist()[k]!r}: " if parts[1:] else ""
                warnings.warn(about + part.selection_.notes[-1], NullRadiusWarning, stacklevel=3)
        return self

    def _fit(self, sample: Sample) -> None:
        refuse_settings_by_class(self.__dict__)
        rule = self._rule()
        problem = rule.prepare(self._problem_on(sample, self.cost), self.standardize)
        self._store(problem, rule.choose(problem, self._rng()))

    def _store(self, problem: Problem, choice: Choice) -> None:
        fit, self.tuning_, self.selection_ = choice
        self.solution_, self.n_iter_ = fit, fit.n_iter
        self.effects_ = fit.coef * _deviations(problem.sample)
        self.radius_, self.ridge_, self.cost_ = fit.radius, fit.ridge, self.tuning_.cost
        self.coef_, self.intercept_ = problem.in_user_units(fit)
        sample = problem.sample
        self._fitted = Fitted(
            problem.loss,
            sample.n_labeled,
            sample.n_unlabeled,
            int(np.count_nonzero(sample.y > 0)),
            is_weighted=sample.weights is not None,
            is_standardized=self.standardize and not isinstance(self.radius, RadiusResult),
        )

    def _rule(self) -> Rule:
        return as_rule(self.radius, self.ridge, self.confidence_level, self.n_resamples)

    def _problem(
        self,
        rule: Rule,
        X: ArrayLike,
        y: Any,
        coordinates: ArrayLike | None,
        *,
        reset: bool = False,
    ) -> tuple[Problem, Screened]:
        """Return the fitted problem again, in the units of the radius, and what was left out."""
        sample = self._sample(X, y, coordinates, self._weights, reset=reset)
        if sample.has_coordinates != self._has_coordinates:
            raise ValueError("Give the coordinates that the model was fitted with, if any.")
        if sample.classes is not None and len(sample.classes) > 2:
            raise ValueError(
                f"y has {len(sample.classes)} classes, but this fit has two. For "
                "model.estimators_[k], give labels that say whether y is model.classes_[k], and "
                "keep the missing ones missing."
            )
        screened = self._screened(sample)
        problem = self._problem_on(screened.sample, self.cost)
        return rule.prepare(problem, self.standardize), screened

    def _sample(self, X: Any, y: Any, coordinates: Any, weights: Any, *, reset: bool) -> Sample:
        loss = self._checked_loss()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. Give y "
                "one entry per row, with NaN for the unlabeled rows."
            )
        if getattr(y, "shape", ())[1:] == (1,):
            column_or_1d(np.empty(y.shape), warn=True)  # For scikit-learn's usual warning.
        return checked_sample(
            self,
            X,
            y,
            classification=loss.classification,
            coordinates=coordinates,
            sample_weight=weights,
            # The weights of an earlier fit include those of its classes.
            class_weight=getattr(self, "class_weight", None) if reset else None,
            reset=reset,
        )

    def _screened(self, sample: Sample) -> Screened:
        screens = check_flag("screen", self.screen)
        return screen_pool(sample) if screens else Screened(sample, np.arange(0), None)

    def _problem_on(self, sample: Sample, cost: Any) -> Problem:
        shared = ("support", "fit_intercept", "tol", "max_iter", "n_jobs")
        options = {name: getattr(self, name) for name in shared}
        return problem_on(sample, self._checked_loss(), cost=cost, **options)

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

    def summary(self) -> Summary:
        """Return what was fitted, the strongest coefficients, notes and the settings, as text."""
        check_is_fitted(self, "coef_")
        return summarize(self, Wording())


def _weights_by_row(sample: Sample) -> np.ndarray | None:
    """Return the weights that would give this sample of the user's rows again, if it needs any."""
    if sample.counts is None and sample.origin is None:
        return None
    weights = np.zeros(len(sample.user_is_labeled))
    weights[sample.user_rows] = 1.0 if sample.counts is None else sample.counts
    return weights


def _deviations(sample: Sample) -> np.ndarray:
    """Return each feature's standard deviation over all rows, without a copy of them."""
    X, counts = sample.X, sample.counts
    if counts is None:
        mean, square = np.ones(len(X)) @ X / len(X), np.einsum("ij,ij->j", X, X) / len(X)
        if (mean**2 <= 0.999 * square).all():  # Else the difference would cancel.
            return np.sqrt(square - mean**2)
    return np.sqrt(np.average(centered(X, counts)[0] ** 2, axis=0, weights=counts))


@documented
@with_text(estimator=_ESTIMATOR, attributes=_ATTRIBUTES)
class SSLDRORegressor(RegressorMixin, _RobustLinearModel):
    """Linear regression that is robust to moves of the labeled rows onto unlabeled ones.

    {estimator}

    {attributes}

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
        return predicted_means(self._linear_prediction(X), self._fitted.loss.link)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² on the labeled rows."""
        return self._score(r2_score, X, y, sample_weight)


@documented
@with_text(estimator=_ESTIMATOR, attributes=_ATTRIBUTES)
class SSLDROClassifier(LinearClassifier, _RobustLinearModel):
    """Logistic regression that is robust to moves of labeled rows onto unlabeled ones.

    Each of K ≥ 3 classes is fitted against the rest. ``coef_`` then has shape (K, d), and gives the
    scores of a softmax. The other attributes of a fit have an entry for each class, as ``radius``,
    ``ridge`` and ``cost`` may.

    {estimator}
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows. "balanced" gives all classes the same total.
        Probabilities are then those of the reweighted classes.

    {attributes}
    classes_ : ndarray of shape (K,)
        The labels, sorted. Of two, the second is the positive class.
    estimators_ : list of SSLDROClassifier, only with three or more classes
        Each class's own fit, whose classes are False for the rest and True.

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

    def __init__(
        self,
        radius: float | str | RadiusResult | Sequence[Any] = "auto",
        *,
        ridge: float | str | Sequence[Any] | None = None,
        loss: str | Loss | None = None,
        cost: CostLike | Sequence[CostLike] = None,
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
        class_weight: Mapping[Any, float] | str | None = None,
    ) -> None:
        settings: dict[str, Any] = {"radius": radius, "ridge": ridge, "cost": cost}
        super().__init__(
            **settings,
            loss=loss,
            support=support,
            fit_intercept=fit_intercept,
            standardize=standardize,
            screen=screen,
            confidence_level=confidence_level,
            n_resamples=n_resamples,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        return tags

    def _fit(self, sample: Sample) -> None:
        classes = np.asarray(sample.classes)
        if len(classes) == 2:
            return super()._fit(sample)
        parts = [self._part(each) for each in settings_by_class(self.__dict__, len(classes))]
        rules = [part._rule() for part in parts]
        costs = [None if part.cost is None else as_cost(part.cost) for part in parts]
        fits = fit_parts(
            self._problem_on(sample, None), rules, costs, self.standardize, self._rng()
        )
        for part, (problem, choice) in zip(parts, fits, strict=True):
            part._store(problem, choice)
        self.classes_, self.estimators_, self._fitted = classes, parts, parts[0]._fitted
        for name in "coef_", "effects_", "intercept_", "radius_", "ridge_", "n_iter_":
            join = np.vstack if name in ("coef_", "effects_") else np.hstack
            setattr(self, name, join([getattr(part, name) for part in parts]))
        for name in "cost_", "solution_", "tuning_", "selection_":
            setattr(self, name, tuple(getattr(part, name) for part in parts))
        if hasattr(self, "predict_proba"):
            self._to_softmax(sample)

    def _to_softmax(self, sample: Sample) -> None:
        """Turn the parts' log-odds against the rest into the scores of one multinomial model."""
        scaling = 1 - class_shares(sample)
        log_odds = sample.X[sample.labeled] @ self.coef_.T + self.intercept_
        self.coef_, self.effects_ = scaling[:, None] * np.array([self.coef_, self.effects_])
        if self.fit_intercept:
            self.intercept_ = scaling * self.intercept_ + softmax_intercepts(sample, log_odds)

    def _part(self, settings: dict[str, Any]) -> Self:
        """Return a classifier with these settings that shares the columns, rows and weights."""
        part = copy(self)
        part.__dict__.update(settings, class_weight=None)
        return part

    def _store(self, problem: Problem, choice: Choice) -> None:
        super()._store(problem, choice)
        self.coef_, self.effects_ = self.coef_[None], self.effects_[None]
        self.intercept_ = np.array([self.intercept_])
        self.classes_ = np.asarray(problem.sample.classes)

    def _rule(self) -> Rule:
        if hasattr(self, "estimators_"):
            raise ValueError(
                f"This model has a fit for each of {len(self.classes_)} classes. Take one of them, "
                "model.estimators_[k], with labels that say whether y is model.classes_[k]."
            )
        return super()._rule()

    @available_if(lambda self: self.loss in (None, "logistic", LogisticLoss()))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of ``classes_``, in shape (rows, classes)."""
        return super().predict_proba(X)
