"""The library's own warnings and error."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before its bounds met. The result's ``lower`` and ``upper`` still hold."""


class NullRadiusWarning(UserWarning):
    """δ* is at or past the null radius, so the model fitted there has no coefficients."""


class NoFiniteOptimumError(ValueError):
    """The loss keeps falling as the coefficients grow, so no model is optimal."""
