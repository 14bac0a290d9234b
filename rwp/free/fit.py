"""The supervised fit: when labeled rows may move anywhere, the worst case is a penalty.

With ‖·‖ the dual of the cost's norm, and a loss whose steepest slope is L,

    mean loss + δ·L·‖coef‖      for a norm as the cost;
    (√MSE + √δ·‖coef‖)²         for the squared loss and a squared norm.
"""

import math

import numpy as np

from rwp._solvers.newton import best_constant, separated_rows
from rwp._solvers.root_lasso import solve_root_lasso
from rwp._solvers.saddle import Saddle, minimize
from rwp._solvers.saddle_terms import EuclideanNorm, MaxNorm, RampSum, Term
from rwp.data.units import centered, whiten
from rwp.errors import NoFiniteOptimumError
from rwp.free.forms import FreeForm
from rwp.free.results import FreeFitResult
from rwp.free.terms import WeightedRampSum, WeightedSoftplusSum
from rwp.losses import LogisticLoss
from rwp.problem import Problem

_NORMS = {1: RampSum, 2: EuclideanNorm, np.inf: MaxNorm}
# Solving past the tolerance leaves room to round small coefficients to exactly 0.
_MARGIN = 0.1
_NULL_NOTE = (
    "Every coefficient is 0: at this radius the penalty outweighs all of the signal. For a model "
    "that uses the features, give a smaller radius."
)


class PenalisedFit:
    """The labeled rows, centred and ready to be fitted at any radius and ridge."""

    def __init__(self, problem: Problem, form: FreeForm) -> None:
        sample, loss, fit_intercept = problem.sample, problem.loss, problem.fit_intercept
        self.loss, self.form = loss, form
        self._has_intercept, self._tol, self._max_iter = (
            fit_intercept,
            problem.tol,
            problem.max_iter,
        )
        self._X, self._y = sample.X[sample.labeled], sample.y
        self._sample, self._mass = sample, sample.mass
        self._roots = np.sqrt(sample.relative_weights)
        self._mean, self._shift = np.zeros(self._X.shape[1]), 0.0
        if fit_intercept:
            self._X, self._mean = centered(self._X, sample.weights)
            if not loss.classification:
                deviations, level = centered(self._y[:, None], sample.weights)
                self._y, self._shift = deviations[:, 0], float(level[0])
        self._moments = np.einsum("i,ij,ij->j", self._mass, self._X, self._X)
        # Past this radius no gradient can outweigh the penalty.
        widths = np.sqrt(self._moments) @ np.abs(self.form.root)
        self._ceiling = float(np.linalg.norm(widths, self.form.order)) ** self.form.power
        # A gap this small is rounding, however near to 0 the value is.
        self._floor = 1e-14 * float(self._mass @ loss.value(self._y, 0 * self._y))

    def solve(self, radius: float, ridge: float = 0.0) -> FreeFitResult:
        """Return the robust fit."""
        form = self.form
        if radius >= self._ceiling:
            coef, constant = 0 * self._mean, self._null_intercept()
            value = self._objective(coef, constant, 0.0, 0.0)
            return self._result(coef, constant, Saddle(coef, value, value), radius, ridge)
        weight = math.sqrt(radius) if form.power == 2 else radius * form.slope
        if form.power == 2 and radius > 0 and ridge == 0:
            # Centred rows and targets leave the intercept at 0.
            rows = self._roots[:, None] * self._X @ form.root
            found = solve_root_lasso(rows, self._roots * self._y, weight, form.dual_order)
            if found and found.value - found.lower <= _MARGIN * self._tol * found.value:
                found.value, found.lower = found.value**2, found.lower**2
                return self._result(form.root @ found.theta, 0.0, found, radius, ridge)
        coef, constant, found = self._minimize(weight, ridge)
        found.value = self._objective(coef, constant, weight, ridge)
        allowed = max(found.value, found.lower * (1 + 0.5 * self._tol))
        # An interior point leaves a trace on every coefficient that should be 0.
        effect = np.abs(coef) * (np.sqrt(self._moments) + radius ** (1 / form.power))
        shares = (1.0, 1e-4, 1e-6, 1e-8) if form.dual_order == 1 else (1.0,)
        for share in shares if radius else ():
            sparse = np.where(effect > share * effect.max(), coef, 0.0)
            value = self._objective(sparse, constant, weight, ridge)
            if value <= allowed:
                coef, found.value = sparse, value
                break
        return self._result(coef, constant, found, radius, ridge)

    def null_radius(self) -> float:
        """Return the radius from which the fit has no coefficients.

        For a loss with a kink it is found by halving, and may be up to twice too large.
        """
        if self.loss.differentiable:
            residuals = self.loss.residual(self._y, np.full(len(self._y), self._null_intercept()))
            return float(self.form.balancing_radius(self._X, residuals, self._mass))
        radius = self._ceiling
        while radius > 1e-6 * self._ceiling and not self.solve(radius / 2).coef.any():
            radius /= 2
        return radius

    def _null_intercept(self) -> float:
        return best_constant(self.loss, self._y, mass=self._mass) if self._has_intercept else 0.0

    def _objective(self, coef: np.ndarray, constant: float, weight: float, ridge: float) -> float:
        fit = float(self._mass @ self.loss.value(self._y, self._X @ coef + constant))
        power = self.form.power
        worst = (fit ** (1 / power) + weight * self.form.size(coef)) ** power
        return worst + ridge / 2 * float(coef @ coef)

    def _minimize(self, weight: float, ridge: float) -> tuple[np.ndarray, float, Saddle]:
        """Return the coefficients, the intercept on the centred rows, and the certificate."""
        X, form, n = self._X, self.form, len(self._y)
        # The penalties' rows are whitened with the data's: they fix the directions that it lacks.
        reach = weight if form.power == 2 else weight / form.slope
        blocks = [self._roots[:, None] * X, reach * math.sqrt(n) * form.inverse]
        if ridge:
            blocks.append(math.sqrt(ridge * n) * np.eye(X.shape[1]))
        design = whiten(np.vstack(blocks), intercept=False)
        Z, basis = design.Z[:n] / self._roots[:, None], design.basis
        if self._has_intercept:
            Z = np.column_stack([Z, np.ones(n)])
            basis = np.column_stack([basis, np.zeros(len(basis))])
        if weight == ridge == 0 and separated_rows(self.loss, Z, self._y).any():
            raise NoFiniteOptimumError(
                "There is no finite optimum: a linear model separates labeled rows of the two "
                "classes, and at radius 0 nothing restrains it. Use a positive radius or ridge."
            )
        terms = [self._loss_term(Z)]
        if weight:
            rows = form.inverse @ basis
            terms.append(_NORMS[form.dual_order](rows, np.zeros(len(rows)), weight))
        penalty = math.sqrt(ridge) * basis  # Half its squared product with θ is the ridge's term.
        if form.power == 2:
            found = self._minimize_square(terms, penalty)
        else:
            found = self._run(terms, penalty, self._floor)
        return basis @ found.theta, float(found.theta[-1]) if self._has_intercept else 0.0, found

    def _loss_term(self, Z: np.ndarray) -> Term:
        loss, y, n, weights = self.loss, self._y, len(self._y), self._sample.relative_weights
        if self.form.power == 2:
            rows = np.column_stack([Z, y]) * np.sqrt(self._mass)[:, None]
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
            return EuclideanNorm(rows[:, :-1], rows[:, -1], 1.0)
        if isinstance(loss, LogisticLoss):
            return WeightedSoftplusSum(weights, -y[:, None] * Z, np.zeros(n), 1 / n)
        if loss.ramp is None:  # The hinge, as a function of 1 − y·f.
            return WeightedRampSum(weights, -y[:, None] * Z, -np.ones(n), 1 / n, 0.0, 1.0)
        low, high, steepness, weight = loss.ramp
        steepness = steepness if loss.differentiable else np.inf
        return WeightedRampSum(weights, -Z, -y, weight / n, low, high, steepness)

    def _run(self, terms: list[Term], penalty: np.ndarray, floor: float) -> Saddle:
        tol, floor = _MARGIN * self._tol, _MARGIN * floor
        return minimize(terms, penalty, tol=tol, floor=floor, max_iter=self._max_iter)

    def _minimize_square(self, terms: list[Term], penalty: np.ndarray) -> Saddle:
        """Minimise φ² plus the ridge's term, where φ is the sum of the terms.

        For any s, φ² ≥ 2sφ − s², with equality at s = φ. So the problem without the square, at
        a ridge divided by 2s, gives a lower bound, and the best s equals φ at its own solution.
        """
        from scipy.optimize import brentq

        start = float(np.linalg.norm(terms[0].offset))
        best = Saddle(np.zeros(penalty.shape[1]), start**2)
        if start == 0:
            return best
        excesses: dict[float, float] = {}

        def excess(log_s: float) -> float:
            if log_s not in excesses:
                s = math.exp(log_s)
                found = self._run(terms, penalty / math.sqrt(2 * s), 1e-14 * start)
                quadratic = float(np.sum(np.square(penalty @ found.theta))) / 2
                root = found.value - quadratic / (2 * s)
                if root**2 + quadratic < best.value:
                    best.theta, best.value = found.theta, root**2 + quadratic
                bound = s * (2 * found.lower - s) if penalty.any() else found.lower**2
                best.lower, best.n_iter = max(best.lower, bound), best.n_iter + found.n_iter
                close = best.value - best.lower <= 3 * _MARGIN * self._tol * best.value
                done = close or not penalty.any()
                excesses[log_s] = 0.0 if done else math.log(max(root, 1e-14 * start)) - log_s
            return excesses[log_s]

        # φ at the solution falls as s grows, so one step brackets the fixed point.
        high = math.log(start)
        low = high + excess(high)
        if excess(low) > 0 > excess(high):
            brentq(excess, low, high, xtol=1e-9, disp=False)
        return best

    def _result(
        self, coef: np.ndarray, constant: float, found: Saddle, radius: float, ridge: float
    ) -> FreeFitResult:
        multiplier, shifts = self._worst_case(coef, self._X @ coef + constant, radius)
        result = FreeFitResult(
            coef=coef + 0.0,
            intercept=constant + self._shift - float(self._mean @ coef),
            value=found.value,
            lower=min(found.lower, found.value),
            upper=found.value,
            status="optimal",
            allowed_gap=self._tol * found.value + self._floor,
            n_iter=found.n_iter,
            multiplier=multiplier,
            flipped=self._sample.by_user_label(np.zeros(len(self._y))),
            shifts=None if shifts is None else self._sample.by_user_label(shifts),
            radius=radius,
            ridge=ridge,
            notes=(_NULL_NOTE,) if radius and not coef.any() else (),
        )
        result.warn_unless_certified(self._tol)
        return result

    def _worst_case(
        self, coef: np.ndarray, f: np.ndarray, radius: float
    ) -> tuple[float, np.ndarray | None]:
        """Return the budget's multiplier, and moves that attain the model's worst case."""
        form = self.form
        if radius == 0 or not coef.any():
            return 0.0 if radius else np.inf, np.zeros_like(self._X)
        size, slopes = form.size(coef), self.loss.derivative(self._y, f)
        if form.power == 2:
            spread = math.sqrt(self._mass @ slopes**2)
            multiplier = size**2 + size * spread / (2 * math.sqrt(radius))
            lengths = math.sqrt(radius) * (slopes / spread if spread else np.ones(len(f)))
        else:
            # Only rows where the loss is at its steepest repay the cost of a move.
            multiplier, steep = form.slope * size, np.abs(slopes) >= form.slope
            if not (steep.any() and self.loss.attains_minimum):
                return multiplier, None
            lengths = radius * np.sign(slopes) * steep / (self._mass @ steep)
        return multiplier, np.outer(lengths, form.steepest(coef))
