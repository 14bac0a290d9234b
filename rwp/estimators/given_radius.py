"""A result of `select_radius` as an estimator's radius, with its units and its problem."""

import numpy as np

from rwp.radius.results import RadiusResult
from rwp.costs import CostLike, as_cost, name_cost
from rwp.losses import Loss
from rwp.data.sample import Sample
from rwp.data.screening import feature_scales
from rwp.data.units import standardize


def check_same_problem(
    given: RadiusResult,
    *,
    loss: Loss,
    cost: CostLike,
    support: str,
    fit_intercept: bool,
    ridge: float | str | None,
) -> None:
    """Refuse settings for which this radius was not chosen. None takes the result's own."""
    used = given.cost if cost is None else as_cost(cost)
    same = {
        "loss": loss == given.loss or not _has_equality(loss, given.loss),
        "cost": used == given.cost or not _has_equality(used, given.cost),
        "support": support == given.support,
        "fit_intercept": fit_intercept == given.fit_intercept,
        "ridge": ridge is None or ridge == given.ridge,
    }
    if name := next((name for name, agrees in same.items() if not agrees), None):
        own = name_cost(given.cost) if name == "cost" else getattr(given, name)
        raise ValueError(
            f"This radius was chosen for {name}={own!r}, and holds for no other. Give the "
            f'estimator and select_radius the same {name}, or use radius="rwp".'
        )


def _has_equality(first: object, second: object) -> bool:
    """Return whether a difference is real: a clone copies objects that compare by identity."""
    return type(first) is not type(second) or type(first).__eq__ is not object.__eq__


def in_units_of(
    given: RadiusResult, sample: Sample, center: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return what `standardize` does, but with the features at the scales that δ* was chosen on."""
    X = sample.X
    if len(given.scales) != X.shape[1]:
        raise ValueError(
            f"This radius was chosen on {len(given.scales)} features, but X has {X.shape[1]}. "
            'Choose it on the same features, or use radius="rwp".'
        )
    features, mean, scale = standardize(X, center=center)
    own, wanted = feature_scales(sample), np.array(given.scales)
    ratio = np.divide(own, wanted, out=scale.copy(), where=own * wanted > 0)
    return features * (scale / ratio), mean, ratio
