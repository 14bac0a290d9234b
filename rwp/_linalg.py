"""Positive definite systems.

On a small one NumPy's checks take longer than the work, so LAPACK is called through SciPy. A large
one is left to NumPy, since SciPy's own threads would compete with NumPy's.
"""

from functools import cache
from types import ModuleType

import numpy as np

_SMALL = 64


@cache
def _lapack() -> ModuleType:
    from scipy.linalg import lapack

    return lapack


def solve_positive(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return matrix⁻¹ @ right, even if rounding has left the matrix indefinite."""
    if 0 < len(matrix) < _SMALL and right.ndim == 1:
        _, solution, failed = _lapack().dposv(matrix, right)
        if not failed:
            return solution
    return np.linalg.solve(matrix, right)


def inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """Return the lower triangle R with RᵀR = matrix⁻¹, or raise ``LinAlgError``."""
    if not 0 < len(matrix) < _SMALL:
        return _invert_lower(np.linalg.cholesky(matrix))
    lower, failed = _lapack().dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return _invert_lower(lower)


def _invert_lower(matrix: np.ndarray) -> np.ndarray:
    """Invert a lower triangle, which may be overwritten."""
    if len(matrix) < _SMALL:
        return _lapack().dtrtri(matrix, lower=True)[0] if len(matrix) else matrix
    half = len(matrix) // 2
    matrix[:half, :half] = first = _invert_lower(matrix[:half, :half])
    matrix[half:, half:] = second = _invert_lower(matrix[half:, half:])
    matrix[half:, :half] = -(second @ matrix[half:, :half]) @ first
    return matrix
