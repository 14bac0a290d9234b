"""scikit-learn's models as peers to compare with, spelled for whichever version is installed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegressionCV, PoissonRegressor, RidgeCV

from rwp.losses import LOSSES

_PENALTIES = np.logspace(-2, 4, 13)
_FOLDS = 5


def tuned_logistic(penalties: ArrayLike, **options: object) -> LogisticRegressionCV:
    """Return an L2 logistic regression that picks its penalty, 1/C, by held-out log-loss."""
    known = LogisticRegressionCV().get_params()
    strongest_first = np.sort(penalties)[::-1]
    # Version 1.10 replaced Cs. Versions 1.8 and 1.9 warn unless two coming defaults are stated.
    if "alphas" in known:
        options["alphas"] = strongest_first
    else:
        options["Cs"] = 1 / strongest_first
        if "use_legacy_attributes" in known:
            options |= {"use_legacy_attributes": False, "l1_ratios": (0.0,)}
    return LogisticRegressionCV(scoring="neg_log_loss", **options)


def fit_tuned_ridge(Z: np.ndarray, y: np.ndarray, weights: np.ndarray, rng: int, kind: str) -> Any:
    """Fit an L2-penalised linear model, with the penalty of least held-out loss.

    ``Z`` is standardised, and ``kind`` is "linear", "logistic" or "poisson".
    """
    weights, shuffled = weights / weights.mean(), np.random.default_rng(rng).permutation(len(y))
    if kind == "linear":
        return RidgeCV(alphas=_PENALTIES).fit(Z, y, sample_weight=weights)
    # Zeros are a stratum, since a Poisson model cannot be fitted to them alone.
    folds = _folds_with_every_stratum(y if kind == "logistic" else y > 0, shuffled)
    if kind == "logistic":
        model = tuned_logistic(_PENALTIES, cv=folds, max_iter=1000)
        return model.fit(Z, y, sample_weight=weights)
    # The deviance's curvature is the mean count, and scikit-learn penalises its mean over rows.
    alphas = _PENALTIES[::-1] * np.average(y, weights=weights) / len(y)
    model = PoissonRegressor(solver="newton-cholesky", warm_start=True)
    losses = np.zeros(len(alphas))
    for train, test in folds:
        for k, alpha in enumerate(alphas):
            model.set_params(alpha=alpha).fit(Z[train], y[train], sample_weight=weights[train])
            f = Z[test] @ model.coef_ + model.intercept_
            losses[k] += weights[test] @ LOSSES["poisson"].value(y[test], f)
    model.set_params(alpha=alphas[losses.argmin()], warm_start=False)
    return model.fit(Z, y, sample_weight=weights)


def _folds_with_every_stratum(
    strata: np.ndarray, order: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return folds whose two sides each have every stratum, as scikit-learn's scorers need.

    The rows of a small stratum are tested in turn. A lone one is on both sides.
    """
    members = [order[strata[order] == stratum] for stratum in np.unique(strata)]
    folds = []
    for k in range(_FOLDS):
        tested = [rows[k % len(rows) :: _FOLDS] for rows in members]
        held_out = [part for part, rows in zip(tested, members, strict=True) if len(rows) > 1]
        train = np.setdiff1d(order, np.concatenate([order[:0], *held_out]))
        folds.append((train, np.concatenate(tested)))
    return folds
