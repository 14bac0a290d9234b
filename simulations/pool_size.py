"""How δ*, the 95% quantile of R_n(β*), falls as the pool grows and the labels stay fixed."""

import math

import pandas as pd
from matplotlib.lines import Line2D

from rwp.montecarlo.exponents import fit_power_law
from rwp.montecarlo.scaling import scaling_study
from rwp.plotting.scaling import plot_quantiles
from rwp.plotting.style import GREY, Figure, new_figure, series
from simulations.framework import Run, Tables

DIMS = (1, 2, 3, 5)


def supervised_floor(run: Run, n: int, count: int) -> pd.DataFrame:
    """Return the quantiles when rows may move anywhere, which no pool can go below."""
    options = run.options("pool_floor")
    return scaling_study(DIMS, n, support="free", replications=count, **options).quantiles


def compute(run: Run) -> Tables:
    n = run.pick(quick=100, full=400)
    gammas = run.pick(quick=(1, 4, 16), full=(1, 2, 4, 8, 16, 32, 64))
    count = run.pick(quick=200, full=1000)
    result = scaling_study(DIMS, n, gamma=gammas, replications=count, **run.options("pool_size"))
    quantiles, exponents = result.quantiles, []
    for index, d in enumerate(DIMS):
        samples = [values["profile"] for values in result.draws.values[index :: len(DIMS)]]
        fit = fit_power_law(gammas, samples, result.confidence_level)
        exponents.append(
            {"d": d}
            | fit.exponent.columns("exponent")
            # The limit is free of γ for d = 1, no power of it for d = 2, and a power beyond.
            | {"theorem": {1: 0.0, 2: math.nan}.get(d, 1 / (d + 1))}
            | {"finite_law": fit.exponent_of(quantiles.loc[quantiles["d"] == d, "finite_law"])}
        )
    floor = supervised_floor(run, n, count)
    return {"quantiles": quantiles, "exponents": pd.DataFrame(exponents), "floor": floor}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, (ax,) = new_figure(size=(6.0, 3.5))
    plot_quantiles(tables["quantiles"], ax, along="gamma")
    ax.set_xlabel(rf"Rows per labeled row $\gamma=N/n$, at $n={tables['quantiles']['n'][0]}$")
    ax.set_ylabel(rf"$\delta^*$, the {ax.get_ylabel()}")
    dotted = {"linestyle": ":", "linewidth": 1.4}
    for index, floor in enumerate(tables["floor"]["quantile"]):
        ax.axhline(floor, color=series(index)["color"], **dotted)
    floor = Line2D([], [], color=GREY, label="Supervised floor:\nmoves anywhere", **dotted)
    # The curves fill the axes, so the legend goes beside them.
    handles = [*ax.get_legend().legend_handles, floor]
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1))
    return {"pool_size": figure}
