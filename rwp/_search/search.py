"""The search for each labeled row's best allowed move: the pricing step of column generation."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rwp._checks import check_nonnegative, thread_count
from rwp._search.finders import check_full_scan, cost_blocks, fastest_finder
from rwp._search.geometry import Geometry
from rwp._search.queries import Finder, Query, Records
from rwp.data.sample import Sample
from rwp.losses import Loss

Score = Callable[[np.ndarray], np.ndarray]
_ROUNDING = 1e-14
_LABELS = np.array([[-1.0], [1.0]])
_FACTOR_ALONE = (1.0, 1.0, 1.0, 0.0)


class Moves(NamedTuple):
    """Labeled row ``row`` goes to row ``column`` of X at ``cost``, and arrives with ``label``.

    ``anchor`` is the prediction there when the move was found. A loss without curvature is
    replaced by its tangent at that point.
    """

    row: np.ndarray
    column: np.ndarray
    cost: np.ndarray
    label: np.ndarray
    anchor: np.ndarray

    def take(self, positions: np.ndarray) -> "Moves":
        return Moves(*[field[positions] for field in self])

    def join(self, other: "Moves") -> "Moves":
        return Moves(*map(np.concatenate, zip(self, other, strict=True)))


class MoveSearch:
    """Finds, for each labeled row, the move that maximises score − multiplier · cost.

    That maximum is the score's c-transform, at the cost multiplier · c.

    In regression a row may move to any row. In classification it may move to the pool, or to
    a labeled row of its own class; and, for ``flip_cost`` more, to any row with the other label.
    """

    def __init__(
        self,
        sample: Sample,
        loss: Loss,
        geometry: Geometry,
        n_jobs: int | None = None,
        flip_cost: float = np.inf,
        make_finder: Callable[[Geometry, Sample, int], Finder] = fastest_finder,
    ) -> None:
        self.sample, self.loss, self.geometry = sample, loss, geometry
        self.flip_cost = check_nonnegative("flip_cost", flip_cost, finite=False)
        if self.flip_cost == 0 or (self.flip_cost < np.inf and not loss.classification):
            raise ValueError("flip_cost must be positive, and applies to classification only.")
        if not loss.classification and loss.ramp is None:
            check_full_scan(sample)
        self.finder = make_finder(geometry, sample, thread_count(n_jobs))
        self._zeros, self._everyone = np.zeros(len(sample.X)), np.ones(sample.n_labeled, dtype=bool)
        self.near_cost, self.far_cost = self._typical_costs()

    def stay(self) -> Moves:
        """Return the moves that leave every row where it is."""
        n, y = self.sample.n_labeled, self.sample.y
        return Moves(np.arange(n), self.sample.labeled, np.zeros(n), y, y)

    def best(
        self, f: np.ndarray, multiplier: float, floor: np.ndarray, factor: np.ndarray | None = None
    ) -> tuple[np.ndarray, Moves]:
        """Return each row's greatest gain, and the moves that beat the row's ``floor``.

        The score of a move to row j is ``loss.value(y, f[j])``, or, if ``factor`` is given,
        ``factor[j] * loss.residual(y, f[j])``. A gain below ``floor`` is reported as ``floor``.
        """

        def score(y: np.ndarray) -> np.ndarray:
            values = self.loss.value(y, f) if factor is None else factor * self.loss.residual(y, f)
            return np.ascontiguousarray(values, dtype=float)

        y = labels = self.sample.y
        # A move that ties the floor to rounding is one that the caller has already.
        bar = floor * (1 + np.copysign(_ROUNDING, floor))
        records = Records(bar, np.full(len(y), -1), np.empty(len(y)))
        if self.loss.classification:
            labels = self._search_classes(records, score, multiplier)
        elif self.loss.ramp is not None:
            low, high, steepness, weight = self.loss.ramp
            shape = (low, high, steepness, weight if factor is None else 0.0)
            query = Query(self._zeros if factor is None else factor, f, shape, multiplier)
            self.finder.improve(records, self._everyone, query)
        else:
            self._search_in_numpy(records, score, multiplier)
        rows = (records.column >= 0).nonzero()[0]
        columns, gains = records.column[rows], floor.copy()
        gains[rows] = records.gain[rows]
        return gains, Moves(rows, columns, records.cost[rows], labels[rows], f[columns])

    @cached_property
    def _classes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each class: which labeled rows have it, and the rows of X that have the other."""
        return [(own, self.sample.labeled[~own]) for own in self.sample.y == _LABELS]

    def _search_classes(self, records: Records, score: Score, multiplier: float) -> np.ndarray:
        """Search with one score per destination and class. Return the labels on arrival."""
        y, flips = self.sample.y, self.flip_cost < np.inf
        if flips:
            flipped = Records(
                records.gain + multiplier * self.flip_cost, *map(np.copy, records[1:])
            )
        for factor, (own, others) in zip(score(_LABELS), self._classes, strict=True):
            if flips:
                self.finder.improve(
                    flipped, ~own, Query(factor, self._zeros, _FACTOR_ALONE, multiplier)
                )
            query = Query(factor, self._zeros, _FACTOR_ALONE, multiplier, others)
            self.finder.improve(records, own, query)
        if not flips:
            return y
        gain = flipped.gain - multiplier * self.flip_cost
        better = (flipped.column >= 0) & (gain > records.gain)
        found = gain, flipped.column, flipped.cost + self.flip_cost
        for field, value in zip(records, found, strict=True):
            field[better] = value[better]
        return np.where(better, -y, y)

    def _search_in_numpy(self, records: Records, score: Score, multiplier: float) -> None:
        """Evaluate every move, for a regression loss that the compiled search does not know."""
        y = self.sample.y
        for rows, costs in cost_blocks(self.geometry, self.sample, np.arange(len(y))):
            charges = multiplier * costs if multiplier else np.where(costs < np.inf, 0.0, np.inf)
            gains = score(y[rows, None]) - charges
            winners = np.arange(len(rows)), gains.argmax(axis=1)
            better = gains[winners] > records.gain[rows]
            found = gains[winners], winners[1], costs[winners]
            for field, value in zip(records, found, strict=True):
                field[rows[better]] = value[better]

    def _typical_costs(self) -> tuple[float, float]:
        """Return the cost of a short move and of an ordinary one. They only set starting points."""
        n, (n_rows, d) = self.sample.n_labeled, self.sample.positions.shape
        stride = -(-n_rows // 2**14)
        costs = self.geometry.block(self.sample.labeled[:: -(-n // 4)], slice(None, None, stride))
        positive = (costs > 0) & (costs < np.inf)
        if not positive.any():
            return 1.0, 1.0
        nearest = np.sort(costs.min(axis=1, where=positive, initial=costs[positive].max()))
        ordinary = costs[positive]
        ordinary = np.sort(ordinary[:: -(-len(ordinary) // 64)])
        # Among `stride` times as many rows, neighbours are closer by its d-th root.
        near = float(nearest[len(nearest) // 2]) / stride ** (self.geometry.power / d)
        return near, float(ordinary[len(ordinary) // 2])
