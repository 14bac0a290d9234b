"""Checks of options at the public boundary."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import TypeVar

import numpy as np

Choice = TypeVar("Choice")


def check_nonnegative(name: str, value: object, *, finite: bool = True) -> float:
    """Return ``value`` as a float that is 0 or more."""
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} must be a non-negative number; got {value!r}.")
    if finite and float(value) == np.inf:
        raise ValueError(f"{name} must be finite; got {value!r}.")
    return float(value)


def check_positive(name: str, value: object) -> float:
    """Return ``value`` as a float that is safe to divide by."""
    number = check_nonnegative(name, value)
    if number < 1e-200:
        raise ValueError(f"{name} must be positive; got {value!r}.")
    return number


def check_fraction(name: str, value: object) -> float:
    """Return ``value`` as a float strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number strictly between 0 and 1; got {value!r}.")
    return float(value)


def check_count(name: str, value: object, *, most: int | None = None) -> int:
    """Return ``value`` as an integer from 1 to ``most``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer; got {value!r}.")
    if most is not None and int(value) > most:
        raise ValueError(f"{name} must be at most {most:,}; got {int(value):,}.")
    return int(value)


def check_flag(name: str, value: object) -> bool:
    """Return ``value`` as True or False."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_choice(name: str, value: object, choices: Mapping[str, Choice]) -> Choice:
    """Return the entry of ``choices`` that ``value`` names."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return choices[value]


def thread_count(n_jobs: object) -> int:
    """Return the number of threads that ``n_jobs`` allows, as joblib counts them."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None, a positive integer, or -1 for all; got {n_jobs!r}.")
    from joblib import effective_n_jobs

    return min(effective_n_jobs(n_jobs), effective_n_jobs(-1))
