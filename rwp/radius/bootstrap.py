"""The profile bootstrap: the sample's own profile, at plausible values of the true coefficients.

Every draw takes a linear program, and most lie far below the quantile. So the draws are sorted by
how far they miss the estimating equation, and one from each run of neighbours stands for that run.
Runs are single draws in the upper tail, and grow from there.
"""

from typing import NamedTuple

import numpy as np

from rwp.problem import Profiles
from rwp.radius.plausible import BLOCK_ENTRIES, plausible_models, source_of_draws, true_coefficients
from rwp.radius.prior import is_likelihood
from rwp.radius.request import Request

# Runs grow by one draw after this many draws, or after this share of all draws if that is more.
_DENSE_DRAWS, _DENSE_SHARE = 30, 0.03


class Strata(NamedTuple):
    """Coefficients as rows, the likely largest profile first, and the draws each stands for."""

    coefs: np.ndarray
    weights: np.ndarray


def draw_strata(request: Request, *, thin: bool = True) -> Strata:
    """Return a stratified sample of ``n_resamples`` draws or, without ``thin``, all of them."""
    source = source_of_draws(request)
    thetas = plausible_models(source)
    chosen, weights = stratify(_misses(source, thetas), request.rng, thin=thin)
    return Strata(
        np.array([true_coefficients(request, source, theta) for theta in thetas[chosen]]), weights
    )


def stratify(
    misses: np.ndarray, rng: np.random.Generator, *, thin: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return a draw from each run of like ``misses``, the greatest first, and the runs' lengths."""
    count = len(misses)
    dense = max(_DENSE_DRAWS, int(_DENSE_SHARE * count)) if thin else count
    edges = [0]
    while edges[-1] < count:
        edges.append(min(edges[-1] + 1 + edges[-1] // dense, count))
    return np.argsort(-misses)[rng.integers(edges[:-1], edges[1:])], np.diff(edges)


def bootstrap_draws(request: Request, *, thin: bool = True) -> Profiles:
    """Return the profiles at plausible coefficients."""
    return request.problem.profiles(*draw_strata(request, thin=thin), request.ridge)


def draws_near_quantile(request: Request, level: float, count: int) -> np.ndarray:
    """Return the ``count`` draws whose misses rank nearest to their ``level`` quantile."""
    source = source_of_draws(request)
    thetas = plausible_models(source)
    distances = np.abs(np.arange(1, len(thetas) + 1) - level * (len(thetas) + 1))
    chosen = np.argsort(_misses(source, thetas))[np.argsort(distances)[:count]]
    return np.array([true_coefficients(request, source, theta) for theta in thetas[chosen]])


def _misses(request: Request, thetas: np.ndarray) -> np.ndarray:
    """Return the length of each model's estimating equation, which ranks the profiles roughly."""
    loss, sample = request.problem.loss, request.problem.sample
    y, Z = sample.y, request.problem.design.Z[sample.labeled]
    center, rows = thetas.mean(axis=0), Z[:, : request.problem.design.basis.shape[1]]
    if request.problem.fit_intercept:  # As in the profile, where the intercept is refitted.
        weights = sample.relative_weights * loss.curvature(y, Z @ center) + 1e-300
        rows = rows - weights / weights.sum() @ rows
    rows = rows * sample.mass[:, None]
    blocks = np.array_split(thetas, -(-len(thetas) * len(y) // BLOCK_ENTRIES))
    gradients = np.vstack([loss.derivative(y, block @ Z.T) @ rows for block in blocks])
    if not is_likelihood(loss):
        gradients += thetas @ request.problem.design.penalty(request.ridge)[:, : rows.shape[1]]
    return np.linalg.norm(gradients, axis=1)


def prior_notes(request: Request) -> tuple[str, ...]:
    """Say when the labels alone do not determine the coefficients."""
    pilot = request.pilot
    unseen = request.problem.informative.design.basis.shape[1] - pilot.design.basis.shape[1]
    if pilot.interpolates:
        cause = "The labels are no more than the coefficients"
    elif pilot.separable:
        others = "from the other class" if request.problem.loss.classification else "of count 0"
        cause = f"A linear model separates some labeled rows {others}"
    elif unseen > 0:
        cause = (
            "The unlabeled rows vary in a direction in which the labeled ones do not, as for a "
            "category without a label"
        )
    else:
        return ()
    return (
        f"{cause}, so this result leans on a prior: that no coefficient is far larger than the "
        "labels suggest of the others. More labels would lessen its part "
        "(see `rwp plan` or rwp.forecast_radius).",
    )
