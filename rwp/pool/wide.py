"""What lets a fit with many features work on the predictions at a few rows instead."""

from collections.abc import Callable

import numpy as np

from rwp.data.sample import Sample
from rwp.data.units import Design, whiten

# With fewer coefficients, the change of variables costs about what it saves.
_WIDE = 100


def turned(design: Design, axes: np.ndarray) -> Design:
    """Return the design on these orthonormal axes. It stays white."""
    Z = np.column_stack([design.Z[:, : len(axes)] @ axes, design.Z[:, len(axes) :]])
    return Design(Z, design.mean, design.basis @ axes)


def is_wide(X: np.ndarray, intercept: bool) -> bool:
    return min(X.shape[1] + intercept, len(X)) > _WIDE


def on_principal_axes(X: np.ndarray, intercept: bool) -> Design:
    """Return a white design on which a ridge penalty is diagonal."""
    design = whiten(X, intercept=intercept, resist_outliers=True, principal=True)
    basis = design.basis
    if _is_diagonal(lambda v: basis @ v @ basis, np.einsum("ij,ij->j", basis, basis)):
        return design
    return turned(design, np.linalg.eigh(basis.T @ basis)[1])


def _is_diagonal(times: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray) -> bool:
    """Probe whether a matrix's other entries are too small to mislead a step.

    The objective uses the whole matrix. A bound from the diagonal alone leaves a factor of 2.
    """
    root = np.sqrt(diagonal)
    probe = np.cos(np.arange(len(root))) / np.where(root > 0, root, 1.0)
    return bool((np.abs(times(probe) - diagonal * probe) <= 1e-7 * root).all())


class Destinations:
    """Tells the distinct rows among those that moves reach."""

    def __init__(self, sample: Sample, Z: np.ndarray) -> None:
        self._X, self._Z, self._n, self._count = sample.X, Z, sample.n_labeled, 0
        self._first, self._seen = np.full(len(Z), -1), dict[bytes, int]()

    def among(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the distinct rows, and each column's place among them; None if too many."""
        for column in np.unique(columns[self._first[columns] < 0]).tolist():
            self._first[column] = self._seen.setdefault(self._X[column].tobytes(), column)
        rows, index = np.unique(self._first[columns], return_inverse=True)
        self._count = len(rows)
        return (self._Z[rows], index) if len(rows) <= self._Z.shape[1] else None

    def room(self) -> int:
        """Return how many arrivals to add. Steps grow with the cube of the rows in use.

        A regression needs few rows but the labeled ones, and a classifier may need them all. So
        the number grows only with the rows that earlier arrivals have brought in.
        """
        return self._n // 2 + 10 + 2 * max(self._count - self._n, 0)


def few_destinations(sample: Sample, Z: np.ndarray, penalty: np.ndarray) -> Destinations | None:
    """Return the destinations of a fit whose restricted problems may be solved in predictions."""
    suits = Z.shape[1] > _WIDE and _is_diagonal(penalty.dot, penalty.diagonal())
    return Destinations(sample, Z) if suits else None
