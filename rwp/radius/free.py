"""The supervised radius, at the same plausible coefficients as the semi-supervised one.

Where the free profile has a known form, each draw is that profile. Elsewhere each draw is the
radius at which the penalty just outweighs the gradient of the loss.
"""

from dataclasses import replace

import numpy as np

from rwp.free.fit import FreeFitProblem
from rwp.free.forms import FreeForm, free_form
from rwp.free.moments import project_moments
from rwp.radius.bootstrap import draw_strata, prior_notes
from rwp.radius.methods import Quantile, from_values
from rwp.radius.plausible import BLOCK_ENTRIES
from rwp._ranks import quantile_ranks
from rwp.radius.request import Request
from rwp._solvers.newton import best_constant
from rwp.costs import CostLike
from rwp.losses import residual_factor
from rwp.data.units import centered

# Far below the Monte Carlo error of any quantile of the draws.
_TOL = 1e-5
_SCORE_NOTE = (
    "For this loss and cost the free profile has no known form. This radius is the one at which "
    "the penalty outweighs the noise in the loss's gradient with that confidence."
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
    quantile_ranks(level, request.n_resamples)  # Refuses too few draws before any work.
    form = free_form(loss, cost, sample.X)
    alone = replace(sample, X=sample.X[sample.labeled], labeled=np.arange(sample.n_labeled))
    request = replace(request, sample=alone)
    coefs, weights = draw_strata(request)
    size = max(BLOCK_ENTRIES // max(len(alone.X), coefs.shape[1] ** 2), 1)
    values = [free_radii(form, request, coefs[k : k + size]) for k in range(0, len(coefs), size)]
    notes = prior_notes(request) + (() if form.has_profile else (_SCORE_NOTE,))
    quantile = from_values(np.concatenate(values), weights, level)._replace(notes=notes)
    problem = FreeFitProblem(sample, loss, cost, fit_intercept=request.fit_intercept)
    return quantile, problem.null_radius()


def free_radii(form: FreeForm, request: Request, coefs: np.ndarray) -> np.ndarray:
    """Return the radius that each row of ``coefs`` needs."""
    sample, loss = request.sample, request.loss
    X, y = sample.X[sample.labeled], sample.y
    X = centered(X)[0] if request.fit_intercept else X
    f = coefs @ X.T
    if request.fit_intercept:
        f += np.array([best_constant(loss, y, offset) for offset in f])[:, None]
    residuals, target = loss.residual(y, f), request.ridge * residual_factor(loss, y, f[0]) * coefs
    if not form.has_profile:
        return form.balancing_radius(X, residuals, target)
    # Every residual is a combination of the features and one of them, so d + 1 rows stand for all.
    frame, rows = np.linalg.qr(np.column_stack([X @ form.root, residuals[0]]) / np.sqrt(len(X)))
    E, local = residuals @ frame / np.sqrt(len(X)), coefs @ form.inverse.T
    return project_moments(
        rows[:, :-1], E, local, target @ form.root, tol=_TOL, max_iter=request.max_iter
    ).upper
