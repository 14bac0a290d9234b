"""The sizes to forecast at: pairs of the numbers of labeled and unlabeled rows."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from rwp.radius.results import RadiusResult

Sizes = Iterable[Iterable[int]]
MAX_ROWS = 10**12


def check_sizes(sizes: Any) -> tuple[tuple[int, int], ...]:
    """Return a user's sizes as pairs of integers."""
    remedy = "sizes must be pairs (labeled, unlabeled), such as [(200, 400), (100, 1000)]"
    try:
        pairs = [(n, u) for n, u in (sizes.to_numpy() if hasattr(sizes, "columns") else sizes)]
    except (TypeError, ValueError):
        pairs = []
    if not pairs:
        raise ValueError(f"{remedy}; got {sizes!r}.")
    for n, u in pairs:
        if not (_is_count(n) and _is_count(u) and n >= 2):
            raise ValueError(
                f"{remedy}, in whole numbers up to {MAX_ROWS:.0e} and with at least 2 labeled; "
                f"got ({n}, {u})."
            )
    return tuple((int(n), int(u)) for n, u in pairs)


def _is_count(value: Any) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and 0 <= value <= MAX_ROWS and value == int(value)


def with_labels(now: RadiusResult, n_labeled: int) -> tuple[int, int]:
    """Return the sizes once ``n_labeled`` rows have labels, which go to the pool's rows first."""
    return n_labeled, max(now.n_labeled + now.n_unlabeled - n_labeled, 0)


def default_sizes(now: RadiusResult) -> tuple[tuple[int, int], ...]:
    """Return the sizes at hand; then with more labels, a larger pool, and both."""
    n, u = now.n_labeled, now.n_unlabeled
    sizes = [with_labels(now, k * n) for k in (1, 2, 4, 8)]
    if now.support == "pool":
        sizes += [(n, k * (u or n)) for k in (2, 4)] + [(k * n, k * u) for k in (2, 4)]
    return tuple(dict.fromkeys(sizes))
