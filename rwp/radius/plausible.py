"""Draws of the true coefficients, from what the labels leave uncertain about them.

All are in the coordinates of the request's design. docs/radius.md gives each rule's reason.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from rwp._solvers.hamiltonian import draw_near_normal
from rwp._solvers.newton import fit_weighted
from rwp.data.units import centered
from rwp.losses import LogisticLoss
from rwp.radius.pilot import fit_pilot
from rwp.radius.prior import Mode, effective_weights, fit_mode, is_likelihood, modes_by_evidence
from rwp.radius.request import Request

BLOCK_ENTRIES = 2**18
# Beyond this factor in variance, leave-one-out errors show the fit's doubt and not the noise.
MOST_INFLATION = 2.0
_EVENTS_PER_VARIABLE = 10


def source_of_draws(request: Request) -> Request:
    """Return the request whose draws serve this one: on the rows that matter, in a usable loss.

    The residuals of any classification loss vanish near separation. There the logistic model says
    which labels are plausible.
    """
    problem = request.problem.informative
    if problem.loss.classification and not is_likelihood(problem.loss):
        logistic = replace(problem, loss=LogisticLoss())
        pilot = fit_pilot(logistic, 0.0)
        curvature = logistic.loss.curvature(problem.sample.y, pilot.predictions)
        information = effective_weights(problem.sample) @ curvature
        if pilot.separable or information < _EVENTS_PER_VARIABLE * pilot.design.Z.shape[1]:
            problem = logistic
    return replace(request, problem=problem)


def plausible_models(request: Request) -> np.ndarray:
    """Return ``n_resamples`` draws as rows. Each then goes through `true_coefficients`."""
    Z = request.problem.design.Z[request.problem.sample.labeled]
    if request.problem.design.basis.size == 0:
        return np.zeros((request.n_resamples, Z.shape[1]))
    modes, weights = modes_by_evidence(request)
    draw = _posterior_draws if is_likelihood(request.problem.loss) else _wild_draws
    counts = request.rng.multinomial(request.n_resamples, weights)
    return np.vstack([draw(request, Z, m, c) for m, c in zip(modes, counts, strict=True) if c])


def _wild_draws(request: Request, Z: np.ndarray, mode: Mode, count: int) -> np.ndarray:
    """Perturb the fit by a wild bootstrap of its residuals, and by the prior."""
    rng, whitened, weights = request.rng, Z @ mode.root.T, mode.weights
    influence = np.vecdot(whitened, whitened)
    terms, noise, leverage = sandwich_terms(mode, whitened)
    prior = mode.dispersion * mode.root @ mode.precision @ mode.root.T
    factor = _matrix_power(terms.T @ terms + prior, 0.5)
    errors = rng.standard_normal((count, len(factor))) @ factor @ mode.root
    if request.problem.fit_intercept:
        influence = np.maximum(influence - 1 / (weights @ mode.curvature), 0)
    freedom = degrees_of_freedom(noise**2 * influence, len(Z) - leverage.sum())
    return mode.theta + errors * np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))


def sandwich_terms(
    mode: Mode, whitened: np.ndarray, deflation: float = 0.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's term in the fit's error, its weighted noise, and its leverage.

    ``whitened`` are the rows in the coordinates of ``mode.root``. The residuals are first
    multiplied by 1 − leverage to the power ``deflation``.
    """
    weights = mode.weights
    leverage = np.minimum(weights * mode.curvature * np.vecdot(whitened, whitened), 1 - 1e-12)
    slope = mode.slope * (1 - leverage) ** deflation
    noise = noise_of_rows(slope, leverage, mode.dispersion * mode.curvature, weights)
    # With a ridge, the slopes do not balance.
    terms = weights[:, None] * centered(whitened * noise[:, None], weights)[0]
    return terms, weights * noise, leverage


def noise_of_rows(
    slope: np.ndarray, leverage: np.ndarray, variance: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return leave-one-out residuals, but no less than the error of each row's prediction.

    The few rows of a rare category may agree by chance. They then borrow the common ``variance``.
    """
    floor = np.sqrt(variance * np.minimum(leverage / (1 - leverage), 1.0))
    # Leaving a row out inflates its residual's variance by 1 / (1 − leverage) over the noise's.
    deflation = np.sqrt(min(MOST_INFLATION * np.average(1 - leverage, weights=weights), 1.0))
    return np.copysign(np.maximum(deflation * np.abs(slope) / (1 - leverage), floor), slope)


def degrees_of_freedom(parts: np.ndarray, most: float) -> float:
    """Return Satterthwaite's degrees of freedom for a variance that sums these squared normals."""
    parts = parts / (parts.max() or 1.0)
    return max(min(3 * parts.sum() ** 2 / (parts @ parts + 1e-300), most), 3.0)


def _posterior_draws(request: Request, Z: np.ndarray, mode: Mode, count: int) -> np.ndarray:
    """Draw from the logistic posterior, with the likelihood tempered by its overconfidence."""
    loss, y, one = request.problem.loss, request.problem.sample.y, np.ones(1)
    temperature = overconfidence(request, Z, mode)
    mode = fit_mode(loss, Z, y, mode.weights, mode.theta, temperature * mode.precision)
    root = np.sqrt(temperature) * mode.root
    # In these coordinates, Laplace's approximation is standard normal.
    margin, rows = y * (Z @ mode.theta), y[:, None] * Z @ root.T
    prior_slope = root @ mode.precision @ mode.theta
    stiffness = root @ mode.precision @ root.T

    def energy(x: np.ndarray) -> np.ndarray:
        misfit = loss.value(one, margin + x @ rows.T) @ mode.weights
        return (misfit + np.vecdot(x, prior_slope + x @ stiffness / 2)) / temperature

    def gradient(x: np.ndarray) -> np.ndarray:
        # The loss's derivative, in place: this is nearly all of the chains' work.
        odds = x @ rows.T
        odds += margin
        with np.errstate(over="ignore"):
            np.exp(odds, out=odds)
        odds += 1.0
        slopes = np.divide(-mode.weights, odds, out=odds)
        return (slopes @ rows + prior_slope + x @ stiffness) / temperature

    sizes = np.diff(np.linspace(0, count, -(-count * len(y) // BLOCK_ENTRIES) + 1).astype(int))
    draws = [draw_near_normal(energy, gradient, (k, len(root)), request.rng) for k in sizes if k]
    return mode.theta + np.vstack(draws) @ design_effect(request, Z, mode) @ root


def design_effect(request: Request, Z: np.ndarray, mode: Mode) -> np.ndarray:
    """Return how much the weights widen the fit's error in each direction of ``mode.root``.

    A weighted likelihood takes a weight of 5 for five labels, whose noise would average out. So the
    variance of its score goes with the weights, where the true one goes with their squares.
    """
    if request.problem.sample.weights is None:
        return np.eye(len(mode.root))
    scores = Z @ mode.root.T * _left_out(request, Z, mode)[0][:, None]
    prior = mode.root @ mode.precision @ mode.root.T
    claimed, true = ((scores.T * mode.weights**power) @ scores + prior for power in (1, 2))
    inverse_root = _matrix_power(claimed, -0.5)
    return _matrix_power(inverse_root @ true @ inverse_root, 0.5)


def _matrix_power(matrix: np.ndarray, power: float) -> np.ndarray:
    spread, axes = np.linalg.eigh(matrix)
    return (
        axes * np.maximum(spread, 1e-16 * spread[-1] + 1e-300 if power < 0 else 0) ** power
    ) @ axes.T


def _left_out(request: Request, Z: np.ndarray, mode: Mode) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's slope at the fit without it, and its influence on its own prediction."""
    influence = mode.weights * np.square(Z @ mode.root.T).sum(axis=1)
    f = Z @ mode.theta + mode.slope * influence / (1 - mode.curvature * influence)
    return request.problem.loss.derivative(request.problem.sample.y, f), influence


def overconfidence(request: Request, Z: np.ndarray, mode: Mode) -> float:
    """Return the variance of leave-one-out residuals over the model's own claim, from 1 up."""
    residuals, influence = _left_out(request, Z, mode)
    ratio = residuals**2 @ influence / (mode.curvature @ influence)
    return float(np.clip(ratio, 1.0, MOST_INFLATION))


def true_coefficients(request: Request, source: Request, theta: np.ndarray) -> np.ndarray:
    """Return the coefficients that are true for ``request``, if a draw for ``source`` is true.

    A wild draw is that already. A logistic one gives all rows their chances of each class, and a
    smoothed Bayesian bootstrap of them makes a population to fit with any ridge and loss.
    """
    design, loss, rng = source.problem.design, request.problem.loss, request.rng
    if is_likelihood(source.problem.loss) and (request.ridge or not is_likelihood(loss)):
        Z, rank = design.Z.copy(), design.basis.shape[1]
        # The population has rows that the sample lacks, and near the boundary they decide the fit.
        share = rank / (2 * len(Z) + rank)
        blur = rng.standard_normal((len(Z), rank))
        Z[:, :rank] = np.sqrt(1 - share) * Z[:, :rank] + np.sqrt(share) * blur
        y, rows = np.repeat([1.0, -1.0], len(Z)), np.vstack([Z, Z])
        mass = rng.dirichlet(np.ones(len(Z)))
        if (counts := source.problem.sample.with_sampling_weights().counts) is not None:
            mass *= counts / (mass @ counts)
        mass = np.tile(mass, 2) * expit(y * (rows @ theta))
        penalty = design.penalty(request.ridge)
        theta = fit_weighted(loss, rows, y, mass, 0 * theta, penalty=penalty, tol=1e-10).theta
    return design.to_user(theta)[0]
