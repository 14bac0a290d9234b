"""Following the interior-point steps to a given gap, on linear or on curved pieces."""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, kernel
from rwp._solvers import interior_point as method
from rwp._solvers.dense import panel_for
from rwp._solvers.interior_point import HESSIAN, LINEAR, NUMBERS, ROWS, SHARE, TERMS, X
from rwp._solvers.layers import arrange
from rwp._solvers.pieces import N_NUMBERS, PRICE, SCALE, VALUE, Pieces

_WORK_PER_CALL = 10**10  # Short calls let Ctrl-C through.
_UNIT = np.ones((1, 1))


class Iterate(NamedTuple):
    """A point, the pieces' multipliers, their duality gap, and each row's greatest piece."""

    x: np.ndarray
    share: np.ndarray
    gap: float
    tops: np.ndarray


class CentralPath:
    """Minimises  linear @ x + x @ hessian @ x / 2 + Σ_i max_k g_k(x), from ``start``."""

    def __init__(
        self, pieces: Pieces, start: np.ndarray, linear: np.ndarray, hessian: np.ndarray
    ) -> None:
        size, d, features = len(pieces.row), len(start), pieces.features
        places = np.zeros((5, size + 2), dtype=np.intp)
        count = arrange(pieces.row, places)
        self._pieces, self._order, self._layers = pieces, places[0, :size], places[1, :count]
        by_piece = np.empty((method.PIECE_ROWS, size))
        columns = np.empty((3, 2 if features is None else d, size))
        squares, by_axis = np.empty((3, d, d)), np.empty((method.AXIS_ROWS, d))
        squares[HESSIAN], by_axis[X], by_axis[LINEAR] = hessian, start, linear
        self._blocks = by_piece, columns, squares, by_axis, panel_for(d)
        self._index: np.ndarray | None
        if features is None:
            self._index, self._n_coefs = pieces.positions[self._order], d - 1
            source = _UNIT, np.zeros(size, dtype=np.intp)
        else:
            self._index, self._n_coefs = None, features.shape[1]
            source = features, pieces.positions
        _lay_out(self._order, *source, pieces.numbers, by_piece, columns)

    def follow(self, gap: float, goal: tuple[float, float, float], max_steps: int) -> Iterate:
        """Go from about ``gap`` to the ``goal`` of `interior_point.follow`."""
        pieces, (by_piece, columns, _, by_axis, _) = self._pieces, self._blocks
        d, progress = by_axis.shape[1], method.at_start(float(gap))
        step_work = (columns.size // 3 + d * d) * (d + 20)
        limits = max_steps, min(max(_WORK_PER_CALL // step_work, 3), max_steps)
        given = self._layers, self._index, self._blocks, pieces.form, self._n_coefs, goal, limits
        while True:
            ended, progress = method.follow(*given, progress)
            if ended:
                break
            pieces.complete(by_piece[NUMBERS:], by_piece[TERMS:])
        share, tops = np.empty(len(pieces.row)), np.empty(pieces.n_rows)
        _gather(pieces.row, self._order, by_piece, share, tops)
        return Iterate(by_axis[X].copy(), share, progress[0], tops)


@kernel
def _lay_out(
    order: np.ndarray,
    features: np.ndarray,
    positions: np.ndarray,
    numbers: np.ndarray,
    by_piece: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Write the pieces' numbers and gradients in this order."""
    for kind in range(N_NUMBERS):
        for k in range(len(order)):
            by_piece[NUMBERS + kind, k] = numbers[kind, uintp(order[k])]
    for k in range(len(order)):
        columns[ROWS, -1, k] = by_piece[NUMBERS + PRICE, k]  # Overwritten, if there is no λ.
        scale, source = by_piece[NUMBERS + SCALE, k], uintp(positions[uintp(order[k])])
        for axis in range(features.shape[1]):
            columns[ROWS, axis, k] = scale * features[source, axis]


@kernel
def _gather(
    row: np.ndarray, order: np.ndarray, by_piece: np.ndarray, share: np.ndarray, tops: np.ndarray
) -> None:
    """Write the shares in the pieces' own order, and each row's greatest value."""
    for i in range(len(tops)):
        tops[i] = -np.inf
    for position in range(len(order)):
        k = uintp(order[position])
        i, share[k] = uintp(row[k]), by_piece[SHARE, position]
        tops[i] = fmax(tops[i], by_piece[TERMS + VALUE, position])
