"""Measure how often δ* covers the true model's profile, and how large it is."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rwp._checks import check_choice, check_count, check_fraction, check_nonnegative
from rwp._docs import documented
from rwp._ranks import quantile_ranks
from rwp._report import Summary
from rwp.costs import CostLike
from rwp.losses import Loss
from rwp.models.base import DataModel
from rwp.models.empirical import EmpiricalModel
from rwp.montecarlo.estimates import estimate_quantile, estimate_share
from rwp.montecarlo.populations import adapted, name_of, table_notes
from rwp.montecarlo.runner import Draws, joined, run_replications
from rwp.montecarlo.settings import check_list, check_work, settings_of, trial_problem
from rwp.montecarlo.tables import as_latex, as_text, interval, number, settings_line
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.methods import METHODS, estimated_law
from rwp.radius.request import Request
from rwp.radius.simulation import sample_request, true_radius

Method = str | Callable[[np.ndarray, np.ndarray, np.random.Generator], float]

_TITLE = "Coverage of R_n by δ*, and its size: median δ* over the true quantile, with 95% intervals"


@dataclass(frozen=True, eq=False)
class CoverageResult:
    """The outcome of `coverage_study`. Columns ``*_lower`` and ``*_upper`` are 95% intervals.

    Attributes
    ----------
    table : DataFrame
        One row for each ``method``, ``confidence_level``, ``n_labeled`` and ``n_unlabeled``. It has
        the ``coverage``, the ``true_quantile`` of the profile, the ``size`` (median δ* over that
        quantile), the counts ``infinite_truths`` and ``infinite_radii``, and the study's settings.
    draws : Draws
        Each sample's ``truth``, ``radius`` and ``covered``, in the order of the table's rows.
    notes : tuple of str
        What to know before reading the table.
    """

    table: pd.DataFrame
    draws: Draws
    notes: tuple[str, ...]

    def summary(self) -> Summary:
        """Return coverage and size as text, with the settings and the notes."""
        return as_text(_TITLE, settings_line(self.table), self._rows(), self.notes)

    def to_latex(self) -> str:
        """Return coverage and size as a LaTeX table, with the settings. It needs no package."""
        return as_latex(_TITLE, settings_line(self.table), self._rows())

    def _rows(self) -> list[dict[str, str]]:
        return [
            {
                "method": row["method"],
                "level": f"{row['confidence_level']:g}",
                "labeled": f"{row['n_labeled']:,}",
                "pool": f"{row['n_unlabeled']:,}",
                "coverage": interval(row, "coverage"),
                "size": interval(row, "size", ".2f"),
                "quantile": number(row["true_quantile"], ".3g"),
            }
            for row in self.table.to_dict("records")
        ]


@documented
def coverage_study(
    model: DataModel,
    n_labeled: int | Iterable[int],
    n_unlabeled: int | Iterable[int],
    *,
    methods: Method | Iterable[Method] = "bootstrap",
    replications: int = 200,
    confidence_level: float | Iterable[float] = 0.95,
    loss: str | Loss | None = None,
    cost: CostLike = None,
    support: str = "pool",
    fit_intercept: bool | None = None,
    n_resamples: int = 199,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | Path | None = None,
    progress: bool = False,
) -> CoverageResult:
    """Draw samples from a model, and compare each one's δ* with the true model's profile.

    Coverage alone cannot judge a radius, since ∞ always covers. So its size is measured too, as
    the median δ* over the profile's true quantile. All methods and levels see the same samples.

    Parameters
    ----------
    model : DataModel
        The population. `EmpiricalModel` makes one of a table.
    n_labeled, n_unlabeled : int or iterable of int
        The sizes of a sample. Every pair is studied.
    methods : str, callable, or iterable of them
        A method of `select_radius` ("bootstrap", "finite_law", "limit_law", "monte_carlo"); or a
        function ``method(X, y, rng)`` that returns a radius, where y is NaN in unlabeled rows.
    replications : int
        How many samples of each size.
    confidence_level : float or iterable of float
        The probability with which δ* should cover.
    loss : str or Loss, optional
        A differentiable loss; by default the model's own. A table is refitted under it. Any other
        model is refused unless its ``coef`` is the best under this loss too.
    {cost, support}
    fit_intercept : bool, optional
        Whether each sample refits an intercept. By default it does, unless a table has none.
    n_resamples : int
        The draws behind each δ*.
    {seed, workers, scheduler, checkpoint, progress}

    Returns
    -------
    CoverageResult

    References
    ----------
    {paper}

    Examples
    --------
    >>> from rwp import GaussianLinearModel
    >>> result = coverage_study(GaussianLinearModel([1.0]), 30, 0, support="free", replications=20)
    >>> result.table[["method", "n_labeled", "samples"]]
          method  n_labeled  samples
    0  bootstrap         30       20
    """
    model = adapted(model, loss, fit_intercept)
    if fit_intercept is None and not isinstance(model, EmpiricalModel):
        fit_intercept = True
    labels = check_list("n_labeled", n_labeled, check_count)
    sizes = list(product(labels, check_list("n_unlabeled", n_unlabeled, _check_pool)))
    levels = check_list("confidence_level", confidence_level, check_fraction)
    named = _by_name(check_list("methods", methods, _check_method))
    count, rows = check_count("replications", replications), [sum(size) for size in sizes]
    total = sum(rows) * count * len(named) * len(levels) * model.n_features
    check_work(max(rows) * model.n_features, total, max(rows), "n_labeled or n_unlabeled")
    problem = trial_problem(model, (max(labels), max(rows)), fit_intercept, cost, support)
    notes = [*problem.radius_notes, *table_notes(model, max(rows))]
    trial = Request.of(problem, model.ridge, n_resamples, 0, model)
    for method in named.values():
        _check_applies(method, trial, levels)

    options: dict[str, Any] = {"cost": cost, "support": support}
    options["fit_intercept"] = problem.fit_intercept
    table, parts = [], []
    for (name, method), level in product(named.items(), levels):
        # Streams follow from the cell, so what is bound to the function leaves the samples alone.
        draws = run_replications(
            partial(draw_coverage, method=method, level=level, n_resamples=n_resamples, **options),
            [(model, *size) for size in sizes],
            count,
            name="coverage",
            seed=seed,
            n_jobs=n_jobs,
            scheduler=scheduler,
            checkpoint=None if checkpoint is None else Path(checkpoint) / f"{name}-{level!r}",
            progress=progress,
        )
        parts.append(draws)
        table += [
            {"method": name, "confidence_level": level, "n_labeled": n, "n_unlabeled": pool}
            | _widened(coverage_columns(values, level), values["truth"], level)
            | {"d": model.n_features, "n_resamples": n_resamples}
            | settings_of(model, problem, seed)
            for (_, n, pool), values in draws
        ]
    if any(row["infinite_truths"] or row["infinite_radii"] for row in table):
        notes.append("Some profiles or radii are infinite. An infinite radius counts as covering.")
    elif any(math.isinf(row["true_quantile_upper"]) for row in table):
        notes.append("There are too few replications to bound the true quantile. Ask for more.")
    return CoverageResult(pd.DataFrame(table), joined(parts), tuple(notes))


def draw_coverage(
    cell: tuple[DataModel, int, int],
    rng: np.random.Generator,
    method: Method,
    level: float,
    n_resamples: int,
    **options: Any,
) -> dict[str, float]:
    """Return the radius that the true model needs on one new sample, and the method's."""
    model, n_labeled, n_unlabeled = cell
    request = sample_request(model, n_labeled, n_labeled + n_unlabeled, n_resamples, rng, **options)
    truth, radius = true_radius(request), _radius(request, method, level)
    return {"truth": truth, "radius": radius, "covered": truth <= radius}


def _radius(request: Request, method: Method, level: float) -> float:
    if method == "bootstrap":  # Without the solves that only its interval needs.
        rank = quantile_ranks(level, request.n_resamples)[1]
        return bootstrap_draws(request).order_statistic(rank)
    if isinstance(method, str):
        return METHODS[method](request, level).radius
    sample = request.problem.sample
    y = np.full(len(sample.X), np.nan)
    y[sample.labeled] = sample.y > 0 if request.problem.loss.classification else sample.y
    radius = method(sample.X.copy(), y, request.rng)
    return check_nonnegative(f"The result of {name_of(method)}", radius, finite=False)


def coverage_columns(values: Mapping[str, np.ndarray], level: float) -> dict[str, float]:
    """Summarise the draws truth, covered and radius. The size's interval is the median's alone."""
    truth, radius = values["truth"], values["radius"]
    quantile = estimate_quantile(truth, level).value
    median = estimate_quantile(radius, 0.5).columns("size")
    return (
        {"samples": len(truth)}
        | estimate_share(values["covered"]).columns("coverage")
        | {"true_quantile": quantile, "infinite_truths": int(np.isinf(truth).sum())}
        | {"radii": len(radius), "infinite_radii": int(np.isinf(radius).sum())}
        | {name: value / quantile if quantile else math.nan for name, value in median.items()}
    )


def _widened(row: dict[str, float], truth: np.ndarray, level: float) -> dict[str, float]:
    """Add the true quantile's own error to the size's interval, as independent relative errors."""
    quantile = estimate_quantile(truth, level)
    size, true_lower = row["size"], max(quantile.lower, 0.0)
    row = row | {"true_quantile_lower": true_lower, "true_quantile_upper": quantile.upper}
    if not 0 < size < math.inf:
        return row
    with np.errstate(divide="ignore"):
        down = np.log([max(row["size_lower"], 0) / size, quantile.value / quantile.upper])
        up = np.log([row["size_upper"] / size, true_lower / quantile.value])
    lower, upper = size * np.exp([-np.hypot(*down), np.hypot(*up)])
    return row | {"size_lower": lower, "size_upper": upper}


def _check_pool(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise ValueError(f"{name} must be a non-negative integer; got {value!r}.")
    return int(value)


def _check_method(name: str, method: Any) -> Method:
    if not callable(method):
        check_choice(name, method, METHODS)
    return method


def _by_name(methods: list[Method]) -> dict[str, Method]:
    named = {re.sub(r"\W+", "_", name_of(method)).strip("_"): method for method in methods}
    if len(named) < len(methods):
        raise ValueError("Two of the methods have one name. Define each with its own `def`.")
    return named


def _check_applies(method: Method, trial: Request, levels: list[float]) -> None:
    if not isinstance(method, str):
        return
    if method not in trial.problem.radius_methods:
        support = trial.problem.support
        raise ValueError(f'support="{support}" has only the method "bootstrap"; got {method!r}.')
    if method.endswith("law"):
        estimated_law(trial, finite=method == "finite_law")
    else:
        quantile_ranks(max(levels), trial.n_resamples)
