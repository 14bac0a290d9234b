"""How fast the 95% quantile of R_n(β*) falls with n, on the Gaussian model."""

from collections.abc import Callable

import pandas as pd

from rwp.models.base import DataModel
from rwp.montecarlo.exponents import fit_power_law
from rwp.montecarlo.scaling import ScalingResult, gaussian_model, scaling_study
from rwp.plotting.scaling import plot_exponents, plot_law_coverage, plot_quantiles
from rwp.plotting.style import Figure, new_figure, plot_intervals, series
from simulations.framework import Run, Tables

GAMMA = 2.0
# A second fit leaves out the sizes below this, to show how much of an exponent is due to them.
LARGE = 1600

# For each dimension, the replications at each size.
Design = dict[int, dict[int, int]]

_SMALL = {100: 4000, 400: 4000, 1600: 1000, 6400: 1000}
FULL: Design = {
    1: _SMALL | {25_600: 200, 100_000: 200},
    2: _SMALL | {25_600: 200, 100_000: 200},
    3: _SMALL | {25_600: 200, 100_000: 200},
    5: _SMALL | {25_600: 200},
    8: _SMALL | {25_600: 200},
}
QUICK: Design = {d: {100: 200, 400: 200} for d in FULL}


def measure_rates(run: Run, name: str, design: Design, model: Callable[[int], DataModel]) -> Tables:
    """Run a scaling study in which each dimension has its own sizes."""
    results = [
        scaling_study(
            [d],
            counts,
            replications=[*counts.values()],
            gamma=GAMMA,
            model=model,
            **run.options(name),
        )
        for d, counts in design.items()
    ]
    exponents = [result.exponents.assign(**_fit_large_sizes(result)) for result in results]
    return {
        "quantiles": pd.concat(result.quantiles for result in results),
        "exponents": pd.concat(exponents),
    }


def _fit_large_sizes(result: ScalingResult) -> dict[str, float]:
    samples = {cell.n: values["profile"] for cell, values in result.draws if cell.n >= LARGE}
    fit = fit_power_law([*samples], [*samples.values()], result.confidence_level)
    return fit.exponent.columns("large_exponent")


def draw_rates(tables: Tables, symbol: str = "d", up_to: int = 10) -> Figure:
    """Draw the quantiles against n, beside the exponents against the dimension."""
    figure, (left, right) = new_figure(1, 2, size=(7.2, 3.6))
    plot_quantiles(tables["quantiles"], left, symbol=symbol)
    plot_exponents(tables["exponents"], right, symbol=symbol, up_to=up_to)
    rows = tables["exponents"]
    if rows["large_exponent"].notna().any():
        fits = (rows[f"large_exponent{end}"] for end in ("", "_lower", "_upper"))
        label = f"The same, for $n$ ≥ {LARGE:,}"
        plot_intervals(right, rows["d"] + 0.025 * up_to, *fits, label=label, **series(2))
        right.legend()
    return figure


def compute(run: Run) -> Tables:
    return measure_rates(run, "scaling", run.pick(quick=QUICK, full=FULL), gaussian_model)


def draw(tables: Tables) -> dict[str, Figure]:
    coverage, axes = new_figure(1, 2, sharey=True)
    for ax, law in zip(axes, ("finite_law", "limit_law"), strict=True):
        plot_law_coverage(tables["quantiles"], law, ax)
    axes[1].set_ylabel("")
    axes[1].legend().remove()
    return {"scaling": draw_rates(tables), "scaling_law_coverage": coverage}
