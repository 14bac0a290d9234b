"""The record of how a radius, a ridge and a cost were chosen for prediction."""

from dataclasses import dataclass

import numpy as np

from rwp._report import Summary, report
from rwp.costs import Cost, name_cost
from rwp.data.sample import Sample
from rwp.data.units import centered
from rwp.path import RadiusPath


@dataclass(frozen=True)
class ValidationCurve:
    """The cross-validated loss along a path.

    Attributes
    ----------
    path : RadiusPath
        The fits to all labeled rows.
    loss, standard_error : ndarray of shape (K,)
        The mean loss of the held-out rows at each of ``path.radii``.
    """

    path: RadiusPath
    loss: np.ndarray
    standard_error: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The problem that an estimator solved, and how its settings were reached.

    Attributes
    ----------
    radius, ridge : float
    cost : Cost
    method : {"given", "reference", "cv"}
        What judged the settings that the user left open. δ* counts as given.
    chosen : tuple of str
        Which of "radius", "ridge" and "cost" that method chose.
    curve : ValidationCurve, or None without cross-validation
    notes : tuple of str
    """

    radius: float
    ridge: float
    cost: Cost
    method: str = "given"
    chosen: tuple[str, ...] = ()
    curve: ValidationCurve | None = None
    notes: tuple[str, ...] = ()

    @property
    def cost_name(self) -> str:
        """The cost's name, which is "learned" if it was chosen."""
        return "learned" if "cost" in self.chosen else name_cost(self.cost)

    def summary(self) -> Summary:
        """Return the settings as text."""
        judge = "cross-validation" if self.method == "cv" else "the reference model"
        values = {"radius": f"{self.radius:.6g}", "ridge": f"{self.ridge:.6g}"}
        facts = [
            (name, value + f" (chosen by {judge})" * (name in self.chosen))
            for name, value in values.items()
        ]
        learned = " (a Mahalanobis distance)" * ("cost" in self.chosen)
        return report("Settings", [*facts, ("cost", self.cost_name + learned)], self.notes)


def unit_ridge(sample: Sample) -> float:
    """Return the ridge that weighs about as much as one labeled row."""
    variances = np.average(centered(sample.X, sample.counts)[0] ** 2, 0, sample.counts)
    labels = sample.n_labeled if sample.weights is None else float(sample.weights.sum())
    return float(variances.mean()) / labels or 1.0
