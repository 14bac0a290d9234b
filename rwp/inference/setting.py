"""The checked data behind a test or a region."""

import numpy as np

from rwp.problems.profile import Equation, estimating_equation, profile_at
from rwp.radius.methods import Request


class Setting(Request):
    """What the bootstrap needs, and the profile that it describes, whose intercept is free."""

    @property
    def _intercept(self) -> str | None:
        return "free" if self.fit_intercept else None

    def equation(self, coef: np.ndarray) -> Equation:
        """Return the estimating equation at ``coef``."""
        return estimating_equation(self.search, self.design, coef, self._intercept)

    def profile(self, coef: np.ndarray) -> float:
        """Return R_n at ``coef``."""
        return profile_at(self.search, self.design, coef, self._intercept).value
