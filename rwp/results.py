"""What the profile and the fit return."""

import math
from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rwp._report import Summary, report
from rwp._solvers.restricted import Plan
from rwp.data.sample import Sample
from rwp.errors import warn_unconverged

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class UserPlan(NamedTuple):
    """A plan, and what it takes to give it the user's rows. It keeps no features alive."""

    plan: Plan
    sample: Sample

    @classmethod
    def of(cls, plan: Plan, sample: Sample) -> "UserPlan":
        return cls(plan, sample.without_features)

    def matrix(self) -> "csr_array":
        """Return the mass that each of the user's labeled rows sends to each of the user's rows."""
        from scipy.sparse import csr_array

        plan, sample = self
        order = np.argsort(plan.moves.row, kind="stable")
        order = order[plan.share[order] > 0]
        rows, columns = plan.moves.row[order], sample.user_rows[plan.moves.column[order]]
        lengths = sample.by_user_label(np.bincount(rows, minlength=sample.n_labeled))
        matrix = csr_array(
            (plan.share[order] * sample.mass[rows], columns, np.append(0, np.cumsum(lengths))),
            (len(lengths), len(sample.user_is_labeled)),
        )
        matrix.sum_duplicates()
        return matrix


@dataclass(frozen=True, kw_only=True)
class Certified:
    """A value, and bounds that hold whatever the status.

    Whatever a solver claims, the status is "optimal" only if the bounds are finite and at most
    ``allowed_gap`` apart, and "infeasible" only if both are ∞.
    """

    value: float
    lower: float
    upper: float
    status: str
    n_iter: int
    allowed_gap: InitVar[float] = np.inf

    def __post_init__(self, allowed_gap: float) -> None:
        width = float(self.upper) - float(self.lower)
        holds = {
            # The solver compared the same numbers, but before their last rounding.
            "optimal": math.isfinite(width) and abs(width) <= 1.01 * allowed_gap,
            "infeasible": self.lower == self.upper == np.inf,
        }
        if not holds.get(self.status, True):
            object.__setattr__(self, "status", "iteration_limit")

    @property
    def gap(self) -> float:
        """(upper − lower) / upper."""
        if self.lower >= self.upper:
            return 0.0
        return (
            (self.upper - self.lower) / abs(self.upper) if 0 < abs(self.upper) < np.inf else np.inf
        )

    def warn_unless_certified(self, tol: float) -> None:
        if self.status == "iteration_limit":
            warn_unconverged(
                f"Stopped after {self.n_iter} rounds with the value between {self.lower:.9g} and "
                f"{self.upper:.9g}: a relative gap of {self.gap:.2g}, against tol={tol:g}. "
                "Raise max_iter or tol, or standardise the features.",
                stacklevel=3,
            )

    def _certificate(self) -> list[tuple[str, str]]:
        return [
            ("status", self.status),
            ("bounds", f"{self.lower:.10g} to {self.upper:.10g}"),
            ("certified gap", f"{self.gap:.1e} (relative)"),
        ]


class _PlanField:
    """Takes a `UserPlan` too, and builds its matrix when that is first read.

    Most plans never are, and building one takes a tenth of a small solve.
    """

    def __get__(self, result: object, _: type) -> "csr_array":
        if result is None:
            return self
        if isinstance(plan := vars(result)["plan"], UserPlan):
            plan = vars(result)["plan"] = plan.matrix()
        return plan

    def __set__(self, result: object, plan: "UserPlan | csr_array | None") -> None:
        vars(result)["plan"] = plan


@dataclass(frozen=True, kw_only=True)
class _Planned(Certified):
    plan: "csr_array" = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"plan": self.plan}


_Planned.plan = _PlanField()


@dataclass(frozen=True, kw_only=True)
class ProfileResult(_Planned):
    """The Robust Wasserstein Profile of a model.

    Attributes
    ----------
    value, lower, upper : float
        R_n, and bounds on it. All are ∞ when no plan makes the model optimal.
    status : {"optimal", "infeasible", "iteration_limit"}
    n_iter : int
    multiplier : ndarray of shape (d,), or (d + 1,) with a given intercept, which comes last
        The λ whose dual objective is ``lower``. If the profile is infinite, it is a direction
        with mean_i max_j λᵀh_ij < 0, which proves that.
    plan : sparse array of shape (n, N)
        The cheapest plan. It is empty if none was found, and for rows of weight 0.
    intercept : float
        The intercept used: 0 without one, refitted if it was free.
    """

    multiplier: np.ndarray
    intercept: float

    def summary(self) -> Summary:
        """Return the result as text."""
        notes = []
        if self.status == "infeasible":
            notes.append(
                "No way of moving the labeled rows onto the available rows makes this model "
                "optimal. Either the data contradict it, or there are too few rows for the "
                "number of features."
            )
        facts = [("R_n", f"{self.value:.6g}"), *self._certificate()]
        return report("Robust Wasserstein Profile", facts, notes)


@dataclass(frozen=True, kw_only=True)
class FitResult(_Planned):
    """The model with the least worst-case loss.

    Attributes
    ----------
    coef : ndarray of shape (d,)
    intercept : float
    value, lower, upper : float
        This model's worst-case loss plus its ridge penalty is at most ``value``, which equals
        ``upper``. No model's is below ``lower``.
    status : {"optimal", "approximate", "iteration_limit"}
    n_iter : int
    multiplier : float
        The dual variable λ of the transport budget. It is ∞ at radius 0, where nothing may move.
    plan : sparse array of shape (n, N)
        The worst case: the mass that each labeled row sends to each row of X.
    flipped : ndarray of shape (n,)
        The share of each labeled row's mass whose label the worst case flips.
    radius, ridge : float
    notes : tuple of str
        What a user should know about this result.
    """

    coef: np.ndarray
    intercept: float
    multiplier: float
    flipped: np.ndarray = field(repr=False)
    radius: float
    ridge: float
    notes: tuple[str, ...] = ()

    def summary(self, names: Sequence[str] | None = None) -> Summary:
        """Return the result as text, with the features called ``names``."""
        names = [f"x{j}" for j in range(len(self.coef))] if names is None else names
        facts = [
            ("radius", f"{self.radius:.6g}"),
            ("ridge", f"{self.ridge:.6g}"),
            (
                "worst-case loss",
                f"{self.value:.6g}" + (" (with the penalty)" if self.ridge else ""),
            ),
            *self._certificate(),
        ]
        terms = zip(["(intercept)", *names], [self.intercept, *self.coef], strict=True)
        coefficients = [(str(name), f"{value: .6g}") for name, value in terms]
        return report("Robust fit", facts, self.notes).then(report("Coefficients", coefficients))
