"""The best move into each row of X, which a wide problem needs beside the best out of each label.

With about as many coefficients as labels, the predictions at rows that no known move reaches are
free to run off. The labeled rows then all choose the same few worst rows, so that a search pins
down only those. Asking each destination for its best origin pins down many at once.
"""

import numpy as np

from rwp._search.compiled import kernel
from rwp._search.search import Moves, MoveSearch

MOST_ARRIVALS = 2**22  # Moves, which bounds the memory.


class Arrivals:
    """Keeps all n × N costs. Moves that flip a label are left to the search."""

    def __init__(self, search: MoveSearch) -> None:
        sample, self._loss = search.sample, search.loss
        self._y, costs = sample.y, search.all_costs
        self._labels, self._label = np.unique(sample.y, return_inverse=True)
        # Each class is a group of its own, since each holds a prediction from one side only.
        self._group = self._label * self._loss.classification
        if self._loss.classification:
            costs = costs.copy()
            costs[:, sample.labeled] += np.where(sample.y[:, None] == sample.y, 0.0, np.inf)
        self._costs = costs
        self._excess = np.empty((self._group.max() + 1, costs.shape[1]))
        self._origins = np.empty(self._excess.shape, dtype=np.intp)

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
        scores = loss.value(y, f) if factor is None else factor * loss.residual(y, f)
        scores = np.ascontiguousarray(scores, dtype=float)
        excess, origins = self._excess, self._origins
        by_row = self._label, self._group, floor
        _best_origins(scores, self._costs, multiplier, by_row, found[:2], excess, origins)
        best = excess.ravel().nonzero()[0]
        if len(best) > most:
            best = best[np.argpartition(excess.ravel()[best], -most - 1)[len(best) - most :]]
        rows, columns = origins.ravel()[best], best % len(f)
        return found.join(
            Moves(rows, columns, self._costs[rows, columns], self._y[rows], f[columns])
        )


@kernel
def _best_origins(
    scores: np.ndarray,
    costs: np.ndarray,
    multiplier: float,
    by_row: tuple[np.ndarray, np.ndarray, np.ndarray],
    found: tuple[np.ndarray, np.ndarray],
    excess: np.ndarray,
    origins: np.ndarray,
) -> None:
    """Write each group's best origin for each destination. The excess is 0 if it is no news."""
    label, group, floor = by_row
    for best in excess:
        for j in range(len(best)):
            best[j] = 0.0
    for i in range(len(costs)):
        bar = floor[i] + 1e-12 * abs(floor[i])  # A tie is a move that is known.
        score, cost, best, origin = scores[label[i]], costs[i], excess[group[i]], origins[group[i]]
        for j in range(len(cost)):
            gain = score[j] - multiplier * cost[j] - bar  # NaN, if barred at a multiplier of 0.
            if gain > best[j]:
                best[j], origin[j] = gain, i
    for k, i in enumerate(found[0]):
        if origins[group[i], found[1][k]] == i:
            excess[group[i], found[1][k]] = 0.0
