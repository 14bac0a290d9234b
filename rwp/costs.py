"""Costs of moving a labeled row to another row."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_choice, check_count
from rwp._docs import documented
from rwp._search.geometry import FunctionGeometry, Geometry, GraphGeometry, NormGeometry
from rwp.data.units import centered, whiten

CostFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Cost:
    """The cost of moving a labeled row to another row. Subclass it to define your own.

    A subclass defines one of two methods. With `embed`, the cost is the Euclidean distance between
    the rows' images, raised to ``power``, and large problems are searched through a tree. With
    `pairwise` it is anything, and every move is evaluated.

    Attributes
    ----------
    power : {1, 2}
        How the cost grows with distance. With `pairwise` it only sets the solver's starting point.

    Examples
    --------
    Hours of the day, which wrap around:

    >>> class Clock(Cost):
    ...     def embed(self, X):
    ...         return np.hstack([np.cos(X * np.pi / 12), np.sin(X * np.pi / 12)])
    >>> from rwp import wasserstein_profile
    >>> round(wasserstein_profile([[6.0], [-6.0]], [1.0, None], [0.0], cost=Clock()).value, 6)
    2.0
    """

    power: int = 2

    def __post_init__(self) -> None:
        if self.power not in (1, 2):
            raise ValueError(f"power must be 1 or 2; got {self.power!r}.")

    def embed(self, X: np.ndarray) -> np.ndarray:
        """Return coordinates of shape (N, k) for all rows ``X``."""
        raise NotImplementedError

    def pairwise(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Return the cost from each row of ``A`` to each of ``B``: ∞ for a forbidden move."""
        raise ValueError(f"{type(self).__name__} must define embed(X) or pairwise(A, B).")

    def bind(self, X: np.ndarray) -> Geometry:
        """Return the costs between the rows of ``X``."""
        Cost.__post_init__(self)
        if type(self).embed is Cost.embed:
            return FunctionGeometry(X, self.pairwise, self.power)
        points = np.array(self.embed(X), dtype=float, order="C")
        if points.ndim != 2 or len(points) != len(X) or not np.isfinite(points).all():
            raise ValueError(
                f"The cost's embed must return finite coordinates for each of the {len(X)} rows; "
                f"got shape {points.shape}."
            )
        return NormGeometry(points, 2, self.power)


@documented
@dataclass(frozen=True)
class NormCost(Cost):
    """‖x − x′‖ in the norm of ``order`` 1, 2 or ∞, raised to ``power``.

    Parameters
    ----------
    order : {1, 2, np.inf}
    {power}

    Examples
    --------
    >>> from rwp import wasserstein_profile
    >>> round(wasserstein_profile([[1], [-1]], [1, None], [0], cost=NormCost(1, 1)).value, 6)
    1.0
    """

    order: float = 2
    power: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order not in (1, 2, np.inf):
            raise ValueError(f"order must be 1, 2 or np.inf; got {self.order!r}.")

    def bind(self, X: np.ndarray) -> Geometry:
        return NormGeometry(X, self.order, self.power)


@documented
@dataclass(frozen=True, eq=False)
class MahalanobisCost(Cost):
    """√((x − x′)ᵀ M (x − x′)), raised to ``power``.

    Parameters
    ----------
    matrix : array-like of shape (d, d), optional
        M, by default the inverse covariance of all rows. If it is singular, a fit has coefficients
        only within its range, since moves in any other direction are free.
    {power}

    Examples
    --------
    >>> from rwp import wasserstein_profile
    >>> round(wasserstein_profile([[1], [-1]], [1, None], [0], cost=MahalanobisCost([[4]])).value)
    8
    """

    matrix: ArrayLike | None = None
    power: int = 2

    @property
    def is_whitening(self) -> bool:
        """Whether the matrix comes from the rows' covariance."""
        return self.matrix is None

    def embed(self, X: np.ndarray) -> np.ndarray:
        if self.is_whitening:
            return whiten(X, intercept=True).Z
        return centered(X)[0] @ self.root(X.shape[1])

    def root(self, d: int) -> np.ndarray:
        """Return R with RRᵀ = ``matrix``, for ``d`` features. It has a column for each rank."""
        matrix = np.asarray(self.matrix, dtype=float)
        if matrix.shape != (d, d) or not np.isfinite(matrix).all():
            raise ValueError(
                f"The cost's matrix must be finite and {d} × {d}, as X has {d} columns."
            )
        scale = np.sqrt(np.abs(matrix.diagonal())) + (matrix.diagonal() == 0)
        matrix = (matrix + matrix.T) / np.outer(2 * scale, scale)
        rounding = 4 * (d + 4) * np.finfo(float).eps
        with suppress(np.linalg.LinAlgError):
            if (root := np.linalg.cholesky(matrix)).diagonal().min() ** 2 > rounding:
                return scale[:, None] * root
        values, vectors = np.linalg.eigh(matrix)
        if values[0] < -rounding * abs(values[-1]):
            raise ValueError(
                "The cost's matrix must be positive definite or semidefinite, but it has a "
                "negative eigenvalue. Check its entries, or add a multiple of the identity."
            )
        seen = values >= rounding * values[-1] if values[-1] else [-1]
        return scale[:, None] * vectors[:, seen] * np.sqrt(values[seen])

    def require_definite(self, d: int, where: str) -> None:
        """Refuse a matrix that leaves some moves free."""
        if self.root(d).shape[1] < d:
            raise ValueError(
                f"The cost's matrix must be positive definite {where}, or some moves would be "
                "free. Add a small multiple of the identity."
            )


class RankOneCost(MahalanobisCost):
    """The Mahalanobis cost of the matrix uuᵀ, for a ``direction`` u that may be very long."""

    direction: np.ndarray

    def __init__(self, direction: np.ndarray, power: int) -> None:
        vars(self).update(direction=direction, power=power)

    def __repr__(self) -> str:
        return f"RankOneCost(direction={self.direction!r}, power={self.power})"

    @property
    def matrix(self) -> np.ndarray:
        return np.outer(self.direction, self.direction)

    @property
    def is_whitening(self) -> bool:
        return False

    def root(self, d: int) -> np.ndarray:
        if d != len(self.direction):
            raise ValueError(
                f"This cost was learned on {len(self.direction)} features, but X has {d}."
            )
        return self.direction[:, None]


@documented
@dataclass(frozen=True)
class GraphCost(Cost):
    """The length of the shortest path along nearest neighbours, raised to ``power``.

    Parameters
    ----------
    n_neighbors : int
        Each distinct row is joined to this many. Moves between unconnected parts are forbidden.
    {power}

    Examples
    --------
    >>> from rwp import wasserstein_profile
    >>> wasserstein_profile([[1], [2], [-8], [-9]], [1] + [None] * 3, [0], cost=GraphCost(1)).value
    inf
    """

    n_neighbors: int = 10
    power: int = 2

    def bind(self, X: np.ndarray) -> Geometry:
        return GraphGeometry(X, check_count("n_neighbors", self.n_neighbors), self.power)


@dataclass(frozen=True)
class _FunctionCost(Cost):
    function: CostFunction

    def pairwise(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return self.function(A, B)


CostLike = str | Cost | CostFunction | None

COSTS: dict[str, Cost] = {
    "sqeuclidean": NormCost(2, 2),
    "euclidean": NormCost(2, 1),
    "sqcityblock": NormCost(1, 2),
    "cityblock": NormCost(1, 1),
    "sqchebyshev": NormCost(np.inf, 2),
    "chebyshev": NormCost(np.inf, 1),
    "sqmahalanobis": MahalanobisCost(power=2),
    "mahalanobis": MahalanobisCost(power=1),
    "sqgraph": GraphCost(power=2),
    "graph": GraphCost(power=1),
}


def as_cost(cost: CostLike) -> Cost:
    """Return the cost that a user's argument stands for."""
    if isinstance(cost, Cost):
        for kind in (NormCost, MahalanobisCost, GraphCost):
            own = (type(cost).embed, type(cost).pairwise)
            if isinstance(cost, kind) and own != (kind.embed, kind.pairwise):
                raise ValueError(
                    f"{kind.__name__} has its own closed forms, which would ignore the embed or "
                    f"pairwise of {type(cost).__name__}. Subclass rwp.Cost instead."
                )
        return cost
    if callable(cost) and not isinstance(cost, type):
        return _FunctionCost(cost)
    return check_choice("cost", "sqeuclidean" if cost is None else cost, COSTS)


def name_cost(cost: Cost) -> str:
    """Return the name under which a cost can be asked for, or else its type."""
    names = [name for name, known in COSTS.items() if known == cost]
    return names[0] if names else type(cost).__name__.lstrip("_")
