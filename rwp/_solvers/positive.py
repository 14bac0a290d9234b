"""Positive definite systems, by Cholesky's method. Each function may overwrite its matrix."""

import numpy as np

from rwp._linalg import SMALL_ORDER, lapack
from rwp._search.compiled import kernel
from rwp._solvers.dense import factor, panel_for, solve_factored

_LARGE_ORDER = 1000  # From here on, NumPy's threads make up for twice the work.


def solve_positive(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return matrix⁻¹ @ right, even if rounding has left the matrix indefinite."""
    if 0 < len(matrix) < SMALL_ORDER:
        _, solution, failed = lapack().dposv(matrix, right)
        if not failed:
            return solution
    elif SMALL_ORDER <= len(matrix) < _LARGE_ORDER:
        _solve(matrix, panel_for(len(matrix)), np.empty(len(matrix)), solution := right.copy())
        return solution
    return np.linalg.solve(matrix, right)


def log_determinant(matrix: np.ndarray) -> float:
    if not SMALL_ORDER <= len(matrix) < _LARGE_ORDER:
        return float(np.linalg.slogdet(matrix)[1])
    _solve(matrix, panel_for(len(matrix)), inverses := np.empty(len(matrix)), np.empty(0))
    return -float(np.log(inverses).sum())


@kernel
def _solve(matrix: np.ndarray, panel: np.ndarray, inverses: np.ndarray, right: np.ndarray) -> None:
    factor(matrix, panel, inverses)
    solve_factored(matrix, inverses, right)
