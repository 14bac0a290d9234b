"""The best move into each row of X, which a wide problem needs beside the best out of each label.

With about as many coefficients as labels, the predictions at rows that no known move reaches are
free to run off. The labeled rows then all choose the same few worst rows, so that a search pins
down only those. Asking each destination for its best origin pins down many at once.
"""

import numpy as np

from rwp._search.search import Moves, MoveSearch

MOST_ARRIVALS = 2**22  # Moves, which bounds the memory.


class Arrivals:
    """Keeps all n × N costs. Moves that flip a label are left to the search."""

    def __init__(self, search: MoveSearch) -> None:
        sample, self._loss = search.sample, search.loss
        self._y, costs = sample.y, search.geometry.block(sample.labeled)
        # Each class is a group of its own, since each holds a prediction from one side only.
        self._groups = [np.arange(sample.n_labeled)]
        if self._loss.classification:
            costs[:, sample.labeled] += np.where(sample.y[:, None] == sample.y, 0.0, np.inf)
            self._groups = [np.flatnonzero(sample.y == label) for label in np.unique(sample.y)]
        self._labels, self._label = np.unique(sample.y, return_inverse=True)
        self._barred = np.isinf(costs)
        self._costs = np.where(self._barred, 0.0, costs)

    def beside(
        self,
        found: Moves,
        f: np.ndarray,
        multiplier: float,
        floor: np.ndarray,
        most: int,
        factor: np.ndarray | None = None,
    ) -> Moves:
        """Add to ``found`` the ``most`` arrivals that exceed their row's ``floor`` by most.

        Moves are scored as in `MoveSearch.best`.
        """
        loss, y = self._loss, self._labels[:, None]
        excess = (loss.value(y, f) if factor is None else factor * loss.residual(y, f))[self._label]
        excess -= multiplier * self._costs
        excess -= (floor + 1e-12 * np.abs(floor))[:, None]  # A tie is a move that is known.
        excess[self._barred] = -np.inf
        rows = np.concatenate([group[excess[group].argmax(axis=0)] for group in self._groups])
        columns = np.arange(len(rows)) % len(f)
        excess[found.row, found.column] = 0.0
        best = np.argsort(-excess[rows, columns])[:most]
        best = best[excess[rows[best], columns[best]] > 0]
        rows, columns = rows[best], columns[best]
        return found.join(
            Moves(rows, columns, self._costs[rows, columns], self._y[rows], f[columns])
        )
