"""Rates for logistic regression, which Theorem 6.1 does not cover."""

from rwp.plotting.style import Figure
from simulations.framework import Run, Tables
from simulations.scaling import draw_rates, measure_rates

FULL = {100: 1000, 400: 1000, 1600: 1000, 6400: 400}
QUICK = {100: 200, 400: 200}


def compute(run: Run) -> Tables:
    design = dict.fromkeys((1, 2, 3, 5), run.pick(quick=QUICK, full=FULL))
    return measure_rates(run, "logistic", design, "logistic")


def draw(tables: Tables) -> dict[str, Figure]:
    return {"logistic": draw_rates(tables, up_to=6)}
