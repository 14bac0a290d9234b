"""The Robust Wasserstein Profile on the pool."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rwp._solvers.newton import best_constant
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import Solution, thinned_plan
from rwp.data.units import Design
from rwp.losses import require_differentiable, residual_factor
from rwp.pool.null_model import Erasure
from rwp.pool.one_equation import solve_by_bracketing
from rwp.pool.profile_program import ProfileProgram
from rwp.pool.searched import SearchedProblem
from rwp.problem import Intercept, Problem
from rwp.results import ProfileResult, UserPlan


class Equation(NamedTuple):
    """A model's estimating equation, and the intercept that it uses."""

    program: ProfileProgram
    intercept: float


def estimating_equation(
    problem: SearchedProblem, coef: np.ndarray, intercept: Intercept, ridge: float
) -> Equation:
    """Set up the profile of a model."""
    search, design, loss = problem.search, problem.design, problem.loss
    sample = search.sample
    require_differentiable(loss)
    if intercept == "free":
        f = (sample.X - design.mean) @ coef
        level = best_constant(loss, sample.y, f[sample.labeled], sample.mass)
        f, constant = f + level, problem.offset + level - float(design.mean @ coef)
        # Centring at this mean makes the equations insensitive, to first order, to the intercept.
        weights = sample.relative_weights * loss.curvature(sample.y, f[sample.labeled]) + 1e-300
        Z = design.Z[:, :-1]
        Z = Z - weights / weights.sum() @ Z[sample.labeled]
    else:
        constant = float(intercept or 0.0)
        Z, f = design.Z, sample.X @ coef + (constant - problem.offset)
    target = np.zeros(Z.shape[1])
    if ridge:
        factor = residual_factor(loss, sample.y, f)
        target[: design.basis.shape[1]] = ridge * factor * coef @ design.basis
    return Equation(ProfileProgram(search, Z, f, target), constant)


def solve_profile(
    problem: SearchedProblem, coef: np.ndarray, intercept: Intercept, ridge: float
) -> ProfileResult:
    """Compute a profile, with its bounds and its plan."""
    search, design = problem.search, problem.design
    program, constant = estimating_equation(problem, coef, intercept, ridge)
    if ridge and (idle := _idle_part(design, coef)).any():
        # No move changes the equation in a direction without variation, so none meets the ridge's.
        given = intercept not in (None, "free")
        return ProfileResult(
            value=np.inf,
            lower=np.inf,
            upper=np.inf,
            status="infeasible",
            n_iter=0,
            multiplier=np.append(idle, -design.mean @ idle) if given else idle,
            plan=UserPlan.of(Plan(program.stay, np.zeros(program.n_rows), -np.inf), search.sample),
            intercept=constant,
        )

    def to_user(multiplier: np.ndarray) -> np.ndarray:
        # λᵀz is a linear function of x, so it changes coordinates as a model does.
        if intercept == "free":
            return design.basis @ multiplier
        slopes, offset = design.to_user(multiplier)
        return slopes if intercept is None else np.append(slopes, offset)

    return certified_profile(problem, program, to_user, constant)


def erase_signal(problem: SearchedProblem) -> tuple[float, Erasure | None]:
    """Return the null radius, which is the profile of no coefficients, and what else that shows."""
    basis = problem.design.basis
    program, constant = estimating_equation(problem, np.zeros(len(basis)), problem.intercept, 0.0)
    solution = _solved(problem, program)
    found = _result(problem, program, solution, basis.dot, constant)
    radius = found.upper if found.upper < np.inf else found.lower  # No plan is no proof of ∞.
    if found.status != "optimal" or radius == 0:
        return radius, None
    factor = residual_factor(problem.loss, problem.sample.y, np.array([constant]))
    return radius, Erasure(radius, solution.plan, -factor * found.multiplier)


def certified_profile(
    problem: Problem,
    program: ProfileProgram,
    to_user: Callable[[np.ndarray], np.ndarray],
    constant: float,
) -> ProfileResult:
    """Solve a profile's program. ``to_user`` gives its multiplier the user's coordinates."""
    return _result(problem, program, _solved(problem, program), to_user, constant)


def _solved(problem: Problem, program: ProfileProgram) -> Solution:
    limits: dict[str, Any] = {"tol": problem.tol, "max_iter": problem.max_iter}
    if len(program.linear) == 1 and (solution := solve_by_bracketing(program, **limits)):
        return solution
    solution = program.solve(**limits)
    solution.plan = thinned_plan(program, solution, problem.tol)
    return solution


def _result(
    problem: Problem,
    program: ProfileProgram,
    solution: Solution,
    to_user: Callable[[np.ndarray], np.ndarray],
    constant: float,
) -> ProfileResult:
    tol, plan = problem.tol, solution.plan
    lower, upper, status = max(0.0, -solution.value), 0.0 - plan.bound, solution.status
    if status == "unbounded":
        lower, status = np.inf, "infeasible"
    result = ProfileResult(
        value=lower,
        lower=lower,
        upper=max(lower, upper),
        status=status,
        allowed_gap=tol * abs(solution.value) + program.resolution(solution.x),
        n_iter=solution.n_iter,
        multiplier=to_user(solution.x / program.unit),
        plan=UserPlan.of(plan, problem.sample),
        intercept=constant,
    )
    result.warn_unless_certified(tol)
    return result


def _idle_part(design: Design, coef: np.ndarray) -> np.ndarray:
    """Return the part of ``coef`` that changes no prediction, or 0 if that is only rounding."""
    span = np.linalg.qr(design.basis)[0]
    idle = coef - span @ (coef @ span)
    return idle * (np.linalg.norm(idle) > 1e-7 * np.linalg.norm(coef))
