"""How δ*, the 95% quantile of R_n(β*), falls as the pool grows and the labels stay fixed."""

import math

import pandas as pd

from rwp.montecarlo.exponents import fit_power_law
from rwp.montecarlo.scaling import scaling_study
from rwp.plotting.scaling import plot_quantiles
from rwp.plotting.style import Figure, new_figure
from simulations.framework import Run, Tables

DIMS = (1, 2, 3, 5)


def compute(run: Run) -> Tables:
    n = run.pick(quick=100, full=400)
    gammas = run.pick(quick=(1, 4, 16), full=(1, 2, 4, 8, 16, 32, 64))
    count = run.pick(quick=200, full=1000)
    results = [
        scaling_study(DIMS, [n], gamma=gamma, replications=count, **run.options(f"pool{gamma}"))
        for gamma in gammas
    ]
    quantiles = pd.concat(result.quantiles.assign(gamma=result.gamma) for result in results)
    exponents = []
    for index, d in enumerate(DIMS):
        samples = [result.draws.values[index]["profile"] for result in results]
        fit = fit_power_law(gammas, samples, results[0].confidence_level)
        exponents.append(
            {"d": d}
            | fit.exponent.columns("exponent")
            # The limit is free of γ for d = 1, no power of it for d = 2, and a power beyond.
            | {"theorem": {1: 0.0, 2: math.nan}.get(d, 1 / (d + 1))}
            | {"finite_law": fit.exponent_of(quantiles.loc[quantiles["d"] == d, "finite_law"])}
        )
    return {"quantiles": quantiles, "exponents": pd.DataFrame(exponents)}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, (ax,) = new_figure(size=(6.0, 3.5))
    plot_quantiles(tables["quantiles"], ax, along="gamma")
    ax.set_xlabel(rf"Rows per labeled row $\gamma=N/n$, at $n={tables['quantiles']['n'][0]}$")
    ax.set_ylabel(rf"$\delta^*$, the {ax.get_ylabel()}")
    # The curves fill the axes, so the legend goes beside them.
    if legend := ax.get_legend():
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((1, 1))
    return {"pool_size": figure}
