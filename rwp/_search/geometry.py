"""Costs between the rows of one data set. An infinite cost forbids a move."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rwp._search import scan

# The most costs that are kept in memory: 128 MB.
MAX_KEPT_COSTS = 2**24


class Geometry(ABC):
    """A cost, bound to rows. It grows like the distance to this ``power``."""

    power: int

    @abstractmethod
    def block(self, rows: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the matrix of costs from each of ``rows`` to each of ``columns``."""

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the cost from each of ``rows`` to the matching entry of ``columns``."""
        rows, columns = np.broadcast_arrays(rows, columns)
        costs = np.empty(rows.shape)
        for row in np.unique(rows):
            own = rows == row
            costs[own] = self.block(np.array([row]), columns[own])[0]
        return costs


class NormGeometry(Geometry):
    """Distances between ``points``, which a k-d tree can search."""

    def __init__(self, points: np.ndarray, order: float, power: int) -> None:
        self.points, self.norm, self.power = points, (float(order), float(power)), power

    def block(self, rows: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        destinations = np.array(self.points[columns].T, order="C")
        costs = np.empty((len(rows), destinations.shape[1]))
        scan.fill_costs(costs, self.points[rows], destinations, self.norm)
        return costs

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        order, power = self.norm
        return np.linalg.norm(self.points[rows] - self.points[columns], order, axis=-1) ** power


class GraphGeometry(Geometry):
    """Shortest paths on the nearest-neighbour graph."""

    def __init__(self, X: np.ndarray, n_neighbors: int, power: int) -> None:
        from scipy.sparse import csr_array
        from scipy.spatial import KDTree

        # Copies of a row would use up its neighbours and cut it off from the rest.
        points, node = np.unique(X, axis=0, return_inverse=True)
        self._node = node.ravel()  # NumPy 2.0.0 returns a column.
        count = min(n_neighbors + 1, len(points))
        lengths, neighbours = KDTree(points).query(points, range(1, count + 1))
        starts = np.arange(0, lengths.size + 1, count, dtype=np.int32)
        graph = csr_array((lengths.ravel(), neighbours.ravel().astype(np.int32), starts))
        self._graph, self.power = graph.maximum(graph.T).tocsr(), power
        self._kept: dict[int, np.ndarray] = {}

    def block(self, rows: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        from scipy.sparse.csgraph import dijkstra

        sources, size = self._node[rows].tolist(), self._graph.shape[0]
        new = sorted(set(sources) - self._kept.keys())
        found = (
            dict(zip(new, dijkstra(self._graph, indices=new) ** self.power, strict=True))
            if new
            else {}
        )
        if (len(self._kept) + len(new)) * size <= MAX_KEPT_COSTS:
            self._kept.update(found)
        destinations = self._node[columns]
        return np.array([(found if s in found else self._kept)[s][destinations] for s in sources])


class FunctionGeometry(Geometry):
    """A user's function of two matrices of rows, which works as SciPy's ``cdist`` does."""

    def __init__(self, X: np.ndarray, function: Callable[..., np.ndarray], power: int) -> None:
        self._X, self._function, self.power = X, function, power

    def block(self, rows: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        destinations = np.arange(len(self._X))[columns] if isinstance(columns, slice) else columns
        costs = np.array(self._function(self._X[rows], self._X[destinations]), float, order="C")
        if costs.shape != (len(rows), len(destinations)):
            raise ValueError(
                f"The cost function returned shape {costs.shape} for {len(rows)} and "
                f"{len(destinations)} rows. cost(A, B) must return the len(A) × len(B) matrix of "
                "costs, as scipy.spatial.distance.cdist does."
            )
        staying = rows[:, None] == destinations
        rounding = 1e-7 * costs.max(where=np.isfinite(costs), initial=0.0)
        if not (costs >= -rounding).all() or (costs[staying] > rounding).any():
            raise ValueError(
                "The cost function returned NaN, a negative cost, or a cost for staying in place. "
                "Return 0 from a row to itself, and np.inf for a forbidden move."
            )
        costs[staying] = 0.0
        return np.maximum(costs, 0.0, out=costs)
