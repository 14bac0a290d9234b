"""The rule behind ``radius="auto"``: settings whose fit best agrees with the reference model."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rwp.data.sample import Sample
from rwp.estimators.learned_cost import fit_with_learned_cost
from rwp.estimators.reference import Reference
from rwp.estimators.tuning import Tuning, unit_ridge
from rwp.problem import Problem
from rwp.results import FitResult
from rwp.supports import with_plans

# Beyond this, robust fits are slow, and the best radius is too small to change the predictions.
MAX_ROBUST_LABELS = 10_000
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
    "prediction nearest to the reference. Other moves are free, which holds the fit to that "
    "direction. The radius is in these units, so it cannot be compared with δ*."
)
_MANY_LABELS_NOTE = (
    f"With more than {MAX_ROBUST_LABELS:,} labeled rows the radius is 0, as a robust fit would "
    'take long and predict about the same. For one, give the radius as a number or "cv".'
)


def tune_by_reference(
    problem: Problem, reference: Reference, radius: float | None, ridge: float | None
) -> tuple[FitResult, Tuning]:
    """Return the fit of least reference risk, and its settings. None leaves a setting open."""
    sample = problem.sample.with_sampling_weights()
    chosen, notes = ("radius",) * (radius is None) + ("ridge",) * (ridge is None), [_REFERENCE_NOTE]
    if radius is None and sample.n_labeled > MAX_ROBUST_LABELS:
        radius = 0.0
        notes.append(_MANY_LABELS_NOTE)
    if radius is None and problem.given_cost is None and not sample.has_coordinates:
        cost, fit = fit_with_learned_cost(problem, reference, ridge)
        chosen += ("cost",)
        notes.append(_COST_NOTE)
    else:
        ridge_unit = _ridge_unit(sample, reference.direction)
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
