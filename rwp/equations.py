"""A user's own estimating equation, E[h(X, y, θ)] = 0, and its profile."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rwp._search.finders import check_full_scan
from rwp.pool.equation_program import MomentTable, TableProgram
from rwp.pool.profile import certified_profile
from rwp.problem import Problem
from rwp.results import ProfileResult
from rwp.supports import with_plans

Equation = Callable[[np.ndarray, np.ndarray, np.ndarray], ArrayLike]
MAX_VALUES, MAX_EQUATIONS = 50_000_000, 500
_BLOCK_ENTRIES = 2**20
_LARGEST = 1e120  # Its square is finite.
_FORM = "equation(X, y, theta) must return one row for each row of X, of shape (rows,) or (rows, q)"


def refuse_with_equation(**given: Any) -> None:
    """Refuse the options, each true if it was given, that only a linear model has."""
    if names := [name for name, value in given.items() if value]:
        raise ValueError(
            f"equation= cannot be combined with {' or '.join(names)}. The equation takes the place "
            "of the model, rows move onto the rows of X, and δ* comes from the bootstrap."
        )


def checked_theta(theta: Any, name: str) -> np.ndarray:
    """Return an equation's parameters as a vector."""
    try:
        values = np.atleast_1d(np.array(theta, dtype=float))
    except (TypeError, ValueError):
        values = np.array([])
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise ValueError(
            f"With equation=, {name} must be a finite number or a list of them: the equation's "
            f"theta. Got {theta!r}."
        )
    return values


class UserEquation:
    """An equation on a problem's rows, checked on the labeled ones at ``theta``."""

    def __init__(self, problem: Problem, function: Equation, theta: np.ndarray) -> None:
        if not callable(function):
            raise ValueError(f"equation must be a function h(X, y, theta); got {function!r}.")
        self.problem, self._function, sample = with_plans(problem), function, problem.sample
        self._labels, self.size = np.unique(sample.y), 0
        own = self._finite(sample.labeled, sample.y, theta)
        self.size = own.shape[1]
        count = len(self._labels) * len(sample.X) * self.size
        if count > MAX_VALUES or self.size > MAX_EQUATIONS:
            raise ValueError(
                f"{self.size:,} equations at {len(sample.X):,} rows with each of "
                f"{len(self._labels):,} distinct labels are {count:,} values; the limits are "
                f"{MAX_EQUATIONS} equations and {MAX_VALUES:,} values. Keep a sample of the "
                "unlabeled rows. If the equation ignores y, give all labeled rows the same y."
            )
        check_full_scan(sample)
        part = slice(len(own) // 2, None, -1)
        again = self._finite(sample.labeled[part], sample.y[part], theta)
        # Rounding may carry a few rows over a jump.
        differs = np.abs(again - own[part]) > 1e-6 * np.abs(own).max(axis=0) + 1e-12
        if differs.any(axis=1).mean() > 0.5:
            raise ValueError(
                "The equation's value at a row changed with the other rows passed. It must be a "
                "function of each row alone: compute means and scales beforehand, and draw nothing."
            )

    def own(self, theta: np.ndarray) -> np.ndarray:
        """Return h at the labeled rows, which may not be finite."""
        return self._evaluate(self.problem.sample.labeled, self.problem.sample.y, theta)

    def table(self, theta: np.ndarray) -> MomentTable:
        """Return h at every place to which a labeled row can move."""
        n_rows, d = self.problem.sample.X.shape
        values = np.empty((len(self._labels) * n_rows, self.size))
        step = max(_BLOCK_ENTRIES // d, 1)
        for first in range(0, len(values), step):
            kinds, rows = np.divmod(np.arange(first, min(first + step, len(values))), n_rows)
            values[first : first + step] = self._finite(rows, self._labels[kinds], theta)
        return MomentTable(self.problem.search, values.reshape(-1, n_rows, self.size))

    def profile(self, theta: np.ndarray) -> ProfileResult:
        """Return R_n, with a warning if it is infinite because labels never move."""
        table = self.table(theta)
        result = profile_of(self.problem, table)
        if result.value == np.inf and table.ignores_rows.any():
            warnings.warn(immovable_note(table.ignores_rows), stacklevel=3)
        return result

    def _evaluate(self, rows: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # What is not finite is reported with its row.
            returned = self._function(self.problem.sample.X[rows], y.copy(), theta.copy())
        try:
            values = np.asarray(returned).astype(float, casting="same_kind")
        except (TypeError, ValueError):
            raise ValueError(f"{_FORM}, of real numbers; got {returned!r:.80}.") from None
        shape, values = values.shape, values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or len(values) != len(rows) or not values.size:
            raise ValueError(f"{_FORM}; got shape {shape} for {len(rows)} rows.")
        if self.size not in (0, values.shape[1]):
            raise ValueError(
                f"{_FORM}, with the same q each time; got q = {self.size}, then shape {shape}. "
                "Note that y has shape (rows,), and broadcasts against a column."
            )
        return values

    def _finite(self, rows: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        values = self._evaluate(rows, y, theta)
        if not (fine := np.abs(values) < _LARGEST).all():
            row, column = np.argwhere(~fine)[0]
            rows = self.problem.sample.user_rows[rows]
            raise ValueError(
                f"The equation returned {values[row, column]:g} for row {rows[row]} of X with "
                f"y = {y[row]:g}, at theta = {theta.tolist()}. It must be finite for every row of "
                "X with every label, since a labeled row may move to any row."
            )
        return values


def profile_of(problem: Problem, table: MomentTable) -> ProfileResult:
    """Return the least cost of bringing the mean of h to 0."""
    program = TableProgram(table, np.zeros(len(table.basis)))
    return certified_profile(problem, program, lambda multiplier: table.basis @ multiplier, 0.0)


def immovable_note(immovable: np.ndarray) -> str:
    """Explain why equations that ignore X have no use."""
    return (
        f"The equation's columns {np.flatnonzero(immovable).tolist()} do not depend on X at this "
        "theta. Rows move and keep their labels, so the profile of an equation in y alone is "
        "infinite wherever the sample does not meet it already. To study y itself, make it a "
        "column of X."
    )
