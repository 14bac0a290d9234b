"""Timing, and the record of one comparison."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Comparison(NamedTuple):
    """Our figure beside a peer's. ``goal`` bounds peer / ours if ``faster``, else ours / peer."""

    job: str
    peer: str
    ours: float
    theirs: float
    goal: float
    faster: bool = True
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.faster else self.ours / self.theirs

    @property
    def met(self) -> bool:
        return self.ratio >= self.goal if self.faster else self.ratio <= self.goal


def timed(call: Callable[[], Any], budget: float = 0.3) -> tuple[Any, float]:
    """Return the call's result and its median time, repeating it for ``budget`` seconds."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, statistics.median(times)


def typical(pairs: Iterable[tuple[float, float]]) -> tuple[float, float]:
    """Return the geometric means of our times and of the peer's."""
    ours, theirs = zip(*pairs, strict=True)
    return statistics.geometric_mean(ours), statistics.geometric_mean(theirs)


def check_equal(ours: float, theirs: float, tolerance: float = 1e-6) -> None:
    """Stop if the answers differ by more than the peers' default tolerances explain."""
    if not abs(ours - theirs) <= tolerance * abs(theirs):
        raise AssertionError(f"The answers differ: {ours!r} against the peer's {theirs!r}.")
