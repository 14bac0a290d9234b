"""Convex losses of a target and a linear prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rwp.transport.checks import check_choice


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

    Attributes
    ----------
    classification : bool
        Whether ``y`` is a class, given as −1 or +1.
    attains_minimum : bool
        False if the loss keeps falling as the margin ``y·f`` grows.
    """

    classification: bool = False
    attains_minimum: bool = True

    @property
    def ramp(self) -> Ramp | None:
        return None

    @abstractmethod
    def value(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return the loss."""

    @abstractmethod
    def derivative(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return the derivative in ``f``."""

    @abstractmethod
    def curvature(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return the second derivative in ``f``."""

    def residual(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        """Return r in the estimating function h = z·r: a negative multiple of the derivative."""
        return -self.derivative(y, f)


@dataclass(frozen=True)
class SquaredLoss(Loss):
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
class LogisticLoss(Loss):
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


LOSSES: dict[str, Loss] = {"squared": SquaredLoss(), "logistic": LogisticLoss()}


def as_loss(loss: str | Loss) -> Loss:
    """Return the loss that a user's argument stands for."""
    return loss if isinstance(loss, Loss) else check_choice("loss", loss, LOSSES)
