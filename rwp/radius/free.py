"""The supervised radius, by a wild bootstrap of the pilot's residuals.

Where the free profile has a known form, each draw is that profile. Elsewhere each draw is the
radius at which the penalty just outweighs the gradient of the loss.
"""

import numpy as np

from rwp.problems.free_fit import FreeFitProblem
from rwp.problems.free_forms import FreeForm, free_form
from rwp.problems.free_moments import MomentProfile
from rwp.radius.methods import Quantile, Request, from_ranks, pilot_notes
from rwp.radius.pilot import Pilot
from rwp.radius.ranks import quantile_ranks
from rwp.solvers.working_set import MAX_ITER
from rwp.transport.costs import CostLike
from rwp.transport.units import centered

_BLOCK_ENTRIES = 2**20
# Far below the Monte Carlo error of any quantile of the draws.
_TOL = 1e-5
_SCORE_NOTE = (
    "For this loss and cost the free profile has no known form. This radius is the one at which "
    "the penalty outweighs the noise in the loss's gradient with that confidence."
)
_FEW_LABELS = 20
_FEW_LABELS_NOTE = (
    f"With fewer than about {_FEW_LABELS} labels per coefficient, this radius covers less often "
    "than stated. More labels or fewer features would help."
)


def free_quantile(
    request: Request, cost: CostLike, method: str, level: float
) -> tuple[Quantile, float]:
    """Return δ* for ``support="free"``, and the radius from which the fit has no coefficients.

    ``cost`` is the user's argument, since its default depends on the loss.
    """
    if method != "bootstrap":
        raise ValueError(f'support="free" has only method="bootstrap"; got {method!r}.')
    sample, loss = request.sample, request.loss
    ranks = quantile_ranks(level, request.n_resamples)
    form, X = free_form(loss, cost, sample.X), sample.X[sample.labeled]
    values = np.sort(_draw(form, X, request)).tolist()
    notes = pilot_notes(request.pilot) + (() if form.has_profile else (_SCORE_NOTE,))
    if len(X) < _FEW_LABELS * len(request.pilot.theta):
        notes += (_FEW_LABELS_NOTE,)
    quantile = from_ranks(lambda rank: values[rank - 1], ranks, len(values), notes)
    problem = FreeFitProblem(sample, loss, cost, fit_intercept=request.fit_intercept)
    return quantile, problem.null_radius()


def _draw(form: FreeForm, X: np.ndarray, request: Request) -> np.ndarray:
    pilot, has_intercept, (n, d) = request.pilot, request.fit_intercept, X.shape
    n_resamples, rng = request.n_resamples, request.rng
    if has_intercept:
        # Centring at this mean makes the gradient insensitive to the intercept's error.
        weights = form.loss.curvature(request.sample.y, pilot.predictions) + 1e-300
        X = centered(X)[0]
        X = X - weights / weights.sum() @ X
    if form.has_profile:
        frame, rows = np.linalg.qr(X @ form.root / np.sqrt(n))
        # One more coordinate holds the part of the residuals that no feature explains.
        problem = MomentProfile(np.vstack([rows, np.zeros(d)]), _shrunk_coef(form, pilot))
    values, size = [], max(_BLOCK_ENTRIES // max(n, d * d), 1)
    for start in range(0, n_resamples, size):
        noise = pilot.noise * rng.choice([-1.0, 1.0], (min(size, n_resamples - start), n))
        if not form.has_profile:
            values.append(form.balancing_radius(X, noise))
            continue
        noise = (noise - has_intercept * noise.mean(axis=1, keepdims=True)) / np.sqrt(n)
        # The noise's scale is itself an estimate, as in Student's t.
        freedom = n - len(pilot.theta)
        noise *= np.sqrt(freedom / rng.chisquare(freedom, (len(noise), 1)))
        explained = noise @ frame
        rest = np.sqrt(np.maximum(np.vecdot(noise, noise) - np.vecdot(explained, explained), 0))
        found = problem.solve(np.column_stack([explained, rest]), tol=_TOL, max_iter=MAX_ITER)
        values.append(found.upper)
    return np.concatenate(values)


def _shrunk_coef(form: FreeForm, pilot: Pilot) -> np.ndarray:
    """Return the pilot in the cost's coordinates, less what noise adds to its squared length.

    Longer coefficients make moves more effective, so the raw pilot gives too small a radius.
    """
    design, coef = pilot.design, form.inverse @ pilot.coef
    influence = design.Z[:, : design.basis.shape[1]] @ (form.inverse @ design.basis).T
    inflation = np.sum(np.square(influence * pilot.noise[:, None] / len(influence)))
    return coef * np.sqrt(1 - inflation / (coef @ coef)) if coef @ coef > inflation else 0 * coef
