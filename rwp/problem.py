"""One problem: checked data and options, with all that is derived from them, built once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from rwp._search.search import MoveSearch
from rwp._solvers.working_set import MAX_ITER, TOL, Solution
from rwp.costs import Cost
from rwp.data.sample import Sample
from rwp.data.screening import Screened, screen_pool
from rwp.data.units import Design, Scaling, standardize, whiten
from rwp.losses import Loss
from rwp.results import FitResult, ProfileResult

Intercept = float | str | None


class Profiles(Protocol):
    """The profiles at many coefficients, each of which stands for ``weights`` draws."""

    weights: np.ndarray

    def order_statistic(self, rank: int, *, roughly: bool = False) -> float:
        """Return the ``rank``-th smallest, counting from 1."""

    def reaching(self, level: float, enough: float = np.inf) -> np.ndarray:
        """Return which are ``level`` or more. The work may end once ``enough`` draws are."""

    def rough_values(self) -> np.ndarray:
        """Return them all, to within a few percent."""


class Approximation(Protocol):
    """A solver that takes the place of the exact one."""

    def __call__(
        self, search: MoveSearch, design: Design, radius: float, ridge: float
    ) -> tuple[Solution, tuple[str, ...]]:
        """Return a bounded solution, and notes for the user."""


@dataclass(frozen=True)
class Problem(ABC):
    """A sample, a loss and a cost. A subclass says where labeled rows may move: the *support*.

    Attributes
    ----------
    scaling : Scaling or None
        How the features of ``sample`` came from the user's, if they differ.
    """

    sample: Sample
    loss: Loss
    given_cost: Cost | None = None
    fit_intercept: bool = True
    flip_cost: float = np.inf
    tol: float = TOL
    max_iter: int = MAX_ITER
    n_jobs: int | None = None
    scaling: Scaling | None = None

    support: ClassVar[str]
    # Whether the unlabeled rows can judge a fit, as the default rule for prediction has them do.
    learns_from_pool: ClassVar[bool]

    @property
    def cost(self) -> Cost:
        return self.given_cost or self.default_cost(self.loss)

    @property
    def intercept(self) -> Intercept:
        """The intercept of a profile of the true model: one that is fitted is free."""
        return "free" if self.fit_intercept else None

    @cached_property
    def design(self) -> Design:
        """The coordinates in which fits and profiles are solved."""
        return whiten(self.sample.X, intercept=self.fit_intercept, resist_outliers=True)

    @cached_property
    def labeled_design(self) -> Design:
        """The coordinates of the ordinary fit."""
        return whiten(self.sample.X[self.sample.labeled], intercept=self.fit_intercept)

    @cached_property
    def screened(self) -> Screened:
        """The sample less the unlabeled rows that hold an outlier."""
        return screen_pool(self.sample)

    @cached_property
    def scales(self) -> np.ndarray:
        """Each feature's standard deviation apart from outliers, or 0 if it is constant."""
        standard, _, scale = standardize(
            self.screened.sample.X, weights=self.screened.sample.counts
        )
        return scale * standard.any(axis=0)

    @property
    def centers(self) -> np.ndarray:
        """Each feature's mean apart from outliers."""
        return np.average(self.screened.sample.X, axis=0, weights=self.screened.sample.counts)

    def rescaled(self, X: np.ndarray, scaling: Scaling) -> Self:
        """Return the problem on the features ``X``, which ``scaling`` made of its own."""
        return replace(self, sample=replace(self.sample, X=X), scaling=scaling)

    def standardized(self) -> Self:
        """Return the problem on features of variance 1 over all rows, by their counts."""
        X, mean, scale = standardize(self.sample.X, self.fit_intercept, weights=self.sample.counts)
        return self.rescaled(X, Scaling(mean, scale))

    def with_sampling_weights(self) -> Self:
        """Return the problem whose units, cost and screening follow only the weights' ratios."""
        if self.sample.weights is None:
            return self
        return replace(self, sample=self.sample.with_sampling_weights())

    def in_user_units(self, fit: FitResult) -> tuple[np.ndarray, float]:
        """Return a fit's coefficients and intercept on the features as the user gave them."""
        if self.scaling is None:
            return fit.coef, fit.intercept
        coef = fit.coef / self.scaling.scale
        return coef, fit.intercept - float(self.scaling.mean @ coef)

    def fit(
        self, radius: float, ridge: float = 0.0, solver: Approximation | None = None
    ) -> FitResult:
        """Return the robust fit."""
        return self.path([radius], ridge, solver)[0]

    @staticmethod
    @abstractmethod
    def default_cost(loss: Loss) -> Cost:
        """Return the cost for a user who gives none."""

    @abstractmethod
    def path(
        self, radii: Iterable[float], ridge: float = 0.0, solver: Approximation | None = None
    ) -> list[FitResult]:
        """Return the robust fit at each radius. Each may start from the last, so sort them."""

    @abstractmethod
    def profile(self, coef: np.ndarray, intercept: Intercept, ridge: float = 0.0) -> ProfileResult:
        """Return R_n. ``intercept`` is None exactly if the problem fits none."""

    @abstractmethod
    def profiles(self, coefs: np.ndarray, weights: np.ndarray, ridge: float) -> Profiles:
        """Return the radius that each row of ``coefs`` needs. The likely largest come first."""

    @abstractmethod
    def null_radius(self) -> float:
        """Return the radius from which the fit has no coefficients."""

    def top_radius(self, ridge: float) -> float:
        """Return a finite radius past which the fit no longer changes."""
        return self.null_radius()

    @cached_property
    def informative(self) -> "Problem":
        """The problem on just the rows that say what coefficients are plausible."""
        return replace(self, sample=self.screened.sample) if len(self.screened.rows) else self

    @property
    def dimension(self) -> float | None:
        """The intrinsic dimension of the support, if it has to be estimated."""
        return None

    @property
    def radius_methods(self) -> tuple[str, ...]:
        """The methods of `select_radius` that apply."""
        return ("bootstrap",)

    @property
    def radius_notes(self) -> tuple[str, ...]:
        """What a user should know about any δ* of this problem."""
        return ()
