"""The best model without coefficients, and the scales of the fit that it reveals."""

from typing import NamedTuple

import numpy as np

from rwp._solvers.newton import best_constant
from rwp._solvers.restricted import Plan
from rwp.errors import NoFiniteOptimumError
from rwp.losses import Loss

# In units of the null model's loss: so high that no model which incurs it can be the best.
_HOPELESS = 1e30
_DISTANCES = 2.0 ** np.arange(-60, 61)


class Erasure(NamedTuple):
    """The cheapest ``plan`` under which the null model is the best, and its cost: the null radius.

    Just below that radius, the fit's coefficients are ``direction`` times its multiplier.
    """

    radius: float
    plan: Plan
    direction: np.ndarray


class NullModel:
    """The best constant prediction, or 0 without an intercept.

    A loss may have a link, as Poisson's has, and a user's any constant term. Neither y nor the
    loss's value then tells the scales, so they are measured on its slope.

    Attributes
    ----------
    constant, value : float
        The prediction and its mean loss.
    spread, scale : float
        A large change in the prediction, and in the loss.
    limits : tuple of two floats
        The predictions past which the loss is hopelessly high, and may overflow.
    """

    def __init__(self, loss: Loss, y: np.ndarray, mass: np.ndarray, has_intercept: bool) -> None:
        self._loss, self._y = loss, y
        if has_intercept and loss.link == "log" and not (mass * y).any():
            raise NoFiniteOptimumError(
                "There is no finite optimum: every labeled target is 0, so the loss keeps falling "
                "as the predicted mean does. Label some rows with a positive target."
            )
        self.constant = best_constant(loss, y, mass=mass) if has_intercept else 0.0
        self.value = float(mass @ loss.value(y, np.full(len(y), self.constant)))
        if not np.isfinite(self.value):
            raise ValueError(
                "The loss of the model without coefficients is not finite. Check that the loss "
                "is defined for every target, or rescale y."
            )
        spread = 1.0 if loss.classification else float(np.sqrt(np.mean((y - self.constant) ** 2)))
        self.spread, self.scale = spread or 1.0, abs(self.value) or 1.0
        self.limits = (-np.inf, np.inf)
        if not loss.is_tame:
            with np.errstate(all="ignore"):
                self._measure_scales()
                self.limits = (self._limit(-1.0), self._limit(1.0))

    def _measure_scales(self) -> None:
        """Find the change in the prediction that changes the slope by about its own size."""
        loss, y = self._loss, self._y
        slope = loss.derivative(y, np.full(len(y), self.constant))
        size = float(np.abs(slope).mean())
        if size == 0:
            return
        for distance in self.spread * _DISTANCES[20:]:
            ends = (np.full(len(y), self.constant + side) for side in (-distance, distance))
            if not all(np.abs(loss.derivative(y, f) - slope).mean() < size / 2 for f in ends):
                self.spread, self.scale = float(distance), float(distance) * size
                return

    def _limit(self, side: float) -> float:
        ends = np.array([self._y.min(), self._y.max()])
        f = self.constant + side * self.spread * _DISTANCES[60:]
        worst = self._loss.value(ends[:, None], f).max(axis=0)
        hopeless = np.isfinite(worst) & (worst > _HOPELESS * max(self.scale, abs(self.value)))
        return float(f[hopeless.argmax()]) if hopeless.any() else side * np.inf
