"""The whole law of the scaled profile, against the finite-sample law and the limit."""

import numpy as np
import pandas as pd
from scipy import stats

import rwp
from rwp.montecarlo.estimates import estimate_quantile
from rwp.montecarlo.populations import gaussian_model
from rwp.montecarlo.profiles import ProfileCell, simulate_profiles
from rwp.montecarlo.scaling import LAWS
from rwp.plotting.shape import plot_qq
from rwp.plotting.style import Figure, new_figure
from simulations import scaling
from simulations.framework import Run, Tables

DIMS = (1, 2, 3, 5)
LEVELS = np.r_[0.01, np.linspace(0.025, 0.975, 39), 0.99]


def compute(run: Run) -> Tables:
    design = run.pick(quick=scaling.QUICK, full=scaling.FULL)
    grid = [(d, n) for n in run.pick(quick=(100, 400), full=(400, 6400)) for d in DIMS]
    # These are cells of the scaling study, so its checkpoint already holds them.
    draws = simulate_profiles(
        [ProfileCell(gaussian_model(d), n) for d, n in grid],
        scaling.GAMMA,
        [design[d][n] for d, n in grid],
        **run.options("scaling"),
    )
    curves, distances = [], []
    for cell, values in draws:
        d, profile = cell.model.n_features, values["profile"]
        scale = cell.n ** rwp.profile_rate(d)
        laws = {
            name: rwp.limit_law(cell.model, cell.n, scaling.GAMMA, finite=finite, rng=run.seed)
            for name, finite in LAWS.items()
        }
        curves += [
            {"d": d, "n": cell.n, "level": level}
            | estimate_quantile(scale * profile, level).columns("quantile")
            | {name: scale * float(law.ppf(level)) for name, law in laws.items()}
            for level in LEVELS
        ]
        distances.append(
            {"d": d, "n": cell.n, "replications": len(profile)}
            | {name: stats.kstest(profile, law.cdf).statistic for name, law in laws.items()}
            | {"critical_value": stats.kstwo.ppf(0.95, len(profile))}
        )
    return {"scaled_quantiles": pd.DataFrame(curves), "distances": pd.DataFrame(distances)}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, axes = new_figure(2, len(DIMS), size=(7.2, 4.5), sharex="col")
    panels = tables["scaled_quantiles"].groupby(["n", "d"])
    for ax, ((n, d), rows) in zip(axes, panels, strict=True):
        plot_qq(rows, ax)
        rate = rwp.profile_rate(int(d))
        power = "" if rate == 1 else f"^{{{rate:g}}}"
        ax.set(title=f"$d={d}$, $n=${n:,}", xlabel=rf"$n{power}\,R_n$, by the law", ylabel="")
        if ax not in axes[len(DIMS) :]:
            ax.set_xlabel("")
    for ax in axes[:: len(DIMS)]:
        ax.set_ylabel("Simulated")
    key = "Bands are 95% intervals. Markers are the 90%, 95% and 99% quantiles."
    key += " For $d=2$ the laws coincide."
    entries = axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=3, title=key, title_fontsize=8)
    return {"shape": figure}
