"""Convex losses of a target and a linear prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rwp._checks import check_choice, check_fraction, check_nonnegative


class Ramp(NamedTuple):
    """A loss of e = y − f whose derivative in e is ``weight · clip(steepness · e, low, high)``.

    The compiled search evaluates and bounds such losses itself.
    """

    low: float
    high: float
    steepness: float
    weight: float


class Loss(ABC):
    """A loss that is convex in the prediction ``f``. Methods work elementwise and broadcast.

    A subclass needs `value` and `derivative`; at a kink any slope between the two sides will do.
    `curvature`, for a loss without kinks, replaces the finite differences of `derivative`.

    Attributes
    ----------
    classification : bool
        Whether ``y`` is a class, given as −1 or +1.
    differentiable : bool
        False if the loss has a kink. It then has no profile.
    attains_minimum : bool
        False if the loss keeps falling as the margin ``y·f`` grows.
    least : float
        A number that the loss never falls below, if one is known.
    link : {"identity", "log"}
        In regression, whether ``f`` is the predicted target or its logarithm.

    Examples
    --------
    >>> class Gamma(Loss):
    ...     link = "log"
    ...
    ...     def value(self, y, f):
    ...         return y * np.exp(-f) + f
    ...
    ...     def derivative(self, y, f):
    ...         return 1 - y * np.exp(-f)
    >>> from rwp import solve
    >>> solve([[0], [1]], [1, np.e], 0, loss=Gamma()).coef.round(2).tolist()
    [1.0]
    """

    classification: bool = False
    differentiable: bool = True
    attains_minimum: bool = True
    least: float = -np.inf
    link: str = "identity"

    @property
    def has_curvature(self) -> bool:
        return type(self).curvature is not Loss.curvature

    @property
    def is_tame(self) -> bool:
        """Whether the loss is known to grow at most quadratically, with ``f`` on the scale of y.

        Any other may be exponential, so solvers measure its scales and keep their steps short.
        """
        return isinstance(self, _BuiltIn) and self.link == "identity"

    @property
    def ramp(self) -> Ramp | None:
        return None

    @abstractmethod
    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return the loss."""

    @abstractmethod
    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return the derivative in ``f``."""

    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return the second derivative in ``f``; by default, from central differences."""
        # Under a link, as in Poisson's loss, f is of order 1 however large y is.
        step = 1e-5 * min(float(np.mean(np.abs(y - f))) or 1.0, 1.0) + 1e-10 * (abs(y) + abs(f))
        rise = self.derivative(y, f + step) - self.derivative(y, f - step)
        return np.maximum(rise, 0.0) / (2 * step)

    def falling_side(self, y: np.ndarray) -> np.ndarray:
        """Return the sign of the ``f`` towards which the loss keeps falling, or else 0."""
        return np.zeros(len(y)) if self.attains_minimum else y

    def residual(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return r in the estimating function h = z·r: a negative multiple of the derivative."""
        return -self.derivative(y, f)


class _BuiltIn(Loss):
    least = 0.0


@dataclass(frozen=True)
class SquaredLoss(_BuiltIn):
    """(y − f)²."""

    @property
    def ramp(self) -> Ramp:
        return Ramp(-np.inf, np.inf, 1.0, 2.0)

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return np.square(y - f)

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return 2.0 * (f - y)

    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return np.full(np.broadcast(y, f).shape, 2.0)

    def residual(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return y - f


@dataclass(frozen=True)
class LogisticLoss(_BuiltIn):
    """log(1 + exp(−y·f))."""

    classification = True
    attains_minimum = False

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        # Several times faster than np.logaddexp, which does not vectorise.
        return np.log1p(np.exp(-np.abs(f))) - np.minimum(y * f, 0.0)

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return -y / (1.0 + np.exp(np.minimum(y * f, 700.0)))

    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        odds = np.exp(-np.abs(y * f))
        return odds / np.square(1.0 + odds)


@dataclass(frozen=True)
class HingeLoss(_BuiltIn):
    """max(0, 1 − y·f), as in a support vector machine."""

    classification = True
    differentiable = False

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return np.maximum(1.0 - y * f, 0.0)

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return -y * (y * f < 1.0)


@dataclass(frozen=True)
class HuberLoss(_BuiltIn):
    """(y − f)² / 2 for small errors, and linear for large ones.

    Parameters
    ----------
    threshold : float
        The error, in the units of y, from which the loss is linear.

    Examples
    --------
    >>> HuberLoss(1.0).value(np.array([0.5, 3.0]), 0.0).tolist()
    [0.125, 2.5]
    """

    threshold: float = 1.345

    def __post_init__(self) -> None:
        if check_nonnegative("threshold", self.threshold) == 0:
            raise ValueError('threshold must be positive. For the limit at 0, use loss="absolute".')

    @property
    def ramp(self) -> Ramp:
        return Ramp(-float(self.threshold), float(self.threshold), 1.0, 1.0)

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        slope = self.derivative(y, f)
        return slope * (f - y - slope / 2)

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(f - y, -self.threshold), self.threshold)

    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return (np.abs(y - f) <= self.threshold).astype(float)


@dataclass(frozen=True)
class PoissonLoss(_BuiltIn):
    """Half the Poisson deviance of the mean exp(f): exp(f) − y − y·(f − log y)."""

    link = "log"
    # Past the logarithm of any target, the loss goes on along its tangent and so cannot overflow.
    _TOP = 300.0

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        y = _counts(y)
        mean = self._mean(f) * (1.0 + np.maximum(f - self._TOP, 0.0))
        return np.maximum(mean - y - y * (f - np.log(y + (y == 0))), 0.0)

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return self._mean(f) - _counts(y)

    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return self._mean(f) + np.zeros(np.shape(y))

    def falling_side(self, y: np.ndarray) -> np.ndarray:
        return -1.0 * (y == 0)

    def _mean(self, f: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(f, self._TOP))


def _counts(y: np.ndarray) -> np.ndarray:
    if (least := np.min(y, initial=0.0)) < 0:
        raise ValueError(
            f"The Poisson loss needs targets of 0 or more, but one is {least:g}. If that marks an "
            "unlabeled row, make it a missing value; otherwise use another loss."
        )
    return y


class _TwoSlopes(_BuiltIn):
    """A loss that is linear on each side of y = f."""

    differentiable = False
    _slopes: tuple[float, float]

    @property
    def ramp(self) -> Ramp:
        return Ramp(*self._slopes, 1e200, 1.0)

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return self.derivative(y, f) * (f - y)

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return -np.where(y < f, *self._slopes)


@dataclass(frozen=True)
class AbsoluteLoss(_TwoSlopes):
    """|y − f|."""

    _slopes = (-1.0, 1.0)


@dataclass(frozen=True)
class QuantileLoss(_TwoSlopes):
    """max(τe, (τ − 1)e) for e = y − f. It has a kink, and so no profile.

    Parameters
    ----------
    quantile : float
        The τ, between 0 and 1: the quantile of y at which the loss is least.

    Examples
    --------
    >>> QuantileLoss(0.75).value(np.array([-1.0, 1.0]), 0.0).tolist()
    [0.25, 0.75]
    """

    quantile: float = 0.5

    def __post_init__(self) -> None:
        level = check_fraction("quantile", self.quantile)
        object.__setattr__(self, "_slopes", (level - 1.0, level))


class _BorrowedLoss(Loss):
    """Any object with a loss's methods."""

    def __init__(self, source: Any) -> None:
        self._source = source
        for name in ("classification", "differentiable", "attains_minimum", "least", "link"):
            setattr(self, name, getattr(source, name, getattr(Loss, name)))

    @property
    def has_curvature(self) -> bool:
        return hasattr(self._source, "curvature")

    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return self._source.value(y, f)

    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return self._source.derivative(y, f)

    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        if not self.has_curvature:
            return super().curvature(y, f)
        return np.broadcast_to(self._source.curvature(y, f), np.broadcast(y, f).shape)


LOSSES: dict[str, Loss] = {
    "squared": SquaredLoss(),
    "huber": HuberLoss(),
    "absolute": AbsoluteLoss(),
    "quantile": QuantileLoss(),
    "poisson": PoissonLoss(),
    "logistic": LogisticLoss(),
    "hinge": HingeLoss(),
}


def as_loss(loss: str | Loss) -> Loss:
    """Return the loss that a user's argument stands for."""
    if isinstance(loss, _BuiltIn):
        return loss
    if isinstance(loss, type) or not (hasattr(loss, "value") and hasattr(loss, "derivative")):
        return check_choice("loss", loss, LOSSES)
    own = loss if isinstance(loss, Loss) else _BorrowedLoss(loss)
    _check_tangents(own)
    return own


def residual_factor(loss: Loss, y: np.ndarray, f: np.ndarray) -> float:
    """Return the residual over minus the derivative, a constant, from near a row's prediction."""
    nearby = f[0] + np.array([-1.0, 1.0]) * (1 + abs(f[0]))
    derivative = np.abs(loss.derivative(y[:1], nearby)).sum()
    return float(np.abs(loss.residual(y[:1], nearby)).sum() / derivative) if derivative else 1.0


def residual_slope(loss: Loss, y: np.ndarray, f: np.ndarray) -> np.ndarray:
    """Return how fast the residual falls as the prediction rises."""
    return residual_factor(loss, y, f) * loss.curvature(y, f)


def require_differentiable(loss: Loss) -> None:
    """Refuse a loss that has no estimating equation."""
    if not loss.differentiable:
        raise ValueError(
            "The profile and δ* need a differentiable loss, and this one has a kink. Give a "
            "number as the radius, or use the Huber or the logistic loss."
        )


def _check_tangents(loss: Loss) -> None:
    """Catch a wrong derivative or a non-convex loss, which would make every bound false."""
    y = np.array([[-1.0], [1.0]]) if loss.classification else np.array([[1.0], [2.0]])
    f = np.linspace(-4.05, 4.05, 28)
    values, slopes = np.asarray(loss.value(y, f)), np.asarray(loss.derivative(y, f))
    if not values.shape == slopes.shape == (2, len(f)):
        raise ValueError("The loss's value and derivative must work elementwise on NumPy arrays.")
    if np.ndim(loss.curvature(y, f)) == 0:
        raise ValueError(
            "The loss's curvature returned one number. Return one for each prediction, as "
            "np.full(np.broadcast(y, f).shape, number) does."
        )
    chords = np.diff(values) / np.diff(f)
    rounding = 1e-9 * (1 + np.abs(chords))
    if not ((slopes[:, :-1] <= chords + rounding) & (chords <= slopes[:, 1:] + rounding)).all():
        raise ValueError(
            "The loss is not convex in the prediction f, or derivative(y, f) is not the slope of "
            "value(y, f) in f. Check the derivative's sign and factor."
        )
