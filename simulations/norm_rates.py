"""The pool's radius under the costs ‖·‖_q² for q = 1, 2, ∞: the paper conjectures one rate."""

import rwp
from rwp.plotting.scaling import SIZE_LABEL
from rwp.plotting.style import REFERENCE, Figure, log_x_ticks, new_figure, series
from simulations.framework import Run, Tables
from simulations.variants import compare, plot_estimates

NORMS = {"sqcityblock": "$q=1$", "sqeuclidean": "$q=2$", "sqchebyshev": r"$q=\infty$"}
DIMS = (2, 3, 5)


def compute(run: Run) -> Tables:
    sizes = run.pick(quick=(100, 400), full=(100, 400, 1600))
    variants = {cost: {"cost": cost} for cost in NORMS}
    cells = [(d, n) for d in DIMS for n in sizes]
    tables = compare(run, "norm_rates", variants, cells, run.pick(quick=100, full=700))
    tables["exponents"]["theorem"] = tables["exponents"]["d"].map(rwp.profile_rate)
    return tables


def draw(tables: Tables) -> dict[str, Figure]:
    figure, axes = new_figure(1, len(DIMS), sharey=True)
    exponents = tables["exponents"].set_index(["d", "variant"])
    for ax, d in zip(axes, DIMS, strict=True):
        table = tables["quantiles"].query(f"d == {d}")
        for index, (cost, label) in enumerate(NORMS.items()):
            rows, fit = table[table["variant"] == cost], exponents.loc[d, cost]
            look = series(index) | {"linestyle": "-", "label": f"{label}: ${-fit['exponent']:.2f}$"}
            plot_estimates(ax, rows["n"], rows, "quantile", **look)
        n, rate = rows["n"], fit["theorem"]
        guide = 0.6 * rows["quantile"].iloc[0] * (n / n.iloc[0]) ** -rate
        ax.plot(n, guide, label=f"Theorem: ${-rate:.3g}$", **REFERENCE)
        log_x_ticks(ax, list(n))
        ax.set(yscale="log", title=f"$d={d}$", xlabel=SIZE_LABEL)
        ax.legend(title="Slope", title_fontsize=8, loc="upper right" if d < 3 else "lower left")
    axes[0].set_ylim(bottom=tables["quantiles"]["quantile"].min() / 10)  # Room for legends.
    axes[0].set_ylabel(r"$\delta^*$, the 95% quantile of $R_n(\beta^*)$")
    return {"norm_rates": figure}
