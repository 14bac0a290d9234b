"""The three methods that the paper compares itself with, each tuned by cross-validation.

As everywhere, ``X`` has all rows, and a missing ``y`` marks an unlabeled one.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedKFold
from sklearn.semi_supervised import SelfTrainingClassifier

from rwp._checks import check_count, check_fraction, check_nonnegative
from rwp._docs import documented
from rwp.data.sample import as_sample
from rwp.data.units import standardize
from rwp.estimators.base import LinearClassifier, checked_features
from rwp.io.links import class_probabilities
from rwp.losses import LogisticLoss

# Candidate penalties, as shares of the least penalty that makes every coefficient 0.
PENALTY_SHARES = np.geomspace(1, 1e-3, 13)
_LOSS = LogisticLoss()


def _fit_l1(X: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """Minimise mean loss + penalty · ‖coef‖₁. Return the coefficients, then the intercept."""
    return _descend(X, y, X[:0], penalty, 0.0, np.zeros(X.shape[1] + 1), precision=1e-4)


def _descend(
    X: np.ndarray,
    y: np.ndarray,
    pool: np.ndarray,
    penalty: float,
    weight: float,
    start: np.ndarray,
    precision: float = 1e-2,
) -> np.ndarray:
    """Descend from ``start`` on mean loss + penalty · ‖coef‖₁ + weight · mean pool entropy."""
    d = X.shape[1]
    weight /= max(len(pool), 1)

    # With coef = up − down and both non-negative, the penalty is linear.
    def objective(parts: np.ndarray) -> tuple[float, np.ndarray]:
        coef = parts[:d] - parts[d:-1]
        f, g = X @ coef + parts[-1], pool @ coef + parts[-1]
        odds = np.exp(-np.abs(g))
        minority = odds / (1 + odds)
        entropy = np.log1p(odds).sum() + np.abs(g) @ minority
        value = _LOSS.value(y, f).mean() + penalty * parts[:-1].sum() + weight * entropy
        on_f, on_g = _LOSS.derivative(y, f) / len(y), -weight * g * minority * (1 - minority)
        slope = on_f @ X + on_g @ pool
        return value, np.concatenate([penalty + slope, penalty - slope, [on_f.sum() + on_g.sum()]])

    first = np.concatenate([np.maximum(start[:-1], 0), np.maximum(-start[:-1], 0), start[-1:]])
    bounds = [(0, None)] * (2 * d) + [(None, None)]
    options = {"ftol": precision**4, "gtol": precision * penalty}
    parts = minimize(
        objective, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    return np.append(parts[:d] - parts[d:-1], parts[-1])


def _predictions(X: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return X @ theta[:-1] + theta[-1]


class _Refitter(ClassifierMixin, BaseEstimator):
    """L1 logistic regression that starts each fit from the last."""

    def __init__(self, penalty: float, start: np.ndarray) -> None:
        self.penalty, self.start = penalty, start

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        start = getattr(self, "theta_", self.start)
        self.theta_: np.ndarray = _descend(X, 2.0 * y - 1, X[:0], self.penalty, 0.0, start)
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return class_probabilities(_predictions(X, self.theta_))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (_predictions(X, self.theta_) > 0).astype(int)


class _Baseline(LinearClassifier):
    """An L1 logistic fit to the labeled rows, which a subclass may then adjust with the pool."""

    penalty: float | None
    cv: int
    _setting_name: ClassVar[str | None] = None

    def _settings(self) -> tuple[float, ...]:
        """Return the candidates for the parameter that says how the pool is used."""
        return (0.0,)

    def _adjust(
        self,
        X: np.ndarray,
        y: np.ndarray,
        pool: np.ndarray,
        penalty: float,
        setting: float,
        start: np.ndarray,
    ) -> np.ndarray:
        """Return the model that the pool makes of the supervised fit ``start``."""
        return start

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to all rows of ``X``. A missing ``y`` marks an unlabeled one."""
        features = checked_features(self, X, reset=True)
        sample = as_sample(features, y, classification=True)
        features, mean, scale = standardize(sample.X)
        own, pool = features[sample.labeled], np.delete(features, sample.labeled, axis=0)
        penalty, setting = self._tune(own, sample.y, pool)
        theta = self._adjust(own, sample.y, pool, penalty, setting, _fit_l1(own, sample.y, penalty))
        self.penalty_, self.classes_ = penalty, np.asarray(sample.classes)
        if self._setting_name:
            setattr(self, self._setting_name, setting)
        self.coef_ = (theta[:-1] / scale)[None]
        self.intercept_ = theta[-1] - self.coef_ @ mean
        return self

    def _tune(self, X: np.ndarray, y: np.ndarray, pool: np.ndarray) -> tuple[float, float]:
        """Choose the penalty without the pool, then the setting, then the penalty again."""
        settings = self._settings()
        penalty = None if self.penalty is None else check_nonnegative("penalty", self.penalty)
        if penalty == 0:
            raise ValueError("penalty must be positive, or None to choose it; got 0.")
        if penalty is not None and len(settings) == 1:
            return penalty, settings[0]
        folds = self._folds(y)

        @cache
        def supervised(penalty: float) -> list[np.ndarray]:
            return [_fit_l1(X[train], y[train], penalty) for train, _ in folds]

        def held_out(models: Iterable[np.ndarray]) -> float:
            return sum(
                _LOSS.value(y[test], _predictions(X[test], theta)).sum()
                for (_, test), theta in zip(folds, models, strict=True)
            )

        @cache
        def with_pool(penalty: float, setting: float) -> float:
            return held_out(
                self._adjust(X[train], y[train], pool, penalty, setting, start)
                for (train, _), start in zip(folds, supervised(penalty), strict=True)
            )

        nearby = [penalty]
        if penalty is None:
            top = np.abs((y - y.mean()) @ X).max() / (2 * len(y)) or 1.0
            penalty = min(top * PENALTY_SHARES, key=lambda value: held_out(supervised(value)))
            nearby = [penalty, 2 * penalty, penalty / 2] if self._setting_name else [penalty]
        setting = min(settings, key=lambda value: with_pool(penalty, value))
        chosen: Any = min(nearby, key=lambda value: with_pool(value, setting))
        return float(chosen), setting

    def _folds(self, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        if check_count("cv", self.cv) < 2:
            raise ValueError(f"cv must be at least 2 folds; got {self.cv}.")
        rarer = int(min((y > 0).sum(), (y < 0).sum()))
        if rarer < 2:
            raise ValueError(
                "One class has a single labeled row, too few for cross-validation. Label more "
                "rows (see `rwp plan` or rwp.forecast_radius), or give every parameter a value."
            )
        return list(StratifiedKFold(min(self.cv, rarer)).split(y, y))


@documented
class L1LogisticClassifier(_Baseline):
    """The paper's LRL1: minimise mean logistic loss + penalty · ‖coef‖₁ on the labeled rows.

    The pool serves only to standardise the features.

    Parameters
    ----------
    {penalty, cv}

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    coef_ : ndarray of shape (1, d)
        In the original units.
    intercept_ : ndarray of shape (1,)
    penalty_ : float

    References
    ----------
    {paper}

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [3.0], [4.0], [2.5]], ["no", "no", "yes", "yes", None]
    >>> L1LogisticClassifier().fit(X, y).predict([[0.5], [3.5]]).tolist()
    ['no', 'yes']
    """

    def __init__(self, penalty: float | None = None, *, cv: int = 5) -> None:
        self.penalty, self.cv = penalty, cv


@documented
class EntropyL1Classifier(_Baseline):
    """The paper's ERLRL1: L1 logistic regression with entropy regularisation on the pool.

    Minimises mean loss + penalty · ‖coef‖₁ + entropy_weight · the mean entropy of the pool's
    predictions. That is not convex: descent finds a local minimum from the supervised fit.

    Parameters
    ----------
    {penalty}
        That value is then tried again, halved and doubled, with the pool in use.
    entropy_weight : float, optional
        By default, the best of 0.03, 0.1, 0.3 and 1 by held-out log-loss: ``entropy_weight_``.
    {cv}

    References
    ----------
    {paper}

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [3.0], [4.0], [2.5]], [0, 0, 1, 1, None]
    >>> EntropyL1Classifier(0.02, entropy_weight=0.1).fit(X, y).score(X, y)
    1.0
    """

    _setting_name = "entropy_weight_"

    def __init__(
        self, penalty: float | None = None, *, entropy_weight: float | None = None, cv: int = 5
    ) -> None:
        self.penalty, self.entropy_weight, self.cv = penalty, entropy_weight, cv

    def _settings(self) -> tuple[float, ...]:
        if self.entropy_weight is None:
            return (0.03, 0.1, 0.3, 1.0)
        return (check_nonnegative("entropy_weight", self.entropy_weight),)

    def _adjust(
        self,
        X: np.ndarray,
        y: np.ndarray,
        pool: np.ndarray,
        penalty: float,
        setting: float,
        start: np.ndarray,
    ) -> np.ndarray:
        return _descend(X, y, pool, penalty, setting, start)


@documented
class SelfTrainingL1Classifier(_Baseline):
    """The paper's STLRL1: L1 logistic regression, refitted on its own confident predictions.

    scikit-learn's `SelfTrainingClassifier` labels the pool, in up to ten rounds. The penalty is
    set against the mean loss, so it does not fade as rows are added.

    Parameters
    ----------
    {penalty}
        That value is then tried again, halved and doubled, with the pool in use.
    threshold : float, optional
        The predicted probability above which a pool row gets a label. By default, the best of
        0.99, 0.9 and 0.75 by held-out log-loss: ``threshold_``.
    {cv}

    References
    ----------
    {paper}

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [3.0], [4.0], [2.5]], [0, 0, 1, 1, None]
    >>> SelfTrainingL1Classifier(0.02, threshold=0.9).fit(X, y).score(X, y)
    1.0
    """

    _setting_name = "threshold_"

    def __init__(
        self, penalty: float | None = None, *, threshold: float | None = None, cv: int = 5
    ) -> None:
        self.penalty, self.threshold, self.cv = penalty, threshold, cv

    def _settings(self) -> tuple[float, ...]:
        if self.threshold is None:
            return (0.99, 0.9, 0.75)
        return (check_fraction("threshold", self.threshold),)

    def _adjust(
        self,
        X: np.ndarray,
        y: np.ndarray,
        pool: np.ndarray,
        penalty: float,
        setting: float,
        start: np.ndarray,
    ) -> np.ndarray:
        if not len(pool):
            return start
        labels = np.concatenate([y > 0, np.full(len(pool), -1)])
        trainer = SelfTrainingClassifier(_Refitter(penalty, start), threshold=setting)
        return trainer.fit(np.vstack([X, pool]), labels).estimator_.theta_
