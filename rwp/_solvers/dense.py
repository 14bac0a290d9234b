"""Dense linear algebra for kernels. Sums in registers match BLAS, and have no threads to wake."""

import numpy as np
from numba import uintp

from rwp._search.compiled import helper, routine

_CHUNK = 512

Position = int | np.intp  # A plain 0 would compile a helper once more, for that value.


def panel_for(order: int) -> np.ndarray:
    """Return the work space of `add_gram` and `factor`, for matrices of this order."""
    return np.empty((5, max(order, _CHUNK) + 8))


@helper
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@routine
def total(values: np.ndarray) -> float:
    so_far = 0.0
    for k in range(len(values)):
        so_far += values[k]
    return so_far


@routine
def combine(x: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write x @ columns, as far as ``out`` reaches."""
    for k in range(len(out)):
        out[k] = 0.0
    for axis in range(len(x)):
        weight, values = x[axis], columns[axis]
        for k in range(len(out)):
            out[k] += weight * values[k]


@helper
def _tile(panel: np.ndarray, rows: np.ndarray, b: int, first: Position, count: int) -> None:
    """Write to the panel's fifth row the products of each other with four rows from ``b``."""
    last = len(rows) - 1
    b0, b1 = rows[b, first:], rows[min(b + 1, last), first:]
    b2, b3 = rows[min(b + 2, last), first:], rows[min(b + 3, last), first:]
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = 0.0
    for k in range(count):
        a0, a1, a2, a3 = panel[0, k], panel[1, k], panel[2, k], panel[3, k]
        s, t, u, v = b0[k], b1[k], b2[k], b3[k]
        s0, s1, s2, s3 = s0 + a0 * s, s1 + a1 * s, s2 + a2 * s, s3 + a3 * s
        t0, t1, t2, t3 = t0 + a0 * t, t1 + a1 * t, t2 + a2 * t, t3 + a3 * t
        u0, u1, u2, u3 = u0 + a0 * u, u1 + a1 * u, u2 + a2 * u, u3 + a3 * u
        v0, v1, v2, v3 = v0 + a0 * v, v1 + a1 * v, v2 + a2 * v, v3 + a3 * v
    sums = s0, t0, u0, v0, s1, t1, u1, v1, s2, t2, u2, v2, s3, t3, u3, v3
    for entry in range(16):
        panel[4, entry] = sums[entry]


@routine
def add_gram(columns: np.ndarray, weights: np.ndarray, panel: np.ndarray, out: np.ndarray) -> None:
    """Add Σ_k weights[k] · a_k a_kᵀ, for the first columns a_k, to the upper triangle."""
    d = len(columns)
    for first in range(0, len(weights), _CHUNK):
        part = weights[first : first + _CHUNK]
        for a in range(0, d, 4):
            for i in range(4):
                row = columns[min(a + i, d - 1), first:]
                for k in range(len(part)):
                    panel[i, k] = part[k] * row[k]
            for b in range(a, d, 4):
                _tile(panel, columns, b, first, len(part))
                for entry in range(16):
                    i, j = a + entry // 4, b + entry % 4
                    if i <= j < d:
                        out[uintp(i), uintp(j)] += panel[4, entry]


@routine
def factor(matrix: np.ndarray, panel: np.ndarray, inverses: np.ndarray) -> None:
    """Factor the upper triangle as L · D · Lᵀ. Write L below the diagonal, and the inverse of D.

    Near the optimum the matrix is singular to rounding. Raising its diagonal by more than that
    damps the step in those directions. A pivot that rounding has eaten cannot be patched alone,
    since its error is squared in each later one. So the work starts again from a higher diagonal.
    """
    d, lift, a = len(matrix), 1e-15, 0
    while a < d:
        sound, end = True, min(a + 4, d)
        for b in range(0, end, 4):  # The panel holds these four rows of L · D, up to column b.
            _tile(panel, matrix, b, np.intp(0), b)
            for row in range(a, end):
                i, own, sums = uintp(row), panel[row - a, b:], panel[4, 4 * (row - a) :]
                for offset in range(4):
                    j = uintp(b + offset)
                    rest = matrix[j, i] - sums[offset]
                    for earlier in range(offset):
                        rest -= own[earlier] * matrix[j, uintp(b + earlier)]
                    if j == i:
                        inverses[i] = 1.0 / (rest + lift * matrix[i, i])
                        sound &= not rest < -0.5 * lift * matrix[i, i]
                        break
                    own[offset], matrix[i, j] = rest, rest * inverses[j]
        lift, a = (lift, a + 4) if sound or lift >= 1.0 else (4.0 * lift, 0)


@routine
def solve_factored(lower: np.ndarray, inverses: np.ndarray, vector: np.ndarray) -> None:
    """Solve in place, with what `factor` wrote."""
    for i in range(len(vector)):
        vector[i] -= dot(vector[:i], lower[i])
    for i in range(len(vector)):
        vector[i] *= inverses[i]
    for i in range(len(vector) - 1, -1, -1):
        solved = vector[i]
        for j in range(i):
            vector[j] -= lower[i, j] * solved
