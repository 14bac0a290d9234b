"""The profile's dual for any estimating equation, whose values are written out in a table."""

from typing import NamedTuple

import numpy as np

from rwp._search.finders import cost_blocks
from rwp._search.geometry import MAX_KEPT_COSTS
from rwp._search.search import Moves, MoveSearch
from rwp.data.units import whiten
from rwp.pool.profile_program import ProfileProgram

_ROUNDING = 1e-14


class MomentTable:
    """h at every row of X with every distinct label, and the costs of all moves.

    Parameters
    ----------
    search : MoveSearch
    values : ndarray of shape (labels, N, q)
        In the order of the sorted labels.

    Attributes
    ----------
    basis : ndarray of shape (q, q)
        Whitens h. A column is 0 for each equation that the others imply.
    values : ndarray of shape (labels, N, q)
        ``h @ basis``.
    own : ndarray of shape (n, q)
        Those of the labeled rows, where they are.
    ignores_rows : ndarray of bool, shape (q,)
        The equations that vary with the label alone.
    """

    def __init__(self, search: MoveSearch, values: np.ndarray) -> None:
        sample, q = search.sample, values.shape[2]
        self.search, self.kind = search, np.unique(sample.y, return_inverse=True)[1]
        varies = (values[:, 0] != values[0, 0]).any(axis=0)
        self.ignores_rows = varies & (values == values[:, :1]).all(axis=(0, 1))
        basis = whiten(values.reshape(-1, q), intercept=False, resist_outliers=True).basis
        self.basis = np.pad(basis, [(0, 0), (0, q - basis.shape[1])])
        self.values = values @ self.basis
        self.own = self.values[self.kind, sample.labeled]
        self._blocks = None
        if sample.n_labeled * len(sample.X) <= MAX_KEPT_COSTS:
            self._blocks = list(cost_blocks(search.geometry, sample, np.arange(sample.n_labeled)))

    def best(self, x: np.ndarray, *, free: bool = False) -> "Best":
        """Return each row's greatest xᵀh − cost. With ``free``, allowed moves cost nothing."""
        sample, scores = self.search.sample, self.values @ x
        n = sample.n_labeled
        best = Best(np.empty(n), np.empty(n, dtype=int), np.empty(n))
        for rows, costs in self._blocks or cost_blocks(self.search.geometry, sample, np.arange(n)):
            gains = scores[self.kind[rows]]
            gains -= np.where(costs < np.inf, 0.0, np.inf) if free else costs
            winners = np.arange(len(rows)), gains.argmax(axis=1)
            best.gain[rows], best.column[rows] = gains[winners], winners[1]
            best.cost[rows] = costs[winners]
        return best


class Best(NamedTuple):
    """Each labeled row's best move."""

    gain: np.ndarray
    column: np.ndarray
    cost: np.ndarray


class TableProgram(ProfileProgram):
    """The profile's dual with h_ij from a table. ``target`` is in the table's coordinates.

    Every search reads all moves, so h need not be smooth, or even continuous.
    """

    def __init__(self, table: MomentTable, target: np.ndarray) -> None:
        self._table, self._search, self.stay = table, table.search, table.search.stay()
        self.n_rows, self.unit = len(table.own), 1.0
        self.own_moments, self.own_mean = table.own, table.search.sample.mass @ table.own
        self.linear, self.penalty = -target, np.zeros((len(target), len(target)))

    def _from_pilot(self) -> None:
        return None

    def _moments(self, moves: Moves) -> tuple[np.ndarray, np.ndarray, float]:
        _, n_rows, q = (values := self._table.values).shape
        return values.reshape(-1, q), self._table.kind[moves.row] * n_rows + moves.column, 1.0

    def _best_moves(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, Moves]:
        gain, column, cost = self._table.best(x)
        # A move that ties the floor to rounding is one that the caller has already.
        rows = np.flatnonzero(gain > floor + _ROUNDING * np.abs(floor))
        labels = self.stay.label[rows]
        return np.maximum(gain, floor), Moves(rows, column[rows], cost[rows], labels, labels)

    def _free_gains(self, x: np.ndarray) -> np.ndarray:
        return self._table.best(x, free=True).gain
