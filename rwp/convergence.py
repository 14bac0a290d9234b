"""The warning of a solver that fell short. It has its own module, as scikit-learn loads slowly."""

from sklearn import exceptions


class ConvergenceWarning(exceptions.ConvergenceWarning):
    """A solver stopped before its bounds met. The result's ``lower`` and ``upper`` still hold.

    It is also scikit-learn's warning of that name, so one filter serves both.
    """
