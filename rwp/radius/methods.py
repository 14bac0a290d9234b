"""The ways of estimating a quantile of the true model's profile."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rwp.models.base import DataModel, check_model
from rwp.radius.bootstrap import draw_targets
from rwp.radius.laws.distribution import ProfileLaw
from rwp.radius.laws.estimated import sample_ingredients
from rwp.radius.neighbors import distinct_rows, evenly, intrinsic_dimension
from rwp.radius.order_statistics import ProfileDraws
from rwp.radius.pilot import Pilot, fit_pilot
from rwp.radius.ranks import quantile_ranks
from rwp.radius.simulation import simulate_profile
from rwp.transport.checks import check_count
from rwp.transport.costs import Cost, CostLike, NormCost, as_cost
from rwp.transport.losses import Loss, as_loss, require_differentiable
from rwp.transport.sample import Sample, as_sample
from rwp.transport.search import MoveSearch
from rwp.transport.units import Design, whiten

MAX_RESAMPLES = 100_000
THEOREM_COST = NormCost(2, 2)
_QUADRATURE_ERROR = 0.01


@dataclass(frozen=True)
class Request:
    """Checked arguments, and what the methods derive from them, computed on first use."""

    sample: Sample
    loss: Loss
    cost: Cost
    fit_intercept: bool
    n_resamples: int
    rng: np.random.Generator
    model: DataModel | None = None
    n_jobs: int | None = None

    @classmethod
    def of(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        loss: str | Loss,
        cost: CostLike,
        fit_intercept: bool,
        n_resamples: int,
        rng: np.random.Generator | int | None,
        n_jobs: int | None,
        model: DataModel | None = None,
    ) -> Self:
        """Check a user's arguments."""
        loss = as_loss(loss)
        require_differentiable(loss)
        count = check_count("n_resamples", n_resamples, most=MAX_RESAMPLES)
        sample = as_sample(X, y, classification=loss.classification)
        generator = np.random.default_rng(rng)
        return cls(sample, loss, as_cost(cost), fit_intercept, count, generator, model, n_jobs)

    @cached_property
    def pilot(self) -> Pilot:
        return fit_pilot(self.sample, self.loss, fit_intercept=self.fit_intercept)

    @cached_property
    def search(self) -> MoveSearch:
        return MoveSearch(self.sample, self.loss, self.cost, self.n_jobs)

    @cached_property
    def design(self) -> Design:
        return whiten(self.sample.X, intercept=self.fit_intercept)

    @cached_property
    def dimension(self) -> float:
        return intrinsic_dimension(self.sample.X)


class Quantile(NamedTuple):
    """δ*, an interval for its numerical error, the draws behind it, and any cautions."""

    radius: float
    interval: tuple[float, float]
    n_resamples: int
    notes: tuple[str, ...] = ()


def by_bootstrap(request: Request, level: float) -> Quantile:
    """Resample the profile at the pilot fit."""
    ranks = quantile_ranks(level, request.n_resamples)
    notes = pilot_notes(request.pilot)
    return from_ranks(bootstrap_draws(request).order_statistic, ranks, request.n_resamples, notes)


def bootstrap_draws(request: Request) -> ProfileDraws:
    """Return the resampled profiles, not yet solved."""
    pilot, count = request.pilot, request.n_resamples
    return ProfileDraws(*draw_targets(request.search, request.design, pilot, count, request.rng))


def by_law(request: Request, level: float, *, finite: bool) -> Quantile:
    """Evaluate the finite-sample law, or the theorem's limit, with estimated ingredients."""
    if not request.pilot.noise.any():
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
    interval = (radius * (1 - _QUADRATURE_ERROR), radius * (1 + _QUADRATURE_ERROR))
    return Quantile(radius, interval, 0, (*pilot_notes(request.pilot), *notes))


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
    sample = request.sample
    ingredients = sample_ingredients(sample, request.loss, request.pilot, request.dimension)
    return ProfileLaw.from_ingredients(
        ingredients, sample.n_labeled, finite=finite, rng=request.rng
    )


def by_simulation(request: Request, level: float) -> Quantile:
    """Simulate the profile under the user's model, at the sample's numbers of rows."""
    ranks = quantile_ranks(level, request.n_resamples)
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
    draw = partial(
        simulate_profile,
        loss=request.loss,
        cost=request.cost,
        fit_intercept=request.fit_intercept,
        rng=request.rng,
        n_jobs=request.n_jobs,
    )
    values = sorted(
        draw(model, sample.n_labeled, len(sample.X)) for _ in range(request.n_resamples)
    )
    note = "δ* comes from the model and the numbers of rows alone. It holds if the model does."
    return from_ranks(lambda rank: values[rank - 1], ranks, request.n_resamples, (note,))


METHODS: dict[str, Callable[[Request, float], Quantile]] = {
    "bootstrap": by_bootstrap,
    "finite_law": partial(by_law, finite=True),
    "limit_law": partial(by_law, finite=False),
    "monte_carlo": by_simulation,
}


def from_ranks(
    order_statistic: Callable[[int], float],
    ranks: tuple[int, int, int],
    count: int,
    notes: tuple[str, ...],
) -> Quantile:
    low, rank, high = ranks
    least = order_statistic(low) if low >= 1 else 0.0
    radius = order_statistic(rank)
    most = order_statistic(high) if high <= count else np.inf
    return Quantile(radius, (least, most), count, notes)


def pilot_notes(pilot: Pilot) -> tuple[str, ...]:
    if not pilot.penalised:
        return ()
    return (
        "A linear model separates the labeled classes, so the pilot fit needed a penalty and "
        "δ* is only a rough estimate. More labels would make it reliable.",
    )
