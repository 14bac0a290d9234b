"""The search for each labeled row's best allowed move: the pricing step of column generation."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rwp._checks import check_nonnegative, thread_count
from rwp._search.finders import check_full_scan, cost_blocks, fastest_finder
from rwp._search.geometry import Geometry, NormGeometry
from rwp._search.line import LineEnds
from rwp._search.queries import FACTOR_ALONE, FACTOR_TIMES_ERROR, Finder, Query, Records
from rwp._search.tree_finder import TreeFinder
from rwp.data.sample import Sample
from rwp.losses import Loss, PoissonLoss

Score = Callable[[np.ndarray], np.ndarray]
_ROUNDING = 1e-14
_LABELS = np.array([[-1.0], [1.0]])
# Over a wider range of predictions, the Poisson loss would lose digits as a compiled score.
_POISSON_RANGE = 100.0
_PILOT_STRIDE, _PILOT_ROWS = 16, 400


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

    @cached_property
    def pilot(self) -> "MoveSearch | None":
        """The search for a few of very many labeled rows, on the same tree.

        A solve on those finds a start cheaply. A poor one can make a search ten times as slow.
        """
        sample, few = self.sample, slice(_PILOT_STRIDE // 2, None, _PILOT_STRIDE)
        if sample.n_labeled < _PILOT_STRIDE * _PILOT_ROWS or not isinstance(
            self.finder, TreeFinder
        ):
            return None
        if np.ptp(y := sample.y[few].copy()) == 0:
            return None
        weights = None if sample.weights is None else sample.weights[few]
        sample = replace(sample, labeled=sample.labeled[few].copy(), y=y, weights=weights)
        finder = self.finder.for_labels(sample)
        return MoveSearch(sample, self.loss, self.geometry, None, self.flip_cost, lambda *_: finder)

    @cached_property
    def all_costs(self) -> np.ndarray:
        """The cost from each labeled row to each row of X, whatever their classes."""
        return self.geometry.block(self.sample.labeled)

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
        if factor is None and self._ends is not None and self._ends.suffice_for(f):
            labels = self._search_ends(self._ends, records, f, multiplier)
        elif self.loss.classification:
            labels = self._search_classes(records, score, multiplier)
        elif self.loss.ramp is not None:
            low, high, steepness, weight = self.loss.ramp
            shape = (low, high, steepness, weight if factor is None else 0.0)
            query = Query(self._zeros if factor is None else factor, f, shape, multiplier)
            self.finder.improve(records, self._everyone, query)
        elif isinstance(self.loss, PoissonLoss) and np.abs(f).max() < _POISSON_RANGE:
            self._search_counts(records, f, multiplier, factor)
        else:
            self._search_in_numpy(records, score, multiplier)
        rows = (records.column >= 0).nonzero()[0]
        columns, gains = records.column[rows], floor.copy()
        gains[rows] = records.gain[rows]
        return gains, Moves(rows, columns, records.cost[rows], labels[rows], f[columns])

    @cached_property
    def _ends(self) -> LineEnds | None:
        line = self.geometry
        if isinstance(line, NormGeometry) and line.power == 1 == line.points.shape[1]:
            return LineEnds(line, self.sample, self.loss.classification, self.flip_cost)
        return None

    def _search_ends(
        self, ends: LineEnds, records: Records, f: np.ndarray, multiplier: float
    ) -> np.ndarray:
        """Try a few moves for each row. Return the labels on arrival."""
        gains = self.loss.value(ends.labels, f[ends.columns]) - multiplier * ends.costs
        winners = np.arange(len(gains)), gains.argmax(axis=1)
        records.offer(winners[0], gains[winners], ends.columns[winners], ends.costs[winners])
        return ends.labels[winners]

    def _search_counts(
        self, records: Records, f: np.ndarray, multiplier: float, factor: np.ndarray | None
    ) -> None:
        """Search under the Poisson loss, whose residual and value are both linear in y."""
        y, mean = self.sample.y, np.exp(f)
        if factor is not None:
            query = Query(factor, mean, FACTOR_TIMES_ERROR, multiplier)
            return self.finder.improve(records, self._everyone, query)
        # exp(f) − y · (f − base) differs from the loss by a number for each row.
        base = f.min() - 1.0
        shift = math.exp(base) - self.loss.value(y, np.full(len(y), base))
        found = Records(records.gain + shift, *map(np.copy, records[1:]))
        query = Query(base - f, mean / (f - base), FACTOR_TIMES_ERROR, multiplier)
        self.finder.improve(found, self._everyone, query)
        rows = (found.column >= 0).nonzero()[0]
        columns, costs = found.column[rows], found.cost[rows]
        records.offer(
            rows, self.loss.value(y[rows], f[columns]) - multiplier * costs, columns, costs
        )
        return None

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
                    flipped, ~own, Query(factor, self._zeros, FACTOR_ALONE, multiplier)
                )
            query = Query(factor, self._zeros, FACTOR_ALONE, multiplier, others)
            self.finder.improve(records, own, query)
        if not flips:
            return y
        gain = np.where(flipped.column >= 0, flipped.gain - multiplier * self.flip_cost, -np.inf)
        better = records.offer(
            np.arange(len(y)), gain, flipped.column, flipped.cost + self.flip_cost
        )
        return np.where(better, -y, y)

    def _search_in_numpy(self, records: Records, score: Score, multiplier: float) -> None:
        """Evaluate every move, for a regression loss that the compiled search does not know."""
        y = self.sample.y
        for rows, costs in cost_blocks(self.geometry, self.sample, np.arange(len(y))):
            charges = multiplier * costs if multiplier else np.where(costs < np.inf, 0.0, np.inf)
            gains = score(y[rows, None]) - charges
            winners = np.arange(len(rows)), gains.argmax(axis=1)
            records.offer(rows, gains[winners], winners[1], costs[winners])

    def _typical_costs(self) -> tuple[float, float]:
        """Return the cost of a short move and of an ordinary one. They only set starting points."""
        n, (n_rows, d) = self.sample.n_labeled, self.sample.positions.shape
        stride = -(-n_rows // 2**14)
        costs = self.geometry.block(self.sample.labeled[:: -(-n // 4)], slice(None, None, stride))
        positive = (costs > 0) & (costs < np.inf)
        ordinary = costs[positive]
        if not len(ordinary):
            return 1.0, 1.0
        nearest = sorted(np.where(positive, costs, ordinary.max()).min(axis=1).tolist())
        ordinary = np.sort(ordinary[:: -(-len(ordinary) // 64)])
        # Among `stride` times as many rows, neighbours are closer by its d-th root.
        near = nearest[len(nearest) // 2] / stride ** (self.geometry.power / d)
        return near, float(ordinary[len(ordinary) // 2])
