"""What the supervised problems return: their rows move to new points, not to rows of X."""

from dataclasses import dataclass, field

import numpy as np

from rwp.results import FitResult, ProfileResult


@dataclass(frozen=True, kw_only=True)
class FreeFitResult(FitResult):
    """A `FitResult` for ``support="free"``. Its ``plan`` is None.

    Attributes
    ----------
    shifts : ndarray of shape (n, d), or None
        A worst case for this model: the vector by which each labeled row moves. It is None if
        no such moves attain the worst case, as for the logistic loss, where it is the limit of
        ever less mass moving ever further.
    """

    shifts: np.ndarray | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class FreeProfileResult(ProfileResult):
    """A `ProfileResult` for ``support="free"``. Its ``plan`` is None.

    Attributes
    ----------
    shifts : ndarray of shape (n, d)
    split : ndarray of shape (d,)
        The cheapest plan sends half of row i to each of x_i + shifts[i] ± split. The split is
        0 unless the labels are few or free of noise.
    """

    shifts: np.ndarray = field(repr=False)
    split: np.ndarray = field(repr=False)
