"""The rules behind an estimator's ``radius``: a number, "auto", "cv", "rwp", or a result."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rwp._checks import check_nonnegative
from rwp.errors import NoFiniteOptimumError
from rwp.estimators.auto import SLIGHT_RIDGE, tune_by_reference
from rwp.estimators.given_radius import check_same_problem, in_units_of
from rwp.estimators.reference import Reference, fit_reference, suits_reference
from rwp.estimators.tuning import Tuning, unit_ridge
from rwp.estimators.validation import tune_by_validation
from rwp.problem import Problem
from rwp.radius.request import Request
from rwp.radius.results import RadiusResult
from rwp.radius.selection import delta_star
from rwp.results import FitResult

_SLIGHT_RIDGE_NOTE = (
    "A linear model separates some labeled rows from the other class, so its coefficients would "
    "grow without end. A slight ridge keeps them finite. It is no part of any δ*."
)


class Choice(NamedTuple):
    """A fit, how its settings were reached, and its δ* if it has one."""

    fit: FitResult
    tuning: Tuning
    selection: RadiusResult | None = None


@dataclass(frozen=True)
class Rule:
    """A way to settle the radius. ``ridge`` is a number, "auto", or None for the rule's own."""

    ridge: float | str | None

    def prepare(self, problem: Problem, standard: bool) -> Problem:
        """Return the problem in the units of the radius."""
        return problem.standardized() if standard else problem

    def choose(self, problem: Problem, rng: np.random.Generator) -> Choice:
        """Fit the prepared problem. If it has no optimum and no ridge was given, add one."""
        try:
            return self._choose(problem, rng)
        except NoFiniteOptimumError:
            if not self._may_add_ridge:
                raise
        slight = replace(self, ridge=SLIGHT_RIDGE * unit_ridge(problem.sample))
        fit, tuning, _ = slight._choose(problem, rng)
        return Choice(fit, replace(tuning, notes=(*tuning.notes, _SLIGHT_RIDGE_NOTE)))

    def _choose(self, problem: Problem, rng: np.random.Generator) -> Choice:
        raise NotImplementedError

    @property
    def _may_add_ridge(self) -> bool:
        return self.ridge is None

    @property
    def _given_ridge(self) -> float | None:
        """The ridge, or None if it is to be chosen."""
        return None if isinstance(self.ridge, str) else self.ridge or 0.0


@dataclass(frozen=True)
class Fixed(Rule):
    """A number."""

    radius: float

    @property
    def _may_add_ridge(self) -> bool:
        return self.ridge is None and self.radius > 0  # Radius 0 asks for the ordinary fit itself.

    def _choose(self, problem: Problem, rng: np.random.Generator) -> Choice:
        if (ridge := self._given_ridge) is None:
            return _for_prediction(problem, self.radius, None, rng)
        tuning = Tuning(radius=self.radius, ridge=ridge, cost=problem.cost)
        return Choice(problem.fit(self.radius, ridge), tuning)


@dataclass(frozen=True)
class Auto(Rule):
    """The best settings for prediction, as a ``reference`` judges them: by default its own."""

    reference: Reference | None = None

    def _choose(self, problem: Problem, rng: np.random.Generator) -> Choice:
        is_open = self.ridge is None and problem.learns_from_pool
        return _for_prediction(
            problem, None, None if is_open else self._given_ridge, rng, self.reference
        )


class CrossValidated(Rule):
    """The radius of least held-out loss."""

    def _choose(self, problem: Problem, rng: np.random.Generator) -> Choice:
        return Choice(*tune_by_validation(problem, None, self._given_ridge, rng))


@dataclass(frozen=True)
class DeltaStar(Rule):
    """The quantile of the true model's profile."""

    confidence_level: float
    n_resamples: int

    def prepare(self, problem: Problem, standard: bool) -> Problem:
        return super().prepare(problem.with_sampling_weights(), standard)

    def choose(self, problem: Problem, rng: np.random.Generator) -> Choice:
        # Only the last fit may fall back on a slight ridge, which must not change δ*.
        def select(ridge: float) -> RadiusResult:
            request = Request.of(problem, ridge, self.n_resamples, deepcopy(rng))
            return delta_star(request, self.confidence_level)

        tuned, ridge = None, self._given_ridge
        if ridge is None:  # Each depends on the other, so the ridge is chosen at the plain δ*.
            tuned = _for_prediction(problem, select(0.0).radius, None, rng).tuning
            ridge = tuned.ridge
        selection = select(ridge)
        at_delta_star = Fixed(None if self.ridge is None else ridge, selection.radius)
        fit, tuning, _ = at_delta_star.choose(problem, rng)
        tuning = tuning if tuned is None else replace(tuned, radius=tuning.radius, curve=None)
        return Choice(fit, tuning, selection)


@dataclass(frozen=True)
class Selected(Rule):
    """A result of `select_radius`, which brings its own units, cost and ridge."""

    result: RadiusResult

    def prepare(self, problem: Problem, standard: bool) -> Problem:
        check_same_problem(self.result, problem, self.ridge)
        return in_units_of(self.result, replace(problem, given_cost=self.result.cost))

    def choose(self, problem: Problem, rng: np.random.Generator) -> Choice:
        choice = Fixed(self.result.ridge, self.result.radius).choose(problem, rng)
        return choice._replace(selection=self.result)


def as_rule(radius: Any, ridge: Any, confidence_level: float, n_resamples: int) -> Rule:
    """Return the rule that an estimator's parameters stand for."""
    if ridge is not None and not _is_named("ridge", ridge, ["auto"]):
        ridge = check_nonnegative("ridge", ridge)
    if isinstance(radius, RadiusResult):
        return Selected(ridge, radius)
    named = {
        "auto": Auto(ridge),
        "cv": CrossValidated(ridge),
        "rwp": DeltaStar(ridge, confidence_level, n_resamples),
    }
    if _is_named("radius", radius, list(named)):
        return named[radius]
    return Fixed(ridge, check_nonnegative("radius", radius, finite=False))


def _is_named(name: str, value: Any, names: list[str]) -> bool:
    if isinstance(value, str) and value not in names:
        choices = ", ".join(map(repr, names))
        raise ValueError(f"{name} must be a non-negative number or {choices}; got {value!r}.")
    return isinstance(value, str)


def _for_prediction(
    problem: Problem,
    radius: float | None,
    ridge: float | None,
    rng: np.random.Generator,
    reference: Reference | None = None,
) -> Choice:
    """Choose the settings that are None."""
    if suits_reference(problem):
        reference = reference or fit_reference(problem)
        return Choice(*tune_by_reference(problem, reference, radius, ridge))
    return Choice(*tune_by_validation(problem, radius, ridge, rng))
