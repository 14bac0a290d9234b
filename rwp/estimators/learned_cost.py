"""The default fit: robust along the reference's direction, and shrunk as far as the reference."""

from dataclasses import replace

import numpy as np

from rwp._solvers.newton import best_constant
from rwp.costs import Cost, RankOneCost
from rwp.estimators.reference import Reference
from rwp.problem import Problem
from rwp.results import FitResult

# The lengths of move that are tried as budgets, in standard deviations of the prediction.
_REACHES = 2.0 ** (np.arange(-56, 7) / 4)
# The share of the shrinkage that is left to the ridge: first next to none, then most.
_RIDGE_SHARES = (0.01, 0.9)
_LEAST_GAIN = 3e-3  # Of the loss.


def fit_with_learned_cost(
    problem: Problem, reference: Reference, ridge: float | None
) -> tuple[Cost, FitResult]:
    """Return the cost that sees only the nearest linear prediction, and the fit of least risk."""
    # The cost grows as the loss does. Otherwise a few long moves would make the worst case.
    cost = RankOneCost(reference.direction, 1 if problem.loss.classification else 2)
    problem = replace(problem, given_cost=cost)
    if ridge is not None:
        return cost, _shrunk_to(problem, reference, ridge)
    whole, enough = _ridge_alone(problem, reference)
    # With few rows to move to, a radius cannot shrink: it only stresses the least clear labels.
    for share in _RIDGE_SHARES * (problem.sample.n_unlabeled >= problem.sample.n_labeled):
        fit = _shrunk_to(problem, reference, share * whole)
        if reference.risk(fit.coef, fit.intercept) <= enough:
            return cost, fit
    return cost, problem.fit(0.0, whole)


def _ridge_alone(problem: Problem, reference: Reference) -> tuple[float, float]:
    """Return the ridge that alone shrinks to the nearest model, and a risk near that one's."""
    sample, loss, coef = problem.sample, problem.loss, reference.nearest
    f = sample.X[sample.labeled] @ coef
    intercept = best_constant(loss, sample.y, f, sample.mass) if problem.fit_intercept else 0.0
    pull = -sample.mass @ (loss.derivative(sample.y, f + intercept) * f)
    slack = _LEAST_GAIN * float(sample.mass @ loss.value(sample.y, f + intercept))
    ridge = max(float(pull), 0.0) / (float(coef @ coef) or 1.0)
    return ridge, reference.risk(coef, intercept) + slack


def _shrunk_to(problem: Problem, reference: Reference, ridge: float) -> FitResult:
    """Bisect for the radius whose fit is as long as the nearest model."""
    low, high, fits = 0, len(_REACHES), {}
    while low < high:
        middle = (low + high) // 2
        fits[middle] = fit = problem.fit(float(_REACHES[middle]) ** problem.cost.power, ridge)
        is_long = fit.coef @ fit.coef > reference.nearest @ reference.nearest
        low, high = (middle + 1, high) if is_long else (low, middle)
    risks = {k: reference.risk(fit.coef, fit.intercept) for k, fit in fits.items()}
    # Of those whose risk is least but for rounding, the most robust.
    return fits[max(k for k, risk in risks.items() if risk <= (1 + 1e-6) * min(risks.values()))]
