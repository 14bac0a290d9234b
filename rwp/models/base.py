"""What a data model provides, and a model built from a user's functions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_count
from rwp.losses import as_loss, require_differentiable

Seed = int | np.random.SeedSequence | np.random.Generator | None

MAX_ENTRIES = 500_000_000


class DataModel(ABC):
    """A law of (x, y) whose best linear predictor under ``loss`` has coefficients ``coef``.

    A subclass defines `draw` and `log_density`; `CustomModel` makes one from two functions.

    Attributes
    ----------
    coef : tuple of float
        The true coefficients β*.
    loss : {"squared", "huber", "poisson", "logistic"} or Loss
    ridge : float
        The weight of ‖coef‖² / 2 that is added to the loss. It is 0 unless the model says so.
    intrinsic_dimension : int
        The dimension of the set on which x lies.

    Examples
    --------
    >>> from rwp import GaussianLinearModel
    >>> X, y = GaussianLinearModel([1.0]).sample(n_labeled=10, n_rows=30, rng=0)
    """

    coef: Any
    loss: Any = "squared"
    ridge: float = 0.0
    intrinsic_dimension: Any

    def __post_init__(self) -> None:
        # A tuple keeps models hashable, comparable, and complete in their repr.
        object.__setattr__(self, "coef", _as_coefficients(self.coef))
        dimension = getattr(self, "intrinsic_dimension", None)
        dimension = self.n_features if dimension is None else dimension
        dimension = check_count("intrinsic_dimension", dimension, most=self.n_features)
        object.__setattr__(self, "intrinsic_dimension", dimension)

    @property
    def n_features(self) -> int:
        return len(self.coef)

    @property
    def noise_moments(self) -> float:
        """The order from which the noise's absolute moments are infinite."""
        return np.inf

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return ``size`` independent rows and their labels. Classes are 0 and 1."""

    @abstractmethod
    def log_density(self, X: np.ndarray) -> np.ndarray:
        """Return the log density of x at each row, per unit of volume of the set it lies on."""

    def tangents(self, X: np.ndarray) -> np.ndarray | None:
        """Return orthonormal tangent bases, of shape (rows, d, d̄), or None if x fills R^d."""
        return None

    def weighted_draw(
        self, size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return rows, labels, and weights that sum to 1, for taking expectations."""
        return *self.draw(size, rng), np.full(size, 1 / size)

    def sample(
        self, n_labeled: int, n_rows: int, rng: Seed = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return ``X`` with ``n_rows`` rows, and ``y`` with NaN after the first ``n_labeled``."""
        n_rows = check_count("n_rows", n_rows, most=MAX_ENTRIES // self.n_features)
        n_labeled = check_count("n_labeled", n_labeled)
        if n_labeled > n_rows:
            raise ValueError(
                f"n_labeled is {n_labeled} but n_rows is {n_rows}. n_rows counts the labeled rows "
                "and the pool together, so it must be at least n_labeled."
            )
        X, y = self.draw(n_rows, np.random.default_rng(rng))
        y[n_labeled:] = np.nan
        return X, y


@dataclass(frozen=True)
class CustomModel(DataModel):
    """A model given by a sampler and, for the limit laws, a density.

    Parameters
    ----------
    coef : array-like of shape (d,)
        The true coefficients: E[x · residual] must be 0 there.
    sampler : callable
        ``sampler(size, rng)`` returns ``X`` of shape (size, d) and ``y`` of shape (size,).
        Classes are 0 and 1, or −1 and +1.
    density : callable, optional
        ``density(X)`` returns the density of x at each row.
    loss : {"squared", "huber", "poisson", "logistic"} or Loss
    intrinsic_dimension : int, optional
        Below d if x lies on a manifold. ``density`` is then per unit of the manifold's volume.
    tangent_basis : callable, optional
        On a manifold, ``tangent_basis(X)`` returns vectors that span the tangent space at each
        row, with shape (rows, d, intrinsic_dimension).

    Examples
    --------
    >>> def sampler(size, rng):
    ...     X = rng.laplace(size=(size, 2))
    ...     return X, X @ [1.0, 0.5] + rng.normal(size=size)
    >>> model = CustomModel([1.0, 0.5], sampler, lambda X: np.exp(-np.abs(X).sum(axis=1)) / 4)
    >>> model.sample(10, 30, rng=0)[0].shape
    (30, 2)
    """

    coef: ArrayLike
    sampler: Callable[[int, np.random.Generator], tuple[ArrayLike, ArrayLike]]
    density: Callable[[np.ndarray], ArrayLike] | None = None
    _: KW_ONLY
    loss: Any = "squared"
    intrinsic_dimension: int | None = None
    tangent_basis: Callable[[np.ndarray], ArrayLike] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_differentiable(as_loss(self.loss))
        for name in ("sampler", "density", "tangent_basis"):
            function = getattr(self, name)
            if not callable(function) and (function is not None or name == "sampler"):
                raise ValueError(f"{name} must be a function; got {function!r}.")

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        drawn = self.sampler(size, rng)
        if not isinstance(drawn, tuple | list) or len(drawn) != 2:
            raise ValueError("sampler(size, rng) must return the pair (X, y).")
        X = _returned("sampler's X", drawn[0], (size, self.n_features))
        y = _returned("sampler's y", drawn[1], (size,))
        if as_loss(self.loss).classification:
            if not (np.isin(y, (0, 1)).all() or np.isin(y, (-1, 1)).all()):
                raise ValueError(
                    "sampler's y must be 0 and 1, or −1 and +1, for the logistic loss."
                )
            y = (y > 0).astype(float)
        return X, y

    def log_density(self, X: np.ndarray) -> np.ndarray:
        if self.density is None:
            raise ValueError(
                "The limit laws need the density of x. Pass density= to CustomModel, or use "
                'select_radius(method="monte_carlo"), which needs only the sampler.'
            )
        density = _returned("density's result", self.density(X), (len(X),))
        if not (density > 0).all():
            raise ValueError(
                "density must be positive at every row that the sampler draws; got "
                f"{density.min():g}. Return the density itself, not its logarithm."
            )
        return np.log(density)

    def tangents(self, X: np.ndarray) -> np.ndarray | None:
        if self.intrinsic_dimension == self.n_features:
            return None
        if self.tangent_basis is None:
            raise ValueError(
                "On a manifold the limit laws need its tangent spaces. Pass tangent_basis= to "
                "CustomModel."
            )
        shape = (len(X), self.n_features, self.intrinsic_dimension)
        return np.linalg.qr(_returned("tangent_basis's result", self.tangent_basis(X), shape))[0]


def check_model(model: object) -> DataModel:
    """Return ``model`` if it is a data model."""
    if not isinstance(model, DataModel):
        raise ValueError(
            "model must be a data model, such as rwp.GaussianLinearModel(coef) or "
            f"rwp.CustomModel(coef, sampler, density); got {type(model).__name__}."
        )
    return model


def _as_coefficients(coef: ArrayLike) -> tuple[float, ...]:
    try:
        values = np.atleast_1d(np.asarray(coef, dtype=float))
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 1 or values.size == 0 or not np.isfinite(values).all():
        raise ValueError(f"coef must be a list of finite numbers, one per feature; got {coef!r}.")
    return tuple(values.tolist())


def _returned(name: str, values: ArrayLike, shape: tuple) -> np.ndarray:
    # A copy, since `sample` writes into y.
    array = np.array(values, dtype=float)
    if array.shape != shape and array.squeeze().shape != tuple(s for s in shape if s != 1):
        raise ValueError(f"{name} must have shape {shape}; got {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity. Return finite numbers for every row.")
    return array.reshape(shape)
