"""State a fit to a screened sample in terms of the user's rows."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from rwp.results import FitResult


def on_all_rows(fit: FitResult, rows: np.ndarray) -> FitResult:
    """Return a fit made without ``rows``, with its plan's columns numbered as the user's rows."""
    if fit.plan is None or not len(rows):
        return fit
    n, total = fit.plan.shape[0], fit.plan.shape[1] + len(rows)
    columns = np.delete(np.arange(total), rows)[fit.plan.indices]
    return replace(fit, plan=csr_array((fit.plan.data, columns, fit.plan.indptr), (n, total)))
