"""Costs between the rows of one data set. An infinite cost forbids a move."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from rwp._search.distances import fill_costs
from rwp._search.paths import neighbor_graph

# The most costs that are kept in memory: 128 MB.
MAX_KEPT_COSTS = 2**24
# From this many dimensions, Euclidean costs come faster from a matrix product.
_PRODUCT_DIMENSION = 48
# The product's rounding is relative to ‖a‖² + ‖b‖². Costs below this share of it are redone.
_CANCELLATION = 1e-2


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
        is_wide = self.norm[0] == 2 and self.points.shape[1] >= _PRODUCT_DIMENSION
        if is_wide and (costs := self._by_product(rows, columns)) is not None:
            return costs
        destinations = np.array(self.points[columns].T, order="C")
        costs = np.empty((len(rows), destinations.shape[1]))
        fill_costs(costs, self.points[rows], destinations, self.norm)
        return costs

    def between(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        order, power = self.norm
        return np.linalg.norm(self.points[rows] - self.points[columns], order, axis=-1) ** power

    @cached_property
    def _near_origin(self) -> tuple[np.ndarray, np.ndarray]:
        """The points, shifted if they lie far from 0 for their spread, and their squares."""
        points, few = self.points, self.points[:: -(-len(self.points) // 15)]
        middle = np.sort(few, axis=0)[len(few) // 2]
        if middle @ middle > 4 * np.median(np.square(few - middle).sum(axis=1)):
            points = points - middle
        return points, np.vecdot(points, points)

    def _by_product(self, rows: np.ndarray, columns: np.ndarray | slice) -> np.ndarray | None:
        """Return costs from ‖a‖² + ‖b‖² − 2aᵀb, or None if that cancels for many of them."""
        points, squares = self._near_origin
        sizes = squares[rows, None] + squares[columns]
        costs = points[rows] @ points[columns].T
        costs *= -2
        costs += sizes
        first, second = np.nonzero(costs <= _CANCELLATION * sizes)
        if len(first) > len(rows) + costs.size / 16:
            return None
        if self.power == 1:
            np.sqrt(np.abs(costs, out=costs), out=costs)
        destinations, step = np.arange(len(points))[columns], 2**16 // points.shape[1] + 1
        for head in range(0, len(first), step):
            i, j = first[head : head + step], second[head : head + step]
            costs[i, j] = self.between(rows[i], destinations[j])
        return costs


class GraphGeometry(Geometry):
    """Shortest paths on the nearest-neighbour graph."""

    def __init__(self, X: np.ndarray, n_neighbors: int, power: int) -> None:
        from scipy.sparse import csr_array

        self.graph = graph = neighbor_graph(X, n_neighbors)
        self._edges = csr_array((graph.lengths, graph.heads, graph.starts), (graph.size,) * 2)
        self._node, self.power = graph.node, power
        self._kept: dict[int, np.ndarray] = {}

    def reach(self, rows: np.ndarray) -> int:
        """Return the nodes that Dijkstra's algorithm settles, to find all costs from ``rows``."""
        from scipy.sparse.csgraph import connected_components

        # Edges go both ways, so the strong components are the same, and need no transpose.
        part = connected_components(self._edges, connection="strong")[1]
        return int(np.bincount(part)[part[np.unique(self._node[rows])]].sum())

    def block(self, rows: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        from scipy.sparse.csgraph import dijkstra

        sources, size = self._node[rows].tolist(), self.graph.size
        new = sorted(set(sources) - self._kept.keys())
        found = (
            dict(zip(new, dijkstra(self._edges, indices=new) ** self.power, strict=True))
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
