"""Projected stochastic gradient descent over x = (θ, λ) with λ ≥ 0."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

Gradient = Callable[[np.ndarray], np.ndarray]

_MEMORY = 0.99
_POWER = 3


def plain_steps(gradient: Gradient, start: np.ndarray, step_size: float) -> Iterator[np.ndarray]:
    """Yield the paper's iterates, with the steps ``step_size`` / k^0.6."""
    x = start
    for k in count(1):
        x = x - step_size / k**0.6 * gradient(x)
        x[-1] = max(x[-1], 0.0)
        yield x


def adaptive_steps(
    gradient: Gradient,
    start: np.ndarray,
    lengths: Callable[[np.ndarray], np.ndarray],
    step_size: float,
) -> Iterator[np.ndarray]:
    """Yield running averages of iterates whose steps are free of units.

    Step k changes each variable by about ``step_size`` / √k of its length, which ``lengths``
    gives for the average so far. Iterate k has weight k³, so that the start is forgotten.
    """
    x, average = start, start
    power = np.square(gradient(x))
    for k in count(1):
        slope = gradient(x)
        # Scaling by this gradient's own size would bias the step, so it counts from the next.
        scale, length = np.sqrt(power), lengths(average)
        # A gradient that is 0 but for rounding must not be scaled up to a whole step.
        scale = np.maximum(scale, 1e-4 * (scale * length).max() / length + 1e-300)
        # A rare high level must not throw x far. The limit widens, so its bias vanishes.
        limit = scale * np.sqrt(1 + k)
        slope = np.clip(slope, -limit, limit)
        x = x - step_size / np.sqrt(k) * length * slope / scale
        x[-1] = max(x[-1], 0.0)
        power += max(1 - _MEMORY, 1 / (k + 1)) * (np.square(slope) - power)
        average = average + (_POWER + 1) / (k + _POWER) * (x - average)
        yield average
