"""The chosen radius, and what it means."""

from dataclasses import dataclass, field

from rwp._report import Summary, report
from rwp.costs import Cost, name_cost
from rwp.losses import Loss


@dataclass(frozen=True, kw_only=True)
class RadiusResult:
    """The radius δ*: a quantile of the profile of the true model.

    Attributes
    ----------
    radius : float
        δ*, in the ``units`` of the cost on the features as they were given. It may be ∞.
    interval : tuple of float
        A 95% interval for the value that endless resampling would give. For the laws, the
        accuracy of their quadrature. Neither includes the error of estimating from one sample.
    null_radius : float
        The radius from which the robust fit has no coefficients. It may be ∞. For a user's
        equation, which has no robust fit, it is NaN.
    confidence_level : float
    method : str
    n_resamples, n_labeled, n_unlabeled : int
    intrinsic_dimension : float or None
        The estimated dimension of the set on which the rows lie.
    rate : float or None
        The exponent ρ that Theorem 6.1 gives for that dimension: δ* falls like n^(−ρ) as labels
        and pool grow together. None for a cost that the theorem does not cover.
    loss, cost, support, fit_intercept, has_coordinates, ridge
        The problem that this radius belongs to.
    features : tuple of str, or None if they have no names
    centers, scales : tuple of float
        The mean and standard deviation of each feature, apart from outliers in the pool. An
        estimator that is given this result as its radius works in these units.
    theta : tuple of float, or None for a linear model
        The estimate of the parameters of a user's equation.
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
    intrinsic_dimension: float | None = None
    rate: float | None = None
    loss: Loss = field(repr=False)
    cost: Cost = field(repr=False)
    support: str = field(repr=False)
    fit_intercept: bool = field(repr=False)
    has_coordinates: bool = field(repr=False)
    ridge: float
    features: tuple[str, ...] | None = field(repr=False)
    centers: tuple[float, ...] = field(repr=False)
    scales: tuple[float, ...] = field(repr=False)
    theta: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()

    @property
    def units(self) -> str:
        """What the radius measures, in words."""
        # A constant feature has the scale 0, and adds nothing to any cost.
        standard = all(scale == 0 or abs(scale - 1) < 0.01 for scale in self.scales)
        features = "standardised features" if standard else "the features as given"
        place = "the coordinates given" if self.has_coordinates else features
        return f"mean {name_cost(self.cost)} cost, on {place}"

    def summary(self) -> Summary:
        """Return the result as text."""
        level = f"{100 * self.confidence_level:g}%"
        draws = f", {self.n_resamples} resamples" if self.n_resamples else ""
        facts = [
            ("δ*", f"{self.radius:.6g}"),
            ("units", self.units),
            ("Monte Carlo interval", "{:.6g} to {:.6g}".format(*self.interval)),
            ("null radius", f"{self.null_radius:.6g}")
            if self.theta is None
            else ("estimate of θ", ", ".join(f"{value:.6g}" for value in self.theta)),
            ("method", self.method + draws),
            ("rows", f"{self.n_labeled:,} labeled, {self.n_unlabeled:,} unlabeled"),
        ]
        if self.ridge:
            facts.append(("ridge", f"{self.ridge:.6g}"))
        if self.intrinsic_dimension is not None:
            facts.append(("intrinsic dimension", f"about {self.intrinsic_dimension:.1f}"))
        if self.rate is not None:
            facts.append(("implied rate", f"δ* falls like n^-{self.rate:.2f}"))
        meaning = (
            f"δ* is the transport budget that, with {level} confidence, is enough to move the "
            "labeled rows so that "
        ) + (
            "the true coefficients fit them best. It is sized for that coverage; a smaller radius "
            "often predicts better. From the null radius on, the fit has no coefficients."
            if self.theta is None
            else "they meet the equation at the true θ."
        )
        return report(f"Radius at {level} confidence", facts, (meaning, *self.notes))
