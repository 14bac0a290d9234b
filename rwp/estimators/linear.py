"""Robust linear regression and classification with unlabeled rows."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from rwp.errors import NullRadiusWarning
from rwp.estimators.auto import tune_by_reference
from rwp.estimators.base import LinearClassifier, LinearModel, checked_sample
from rwp.estimators.given_radius import check_same_problem, in_units_of
from rwp.estimators.screening import on_all_rows
from rwp.estimators.tuning import MakeProblem, Tuning
from rwp.estimators.validation import tune_by_validation
from rwp.free.forms import cost_for, is_free
from rwp.path import fit_problem
from rwp._report import Summary
from rwp.results import FitResult
from rwp.radius.results import RadiusResult
from rwp.radius.selection import select_radius
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp._checks import check_count, check_flag, check_fraction, check_nonnegative
from rwp.costs import CostLike
from rwp.losses import LogisticLoss, Loss, SquaredLoss, as_loss
from rwp.data.sample import Sample
from rwp.data.screening import screen_pool
from rwp.data.units import standardize

RADIUS_RULES = ("auto", "cv", "rwp")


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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to all rows of ``X``. A missing ``y`` marks an unlabeled one."""
        loss, (radius, ridge) = self._checked_loss(), self._checked_settings()
        make_problem = partial(
            fit_problem,
            loss=loss,
            support=self.support,
            fit_intercept=self.fit_intercept,
            tol=check_fraction("tol", self.tol),
            max_iter=check_count("max_iter", self.max_iter),
            n_jobs=self.n_jobs,
        )
        sample = self._checked_sample(X, y)
        ignored = np.arange(0)
        if check_flag("screen", self.screen):
            sample, ignored, warning = screen_pool(sample)
            if warning:
                warnings.warn(f"{warning} To keep such rows, pass screen=False.", stacklevel=2)
        mean, scale = np.zeros(sample.X.shape[1]), np.ones(sample.X.shape[1])
        selection = self.radius if isinstance(self.radius, RadiusResult) else None
        if selection is not None:
            features, mean, scale = in_units_of(selection, sample, self.fit_intercept)
            sample = replace(sample, X=features)
        elif self.standardize:
            features, mean, scale = standardize(sample.X, center=self.fit_intercept)
            sample = replace(sample, X=features)
        tuned = None
        if self.radius == "rwp":
            if ridge is None:  # Each depends on the other, so the ridge is chosen at the plain δ*.
                plain = self._select_radius(sample, loss, 0.0).radius
                tuned = self._tune(sample, make_problem, loss, plain, None)[1]
                ridge = tuned.ridge
            selection = self._select_radius(sample, loss, ridge)
            radius = selection.radius
        if selection is not None and selection.radius >= selection.null_radius:
            warnings.warn(selection.notes[-1], NullRadiusWarning, stacklevel=2)
        self.solution_, tuning = self._tune(sample, make_problem, loss, radius, ridge)
        tuning = tuning if tuned is None else replace(tuned, radius=tuning.radius, curve=None)
        if len(ignored):
            self.solution_ = on_all_rows(self.solution_, ignored)
        self.selection_, self.tuning_, self.ignored_rows_ = selection, tuning, ignored
        self.radius_, self.ridge_, self.cost_ = tuning.radius, tuning.ridge, tuning.cost
        self.n_iter_ = self.solution_.n_iter
        coef = self.solution_.coef / scale
        self._store(coef, self.solution_.intercept - float(mean @ coef), sample.classes)
        return self

    def _checked_loss(self) -> Loss:
        loss = self._usual_loss if self.loss is None else as_loss(self.loss)
        if loss.classification != self._usual_loss.classification:
            other = "SSLDROClassifier" if loss.classification else "SSLDRORegressor"
            raise ValueError(
                f"loss={self.loss!r} does not suit {type(self).__name__}. Use {other}."
            )
        return loss

    def _checked_settings(self) -> tuple[float | None, float | None]:
        """Return the radius and the ridge, or None for one that is to be chosen."""
        if isinstance(given := self.radius, RadiusResult):
            settings = {name: getattr(self, name) for name in ("cost", "support", "ridge")}
            check_same_problem(
                given, loss=self._checked_loss(), fit_intercept=self.fit_intercept, **settings
            )
            return given.radius, given.ridge
        radius = _number_unless("radius", self.radius, RADIUS_RULES, finite=False)
        if self.ridge is None:
            return radius, None if self.radius == "auto" and not is_free(self.support) else 0.0
        return radius, _number_unless("ridge", self.ridge, ("auto",), finite=True)

    def _checked_sample(self, X: ArrayLike, y: Any) -> Sample:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. Give y "
                "one entry per row, with NaN for the unlabeled rows."
            )
        if getattr(y, "shape", ())[1:] == (1,):
            column_or_1d(np.empty(y.shape), warn=True)  # For scikit-learn's usual warning.
        return checked_sample(self, X, y, classification=self._usual_loss.classification)

    def _tune(
        self,
        sample: Sample,
        make_problem: MakeProblem,
        loss: Loss,
        radius: float | None,
        ridge: float | None,
    ) -> tuple[FitResult, Tuning]:
        given = self.radius.cost if isinstance(self.radius, RadiusResult) else self.cost
        cost = cost_for(self.support, loss, given)
        if radius is not None and ridge is not None:
            fit = make_problem(sample, cost).solve(radius, ridge)
            return fit, Tuning(radius=radius, ridge=ridge, cost=cost)
        # The reference predicts a mean or a probability, which other losses do not aim at.
        if is_free(self.support) or self.radius == "cv" or loss != self._usual_loss:
            return tune_by_validation(
                sample, make_problem, cost, radius=radius, ridge=ridge, rng=self._rng()
            )
        return tune_by_reference(
            sample,
            make_problem,
            None if self.cost is None else cost,
            radius=radius,
            ridge=ridge,
            intercept=self.fit_intercept,
        )

    def _rng(self) -> np.random.Generator:
        seed: Any = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        return np.random.default_rng(seed)

    def _select_radius(self, sample: Sample, loss: Loss, ridge: float) -> RadiusResult:
        return select_radius(
            sample.X,
            sample.targets(),
            loss=loss,
            cost=self.cost,
            support=self.support,
            fit_intercept=self.fit_intercept,
            ridge=ridge,
            confidence_level=self.confidence_level,
            n_resamples=self.n_resamples,
            rng=self._rng(),
            tol=self.tol,
            max_iter=self.max_iter,
            n_jobs=self.n_jobs,
        )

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


def _number_unless(name: str, value: Any, rules: tuple[str, ...], finite: bool) -> float | None:
    if not isinstance(value, str):
        return check_nonnegative(name, value, finite=finite)
    if value not in rules:
        choices = ", ".join(map(repr, rules))
        raise ValueError(f"{name} must be a non-negative number or {choices}; got {value!r}.")
    return None


class SSLDRORegressor(RegressorMixin, _RobustLinearModel):
    """Linear regression that is robust to moves of the labeled rows onto unlabeled ones.

    ``X`` may be an array, a sparse matrix, or a frame of pandas or Polars with text, dates and
    gaps. A frame's columns are matched by name in prediction.

    Parameters
    ----------
    radius : float, "auto", "cv", "rwp" or RadiusResult
        The transport budget. "auto" chooses it for prediction, together with the ridge and the
        cost unless those are given. "cv" cross-validates it along `radius_path`. "rwp" is the
        δ* of `select_radius`. A result of that function brings its own units, cost and ridge, in
        place of ``standardize``.
    ridge : float or "auto", optional
        The weight of ‖coef‖² / 2. By default it is "auto" if the radius is, and otherwise 0.
    loss : str or Loss, optional
        As in `solve`. With any but the default, squared or logistic, "auto" cross-validates.
    cost : str, Cost or callable, optional
        As in `solve`. By default it is learned if the radius is "auto", and else "sqeuclidean".
    support : {"pool", "free"}
        "free" is supervised DRO, as in `solve`. There "auto" cross-validates the radius, and the
        ridge is 0 by default.
    standardize : bool
        Whether to standardise the features over all rows. The radius and the ridge then apply
        to the standardised features. ``coef_`` is always in the original units.
    screen : bool
        Whether to leave out, with a warning, unlabeled rows with a value far beyond all others.
    fit_intercept, tol, max_iter, n_jobs
        As in `solve`.
    confidence_level, n_resamples, random_state
        As in `select_radius`, whose ``rng`` is ``random_state``. It also shuffles the folds.

    Attributes
    ----------
    coef_ : ndarray of shape (d,)
        One for each of ``schema_.names``.
    intercept_ : float
    schema_ : Schema
        How the columns of ``X`` become features.
    notes_ : tuple of str
        What was filled in, converted, pooled or left out.
    radius_, ridge_ : float
    cost_ : Cost
        These three state the problem that was solved. Passing them back gives the same model.
    tuning_ : Tuning
        How they were chosen, with the validation curve if there is one.
    selection_ : RadiusResult, or None unless the radius is δ*
    ignored_rows_ : ndarray
        Unlabeled rows that ``screen`` left out.
    solution_ : FitResult
        The certificate and the worst-case plan, for the features as they were fitted.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [0.5], [1.5]], [0.0, 1.0, 2.0, None, None]
    >>> SSLDRORegressor(radius=0.01).fit(X, y).predict([[1.0]]).round(1).tolist()
    [1.0]
    """

    _usual_loss = SquaredLoss()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted targets."""
        return self._linear_prediction(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² on the labeled rows."""
        return self._score(r2_score, X, y, sample_weight)


class SSLDROClassifier(LinearClassifier, _RobustLinearModel):
    """Binary logistic regression that is robust to moves of labeled rows onto unlabeled ones.

    Parameters and attributes are those of `SSLDRORegressor`, but for these.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is the positive class.
    coef_ : ndarray of shape (1, d)
    intercept_ : ndarray of shape (1,)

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
