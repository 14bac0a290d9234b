"""The pilot fit, which stands in for the unknown true model."""

from dataclasses import dataclass

import numpy as np

from rwp.solvers.newton import fit_weighted, separated_rows
from rwp.transport.losses import Loss
from rwp.transport.sample import Sample
from rwp.transport.units import whiten


@dataclass(frozen=True)
class Pilot:
    """The ordinary fit to the labeled rows.

    Attributes
    ----------
    coef : ndarray of shape (d,)
    noise : ndarray of shape (n,)
        Each row's residual, enlarged by what fitting took from it.
    penalised : bool
        Whether separable classes made a penalty necessary.
    """

    coef: np.ndarray
    noise: np.ndarray
    penalised: bool


def fit_pilot(sample: Sample, loss: Loss, *, fit_intercept: bool) -> Pilot:
    """Fit the labeled rows, or explain why they are too few."""
    from statsmodels.regression.linear_model import OLS

    design = whiten(sample.X[sample.labeled], intercept=fit_intercept)
    Z, y = design.Z, sample.y
    n, rank = Z.shape
    if rank >= n:
        raise ValueError(
            f"Too few labels to estimate δ*: a linear model in {sample.X.shape[1]} features fits "
            f"the {n} labeled rows exactly, which leaves no residuals to measure the noise by. "
            "Label more rows than there are coefficients (several times as many, if you can), use "
            "fewer features, or give a number as the radius."
        )
    penalised = bool(separated_rows(loss, Z, y).any())
    # A standard normal prior on each whitened coefficient.
    penalty = np.diag((np.arange(rank) < design.basis.shape[1]) * penalised / n)
    theta = fit_weighted(loss, Z, y, np.full(n, 1 / n), np.zeros(rank), penalty=penalty).theta
    f = Z @ theta
    residual = loss.residual(y, f)
    leverage = np.zeros(n)
    if rank:
        weighted = Z * np.sqrt(loss.curvature(y, f))[:, None]
        leverage = OLS(residual, weighted, hasconst=False).fit().get_influence().hat_matrix_diag
    # A row that is fitted exactly, like a category seen once, shows none of its own noise.
    informative = leverage < 1 - 1e-8
    noise = residual / np.sqrt(np.where(informative, 1 - leverage, 1.0))
    noise[~informative] = np.sqrt(np.mean(noise[informative] ** 2))
    return Pilot(design.to_user(theta)[0], noise, penalised)
