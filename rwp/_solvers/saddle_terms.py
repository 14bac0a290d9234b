"""Convex terms  max over u in a set of  uᵀe − ψ(u),  where e = Aθ − c, for `saddle.minimize`.

A term keeps its u strictly inside the set. ``slack`` is the room that u has, ``multiplier`` is
dual to that room, and their inner product falls to 0 at the optimum.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from rwp.losses import LogisticLoss


class Term(ABC):
    """One convex function of ``matrix @ θ − offset``. ``dual`` is its u."""

    dual: np.ndarray
    slack: np.ndarray
    multiplier: np.ndarray
    _slack_step: np.ndarray
    _multiplier_step: np.ndarray
    _dual_step: np.ndarray

    def __init__(self, matrix: np.ndarray, offset: np.ndarray, weight: float) -> None:
        # Long columns make the products with tall matrices faster.
        self.matrix, self.offset, self.weight = np.asfortranarray(matrix), offset, weight

    @property
    def degree(self) -> int:
        """The number of products of a slack and a multiplier."""
        return 2 * len(self.matrix)

    @abstractmethod
    def value(self, e: np.ndarray) -> float:
        """Return the term at ``e``."""

    def conjugate(self) -> float:
        """Return ψ(u)."""
        return 0.0

    @abstractmethod
    def start(self, product: float) -> None:
        """Start at θ = 0, with u in the middle of its set and each product near ``product``."""

    @abstractmethod
    def linearize(self, e: np.ndarray) -> np.ndarray:
        """Prepare a step that aims every product at 0. Return the derivative of Aᵀu in θ."""

    @abstractmethod
    def respond(self, change: np.ndarray) -> np.ndarray:
        """Set the step that goes with a change in e, and return its change in u."""

    def aim(self, product: float) -> None:
        """Aim at ``product``, allowing for the last step's second-order error."""
        self._target = (
            product - self.slack * self.multiplier - self._slack_step * self._multiplier_step
        )

    def longest(self) -> float:
        """Return the length of step that reaches the boundary."""
        fall = min(
            (self._slack_step / self.slack).min(), (self._multiplier_step / self.multiplier).min()
        )
        return -1 / float(fall) if fall < -1e-100 else math.inf

    def gap(self, length: float = 0.0) -> float:
        """Return the sum of the products after a step of that length."""
        if length == 0:
            return float(np.vdot(self.slack, self.multiplier))
        slack = self.slack + length * self._slack_step
        return float(np.vdot(slack, self.multiplier + length * self._multiplier_step))

    def advance(self, length: float) -> None:
        self.slack = self.slack + length * self._slack_step
        self.multiplier = self.multiplier + length * self._multiplier_step
        self.dual = self.dual + length * self._dual_step


class RampSum(Term):
    """weight · Σ ℓ(e_i), where ℓ′(e) = clip(steepness · e, low, high) and ℓ(0) = 0.

    That covers the 1-norm and the hinge, Huber, absolute and quantile losses.
    """

    def __init__(
        self,
        matrix: np.ndarray,
        offset: np.ndarray,
        weight: float,
        low: float = -1.0,
        high: float = 1.0,
        steepness: float = math.inf,
    ) -> None:
        super().__init__(matrix, offset, weight)
        self._low, self._high, self._softness = weight * low, weight * high, 1 / steepness / weight

    def value(self, e: np.ndarray) -> float:
        if self._softness == 0:
            return float(np.maximum(self._low * e, self._high * e).sum())
        u = np.clip(e / self._softness, self._low, self._high)
        return float(u @ (e - self._softness / 2 * u))

    def conjugate(self) -> float:
        return self._softness / 2 * float(self.dual @ self.dual)

    def _conjugate_derivatives(self) -> tuple[np.ndarray, np.ndarray | float]:
        return self._softness * self.dual, self._softness

    def start(self, product: float) -> None:
        self.dual = np.full(len(self.matrix), (self._low + self._high) / 2)
        self.slack = np.full((2, len(self.matrix)), (self._high - self._low) / 2)
        self.multiplier = product / self.slack

    def linearize(self, e: np.ndarray) -> np.ndarray:
        slope, curvature = self._conjugate_derivatives()
        self._target = -self.slack * self.multiplier
        self._ratio = self.multiplier / self.slack
        self._miss = e - slope + self.multiplier[0] - self.multiplier[1]
        self._response = 1 / (curvature + self._ratio[0] + self._ratio[1])
        weighted = self.matrix * np.sqrt(self._response)[:, None]
        return weighted.T @ weighted

    def respond(self, change: np.ndarray) -> np.ndarray:
        rhs = self._target / self.slack
        self._dual_step = step = self._response * (change + self._miss + rhs[0] - rhs[1])
        self._slack_step = np.array([step, -step])
        self._multiplier_step = rhs - self._ratio * self._slack_step
        return step


class SoftplusSum(RampSum):
    """weight · Σ log(1 + exp(e_i)). Its ψ is an entropy."""

    def __init__(self, matrix: np.ndarray, offset: np.ndarray, weight: float) -> None:
        super().__init__(matrix, offset, weight, 0.0, 1.0)

    def value(self, e: np.ndarray) -> float:
        return self.weight * float(LogisticLoss().value(np.array(-1.0), e).sum())

    def conjugate(self) -> float:
        # The larger share is 1 to rounding when classes are far apart, so use the smaller.
        rare = self.slack.min(axis=0) / self.weight
        return self.weight * float(rare @ np.log(rare) + (1 - rare) @ np.log1p(-rare))

    def _conjugate_derivatives(self) -> tuple[np.ndarray, np.ndarray | float]:
        below, above = self.slack
        return np.log(below / above), self.weight / (below * above)


class MaxNorm(Term):
    """weight · ‖e‖_∞, with no offset. The slacks are the two signs' parts of u."""

    def value(self, e: np.ndarray) -> float:
        return self.weight * float(np.abs(e).max())

    def start(self, product: float) -> None:
        self.dual = np.zeros(len(self.matrix))
        self.slack = np.full((2, len(self.matrix)), self.weight / self.degree)
        self.multiplier = product / self.slack

    def linearize(self, e: np.ndarray) -> np.ndarray:
        self._target = -self.slack * self.multiplier
        self._ratio = ratio = self.slack / self.multiplier
        tilt = (ratio[0] - ratio[1]) @ self.matrix
        return (self.matrix.T * ratio.sum(axis=0)) @ self.matrix - np.outer(
            tilt, tilt / ratio.sum()
        )

    def respond(self, change: np.ndarray) -> np.ndarray:
        signed = np.array([[1.0], [-1.0]]) * change
        free = self._target / self.multiplier + self._ratio * signed
        # The bound on |e| rises by what keeps the slacks' sum at the weight.
        rise = (free.sum() + (self.slack.sum() - self.weight)) / self._ratio.sum()
        self._slack_step = free - self._ratio * rise
        self._multiplier_step = rise - signed
        self._dual_step = self._slack_step[0] - self._slack_step[1]
        return self._dual_step

    def advance(self, length: float) -> None:
        super().advance(length)
        # Rounding must not carry u out of its set, or the lower bound would not hold.
        self.slack *= self.weight / self.slack.sum()
        self.dual = self.slack[0] - self.slack[1]


class EuclideanNorm(Term):
    """weight · ‖e‖₂. The slack (weight, u) and the multiplier (t, −e) lie in the second-order cone.

    Steps use Nesterov and Todd's scaling, which maps both to one point. Their one product counts
    as ``degree`` many, or the other terms would push it against the boundary.
    """

    def value(self, e: np.ndarray) -> float:
        return self.weight * math.sqrt(e @ e)

    def start(self, product: float) -> None:
        self.dual = np.zeros(len(self.matrix))
        self.slack = np.append(self.weight, self.dual)
        height = self.degree * product / self.weight + 1.5 * np.linalg.norm(self.offset)
        self.multiplier = np.append(height, self.offset)

    def linearize(self, e: np.ndarray) -> np.ndarray:
        self._sizes = slack_size, multiplier_size = (
            _cone_size(self.slack),
            _cone_size(self.multiplier),
        )
        slack, multiplier = self.slack / slack_size, self.multiplier / multiplier_size
        axis = multiplier - slack
        axis[0] = multiplier[0] + slack[0]
        self._axis = axis / math.sqrt(2 + 2 * (slack @ multiplier))
        self._stretch = multiplier_size / slack_size
        self._rhs = -self.multiplier
        self._bend = self._axis[1:] * math.sqrt(2 / (2 * self._axis[0] ** 2 - 1))
        bent = self.matrix - self._bend[:, None] * (self._bend @ self.matrix)
        return self.matrix.T @ bent / self._stretch

    def aim(self, product: float) -> None:
        root = math.sqrt(self._stretch)
        point = root * _boost(self._axis, self.slack, 1)
        first = _boost(self._axis, self._slack_step, 1)
        second = -_boost(self._axis, self._multiplier_step, -1)
        head = self.degree * product + first @ second
        tail = first[0] * second[1:] + second[0] * first[1:]
        # Divide (head, tail) by the point, in the cone's Jordan algebra.
        quotient = np.empty(len(point))
        quotient[0] = (point[0] * head - point[1:] @ tail) / math.prod(self._sizes)
        quotient[1:] = (tail - quotient[0] * point[1:]) / point[0]
        self._rhs = root * _boost(self._axis, quotient, 1) - self.multiplier

    def respond(self, change: np.ndarray) -> np.ndarray:
        force = self._rhs[1:] + change
        self._dual_step = step = (force - self._bend * (self._bend @ force)) / self._stretch
        self._slack_step, self._multiplier_step = np.zeros((2, len(self.slack)))
        self._slack_step[1:], self._multiplier_step[1:] = step, -change
        height, lean = self._axis[0], self._axis[1:] @ force
        self._multiplier_step[0] = self._rhs[0] - 2 * height * lean / (2 * height**2 - 1)
        return step

    def longest(self) -> float:
        fall = 0.0
        pairs = (self.slack, self._slack_step), (self.multiplier, self._multiplier_step)
        for (point, step), size in zip(pairs, self._sizes, strict=True):
            seen = _boost(point / size, step, -1)
            fall = max(fall, (math.sqrt(seen[1:] @ seen[1:]) - seen[0]) / size)
        return 1 / fall if fall > 1e-100 else math.inf


def _cone_size(point: np.ndarray) -> float:
    width = math.sqrt(point[1:] @ point[1:])
    if not point[0] > width:
        raise FloatingPointError("Rounding has reached the cone's boundary.")
    return math.sqrt((point[0] - width) * (point[0] + width))


def _boost(axis: np.ndarray, point: np.ndarray, sign: int) -> np.ndarray:
    """Apply the hyperbolic rotation that takes (1, 0) to ``axis``, or with sign −1 its inverse."""
    along = sign * float(axis[1:] @ point[1:])
    result = point + sign * (point[0] + along / (1 + axis[0])) * axis
    result[0] = axis[0] * point[0] + along
    return result
