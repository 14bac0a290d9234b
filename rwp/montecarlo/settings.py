"""Check the settings that studies share, before any long work, and record them in tables."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from rwp._checks import check_flag
from rwp.costs import COSTS, CostLike, name_cost
from rwp.losses import as_loss
from rwp.models.base import DataModel
from rwp.models.equation import check_equation
from rwp.montecarlo.populations import name_of
from rwp.problem import Problem
from rwp.radius.simulation import draw_sample
from rwp.supports import problem_on

Value = TypeVar("Value")

MAX_ENTRIES = 100_000_000
MAX_TOTAL_ENTRIES = 20_000_000_000
# With these, a row of a table says what it measured.
SETTINGS = ("model", "loss", "cost", "support", "fit_intercept", "seed")


def check_list(name: str, values: Any, check: Callable[[str, Any], Value]) -> list[Value]:
    """Return one value, or several distinct ones, as a list."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [check(name, values)]
    checked = [check(f"Each of {name}", value) for value in values]
    if not checked or len(set(checked)) < len(checked):
        raise ValueError(f"{name} must list one or more values, each once; got {checked}.")
    return checked


def check_work(largest_sample: float, total: float, size: int, remedy: str) -> None:
    """Refuse a study by how many numbers its largest sample holds, and all of them together."""
    if largest_sample > MAX_ENTRIES:
        raise ValueError(
            f"The largest sample would hold more than {MAX_ENTRIES:,} numbers. Lower {remedy}."
        )
    if total > MAX_TOTAL_ENTRIES:
        raise ValueError(
            f"The study would draw more than {MAX_TOTAL_ENTRIES:,} numbers, a run of many hours. "
            f"Check the sizes (the largest is {size:,}), or lower the replications."
        )


def trial_problem(
    model: DataModel,
    largest: tuple[int, int],
    fit_intercept: bool | None,
    cost: CostLike,
    support: str,
) -> Problem:
    """Check a model and the options, and return the problem on a sample of the largest size."""
    if fit_intercept is not None:
        fit_intercept = check_flag("fit_intercept", fit_intercept)
    if as_loss(model.loss).classification and largest[0] < 2:
        raise ValueError("A sample needs a label of each class. Ask for two or more labels.")
    intercept = check_equation(model, *largest, fit_intercept=fit_intercept)
    sample = draw_sample(model, *largest, np.random.default_rng(0))
    options: dict[str, Any] = {"cost": cost, "support": support, "fit_intercept": intercept}
    return problem_on(sample, as_loss(model.loss), **options)


def settings_of(model: DataModel, problem: Problem, seed: int) -> dict[str, Any]:
    """Return the columns `SETTINGS`."""
    cost = name_cost(problem.cost)
    if cost not in COSTS:
        cost = name_of(getattr(problem.cost, "function", problem.cost))
    names = name_of(model), name_of(model.loss), cost
    return dict(zip(SETTINGS, (*names, problem.support, problem.fit_intercept, seed), strict=True))
