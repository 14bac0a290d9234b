"""The library's own warning and error."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before its bounds met. The result's ``lower`` and ``upper`` still hold."""


class NoFiniteOptimumError(ValueError):
    """The loss keeps falling as the coefficients grow, so no model is optimal."""
