"""What a search asks of a finder, and what it gets back."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

Shape = tuple[float, float, float, float]  # low, high, steepness, weight
Part = TypeVar("Part")
Answer = TypeVar("Answer")
NO_ROWS = np.arange(0)
FACTOR_ALONE = (1.0, 1.0, 1.0, 0.0)
FACTOR_TIMES_ERROR = (-np.inf, np.inf, 1.0, 0.0)


class Records(NamedTuple):
    """For each labeled row: the best gain so far, its destination (or −1), and its cost."""

    gain: np.ndarray
    column: np.ndarray
    cost: np.ndarray

    def offer(
        self, rows: np.ndarray, gain: np.ndarray, column: np.ndarray, cost: np.ndarray
    ) -> np.ndarray:
        """Record one move for each of ``rows`` if it is better, and return which are."""
        better = gain > self.gain[rows]
        rows = rows[better]
        for field, value in zip(self, (gain, column, cost), strict=True):
            field[rows] = value[better]
        return better


class Query(NamedTuple):
    """The scores of `rwp._search.scores`, the multiplier λ, and rows that are no destination.

    A finder may know ``factor`` and ``center`` again by their identity, so neither may change.
    """

    factor: np.ndarray
    center: np.ndarray
    shape: Shape
    multiplier: float
    barred: np.ndarray = NO_ROWS

    @property
    def is_quadratic(self) -> bool:
        """Whether each move's score is e · (factor + weight · e / 2), for e = y − center."""
        return self.shape[:3] == FACTOR_TIMES_ERROR[:3] and not len(self.barred)


class Finder(Protocol):
    """Maximises score − multiplier · cost over destinations."""

    def improve(self, records: Records, chosen: np.ndarray, query: Query) -> None:
        """Raise the records of the labeled rows where ``chosen`` is true."""


def in_threads(work: Callable[[Part], Answer], parts: Sequence[Part], threads: int) -> list[Answer]:
    """Return the work's answer for each part. Short parts let Ctrl-C through."""
    if threads == 1 or len(parts) <= 1:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
