"""The estimating equation of some coefficients, with the others refitted."""

import numpy as np

from rwp._solvers.newton import fit_weighted
from rwp.data.units import standardize, whiten
from rwp.losses import residual_factor
from rwp.pool.profile_program import ProfileProgram
from rwp.pool.searched import SearchedProblem


class RefittedEquation:
    """The other coefficients are treated as a free intercept is.

    They are refitted on the labeled rows, and their equations are dropped. Their curvature-weighted
    regression is taken out of the tested features, so that their error cancels to first order:
    this is Neyman's orthogonal score.

    Parameters
    ----------
    problem : SearchedProblem
    tested : ndarray of int
        The positions of the tested features.
    ridge : float
    predictions : ndarray of shape (n,)
        The ordinary fit's, from which each refit starts.
    prior : bool
        Whether the refit needs a standard normal prior on its whitened coefficients to be finite.

    Attributes
    ----------
    rank : int
        The number of equations: of directions in the tested coefficients that the data determine.
    """

    def __init__(
        self,
        problem: SearchedProblem,
        tested: np.ndarray,
        ridge: float,
        predictions: np.ndarray,
        prior: bool,
    ) -> None:
        self._problem, self._predictions = problem, predictions - problem.offset
        sample, intercept = problem.sample, problem.fit_intercept
        labeled, n = sample.labeled, sample.n_labeled
        others = np.delete(sample.X, tested, axis=1)
        design = whiten(others[labeled], intercept=intercept)
        self._others = np.ones((len(others), design.Z.shape[1]))
        self._others[:, : design.basis.shape[1]] = (others - design.mean) @ design.basis
        X, _, self._scale = standardize(sample.X[:, tested], center=intercept)
        if ridge:
            self.rank = whiten(X, intercept=intercept).basis.shape[1]
            self._penalties = ridge * np.diag(self._scale**-2.0), design.penalty(ridge)
        else:
            self.rank = problem.labeled_design.basis.shape[1] - design.basis.shape[1]
            # The refit absorbs this part. What is left is what the labels can test.
            X = X - self._others @ np.linalg.lstsq(design.Z, X[labeled])[0]
            slopes = np.arange(design.Z.shape[1]) < design.basis.shape[1]
            self._penalties = np.zeros((len(tested),) * 2), prior * np.diag(slopes / n)
        rows = X if ridge else X[labeled]
        _, spread, axes = np.linalg.svd(rows / np.sqrt(len(rows)), full_matrices=False)
        self._X, self._spread, self._axes = X, spread[: self.rank], axes[: self.rank].T

    def lengths(self, changes: np.ndarray) -> np.ndarray:
        """Return how far each row of ``changes`` in the tested coefficients moves the fit."""
        return np.linalg.norm(changes * self._scale @ self._axes * self._spread, axis=1)

    def program(self, values: np.ndarray) -> ProfileProgram:
        """Set up the profile at these values of the tested coefficients."""
        search, (own_penalty, penalty) = self._problem.search, self._penalties
        loss, y, labeled = search.loss, search.sample.y, search.sample.labeled
        given, rows = values * self._scale, self._others[labeled]
        f, mass = self._X @ given, search.sample.mass
        start = (self._predictions - f[labeled]) @ rows / len(y)
        refit = fit_weighted(loss, rows, y, mass, start, penalty=penalty, offset=f[labeled]).theta
        f = f + self._others @ refit
        weighted = rows.T * (mass * loss.curvature(y, f[labeled]))
        regression = np.linalg.lstsq(weighted @ rows + penalty, weighted @ self._X[labeled])[0]
        basis = self._axes / self._spread
        target = residual_factor(loss, y, f) * (given @ own_penalty - refit @ penalty @ regression)
        Z = (self._X - self._others @ regression) @ basis
        return ProfileProgram(search, Z, f, target @ basis)
