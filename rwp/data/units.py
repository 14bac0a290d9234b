"""Changes of coordinates: standardising for users, whitening for solvers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rwp._linalg import inverse_cholesky
from rwp.data.row_span import basis_from_rows

_EPS = np.finfo(float).eps
_OUTLIER = 300  # In median distances from the median.
# What cancellation leaves is under this size, and has at most this many significant bits.
_RESIDUE_SIZE, _RESIDUE_BITS = 1e-6, 16


def without_residue(X: np.ndarray) -> np.ndarray:
    """Return ``X``, with each column that varies only by what cancellation left made constant.

    In (x + 0.1) − x − 0.1, neither the size of the values nor their mean shows that they are
    noise. Their digits do: subtraction leaves a few bits, where a tiny measurement has them all.
    """
    cleaned = X
    suspects = (np.abs(X[:: -(-len(X) // 16)] - X[0]) < _RESIDUE_SIZE).all(axis=0).nonzero()[0]
    if not len(suspects):
        return X
    is_few = 4 * len(suspects) < X.shape[1]
    widths = np.ptp(X[:, suspects], axis=0) if is_few else np.ptp(X, axis=0)[suspects]
    tiny = (widths > 0) & (widths < _RESIDUE_SIZE)
    for column, width in zip(suspects[tiny], widths[tiny], strict=True):
        values = X[:, column]
        middle = np.sort(values)[len(values) // 2]
        digits = np.ldexp(np.frexp(values[values != middle] - middle)[0], _RESIDUE_BITS)
        # The slack admits values that went through a text file with 15 decimal digits.
        if np.mean(np.abs(digits - digits.round()) < 1e-6) > 0.5:
            cleaned = X.copy() if cleaned is X else cleaned
            cleaned[:, column] = middle if abs(middle) > 100 * width else 0.0
    return cleaned


def centered(X: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return ``X`` less its column means, and the means. Constant columns become exactly 0."""
    weights = np.ones(len(X)) if weights is None else weights
    origin = X[weights.argmax()]
    shifted = X - origin
    mean = weights @ shifted / weights.sum()
    shifted -= mean
    return shifted, origin + mean


def median(values: np.ndarray, weights: np.ndarray | None, *, upper: bool = False) -> float:
    """Return the median of ``values`` repeated by their weights, or its ``upper`` candidate.

    >>> median(np.array([1.0, 2.0, 4.0]), np.array([1.0, 1.0, 2.0]))
    3.0
    """
    if weights is None or weights.min() == weights.max():
        parted = np.partition(values, half := len(values) // 2)
        high = parted[half]
        low = high if len(values) % 2 else parted[:half].max()
    else:
        order = np.argsort(values)
        ordered, ranks = values[order], np.cumsum(weights[order])
        low, high = (ordered[ranks.searchsorted(ranks[-1] / 2, side)] for side in ("left", "right"))
    return float(high if upper else (high + low) / 2)


class Scaling(NamedTuple):
    """Features are (X − mean) / scale."""

    mean: np.ndarray
    scale: np.ndarray


def standardize(
    X: np.ndarray, center: bool = True, *, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``(X − mean) / scale``, ``mean`` and ``scale``, over all rows, by their ``weights``.

    Without ``center`` the mean returned is 0, which keeps a model without intercept as it is.
    """
    X = without_residue(X)
    deviations, mean = centered(X, weights)
    rows = _root_weighted(deviations, weights)
    scale = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(X))
    # A column that varies by rounding alone is constant; scaling it up would invent a feature.
    constant = scale <= 4 * _EPS * np.abs(mean)
    scale[constant] = np.where(mean[constant] == 0, 1.0, np.abs(mean[constant]))
    if not center:
        return X / scale, np.zeros_like(mean), scale
    deviations[:, constant] = 0.0
    deviations /= scale
    return deviations, mean, scale


def _root_weighted(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return rows whose plain second moments are the weighted ones of these."""
    return rows if weights is None else rows * np.sqrt(weights / weights.mean())[:, None]


def shares_below(X: np.ndarray) -> np.ndarray:
    """Return mid-ranks as shares. Rounding keeps ties the same in any units."""
    shares = np.empty(X.shape[::-1])
    for column, out in zip(np.array(X.T, order="C").round(9), shares, strict=True):
        ordered = np.sort(column)
        middle = ordered[len(X) // 2]
        # Sorting positions is slow among many equal values, so those at the median are left out.
        others = (column != middle).nonzero()[0]
        order = others[np.argsort(column[others])]
        values = np.append(column[order], middle)
        ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
        out[:], out[order] = ranks[-1], ranks[:-1]
    return np.divide(shares.T, 2 * len(X), order="C")


@dataclass(frozen=True)
class Design:
    """Features in coordinates where their second moment is the identity.

    Attributes
    ----------
    Z : ndarray of shape (N, p)
        ``(X − mean) @ basis``, then a column of ones if there is an intercept.
    mean : ndarray of shape (d,)
    basis : ndarray of shape (d, rank)
        Spans the rows of ``X − mean``, so collinear features get their least-norm coefficients.
    """

    Z: np.ndarray
    mean: np.ndarray
    basis: np.ndarray

    @property
    def has_intercept(self) -> bool:
        return self.Z.shape[1] > self.basis.shape[1]

    def to_user(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the coefficients and intercept on ``X`` that predict ``Z @ theta``."""
        coef = self.basis @ theta[: self.basis.shape[1]]
        return coef, float(theta[-1] - self.mean @ coef) if self.has_intercept else 0.0

    def penalty(self, ridge: float) -> np.ndarray:
        """Return the Hessian in ``theta`` of ``ridge / 2 · ‖coef‖²``."""
        size, rank = self.Z.shape[1], self.basis.shape[1]
        hessian = np.zeros((size, size))
        if ridge:
            hessian[:rank, :rank] = ridge * (self.basis.T @ self.basis)
        return hessian


def whiten(
    X: np.ndarray, *, intercept: bool, resist_outliers: bool = False, principal: bool = False
) -> Design:
    """Whiten ``X``, and drop the directions in which it varies by rounding alone.

    One outlier would squeeze all others together, below a solver's tolerances. With
    ``resist_outliers`` such rows count for less, and it is the others that come out white.
    ``principal`` asks for the principal axes, where the second moments give them.
    """
    X = without_residue(X)
    deviations, mean = centered(X) if intercept else (X, np.zeros(X.shape[1]))
    weights = _outlier_weights(X, intercept) if resist_outliers else None
    if weights is None:
        basis = _whitening_basis(deviations, mean, principal)
    else:
        if intercept:
            origin = X[weights.argmax()]
            mean = origin + weights**2 @ (X - origin) / (weights @ weights)
            deviations = X - mean
        basis = _whitening_basis(deviations * weights[:, None], mean, principal)
    lengths = np.sqrt(np.vecdot(basis, basis))
    if basis.size and lengths.max() > 1e3 * lengths[lengths > 0].min():
        # With units this mixed, a ridge penalty keeps its digits only where it is diagonal.
        basis = basis @ np.linalg.svd(basis, full_matrices=False)[2].T
    Z = np.ones((len(X), basis.shape[1] + intercept))
    np.matmul(deviations, basis, out=Z[:, : basis.shape[1]])
    return Design(Z, mean, basis)


def inverse_covariance_root(X: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the matrix that gives the weighted rows unit covariance, where they vary at all."""
    deviations, mean = centered(without_residue(X), weights)
    return _whitening_basis(_root_weighted(deviations, weights), mean)


def _outlier_weights(X: np.ndarray, intercept: bool) -> np.ndarray | None:
    """Return factors that bring each row within reach of the bulk, or None if all are."""
    rows = X[:: -(-len(X) // 64)]
    middle = np.sort(rows, axis=0)[len(rows) // 2] if intercept else np.zeros(X.shape[1])
    # The median of the distances that are not 0, which leaves a rare category alone.
    distances = np.sort(np.abs(rows - middle), axis=0)
    position = ((distances == 0).sum(axis=0) + len(rows) - 1) // 2
    reach = _OUTLIER * distances[position, np.arange(X.shape[1])]
    reach[reach <= _OUTLIER * 8 * _EPS * np.abs(middle)] = np.inf
    if max(X.max() - middle.min(), middle.max() - X.min()) <= reach.min():
        return None
    excess = np.abs(X - middle)
    excess /= reach
    return None if excess.max() <= 1 else 1 / np.maximum(excess.max(axis=1), 1)


def _whitening_basis(
    deviations: np.ndarray, mean: np.ndarray, principal: bool = False
) -> np.ndarray:
    n_rows, d = deviations.shape
    if d < n_rows:
        moments = deviations.T @ deviations / n_rows
        scale = np.sqrt(moments.diagonal())
    else:
        scale = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / n_rows)
    rounding = 8 * _EPS * np.hypot(scale, mean)
    varies = scale > rounding
    if d >= n_rows and (axes := basis_from_rows(deviations, scale, rounding)) is not None:
        return axes
    if varies.all() and d < n_rows and principal:
        variances, directions = np.linalg.eigh(moments)
        if variances[0] > 1e-10 * variances[-1] + rounding @ rounding:
            return directions / np.sqrt(variances)
    if varies.all() and d < n_rows:
        try:
            root = inverse_cholesky(moments)
            if (root.diagonal() * (1e-5 * scale + rounding) < 1).all():
                return root.T
        except np.linalg.LinAlgError:
            pass
    # Nearly collinear: second moments have lost half the digits, so factor the rows themselves.
    basis = np.zeros((d, 0))
    if varies.any():
        scale, rounding = scale[varies, None], rounding[varies, None]
        triangle = np.linalg.qr(deviations[:, varies] / scale.T, mode="r")
        _, spread, directions = np.linalg.svd(triangle / np.sqrt(n_rows), full_matrices=False)
        noise = np.linalg.norm(directions.T * rounding / scale, axis=0) + 1e-13 * spread[0]
        kept = directions[spread > noise].T
        columns = kept / scale / spread[spread > noise]
        if kept.shape[1] < kept.shape[0]:
            row_space = np.linalg.qr(kept * scale)[0]
            columns = row_space @ (row_space.T @ columns)
        basis = np.zeros((d, kept.shape[1]))
        basis[varies] = columns
    return basis
