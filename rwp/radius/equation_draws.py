"""The law of the profile of a user's equation, at its true parameters.

There the sample's mean of h misses 0 by chance alone. So each draw is the cost of shifting that
mean by such an error. Unlike draws of θ, this needs no derivative, and has all q degrees of freedom
when there are more equations than parameters.
"""

import numpy as np
from scipy.special import chdtrc

from rwp.equations import UserEquation, immovable_note
from rwp.pool.equation_program import MomentTable, TableProgram
from rwp.pool.order_statistics import ProfileDraws
from rwp.radius.bootstrap import stratify
from rwp.radius.moments import fit_moments
from rwp.radius.plausible import degrees_of_freedom
from rwp.radius.request import Request

_IMPLAUSIBLE = 0.001


def equation_draws(
    request: Request, equation: UserEquation, table: MomentTable, n_fitted: int = 0
) -> ProfileDraws:
    """Return the draws, at a θ of which ``n_fitted`` entries were fitted to the sample."""
    own, rng, count = table.own, request.rng, request.n_resamples
    sample = equation.problem.sample
    n, mass, mean = len(own), sample.mass, sample.mass @ own
    if n <= max(equation.size, n_fitted):
        raise ValueError(
            f"{n} labeled rows are too few to measure the noise of {equation.size} equations. "
            "Label more rows, or use fewer equations."
        )
    # A heavy row draws the mean to itself, which leaves it only this share of its variance.
    left = np.maximum(1 - 2 * mass + mass @ mass, 1e-14) / (1 - 1 / n)
    terms, most = (own - mean) * (n * mass / np.sqrt(left))[:, None], n - max(n_fitted, 1)
    covariance = terms.T @ terms / most
    spread, axes = np.linalg.eigh(covariance)
    # Labeled rows may all lie on one side of a jump by chance. The other rows then show the noise.
    for j in np.flatnonzero(spread <= 1e-12 * spread[-1] + 1e-24):
        spread[j] = (table.values @ axes[:, j]).var() * n * (mass @ mass)
    errors = rng.standard_normal((count, len(spread))) @ (axes * np.sqrt(spread / n)).T
    freedom = degrees_of_freedom(np.vecdot(terms, terms), most)
    errors *= np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))
    if not n_fitted:
        # At a false θ a bounded h may be near its bound. Shifts away from 0 would then be infinite,
        # and hide the misfit. The errors are symmetric, so each is turned to the side of 0.
        errors[errors @ mean > 0] *= -1
    chosen, weights = stratify(np.linalg.norm(errors, axis=1), rng)
    targets = mean + errors[chosen]
    return ProfileDraws(equation.problem, targets, weights, lambda t: TableProgram(table, t))


def movable_table(equation: UserEquation, theta: np.ndarray) -> MomentTable:
    """Return the equation's table, unless some of it is in y alone."""
    table = equation.table(theta)
    if table.ignores_rows.any():
        raise ValueError(immovable_note(table.ignores_rows))
    return table


def estimate_theta(equation: UserEquation, start: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the θ that meets the equation best on the labeled rows, and notes for the user."""
    q, p = equation.size, len(start)
    if q < p:
        raise ValueError(
            f"start has {p} parameters, which {q} equation{'s' * (q > 1)} cannot determine. "
            "Return at least one column for each parameter."
        )
    weights = equation.problem.sample.relative_weights[:, None]
    theta, misfit = fit_moments(lambda theta: weights * equation.own(theta), start)
    # Even with q = p, jumps may leave a part of a standard error in each equation.
    if chdtrc(q, misfit) >= _IMPLAUSIBLE:
        return theta, ()
    found = (
        f"The best theta found from start, {theta.tolist()}, misses the equation by far more than "
        "chance allows"
    )
    if q == p:
        raise ValueError(f"{found}. Check that it has a solution, and give a start nearer to that.")
    return theta, (
        f"{found} (Hansen's J is {misfit:.3g}). Either start is too far off, or the equations "
        "contradict each other, and then no theta is true.",
    )
