"""The pilot fit: the ordinary fit to the labeled rows, and what they leave undetermined."""

from dataclasses import dataclass

import numpy as np

from rwp._solvers.newton import fit_weighted, separated_rows
from rwp.data.units import Design
from rwp.losses import LogisticLoss
from rwp.problem import Problem


@dataclass(frozen=True)
class Pilot:
    """The ordinary fit to the labeled rows.

    Attributes
    ----------
    coef : ndarray of shape (d,)
    predictions : ndarray of shape (n,)
    separable : bool
        Whether a linear model separates some labeled rows from the other class. Without a ridge,
        the fit then has a standard normal prior on each whitened coefficient.
    design : Design
        The labeled rows, whitened.
    """

    coef: np.ndarray
    predictions: np.ndarray
    separable: bool
    design: Design

    @property
    def interpolates(self) -> bool:
        """Whether there are too few labels to leave any residuals."""
        return self.design.Z.shape[1] >= len(self.predictions)


def fit_pilot(problem: Problem, ridge: float) -> Pilot:
    """Fit the labeled rows."""
    design, loss = problem.labeled_design, problem.loss
    Z, y, mass = design.Z, problem.sample.y, problem.sample.mass
    n, rank = Z.shape
    separable = bool(separated_rows(LogisticLoss() if loss.classification else loss, Z, y).any())
    penalty = design.penalty(ridge)
    if separable and not ridge:
        penalty = np.diag((np.arange(rank) < design.basis.shape[1]) / n)
    theta = fit_weighted(loss, Z, y, mass, np.zeros(rank), penalty=penalty).theta
    return Pilot(design.to_user(theta)[0], Z @ theta, separable, design)
