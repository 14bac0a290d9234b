"""Variants of the profile on the same samples, and the rates at which their quantiles fall."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

import rwp
from rwp.montecarlo.estimates import estimate_quantile
from rwp.montecarlo.exponents import fit_power_law
from rwp.plotting.style import Axes, plot_intervals
from simulations.framework import Run, Tables

LEVEL = 0.95
GAMMA = 2

Cell = tuple[int, int]
Variants = Mapping[str, Mapping[str, str]]


def draw_variants(cell: Cell, rng: np.random.Generator, variants: Variants) -> dict[str, float]:
    """Return R_n(β*) of one Gaussian sample with ‖β*‖ = 1, under each variant's options."""
    d, n = cell
    model = rwp.GaussianLinearModel(np.full(d, d**-0.5))
    X, y = model.sample(n, GAMMA * n, rng)
    return {
        name: rwp.wasserstein_profile(X, y, model.coef, **options).value
        for name, options in variants.items()
    }


def compare(run: Run, name: str, variants: Variants, cells: Sequence[Cell], count: int) -> Tables:
    """Return each variant's quantile for each (d, n), and its exponent in n for each d."""
    draws = dict(run.replicate(name, partial(draw_variants, variants=variants), cells, count))
    return rates(draws, variants, count)


def rates(
    draws: Mapping[Cell, Mapping[str, np.ndarray]], variants: Iterable[str], count: int
) -> Tables:
    """Return the quantiles and exponents of the named ``variants`` of the draws."""
    quantiles, exponents, cells = [], [], list(draws)
    for variant in variants:
        for (d, n), values in draws.items():
            quantile = estimate_quantile(values[variant], LEVEL).columns("quantile")
            quantiles.append({"variant": variant, "d": d, "n": n, "replications": count} | quantile)
        for d in sorted({d for d, _ in cells}):
            sizes = [n for dimension, n in cells if dimension == d]
            if len(sizes) > 1:
                fit = fit_power_law(sizes, [draws[d, n][variant] for n in sizes], LEVEL)
                exponents.append({"variant": variant, "d": d} | fit.exponent.columns("exponent"))
    return {"quantiles": pd.DataFrame(quantiles), "exponents": pd.DataFrame(exponents)}


def plot_estimates(ax: Axes, x: pd.Series, rows: pd.DataFrame, name: str, **look: object) -> None:
    """Plot the column ``name`` with its interval."""
    plot_intervals(ax, x, rows[name], rows[f"{name}_lower"], rows[f"{name}_upper"], **look)
