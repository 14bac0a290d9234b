"""The models and the real tables on which δ* is judged."""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rwp
from rwp.data.units import standardize
from rwp.models.base import DataModel
from simulations import datasets

# These tables have no true coefficients without it: a linear model separates their classes.
RIDGE = 1e-3


class Case(NamedTuple):
    """A population by name, and the sizes of its samples."""

    name: str
    n_labeled: int
    n_rows: int
    fit_intercept: bool = True


def _unit(d: int) -> np.ndarray:
    return np.full(d, d**-0.5)


def _draw_with_flag(
    size: int, rng: np.random.Generator, share: float, loss: str
) -> tuple[np.ndarray, np.ndarray]:
    X = np.column_stack([rng.normal(size=(size, 2)), rng.random(size) < share])
    f = X @ [1.0, -0.5, 1.0]
    return X, f + rng.normal(size=size) if loss == "squared" else f > rng.logistic(size=size)


def _with_flag(share: float, loss: str) -> DataModel:
    sampler = partial(_draw_with_flag, share=share, loss=loss)
    return rwp.CustomModel([1.0, -0.5, 1.0], sampler, loss=loss)


SMOOTH: dict[str, DataModel] = {
    "Gaussian, d=1": rwp.GaussianLinearModel(_unit(1)),
    "Gaussian, d=3": rwp.GaussianLinearModel(_unit(3)),
    "Gaussian, d=10": rwp.GaussianLinearModel(_unit(10)),
    "No intercept, d=3": rwp.GaussianLinearModel(_unit(3)),
    "No signal, d=3": rwp.GaussianLinearModel(np.zeros(3)),
    "Noise scale 0.02, d=5": rwp.GaussianLinearModel(_unit(5), noise_scale=0.02),
    "Uniform, d=2": rwp.UniformLinearModel(_unit(2)),
    "Correlated, d=5": rwp.CorrelatedLinearModel(_unit(5)),
    "Heavy-tailed, d=3": rwp.HeavyTailedLinearModel(_unit(3)),
    "Heteroscedastic, d=1": rwp.HeteroscedasticLinearModel(_unit(1)),
    "Heteroscedastic, d=3": rwp.HeteroscedasticLinearModel(_unit(3)),
    "Logistic, d=1": rwp.LogisticModel(_unit(1)),
    "Logistic, d=3": rwp.LogisticModel(_unit(3)),
    "Logistic, strong, d=3": rwp.LogisticModel(3 * _unit(3)),
    "Curve, d=10": rwp.ManifoldLinearModel(_unit(10), 1),
    "Surface, d=10": rwp.ManifoldLinearModel(_unit(10), 2),
    "3-manifold, d=10": rwp.ManifoldLinearModel(_unit(10), 3),
}
FLAGS = {
    f"Flag in {share:.0%}, {loss}": _with_flag(share, loss)
    for loss in ("squared", "logistic")
    for share in (0.02, 0.05)
}
# The first tables, with others of their kind, shaped the method. The rest played no part.
DESIGN = (
    *("power_plant", "abalone", "airfoil", "wine_quality_red", "concrete", "sacramento"),
    *("magic", "banknote", "qsar", "breast_cancer", "spambase", "credit"),
)
HELD_OUT = (
    *("diabetes", "randhie", "star98", "visits"),
    *("fair_affair", "anes96_vote", "miniboone", "churn", "hpc", "penguins"),
)


def model_cases(n_labeled: int = 100, n_rows: int = 600) -> list[Case]:
    """Return a case for each shipped model."""
    return [Case(name, n_labeled, n_rows, not name.startswith("No intercept")) for name in SMOOTH]


def table_names(data_dir: Path | None) -> list[str]:
    """Return the real populations: all of them, or without a folder the bundled ones."""
    return [name for name in DESIGN + HELD_OUT if data_dir or datasets.ALL[name].bundled]


def role(name: str) -> str:
    """Return what part a population played in the method's design."""
    return "design" if name in DESIGN else "held out" if name in HELD_OUT else "model"


@cache
def population(name: str, data_dir: Path | None = None) -> DataModel:
    """Return a model, or a real table with standardised features as a population."""
    if name not in datasets.ALL:
        return (SMOOTH | FLAGS)[name]
    X, y = datasets.load(name, data_dir)
    loss = "logistic" if datasets.ALL[name].classification else "squared"
    table = partial(rwp.EmpiricalModel, standardize(np.array(X))[0], y, loss=loss)
    try:
        return table()
    except rwp.NoFiniteOptimumError:
        return table(ridge=RIDGE)
