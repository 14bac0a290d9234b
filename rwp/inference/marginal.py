"""Draws of some of the true coefficients.

The draws behind δ* have a prior, which is harmless for the predictions but pulls the coefficients
of nearly collinear features together. So these go without it wherever the labels allow.
"""

import numpy as np
from scipy.special import chdtri

from rwp.radius.bootstrap import prior_notes
from rwp.radius.plausible import (
    degrees_of_freedom,
    plausible_models,
    sandwich_terms,
    source_of_draws,
    true_coefficients,
)
from rwp.radius.prior import effective_weights, fit_mode
from rwp.radius.request import Request


class MarginalDraws:
    """A t law around the ordinary fit, with a sandwich covariance: HC2's, or for classes HC0's.

    Attributes
    ----------
    center : ndarray of shape (d,)
        The ordinary fit or, where separable classes have none, the median draw.
    notes : tuple of str
        Why the draws have a prior after all, if they do.
    """

    def __init__(self, request: Request) -> None:
        pilot, rng, count = request.pilot, request.rng, request.n_resamples
        # Under a ridge, a category without a label has a coefficient that only a prior can bound.
        has_prior = pilot.interpolates or pilot.separable or request.ridge
        self.notes = prior_notes(request) if has_prior else ()
        if self.notes:
            source = source_of_draws(request)
            thetas = plausible_models(source)
            self._draws = np.array([true_coefficients(request, source, row) for row in thetas])
            has_fit = request.ridge or not pilot.separable
            self.center = pilot.coef if has_fit else np.median(self._draws, axis=0)
            return
        design, y, loss = pilot.design, request.problem.sample.y, request.problem.loss
        weights = effective_weights(request.problem.sample)
        Z, ridge = design.Z, design.penalty(weights.sum() * request.ridge)
        mode = fit_mode(loss, Z, y, weights, pilot.predictions @ Z / len(y), 0 * ridge, ridge)
        # Undeflated, these are HC3's residuals, which together with a t law cover too often.
        # Fitted log-odds are too steep, which widens the sandwich without any correction.
        deflation = 1.0 if loss.classification else 0.5
        terms, _, leverage = sandwich_terms(mode, Z @ mode.root.T, deflation)
        to_coef = mode.root[:, : design.basis.shape[1]] @ design.basis.T
        self.center, self._terms, self._most = pilot.coef, terms @ to_coef, len(y) - leverage.sum()
        factor = np.linalg.qr(terms, mode="r") @ to_coef
        self._errors = rng.standard_normal((count, len(factor))) @ factor
        self._shares = rng.random(count)

    def of(self, tested: np.ndarray) -> np.ndarray:
        """Return draws of these coefficients, as rows. If few rows decide, tails are long."""
        if self.notes:
            return self._draws[:, tested]
        squares = self._terms[:, tested] ** 2
        freedom = degrees_of_freedom(squares @ (1 / (squares.sum(axis=0) + 1e-300)), self._most)
        freedom = min(freedom, max(self._most, 1.0))  # No prior stands behind these draws.
        spread = np.sqrt(freedom / chdtri(freedom, self._shares))
        return self.center[tested] + self._errors[:, tested] * spread[:, None]
