"""The models that a study draws from: by name, under another loss, and what tables call them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from rwp.losses import Loss, as_loss, require_differentiable
from rwp.models import synthetic
from rwp.models.base import DataModel, check_model
from rwp.models.empirical import EmpiricalModel

AMBIENT = 10


def unit_coef(d: int) -> np.ndarray:
    """Return d equal coefficients of norm 1."""
    return np.full(d, 1 / math.sqrt(d))


def gaussian_model(d: int) -> DataModel:
    """Return the model with standard normal features and noise, and ‖β*‖ = 1."""
    return synthetic.GaussianLinearModel(unit_coef(d))


def manifold_model(d: int) -> DataModel:
    """Return a model on a torus of dimension d, in R¹⁰ if that has room for it."""
    return synthetic.ManifoldLinearModel(unit_coef(max(AMBIENT, 2 * d)), d)


MODELS: dict[str, Callable[[int], DataModel]] = {
    "gaussian": gaussian_model,
    "uniform": lambda d: synthetic.UniformLinearModel(unit_coef(d)),
    "correlated": lambda d: synthetic.CorrelatedLinearModel(unit_coef(d)),
    "heavy-tailed": lambda d: synthetic.HeavyTailedLinearModel(unit_coef(d)),
    "heteroscedastic": lambda d: synthetic.HeteroscedasticLinearModel(unit_coef(d)),
    "manifold": manifold_model,
    "logistic": lambda d: synthetic.LogisticModel(unit_coef(d)),
    "poisson": lambda d: synthetic.PoissonModel(unit_coef(d)),
}


def usual_model(loss: str | Loss | None) -> str:
    """Return the name of the model for a user who gives none."""
    wanted = as_loss("squared" if loss is None else loss)
    if wanted.classification:
        return "logistic"
    return "poisson" if wanted == as_loss("poisson") else "gaussian"


@dataclass(frozen=True)
class UnderLoss(DataModel):
    """A model whose coefficients are claimed to be the best under another loss too."""

    model: DataModel
    loss: Any = "squared"

    def __post_init__(self) -> None:
        for name in ("coef", "ridge", "intrinsic_dimension"):
            object.__setattr__(self, name, getattr(self.model, name))

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.model.draw(size, rng)

    def log_density(self, X: np.ndarray) -> np.ndarray:
        return self.model.log_density(X)


def adapted(model: object, loss: str | Loss | None, fit_intercept: bool | None) -> DataModel:
    """Return the model under a study's loss. A table is refitted; others keep their ``coef``."""
    model = check_model(model)
    own = as_loss(model.loss)
    wanted = own if loss is None else as_loss(loss)
    require_differentiable(wanted)
    if wanted.classification != own.classification:
        raise ValueError(
            f"The model's labels are {'classes' if own.classification else 'numbers'}, which the "
            f"loss {name_of(loss)} is not for. Choose another model or another loss."
        )
    if not isinstance(model, EmpiricalModel):
        return model if wanted == own else UnderLoss(model, loss)
    if wanted != own:
        model = replace(model, loss=loss)
    if fit_intercept not in (None, model.fit_intercept):
        model = replace(model, fit_intercept=bool(fit_intercept))
    return model


def name_of(setting: Any) -> str:
    """Name a model, a loss or a cost, with its numerical parameters.

    >>> name_of(gaussian_model(2))
    'GaussianLinearModel(noise_scale=1)'
    """
    if isinstance(setting, UnderLoss):
        return name_of(setting.model)
    if isinstance(setting, str) or hasattr(setting, "__name__"):
        return getattr(setting, "__name__", setting)
    given = [field.name for field in fields(setting) if field.init] if is_dataclass(setting) else []
    values = {name: getattr(setting, name) for name in given}
    if isinstance(setting, EmpiricalModel):
        values = {"rows": len(np.asarray(setting.y)), "ridge": setting.ridge}
    listed = ", ".join(f"{k}={v:.10g}" for k, v in values.items() if isinstance(v, Real))
    return type(setting).__name__ + f"({listed})" * bool(listed)


def table_notes(model: DataModel, n_rows: int) -> list[str]:
    """Say if a sample of ``n_rows`` holds, on average, most of the rows of a table."""
    if not isinstance(model, EmpiricalModel):
        return []
    size = len(np.asarray(model.y))
    if (share := 1 - (1 - 1 / size) ** n_rows) <= 0.5:
        return []
    return [
        f"A sample of {n_rows:,} rows holds most of the table ({share:.0%} of its {size:,} rows). "
        "More rows then mostly repeat old ones, so quantiles and rates describe this table rather "
        f"than its source. Keep samples below {math.log(2) * size:,.0f} rows, or find more rows."
    ]
