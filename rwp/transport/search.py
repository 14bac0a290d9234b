"""The search for each labeled row's best allowed move."""

from typing import NamedTuple

import numpy as np

from rwp.transport.checks import thread_count
from rwp.transport.costs import NormCost
from rwp.transport.finders import Records, make_finder
from rwp.transport.losses import Loss
from rwp.transport.sample import Sample

_FACTOR_ALONE = (1.0, 1.0, 1.0, 0.0)


class Moves(NamedTuple):
    """Labeled row ``row`` goes to row ``column`` of X at ``cost``, and arrives with ``label``."""

    row: np.ndarray
    column: np.ndarray
    cost: np.ndarray
    label: np.ndarray

    def take(self, positions: np.ndarray) -> "Moves":
        return Moves(*[field[positions] for field in self])

    def join(self, other: "Moves") -> "Moves":
        return Moves(*map(np.concatenate, zip(self, other, strict=True)))


class MoveSearch:
    """Finds, for each labeled row, the move that maximises score − price · cost.

    In regression a row may move to any row. In classification it may move to the pool, or to
    a labeled row of its own class.
    """

    def __init__(
        self, sample: Sample, loss: Loss, cost: NormCost, n_jobs: int | None = None
    ) -> None:
        self.sample, self.loss, self.power = sample, loss, cost.power
        self._finder = make_finder(sample, cost, thread_count(n_jobs))
        self.near_cost, self.far_cost = self._typical_costs()

    def stay(self) -> Moves:
        """Return the moves that leave every row where it is."""
        n = self.sample.n_labeled
        return Moves(np.arange(n), self.sample.labeled, np.zeros(n), self.sample.y)

    def best(
        self, f: np.ndarray, price: float, floor: np.ndarray, factor: np.ndarray | None = None
    ) -> tuple[np.ndarray, Moves]:
        """Return each row's greatest gain, and the moves that beat the row's ``floor``.

        The score of a move to row j is ``loss.value(y, f[j])``, or, if ``factor`` is given,
        ``factor[j] * loss.residual(y, f[j])``. A gain below ``floor`` is reported as ``floor``.
        """
        y, loss = self.sample.y, self.loss
        records = Records(floor.copy(), np.full(len(y), -1), np.empty(len(y)))
        scores = np.zeros((2, len(f)))
        if loss.classification:
            for label in np.array([-1.0, 1.0]):
                own = y == label
                scores[0] = (
                    loss.value(label, f) if factor is None else factor * loss.residual(label, f)
                )
                scores[0, self.sample.labeled[~own]] = -np.inf
                self._finder.improve(records, own, y, scores, _FACTOR_ALONE, price)
        else:
            assert loss.ramp is not None
            low, high, steepness, weight = loss.ramp
            scores[1] = f
            if factor is not None:
                scores[0], weight = factor, 0.0
            everyone = np.ones(len(y), dtype=bool)
            self._finder.improve(
                records, everyone, y, scores, (low, high, steepness, weight), price
            )
        rows = np.flatnonzero(records.column >= 0)
        return records.gain, Moves(rows, records.column[rows], records.cost[rows], y[rows])

    def _typical_costs(self) -> tuple[float, float]:
        """Return the cost of a short move and of an ordinary one. They only set starting points."""
        n = self.sample.n_labeled
        costs = self._finder.costs(np.arange(0, n, -(-n // 4)))
        positive = (costs > 0) & (costs < np.inf)
        if not positive.any():
            return 1.0, 1.0
        nearest = np.sort(costs.min(axis=1, where=positive, initial=costs[positive].max()))
        ordinary = costs[positive]
        ordinary = np.sort(ordinary[:: -(-len(ordinary) // 64)])
        return float(nearest[len(nearest) // 2]), float(ordinary[len(ordinary) // 2])
