"""Sums of losses with a weight for each row, as terms of `saddle.minimize`.

A row of weight w is scaled by w, and its loss ℓ(e) becomes w·ℓ(e / w). Its dual variable then keeps
the range of all the others, and only the conjugate is multiplied by w.
"""

import numpy as np

from rwp._solvers.saddle_terms import RampSum, SoftplusSum


class WeightedRampSum(RampSum):
    """A `RampSum` whose rows have these positive ``weights``, of mean 1."""

    def __init__(
        self, weights: np.ndarray, matrix: np.ndarray, offset: np.ndarray, *shape: float
    ) -> None:
        super().__init__(weights[:, None] * matrix, weights * offset, *shape)
        self._weights = weights

    def value(self, e: np.ndarray) -> float:
        if self._softness == 0:
            return super().value(e)
        softness = self._softness * self._weights
        u = np.clip(e / softness, self._low, self._high)
        return float(u @ (e - softness / 2 * u))

    def conjugate(self) -> float:
        return self._softness / 2 * float(self._weights @ self.dual**2)

    def _conjugate_derivatives(self) -> tuple[np.ndarray, np.ndarray | float]:
        slope, curvature = super()._conjugate_derivatives()
        return self._weights * slope, self._weights * curvature


class WeightedSoftplusSum(WeightedRampSum, SoftplusSum):
    """A `SoftplusSum` whose rows have weights."""

    def value(self, e: np.ndarray) -> float:
        return self.weight * float(self._weights @ np.logaddexp(0.0, e / self._weights))

    def conjugate(self) -> float:
        # The larger share is 1 to rounding when classes are far apart, so use the smaller.
        rare = self.slack.min(axis=0) / self.weight
        entropy = rare * np.log(rare) + (1 - rare) * np.log1p(-rare)
        return self.weight * float(self._weights @ entropy)
