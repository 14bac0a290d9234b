"""Studentised draws of the error in the estimating equation.

The profile at the true model must undo the error h̄ = mean(h_ii). Drawing h̄ from a normal law
with the sample's covariance forgets that this covariance, and the pilot at which moves are
priced, are themselves noisy and tend to be wrong just when h̄ is large. As in a bootstrap-t,
each resample therefore repeats the estimate and is divided by how far off that came out.
"""

from dataclasses import dataclass

import numpy as np

from rwp.radius.pilot import Pilot, refit, residual_slope
from rwp.transport.losses import Loss

_BLOCK_ENTRIES = 2**19
_TINY = 1e-150


@dataclass(frozen=True)
class Resampler:
    """Draws h̄ for the equation h = z · residual / unit.

    Attributes
    ----------
    pilot : Pilot
    loss : Loss
    y : ndarray of shape (n,)
    Z : ndarray of shape (n, p)
        The labeled rows' z.
    basis : ndarray of shape (d, p)
        The derivative of z in x.
    unit : float
    exponent : float
        The power of the multiplier's length with which the rows' mean gain grows.
    """

    pilot: Pilot
    loss: Loss
    y: np.ndarray
    Z: np.ndarray
    basis: np.ndarray
    unit: float
    exponent: float

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return ``count`` draws, as rows."""
        pilot, n = self.pilot, len(self.y)
        residual, pull = (values[0] for values in self._residuals_and_pulls(pilot.theta[None]))
        importance, shift_size, tilt_size = self._geometry(residual, pull)
        typical = np.mean(residual**2 * shift_size + pull**2 * tilt_size) + _TINY

        def mobility(residual: np.ndarray, pull: np.ndarray) -> np.ndarray:
            """Return each row's mean gain up to a factor, from its size λᵀVλ."""
            sizes = (residual**2 * shift_size + pull**2 * tilt_size) / typical
            return sizes ** (self.exponent / 2) + _TINY

        noise, slope = pilot.noise / self.unit, residual_slope(self.loss, self.y, pilot.predictions)
        terms = self.Z * noise[:, None]
        center = terms.mean(axis=0)
        errors, variances, gains = [], [], []
        size = max(_BLOCK_ENTRIES // pilot.design.Z.size, 1)
        for start in range(0, count, size):
            mass = _resampled_masses(n, min(size, count - start), rng)
            error = mass @ terms - center
            if pilot.design.has_intercept:
                # The free intercept absorbs the resample's mean residual.
                offset = (mass @ noise - noise.mean()) / (
                    mass @ slope + 1e-9 * slope.mean() + _TINY
                )
                error -= (mass * slope) @ self.Z * offset[:, None]
            # Every row keeps some mass in the refit, else few labels could be fitted exactly.
            mass += (1 / n - mass) * (len(pilot.theta) / n) ** 2
            refitted = self._residuals_and_pulls(refit(pilot, self.loss, self.y, mass))
            errors.append(error)
            variances.append((mass * refitted[0] ** 2) @ importance + _TINY)
            gains.append(np.vecdot(mass, mobility(*refitted)) / (mass @ mobility(residual, pull)))
        # Fitting biases the variance low. The leverage in `noise` and the refits each measure
        # that bias, and the greater of the two is applied.
        variance, plain = np.concatenate(variances), residual**2 @ importance / n
        reference = max(variance.mean(), plain**2 / (noise**2 @ importance / n + _TINY))
        scale = np.sqrt(reference / variance) * np.concatenate(gains) ** (1 / self.exponent)
        return np.concatenate(errors) * scale[:, None]

    def _residuals_and_pulls(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each model's residuals, and the lengths of their gradients in x."""
        design = self.pilot.design
        f = thetas @ design.Z.T
        coefs = thetas[:, : design.basis.shape[1]] @ design.basis.T / self.unit
        pulls = residual_slope(self.loss, self.y, f) * np.linalg.norm(coefs, axis=1)[:, None]
        return self.loss.residual(self.y, f) / self.unit, pulls

    def _geometry(
        self, residual: np.ndarray, pull: np.ndarray
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """Weigh rows as the profile does to first order, where it is h̄ᵀ E[V]⁻¹ h̄.

        Returns each row's share of the mean profile per squared residual, and what its squared
        residual and its squared pull add to λᵀVλ at a typical multiplier.
        """
        Z, metric = self.Z, self.basis.T @ self.basis
        form = residual @ residual * metric + (Z.T * pull**2) @ Z
        inverse = np.linalg.pinv(form / (form.trace() + _TINY), hermitian=True)
        multipliers = inverse @ (Z.T * residual**2) @ Z @ inverse
        multipliers /= multipliers.trace() + _TINY
        return (
            np.abs(np.vecdot(Z @ inverse, Z)),
            abs(float(np.sum(multipliers * metric))),
            np.abs(np.vecdot(Z @ multipliers, Z)),
        )


def _resampled_masses(n: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's mass in ``count`` resamples. Several times faster than `multinomial`."""
    picks = rng.integers(n, size=(count, n)) + n * np.arange(count)[:, None]
    return np.bincount(picks.ravel(), minlength=count * n).reshape(count, n) / n
