"""A search along the neighbour graph that computes only the paths that may pay."""

from collections.abc import Callable

import numpy as np

from rwp._search import paths
from rwp._search.geometry import GraphGeometry
from rwp._search.knots import place_knots
from rwp._search.queries import FACTOR_ALONE, NO_ROWS, Finder, Query, Records, in_threads
from rwp.data.sample import Sample

_PROBES = 16
_KNOTS = 6
_NO_CHORDS = paths.Chords(np.empty((0, 0)), NO_ROWS, np.empty(0), np.empty(0))


class GraphFinder:
    """Gives way to the finder of ``make_table`` once its walks have cost a share of its paths.

    ``credit`` is that share. With ∞ it walks throughout: at worst, a walk is a full pass.
    """

    def __init__(
        self,
        geometry: GraphGeometry,
        sample: Sample,
        threads: int,
        make_table: Callable[[], Finder],
        credit: float,
    ) -> None:
        self._graph, self._power, self._threads = geometry.graph, geometry.power, threads
        self._labeled, self._homes = (sample.labeled, sample.y), self._graph.node[sample.labeled]
        self._make_table = make_table
        self._credit = credit * geometry.reach(sample.labeled)
        self._paths: dict[tuple[float, bytes], tuple[np.ndarray, np.ndarray]] = {}
        self.table: Finder | None = None

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        rows, allowed = chosen.nonzero()[0], np.ones(len(query.factor), dtype=bool)
        allowed[query.barred] = False
        scores = query.factor, query.center, query.shape, query.multiplier, allowed
        if self._power == 1 and query.shape == FACTOR_ALONE:
            # With one score for each destination, one pass from all of them serves every row.
            records.offer(rows, *(field[self._homes[rows]] for field in self._spread(0.0, scores)))
            return
        if self.table is None and not self._walk(records, rows, query, scores):
            self.table = self._make_table()
        if self.table is not None:
            self.table.improve(records, chosen, query)

    def _spread(self, y: float, scores: paths.Scores) -> Records:
        """Return the best move from each node, for a row with this target."""
        graph = self._graph
        name, keys = (y, scores[-1].tobytes()), np.empty(graph.size)
        if name not in self._paths:
            self._paths[name] = graph.members[graph.firsts[:-1]], np.zeros(graph.size)
        source, distances = self._paths[name]
        paths.spread(graph, y, scores, source, distances, keys, graph.heap())
        return Records(-keys, source, distances)

    def _chords(
        self, records: Records, rows: np.ndarray, query: Query, scores: paths.Scores
    ) -> paths.Chords:
        """Search for a few targets from every node, and offer the moves found to all ``rows``."""
        y, homes = self._labeled[1], self._homes[rows]
        knots, bins, fractions = place_knots(y, _KNOTS)
        passes = [self._spread(knot, scores) for knot in knots]
        for best in passes:
            reached = rows, best.column[homes], best.cost[homes]
            paths.offer(y, scores, records, *reached)
        bend = query.shape[3] / 2 if query.is_quadratic else 0.0
        dips = bend * (y - knots[bins]) * (knots[bins + 1] - y)
        return paths.Chords(np.array([best.gain for best in passes]), bins, fractions, dips)

    def _walk(self, records: Records, rows: np.ndarray, query: Query, scores: paths.Scores) -> bool:
        """Search from each row. Return False, with that unfinished, if a table should take over."""
        graph, factor, center = self._graph, query.factor, query.center
        corners = factor.min(), factor.max(), center.min(), center.max()
        by_factor, by_center = (
            paths.steepest_edge(graph, values, *np.empty((2, graph.size))) if high > low else 0.0
            for values, low, high in [(factor, *corners[:2]), (center, *corners[2:])]
        )
        given = graph, self._labeled, scores, paths.Slopes(by_factor, by_center, corners)
        chords = _NO_CHORDS
        is_convex = query.shape[3] > 0 or query.is_quadratic
        if self._power == 1 and is_convex and len(rows) > 2 * _KNOTS:
            self._credit -= _KNOTS * graph.size / 2
            if self._credit < 0:
                return False
            chords = self._chords(records, rows, query, scores)

        def search(rows: np.ndarray) -> int:
            work = np.full(graph.size, np.inf), np.empty(graph.size, dtype=np.intp), graph.heap()
            return paths.walk(*given, chords, self._power == 2, records, rows, *work)

        count = len(rows) // _PROBES + 1
        probed = search(rows[::count].copy())
        if count * probed > self._credit:
            return False
        rest = np.delete(rows, slice(None, None, count))
        parts = np.array_split(rest, max(count * probed // 2**18 + 1, self._threads))
        self._credit -= probed + sum(in_threads(search, parts, self._threads))
        return True
