"""The profile bootstrap: the sample's own version of the law of R_n(θ*).

Every draw is the profile at the pilot with another right-hand side, so all share one set of
moves. What a true resample would change in those moves goes into the right-hand side.
"""

from typing import NamedTuple

import numpy as np

from rwp.problems.profile import estimating_equation
from rwp.problems.profile_program import ProfileProgram
from rwp.radius.pilot import Pilot
from rwp.radius.resampling import Resampler
from rwp.solvers.working_set import MAX_ITER
from rwp.transport.search import MoveSearch
from rwp.transport.units import Design

_PROBE_PAIRS = 4
_PROBE_TOL = 1e-6
_MAX_EXPONENT = 6.0


class Response(NamedTuple):
    """How the profile responds to a large error in the estimating equation.

    Attributes
    ----------
    exponent : float
        The power of the multiplier's length with which the rows' mean gain grows.
    discount : float
        The rows that cause an error are also the cheapest means of undoing it. An error of k
        standard deviations costs as much as an unrelated one 1 + discount · k times smaller.
    """

    exponent: float
    discount: float


def draw_targets(
    search: MoveSearch, design: Design, pilot: Pilot, n_resamples: int, rng: np.random.Generator
) -> tuple[ProfileProgram, np.ndarray]:
    """Return the profile at the pilot, and right-hand sides t that vary as its moments would."""
    intercept = "free" if design.has_intercept else None
    program = estimating_equation(search, design, pilot.coef, intercept).program
    Z = program.Z[search.sample.labeled]
    terms = Z * (pilot.noise / program.unit)[:, None]
    if not terms.any():
        return program, np.tile(program.own_mean, (n_resamples, 1))
    # Maps an error h̄ to the least change in the rows' masses, times n, that would cause it.
    blame = np.linalg.pinv((terms - terms.mean(axis=0)) / len(Z))
    response = _probe(program, terms, blame, rng)
    resampler = Resampler(
        pilot, search.loss, search.sample.y, Z, design.basis, program.unit, response.exponent
    )
    errors = resampler.draw(n_resamples, rng)
    deviations = np.sqrt(np.abs(np.vecdot(errors @ (blame @ blame.T), errors)))
    # Where rows are dense the exponent is 2, and the discount only causes under-coverage in small
    # samples. Phasing it in from there is an empirical rule; docs/radius.md has its coverage.
    sparseness = min(response.exponent - 2, 1.0)
    relief = np.maximum(1 + sparseness * response.discount * deviations, 0.5)
    return program, program.own_mean - errors / relief[:, None]


def _probe(
    program: ProfileProgram, terms: np.ndarray, blame: np.ndarray, rng: np.random.Generator
) -> Response:
    """Measure the response from solves at a few errors of about the size that sets δ*."""
    n, p = terms.shape
    deviations = np.sqrt(p) + 1
    errors = rng.standard_normal((min(_PROBE_PAIRS, p), n)) @ (terms - terms.mean(axis=0)) / n
    errors *= deviations / np.maximum(np.linalg.norm(errors @ blame, axis=1, keepdims=True), 1e-9)
    shares, discounts = [], []
    # Opposite errors cancel most of the noise in the discount.
    for error in np.concatenate([errors, -errors]):
        solution = program.aimed_at(program.own_mean - error).solve(
            tol=_PROBE_TOL, max_iter=MAX_ITER
        )
        if solution.status == "unbounded" or not solution.value < 0:
            continue
        staying = program.own_moments @ solution.x
        gains = program.search(solution.x, staying)[0] - staying
        price = gains.mean() - solution.value
        shares.append(gains.mean() / price)
        discounts.append(error @ blame @ gains / (n * price * deviations))
    if not shares:
        return Response(2.0, 0.0)
    share = np.clip(np.mean(shares), 1 / _MAX_EXPONENT, 1 / 2)
    return Response(float(1 / share), float(np.mean(discounts)))
