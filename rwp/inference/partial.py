"""The profile of some coefficients, with the others refitted, and its draws."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from rwp._ranks import quantile_ranks
from rwp.errors import warn_unconverged
from rwp.pool.order_statistics import ProfileDraws
from rwp.pool.profile_program import ProfileProgram
from rwp.pool.refitted import RefittedEquation
from rwp.progress import report_round
from rwp.radius.bootstrap import stratify
from rwp.radius.request import Request
from rwp.supports import with_plans

# Both are far below the Monte Carlo error of the draws. The second is a share of their range.
_TOL, _END_TOL = 1e-5, 1e-4
_MAX_DOUBLINGS = 10


class PartialProfile:
    """R_n as a function of the coefficients at the positions ``tested``."""

    def __init__(self, request: Request, tested: np.ndarray) -> None:
        self._request, self._problem, pilot = request, with_plans(request.problem), request.pilot
        prior = pilot.separable and not request.ridge
        self._equation = RefittedEquation(
            self._problem, tested, request.ridge, pilot.predictions, prior
        )
        self.estimate, self.is_identified = pilot.coef[tested], self._equation.rank > 0
        self.rank = self._equation.rank

    def __call__(self, values: np.ndarray) -> float:
        report_round(1)
        return self._solve(self._equation.program(values))

    def _solve(self, program: ProfileProgram) -> float:
        solution = program.solve(tol=_TOL, max_iter=self._problem.max_iter)
        if solution.status == "iteration_limit":
            warn_unconverged(
                f"A profile is known only to lie between {-solution.value:.6g} and "
                f"{-solution.plan.bound:.6g}, and the first is used. Standardise the features."
            )
        return np.inf if solution.status == "unbounded" else max(0.0, -solution.value)

    def alone(self, draws: np.ndarray) -> "CoefficientProfile | EqualTails":
        """Return the test of a single coefficient, from its draws as a column."""
        values = draws[:, 0]
        return (
            EqualTails(values)
            if self._problem.loss.classification
            else CoefficientProfile(self, values)
        )

    def draws(self, values: np.ndarray) -> ProfileDraws:
        """Return the profiles at a stratified sample of these rows."""
        chosen, weights = stratify(
            self._equation.lengths(values - self.estimate), self._request.rng
        )
        return ProfileDraws(self._problem, values[chosen], weights, self._equation.program)


class EqualTails:
    """One coefficient of a classifier, judged on each side by the draws on that side.

    The residuals shrink as the log-odds grow, and the profile with them. One radius for both sides
    would therefore stretch the interval far outwards. As the profile is monotone on each side, its
    order there is that of the draws themselves.
    """

    def __init__(self, draws: np.ndarray) -> None:
        self._draws = np.sort(draws)

    def count_reaching(self, value: float) -> int:
        """Return the k for which (1 + k) / (1 + draws) is twice the nearer tail's p-value."""
        tail = min((self._draws <= value).sum(), (self._draws >= value).sum())
        return min(2 * int(tail) + 1, len(self._draws))

    def interval(self, confidence_level: float) -> tuple[float, float]:
        """Return the ends of the values that are not rejected."""
        rank = quantile_ranks((1 + confidence_level) / 2, len(self._draws))[1]
        return self._draws[-rank], self._draws[rank - 1]


class CoefficientProfile:
    """The profile of one coefficient, with its ``draws``.

    It rises on each side of the estimate: for the squared loss exactly, since the coefficient that
    fits a plan is a ratio of linear functions of it. So bisection places all draws in a few solves.
    """

    def __init__(self, profile: PartialProfile, draws: np.ndarray) -> None:
        self._profile, self._draws = profile, np.sort(draws).tolist()
        self._estimate = float(profile.estimate[0])
        self._known = {self._estimate: 0.0}

    def signed(self, value: float) -> float:
        """Return R_n, negated below the estimate, which makes it an increasing function."""
        if value not in self._known:
            size = self._profile(np.array([value]))
            self._known[value] = math.copysign(size, value - self._estimate)
        return self._known[value]

    def count_reaching(self, value: float) -> int:
        """Return how many draws have a profile at least that at ``value``."""
        draws, level = self._draws, abs(self.signed(value))
        below = above = 0
        if self.signed(draws[0]) <= -level:
            below = bisect_right(draws, -level, key=self.signed)
        if self.signed(draws[-1]) >= level:
            above = len(draws) - bisect_left(draws, level, key=self.signed)
        return min(below + above, len(draws))

    def interval(self, confidence_level: float) -> tuple[float, float]:
        """Return the ends of {value : R_n ≤ δ*}."""
        draws, signed = self._draws, self.signed
        rank = quantile_ranks(confidence_level, len(draws))[1]
        # The least `rank` profiles are those of a run of neighbours, whose two ends are most alike.
        runs = list(zip(draws, draws[rank - 1 :], strict=False))
        turn = bisect_left(runs, True, key=lambda run: signed(run[1]) >= -signed(run[0]))
        nearest = runs[max(turn - 1, 0) : turn + 1]
        radius = min(max(-signed(first), signed(last)) for first, last in nearest)
        return self._end(radius, -1.0), self._end(radius, 1.0)

    def _end(self, radius: float, side: float) -> float:
        """Return where the profile passes ``radius``, on one side of the estimate."""
        from scipy.optimize import brentq

        if radius in (0, np.inf):
            return side * np.inf if radius else self._estimate
        width = float(np.ptp([self._estimate, self._draws[0], self._draws[-1]]))
        for doubling in range(_MAX_DOUBLINGS):
            if beyond := [side * v for v, size in self._known.items() if side * size >= radius]:
                break
            self.signed(self._estimate + side * width * 2**doubling)
        else:
            return side * np.inf
        outer = min(beyond)
        inner = max(side * v for v in self._known if side * v < outer)

        def excess(value: float) -> float:  # The root is nearly linear, and the cap keeps ∞ out.
            return math.sqrt(min(abs(self.signed(value)) / radius, 100.0)) - 1

        return brentq(excess, side * inner, side * outer, xtol=_END_TOL * width)
