"""The models of the studies. Every feature has mean 0 and variance 1, and there is no intercept."""

from dataclasses import KW_ONLY, dataclass
from itertools import combinations, count, islice
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_nonnegative
from rwp._docs import documented
from rwp.models.base import DataModel

_HALF_WIDTH = np.sqrt(3.0)


class _LinearModel(DataModel):
    """y = coef · x + noise_scale · e. Unless a subclass says otherwise, x and e are N(0, I)."""

    noise_scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if check_nonnegative("noise_scale", self.noise_scale) == 0:
            raise ValueError("noise_scale must be positive: without noise the profile is 0.")

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = self._features(size, rng)
        return X, X @ self.coef + self._spread(X) * self._noise(size, rng)

    def weighted_draw(
        self, size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # The limit laws depend on moments of e up to order d + 2, which plain draws estimate
        # badly. So e is a grid of quantiles of a wide t₂ law, weighted by the density ratio.
        X = self._features(size, rng)
        level = (2 * np.arange(size) + 1) / size - 1
        noise = 2 * level / np.sqrt(1 - level**2)
        weights = self._noise_density(noise) * (4 + noise**2) ** 1.5
        return X, X @ self.coef + self._spread(X) * noise, weights / weights.sum()

    def log_density(self, X: np.ndarray) -> np.ndarray:
        return _log_normal_density(X)

    def _features(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((size, self.n_features))

    def _spread(self, X: np.ndarray) -> np.ndarray | float:
        return self.noise_scale

    def _noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal(size)

    def _noise_density(self, noise: np.ndarray) -> np.ndarray:
        """Return the density of e, up to a constant factor."""
        return np.exp(-(noise**2) / 2)


@documented
@dataclass(frozen=True)
class GaussianLinearModel(_LinearModel):
    """y = coef · x + e, with x standard normal and e normal with deviation ``noise_scale``.

    Parameters
    ----------
    {true_coef, noise_scale}

    Examples
    --------
    >>> X, y = GaussianLinearModel([1.0, 0.0, -1.0]).sample(100, 300, rng=0)
    >>> X.shape, int(np.isnan(y).sum())
    ((300, 3), 200)
    """

    coef: ArrayLike
    noise_scale: float = 1.0


@documented
@dataclass(frozen=True)
class UniformLinearModel(_LinearModel):
    """Normal noise, and x uniform on the cube [−√3, √3]^d.

    Parameters
    ----------
    {true_coef, noise_scale}

    Examples
    --------
    >>> X, y = UniformLinearModel([1.0, -1.0]).sample(100, 300, rng=0)
    """

    coef: ArrayLike
    noise_scale: float = 1.0

    def _features(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(-_HALF_WIDTH, _HALF_WIDTH, (size, self.n_features))

    def log_density(self, X: np.ndarray) -> np.ndarray:
        inside = (np.abs(X) <= _HALF_WIDTH).all(axis=1)
        return np.where(inside, -self.n_features * np.log(2 * _HALF_WIDTH), -np.inf)


@documented
@dataclass(frozen=True)
class CorrelatedLinearModel(_LinearModel):
    """Normal noise, and normal x in which features j and k have ``correlation ** |j − k|``.

    Parameters
    ----------
    {true_coef, noise_scale}
    correlation : float, between −1 and 1

    Examples
    --------
    >>> X, y = CorrelatedLinearModel([1.0, -1.0], correlation=0.9).sample(100, 300, rng=0)
    """

    coef: ArrayLike
    noise_scale: float = 1.0
    _: KW_ONLY
    correlation: float = 0.7

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_between("correlation", self.correlation, -1, 1)

    def _factor(self) -> np.ndarray:
        index = np.arange(self.n_features)
        return np.linalg.cholesky(float(self.correlation) ** np.abs(index[:, None] - index))

    def _features(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return super()._features(size, rng) @ self._factor().T

    def log_density(self, X: np.ndarray) -> np.ndarray:
        factor = self._factor()
        return _log_normal_density(np.linalg.solve(factor, X.T).T) - np.log(factor.diagonal()).sum()


@documented
@dataclass(frozen=True)
class HeavyTailedLinearModel(_LinearModel):
    """Standard normal x, and Student's t noise scaled to deviation ``noise_scale``.

    Parameters
    ----------
    {true_coef, noise_scale}
    degrees_of_freedom : float, above 2

    Examples
    --------
    >>> X, y = HeavyTailedLinearModel([1.0, -1.0], degrees_of_freedom=3).sample(100, 300, rng=0)
    """

    coef: ArrayLike
    noise_scale: float = 1.0
    _: KW_ONLY
    degrees_of_freedom: float = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_between("degrees_of_freedom", self.degrees_of_freedom, 2, np.inf)

    @property
    def noise_moments(self) -> float:
        return self.degrees_of_freedom

    def _noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        freedom = self.degrees_of_freedom
        return rng.standard_t(freedom, size) * np.sqrt(1 - 2 / freedom)

    def _noise_density(self, noise: np.ndarray) -> np.ndarray:
        freedom = self.degrees_of_freedom
        return (1 + noise**2 / (freedom - 2)) ** (-(freedom + 1) / 2)


@documented
@dataclass(frozen=True)
class HeteroscedasticLinearModel(_LinearModel):
    """Standard normal x, and normal noise of variance ``noise_scale²·(1 − share + share·x₁²)``.

    Parameters
    ----------
    {true_coef, noise_scale}
    share : float, between 0 and 1

    Examples
    --------
    >>> X, y = HeteroscedasticLinearModel([1.0, -1.0], share=0.5).sample(100, 300, rng=0)
    """

    coef: ArrayLike
    noise_scale: float = 1.0
    _: KW_ONLY
    share: float = 0.75

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_between("share", self.share, 0, 1)

    def _spread(self, X: np.ndarray) -> np.ndarray:
        return self.noise_scale * np.sqrt(1 - self.share + self.share * X[:, 0] ** 2)


@documented
@dataclass(frozen=True)
class ManifoldLinearModel(_LinearModel):
    """Normal noise, and x uniform on a closed curve, surface or higher torus that spans R^d.

    With angles u uniform on [0, 2π)^d̄, features 2m and 2m + 1 are √2·cos(kₘ·u) and √2·sin(kₘ·u)
    for distinct integer vectors kₘ. The features are uncorrelated, so no linear method can see
    the manifold. d = ``len(coef)`` must be even, and at least twice ``intrinsic_dimension``.

    Parameters
    ----------
    {true_coef}
    intrinsic_dimension : int
        d̄: 1 for a curve, 2 for a surface.
    {noise_scale}

    Examples
    --------
    >>> X, y = ManifoldLinearModel([1.0, 0.0, -1.0, 0.0], 1).sample(100, 300, rng=0)
    """

    coef: ArrayLike
    intrinsic_dimension: int
    noise_scale: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_features % 2 or self.n_features < 2 * self.intrinsic_dimension:
            raise ValueError(
                f"coef has {self.n_features} entries, but a torus of dimension "
                f"{self.intrinsic_dimension} needs an even number, at least "
                f"{2 * self.intrinsic_dimension}."
            )

    def _frequencies(self) -> np.ndarray:
        # The unit vectors come first, which makes the map from angles to x one-to-one.
        units = list(np.eye(self.intrinsic_dimension))
        pairs = [a + sign * b for sign in (1, -1) for a, b in combinations(units, 2)]
        multiples = (multiple * k for multiple in count(1) for k in units + pairs)
        return np.array(list(islice(multiples, self.n_features // 2)))

    def _features(self, size: int, rng: np.random.Generator) -> np.ndarray:
        phase = rng.uniform(0, 2 * np.pi, (size, self.intrinsic_dimension)) @ self._frequencies().T
        return np.sqrt(2) * np.stack([np.cos(phase), np.sin(phase)], axis=2).reshape(size, -1)

    def log_density(self, X: np.ndarray) -> np.ndarray:
        k = self._frequencies()
        log_stretch = np.linalg.slogdet(2 * k.T @ k)[1] / 2
        return np.full(len(X), -self.intrinsic_dimension * np.log(2 * np.pi) - log_stretch)

    def tangents(self, X: np.ndarray) -> np.ndarray:
        k = self._frequencies()
        orthonormal = np.linalg.qr(k)[0] / np.sqrt(2)
        turned = np.stack([-X[:, 1::2], X[:, ::2]], axis=2).reshape(X.shape)
        return turned[:, :, None] * np.repeat(orthonormal, 2, axis=0)


@documented
@dataclass(frozen=True)
class LogisticModel(DataModel):
    """Standard normal x, and y = 1 with probability sigmoid(coef · x), else 0.

    Parameters
    ----------
    {true_coef}

    Examples
    --------
    >>> X, y = LogisticModel([1.0, -1.0]).sample(100, 300, rng=0)
    """

    coef: ArrayLike
    loss = "logistic"

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = rng.standard_normal((size, self.n_features))
        return X, (rng.logistic(size=size) < X @ np.asarray(self.coef)).astype(float)

    def log_density(self, X: np.ndarray) -> np.ndarray:
        return _log_normal_density(X)


@documented
@dataclass(frozen=True)
class PoissonModel(DataModel):
    """Standard normal x, and a Poisson count y with mean exp(coef · x).

    Parameters
    ----------
    {true_coef}

    Examples
    --------
    >>> X, y = PoissonModel([0.5, -0.5]).sample(100, 300, rng=0)
    """

    coef: ArrayLike
    loss = "poisson"

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = rng.standard_normal((size, self.n_features))
        return X, rng.poisson(np.exp(X @ np.asarray(self.coef))).astype(float)

    def log_density(self, X: np.ndarray) -> np.ndarray:
        return _log_normal_density(X)


def _log_normal_density(X: np.ndarray) -> np.ndarray:
    return -(np.einsum("ij,ij->i", X, X) + X.shape[1] * np.log(2 * np.pi)) / 2


def _check_between(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low < float(value) < high:
        raise ValueError(f"{name} must be strictly between {low} and {high}; got {value!r}.")
