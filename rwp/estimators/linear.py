"""Robust linear regression and classification with unlabeled rows."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from rwp.problems.fit import solve
from rwp.problems.report import Summary
from rwp.radius.results import RadiusResult
from rwp.radius.selection import select_radius
from rwp.solvers.working_set import MAX_ITER, TOL
from rwp.transport.costs import CostLike
from rwp.transport.sample import as_sample, split_labels
from rwp.transport.units import standardize


class _RobustLinearModel(BaseEstimator):
    _loss: str

    def __init__(
        self,
        radius: float | str = "rwp",
        *,
        ridge: float = 0.0,
        cost: CostLike = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        confidence_level: float = 0.95,
        n_resamples: int = 999,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.ridge = ridge
        self.cost = cost
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.confidence_level = confidence_level
        self.n_resamples = n_resamples
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to all rows of ``X``. A missing ``y`` marks an unlabeled one."""
        features = validate_data(self, X, dtype=float, order="C", ensure_all_finite=False)
        sample = as_sample(features, y, classification=isinstance(self, ClassifierMixin))
        targets = np.full(len(features), np.nan)
        targets[sample.labeled] = sample.y
        mean, scale = np.zeros(features.shape[1]), np.ones(features.shape[1])
        if self.standardize:
            features, mean, scale = standardize(features, center=self.fit_intercept)
        problem: dict[str, Any] = {
            "loss": self._loss,
            "cost": self.cost,
            "fit_intercept": self.fit_intercept,
            "n_jobs": self.n_jobs,
        }
        selection = self._select_radius(features, targets, problem)
        radius: Any = self.radius if selection is None else selection.radius
        self.solution_ = solve(
            features,
            targets,
            radius,
            ridge=self.ridge,
            tol=self.tol,
            max_iter=self.max_iter,
            **problem,
        )
        self.selection_, self.radius_ = selection, self.solution_.radius
        self.n_iter_ = self.solution_.n_iter
        coef = self.solution_.coef / scale
        self._store(coef, self.solution_.intercept - float(mean @ coef), sample.classes)
        return self

    def _select_radius(
        self, X: np.ndarray, y: np.ndarray, problem: dict[str, Any]
    ) -> RadiusResult | None:
        if not isinstance(self.radius, str):
            return None
        if self.radius != "rwp":
            raise ValueError(f'radius must be a non-negative number or "rwp"; got {self.radius!r}.')
        rng: Any = self.random_state
        if isinstance(rng, np.random.RandomState):
            rng = rng.randint(2**31 - 1)
        selection = select_radius(
            X,
            y,
            confidence_level=self.confidence_level,
            n_resamples=self.n_resamples,
            rng=rng,
            **problem,
        )
        if selection.radius >= selection.null_radius and selection.notes:
            warnings.warn(selection.notes[-1], UserWarning, stacklevel=3)
        return selection

    def _store(self, coef: np.ndarray, intercept: float, classes: np.ndarray | None) -> None:
        self.coef_: np.ndarray = coef
        self.intercept_: Any = intercept

    def _linear_prediction(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "coef_")
        return (
            validate_data(self, X, dtype=float, order="C", reset=False) @ self.coef_.ravel()
            + self.intercept_
        )

    def _score(self, metric: Any, X: ArrayLike, y: ArrayLike, weight: ArrayLike | None) -> float:
        check_consistent_length(X, y, weight)
        present, labels = split_labels(y)
        if not present.any():
            raise ValueError("There are no labeled rows to score. Give y at least one label.")
        weight = None if weight is None else np.asarray(weight)[present]
        return float(metric(labels, self.predict(X)[present], sample_weight=weight))

    def summary(self) -> Summary:
        """Return the radius, the certificate and the coefficients, in the user's units, as text."""
        check_is_fitted(self, "coef_")
        units = (
            "The radius and the ridge apply to features standardised over all rows. The "
            "coefficients are in the original units."
        )
        fit = replace(
            self.solution_,
            coef=self.coef_.ravel(),
            intercept=float(np.ravel(self.intercept_)[0]),
            notes=self.solution_.notes + (units,) * bool(self.standardize),
        ).summary(getattr(self, "feature_names_in_", None))
        return fit if self.selection_ is None else self.selection_.summary().then(fit)


class SSLDRORegressor(RegressorMixin, _RobustLinearModel):
    """Linear regression that is robust to moves of the labeled rows onto unlabeled ones.

    Parameters
    ----------
    radius : float or "rwp"
        The transport budget, or "rwp" for the δ* of `select_radius`.
    standardize : bool
        Whether to standardise the features over all rows. The radius and the ridge then apply
        to the standardised features. ``coef_`` is always in the original units.
    ridge, cost, fit_intercept, tol, max_iter, n_jobs
        As in `solve`.
    confidence_level, n_resamples, random_state
        As in `select_radius`, whose ``rng`` is ``random_state``.

    Attributes
    ----------
    coef_ : ndarray of shape (d,)
    intercept_ : float
    radius_ : float
    selection_ : RadiusResult, or None if the radius was given
    solution_ : FitResult
        The certificate and the worst-case plan, for the features as they were fitted.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [0.5], [1.5]], [0.0, 1.0, 2.0, None, None]
    >>> SSLDRORegressor(radius=0.01).fit(X, y).predict([[1.0]]).round(1).tolist()
    [1.0]
    """

    _loss = "squared"

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted targets."""
        return self._linear_prediction(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² on the labeled rows."""
        return self._score(r2_score, X, y, sample_weight)


class SSLDROClassifier(ClassifierMixin, _RobustLinearModel):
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

    _loss = "logistic"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _store(self, coef: np.ndarray, intercept: float, classes: np.ndarray | None) -> None:
        self.coef_, self.intercept_ = coef[None], np.array([intercept])
        self.classes_ = np.asarray(classes)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the log-odds of the positive class."""
        return self._linear_prediction(X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each of ``classes_``, in shape (rows, 2)."""
        return expit(np.outer(self.decision_function(X), [-1.0, 1.0]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the likelier class."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the labeled rows."""
        return self._score(accuracy_score, X, y, sample_weight)
