"""What nearest neighbours say about where the rows lie: dimension, density and tangents."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rwp._docs import documented
from rwp.data.sample import as_features

N_NEIGHBORS = 10
_DIMENSION_ROWS = 20_000
_DIMENSION_QUERIES = 400
# The estimate reads at most about this many numbers, however wide X is.
_DIMENSION_WORK = 200_000_000


@documented
def intrinsic_dimension(X: ArrayLike) -> float:
    """Estimate the dimension of the set on which the rows of ``X`` lie.

    The number of rows within a distance r of a row grows like r ** dimension. This is the
    maximum-likelihood estimate of that power from the 10 nearest distinct rows, pooled over up
    to 400 rows. It reads low when the rows are few for their dimension, and sees the scale of the
    gaps between rows: noise larger than those counts as dimension.

    Parameters
    ----------
    {X}

    Returns
    -------
    float
        From 1 to the number of features.

    References
    ----------
    E. Levina and P. Bickel, Maximum Likelihood Estimation of Intrinsic Dimension, NIPS 17.

    Examples
    --------
    >>> angle = np.random.default_rng(0).uniform(0, 6, size=1000)
    >>> round(intrinsic_dimension(np.column_stack([np.cos(angle), np.sin(angle), angle])))
    1
    """
    return estimate_dimension(as_features(X))


def estimate_dimension(X: np.ndarray) -> float:
    """Return the `intrinsic_dimension` of checked rows."""
    d = X.shape[1]
    rows = distinct_rows(
        evenly(X, min(_DIMENSION_ROWS, _DIMENSION_WORK // (_DIMENSION_QUERIES * d)))
    )
    if d == 1 or len(rows) < 4:
        return 1.0
    distances, _ = nearest(rows, evenly(rows, _DIMENSION_QUERIES), N_NEIGHBORS)
    inverse = np.log(distances[:, -1:] / distances[:, :-1]).mean()
    return float(max(1 / max(inverse, 1 / d), 1.0))


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """Return at most ``most`` rows, evenly spread."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def distinct_rows(X: np.ndarray) -> np.ndarray:
    """Drop repeated rows, which offer no further place to move to."""
    first = {row.tobytes(): position for position, row in enumerate(X + 0.0)}
    return X[list(first.values())]


def nearest(rows: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and positions of each point's nearest ``rows``, itself excepted."""
    from scipy.spatial import KDTree

    count = min(count, len(rows) - 1)
    distances, positions = KDTree(rows).query(points, count + 1)
    kept = np.arange(count) + (distances[:, :1] == 0)
    distances = np.maximum(np.take_along_axis(distances, kept, axis=1), 1e-150)
    return distances, np.take_along_axis(positions, kept, axis=1)


def log_intensity(distances: np.ndarray, dimension: int) -> np.ndarray:
    """Return the log of the number of rows per unit volume, from `nearest`'s distances."""
    volume = log_ball_volume(dimension) + dimension * np.log(distances[:, -1])
    return np.log(distances.shape[1] - 1) - volume


def local_tangents(neighbors: np.ndarray, dimension: int) -> np.ndarray:
    """Return the leading principal axes of each group of ``neighbors`` (groups, rows, d)."""
    spread = neighbors - neighbors.mean(axis=1, keepdims=True)
    return np.linalg.svd(spread, full_matrices=False)[2][:, :dimension].transpose(0, 2, 1)


def log_ball_volume(dimension: int) -> float:
    return dimension / 2 * np.log(np.pi) - special.gammaln(dimension / 2 + 1)
