"""The supervised radius beside the pool's, for two losses, and its bootstrap's coverage."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.special import expit

import rwp
from rwp.montecarlo.estimates import estimate_share
from rwp.plotting.scaling import SIZE_LABEL
from rwp.plotting.style import GREY, Figure, log_x_ticks, new_figure, series
from simulations.framework import Run, Tables
from simulations.variants import LEVEL, compare, plot_estimates, rates

VARIANTS = {"pool": {"support": "pool"}, "free": {"support": "free"}}
LOOKS = {
    "pool": {"label": "Moves onto the pool", "linestyle": "-"},
    "free": {"label": "Moves anywhere (supervised)", "linestyle": "--", "markerfacecolor": "white"},
}
DIMS, FIXED_SIZE = (1, 2, 3, 5), 400
SIZES = {"quick": (100, 400), "full": (100, 200, 400, 800, 1600)}
MODELS = {
    "Gaussian, d=3": rwp.GaussianLinearModel([3**-0.5] * 3),
    "Gaussian, d=10": rwp.GaussianLinearModel([10**-0.5] * 10),
    "no signal, d=3": rwp.GaussianLinearModel([0.0] * 3),
    "heteroscedastic, d=3": rwp.HeteroscedasticLinearModel([3**-0.5] * 3),
    "heavy tails, d=3": rwp.HeavyTailedLinearModel([3**-0.5] * 3),
}


def covers(cell: tuple[str, int], rng: np.random.Generator) -> dict[str, float]:
    model, n = MODELS[cell[0]], cell[1]
    X, y = model.sample(n, n, rng)
    profile = rwp.wasserstein_profile(X, y, model.coef, intercept="free", support="free")
    selection = rwp.select_radius(
        X, y, support="free", confidence_level=LEVEL, n_resamples=99, rng=rng
    )
    return {"covered": profile.value <= selection.radius}


def covers_gradient(cell: tuple[str, int], rng: np.random.Generator) -> dict[str, float]:
    """Return whether the penalty at δ* outweighs the true model's gradient, with 10 features."""
    (loss, n), coef = cell, np.full(10, 10**-0.5)
    model = rwp.LogisticModel(coef) if loss == "logistic" else rwp.GaussianLinearModel(coef)
    X, y = model.sample(n, n, rng)
    if loss == "logistic":
        cost, needed = "euclidean", np.linalg.norm((y - expit(X @ coef)) @ X / n)
    else:
        e = y - X @ coef
        cost, needed = "sqchebyshev", np.abs(e @ X / n).max() ** 2 / np.mean(e**2)
    options = {"fit_intercept": False, "confidence_level": LEVEL, "n_resamples": 99, "rng": rng}
    selection = rwp.select_radius(X, y, loss=loss, cost=cost, support="free", **options)
    return {"covered": needed <= selection.radius}


def logistic_score(cell: tuple[int, int], rng: np.random.Generator) -> dict[str, float]:
    """Return the true logistic model's score, and the floor that it sets on the supervised profile.

    A move of length t changes a row's h = x·(y − p) by at most t·(1 + ‖x‖·‖β*‖/4), and the moves
    must cancel the mean of h.
    """
    d, n = cell
    model = rwp.LogisticModel(np.full(d, d**-0.5))
    X, y = model.sample(n, n, rng)
    score = float(np.linalg.norm((y - expit(X @ model.coef)) @ X / n))
    return {"score": score, "floor": score / (1 + np.linalg.norm(X, axis=1).max() / 4)}


def logistic_rates(run: Run) -> Tables:
    """Return the radius for the logistic loss with the unsquared cost, the paper's own case."""
    cells, count = product(DIMS, run.pick(**SIZES)), run.pick(quick=100, full=4000)
    draws = dict(run.replicate("logistic_score", logistic_score, cells, count))
    tables = rates(draws, ("score", "floor"), count)
    return {f"logistic_{name}": table for name, table in tables.items()}


def compute(run: Run) -> Tables:
    sizes = run.pick(**SIZES)
    cells = [(d, n) for d in DIMS for n in sizes] + [(8, FIXED_SIZE), (12, FIXED_SIZE)]
    count = run.pick(quick=100, full=1000)
    trials = [
        ("supervised_coverage", covers, MODELS),
        ("gradient_coverage", covers_gradient, ("logistic", "squared")),
    ]
    coverage = [
        {"study": study, "model": name, "n": n, "replications": count}
        | estimate_share(values["covered"]).columns("coverage")
        for study, function, names in trials
        for (name, n), values in run.replicate(study, function, product(names, (40, 150)), count)
    ]
    tables = compare(run, "supervised_radius", VARIANTS, cells, count)
    return tables | {"coverage": pd.DataFrame(coverage)} | logistic_rates(run)


def draw(tables: Tables) -> dict[str, Figure]:
    figure, (by_size, by_dimension) = new_figure(1, 2, size=(7.2, 3.6))
    quantiles = tables["quantiles"]
    for variant, look in LOOKS.items():
        own = quantiles[quantiles["variant"] == variant]
        for index, d in enumerate(DIMS):
            rows = own[own["d"] == d]
            scaled = rows.filter(like="quantile").mul(rows["n"], axis=0)
            plot_estimates(by_size, rows["n"], scaled, "quantile", **series(index), **look)
            if variant == "pool":
                end = rows["n"].iloc[-1], scaled["quantile"].iloc[-1]
                place = {"textcoords": "offset points", "va": "center"}
                by_size.annotate(f"$d={d}$", end, (6, 0), color=series(index)["color"], **place)
        rows = own[own["n"] == FIXED_SIZE]
        plot_estimates(by_dimension, rows["d"], rows, "quantile", color=GREY, marker="o", **look)
    log_x_ticks(by_size, sorted(set(quantiles["n"])))
    by_size.set(yscale="log", xlabel=SIZE_LABEL, ylabel=r"$n\,\delta^*$")
    by_size.set(title="A flat line is the rate $1/n$", xlim=(None, 1.7 * quantiles["n"].max()))
    by_size.set_yticks([2, 5, 10, 20, 50], ["2", "5", "10", "20", "50"])
    by_size.tick_params(which="minor", labelleft=False)
    by_dimension.set(yscale="log", xlabel="Dimension $d$", ylabel=r"$\delta^*$")
    by_dimension.set(title=f"At $n={FIXED_SIZE}$", xticks=sorted(set(quantiles["d"])))
    handles = [Line2D([], [], color=GREY, marker="o", **look) for look in LOOKS.values()]
    figure.legend(handles=handles, loc="outside lower center", ncols=2, handlelength=3)
    return {"supervised_radius": figure}
