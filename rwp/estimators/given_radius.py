"""A result of `select_radius` as an estimator's radius, with its units and its problem."""

from pickle import PicklingError

import joblib
import numpy as np

from rwp.costs import name_cost
from rwp.data.units import Scaling
from rwp.problem import Problem
from rwp.radius.results import RadiusResult


def check_same_problem(given: RadiusResult, problem: Problem, ridge: float | str | None) -> None:
    """Refuse settings for which this radius was not chosen. None takes the result's own."""
    if given.theta is not None:
        raise ValueError(
            'This radius was chosen for an equation, and holds for no model. Use radius="rwp".'
        )
    same = {
        "loss": _is_same(problem.loss, given.loss),
        "cost": _is_same(problem.given_cost or given.cost, given.cost),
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


def _is_same(first: object, second: object) -> bool:
    """Compare by content too, since a clone copies objects that compare by identity."""
    if type(first) is not type(second) or first == second:
        return first == second
    states = (getattr(each, "__dict__", each) for each in (first, second))
    try:
        return len(set(map(joblib.hash, states))) == 1
    except (PicklingError, TypeError):
        return False


def in_units_of(given: RadiusResult, problem: Problem) -> Problem:
    """Return the problem with its features in the units that δ* was chosen on."""
    problem = problem.with_sampling_weights()  # As δ* took them.
    sample, order = problem.sample, list(range(len(given.scales)))
    named = given.features is not None and sample.names is not None
    names = [sorted(each or ()) * named for each in (given.features, sample.names)]
    if len(order) != sample.X.shape[1] or names[0] != names[1]:
        raise ValueError(
            f"This radius was chosen on {len(order)} features, which are not the "
            f'{sample.X.shape[1]} of X. Choose it on the same features, or use radius="rwp".'
        )
    if given.features is not None and sample.names is not None:
        order = [given.features.index(name) for name in sample.names]
    own, wanted = problem.scales, np.take(given.scales, order)
    ratio = np.divide(own, wanted, out=np.ones(len(own)), where=own * wanted > 0)
    # A user's cost may depend on the origin too. Without an intercept, so does the model.
    origin = problem.fit_intercept * (problem.centers - ratio * np.take(given.centers, order))
    return problem.rescaled((sample.X - origin) / ratio, Scaling(origin, ratio))
