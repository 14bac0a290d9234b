"""The ways of estimating a quantile of the true model's profile."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rwp._ranks import (
    SolvedProfiles,
    effective_count,
    interval_ranks,
    quantile_ranks,
)
from rwp.costs import NormCost
from rwp.data.neighbors import distinct_rows, evenly
from rwp.losses import as_loss
from rwp.models.base import check_model
from rwp.models.equation import check_equation
from rwp.problem import Profiles
from rwp.radius.bootstrap import bootstrap_draws, prior_notes
from rwp.radius.laws.distribution import ProfileLaw
from rwp.radius.laws.estimated import sample_ingredients
from rwp.radius.request import Request
from rwp.radius.simulation import simulate_profile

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
    notes = request.problem.radius_notes + prior_notes(request)
    return quantile_of(bootstrap_draws(request), level, notes)


def by_law(request: Request, level: float, *, finite: bool) -> Quantile:
    """Evaluate the finite-sample law, or the theorem's limit, with estimated ingredients."""
    pilot, y = request.pilot, request.problem.sample.y
    exact = np.abs(y - pilot.predictions).max() <= 1e-14 * np.abs(y).max()
    if exact and not (request.problem.loss.classification or pilot.interpolates):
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
    rows = evenly(request.problem.sample.X, 10_000)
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
    if request.problem.cost != THEOREM_COST:
        raise ValueError(
            'The limit laws hold for the cost "sqeuclidean" only. Use method="bootstrap", which '
            "serves every cost."
        )
    if request.problem.loss not in (as_loss("squared"), as_loss("logistic")):
        raise ValueError(
            "The limit laws are implemented for the squared and logistic losses only. Use "
            'method="bootstrap", which serves every differentiable loss.'
        )
    if request.ridge:
        raise ValueError('The limit laws hold without a ridge only. Use method="bootstrap".')
    sample = request.problem.sample
    if request.pilot.interpolates:
        raise ValueError(
            f"Too few labels for a limit law: a linear model in {sample.X.shape[1]} features fits "
            f"the {sample.n_labeled} labeled rows exactly, which leaves no residuals to measure "
            "the noise by. Label more rows (see `rwp plan` or rwp.forecast_radius), or use "
            'method="bootstrap".'
        )
    ingredients = sample_ingredients(
        sample, request.problem.loss, request.pilot, request.problem.dimension or sample.X.shape[1]
    )
    return ProfileLaw.from_ingredients(
        ingredients, sample.n_labeled, finite=finite, rng=request.rng
    )


def by_simulation(request: Request, level: float) -> Quantile:
    """Simulate the profile under the user's model, at the sample's numbers of rows."""
    model, problem, sample = check_model(request.model), request.problem, request.problem.sample
    if model.n_features != sample.X.shape[1]:
        raise ValueError(
            f"model has {model.n_features} coefficients but X has {sample.X.shape[1]} columns. "
            "Give a model of these features."
        )
    if request.problem.loss != as_loss(model.loss):
        raise ValueError(
            f"The model's coefficients are the true ones for the {model.loss} loss only. Pass "
            f'loss="{model.loss}", or use method="bootstrap".'
        )
    if request.ridge != model.ridge:
        raise ValueError(
            f"The model's coefficients are the true ones for ridge={model.ridge:g} only. Pass "
            'that ridge, or use method="bootstrap".'
        )
    check_equation(
        model, sample.n_labeled, len(sample.X), fit_intercept=request.problem.fit_intercept
    )
    sizes = sample.n_labeled, len(sample.X)
    # The tolerance is far below the Monte Carlo error of any quantile.
    settings: dict[str, Any] = {"cost": problem.cost, "tol": 1e-4, "n_jobs": problem.n_jobs}
    values = [
        simulate_profile(model, *sizes, problem.intercept, request.rng, **settings).value
        for _ in range(request.n_resamples)
    ]
    note = "δ* comes from the model and the numbers of rows alone. It holds if the model does."
    return quantile_of(SolvedProfiles(np.array(values), np.ones(len(values), int)), level, (note,))


METHODS: dict[str, Callable[[Request, float], Quantile]] = {
    "bootstrap": by_bootstrap,
    "finite_law": partial(by_law, finite=True),
    "limit_law": partial(by_law, finite=False),
    "monte_carlo": by_simulation,
}


def quantile_of(draws: Profiles, level: float, notes: tuple[str, ...]) -> Quantile:
    """Return the quantile of resampled profiles, with its Monte Carlo interval."""
    count = int(draws.weights.sum())
    rank = quantile_ranks(level, count)[1]
    radius = draws.order_statistic(rank)
    plain = effective_count(draws.reaching(radius), draws.weights)
    low, high = (round(end * (count + 1) / (plain + 1)) for end in interval_ranks(level, plain))
    least = draws.order_statistic(min(low, rank), roughly=True) if low >= 1 else 0.0
    most = draws.order_statistic(max(high, rank), roughly=True) if high <= count else np.inf
    return Quantile(radius, (least, most), count, notes)
