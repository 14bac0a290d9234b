"""Measure the rate at which the profile's quantile falls with n, beside the laws' predictions."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from operator import mul
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from rwp._checks import check_choice, check_count, check_fraction, check_nonnegative
from rwp._docs import documented
from rwp._report import Summary
from rwp.costs import CostLike, NormCost
from rwp.losses import Loss, as_loss
from rwp.models.base import DataModel
from rwp.models.empirical import EmpiricalModel
from rwp.montecarlo.estimates import estimate_quantile, estimate_share
from rwp.montecarlo.exponents import fit_power_law
from rwp.montecarlo.populations import MODELS, adapted, table_notes, usual_model
from rwp.montecarlo.profiles import (
    InterceptCell,
    ProfileCell,
    checkpoint_folders,
    simulate_profiles,
)
from rwp.montecarlo.runner import Draws, check_workers, joined, resume_hint
from rwp.montecarlo.settings import MAX_ENTRIES, check_list, check_work, settings_of, trial_problem
from rwp.montecarlo.tables import as_latex, as_text, interval, number, settings_line
from rwp.montecarlo.workers import map_locally
from rwp.radius.laws.distribution import law_of_model, profile_rate
from rwp.radius.methods import THEOREM_COST

MAX_DIMENSION = 200
DIMS = (1, 2, 3, 5)
LAWS = {"finite_law": True, "limit_law": False}
_INTERCEPT_NOTE = "The model has an intercept, which is refitted in each sample and not tested."
_THEOREM_NOTE = (
    "Theorem 6.1 is proved for the squared loss and features with a density. Its exponent is shown "
    "for comparison only."
)
_TITLES = {
    "exponents": "Exponent a in: quantile of R_n ∝ n^(-a), with 95% intervals",
    "quantiles": "Quantiles of R_n at the true coefficients, with 95% intervals",
}

# A law's quantile at each level, or the reason that it has none.
Prediction = dict[float, float] | ValueError


@dataclass(frozen=True, eq=False)
class ScalingResult:
    """The outcome of `scaling_study`. Columns ``*_lower`` and ``*_upper`` are 95% intervals.

    Both tables record ``gamma``, ``confidence_level``, ``model``, ``loss``, ``cost``, ``support``,
    ``fit_intercept`` and ``seed``.

    Attributes
    ----------
    quantiles : DataFrame
        One row for each level, γ, ``d`` and ``n``: ``n_rows``, ``replications``, ``n_infinite``,
        ``n_unconverged``, the simulated ``quantile``, the predictions ``finite_law`` and
        ``limit_law``, and the share of draws at or below each prediction,
        ``finite_law_coverage`` and ``limit_law_coverage``.
    exponents : DataFrame
        One row for each level, γ and ``d``: the fitted ``exponent``, the ``theorem``'s, and the
        ``finite_law``'s over the same sizes.
    draws : Draws
        The simulated profiles, in the order of any one level's rows of ``quantiles``.
    gamma, confidence_level : float, or tuple of float if there are several
    notes : tuple of str
        Why anything in the tables is missing, infinite or doubtful.
    """

    quantiles: pd.DataFrame
    exponents: pd.DataFrame
    draws: Draws
    gamma: float | tuple[float, ...]
    confidence_level: float | tuple[float, ...]
    notes: tuple[str, ...]

    def summary(self) -> Summary:
        """Return the exponents as text, with the settings and the notes."""
        return as_text(*self._layout("exponents"), self.notes)

    def to_latex(self, table: str = "exponents") -> str:
        """Return "exponents" or "quantiles" as a LaTeX table that needs no package."""
        return as_latex(*self._layout(table))

    def _layout(self, table: str) -> tuple[str, str, list[dict[str, str]]]:
        title, rows = check_choice("table", table, _TITLES), []
        for row in getattr(self, table).to_dict("records"):
            cells = {"level": f"{row['confidence_level']:g}", "γ": f"{row['gamma']:g}"}
            cells["d"] = str(row["d"])
            if table == "exponents":
                cells |= {"fitted": interval(row, "exponent"), "theorem": number(row["theorem"])}
                cells["finite-sample law"] = number(row["finite_law"])
            else:
                cells |= {"n": f"{row['n']:,}", "simulated": interval(row, "quantile", ".3g")}
                cells["finite-sample law"] = number(row["finite_law"], ".3g")
                cells["limit"] = number(row["limit_law"], ".3g")
            rows.append(cells)
        return title, settings_line(self.exponents), rows


@documented
def scaling_study(
    dims: int | Iterable[int] | None = None,
    sizes: int | Iterable[int] = (100, 400, 1600),
    *,
    gamma: float | Iterable[float] = 2.0,
    replications: int | Sequence[int] = 500,
    confidence_level: float | Iterable[float] = 0.95,
    model: str | DataModel | Callable[[int], DataModel] | None = None,
    loss: str | Loss | None = None,
    cost: CostLike = None,
    support: str = "pool",
    fit_intercept: bool | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | Path | None = None,
    progress: bool = False,
) -> ScalingResult:
    """Simulate R_n(β*) for each dimension and size, and fit the exponent of its quantile.

    For the pool and the squared Euclidean cost, Theorem 6.1 gives the exponent
    min(1, 1/2 + 3/(2d + 2)) as n grows.

    Parameters
    ----------
    dims : int or iterable of int, optional
        By default 1, 2, 3 and 5, or the number of features of a given model.
    sizes : int or iterable of int
        Numbers of labeled rows; an exponent needs two or more.
    gamma : float or iterable of float
        All rows per labeled row, N/n; at least 1. Each gives what it would in a study of its own.
        They use the same random streams, and the very same draws if the pool plays no part.
    replications : int or sequence of int
        How many samples for every size, or for each.
    confidence_level : float or iterable of float
        The level of the quantile, 1 − α. All levels are read from the same draws.
    model : str, DataModel or callable, optional
        "gaussian" (the default for regression), "uniform", "correlated", "heavy-tailed",
        "heteroscedastic", "manifold", or "logistic" or "poisson" (the defaults for those losses),
        each with ‖β*‖ = 1; a model, such as an `EmpiricalModel` of a table; or a function from an
        entry of ``dims`` to a model.
    loss : str or Loss, optional
        A differentiable loss; by default the model's own. A table is refitted under it. Any other
        model is refused unless its ``coef`` is the best under this loss too.
    {cost, support}
    fit_intercept : bool, optional
        Whether each sample refits an intercept. By default it does for a table, and for a model
        whose ``coef`` solves its equation only with one. With centred features, ask for it.
    {seed, workers, scheduler, checkpoint, progress}

    Returns
    -------
    ScalingResult

    References
    ----------
    {paper}

    Examples
    --------
    >>> result = scaling_study([1], [50, 200], replications=100)
    >>> result.exponents[["d", "theorem"]]
       d  theorem
    0  1      1.0
    """
    sizes = check_list("sizes", sizes, partial(check_count, most=MAX_ENTRIES))
    levels = check_list("confidence_level", confidence_level, check_fraction)
    gammas = check_list("gamma", gamma, _check_gamma)
    if np.shape(replications) not in ((), (len(sizes),)):
        raise ValueError(
            f"replications must be one number, or one for each of the {len(sizes)} sizes."
        )
    counts = [
        check_count("replications", count)
        for count in np.broadcast_to(np.asarray(replications, dtype=object), len(sizes))
    ]
    workers = check_workers(n_jobs, scheduler)
    models = {d: adapted(each, loss, fit_intercept) for d, each in _models(dims, model, loss)}
    widths = [each.n_features for each in models.values()]
    total = sum(gammas) * sum(widths) * sum(map(mul, counts, sizes))
    check_work(max(gammas) * max(sizes) * max(widths), total, max(sizes), "sizes, gamma or dims")
    largest = max(sizes), round(max(gammas) * max(sizes))

    notes: dict[int, list[str]] = {}
    settings: dict[int, dict[str, Any]] = {}
    cells: dict[tuple[int, int], ProfileCell] = {}
    for d, each in models.items():
        problem = trial_problem(each, largest, fit_intercept, cost, support)
        settings[d] = settings_of(each, problem, seed)
        notes[d] = [_INTERCEPT_NOTE] * problem.fit_intercept + list(problem.radius_notes)
        notes[d] += table_notes(each, largest[1])
        in_theorem = support == "pool" and problem.cost == THEOREM_COST
        if in_theorem and (isinstance(each, EmpiricalModel) or problem.loss != as_loss("squared")):
            notes[d].append(_THEOREM_NOTE)
        kind = InterceptCell if problem.fit_intercept else ProfileCell
        cells |= {(d, n): kind(each, n) for n in sizes}
    pool_matters = support == "pool" or not isinstance(problem.cost, NormCost)
    drawn_at = {each: each if pool_matters else 1.0 for each in gammas}

    runs = {
        each: simulate_profiles(
            list(cells.values()),
            each,
            counts * len(models),
            cost=cost,
            support=support,
            seed=seed,
            n_jobs=n_jobs,
            scheduler=scheduler,
            checkpoint=folder,
            progress=progress,
        )
        for each, folder in checkpoint_folders(checkpoint, list(drawn_at.values())).items()
    }
    tasks = [((g, *key, law), cell) for law in LAWS for g in gammas for key, cell in cells.items()]
    evaluate = partial(_predict, levels=levels, seed=seed, in_theorem=in_theorem)
    with resume_hint(checkpoint):
        finished = map_locally(evaluate, tasks, workers)
        laws = dict(tqdm(finished, "laws", len(tasks), leave=False, disable=not progress))

    quantile_rows, exponent_rows = [], []
    for level, g, d in product(levels, gammas, models):
        values = dict(zip(cells, runs[drawn_at[g]].values, strict=True))
        rows = [
            _quantile_row(n, values[d, n], {k: laws[g, d, n, k] for k in LAWS}, g, level, notes[d])
            for n in sizes
        ]
        fit = fit_power_law(sizes, [values[d, n]["profile"] for n in sizes], level)
        if math.isnan(fit.exponent.value):
            notes[d].append("An exponent needs two sizes with a finite quantile. Add larger sizes.")
        recorded = {"gamma": g, "confidence_level": level} | settings[d]
        quantile_rows += [{"d": d} | row | recorded for row in rows]
        exponent_rows.append(
            {"d": d}
            | fit.exponent.columns("exponent")
            | {"theorem": profile_rate(models[d].intrinsic_dimension) if in_theorem else math.nan}
            | {"finite_law": fit.exponent_of([row["finite_law"] for row in rows])}
            | recorded
        )
    draws = joined([runs[drawn_at[g]] for g in gammas])
    return ScalingResult(
        pd.DataFrame(quantile_rows),
        pd.DataFrame(exponent_rows),
        replace(draws, n_reused=sum(run.n_reused for run in runs.values())),
        gammas[0] if len(gammas) == 1 else tuple(gammas),
        levels[0] if len(levels) == 1 else tuple(levels),
        _by_note(notes),
    )


def _models(dims: Any, model: Any, loss: str | Loss | None) -> list[tuple[int, Any]]:
    """Return each dimension with its model."""
    if dims is not None:
        dims = check_list("dims", dims, partial(check_count, most=MAX_DIMENSION))
    if isinstance(model, DataModel):
        if dims not in (None, [model.n_features]):
            raise ValueError(
                f"dims must be left out for a model with {model.n_features} features of its own. "
                "To vary them, give a function of the dimension as the model."
            )
        return [(model.n_features, model)]
    if not callable(model):
        model = check_choice("model", usual_model(loss) if model is None else model, MODELS)
    return [(d, model(d)) for d in dims or DIMS]


def _check_gamma(name: str, value: object) -> float:
    if (gamma := check_nonnegative(name, value)) < 1:
        raise ValueError(f"{name} must be at least 1, as all rows per labeled row; got {gamma:g}.")
    return gamma


def _by_note(notes: dict[int, list[str]]) -> tuple[str, ...]:
    """Give each note once, after the dimensions that it is about."""
    dims: defaultdict[str, list[str]] = defaultdict(list)
    for d, own in notes.items():
        for note in dict.fromkeys(own):
            dims[note].append(str(d))
    return tuple(f"d = {', '.join(ds)}: {note}" for note, ds in dims.items())


def _predict(
    task: tuple[tuple, ProfileCell], levels: list[float], seed: int, in_theorem: bool
) -> tuple[tuple, Prediction]:
    """Return a task's key, (γ, d, n, law), with that law's prediction."""
    key, cell = task
    if cell.intercept:
        return key, ValueError("The laws are for models without an intercept.")
    if not in_theorem or as_loss(cell.model.loss) not in (as_loss("squared"), as_loss("logistic")):
        return key, ValueError(
            "The laws are for the pool, the squared Euclidean cost, and the squared or logistic "
            "loss."
        )
    try:
        with threadpool_limits(1):  # As in a worker, so that the last bits are the same.
            law = law_of_model(cell.model, cell.n, key[0], LAWS[key[-1]], seed)
            return key, {level: float(law.ppf(level)) for level in levels}
    except ValueError as error:
        return key, error


def _quantile_row(
    n: int,
    values: dict[str, np.ndarray],
    laws: dict[str, Prediction],
    gamma: float,
    level: float,
    notes: list[str],
) -> dict[str, Any]:
    """Return one row of the table of quantiles, and add to ``notes`` what it lacks."""
    profile = values["profile"]
    quantile = estimate_quantile(profile, level)
    row = {
        "n": n,
        "n_rows": round(gamma * n),
        "confidence_level": level,
        "replications": len(profile),
        "n_infinite": int(np.isinf(profile).sum()),
        "n_unconverged": int(values["unconverged"].sum()),
    } | quantile.columns("quantile")
    row["quantile_lower"] = max(quantile.lower, 0.0)
    if row["n_infinite"]:
        left_out = "; the quantile is too, and is not fitted" if math.isinf(quantile.value) else ""
        notes.append(
            f"At n = {n:,}, {row['n_infinite']:,} of {len(profile):,} profiles are "
            f"infinite{left_out}."
        )
    elif math.isinf(quantile.upper):
        notes.append("There are too few replications to bound the quantile. Ask for more.")
    for name, answer in laws.items():
        row[name] = math.nan if isinstance(answer, ValueError) else answer[level]
        if isinstance(answer, ValueError):
            # A law that does not apply to the model leaves the measurement as good as before.
            notes.append(f"No {name}. {answer}")
    for name in LAWS:
        coverage = estimate_share(profile <= row[name]).columns(f"{name}_coverage")
        row |= dict.fromkeys(coverage, math.nan) if math.isnan(row[name]) else coverage
    return row
