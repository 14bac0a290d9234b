"""The supervised profile: labeled rows may move anywhere in R^d."""

import numpy as np

from rwp._solvers.newton import best_constant
from rwp.data.units import centered
from rwp.free.forms import FreeForm
from rwp.free.moments import project_moments
from rwp.free.results import FreeProfileResult
from rwp.losses import residual_factor
from rwp.problem import Intercept, Problem

# Far below the Monte Carlo error of any quantile of the draws.
_TOL = 1e-5


def free_profile(
    problem: Problem, form: FreeForm, coef: np.ndarray, intercept: Intercept, ridge: float
) -> FreeProfileResult:
    """Compute the profile, for a ``form`` that has one."""
    sample, tol, max_iter = problem.sample, problem.tol, problem.max_iter
    X, y, roots = sample.X[sample.labeled], sample.y, np.sqrt(sample.mass)
    mean, constant = np.zeros(len(coef)), 0.0
    if intercept is not None:
        X, mean = centered(X, sample.weights)
        deviations, level = centered(y[:, None], sample.weights)
        y, constant = deviations[:, 0], float(level[0] - mean @ coef)
    residual, local = y - X @ coef, form.inverse @ coef
    # The moves are combinations of the features and the residual, so d + 1 rows stand for all n.
    frame, rows = np.linalg.qr(np.column_stack([X @ form.root, residual]) * roots[:, None])
    T, E, target = rows[:, :-1], rows[None, :, -1], ridge / 2 * coef @ form.root
    found = project_moments(T, E, local[None], target[None], tol=tol, max_iter=max_iter)
    lower, upper = float(found.lower[0]), float(found.upper[0])
    direction = found.direction[0] @ form.inverse
    shifts = np.outer(frame @ found.along[0] / roots, direction)
    split = found.split[0] * direction
    across = found.across[0] @ form.inverse
    shifts += np.outer(residual - shifts @ coef, across)
    split -= (split @ coef) * across
    multiplier = form.root @ found.multiplier[0]

    if not (intercept is None or isinstance(intercept, str)):
        # The intercept's equation fixes the mean move, which the centred problem leaves at 0.
        miss, constant, steepness = constant - intercept, float(intercept), float(local @ local)
        if steepness == 0 and abs(miss) > 1e-14 * (abs(intercept) + sample.mass @ np.abs(y)):
            lower = upper = np.inf
            shifts, multiplier = 0 * shifts, np.append(0 * multiplier, -np.sign(miss))
        else:
            step = miss / steepness if steepness else 0.0
            common = step * local @ form.inverse
            lower, upper, shifts = lower + step * miss, upper + step * miss, shifts + common
            multiplier = np.append(multiplier, -2 * step - multiplier @ (mean + common))
    result = FreeProfileResult(
        value=lower,
        lower=lower,
        upper=upper,
        status="infeasible" if lower == np.inf else "optimal",
        allowed_gap=tol * lower,
        n_iter=found.n_iter,
        multiplier=multiplier,
        intercept=constant,
        shifts=sample.by_user_label(shifts),
        split=split,
    )
    result.warn_unless_certified(tol)
    return result


def free_radii(problem: Problem, form: FreeForm, coefs: np.ndarray, ridge: float) -> np.ndarray:
    """Return the radius that each row of ``coefs`` needs.

    Without a known profile, it is the one at which the penalty just outweighs the gradient.
    """
    sample, loss = problem.sample, problem.loss
    X, y, mass = sample.X[sample.labeled], sample.y, sample.mass
    X = centered(X, sample.weights)[0] if problem.fit_intercept else X
    f = coefs @ X.T
    if problem.fit_intercept:
        f += np.array([best_constant(loss, y, offset, mass) for offset in f])[:, None]
    residuals, target = loss.residual(y, f), ridge * residual_factor(loss, y, f[0]) * coefs
    if not form.has_profile:
        return form.balancing_radius(X, residuals, mass, target)
    # Every residual is a combination of the features and one of them, so d + 1 rows stand for all.
    roots = np.sqrt(mass)
    frame, rows = np.linalg.qr(np.column_stack([X @ form.root, residuals[0]]) * roots[:, None])
    E, local = residuals * roots @ frame, coefs @ form.inverse.T
    return project_moments(
        rows[:, :-1], E, local, target @ form.root, tol=_TOL, max_iter=problem.max_iter
    ).upper
