"""The library's own warnings and error."""

import warnings


class NullRadiusWarning(UserWarning):
    """δ* is at or past the null radius, so the model fitted there has no coefficients."""


class NoFiniteOptimumError(ValueError):
    """The loss keeps falling as the coefficients grow, so no model is optimal."""


def warn_unconverged(message: str, stacklevel: int = 2) -> None:
    """Give a `ConvergenceWarning`, which is loaded only now."""
    from rwp.convergence import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)
