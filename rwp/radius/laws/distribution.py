"""The law of the profile at the true coefficients."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rwp._checks import check_count
from rwp._docs import documented
from rwp.models.base import CustomModel, DataModel, Seed, check_model
from rwp.models.equation import check_equation
from rwp.radius.laws.gain import Gain
from rwp.radius.laws.ingredients import Ingredients, model_ingredients
from rwp.radius.laws.quadrature import tabulate

_CHECKED_ROWS = 20_000
_MAX_SIZE = 10**15


@documented
def profile_rate(d: float) -> float:
    """Return the exponent ρ of Theorem 6.1, for which R_n(β*) shrinks like n^(−ρ).

    Parameters
    ----------
    d : float
        The dimension of x, or of the manifold that it lies on. An estimate need not be an integer.

    Returns
    -------
    float
        min(1, 1/2 + 3/(2d + 2)).

    References
    ----------
    {paper}

    Examples
    --------
    >>> [profile_rate(d) for d in (1, 2, 3, 5)]
    [1.0, 1.0, 0.875, 0.75]
    """
    if isinstance(d, bool) or not isinstance(d, Real) or not float(d) >= 1:
        raise ValueError(f"d must be a dimension, 1 or more; got {d!r}.")
    return min(1.0, 0.5 + 3 / (2 * float(d) + 2))


@dataclass(frozen=True, eq=False)
class ProfileLaw:
    """A law of R_n(β*) itself, not scaled by a power of n.

    Attributes
    ----------
    n : int
        The number of labeled rows.
    dimension : int
        The intrinsic dimension of x.
    finite : bool
        True for the finite-sample law, false for the theorem's limit.
    """

    n: int
    dimension: int
    finite: bool
    _log_quantiles: np.ndarray = field(repr=False)
    _logits: np.ndarray = field(repr=False)

    @classmethod
    def from_ingredients(
        cls, ingredients: Ingredients, n: int, *, finite: bool, rng: np.random.Generator
    ) -> "ProfileLaw":
        dimension = ingredients.dimension
        gain = Gain.exact(dimension) if finite else Gain.limiting(dimension)
        return cls(n, dimension, finite, *tabulate(ingredients, gain, n, rng))

    @property
    def rate(self) -> float:
        """The theorem's exponent: n ** rate · R_n has a limit."""
        return profile_rate(self.dimension)

    def cdf(self, x: ArrayLike) -> np.ndarray:
        """Return P(R_n ≤ x)."""
        with np.errstate(divide="ignore"):
            log_x = np.log(np.maximum(x, 0.0))
        return special.expit(_extended(log_x, self._log_quantiles, self._logits))

    def ppf(self, q: ArrayLike) -> np.ndarray:
        """Return the quantile at probability ``q``. δ* is ``ppf(confidence_level)``."""
        level = np.asarray(q, dtype=float)
        if not ((level >= 0) & (level <= 1)).all():
            raise ValueError(f"q must be a probability between 0 and 1, such as 0.95; got {q!r}.")
        return np.exp(_extended(special.logit(level), self._logits, self._log_quantiles))

    def rvs(self, size: int | tuple[int, ...] | None = None, rng: Seed = None) -> np.ndarray:
        """Return independent draws."""
        return self.ppf(np.random.default_rng(rng).random(size))


@documented
def limit_law(
    model: DataModel, n: int, gamma: float, *, finite: bool = True, rng: Seed = None
) -> ProfileLaw:
    """Return the law of R_n(β*) for the squared Euclidean cost, without intercept.

    With Z ~ N(0, E[hhᵀ]), V = (∂h/∂x)(∂h/∂x)ᵀ, f the density of x and ω the volume of the unit
    ball, the finite-sample law is that of::

        max over λ of  λᵀZ/√n − E[G(λᵀVλ/4, γ·n·ω·f(x))],   G(s, k) = ∫₀ˢ 1 − exp(−k·u^(d/2)) du.

    Theorem 6.1 gives its limits in n for d = 1, d = 2 and d ≥ 3.
    The paper prints E[V] for the covariance of Z; simulation bears out E[hhᵀ].

    Parameters
    ----------
    model : DataModel
        Such as `GaussianLinearModel`, or a `CustomModel` with a density. At most 50 features.
    n : int
        The number of labeled rows.
    gamma : float
        All rows, labeled or not, per labeled row. At least 1.
    finite : bool
        False gives the theorem's limit, divided by n ** rate. For d ≥ 3 it lies too low at any
        practical n.
    rng : int, Generator or None
        Seeds the quadrature, whose error in a quantile is under 1%.

    Returns
    -------
    ProfileLaw
        With ``ppf``, ``cdf``, ``rvs`` and ``rate``.

    References
    ----------
    {paper}

    Examples
    --------
    >>> import rwp
    >>> law = limit_law(rwp.GaussianLinearModel([0.6, 0.8, 0.0]), n=400, gamma=2, rng=0)
    >>> print(f"{law.ppf(0.95):.2f} {law.rate}")
    0.03 0.875
    """
    model, n = check_model(model), check_count("n", n, most=_MAX_SIZE)
    if not isinstance(gamma, Real) or not 1 <= float(gamma) <= _MAX_SIZE:
        raise ValueError(
            f"gamma is all rows per labeled row, so it must be from 1 to {_MAX_SIZE:.0e}; got "
            f"{gamma!r}."
        )
    if isinstance(model, CustomModel):
        check_equation(model, n, _CHECKED_ROWS, fit_intercept=False)
    return law_of_model(model, n, float(gamma), bool(finite), rng)


def law_of_model(model: DataModel, n: int, gamma: float, finite: bool, rng: Seed) -> ProfileLaw:
    """Return the `limit_law` for checked arguments."""
    d = model.intrinsic_dimension
    if not finite and d >= 3 and model.noise_moments <= d + 2:
        raise ValueError(
            f"The theorem's limit in {d} dimensions needs a finite moment of order {d + 2}, which "
            "this model's noise lacks. Use the finite-sample law (finite=True)."
        )
    generator = np.random.default_rng(rng)
    ingredients = model_ingredients(model, n, gamma, generator)
    return ProfileLaw.from_ingredients(ingredients, n, finite=finite, rng=generator)


def _extended(x: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate linearly, and continue along straight lines beyond the ends."""
    first = (values[1] - values[0]) / (knots[1] - knots[0])
    last = (values[-1] - values[-2]) / (knots[-1] - knots[-2])
    beyond = first * np.minimum(x - knots[0], 0) + last * np.maximum(x - knots[-1], 0)
    return np.interp(x, knots, values) + beyond
