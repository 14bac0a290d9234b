"""The profile bootstrap: the sample's own version of the law of R_n(θ*)."""

import numpy as np

from rwp.problems.profile import estimating_equation
from rwp.problems.profile_program import ProfileProgram
from rwp.radius.pilot import Pilot
from rwp.transport.search import MoveSearch
from rwp.transport.units import Design


def draw_targets(
    search: MoveSearch, design: Design, pilot: Pilot, n_resamples: int, rng: np.random.Generator
) -> tuple[ProfileProgram, np.ndarray]:
    """Return the profile at the pilot, and right-hand sides t that vary as its moments would.

    t = mean(h_ii) + (1/n) Σ_i ξ_i z_i · noise_i, with standard normal ξ_i. That sum is normal,
    so it is drawn from its covariance, at a cost that does not grow with n.
    """
    intercept = "free" if design.has_intercept else None
    program = estimating_equation(search, design, pilot.coef, intercept).program
    terms = program.Z[search.sample.labeled] * (pilot.noise / program.unit)[:, None]
    _, spread, directions = np.linalg.svd(terms / len(terms), full_matrices=False)
    # The symmetric root does not depend on signs that the SVD is free to choose.
    root = directions.T * spread @ directions
    return program, program.own_mean + rng.standard_normal((n_resamples, len(root))) @ root
