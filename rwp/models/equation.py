"""Check by simulation that a model's coefficients solve its estimating equation.

If they do not, the profile at them never falls to 0, and every rate or radius taken from it is
wrong.
"""

import numpy as np

from rwp._solvers.newton import best_constant, fit_weighted
from rwp.data.units import whiten
from rwp.losses import Loss, as_loss
from rwp.models.base import DataModel
from rwp.models.empirical import EmpiricalModel

# Together these catch an error in coef of 0.3 standard errors of the sample under study.
_ROWS_PER_LABEL, _MOST_STANDARD_ERRORS = 400, 6.0
_LEAST_ROWS, _MOST_ENTRIES = 20_000, 10_000_000


def check_equation(
    model: DataModel, n_labeled: int, n_rows: int, *, fit_intercept: bool | None = None
) -> bool:
    """Refuse a model for which E[x · residual] is plainly not 0 at ``coef``.

    Parameters
    ----------
    model : DataModel
    n_labeled, n_rows : int
        The largest sample under study. It sets how small an error matters, and the model is
        never asked for more rows at once.
    fit_intercept : bool, optional
        Whether the residual has a fitted intercept. By default it has one if the model has a
        non-zero attribute ``intercept``, or meets the equation only with one.

    Returns
    -------
    bool
        Whether the profile needs a free intercept.
    """
    if isinstance(model, EmpiricalModel):  # Its coefficients were fitted, so they do.
        if model.fit_intercept and fit_intercept is False:
            raise ValueError(
                "The table's coefficients were fitted with an intercept, and none is fitted here. "
                "Give both the same fit_intercept."
            )
        return model.fit_intercept
    loss, coef = as_loss(model.loss), np.array(model.coef)
    X, y = _draw(model, n_labeled, n_rows)
    y = 2 * y - 1 if loss.classification else y
    if fit_intercept is None and getattr(model, "intercept", None):
        fit_intercept = True
    if not fit_intercept and _holds(loss, X, y, coef, intercept=False):
        return False
    if not _holds(loss, X, y, coef, intercept=True):
        design = whiten(X, intercept=fit_intercept is not False)
        start = np.zeros(design.Z.shape[1])
        fit = fit_weighted(loss, design.Z, y, np.full(len(y), 1 / len(y)), start, tol=1e-10)
        best, constant = design.to_user(fit.theta)
        raise ValueError(
            f"The model's coef, {_listed(coef)}, does not solve its equation E[x · residual] = 0 "
            f"under the {model.loss} loss. On {len(y):,} of its rows the best fit is "
            + _listed(best)
            + f", with intercept {constant:.4g}" * design.has_intercept
            + ". Correct coef or the sampler."
        )
    if fit_intercept is False:
        raise ValueError(
            "The model's coef solves its equation only with an intercept, of about "
            f"{best_constant(loss, y, X @ coef):.4g}, and none is fitted here. Fit one, or take it "
            "out of the model."
        )
    return True


def _draw(model: DataModel, n_labeled: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    total = min(max(_ROWS_PER_LABEL * n_labeled, _LEAST_ROWS), _MOST_ENTRIES // model.n_features)
    # A seed of its own makes the verdict repeatable, and leaves the caller's stream alone.
    size, rng = min(n_rows, total), np.random.default_rng(0)
    X, y = zip(*(model.draw(size, rng) for _ in range(total // size)), strict=True)
    return np.concatenate(X), np.concatenate(y)


def _holds(loss: Loss, X: np.ndarray, y: np.ndarray, coef: np.ndarray, *, intercept: bool) -> bool:
    """Return whether each whitened equation's mean is within chance of 0."""
    f, Z = X @ coef, whiten(X, intercept=intercept).Z
    if intercept:
        f = f + best_constant(loss, y, f)
        # As in the profile, this centring takes out the intercept's own error.
        weights = loss.curvature(y, f) + 1e-300
        Z = Z[:, :-1] - weights @ Z[:, :-1] / weights.sum()
    terms = Z * loss.residual(y, f)[:, None]
    chance = _MOST_STANDARD_ERRORS * terms.std(axis=0) / np.sqrt(len(y))
    rounding = 1e-12 * np.abs(y).mean()
    return bool((np.abs(terms.mean(axis=0)) <= chance + rounding).all())


def _listed(values: np.ndarray) -> str:
    return "[" + ", ".join(f"{value:.4g}" for value in values[:8]) + ", …" * (len(values) > 8) + "]"
