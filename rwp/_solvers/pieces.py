"""The convex functions that a working set of moves stands for."""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, kernel
from rwp._search.search import Moves
from rwp.losses import Loss


class Pieces(NamedTuple):
    """Functions g_k of x, one for each of ``moves``. Further pieces and rows may follow theirs.

    With a_k a column of ``matrix``, g_k(x) is a_kᵀx + offsets[k]. If there is a ``loss``, all
    terms of a_kᵀx but the last are a prediction f, and weights[k] · loss(labels[k], f) takes their
    place.
    """

    moves: Moves
    row: np.ndarray
    n_rows: int
    matrix: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    loss: Loss | None = None
    weights: np.ndarray = np.ones(0)

    def values(self, x: np.ndarray) -> np.ndarray:
        """Return each g(x)."""
        if self.loss is None:
            return x @ self.matrix + self.offsets
        losses = self.weights * self.loss.value(self.labels, x[:-1] @ self.matrix[:-1])
        return losses + self.offsets + x[-1] * self.matrix[-1]

    def tops(self, values: np.ndarray) -> np.ndarray:
        """Return each row's greatest value."""
        greatest = np.empty(self.n_rows)
        _row_maxima(self.row, values, greatest)
        return greatest

    def slacks(self, x: np.ndarray) -> np.ndarray:
        """Return how far each move is, at x, below the best of its row."""
        values = self.values(x)
        return (self.tops(values)[self.row] - values)[: len(self.moves.row)]


@kernel
def _row_maxima(row: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = -np.inf
    for k in range(len(row)):
        out[uintp(row[k])] = fmax(out[uintp(row[k])], values[k])
