"""The rule behind ``radius="auto"``: settings whose fit best agrees with the reference model."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import cast

import numpy as np

from rwp.estimators.reference import Reference, fit_reference
from rwp.estimators.tuning import MakeProblem, Tuning
from rwp.problems.fit import FitProblem
from rwp.transport.costs import Cost, MahalanobisCost, as_cost
from rwp.transport.sample import Sample
from rwp.transport.units import standardize

# Beyond this, robust fits are slow, and the best radius is too small to change the predictions.
MAX_ROBUST_LABELS = 10_000
# The squared cost of an ordinary move across the learned direction, against one along it.
_CROSSWISE = 0.003
# Candidates are powers of these steps, times a unit that follows the data.
_RADIUS_STEP, _RADIUS_POWERS = 2.0, range(-8, 8)
_RIDGE_STEP, _RIDGE_POWERS = 2.0, range(-30, 14)
_RIDGE_STRIDE = 3
_LEAST_GAIN = 1e-3

Point = tuple[int, ...]

_REFERENCE_NOTE = (
    "The reference model is a Bayesian average of linear and smooth predictors. It guesses the "
    "missing labels, and the chosen fit has the least expected loss under those guesses among "
    "the {count} tried. The choice is for prediction, and makes no claim of coverage."
)
_COST_NOTE = (
    "The learned cost charges a move by how much it changes the linear prediction nearest to the "
    "reference, in standard deviations, and little otherwise. The radius is in those units, so "
    "it cannot be compared with δ*."
)
_MANY_LABELS_NOTE = (
    f"With more than {MAX_ROBUST_LABELS:,} labeled rows the radius is 0, as a robust fit would "
    'take long and predict about the same. For one, give the radius as a number or "cv".'
)


def tune_by_reference(
    sample: Sample,
    make_problem: MakeProblem,
    cost: Cost | None,
    *,
    radius: float | None,
    ridge: float | None,
    intercept: bool,
) -> Tuning:
    """Return the settings whose fit has the least reference risk. None leaves a setting open."""
    reference, n = fit_reference(sample), sample.n_labeled
    chosen = ("radius",) * (radius is None) + ("ridge",) * (ridge is None)
    notes = []
    if radius is None and n > MAX_ROBUST_LABELS:
        radius, notes = 0.0, [_MANY_LABELS_NOTE]
    if cost is None and radius is None:
        cost, chosen, notes = learned_cost(reference, intercept), (*chosen, "cost"), [_COST_NOTE]
    problem = cast(FitProblem, make_problem(sample, as_cost(cost)))
    power = problem.search.cost.power
    radius_unit = problem.search.far_cost * (0.15 / np.sqrt(n)) ** power
    ridge_unit = float(sample.X.var(axis=0).mean()) / n or 1.0

    def radius_at(step: int) -> float:
        return float(radius_unit * _RADIUS_STEP ** (power * step)) if radius is None else radius

    def ridge_at(step: int) -> float:
        return ridge_unit * _RIDGE_STEP**step if ridge is None else ridge

    @cache
    def risk(radius: float, ridge: float) -> float:
        fit = problem.solve(radius, ridge)
        return reference.risk(fit.coef, fit.intercept)

    start = 0
    if ridge is None:  # Ordinary fits are cheap, and show about how much ridge is wanted.
        (start,) = _descend(
            lambda p: risk(0.0, ridge_at(p[0])), (0,), [_RIDGE_POWERS], [(2,), (1,)]
        )
    if radius != 0:
        # A radius does part of the ridge's work, so the ridge starts lower.
        along, across = _descend(
            lambda p: risk(radius_at(p[0]), ridge_at(p[1])),
            (0, max(start - _RIDGE_STRIDE, _RIDGE_POWERS[0])),
            [_RADIUS_POWERS, _RIDGE_POWERS],
            [(1, 0), (0, _RIDGE_STRIDE)],
        )
    else:
        along, across = 0, start
    return Tuning(
        radius=radius_at(along),
        ridge=ridge_at(across),
        cost=problem.search.cost,
        method="reference",
        chosen=chosen,
        notes=(_REFERENCE_NOTE.format(count=risk.cache_info().currsize), *notes),
    )


def learned_cost(reference: Reference, intercept: bool) -> MahalanobisCost:
    """Return a distance under which moves are cheap if they should leave the label unchanged."""
    direction = reference.direction(intercept=intercept)
    scale = standardize(reference.X)[2]
    crosswise = np.diag(_CROSSWISE / len(scale) / scale**2)
    return MahalanobisCost(np.outer(direction, direction) + crosswise, power=1)


def _descend(
    risk: Callable[[Point], float], point: Point, limits: Sequence[range], moves: Sequence[Point]
) -> Point:
    """Walk a lattice by ``moves`` and their opposites, while that lowers ``risk`` appreciably."""
    while True:
        start = point
        for move in moves:
            for sign in (-1, 1):
                while True:
                    trial = tuple(at + sign * by for at, by in zip(point, move, strict=True))
                    inside = all(at in limit for at, limit in zip(trial, limits, strict=True))
                    if not inside or risk(trial) >= (1 - _LEAST_GAIN) * risk(point):
                        break
                    point = trial
        if point == start:
            return point
