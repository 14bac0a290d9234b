"""Backtracking: halve a step until it is good enough."""

from collections.abc import Callable
from typing import TypeVar

Point = TypeVar("Point")


def backtrack(attempt: Callable[[float], Point | None], trials: int) -> Point | None:
    """Return the first point that ``attempt`` accepts at the lengths 1, 1/2, 1/4, ..., if any.

    >>> backtrack(lambda length: length if length < 0.2 else None, trials=4)
    0.125
    """
    for halvings in range(trials):
        if (point := attempt(0.5**halvings)) is not None:
            return point
    return None
