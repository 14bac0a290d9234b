"""The score of a move, as kernels compute it.

A destination j has two numbers, ``factor[j]`` and ``center[j]``. With e = y − center and
a = clip(steepness · e, low, high), its score for a row with target y is

    a · (factor + weight · (e − a / (2 · steepness))).

With factor 0 this is the value of a `Ramp` loss; with weight 0 it is factor times that loss's
residual; with low = high = 1 too it is the factor alone. Each is greatest at a corner of any
rectangle of (factor, center), which gives the tree its bound.
"""

from rwp._search.compiled import helper
from rwp._search.queries import Shape


@helper
def larger(a: float, b: float) -> float:
    return a if a > b else b


@helper
def clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@helper
def move_score(y: float, factor: float, center: float, shape: Shape) -> float:
    low, high, steepness, weight = shape
    error = y - center
    ramp = clip(steepness * error, low, high)
    return ramp * (factor + weight * (error - ramp * (0.5 / steepness)))


@helper
def corner_scores(
    y: float, small: float, large: float, near: float, far: float, shape: Shape
) -> tuple[float, float, float, float]:
    return (
        move_score(y, small, near, shape),
        move_score(y, small, far, shape),
        move_score(y, large, near, shape),
        move_score(y, large, far, shape),
    )
