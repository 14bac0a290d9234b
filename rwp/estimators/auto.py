"""The rule behind ``radius="auto"``: settings whose fit best agrees with the reference model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rwp.costs import Cost, MahalanobisCost, NormCost
from rwp.data.sample import Sample
from rwp.data.units import standardize
from rwp.estimators.reference import Reference, fit_reference
from rwp.estimators.tuning import Tuning, unit_ridge
from rwp.problem import Problem
from rwp.results import FitResult
from rwp.supports import with_plans

# Beyond this, robust fits are slow, and the best radius is too small to change the predictions.
MAX_ROBUST_LABELS = 10_000
# By the cost's power: the squared length of an ordinary move across the learned direction,
# against one along it; and √n times the root mean lengths of move that are tried as budgets.
_CROSSWISE = {1: 3e-3, 2: 3e-4}
_REACHES = {1: np.geomspace(1.6, 0.1, 9), 2: np.geomspace(6.4, 0.2, 11)}
# Enough to make every fit unique and finite, in units in which 1 weighs as much as one label.
SLIGHT_RIDGE = 0.03
# Searches walk over powers of 2, times a unit that follows the data.
_RADIUS_POWERS, _RIDGE_POWERS, _RIDGE_STRIDE = range(-8, 8), range(-30, 14), 3
# The unit of ridge weighs at most as much as this many labels do along the learned direction.
_MOST_RIDGE = 10
_LEAST_GAIN = 1e-3

Point = tuple[int, int]

_REFERENCE_NOTE = (
    "The reference model is a Bayesian average of linear and smooth predictors. It guesses the "
    "missing labels, and the chosen fit has the least expected loss under those guesses among "
    "the fits tried. The choice is for prediction, and makes no claim of coverage."
)
_COST_NOTE = (
    "The learned cost measures a move by how many standard deviations it changes the linear "
    "prediction nearest to the reference. Other moves are nearly free, which holds the fit close "
    "to that direction. The radius is in these units, so it cannot be compared with δ*."
)
_MANY_LABELS_NOTE = (
    f"With more than {MAX_ROBUST_LABELS:,} labeled rows the radius is 0, as a robust fit would "
    'take long and predict about the same. For one, give the radius as a number or "cv".'
)


def tune_by_reference(
    problem: Problem, radius: float | None, ridge: float | None
) -> tuple[FitResult, Tuning]:
    """Return the fit of least reference risk, and its settings. None leaves a setting open."""
    sample, reference = problem.sample, fit_reference(problem.sample)
    direction = reference.direction(intercept=problem.fit_intercept)
    ridge_unit = _ridge_unit(sample, direction)
    chosen, notes = ("radius",) * (radius is None) + ("ridge",) * (ridge is None), [_REFERENCE_NOTE]
    if radius is None and sample.n_labeled > MAX_ROBUST_LABELS:
        radius = 0.0
        notes.append(_MANY_LABELS_NOTE)
    if radius is None and problem.given_cost is None and not sample.has_coordinates:
        cost, fit = _learn_cost(problem, reference, direction, ridge, ridge_unit)
        chosen += ("cost",)
        notes.append(_COST_NOTE)
    else:
        cost, fit = problem.cost, _search(problem, reference, radius, ridge, ridge_unit)
    return fit, Tuning(
        radius=fit.radius,
        ridge=fit.ridge,
        cost=cost,
        method="reference",
        chosen=chosen,
        notes=tuple(notes),
    )


def _ridge_unit(sample: Sample, direction: np.ndarray) -> float:
    """Return `unit_ridge`, or less if that would erase a signal that needs large coefficients."""
    unit = unit_ridge(sample)
    weight = unit * sample.n_labeled * float(direction @ direction)
    return unit / max(1.0, weight / _MOST_RIDGE)


def _learn_cost(
    problem: Problem,
    reference: Reference,
    direction: np.ndarray,
    ridge: float | None,
    ridge_unit: float,
) -> tuple[Cost, FitResult]:
    """Return a cost that is low for moves that should not change the label, and the best fit."""
    sample, n = problem.sample, problem.sample.n_labeled
    # The cost grows as the loss does. Otherwise a few long moves would make the worst case.
    power = 2 if sample.classes is None else 1
    scale = standardize(sample.X)[2]
    # Any less would be rounded away in the sum, and leave the matrix singular.
    least = 1e-12 * np.sum((direction * scale) ** 2)
    crosswise = np.diag(max(_CROSSWISE[power] / len(scale), least) / scale**2)
    cost = MahalanobisCost(np.outer(direction, direction) + crosswise, power)
    first_ridge = SLIGHT_RIDGE * ridge_unit if ridge is None else ridge

    # The fit lies near the direction, so a fast problem in that one feature can pick the radius.
    line = replace(
        problem,
        sample=replace(sample, X=sample.X @ direction[:, None]),
        given_cost=NormCost(2, power),
    )
    line_ridge = first_ridge * float(direction @ direction)
    noise = 1.0
    if sample.classes is None and np.ptp(sample.y) > 0:
        plain = line.fit(0.0, line_ridge)
        errors = sample.y - sample.X[sample.labeled] @ (plain.coef * direction) - plain.intercept
        noise = float(np.clip(np.mean(errors**2) / sample.y.var(), 1e-8, 1.0) ** 0.5)
    fits = line.path(((noise * _REACHES[power] / np.sqrt(n)) ** power).tolist(), line_ridge)
    risks = np.array([reference.risk(fit.coef * direction, fit.intercept) for fit in fits])
    radius = fits[np.flatnonzero(risks <= (1 + 1e-6) * risks.min())[-1]].radius

    problem = replace(problem, given_cost=cost)
    fit = problem.fit(radius, first_ridge)
    if ridge is None:
        # With few rows to move to, the radius restrains little, and a ridge has to.
        ordinary = _search(problem, reference, 0.0, None, ridge_unit)
        if _improves(ordinary, fit, reference):
            other = problem.fit(radius / 4**power, ordinary.ridge)
            fit = other if _improves(other, fit, reference) else fit
    return cost, fit


def _search(
    problem: Problem,
    reference: Reference,
    radius: float | None,
    ridge: float | None,
    ridge_unit: float,
) -> FitResult:
    """Return the best fit that a walk over the open settings finds."""
    sample, power = problem.sample, problem.cost.power
    radius_unit = with_plans(problem).search.far_cost * (0.15 / sample.n_labeled**0.5) ** power
    solve = cache(problem.fit)

    def fit_at(point: Point, radius: float | None) -> FitResult:
        return solve(
            radius_unit * 2.0 ** (power * point[0]) if radius is None else radius,
            ridge_unit * 2.0 ** point[1] if ridge is None else ridge,
        )

    def walk(point: Point, moves: Sequence[Point], radius: float | None) -> Point:
        while True:
            start = point
            for along, across in [(s * a, s * b) for a, b in moves for s in (-1, 1)]:
                while (
                    (trial := (point[0] + along, point[1] + across))[0] in _RADIUS_POWERS
                    and trial[1] in _RIDGE_POWERS
                    and _improves(fit_at(trial, radius), fit_at(point, radius), reference)
                ):
                    point = trial
            if point == start:
                return point

    # Ordinary fits are cheap, and show about how much ridge is wanted.
    point = (0, 0) if ridge is not None else walk((0, 0), [(0, 2), (0, 1)], 0.0)
    ordinary = point
    if radius != 0:
        # A radius does part of the ridge's work, so the ridge starts lower.
        lower = max(point[1] - _RIDGE_STRIDE, _RIDGE_POWERS[0])
        point = walk((0, lower), [(1, 0), (0, _RIDGE_STRIDE)], radius)
    fit = fit_at(point, radius)
    if radius is None and reference.least_variance < 1:
        # Moves along a minor component are so cheap that every radius tried may erase it.
        return min(fit, fit_at(ordinary, 0.0), key=lambda f: reference.risk(f.coef, f.intercept))
    return fit


def _improves(fit: FitResult, on: FitResult, reference: Reference) -> bool:
    """Ask for a clear gain, so that rounding never decides."""
    risk, old = (reference.risk(each.coef, each.intercept) for each in (fit, on))
    return risk < (1 - _LEAST_GAIN) * old
