"""Inverse roots of positive definite matrices, and when to call LAPACK directly."""

from functools import cache
from types import ModuleType

import numpy as np

# Below this order NumPy's checks take longer than the work. From it on, SciPy's LAPACK starts
# threads of its own, which compete with NumPy's.
SMALL_ORDER = 64


@cache
def lapack() -> ModuleType:
    from scipy.linalg import lapack

    return lapack


def inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """Return the lower triangle R with RᵀR = matrix⁻¹, or raise ``LinAlgError``."""
    if not 0 < len(matrix) < SMALL_ORDER:
        return _invert_lower(np.linalg.cholesky(matrix))
    lower, failed = lapack().dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return _invert_lower(lower)


def _invert_lower(matrix: np.ndarray) -> np.ndarray:
    """Invert a lower triangle, which may be overwritten."""
    if len(matrix) < SMALL_ORDER:
        return lapack().dtrtri(matrix, lower=True)[0] if len(matrix) else matrix
    half = len(matrix) // 2
    matrix[:half, :half] = first = _invert_lower(matrix[:half, :half])
    matrix[half:, half:] = second = _invert_lower(matrix[half:, half:])
    matrix[half:, :half] = -(second @ matrix[half:, :half]) @ first
    return matrix
