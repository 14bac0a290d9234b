"""Three or more classes, as one certified fit for each class against the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rwp.estimators.multinomial import aimed_together, class_shares
from rwp.estimators.reference import Reference, fit_reference, suits_reference
from rwp.estimators.rules import Auto, Choice, Rule, Selected
from rwp.problem import Problem
from rwp.progress import report_stage
from rwp.radius.results import RadiusResult

_SETTINGS = ("radius", "ridge", "cost")


def is_per_class(value: Any) -> bool:
    """Return whether a setting is a sequence, with an entry for each class."""
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def settings_by_class(parameters: dict[str, Any], n_classes: int) -> list[dict[str, Any]]:
    """Return each class's radius, ridge and cost, from an estimator's parameters."""
    if isinstance(parameters["radius"], RadiusResult):
        raise ValueError(
            f"This radius was chosen for two classes, and y has {n_classes}. Give a list with a "
            'result for each class against the rest, or use radius="rwp".'
        )
    columns = []
    for name in _SETTINGS:
        value = parameters[name]
        columns.append(value if is_per_class(value) else [value] * n_classes)
        if len(columns[-1]) != n_classes:
            raise ValueError(
                f"{name} has {len(value)} entries but y has {n_classes} classes. Give one {name} "
                "for all, or one for each class in sorted order."
            )
    return [dict(zip(_SETTINGS, row, strict=True)) for row in zip(*columns, strict=True)]


def refuse_settings_by_class(parameters: dict[str, Any]) -> None:
    """Refuse a list of settings where there is only one fit."""
    for name in _SETTINGS:
        if is_per_class(parameters[name]):
            raise ValueError(f"{name} must be one value, unless there are three or more classes.")


def fit_parts(
    problem: Problem,
    rules: Sequence[Rule],
    costs: Sequence[Any],
    standardize: bool,
    rng: np.random.Generator,
) -> Iterator[tuple[Problem, Choice]]:
    """Yield each class's problem and fit. The labels of ``problem`` are positions among classes.

    All parts share the rows and their units, unless a result of `select_radius` brings its own.
    """
    names, shared = np.asarray(problem.sample.classes).tolist(), None
    if suits_reference(problem) and all(isinstance(rule, Auto) for rule in rules):
        shared = rules[0].prepare(problem, standardize)
        references = _references(shared, len(names))
        rules = [Auto(rule.ridge, each) for rule, each in zip(rules, references, strict=True)]
    for k, (name, rule, cost) in enumerate(zip(names, rules, costs, strict=True)):
        report_stage(f"Class {k + 1} of {len(names)}")
        try:
            if isinstance(rule, Selected):
                part = rule.prepare(_against_rest(problem, k, cost), standardize)
            else:
                shared = shared or rule.prepare(problem, standardize)
                part = _against_rest(shared, k, cost)
            choice = rule.choose(part, rng)
        except ValueError as error:
            rows = np.count_nonzero(problem.sample.y == k)
            place = f"Class {name!r}, in {rows:,} of the labeled rows, against the rest"
            error.args = (f"{place}: {error}",)
            raise
        yield part, choice
    report_stage()


def _references(problem: Problem, n_classes: int) -> list[Reference]:
    parts = (_against_rest(problem, k, None) for k in range(n_classes))
    references = [fit_reference(part, problem.sample.y) for part in parts]
    if not references[0].is_curved:  # Only a curve can find a class in the middle.
        return references
    return aimed_together(references, class_shares(problem.sample), intercept=problem.fit_intercept)


def _against_rest(problem: Problem, k: int, cost: Any) -> Problem:
    signs = np.where(problem.sample.y == k, 1.0, -1.0)
    sample = replace(problem.sample, y=signs, classes=np.array([False, True]))
    return replace(problem, sample=sample, given_cost=cost)
