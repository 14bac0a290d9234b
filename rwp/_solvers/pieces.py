"""The convex functions that a working set of moves stands for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, kernel
from rwp._search.search import Moves
from rwp.losses import LogisticLoss, Loss

# How `_evaluate` turns a prediction into a piece's value.
_LINE, _RAMP, _LOGISTIC, _LEAVE = range(4)
_NO_RAMP = (0.0, 0.0, 0.0, 0.0)
_NO_INDEX = np.arange(0)


class Pieces(NamedTuple):
    """Functions g_k of x, one for each of ``moves``. Further pieces and rows may follow theirs.

    With a_k a column of ``matrix``, g_k(x) is a_kᵀx + offsets[k]. If there is a ``loss``, all
    terms of a_kᵀx but the last are a prediction f, and weights[k] · loss(labels[k], f) takes their
    place.

    With ``positions``, ``matrix`` has two rows, and f is matrix[0, k] times entry positions[k] of
    ``features @ x[:-1]``, or of x itself if there are no ``features``.
    """

    moves: Moves
    row: np.ndarray
    n_rows: int
    matrix: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    loss: Loss | None = None
    weights: np.ndarray = np.ones(0)
    positions: np.ndarray | None = None
    features: np.ndarray | None = None

    def values(self, x: np.ndarray) -> np.ndarray:
        """Return each g(x)."""
        if self.loss is None and self.positions is None:
            return x @ self.matrix + self.offsets
        if self.features is not None:
            x = np.append(self.features @ x[:-1], x[-1])
        return self.evaluator(x, np.empty((3, len(self.row))))()[0]

    def evaluator(self, x: np.ndarray, terms: np.ndarray) -> Callable[[], np.ndarray]:
        """Return a function that fills ``terms`` for whatever ``x`` then holds.

        Their rows are each piece's value, and its first two derivatives in f.
        """
        loss, y, weights, form, ramp = self.loss, self.labels, self.weights, _LEAVE, _NO_RAMP
        if loss is None:
            form = _LINE
        elif type(loss) is LogisticLoss:
            form = _LOGISTIC
        elif (known := loss.ramp) is not None:
            form, ramp = _RAMP, known[:]
        index = _NO_INDEX if self.positions is None else self.positions

        def evaluate() -> np.ndarray:
            _evaluate(x, self.matrix, index, self.offsets, y, weights, form, ramp, terms)
            if loss is not None and form == _LEAVE:
                f = terms[1].copy()
                terms[0] += weights * loss.value(y, f)
                terms[1], terms[2] = weights * loss.derivative(y, f), weights * loss.curvature(y, f)
            return terms

        return evaluate

    def ordered(self, order: np.ndarray) -> "Pieces":
        """Return the functions in another order. ``moves`` and ``row`` keep the old one."""
        labels, weights = self.labels, self.weights
        if self.loss is not None:
            labels, weights = labels[order], weights[order]
        index = None if self.positions is None else self.positions[order]
        arrays = self.matrix.take(order, 1), self.offsets[order], labels
        return Pieces(*self[:3], *arrays, self.loss, weights, index, self.features)

    def written_out(self) -> "Pieces":
        """Return the same functions with a row of ``matrix`` for each variable."""
        if self.features is None or self.positions is None:
            return self
        matrix = np.empty((self.features.shape[1] + 1, len(self.row)))
        _write_out(self.features, self.positions, self.matrix, matrix)
        return self._replace(matrix=matrix, positions=None, features=None)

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


@kernel
def _write_out(
    features: np.ndarray, index: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    for k in range(len(index)):
        scale, source = matrix[0, k], features[index[k]]
        for axis in range(len(source)):
            out[axis, k] = scale * source[axis]
        out[-1, k] = matrix[1, k]


@kernel
def _evaluate(
    x: np.ndarray,
    matrix: np.ndarray,
    index: np.ndarray,
    offsets: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    form: int,
    ramp: tuple[float, float, float, float],
    terms: np.ndarray,
) -> None:
    """Write the pieces' terms. `_LEAVE` omits the loss, and leaves f in the slopes' place."""
    values, slopes, curvatures, f = terms[0], terms[1], terms[2], terms[1]
    size, last, (low, high, steepness, height) = len(f), len(matrix) - 1, ramp
    for k in range(size):
        values[k], f[k] = offsets[k] + x[-1] * matrix[last, k], 0.0
    for k in range(len(index)):
        f[k] = x[index[k]] * matrix[0, k]
    for axis in range(0 if len(index) else last):
        for k in range(size):
            f[k] += x[axis] * matrix[axis, k]
    if form == _LINE:
        for k in range(size):
            values[k] += f[k]
    elif form == _RAMP:
        for k in range(size):
            error, weight = y[k] - f[k], height * weights[k]
            clipped = min(max(steepness * error, low), high)
            values[k] += weight * clipped * (error - clipped * (0.5 / steepness))
            slopes[k] = -weight * clipped
            curvatures[k] = weight * steepness if clipped == steepness * error else 0.0
    elif form == _LOGISTIC:
        for k in range(size):
            margin = y[k] * f[k]
            odds = np.exp(-abs(margin))
            likelier = 1.0 / (1.0 + odds)
            values[k] += weights[k] * (np.log1p(odds) - min(margin, 0.0))
            slopes[k] = -y[k] * weights[k] * (odds * likelier if margin > 0 else likelier)
            curvatures[k] = weights[k] * odds * likelier * likelier
