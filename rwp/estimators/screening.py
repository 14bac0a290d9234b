"""A fit to a screened sample, in terms of the user's rows."""

import numpy as np

from rwp.results import FitResult


def on_all_rows(fit: FitResult, rows: np.ndarray) -> FitResult:
    """Return ``fit``. A sample knows its origin, so every plan is in the user's numbering."""
    return fit
