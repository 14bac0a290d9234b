"""A wide restricted problem, with the predictions at its destinations as the variables.

Pieces see θ only through f = Zθ, for the m rows Z that their moves reach. Among all θ with the
same f, the least value of a quadratic with Hessian H is a quadratic in f, whose Hessian is the
inverse of Z H⁻¹ Zᵀ. Each piece then touches one prediction and λ, so a step costs one
factorisation of order m, however many features and pieces there are.
"""

import numpy as np

from rwp._linalg import inverse_cholesky
from rwp._solvers.pieces import Pieces

# The inverse loses as many digits as a row's variance inflation factor has.
_MAX_INFLATION = 1e7


class PredictionSpace:
    """Restates pieces and  linear @ x + stiffness @ x² / 2,  for x = (θ, λ), in (f, λ).

    Where some predictions determine others, only the former are variables, and the pieces are
    written out in them. Raises ``LinAlgError`` if they nearly do, but not quite.
    """

    def __init__(self, pieces: Pieces, linear: np.ndarray, stiffness: np.ndarray) -> None:
        assert pieces.features is not None
        Z, self._lowest = pieces.features, -linear[:-1] / stiffness[:-1]
        # An intercept has no penalty, and would swamp the rest of H⁻¹. Its excess is added apart.
        self._give = give = 1 / stiffness[:-1]
        excess = max(give[-1] - give[:-1].max(), 0.0)
        give[-1] = min(give[-1], give[:-1].max())
        scaled = Z * np.sqrt(give)
        gram = scaled @ scaled.T
        try:
            inverse, self.pieces = _inverse(gram), pieces._replace(features=None)
        except np.linalg.LinAlgError:
            free = _independent(gram)
            inverse = _inverse(gram[np.ix_(free, free)])
            mixes = gram[:, free] @ inverse
            if np.abs(mixes @ Z[free] - Z).max() > 1e-10 * np.abs(Z).max():
                raise
            Z, self.pieces = Z[free], pieces._replace(features=mixes)
        self._Z, self._inverse = Z, inverse
        pull = inverse @ Z[:, -1]
        self._shift = pull * (excess / (1 + excess * (pull @ Z[:, -1])))
        self.hessian = np.zeros((len(Z) + 1, len(Z) + 1))
        np.subtract(inverse, np.outer(self._shift, pull), out=self.hessian[:-1, :-1])
        self.hessian[-1, -1] = stiffness[-1]
        self.linear = np.append(self.hessian[:-1, :-1] @ (Z @ -self._lowest), linear[-1])

    def reduce(self, x: np.ndarray) -> np.ndarray:
        """Return (f, λ)."""
        return np.append(self._Z @ x[:-1], x[-1])

    def expand(self, point: np.ndarray) -> np.ndarray:
        """Return the best x with this (f, λ)."""
        Z, theta = self._Z, self._lowest.copy()
        for _ in range(2):  # The second pass removes the first one's rounding.
            theta[-1] += self._shift @ (point[:-1] - Z @ theta)
            theta += self._give * (self._inverse @ (point[:-1] - Z @ theta) @ Z)
        return np.append(theta, point[-1])


def _inverse(gram: np.ndarray) -> np.ndarray:
    root = inverse_cholesky(gram)
    inverse = root.T @ root
    if not (inverse.diagonal() * gram.diagonal()).max() < _MAX_INFLATION:
        raise np.linalg.LinAlgError("The destinations are linearly dependent.")
    return inverse


def _independent(gram: np.ndarray) -> np.ndarray:
    """Return rows that span the rest, by a pivoted Cholesky factorisation."""
    from scipy.linalg.lapack import dpstrf

    _, pivots, rank, _ = dpstrf(gram, tol=1e-11 * gram.diagonal().max())
    return pivots[: max(rank, 1)] - 1
