"""The pilot fit, which stands in for the unknown true model."""

from dataclasses import dataclass

import numpy as np

from rwp.solvers.newton import fit_weighted, separated_rows
from rwp.transport.losses import Loss
from rwp.transport.sample import Sample
from rwp.transport.units import Design, whiten

_REFIT_STEPS = 8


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
    design : Design
        The labeled rows, whitened. ``theta`` and ``penalty`` are in its coordinates.
    theta : ndarray of shape (rank,)
    penalty : ndarray of shape (rank, rank)
    """

    coef: np.ndarray
    noise: np.ndarray
    penalised: bool
    design: Design
    theta: np.ndarray
    penalty: np.ndarray

    @property
    def predictions(self) -> np.ndarray:
        return self.design.Z @ self.theta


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
    if not loss.classification and np.abs(y - f).max() <= 1e-14 * np.abs(y).max():
        residual = np.zeros(n)  # Rounding is not noise.
    leverage = np.zeros(n)
    if rank:
        weighted = Z * np.sqrt(loss.curvature(y, f))[:, None]
        leverage = OLS(residual, weighted, hasconst=False).fit().get_influence().hat_matrix_diag
    # A row that is fitted exactly, like a category seen once, shows none of its own noise.
    informative = leverage < 1 - 1e-8
    noise = residual / np.sqrt(np.where(informative, 1 - leverage, 1.0))
    noise[~informative] = np.sqrt(np.mean(noise[informative] ** 2))
    return Pilot(design.to_user(theta)[0], noise, penalised, design, theta, penalty)


def refit(pilot: Pilot, loss: Loss, y: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Return the pilot's ``theta`` refitted with each row of ``mass`` as the rows' weights.

    All fits take Newton steps together. They only rescale draws, so a few digits are enough.
    """
    Z, penalty = pilot.design.Z, pilot.penalty

    def objective(theta: np.ndarray, f: np.ndarray) -> np.ndarray:
        return np.vecdot(mass, loss.value(y, f)) + np.vecdot(theta @ penalty, theta) / 2

    theta = np.tile(pilot.theta, (len(mass), 1))
    f = theta @ Z.T
    value, length = objective(theta, f), np.ones(len(mass))
    for _ in range(_REFIT_STEPS):
        gradient = (mass * loss.derivative(y, f)) @ Z + theta @ penalty
        curvature = mass * loss.curvature(y, f)
        hessian = (Z.T * curvature[:, None, :]) @ Z + penalty
        # A loss with straight parts can leave a direction without curvature.
        floor = 1e-9 * curvature.sum(axis=1) + 1e-100
        hessian += floor[:, None, None] * np.eye(Z.shape[1])
        step = -np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        if (-np.vecdot(step, gradient) <= 1e-3 * np.abs(value) / len(y)).all():
            break
        trial = theta + length[:, None] * step
        trial_f = trial @ Z.T
        trial_value = objective(trial, trial_f)
        better = trial_value <= value
        theta[better], f[better], value[better] = (
            trial[better],
            trial_f[better],
            trial_value[better],
        )
        length = np.where(better, 1.0, length / 4)
    return theta


def residual_slope(loss: Loss, y: np.ndarray, f: np.ndarray) -> np.ndarray:
    """Return how fast the residual falls as the prediction rises."""
    # The residual is a fixed multiple of the derivative. Any row where they are not 0 shows it.
    nearby = np.ravel(f)[0] + np.array([-1.0, 1.0]) * (1 + abs(np.ravel(f)[0]))
    derivative = np.abs(loss.derivative(y[:1], nearby)).sum()
    multiple = np.abs(loss.residual(y[:1], nearby)).sum() / derivative if derivative else 1.0
    return multiple * loss.curvature(y, f)
