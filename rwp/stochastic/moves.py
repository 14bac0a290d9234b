"""Each labeled row's allowed moves, numbered so that they can be listed or drawn."""

import numpy as np

from rwp._search.search import Moves, MoveSearch

# Costs are computed on this many feature values at a time, which bounds the memory.
_BLOCK = 2**21


class AllowedMoves:
    """Labeled row i has the moves 0, …, ``counts[i]`` − 1, of which ``stay[i]`` goes nowhere.

    Those that keep the label come first. If labels may flip, one to every row follows.
    """

    def __init__(self, search: MoveSearch) -> None:
        self._search, sample = search, search.sample
        self.weights, self.mass = sample.weights, sample.mass
        self._block = max(1, _BLOCK // sample.X.shape[1])
        side = np.zeros(len(sample.X))
        if search.loss.classification:
            side[sample.labeled] = sample.y
        # With the pool between the two classes, each class's destinations are one run.
        self._order = np.argsort(side, kind="stable")
        own = side[sample.labeled]
        self._first = np.where(own > 0, np.sum(side < 0), 0)
        self._keeping = np.where(own < 0, np.sum(side <= 0), len(side)) - self._first
        self.counts = self._keeping + len(side) * (search.flip_cost < np.inf)
        self.stay = np.argsort(self._order)[sample.labeled] - self._first

    def take(self, rows: np.ndarray, numbers: np.ndarray) -> Moves:
        """Return the moves of the labeled ``rows`` that have these ``numbers``."""
        search = self._search
        origins, labels = search.sample.labeled[rows], search.sample.y[rows]
        beyond = numbers - self._keeping[rows]
        flips = beyond >= 0
        columns = self._order[np.where(flips, beyond, self._first[rows] + numbers)]
        blocks = (slice(k, k + self._block) for k in range(0, len(rows), self._block))
        costs = np.concatenate([search.geometry.between(origins[k], columns[k]) for k in blocks])
        costs[flips] += search.flip_cost
        labels[flips] *= -1
        return Moves(rows, columns, costs, labels, labels)
