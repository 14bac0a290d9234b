"""The supervised profile: labeled rows may move anywhere in R^d."""

import numpy as np

from rwp.free.forms import FreeForm, free_form
from rwp.free.moments import project_moments
from rwp.free.results import FreeProfileResult
from rwp.costs import CostLike, as_cost
from rwp.losses import Loss, SquaredLoss
from rwp.data.sample import Sample
from rwp.data.units import centered


def free_profile(
    sample: Sample,
    loss: Loss,
    cost: CostLike,
    coef: np.ndarray,
    intercept: float | str | None,
    ridge: float,
    *,
    tol: float,
    max_iter: int,
) -> FreeProfileResult:
    """Compute the profile of `wasserstein_profile` for ``support="free"``, from checked input."""
    form = _profile_form(loss, cost, sample.X)
    X, y, n = sample.X[sample.labeled], sample.y, sample.n_labeled
    mean, constant = np.zeros(len(coef)), 0.0
    if intercept is not None:
        (X, mean), (deviations, level) = centered(X), centered(y[:, None])
        y, constant = deviations[:, 0], float(level[0] - mean @ coef)
    residual, local = y - X @ coef, form.inverse @ coef
    # The moves are combinations of the features and the residual, so d + 1 rows stand for all n.
    frame, rows = np.linalg.qr(np.column_stack([X @ form.root, residual]) / np.sqrt(n))
    T, E, target = rows[:, :-1], rows[None, :, -1], ridge / 2 * coef @ form.root
    found = project_moments(T, E, local[None], target[None], tol=tol, max_iter=max_iter)
    lower, upper = float(found.lower[0]), float(found.upper[0])
    direction = found.direction[0] @ form.inverse
    shifts = np.outer(frame @ found.along[0] * np.sqrt(n), direction)
    split = found.split[0] * direction
    across = found.across[0] @ form.inverse
    shifts += np.outer(residual - shifts @ coef, across)
    split -= (split @ coef) * across
    multiplier = form.root @ found.multiplier[0]

    if not (intercept is None or isinstance(intercept, str)):
        # The intercept's equation fixes the mean move, which the centred problem leaves at 0.
        miss, constant, steepness = constant - intercept, float(intercept), float(local @ local)
        if steepness == 0 and abs(miss) > 1e-14 * (abs(intercept) + np.abs(y).mean()):
            lower = upper = np.inf
            shifts, multiplier = 0 * shifts, np.append(0 * multiplier, -np.sign(miss))
        else:
            price = miss / steepness if steepness else 0.0
            common = price * local @ form.inverse
            lower, upper, shifts = lower + price * miss, upper + price * miss, shifts + common
            multiplier = np.append(multiplier, -2 * price - multiplier @ (mean + common))
    result = FreeProfileResult(
        value=lower,
        lower=lower,
        upper=upper,
        status="infeasible" if lower == np.inf else "optimal",
        allowed_gap=tol * lower,
        n_iter=found.n_iter,
        multiplier=multiplier,
        intercept=constant,
        shifts=shifts,
        split=split,
    )
    result.warn_unless_certified(tol)
    return result


def _profile_form(loss: Loss, cost: CostLike, X: np.ndarray) -> FreeForm:
    squares = isinstance(loss, SquaredLoss) and as_cost(cost).power == 2
    if squares and (form := free_form(loss, cost, X)).has_profile:
        return form
    raise ValueError(
        'With support="free", the profile has a known form only for the squared loss with the '
        'squared Euclidean or Mahalanobis cost. Use those, or support="pool". select_radius '
        "does not need the profile, and covers the other differentiable losses and norms."
    )
