"""Plain Monte Carlo: the profile at a known model's coefficients, on new samples from it."""

import numpy as np

from rwp.models.base import DataModel
from rwp.pool.profile import profile_at, profile_design
from rwp.costs import Cost
from rwp.losses import Loss, as_loss
from rwp.data.sample import Sample, as_sample
from rwp._search.search import MoveSearch

# Far below the Monte Carlo error of any quantile.
_TOL = 1e-4
_MAX_TRIES = 1000


def simulate_profile(
    model: DataModel,
    n_labeled: int,
    n_rows: int,
    *,
    loss: Loss,
    cost: Cost,
    fit_intercept: bool,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> float:
    """Return R_n(β*) of one new sample."""
    sample = draw_sample(model, n_labeled, n_rows, rng)
    search = MoveSearch(sample, loss, cost, n_jobs)
    design = profile_design(sample, intercept=fit_intercept)
    coef, intercept = np.array(model.coef), "free" if fit_intercept else None
    return profile_at(search, design, coef, intercept, ridge=model.ridge, tol=_TOL).value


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
