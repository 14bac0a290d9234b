"""Where the engine begins a robust fit."""

import math

import numpy as np

from rwp._solvers.working_set import PILOT_ROUNDS, TOL, Solution, Start, minimize
from rwp.pool.fit_program import FitProgram
from rwp.pool.null_model import Erasure

Earlier = tuple[float, Solution]  # A radius, and its solution.


def from_scratch(program: FitProgram) -> Start:
    """Take one Newton step from the null model, as if the labeled rows were white too."""
    sample, loss, spread = program.sample, program.loss, program.baseline.spread
    rows, x, n = program.design.Z, program.null.copy(), program.n_rows
    Z = rows[sample.labeled]
    f = Z @ x[:-1]
    slope = sample.relative_weights * loss.derivative(sample.y, f)
    stiffness = loss.curvature(sample.y, f).mean() if program.is_curved else 0.0
    stiffness = max(stiffness, 0.3 * program.scale / spread**2) * (1 + Z.shape[1] / n)
    # No row of white features is longer than this. An outlier must not set the step's length.
    longest = len(rows) + 1
    gradient = slope / np.maximum(np.einsum("ij,ij->i", Z, Z) / longest, 1.0) @ Z / n
    step = 0.6 * gradient / (stiffness + program.penalty.diagonal()[:-1])
    if not loss.is_tame:  # It may be exponential, and then no row may be far out.
        step /= max(np.abs(rows @ step).max(initial=0.0) / (3 * spread), 1.0)
    x[:-1] -= step
    x[-1] = program.typical_multiplier if 0 < program.radius < np.inf else 0.0
    return Start(x, program.stay, 0.3 * program.scale)


def from_pilot(program: FitProgram) -> Start | None:
    """Start from a rough fit to a few of very many labeled rows, if that is any good."""
    suits = program.is_curved and program.loss.is_tame and 0 < program.radius < np.inf
    if not suits or (pilot := program.move_search.pilot) is None:
        return None
    few = FitProgram(pilot, program.design, program.radius, program.ridge)
    found = minimize(
        few, from_scratch(few), tol=TOL, max_iter=PILOT_ROUNDS, stop=lambda s: s.is_within(1e-3)
    )
    error = len(found.x) / few.n_rows * abs(found.value) + found.error_estimate
    is_close = found.status != "iteration_limit" and 0 < error < 0.3 * program.scale
    if not is_close or found.x[-1] <= 0:
        return None
    return Start(found.x, program.stay, error, stiffness=0.3 * abs(found.value))


def extrapolated(program: FitProgram, first: Earlier, second: Earlier) -> Start:
    """Go on from the solutions at the last two radii, which may be one and the same."""
    (before, older), (radius, last) = first, second
    x, change = last.x.copy(), math.log(program.radius / radius)
    if before != radius:
        ahead = min(max(change / math.log(radius / before), -1.0), 1.0)
        x += ahead * (x - older.x)
        x[-1] = last.x[-1] * min(max(last.x[-1] / older.x[-1], 0.5), 2.0) ** ahead
    elif program.null_value - last.value < 1e-4 * program.scale:  # By the null model λ is about 0.
        x[-1] = max(x[-1], -change * program.typical_multiplier)
    else:  # The loss rises like the distance moved.
        x[-1] *= math.exp(change * (1 / program.move_search.geometry.power - 1))
    # The moves that were far from best would only slow each step.
    moves, most = last.working_set, int(2.5 * (program.n_rows + len(x)))
    slack = program.pieces(moves).slacks(last.x)
    limit = np.partition(slack, most)[most] if most < len(slack) else np.inf
    close = (slack <= min(limit, 0.3 * abs(last.value))) | (moves.cost == 0)
    gap = 0.1 * change**2 * last.x[-1] * radius + 1e-4 * program.scale
    return Start(x, moves.take(close.nonzero()[0]), gap, is_warm=True)


def below_null_radius(program: FitProgram, erasure: Erasure) -> Start:
    """Go most of the way to the best fit to the erasing plan, on the line by which a path ends."""
    (moves, share, _), sample, design = erasure.plan, program.sample, program.design
    line, rank = np.zeros(len(program.null)), design.basis.shape[1]
    line[:rank], line[-1] = np.linalg.lstsq(design.basis, erasure.direction)[0], 1.0
    line[rank:-1] = -sample.mass @ (design.Z[sample.labeled] @ line[:-1])
    level = np.full(len(share), program.baseline.constant)
    bends = share * sample.mass[moves.row] * program.loss.curvature(moves.label, level)
    curvature = bends @ (design.Z[moves.column] @ line[:-1]) ** 2 + line @ program.penalty @ line
    step = (erasure.radius - program.radius) / curvature
    known = program.stay.join(moves.take(moves.cost.nonzero()[0]))
    return Start(program.null + 0.6 * step * line, known, 0.1 * step**2 * curvature)
