"""A table as a population."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_flag, check_nonnegative
from rwp._solvers.newton import fit_weighted, separated_rows
from rwp.data.sample import as_sample
from rwp.data.units import whiten
from rwp.errors import NoFiniteOptimumError
from rwp.losses import as_loss, require_differentiable
from rwp.models.base import DataModel

# Where a rare feature occurs in one class only, its coefficient grows until the gain is this small.
_TOL = 1e-9


@dataclass(frozen=True, eq=False)
class EmpiricalModel(DataModel):
    """A fully labeled table as a population, whose rows are drawn with replacement.

    Its true coefficients are the best fit to all of its rows, in the units given. So a method can
    be checked on real data, where the truth is otherwise unknown.

    Parameters
    ----------
    X : array-like of shape (N, d)
    y : array-like of shape (N,)
        A label for every row. Of two classes, the greater becomes 1 and the other 0.
    loss : {"squared", "huber", "poisson", "logistic"} or Loss
    ridge : float
        Adds ridge/2 · ‖coef‖² to the mean loss. Separable classes need one.
    fit_intercept : bool

    Attributes
    ----------
    coef : tuple of float
    intercept : float

    Raises
    ------
    NoFiniteOptimumError
        If a linear model separates the classes, and there is no ridge.

    Examples
    --------
    >>> model = EmpiricalModel([[0.0], [1.0], [2.0], [3.0]], [1.0, 2.0, 6.0, 7.0])
    >>> round(model.coef[0], 6), round(model.intercept, 6)
    (2.2, 0.7)
    >>> X, y = model.sample(10, 30, rng=0)
    >>> X.shape, int(np.isnan(y).sum())
    ((30, 1), 20)
    """

    X: ArrayLike = field(repr=False)
    y: ArrayLike = field(repr=False)
    _: KW_ONLY
    loss: Any = "squared"
    ridge: float = 0.0
    fit_intercept: bool = True
    coef: Any = field(init=False)
    intercept: float = field(init=False)

    def __post_init__(self) -> None:
        loss, ridge = as_loss(self.loss), check_nonnegative("ridge", self.ridge)
        check_flag("fit_intercept", self.fit_intercept)
        require_differentiable(loss)
        sample = as_sample(self.X, self.y, classification=loss.classification)
        if sample.n_unlabeled:
            raise ValueError(
                f"A population needs a label in every row, and y lacks {sample.n_unlabeled:,}. "
                "Drop the unlabeled rows."
            )
        design, y = whiten(sample.X, intercept=self.fit_intercept, resist_outliers=True), sample.y
        separated = np.zeros(1, bool) if ridge else separated_rows(loss, design.Z, y)
        if separated.all():
            raise NoFiniteOptimumError(
                "A linear model separates the classes of this table, so it has no true "
                "coefficients. Give it a ridge, such as ridge=0.001 for standardised features."
            )
        theta = fit_weighted(
            loss,
            design.Z,
            y,
            np.full(len(y), 1 / len(y)),
            np.zeros(design.Z.shape[1]),
            penalty=design.penalty(ridge),
            tol=_TOL if separated.any() else 0.0,
        ).theta
        coef, intercept = design.to_user(theta)
        labels = (y > 0).astype(float) if loss.classification else y
        fields = {"X": sample.X.copy(), "y": labels, "coef": coef, "intercept": intercept}
        for name, value in fields.items():
            object.__setattr__(self, name, value)
        super().__post_init__()

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X, y = np.asarray(self.X), np.asarray(self.y)
        rows = rng.integers(len(X), size=size)
        return X[rows], y[rows]

    def log_density(self, X: np.ndarray) -> np.ndarray:
        raise ValueError(
            "A table has no density, which the limit laws need. Use "
            'select_radius(method="monte_carlo"), which only draws from the model.'
        )
