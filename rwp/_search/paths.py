"""The neighbour graph, and Dijkstra's algorithm on it for the best moves."""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, fmin, helper, kernel
from rwp._search.nearest import nearest_neighbors
from rwp._search.queries import Records, Shape
from rwp._search.scores import clip, corner_scores, larger, move_score

# Factor, center, shape, the multiplier, and which rows are destinations.
Scores = tuple[np.ndarray, np.ndarray, Shape, float, np.ndarray]


class Graph(NamedTuple):
    """Each node is a distinct point, and stands for the rows that lie there.

    Attributes
    ----------
    starts, heads, lengths : ndarray
        The edges, in both directions, as a compressed sparse row matrix.
    node : ndarray of shape (N,)
        Each row's node.
    firsts, members : ndarray
        Node k has the rows ``members[firsts[k] : firsts[k + 1]]``.
    """

    starts: np.ndarray
    heads: np.ndarray
    lengths: np.ndarray
    node: np.ndarray
    firsts: np.ndarray
    members: np.ndarray

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def heap(self) -> np.ndarray:
        """Return room for all that one pass can push: a key, a distance and a node each."""
        return np.empty((len(self.heads) + len(self.starts), 3))


def neighbor_graph(X: np.ndarray, n_neighbors: int) -> Graph:
    """Join each distinct row to its nearest. Copies would use up a row's neighbours."""
    from scipy.sparse import csr_array

    members = np.argsort(X[:, 0])
    if not np.diff(X[members, 0]).all():
        members = np.lexsort(X.T[::-1])
    points = X[members]
    is_first = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    points, node = points[is_first], np.empty(len(X), dtype=np.intp)
    node[members] = np.cumsum(is_first) - 1
    count = min(n_neighbors + 1, len(points))
    lengths, heads = nearest_neighbors(points, count + 1)
    tied = np.flatnonzero(lengths[:, -2] >= lengths[:, -1] * (1 - 1e-12))
    lengths, heads = lengths[:, :-1], heads[:, :-1]
    if len(tied):  # Among equally near rows SciPy chooses, so that a cost stays what it was.
        from scipy.spatial import KDTree

        lengths[tied], heads[tied] = KDTree(points).query(points[tied], range(1, count + 1))
    starts = np.arange(0, lengths.size + 1, count, dtype=np.int32)
    edges = csr_array((lengths.ravel(), heads.ravel().astype(np.int32), starts))
    edges = edges.maximum(edges.T).tocsr()
    firsts = np.append(np.flatnonzero(is_first), len(X))
    return Graph(edges.indptr, edges.indices, edges.data, node, firsts, members)


@helper
def _precedes(key: float, distance: float, heap: np.ndarray, slot: int) -> bool:
    other = heap[uintp(slot), 0]
    return (key < other) | ((key == other) & (distance < heap[uintp(slot), 1]))


@helper
def _copy(heap: np.ndarray, slot: int, source: int) -> None:
    for field in range(3):
        heap[uintp(slot), field] = heap[uintp(source), field]


@helper
def _push(heap: np.ndarray, slot: int, key: float, distance: float, node: float) -> None:
    """Put an entry in the empty ``slot``, or above it."""
    while slot and _precedes(key, distance, heap, (slot - 1) >> 1):
        _copy(heap, slot, (slot - 1) >> 1)
        slot = (slot - 1) >> 1
    heap[slot, 0], heap[slot, 1], heap[slot, 2] = key, distance, node


@helper
def _pop(heap: np.ndarray, size: int) -> tuple[float, int]:
    """Remove the first entry, which leaves ``size``. Return its distance and node."""
    first, slot, child = (heap[0, 1], int(heap[0, 2])), 0, 1
    while child < size:
        child += _precedes(heap[uintp(child + 1), 0], heap[uintp(child + 1), 1], heap, child) & (
            child + 1 < size
        )
        _copy(heap, slot, child)
        slot, child = child, 2 * child + 1
    _push(heap, slot, heap[size, 0], heap[size, 1], heap[size, 2])
    return first


@helper
def _improves(key: float, charged: float, charge: float, other: float) -> bool:
    """Return whether a path that goes on for this ``charge`` beats ``other`` beyond rounding."""
    return key + charge + (1e-15 * (abs(key) + charged) if charged else 0.0) < other


@kernel
def spread(
    graph: Graph,
    y: float,
    scores: Scores,
    source: np.ndarray,
    distances: np.ndarray,
    keys: np.ndarray,
    heap: np.ndarray,
) -> None:
    """Find for each node the row with the greatest score − multiplier · path length, in one pass.

    Scores are for the target ``y``. The row goes to ``source``, its path's length to
    ``distances``, and minus the gain to ``keys``. The paths already there are the start, so little
    is left to do once the scores have settled.
    """
    starts, heads, lengths, _, firsts, members = graph
    factor, center, shape, multiplier, allowed = scores
    for node in range(len(keys)):
        row: int = source[node]
        key = multiplier * distances[node] - move_score(y, factor[row], center[row], shape)
        keys[node] = key if allowed[row] and key < np.inf else np.inf
        for k in range(uintp(firsts[node]), uintp(firsts[node + 1])):
            row = members[k]
            key = -move_score(y, factor[row], center[row], shape)
            if key <= keys[node] and allowed[row]:
                keys[node], distances[node], source[node] = key, 0.0, row
    size = 0
    for node in range(len(keys)):
        # Only a node that improves a neighbour, and that none improves, can be another's source.
        gives = takes = False
        for edge in range(uintp(starts[node]), uintp(starts[node + 1])):
            head, charge = uintp(heads[edge]), multiplier * lengths[edge]
            gives |= _improves(keys[node], multiplier * distances[node], charge, keys[head])
            takes |= _improves(keys[head], multiplier * distances[head], 2 * charge, keys[node])
        if gives and not takes:
            _push(heap, size, keys[node], distances[node], node)
            size += 1
    while size:
        size -= 1
        key = heap[0, 0]
        distance, node = _pop(heap, size)
        if key != keys[node] or distance != distances[node]:
            continue
        score = move_score(y, factor[source[node]], center[source[node]], shape)
        for edge in range(uintp(starts[node]), uintp(starts[node + 1])):
            head, further = uintp(heads[edge]), distance + lengths[edge]
            # Rounding must not let a key fall. Among equal keys, the shorter path wins.
            new = larger(multiplier * further - score, key)
            if new < keys[head] or (new == keys[head] and further < distances[head]):
                keys[head], distances[head], source[head] = new, further, source[node]
                _push(heap, size, new, further, head)
                size += 1


@kernel
def offer(
    y: np.ndarray,
    scores: Scores,
    found: Records,
    rows: np.ndarray,
    columns: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Score one move for each of ``rows``, and record it if it is better."""
    (factor, center, shape, multiplier, _), (best, column, cost) = scores, found
    for k in range(len(rows)):
        i, j = rows[k], columns[k]
        gain = move_score(y[i], factor[j], center[j], shape) - multiplier * costs[k]
        if gain > best[i]:
            best[i], column[i], cost[i] = gain, j, costs[k]


@kernel
def steepest_edge(graph: Graph, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    """Return the most that ``values`` change between two rows, per length of the edge between."""
    starts, heads, lengths, _, firsts, members = graph
    for node in range(len(low)):
        low[node], high[node] = np.inf, -np.inf
        for k in range(uintp(firsts[node]), uintp(firsts[node + 1])):
            value = values[uintp(members[k])]
            low[node], high[node] = fmin(low[node], value), fmax(high[node], value)
    steepest = 0.0
    for node in range(len(low)):
        for edge in range(uintp(starts[node]), uintp(starts[node + 1])):
            rise = high[uintp(heads[edge])] - low[node]
            if rise > steepest * lengths[edge]:
                steepest = rise / lengths[edge]
    return steepest


class Slopes(NamedTuple):
    """How fast ``factor`` and ``center`` can change along a path, and their extremes."""

    by_factor: float
    by_center: float
    corners: tuple[float, float, float, float]


class Chords(NamedTuple):
    """Bounds on what a row can gain from each node on, for a gain that is convex in the target.

    ``gains`` has those of `spread` for each of some targets, or is empty. Row i's target lies
    ``fractions[i]`` of the way past number ``bins[i]``, and its scores ``dips[i]`` below a chord.
    """

    gains: np.ndarray
    bins: np.ndarray
    fractions: np.ndarray
    dips: np.ndarray


@helper
def _ceiling(
    y: float,
    factor: float,
    center: float,
    shape: Shape,
    slopes: Slopes,
    top: float,
    multiplier: float,
    distance: float,
    is_squared: bool,
) -> float:
    """Bound the gain at a node and beyond it.

    A length t further on, the score is at most ``top``, and at most score + rate · t + bend · t².
    """
    (low, high, steepness, weight), by_factor, by_center = shape, slopes[0], slopes[1]
    score, ramp = (
        move_score(y, factor, center, shape),
        abs(clip(steepness * (y - center), low, high)),
    )
    if steepness > 1:  # The ramp may be a step, so take its greater side throughout.
        ramp, turn = larger(-low, high), 0.0
        score += abs(factor) * (high - low)
    else:
        turn = steepness * by_center
    rate = ramp * (by_factor + weight * by_center) + abs(factor) * turn
    bend, room = turn * (by_factor + weight * by_center / 2), larger(top - score, 0.0)
    t = 2 * room / (rate + np.sqrt(rate * rate + 4 * bend * room) + 1e-300)
    if not is_squared:
        return score - multiplier * distance + larger(room - multiplier * t, 0.0)
    if multiplier > bend:
        t = min(t, larger(rate - 2 * multiplier * distance, 0.0) / (2 * (multiplier - bend)))
    further = t * (rate + bend * t - multiplier * (2 * distance + t))
    return score - multiplier * distance**2 + larger(further, 0.0)


@kernel
def walk(
    graph: Graph,
    labeled: tuple[np.ndarray, np.ndarray],
    scores: Scores,
    slopes: Slopes,
    chords: Chords,
    is_squared: bool,
    found: Records,
    rows: np.ndarray,
    distances: np.ndarray,
    reached: np.ndarray,
    heap: np.ndarray,
) -> int:
    """Run Dijkstra's algorithm from each of ``rows``, but only to nodes past which a move may pay.

    Every node on the way to a better move passes that test, so its path is a shortest one.
    ``distances`` must be all ∞. Return the nodes settled, of which one with many rows is several.
    """
    starts, heads, lengths, nodes, firsts, members = graph
    (homes, y), (factor, center, shape, multiplier, allowed) = labeled, scores
    (best, column, cost), (small, large, near, far), settled = found, slopes[2], 0
    gains, bins, fractions, dips = chords
    for i in rows:
        label, record, reached[0], count, size = y[i], best[i], nodes[homes[i]], 1, 1
        a, b, c, e = corner_scores(label, small, large, near, far, shape)
        top = larger(larger(a, b), larger(c, e))
        heap[0, 0], heap[0, 1], heap[0, 2], distances[reached[0]] = 0.0, 0.0, reached[0], 0.0
        while size:
            size -= 1
            distance, node = _pop(heap, size)
            if distance > distances[node]:
                continue
            settled += 1 + (firsts[node + 1] - firsts[node]) // 8
            charge = distance * distance if is_squared else distance
            for k in range(uintp(firsts[node]), uintp(firsts[node + 1])):
                row: int = members[k]
                gain = move_score(label, factor[row], center[row], shape) - multiplier * charge
                if gain > record and allowed[row]:
                    best[i], column[i], cost[i], record = gain, row, charge, gain
            for edge in range(uintp(starts[node]), uintp(starts[node + 1])):
                head, further = heads[edge], distance + lengths[edge]
                if further >= distances[uintp(head)]:
                    continue
                if distances[uintp(head)] == np.inf:
                    reached[count] = head
                    count += 1
                distances[uintp(head)] = further
                if len(gains):
                    left, right = gains[bins[i], head], gains[bins[i] + 1, head]
                    beyond = (1 - fractions[i]) * left + fractions[i] * right - dips[i]
                    if beyond - multiplier * further <= record:
                        continue
                for k in range(uintp(firsts[head]), uintp(firsts[head + 1])):
                    row = members[k]
                    bound = _ceiling(
                        label,
                        factor[row],
                        center[row],
                        shape,
                        slopes,
                        top,
                        multiplier,
                        further,
                        is_squared,
                    )
                    if not bound <= record:
                        _push(heap, size, further, further, head)
                        size += 1
                        break
        for node in reached[:count]:
            distances[node] = np.inf
    return settled
