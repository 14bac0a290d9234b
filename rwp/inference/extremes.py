"""How far the region {coef : R_n(coef) ≤ radius} reaches in a direction.

The region is the set of models that fit some plan within the budget best. So this climbs over
plans, by Frank and Wolfe's method: find the plan that moves the fit farthest to first order, mix
it in, and refit. Every point visited is in the region, but the last may be only a local extreme.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from rwp._search.search import Moves
from rwp._solvers.line_search import backtrack
from rwp.pool.adversary import attack
from rwp.pool.profile import estimating_equation
from rwp.radius.request import Request
from rwp.supports import with_plans

_TOL = 1e-3
_MAX_CLIMBS, _MAX_NEWTON_STEPS, _MAX_HALVINGS = 40, 40, 8
# A model whose predictions vary this many times more than the target counts as infinitely far.
_FAR = 100.0
_THIRD_DERIVATIVE_STEP = 1e-4


class _Point(NamedTuple):
    """A model, with a plan's estimating equation there and its negated Jacobian, both whitened."""

    coef: np.ndarray
    Z: np.ndarray
    f: np.ndarray
    moment: np.ndarray
    jacobian: np.ndarray


def farthest(request: Request, radius: float, direction: np.ndarray) -> np.ndarray | None:
    """Return the coefficients with the greatest ``direction @ coef``, or None if unbounded."""
    search, basis = with_plans(request.problem).search, request.problem.design.basis
    center, moves, mass = request.pilot.coef, search.stay(), search.sample.mass
    point, multiplier = _evaluate(request, center, moves, mass), 0.0

    def mix_in(step: float) -> tuple[_Point, np.ndarray] | None:
        mixed = np.concatenate([(1 - step) * mass, step * offered_mass])
        trial = _refit(request, point.coef, moves, mixed)
        if trial is not None and direction @ (trial.coef - point.coef) > 0.25 * step * promise:
            return trial, mixed
        return None

    for _ in range(_MAX_CLIMBS):
        response = _solve(point.jacobian, direction @ basis)
        influence = point.Z @ response
        found = attack(
            search, point.f, radius, tol=_TOL / 3, factor=influence, multiplier=multiplier
        )
        multiplier, offered = found.multiplier, found.plan.moves
        offered_mass = found.plan.share * search.sample.mass[offered.row]
        slope = search.loss.derivative(offered.label, point.f[offered.column])
        promise = -offered_mass @ (slope * influence[offered.column])
        promise -= request.ridge * point.coef @ basis @ response
        if promise <= _TOL * direction @ (point.coef - center):
            break
        moves = moves.join(offered)
        if (accepted := backtrack(mix_in, _MAX_HALVINGS)) is None:
            break
        point, mixed = accepted
        if _is_far(request, point.coef):
            return None
        moves, mass = moves.take(np.flatnonzero(mixed)), mixed[mixed > 0]
    return _to_boundary(request, radius, direction, point.coef)


def _to_boundary(
    request: Request, radius: float, direction: np.ndarray, coef: np.ndarray
) -> np.ndarray | None:
    """Go on along a ray if the climb ended inside, as it does where the loss is mostly straight."""
    if request.profile(coef) >= 0.9 * radius:
        return coef
    basis = request.problem.labeled_design.basis
    if (length := np.linalg.norm(direction @ basis)) == 0:
        return coef
    ray = basis @ (direction @ basis) * (_unit(request) / length)

    def excess(log_length: float) -> float:
        return min(request.profile(coef + np.exp(log_length) * ray), 2 * radius) - radius

    shortest, longest = np.log(1e-14), np.log(_FAR)
    if excess(longest) <= 0:
        return None
    if excess(shortest) > 0:
        return coef
    return coef + np.exp(brentq(excess, shortest, longest, xtol=_TOL) - _TOL) * ray


def _refit(request: Request, coef: np.ndarray, moves: Moves, mass: np.ndarray) -> _Point | None:
    """Solve a plan's estimating equation by Newton's method. Return None if that fails.

    Where the plan separates the classes, the equation is met ever more closely far away.
    """
    basis, point = request.problem.design.basis, _evaluate(request, coef, moves, mass)
    unit = _unit(request)

    def nearer(length: float) -> _Point | None:
        trial = _evaluate(request, point.coef + length * basis @ step, moves, mass)
        return trial if np.linalg.norm(trial.moment) < miss else None

    for _ in range(_MAX_NEWTON_STEPS):
        step, miss = _solve(point.jacobian, point.moment), np.linalg.norm(point.moment)
        if miss <= 1e-7 * unit and (
            np.linalg.norm(step) <= 1e-7 * unit or _is_far(request, point.coef)
        ):
            return point
        if (trial := backtrack(nearer, _MAX_HALVINGS)) is None:
            return None
        point = trial
    return None


def _evaluate(request: Request, coef: np.ndarray, moves: Moves, mass: np.ndarray) -> _Point:
    problem = with_plans(request.problem)
    sample, loss = problem.search.sample, problem.loss
    program = estimating_equation(problem, coef, problem.intercept, request.ridge).program
    Z, f = program.Z, program.f
    arrived, there = Z[moves.column], f[moves.column]
    scores = -mass * loss.derivative(moves.label, there)
    jacobian = (arrived.T * (mass * loss.curvature(moves.label, there))) @ arrived
    if request.problem.fit_intercept and loss.classification:
        # The mean at which z is centred is weighted by the curvature, so it moves with the model.
        own, h = f[sample.labeled], _THIRD_DERIVATIVE_STEP
        change = (loss.curvature(sample.y, own + h) - loss.curvature(sample.y, own - h)) / (2 * h)
        change *= sample.mass / (sample.mass @ loss.curvature(sample.y, own) + 1e-300)
        jacobian += scores.sum() * (Z[sample.labeled].T * change) @ Z[sample.labeled]
    basis, ridge = request.problem.design.basis, request.ridge
    moment = scores @ arrived - ridge * coef @ basis
    return _Point(coef, Z, f, moment, jacobian + ridge * basis.T @ basis)


def _solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(matrix, vector, rcond=1e-12)[0]


def _unit(request: Request) -> float:
    """Return an ordinary size for the linear prediction."""
    y = request.problem.sample.y
    if request.problem.loss.classification:
        return 1.0
    return float(np.std(y) if request.problem.fit_intercept else np.sqrt(np.mean(y**2)))


def _is_far(request: Request, coef: np.ndarray) -> bool:
    change = request.problem.sample.X @ (coef - request.pilot.coef)
    if request.problem.fit_intercept:
        change -= change.mean()
    return bool(np.sqrt(np.mean(change**2)) > _FAR * _unit(request))
