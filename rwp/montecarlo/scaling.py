"""Measure the rate at which the profile's quantile falls with n, beside the laws' predictions."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from rwp._checks import check_count, check_fraction, check_nonnegative
from rwp.models.base import DataModel, check_model
from rwp.models.equation import check_equation
from rwp.models.synthetic import GaussianLinearModel
from rwp.montecarlo.estimates import estimate_quantile, estimate_share
from rwp.montecarlo.exponents import fit_power_law
from rwp.montecarlo.profiles import InterceptCell, ProfileCell, simulate_profiles
from rwp.montecarlo.runner import Draws, check_workers, resume_hint
from rwp.montecarlo.workers import map_locally
from rwp.radius.laws.distribution import law_of_model, profile_rate

MAX_DIMENSION = 200
MAX_ENTRIES = 100_000_000
MAX_TOTAL_ENTRIES = 20_000_000_000
LAWS = {"finite_law": True, "limit_law": False}
_INTERCEPT_NOTE = "The model has an intercept, which is refitted in each sample and not tested."


@dataclass(frozen=True, eq=False)
class ScalingResult:
    """The outcome of `scaling_study`. Columns ``*_lower`` and ``*_upper`` are 95% intervals.

    Attributes
    ----------
    quantiles : DataFrame
        One row for each ``d`` and ``n``: ``n_rows``, ``confidence_level``, ``replications``,
        ``n_infinite``, ``n_unconverged``, the simulated ``quantile``, the predictions
        ``finite_law`` and ``limit_law``, and the share of draws at or below each prediction,
        ``finite_law_coverage`` and ``limit_law_coverage``.
    exponents : DataFrame
        One row for each ``d``: the fitted ``exponent``, the ``theorem``'s, and the
        ``finite_law``'s over the same sizes.
    draws : Draws
        The simulated profiles, in the order of the rows of ``quantiles``.
    gamma, confidence_level : float
    notes : tuple of str
        Why anything in the tables is missing or infinite.
    """

    quantiles: pd.DataFrame
    exponents: pd.DataFrame
    draws: Draws
    gamma: float
    confidence_level: float
    notes: tuple[str, ...]

    def summary(self) -> str:
        """Return the exponents as a table."""
        lines = [
            f"Exponent a in: {100 * self.confidence_level:g}% quantile of R_n ∝ n^(-a), "
            f"with γ = {self.gamma:g}",
            f"{'d':>3}  {'fitted':>6}  {'95% interval':>16}  {'theorem':>7}  finite-sample law",
        ]
        for row in self.exponents.itertuples():
            interval = f"[{_number(row.exponent_lower)}, {_number(row.exponent_upper)}]"
            lines.append(
                f"{row.d:>3}  {_number(row.exponent):>6}  {interval:>16}  "
                f"{_number(row.theorem):>7}  {_number(row.finite_law):>17}"
            )
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def unit_coef(d: int) -> np.ndarray:
    """Return d equal coefficients of norm 1."""
    return np.full(d, 1 / math.sqrt(d))


def gaussian_model(d: int) -> DataModel:
    """Return the model with standard normal features and noise, and ‖β*‖ = 1."""
    return GaussianLinearModel(unit_coef(d))


def scaling_study(
    dims: Iterable[int] = (1, 2, 3, 5),
    sizes: Iterable[int] = (100, 400, 1600),
    *,
    gamma: float = 2.0,
    replications: int | Sequence[int] = 500,
    confidence_level: float = 0.95,
    model: Callable[[int], DataModel] = gaussian_model,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | Path | None = None,
    progress: bool = False,
) -> ScalingResult:
    """Simulate R_n(β*) for each dimension and size, and fit the exponent of its quantile.

    Theorem 6.1 gives the exponent min(1, 1/2 + 3/(2d + 2)) as n grows.

    Parameters
    ----------
    dims : iterable of int
    sizes : iterable of int
        Numbers of labeled rows; an exponent needs two or more.
    gamma : float
        All rows per labeled row, N/n; at least 1.
    replications : int or sequence of int
        How many samples for every size, or for each.
    confidence_level : float
        The level of the quantile, 1 − α.
    model : callable
        ``model(d)`` returns the data model for an entry of ``dims``. By default it has standard
        normal features and noise, and ‖β*‖ = 1. If the model has an intercept, that is refitted
        in each sample. A model whose ``coef`` plainly fails its own equation is refused.
    seed, n_jobs, scheduler, checkpoint, progress
        As in `run_replications`. A checkpoint is refused if ``seed`` or ``gamma`` differ.

    Returns
    -------
    ScalingResult

    Examples
    --------
    >>> result = scaling_study([1], [50, 200], replications=100)
    >>> result.exponents[["d", "theorem"]]
       d  theorem
    0  1      1.0
    """
    dims = _check_distinct("dims", dims, MAX_DIMENSION)
    sizes = _check_distinct("sizes", sizes, MAX_ENTRIES)
    level = check_fraction("confidence_level", confidence_level)
    if (gamma := check_nonnegative("gamma", gamma)) < 1:
        raise ValueError(f"gamma is all rows per labeled row, so at least 1; got {gamma:g}.")
    if np.shape(replications) not in ((), (len(sizes),)):
        raise ValueError(
            f"replications must be one number, or one for each of the {len(sizes)} sizes."
        )
    if not callable(model):
        raise ValueError("model must be a function of the dimension, such as `lambda d: model`.")
    models = [check_model(model(d)) for d in dims]
    if gamma * max(sizes) * max(each.n_features for each in models) > MAX_ENTRIES:
        raise ValueError(
            f"The largest sample would hold more than {MAX_ENTRIES:,} numbers. "
            "Lower sizes, gamma or dims."
        )
    total_rows = gamma * float(np.sum(np.asarray(replications, dtype=float) * sizes))
    if total_rows * sum(each.n_features for each in models) > MAX_TOTAL_ENTRIES:
        raise ValueError(
            f"The study would draw more than {MAX_TOTAL_ENTRIES:,} numbers, a run of many hours. "
            f"Check the sizes (the largest is {max(sizes):,}), or lower the replications."
        )
    largest = max(sizes), round(gamma * max(sizes))
    kinds = [InterceptCell if check_equation(each, *largest) else ProfileCell for each in models]
    draws = simulate_profiles(
        [kind(each, n) for kind, each in zip(kinds, models, strict=True) for n in sizes],
        gamma,
        np.broadcast_to(replications, len(sizes)).tolist() * len(dims),
        seed=seed,
        n_jobs=n_jobs,
        scheduler=scheduler,
        checkpoint=checkpoint,
        progress=progress,
    )
    tasks = [(index, cell, name) for name in LAWS for index, cell in enumerate(draws.cells)]
    evaluate = partial(_law_quantile, gamma=gamma, level=level, seed=seed)
    finished = map_locally(evaluate, tasks, check_workers(n_jobs, scheduler))
    with resume_hint(checkpoint):
        laws = dict(tqdm(finished, "laws", len(tasks), leave=False, disable=not progress))
    quantile_rows, exponent_rows = [], []
    dims_of_note: defaultdict[str, list[int]] = defaultdict(list)
    for index, (d, each) in enumerate(zip(dims, models, strict=True)):
        notes = [_INTERCEPT_NOTE] * (kinds[index] is InterceptCell)
        cells = range(index * len(sizes), (index + 1) * len(sizes))
        outcomes = [draws.values[k] for k in cells]
        rows = [
            {"d": d}
            | _quantile_row(n, values, {name: laws[k, name] for name in LAWS}, gamma, level, notes)
            for n, values, k in zip(sizes, outcomes, cells, strict=True)
        ]
        fit = fit_power_law(sizes, [values["profile"] for values in outcomes], level)
        if math.isnan(fit.exponent.value):
            notes.append("An exponent needs two sizes with a finite quantile. Add larger sizes.")
        quantile_rows += rows
        exponent_rows.append(
            {"d": d}
            | fit.exponent.columns("exponent")
            | {"theorem": profile_rate(each.intrinsic_dimension)}
            | {"finite_law": fit.exponent_of([row["finite_law"] for row in rows])}
        )
        for note in dict.fromkeys(notes):
            dims_of_note[note].append(d)
    return ScalingResult(
        pd.DataFrame(quantile_rows),
        pd.DataFrame(exponent_rows),
        draws,
        gamma,
        level,
        tuple(f"d = {', '.join(map(str, ds))}: {note}" for note, ds in dims_of_note.items()),
    )


def _law_quantile(
    task: tuple[int, ProfileCell, str], gamma: float, level: float, seed: int
) -> tuple[tuple[int, str], float | ValueError]:
    """Return a cell's number and a law's name, with its quantile or the reason that it has none."""
    index, cell, name = task
    if cell.intercept:
        return (index, name), ValueError("The laws are for models without an intercept.")
    try:
        with threadpool_limits(1):  # As in a worker, so that the last bits are the same.
            law = law_of_model(cell.model, cell.n, gamma, LAWS[name], seed)
            return (index, name), float(law.ppf(level))
    except ValueError as error:
        return (index, name), error


def _quantile_row(
    n: int,
    values: dict[str, np.ndarray],
    laws: dict[str, float | ValueError],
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
        row[name] = math.nan if isinstance(answer, ValueError) else answer
        if isinstance(answer, ValueError):
            # A law that does not apply to the model leaves the measurement as good as before.
            notes.append(f"No {name}. {answer}")
    for name in LAWS:
        coverage = estimate_share(profile <= row[name]).columns(f"{name}_coverage")
        row |= dict.fromkeys(coverage, math.nan) if math.isnan(row[name]) else coverage
    return row


def _check_distinct(name: str, values: Iterable[int], most: int) -> list[int]:
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise ValueError(f"{name} must be a list of positive integers; got {values!r}.")
    counts = [check_count(f"Each of {name}", value, most=most) for value in values]
    if not counts or len(set(counts)) < len(counts):
        raise ValueError(f"{name} must list one or more values, each once; got {counts}.")
    return counts


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"
