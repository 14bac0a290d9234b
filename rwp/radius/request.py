"""The checked data and options behind δ*, a test or a region."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rwp.models.base import DataModel
from rwp.pool.profile import Equation, estimating_equation, profile_at, profile_design
from rwp.data.neighbors import intrinsic_dimension
from rwp.radius.pilot import Pilot, fit_pilot
from rwp._solvers.working_set import MAX_ITER, TOL
from rwp._checks import check_count, check_fraction, check_nonnegative
from rwp.costs import Cost, CostLike, as_cost
from rwp.losses import Loss, as_loss, require_differentiable
from rwp.data.sample import Sample, as_sample
from rwp._search.search import MoveSearch
from rwp.data.units import Design

MAX_RESAMPLES = 100_000


@dataclass(frozen=True)
class Request:
    """Checked arguments, and what is derived from them, computed on first use."""

    sample: Sample
    loss: Loss
    cost: Cost
    fit_intercept: bool
    n_resamples: int
    rng: np.random.Generator
    model: DataModel | None = None
    n_jobs: int | None = None
    ridge: float = 0.0
    tol: float = TOL
    max_iter: int = MAX_ITER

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
        ridge: float = 0.0,
        *,
        model: DataModel | None = None,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
    ) -> Self:
        """Check a user's arguments."""
        loss = as_loss(loss)
        require_differentiable(loss)
        return cls(
            n_resamples=check_count("n_resamples", n_resamples, most=MAX_RESAMPLES),
            ridge=check_nonnegative("ridge", ridge),
            tol=check_fraction("tol", tol),
            max_iter=check_count("max_iter", max_iter),
            sample=as_sample(X, y, classification=loss.classification),
            loss=loss,
            cost=as_cost(cost),
            fit_intercept=fit_intercept,
            rng=np.random.default_rng(rng),
            model=model,
            n_jobs=n_jobs,
        )

    @cached_property
    def pilot(self) -> Pilot:
        return fit_pilot(self.sample, self.loss, fit_intercept=self.fit_intercept, ridge=self.ridge)

    @cached_property
    def search(self) -> MoveSearch:
        return MoveSearch(self.sample, self.loss, self.cost, self.n_jobs)

    @cached_property
    def design(self) -> Design:
        return profile_design(self.sample, intercept=self.fit_intercept)

    @cached_property
    def dimension(self) -> float:
        return intrinsic_dimension(self.sample.X)

    @property
    def intercept(self) -> str | None:
        """The profile's ``intercept``: one that is fitted is free."""
        return "free" if self.fit_intercept else None

    def equation(self, coef: np.ndarray) -> Equation:
        """Return the estimating equation at ``coef``."""
        return estimating_equation(self.search, self.design, coef, self.intercept, self.ridge)

    def profile(self, coef: np.ndarray) -> float:
        """Return R_n at ``coef``."""
        return profile_at(
            self.search,
            self.design,
            coef,
            self.intercept,
            ridge=self.ridge,
            tol=self.tol,
            max_iter=self.max_iter,
        ).value
