"""A user's own equations: the size of the test, the coverage of δ*, and the rate for a mean."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

import rwp
from rwp.montecarlo.estimates import estimate_quantile, estimate_share
from rwp.montecarlo.exponents import fit_power_law
from rwp.plotting.style import Figure, log_x_ticks, new_figure, plot_intervals, series
from simulations.framework import Run, Tables

N_LABELED, N_ROWS, N_RESAMPLES, LEVEL = 100, 400, 99, 0.95
DIMS, SIZES = (1, 2, 3, 5), (50, 100, 200, 400)


def mean(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return X - theta


def upper_quartile(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return (X[:, 0] <= theta[0]) - 0.75


def instruments(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return X[:, 1:] * (y - theta[0] * X[:, 0])[:, None]


CASES = {
    "Mean, d = 2": (mean, [0.0, 0.0]),
    "Upper quartile": (upper_quartile, [ndtri(0.75)]),
    "Three instruments": (instruments, [1.0]),
}


def _sample(d: int, n: int, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    return rng.normal(size=(n_rows, d)), np.where(np.arange(n_rows) < n, 0.0, np.nan)


def replicate_test(name: str, rng: np.random.Generator) -> dict[str, float]:
    equation, theta = CASES[name]
    X, y = _sample(4 if equation is instruments else len(theta), N_LABELED, N_ROWS, rng)
    if equation is instruments:
        confounder = X[:, 0].copy()
        X[:, 0] += 0.5 * X[:, 1:].sum(axis=1)
        y += X[:, 0] + confounder + rng.normal(size=N_ROWS)
    options = {"equation": equation, "n_resamples": N_RESAMPLES, "rng": rng}
    test = rwp.profile_test(X, y, theta, **options)
    radius = rwp.select_radius(X, y, start=np.zeros(len(theta)), **options).radius
    return {"pvalue": test.pvalue, "profile": test.statistic, "radius": radius}


def replicate_mean(cell: tuple[int, int], rng: np.random.Generator) -> dict[str, float]:
    d, n = cell
    X, y = _sample(d, n, 2 * n, rng)
    return {"profile": rwp.wasserstein_profile(X, y, np.zeros(d), equation=mean, tol=1e-4).value}


def compute(run: Run) -> Tables:
    count, sizes = run.pick(quick=10, full=300), []
    draws = run.replicate("equation_tests", replicate_test, CASES, count)
    for name, values in zip(CASES, draws.values, strict=True):
        truth = estimate_quantile(values["profile"], LEVEL).value
        sizes.append(
            {"equation": name, "replications": count}
            | estimate_share(values["pvalue"] <= 0.05).columns("size")
            | estimate_share(values["profile"] <= values["radius"]).columns("coverage")
            | {"radius_over_quantile": np.median(values["radius"]) / truth}
        )
    count, cells = run.pick(quick=40, full=400), [(d, n) for d in DIMS for n in SIZES]
    draws = run.replicate("equation_rates", replicate_mean, cells, count)
    profiles = {cell: values["profile"] for cell, values in zip(cells, draws.values, strict=True)}
    quantiles = [
        {"d": d, "n": n, "replications": count}
        | estimate_quantile(values, LEVEL).columns("quantile")
        for (d, n), values in profiles.items()
    ]
    exponents = []
    for d in DIMS:
        law = fit_power_law(SIZES, [profiles[d, n] for n in SIZES], LEVEL)
        exponents.append(
            {"d": d, **law.exponent.columns("exponent"), "theory": rwp.profile_rate(d)}
        )
    tables = {"size": sizes, "quantiles": quantiles, "exponents": exponents}
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def draw(tables: Tables) -> dict[str, Figure]:
    figure, [ax] = new_figure()
    for index, (d, rows) in enumerate(tables["quantiles"].groupby("d")):
        values = rows[["n", "quantile", "quantile_lower", "quantile_upper"]].to_numpy().T
        plot_intervals(ax, *values, label=f"d = {d}", linestyle="-", **series(index))
    log_x_ticks(ax, SIZES)
    ax.set(yscale="log", xlabel="Labeled rows", ylabel="95% quantile of the true mean's profile")
    ax.legend()
    return {"mean_rates": figure}
