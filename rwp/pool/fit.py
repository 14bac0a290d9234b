"""The semi-supervised distributionally robust fit."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rwp._search.finders import cost_blocks
from rwp._search.search import MoveSearch
from rwp._solvers.newton import fit_weighted, separated_rows
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import Solution, thinned_plan
from rwp.data.sample import Sample
from rwp.data.units import Design
from rwp.errors import NoFiniteOptimumError
from rwp.losses import Loss
from rwp.pool.fit_program import FitProgram
from rwp.pool.fit_solver import FitSolver
from rwp.pool.null_model import Erasure
from rwp.pool.searched import SearchedProblem
from rwp.pool.wide import turned
from rwp.problem import Approximation
from rwp.progress import shows_progress
from rwp.results import FitResult, UserPlan

_NULL_NOTE = (
    "Every coefficient is 0: the radius is at or past the null radius, so the worst case can "
    "erase all of the signal. For a model that uses the features, give a smaller radius."
)
_POOL_IS_LEVEL = "no unlabeled row varies in that direction"


@shows_progress
def fit_path(
    problem: SearchedProblem,
    radii: Iterable[float],
    ridge: float,
    solver: Approximation | None,
    erasure: Erasure | None,
) -> list[FitResult]:
    """Return the robust fit at each radius, starting from the last."""
    return list(_fits(problem, radii, ridge, solver, erasure))


def _fits(
    problem: SearchedProblem,
    radii: Iterable[float],
    ridge: float,
    solver: Approximation | None,
    erasure: Erasure | None,
) -> Iterator[FitResult]:
    sample, loss = problem.search.sample, problem.search.loss
    keeps_labels = problem.search.flip_cost == np.inf
    escaping = np.zeros(len(sample.X), dtype=bool)
    if ridge == 0 and keeps_labels and not loss.attains_minimum:
        escaping[sample.labeled] = _separated_despite_pool(sample, loss, problem.design.Z)
    way_out = _cost_of_leaving(problem.search, escaping)
    design = problem.ridge_design if ridge else problem.design
    if not ridge and not loss.has_curvature:
        design = _aligned(design, sample)
    program = FitProgram(problem.search, design, 0.0, ridge)
    erasure = erasure if keeps_labels else None
    exact = FitSolver(program, tol=problem.tol, max_iter=problem.max_iter, erasure=erasure)
    for radius in radii:
        if radius == 0 and loss.has_curvature:
            yield _ordinary_fit(problem, ridge)
            continue
        if escaping.any() and sample.n_unlabeled == 0:
            raise _separation_error(sample, escaping, "there are no unlabeled rows")
        if radius < way_out:
            raise _separation_error(sample, escaping, _POOL_IS_LEVEL)
        program.move_to(radius)
        if keeps_labels and (program.null_value == loss.least or design.basis.size == 0):
            stay = problem.search.stay()
            plan = Plan(stay, np.ones(sample.n_labeled), program.null_value)
            solution = Solution(program.null, program.null_value, plan, stay, "optimal")
            yield _result(problem, design, solution, radius, ridge, 0.0)
            continue
        if solver is not None and radius > 0:
            solution, remarks = solver(problem.search, design, radius, ridge)
            yield _result(problem, design, solution, radius, ridge, 0.0, remarks)
            continue
        solution = exact.solve()
        plan, notes = thinned_plan(program, solution, problem.tol), []
        solution = solution if plan is solution.plan else replace(solution, plan=plan)
        null_gap = program.null_value - plan.bound
        if keeps_labels and null_gap <= problem.tol * abs(program.null_value):
            solution = replace(solution, x=program.null, value=program.null_value, status="optimal")
            notes = [_NULL_NOTE]
        elif plan.share @ escaping[plan.moves.column] > 1e-4:
            raise _separation_error(sample, escaping, _POOL_IS_LEVEL)
        rounding = program.resolution(solution.x)
        yield _result(problem, design, solution, radius, ridge, rounding, tuple(notes))


def _ordinary_fit(problem: SearchedProblem, ridge: float) -> FitResult:
    sample, loss = problem.search.sample, problem.search.loss
    design = problem.labeled_design
    escaping = np.zeros(len(sample.X), dtype=bool)
    escaping[sample.labeled] = ridge == 0 and separated_rows(loss, design.Z, sample.y)
    if escaping.any():
        raise _separation_error(
            sample, escaping, "at radius 0 no row may move", loss.classification
        )
    share, start = np.ones(sample.n_labeled), np.zeros(design.Z.shape[1])
    mass, penalty = sample.mass, design.penalty(ridge)
    fit = fit_weighted(loss, design.Z, sample.y, mass, start, penalty=penalty)
    stay = problem.search.stay()
    plan = Plan(stay, share, max(fit.lower, loss.least))
    rounding = 1e-14 * float(mass @ loss.value(sample.y, 0 * sample.y))
    solution = Solution(np.append(fit.theta, 0.0), fit.value, plan, stay, "optimal", 1)
    return _result(problem, design, solution, 0.0, ridge, abs(rounding))


def _result(
    problem: SearchedProblem,
    design: Design,
    solution: Solution,
    radius: float,
    ridge: float,
    rounding: float,
    notes: tuple[str, ...] = (),
) -> FitResult:
    coef, intercept = design.to_user(solution.x[:-1])
    plan, sample = solution.plan, problem.search.sample
    if plan.bound == -np.inf:  # Stopped before any plan was checked; staying is always valid.
        plan = Plan(problem.search.stay(), np.ones(sample.n_labeled), problem.search.loss.least)
    flips = plan.moves.label != sample.y[plan.moves.row]
    result = FitResult(
        coef=coef + 0.0,
        intercept=intercept + problem.offset,
        value=solution.value,
        lower=min(plan.bound, solution.value),
        upper=solution.value,
        status=solution.status,
        allowed_gap=problem.tol * abs(solution.value) + rounding,
        n_iter=solution.n_iter,
        multiplier=max(float(solution.x[-1]), 0.0) if radius else np.inf,
        plan=UserPlan.of(plan, sample),
        flipped=sample.by_user_label(
            np.bincount(plan.moves.row, plan.share * flips, sample.n_labeled)
        ),
        radius=radius,
        ridge=ridge,
        notes=notes,
    )
    result.warn_unless_certified(problem.tol)
    return result


def _aligned(design: Design, sample: Sample) -> Design:
    """Turn the axes so that a labeled outlier lies along one of them.

    Its rounding then stays in that coordinate. Spread over all, it hides the slope that a plan
    of tangents must cancel, unless a ridge absorbs that.
    """
    rank = design.basis.shape[1]
    own = design.Z[sample.labeled, :rank]
    if np.einsum("ij,ij->i", own, own).max() <= 2 * len(design.Z):  # White rows are within √N.
        return design
    axes = np.linalg.qr(own[np.argsort(-np.linalg.norm(own, axis=1))[:rank]].T, "complete")[0]
    return turned(design, axes)


def _separated_despite_pool(sample: Sample, loss: Loss, Z: np.ndarray) -> np.ndarray:
    """Return the labeled rows that a model separates while it predicts 0 on the whole pool.

    Both classes may move to any pool row, so only such a model separates every allowed move.
    """
    Z = Z / np.maximum(np.linalg.norm(Z, axis=1, keepdims=True), 1)  # Signs alone matter.
    own = Z[sample.labeled]
    moments, rounding = Z.T @ Z - own.T @ own, 1e-13 * len(Z)
    with suppress(np.linalg.LinAlgError):  # The quick way to see that the pool spans everything.
        np.linalg.cholesky(moments - rounding * np.eye(len(moments)))
        return np.zeros(len(own), dtype=bool)
    spread, directions = np.linalg.eigh(moments)
    return separated_rows(loss, own @ directions[:, spread < rounding], sample.y)


def _cost_of_leaving(search: MoveSearch, escaping: np.ndarray) -> float:
    """Return a radius below which every plan leaves mass on the ``escaping`` rows of X."""
    sample = search.sample
    blocks = cost_blocks(search.geometry, sample, np.flatnonzero(escaping[sample.labeled]))
    leaving = (
        sample.mass[rows] @ costs.min(axis=1, where=~escaping, initial=np.inf)
        for rows, costs in blocks
    )
    return float(sum(leaving))


def _separation_error(
    sample: Sample, separated: np.ndarray, reason: str, classes: bool = True
) -> NoFiniteOptimumError:
    rows = sample.user_rows[separated]
    which = (
        f"row {rows[0]}" if len(rows) == 1 else f"rows ({len(rows)} of them, from row {rows[0]})"
    )
    others = " from the other class" if classes else ", with a target of 0, from all others"
    return NoFiniteOptimumError(
        f"There is no finite optimum: a linear model separates labeled {which}{others}, "
        f"and {reason}, so the loss keeps falling as the coefficients grow. Add a ridge, "
        "such as ridge=0.01; drop any column that is non-zero in a few rows only; or use a "
        "positive radius with more unlabeled rows."
    )
