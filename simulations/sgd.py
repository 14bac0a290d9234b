"""How fast stochastic gradient descent reaches the optimum, against the exact solver."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from rwp.fit import solve
from rwp.plotting.style import REFERENCE, Figure, new_figure, series
from rwp.stochastic.descent import SGD, Descent
from rwp.stochastic.smoothed import SmoothedProgram
from rwp.supports import pool_problem
from simulations.datasets import split
from simulations.framework import Run, Tables
from simulations.openml import fetched
from simulations.table1_text import SET_NAMES

RADII = {"banknote": 0.4, "magic": 0.5, "breast_cancer": 3.0}
LABELS = {
    "default": "Default",
    "paper_smoothing": r"Default, at the paper's $\varepsilon$",
    "no_memory": "Default, without memory",
    "paper": "The paper's form, best of three step sizes",
}
# Steps at which a run is scored, as shares of its last.
MARKS = (0.005, 0.015, 0.05, 0.15, 0.4, 1.0)


def _variants(n_rows: int) -> dict[str, list[SGD]]:
    """Return each variant's settings. Where there are several, the best in hindsight counts."""
    # The paper gives no step size. Its steps are cheap, so it gets more of them.
    paper = [SGD.paper(n_rows, n_steps=10_000, step_size=size) for size in (0.1, 0.01, 0.001)]
    return {
        "default": [SGD()],
        "paper_smoothing": [SGD(smoothing=paper[0].smoothing)],
        "no_memory": [SGD(memory=0)],
        "paper": paper,
    }


def _trace(descent: Descent, n_steps: int) -> Iterator[tuple[int, float, np.ndarray]]:
    """Yield the step, the CPU seconds and the answer at each mark. Scoring is not timed."""
    iterates, done, seconds = descent.iterates(), 0, 0.0
    for step in (round(share * n_steps) for share in MARKS):
        started = time.process_time()
        for _ in range(step - done):
            x = next(iterates)
        done, seconds = step, seconds + time.process_time() - started
        yield step, seconds, x


def _smoothed_optimum(smoothed: SmoothedProgram, start: np.ndarray) -> float:
    bounds = [(None, None)] * (len(start) - 1) + [(0, None)]
    options = {"ftol": 1e-10}
    return minimize(smoothed.exact, start, jac=True, bounds=bounds, options=options).fun


def race(name: str, rng: np.random.Generator, *, data_dir: Path | None) -> dict[str, float]:
    """Run every solver on one random split."""
    (X, y, _, _), radius = split(name, rng, data_dir=data_dir), RADII[name]
    solve(X, y, radius, loss="logistic")  # Compiles, if need be.
    started = time.process_time()
    optimum = solve(X, y, radius, loss="logistic").value
    outcome = {"exact_seconds": time.process_time() - started}
    problem = pool_problem(X, y, loss="logistic")
    optima: dict[float, float] = {}
    for variant, candidates in _variants(len(X)).items():
        traces = []
        for options in candidates:
            descent = Descent(problem.search, problem.design, radius, 0.0, options, rng)
            traces.append(list(_trace(descent, options.n_steps)))
        smoothed = descent.smoothed
        trace = traces[np.argmin([smoothed.exact(trace[-1][-1])[0] for trace in traces])]
        if smoothed.smoothing not in optima:
            optima[smoothed.smoothing] = _smoothed_optimum(smoothed, trace[-1][-1])
        for step, seconds, x in trace:
            outcome |= {
                f"{variant} {step} seconds": seconds,
                f"{variant} {step} smoothed": smoothed.exact(x)[0] / optima[smoothed.smoothing] - 1,
                f"{variant} {step} true": descent.evaluate(x)[0] / optimum - 1,
            }
    return outcome


def compute(run: Run) -> Tables:
    data_dir = run.data_dir or fetched(RADII, run.checkpoints.parent / "openml")
    draws = run.replicate("sgd", partial(race, data_dir=data_dir), RADII, run.pick(quick=1, full=5))
    rows, exact = [], []
    for name, values in draws:
        times = values["exact_seconds"]
        exact.append(
            {"set": name, "radius": RADII[name], "splits": len(times), "seconds": np.median(times)}
        )
        for key in (key.removesuffix(" seconds") for key in values if key.endswith(" seconds")):
            variant, step = key.split()
            row = {"set": name, "variant": variant, "step": int(step)}
            row |= {
                part: np.median(values[f"{key} {part}"]) for part in ("seconds", "smoothed", "true")
            }
            rows.append(
                row
                | {f"worst_{part}": values[f"{key} {part}"].max() for part in ("smoothed", "true")}
            )
    return {"progress": pd.DataFrame(rows), "exact": pd.DataFrame(exact)}


def draw(tables: Tables) -> dict[str, Figure]:
    progress = tables["progress"]
    figure, axes = new_figure(2, 3, size=(7.6, 5.2), sharex=True, sharey="row")
    for column, (name, radius, seconds) in enumerate(
        tables["exact"][["set", "radius", "seconds"]].to_numpy()
    ):
        for ax, part in zip(axes[column::3], ("smoothed", "true"), strict=True):
            for index, (variant, label) in enumerate(LABELS.items()):
                rows = progress[(progress["set"] == name) & (progress["variant"] == variant)]
                ax.loglog(rows["seconds"], rows[part], label=label, **series(index))
            ax.axvline(seconds, **REFERENCE, label="The exact solver finishes")
        axes[column].set_title(rf"{SET_NAMES[name]}, $\delta={radius:g}$")
    axes[0].set_ylabel("Relative excess over\nthe smoothed optimum")
    axes[3].set_ylabel("Relative excess over\nthe true optimum")
    axes[4].set_xlabel(f"CPU seconds (medians of {tables['exact']['splits'].min()} splits)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return {"sgd": figure}
