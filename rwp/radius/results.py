"""The chosen radius, and what it means."""

from dataclasses import dataclass

from rwp.problems.report import Summary, report


@dataclass(frozen=True, kw_only=True)
class RadiusResult:
    """The radius δ*: a quantile of the profile of the true model.

    Attributes
    ----------
    radius : float
        δ*, in the units of the cost. It may be ∞.
    interval : tuple of float
        A 95% interval for the value that endless resampling would give.
    null_radius : float
        The radius from which the robust fit has no coefficients. It may be ∞.
    confidence_level : float
    method : str
    n_resamples, n_labeled, n_unlabeled : int
    notes : tuple of str
        What a user should know about this result.
    """

    radius: float
    interval: tuple[float, float]
    null_radius: float
    confidence_level: float
    method: str
    n_resamples: int
    n_labeled: int
    n_unlabeled: int
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        """Return the result as text."""
        level = f"{100 * self.confidence_level:g}%"
        facts = [
            ("δ*", f"{self.radius:.6g}"),
            ("Monte Carlo interval", "{:.6g} to {:.6g}".format(*self.interval)),
            ("null radius", f"{self.null_radius:.6g}"),
            ("method", f"{self.method}, {self.n_resamples} resamples"),
            ("rows", f"{self.n_labeled} labeled, {self.n_unlabeled} unlabeled"),
        ]
        meaning = (
            f"δ* is the transport budget that, with {level} confidence, is enough to move the "
            "labeled rows onto other rows so that the true coefficients fit them best. It is "
            "sized for that coverage; a smaller radius often predicts better. From the null "
            "radius on, the fit has no coefficients."
        )
        return report(f"Radius at {level} confidence", facts, (meaning, *self.notes))
