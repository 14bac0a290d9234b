"""Rates on a closed curve, a surface and a 3-manifold in R¹⁰."""

import rwp
from rwp.montecarlo.populations import AMBIENT
from rwp.plotting.style import GREY, Figure
from simulations.framework import Run, Tables
from simulations.scaling import draw_rates, measure_rates

FULL = {100: 1000, 400: 1000, 1600: 1000, 6400: 400}
QUICK = {100: 100, 400: 100}


def compute(run: Run) -> Tables:
    design = dict.fromkeys((1, 2, 3), run.pick(quick=QUICK, full=FULL))
    return measure_rates(run, "intrinsic_dimension", design, "manifold")


def draw(tables: Tables) -> dict[str, Figure]:
    figure = draw_rates(tables, symbol=r"\bar d", up_to=4)
    ax = figure.axes[-1]
    label = f"Theorem 6.1 at $d={AMBIENT}$"
    ax.axhline(rwp.profile_rate(AMBIENT), color=GREY, linewidth=0.9, linestyle=":", label=label)
    ax.set_xlabel(rf"Intrinsic dimension $\bar d$, in $\mathbb{{R}}^{{{AMBIENT}}}$")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 0.03), labelspacing=0.15)
    return {"intrinsic_dimension": figure}
