"""A result of `select_radius` as an estimator's radius, with its units and its problem."""

import numpy as np

from rwp.costs import name_cost
from rwp.data.units import Scaling, standardize
from rwp.problem import Problem
from rwp.radius.results import RadiusResult


def check_same_problem(given: RadiusResult, problem: Problem, ridge: float | str | None) -> None:
    """Refuse settings for which this radius was not chosen. None takes the result's own."""
    if given.theta is not None:
        raise ValueError(
            'This radius was chosen for an equation, and holds for no model. Use radius="rwp".'
        )
    same = {
        "loss": _may_be_equal(problem.loss, given.loss),
        "cost": _may_be_equal(problem.given_cost or given.cost, given.cost),
        "support": problem.support == given.support,
        "fit_intercept": problem.fit_intercept == given.fit_intercept,
        "ridge": ridge is None or ridge == given.ridge,
    }
    if name := next((name for name, agrees in same.items() if not agrees), None):
        own = name_cost(given.cost) if name == "cost" else getattr(given, name)
        raise ValueError(
            f"This radius was chosen for {name}={own!r}, and holds for no other. Give the "
            f'estimator and select_radius the same {name}, or use radius="rwp".'
        )
    if problem.sample.has_coordinates != given.has_coordinates:
        raise ValueError("Give select_radius and fit the same coordinates, or neither any.")


def _may_be_equal(first: object, second: object) -> bool:
    # A clone copies its parameters, so objects that compare by identity count by their type.
    by_identity = type(first) is type(second) and type(first).__eq__ is object.__eq__
    return by_identity or first == second


def in_units_of(given: RadiusResult, problem: Problem) -> Problem:
    """Return the problem with its features at the scales that δ* was chosen on."""
    sample, scales = problem.sample, given.scales
    named = given.features is not None and sample.names is not None
    names = [sorted(each or ()) * named for each in (given.features, sample.names)]
    if len(scales) != sample.X.shape[1] or names[0] != names[1]:
        raise ValueError(
            f"This radius was chosen on {len(scales)} features, which are not the "
            f'{sample.X.shape[1]} of X. Choose it on the same features, or use radius="rwp".'
        )
    if given.features is not None and sample.names is not None:
        scales = tuple(scales[given.features.index(name)] for name in sample.names)
    X, mean, scale = standardize(sample.X, center=problem.fit_intercept)
    own, wanted = problem.scales, np.array(scales)
    ratio = np.divide(own, wanted, out=scale.copy(), where=own * wanted > 0)
    return problem.rescaled(X * (scale / ratio), Scaling(mean, ratio))
