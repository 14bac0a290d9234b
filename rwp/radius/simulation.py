"""Plain Monte Carlo: the profile at a known model's coefficients, on new samples from it."""

from typing import Any

import numpy as np

from rwp.data.sample import Sample, as_sample
from rwp.losses import as_loss
from rwp.models.base import DataModel, check_model
from rwp.problem import Intercept
from rwp.radius.request import Request
from rwp.results import ProfileResult
from rwp.supports import problem_on

_MAX_TRIES = 1000
# Far below the Monte Carlo error of any quantile.
_TOL = 1e-4


def simulate_profile(
    model: DataModel,
    n_labeled: int,
    n_rows: int,
    intercept: Intercept,
    rng: np.random.Generator,
    **options: Any,
) -> ProfileResult:
    """Return R_n(β*) of one new sample. ``options`` are those of `problem_on`."""
    sample, loss = draw_sample(model, n_labeled, n_rows, rng), as_loss(model.loss)
    problem = problem_on(sample, loss, fit_intercept=intercept is not None, **options)
    return problem.profile(np.array(model.coef), intercept, model.ridge)


def sample_request(
    model: DataModel,
    n_labeled: int,
    n_rows: int,
    n_resamples: int,
    rng: np.random.Generator,
    **options: Any,
) -> Request:
    """Return the request for δ* on one new sample. ``options`` are those of `problem_on`."""
    sample = draw_sample(model, n_labeled, n_rows, rng)
    problem = problem_on(sample, as_loss(model.loss), tol=_TOL, **options)
    return Request(problem, model.ridge, n_resamples, rng, model)


def true_radius(request: Request) -> float:
    """Return the radius that the request's model needs on its sample: what δ* should cover."""
    coef = np.array(check_model(request.model).coef)
    if request.problem.support == "pool":
        return request.profile(coef)
    # Without a pool, some losses have such a radius but no profile of known form.
    return request.problem.profiles(coef[None], np.ones(1), request.ridge).order_statistic(1)


def draw_sample(model: DataModel, n_labeled: int, n_rows: int, rng: np.random.Generator) -> Sample:
    """Draw a sample. In classification it has labels of both classes, as a user's must."""
    classification = as_loss(model.loss).classification
    for _ in range(_MAX_TRIES):
        X, y = model.sample(n_labeled, n_rows, rng)
        if not classification or np.ptp(y[:n_labeled]) > 0:
            return as_sample(X, y, classification=classification)
    raise ValueError(
        f"In {_MAX_TRIES:,} samples of {n_labeled} labels the model never gave both classes. "
        "Check its sampler."
    )
