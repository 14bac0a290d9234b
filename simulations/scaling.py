"""How fast the 95% quantile of R_n(β*) falls with n, on the Gaussian model."""

import pandas as pd

from rwp.montecarlo.exponents import fit_power_law
from rwp.montecarlo.scaling import ScalingResult, scaling_study
from rwp.plotting.scaling import plot_exponents, plot_law_coverage, plot_law_ratio, plot_quantiles
from rwp.plotting.style import Figure, new_figure, next_color, plot_intervals, without_colors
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


def measure_rates(run: Run, name: str, design: Design, model: str) -> Tables:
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
    """Draw the quantiles, their ratios to the two laws', and the exponents."""
    figure, (first, finite, limit, last) = new_figure(2, 2, size=(7.2, 6.4))
    plot_quantiles(tables["quantiles"], first, symbol=symbol)
    limit.sharey(finite)
    for ax, law in (finite, "finite_law"), (limit, "limit_law"):
        plot_law_ratio(tables["quantiles"], law, ax, symbol=symbol).legend().remove()
    without_colors(last)
    rows = tables["exponents"]
    plot_exponents(rows, last, symbol=symbol, up_to=up_to)
    if rows["large_exponent"].notna().any():
        fits = (rows[f"large_exponent{end}"] for end in ("", "_lower", "_upper"))
        look = {"label": f"Fitted on $n$ ≥ {LARGE:,}", "color": next_color(last), "marker": "^"}
        plot_intervals(last, rows["d"] + 0.035 * up_to, *fits, **look)
        last.legend()
    return figure


def compute(run: Run) -> Tables:
    return measure_rates(run, "scaling", run.pick(quick=QUICK, full=FULL), "gaussian")


def draw(tables: Tables) -> dict[str, Figure]:
    coverage, axes = new_figure(1, 2, sharey=True)
    for ax, law in zip(axes, ("finite_law", "limit_law"), strict=True):
        plot_law_coverage(tables["quantiles"], law, ax)
    axes[1].set_ylabel("")
    axes[1].legend().remove()
    return {"scaling": draw_rates(tables), "scaling_law_coverage": coverage}
