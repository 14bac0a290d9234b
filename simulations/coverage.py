"""How often δ* is at least the true model's profile, for each method of `select_radius`.

Each method serves all three levels from one set of draws. A radius of rank k among B draws covers
when more than B − k draws reach the true profile, so the draws are counted rather than sorted.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

import rwp
from rwp.models.base import DataModel
from rwp.montecarlo.estimates import estimate_share
from rwp.montecarlo.profiles import ProfileCell, simulate_profiles
from rwp.montecarlo.scaling import LAWS
from rwp.plotting.style import COLORS, MARKERS, REFERENCE, Figure, new_figure
from rwp.problems.profile import profile_at
from rwp.radius.methods import THEOREM_COST, Request, bootstrap_draws, estimated_law
from rwp.radius.ranks import quantile_ranks
from rwp.radius.simulation import draw_sample
from rwp.transport.losses import as_loss
from rwp.transport.units import standardize
from simulations import datasets
from simulations.framework import Run, Tables

LEVELS = (0.8, 0.9, 0.95)
GAMMA = 3
LABELS_PER_FEATURE = 30
TARGET = (0.935, 0.965)
METHODS = {
    "bootstrap": "Bootstrap (default)",
    "finite_law": "Finite-sample law",
    "limit_law": "Theorem's limit",
    "monte_carlo": "Monte Carlo, true model",
}


@dataclass(frozen=True)
class Case:
    """A data model, or the name of a real set whose rows are the population."""

    name: str
    source: DataModel | str
    fit_intercept: bool = True
    n_resamples: int = 199

    @property
    def model(self) -> DataModel:
        return _population(self.source) if isinstance(self.source, str) else self.source

    @property
    def n(self) -> int:
        return LABELS_PER_FEATURE * self.model.n_features


def _unit(d: int) -> np.ndarray:
    # `unit_coef` differs in the last bit, and a cell's content seeds its draws.
    return np.full(d, d**-0.5)


# The costly cases take fewer resamples. Each count gives all three levels an exact rank.
CASES = (
    Case("Gaussian", rwp.GaussianLinearModel(_unit(1))),
    Case("Gaussian", rwp.GaussianLinearModel(_unit(3))),
    Case("Gaussian", rwp.GaussianLinearModel(_unit(10)), n_resamples=99),
    Case("No intercept", rwp.GaussianLinearModel(_unit(3)), fit_intercept=False),
    Case("coef = 0", rwp.GaussianLinearModel(np.zeros(3))),
    Case("Noise scale 0.02", rwp.GaussianLinearModel(_unit(5), noise_scale=0.02)),
    Case("Uniform", rwp.UniformLinearModel(_unit(2))),
    Case("Correlated", rwp.CorrelatedLinearModel(_unit(5))),
    Case("Heavy-tailed", rwp.HeavyTailedLinearModel(_unit(3))),
    Case("Heteroscedastic", rwp.HeteroscedasticLinearModel(_unit(3))),
    Case("Heteroscedastic", rwp.HeteroscedasticLinearModel(_unit(1))),
    Case("Logistic", rwp.LogisticModel(_unit(1))),
    Case("Logistic", rwp.LogisticModel(_unit(3))),
    Case("Logistic, strong signal", rwp.LogisticModel(3 * _unit(3))),
    Case("Curve", rwp.ManifoldLinearModel(_unit(10), 1), n_resamples=39),
    Case("Surface", rwp.ManifoldLinearModel(_unit(10), 2), n_resamples=99),
    Case("3-manifold", rwp.ManifoldLinearModel(_unit(10), 3), n_resamples=99),
    Case("Diabetes data", "diabetes", n_resamples=99),
    Case("Affairs data, logistic", "fair_affair", n_resamples=99),
)


@cache
def _population(name: str) -> DataModel:
    """Return the model that draws a real set's standardised rows with replacement."""
    import statsmodels.api as sm

    X, y = datasets.load(name)
    X, classification = standardize(np.array(X))[0], datasets.SOURCES[name].classification
    family = sm.families.Binomial() if classification else sm.families.Gaussian()
    coef = sm.GLM(y, sm.add_constant(X), family).fit().params[1:]

    def sampler(size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.integers(len(X), size=size)
        return X[rows], y[rows]

    return rwp.CustomModel(coef, sampler, loss="logistic" if classification else "squared")


def _start(case: Case, rng: np.random.Generator) -> tuple[Request, float]:
    """Return a new sample's request, and the true model's profile on it."""
    model = case.model
    sample = draw_sample(model, case.n, GAMMA * case.n, rng)
    loss = as_loss(model.loss)
    request = Request(sample, loss, THEOREM_COST, case.fit_intercept, case.n_resamples, rng)
    intercept = "free" if case.fit_intercept else None
    truth = profile_at(request.search, request.design, np.array(model.coef), intercept, tol=1e-6)
    return request, truth.value


def replicate_bootstrap(case: Case, rng: np.random.Generator) -> dict[str, float]:
    """Say at which levels the bootstrap covers on one sample."""
    request, truth = _start(case, rng)
    count = case.n_resamples
    needed = {level: count - quantile_ranks(level, count)[1] + 1 for level in LEVELS}
    reached = bootstrap_draws(request).count_from(truth, enough=max(needed.values()))
    return {f"bootstrap {level}": reached >= needed[level] for level in LEVELS} | {"truth": truth}


def replicate_laws(case: Case, rng: np.random.Generator) -> dict[str, float]:
    """Say at which levels the estimated laws cover on one sample."""
    request, truth = _start(case, rng)
    covered: dict[str, float] = {"truth": truth}
    for method, finite in LAWS.items():
        law = estimated_law(request, finite=finite)
        covered |= {f"{method} {level}": truth <= law.ppf(level) for level in LEVELS}
    return covered


def compute(run: Run) -> Tables:
    cases = run.pick(quick=[case for case in CASES if case.n <= 60], full=list(CASES))
    first = run.replicate("coverage", replicate_bootstrap, cases, run.pick(quick=40, full=1000))
    second = run.replicate("coverage_laws", replicate_laws, cases, run.pick(quick=10, full=300))
    rows = []
    for case, bootstrap, laws in zip(cases, first.values, second.values, strict=True):
        # Plain Monte Carlo ignores the data, so one radius serves every sample. The first part's
        # true profiles are its draws, and the second part's test it.
        simulated = np.sort(bootstrap["truth"])
        outcomes = bootstrap | laws
        for level in LEVELS:
            radius = simulated[quantile_ranks(level, len(simulated))[1] - 1]
            outcomes[f"monte_carlo {level}"] = laws["truth"] <= radius
        for method, level in product(METHODS, LEVELS):
            covered = outcomes[f"{method} {level}"]
            truths = (bootstrap if method == "bootstrap" else laws)["truth"]
            rows.append(
                {"model": case.name, "d": case.model.n_features, "n": case.n}
                | {"method": method, "level": level, "replications": len(covered)}
                | estimate_share(covered).columns("coverage")
                | {"infinite_profiles": int(np.isinf(truths).sum())}
            )
    return {"coverage": pd.DataFrame(rows), "known_model": _known_model(run)}


def _known_model(run: Run) -> pd.DataFrame:
    """Measure the laws themselves, given the true model, in many dimensions and at low noise."""
    n, count = run.pick(quick=(50, 20), full=(400, 2000))
    settings = [(10, 1.0), (5, 0.1), (5, 0.02)]
    cells = [ProfileCell(rwp.GaussianLinearModel(_unit(d), noise), n) for d, noise in settings]
    draws = simulate_profiles(cells, 2, count, **run.options("coverage_known_model"))
    rows = []
    for (d, noise), (cell, values) in zip(settings, draws, strict=True):
        row = {"d": d, "noise_scale": noise, "n": n, "replications": count}
        for method, finite in LAWS.items():
            radius = rwp.limit_law(cell.model, n, 2, finite=finite, rng=run.seed).ppf(0.95)
            row |= estimate_share(values["profile"] <= radius).columns(method)
        rows.append(row)
    return pd.DataFrame(rows)


def draw(tables: Tables) -> dict[str, Figure]:
    table = tables["coverage"]
    table = table.assign(case=table["model"] + ", $d=" + table["d"].astype(str) + "$")
    return {
        "coverage": _draw_methods(table, ["bootstrap"], spread=0.09),
        "coverage_methods": _draw_methods(table, list(METHODS), spread=None),
    }


def _draw_methods(table: pd.DataFrame, methods: list[str], spread: float | None) -> Figure:
    cases = list(dict.fromkeys(table["case"]))
    height = 1.0 + len(cases) * (0.13 + 0.05 * len(methods))
    figure, axes = new_figure(1, len(LEVELS), size=(7.2, height), sharey=True)
    for ax, level in zip(axes, LEVELS, strict=True):
        for index, method in enumerate(methods):
            part = table[(table["method"] == method) & (table["level"] == level)]
            coverage = 100 * part["coverage"].to_numpy()
            ends = 100 * part[["coverage_lower", "coverage_upper"]].to_numpy().T
            ax.errorbar(
                coverage,
                part["case"].map(cases.index) + 0.2 * (index - (len(methods) - 1) / 2),
                xerr=np.abs(ends - coverage),
                linestyle="none",
                elinewidth=0.9,
                markersize=3,
                color=COLORS[index],
                marker=MARKERS[index],
                label=METHODS[method],
            )
        ax.axvline(100 * level, **REFERENCE)
        ax.set_title(f"Nominal {level:.0%}")
        if spread:
            low, high = ax.get_xlim()
            ax.set_xlim(
                min(low, 100 * (level - spread)), max(high, min(100 * (level + spread), 100))
            )
    band = axes[-1].axvspan(*np.multiply(TARGET, 100), color="#DDDDDD", linewidth=0, zorder=0)
    axes[1].set_xlabel(r"Coverage of $R_n(\beta^*)$ by $\delta^*$ (%), with 95% intervals")
    axes[0].set_yticks(range(len(cases)), cases)
    axes[0].set_ylim(len(cases) - 0.4, -0.6)
    handles, labels = axes[0].get_legend_handles_labels()
    figure.legend([*handles, band], [*labels, "93.5–96.5%"], loc="outside upper center", ncols=3)
    return figure
