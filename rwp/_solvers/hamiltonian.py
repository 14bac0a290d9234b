"""Hamiltonian Monte Carlo, with one short chain for each draw."""

from collections.abc import Callable

import numpy as np

Batched = Callable[[np.ndarray], np.ndarray]

_PATHS, _LEAPS = 15, 6
_LONGEST_LEAP = 0.8
# A normal law serves as it is if its log density is this close to the true one, up to a constant.
_CLOSE, _TRIALS = 0.1, 32


def draw_near_normal(
    energy: Batched, gradient: Batched, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Draw rows from the density exp(−energy), whose mode is 0 and whose Hessian there is I."""
    count, d = shape
    trials = rng.standard_normal((_TRIALS, d))
    if np.std(energy(trials) - np.vecdot(trials, trials) / 2) < _CLOSE:
        return rng.standard_normal(shape)
    x, leap = np.zeros(shape), np.full((count, 1), _LONGEST_LEAP / d**0.25)
    height, slope = energy(x), gradient(x)
    for _ in range(_PATHS):
        step, momentum = leap * rng.uniform(0.5, 1, (count, 1)), rng.standard_normal(shape)
        before = height + np.vecdot(momentum, momentum) / 2
        end, end_slope = x, slope
        for _ in range(_LEAPS):
            momentum -= step / 2 * end_slope
            end = end + step * momentum
            end_slope = gradient(end)
            momentum -= step / 2 * end_slope
        end_height = energy(end)
        kept = end_height + np.vecdot(momentum, momentum) / 2 - before < rng.exponential(size=count)
        x[kept], height[kept], slope[kept] = end[kept], end_height[kept], end_slope[kept]
        # The walls of a separable posterior are far steeper than its mode shows.
        leap = np.minimum(leap * np.where(kept, 1.15, 0.6)[:, None], _LONGEST_LEAP)
    return x
