"""The ways of estimating a quantile of the true model's profile."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rwp.models.base import check_model
from rwp.models.equation import check_equation
from rwp.radius.bootstrap import bootstrap_draws, prior_notes
from rwp.radius.laws.distribution import ProfileLaw
from rwp.radius.laws.estimated import sample_ingredients
from rwp.data.neighbors import distinct_rows, evenly
from rwp.pool.order_statistics import ROUGH
from rwp._ranks import effective_count, interval_ranks, quantile_ranks, weighted_rank
from rwp.radius.request import Request
from rwp.radius.simulation import simulate_profile
from rwp.costs import NormCost
from rwp.losses import as_loss

THEOREM_COST = NormCost(2, 2)
_QUADRATURE_ERROR = 0.01


class Quantile(NamedTuple):
    """δ*, an interval for its numerical error, the draws behind it, and any cautions."""

    radius: float
    interval: tuple[float, float]
    n_resamples: int
    notes: tuple[str, ...] = ()


def by_bootstrap(request: Request, level: float) -> Quantile:
    """Solve the sample's profile at plausible coefficients."""
    rank = quantile_ranks(level, request.n_resamples)[1]
    draws = bootstrap_draws(request)
    radius = draws.order_statistic(rank)
    roughly = partial(draws.order_statistic, slack=ROUGH)
    low, high = _interval(roughly, draws.lower >= radius, draws.weights, level)
    interval = (low, high * (1 + ROUGH))
    return Quantile(radius, interval, request.n_resamples, prior_notes(request))


def by_law(request: Request, level: float, *, finite: bool) -> Quantile:
    """Evaluate the finite-sample law, or the theorem's limit, with estimated ingredients."""
    pilot, y = request.pilot, request.sample.y
    exact = np.abs(y - pilot.predictions).max() <= 1e-14 * np.abs(y).max()
    if exact and not (request.loss.classification or pilot.interpolates):
        return Quantile(0.0, (0.0, 0.0), 0)
    law = estimated_law(request, finite=finite)
    radius = float(law.ppf(level))
    notes = [
        f"The law takes the rows to have a density in {law.dimension} "
        f"dimension{'s' * (law.dimension > 1)}. With many dimensions or little noise it covers "
        "less often than stated; the bootstrap is safer."
    ]
    if not finite and law.dimension >= 3:
        notes.append("From 3 dimensions on, the limit is too low at practical sample sizes.")
    rows = evenly(request.sample.X, 10_000)
    if len(distinct_rows(rows)) < 0.9 * len(rows):
        notes.append("Many rows repeat, so the features have no density and the law is doubtful.")
    if pilot.separable:
        notes.append(
            "A linear model separates the labeled classes, so the pilot fit needed a penalty and "
            "δ* is only a rough estimate."
        )
    interval = (radius * (1 - _QUADRATURE_ERROR), radius * (1 + _QUADRATURE_ERROR))
    return Quantile(radius, interval, 0, tuple(notes))


def estimated_law(request: Request, *, finite: bool) -> ProfileLaw:
    """Return the law of the profile with the pilot's residuals and nearest-neighbour densities."""
    if request.cost != THEOREM_COST:
        raise ValueError(
            'The limit laws hold for the cost "sqeuclidean" only. Use method="bootstrap", which '
            "serves every cost."
        )
    if request.loss not in (as_loss("squared"), as_loss("logistic")):
        raise ValueError(
            "The limit laws are implemented for the squared and logistic losses only. Use "
            'method="bootstrap", which serves every differentiable loss.'
        )
    if request.ridge:
        raise ValueError('The limit laws hold without a ridge only. Use method="bootstrap".')
    sample = request.sample
    if request.pilot.interpolates:
        raise ValueError(
            f"Too few labels for a limit law: a linear model in {sample.X.shape[1]} features fits "
            f"the {sample.n_labeled} labeled rows exactly, which leaves no residuals to measure "
            'the noise by. Label more rows, or use method="bootstrap".'
        )
    ingredients = sample_ingredients(sample, request.loss, request.pilot, request.dimension)
    return ProfileLaw.from_ingredients(
        ingredients, sample.n_labeled, finite=finite, rng=request.rng
    )


def by_simulation(request: Request, level: float) -> Quantile:
    """Simulate the profile under the user's model, at the sample's numbers of rows."""
    quantile_ranks(level, request.n_resamples)  # Refuses too few draws before any work.
    model, sample = check_model(request.model), request.sample
    if model.n_features != sample.X.shape[1]:
        raise ValueError(
            f"model has {model.n_features} coefficients but X has {sample.X.shape[1]} columns. "
            "Give a model of these features."
        )
    if request.loss != as_loss(model.loss):
        raise ValueError(
            f"The model's coefficients are the true ones for the {model.loss} loss only. Pass "
            f'loss="{model.loss}", or use method="bootstrap".'
        )
    if request.ridge != model.ridge:
        raise ValueError(
            f"The model's coefficients are the true ones for ridge={model.ridge:g} only. Pass "
            'that ridge, or use method="bootstrap".'
        )
    check_equation(model, sample.n_labeled, len(sample.X), fit_intercept=request.fit_intercept)
    draw = partial(
        simulate_profile,
        loss=request.loss,
        cost=request.cost,
        fit_intercept=request.fit_intercept,
        rng=request.rng,
        n_jobs=request.n_jobs,
    )
    values = [draw(model, sample.n_labeled, len(sample.X)) for _ in range(request.n_resamples)]
    note = "δ* comes from the model and the numbers of rows alone. It holds if the model does."
    return from_values(np.array(values), np.ones(len(values), int), level)._replace(notes=(note,))


METHODS: dict[str, Callable[[Request, float], Quantile]] = {
    "bootstrap": by_bootstrap,
    "finite_law": partial(by_law, finite=True),
    "limit_law": partial(by_law, finite=False),
    "monte_carlo": by_simulation,
}


def from_values(values: np.ndarray, weights: np.ndarray, level: float) -> Quantile:
    """Return the quantile of solved draws, each of which stands for ``weights`` draws."""
    order_statistic, count = partial(weighted_rank, values, weights), int(weights.sum())
    radius = order_statistic(quantile_ranks(level, count)[1])
    return Quantile(radius, _interval(order_statistic, values >= radius, weights, level), count)


def _interval(
    order_statistic: Callable[[int], float], reaching: np.ndarray, weights: np.ndarray, level: float
) -> tuple[float, float]:
    """Return a quantile's Monte Carlo interval, given which draws are ``reaching`` it."""
    count, plain = int(weights.sum()), effective_count(reaching, weights)
    rank = quantile_ranks(level, count)[1]
    low, high = (round(end * (count + 1) / (plain + 1)) for end in interval_ranks(level, plain))
    least = order_statistic(min(low, rank)) if low >= 1 else 0.0
    return least, order_statistic(max(high, rank)) if high <= count else np.inf
