"""The semi-supervised distributionally robust fit."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rwp.errors import NoFiniteOptimumError
from rwp.pool.fit_program import FitProgram
from rwp.free.fit import FreeFitProblem
from rwp.free.forms import is_free
from rwp.results import FitResult, plan_matrix
from rwp.stochastic.descent import SGD, Descent, as_sgd
from rwp._solvers.newton import fit_weighted, separated_rows
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import MAX_ITER, TOL, Solution, thinned_plan
from rwp._checks import (
    check_count,
    check_fraction,
    check_nonnegative,
)
from rwp.costs import Cost, CostLike, as_cost
from rwp._search.finders import cost_blocks
from rwp.losses import Loss, as_loss
from rwp.data.sample import Sample, as_sample
from rwp._search.search import MoveSearch
from rwp.data.units import Design, whiten

_NULL_NOTE = (
    "Every coefficient is 0: the radius is at or past the null radius, so the worst case can "
    "erase all of the signal. For a model that uses the features, give a smaller radius."
)
_POOL_IS_LEVEL = "no unlabeled row varies in that direction"


def solve(
    X: ArrayLike,
    y: ArrayLike,
    radius: float,
    *,
    loss: str | Loss = "squared",
    cost: CostLike = None,
    support: str = "pool",
    flip_cost: float = np.inf,
    fit_intercept: bool = True,
    ridge: float = 0.0,
    solver: str | SGD = "exact",
    rng: np.random.Generator | int | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
) -> FitResult:
    """Fit the linear model with the least worst-case loss within a transport budget.

    Minimises  λδ + mean_i max_j (loss(y_i, θᵀz_j) − λc_ij) + ridge/2 · ‖coef‖²  over θ and
    λ ≥ 0. The paper smooths the maximum; the default solver does not.

    Parameters
    ----------
    X, y, loss, cost, support, tol, max_iter, n_jobs
        As in `wasserstein_profile`.
    radius : float
        The budget δ, in the units of the cost. 0 gives the ordinary fit; ∞ is allowed.
    flip_cost : float
        In classification, the added cost of flipping a row's label. By default none may flip.
    fit_intercept : bool
    ridge : float
    solver : {"exact", "sgd"} or SGD
        "sgd" is the paper's stochastic descent. Its status is "approximate" unless its bounds meet.
    rng : Generator or int, optional
        Has no effect on the exact solver, which is deterministic.

    Returns
    -------
    FitResult

    Raises
    ------
    NoFiniteOptimumError
        If the loss keeps falling as the coefficients grow, as for separable classes without
        a pool or a ridge.

    Examples
    --------
    >>> X, y = [[-1.0], [1.0], [0.0]], [-1.0, 1.0, None]
    >>> [solve(X, y, radius).coef.round(3).tolist() for radius in (0.0, 10.0)]
    [[1.0], [0.0]]
    """
    loss = as_loss(loss)
    stochastic = as_sgd(solver)
    radius = check_nonnegative("radius", radius, finite=False)
    ridge = check_nonnegative("ridge", ridge)
    sample = as_sample(X, y, classification=loss.classification)
    options: dict[str, Any] = {
        "flip_cost": flip_cost,
        "fit_intercept": fit_intercept,
        "tol": check_fraction("tol", tol),
        "max_iter": check_count("max_iter", max_iter),
    }
    if is_free(support):
        if stochastic is not None:
            raise ValueError('SGD samples rows of X, so support="free" needs solver="exact".')
        return FreeFitProblem(sample, loss, cost, **options).solve(radius, ridge)
    problem = FitProblem(sample, loss, as_cost(cost), n_jobs=n_jobs, **options)
    return next(problem._fits([radius], ridge, stochastic, rng))


class FitProblem:
    """Checked data and options, ready to be fitted at any radius and ridge."""

    def __init__(
        self,
        sample: Sample,
        loss: Loss,
        cost: Cost,
        *,
        flip_cost: float = np.inf,
        fit_intercept: bool = True,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        n_jobs: int | None = None,
    ) -> None:
        self.loss, self._tol, self._max_iter = loss, tol, max_iter
        self._shift = 0.0
        if fit_intercept and loss.ramp is not None:
            # The loss sees only y − f, so an offset in y would cost digits and change nothing.
            self._shift = float(sample.y[0] + np.mean(sample.y - sample.y[0]))
            sample = replace(sample, y=sample.y - self._shift)
        self.search = MoveSearch(sample, loss, cost, n_jobs, flip_cost)
        self.design = whiten(sample.X, intercept=fit_intercept, resist_outliers=True)

    def solve(self, radius: float, ridge: float = 0.0) -> FitResult:
        """Return the robust fit."""
        return self.path([radius], ridge)[0]

    def path(self, radii: Iterable[float], ridge: float = 0.0) -> list[FitResult]:
        """Return the robust fit at each radius. Each starts from the last, so sort the radii."""
        return list(self._fits(radii, ridge))

    def _fits(
        self,
        radii: Iterable[float],
        ridge: float,
        sgd: SGD | None = None,
        rng: np.random.Generator | int | None = None,
    ) -> Iterator[FitResult]:
        sample, loss = self.search.sample, self.search.loss
        keeps_labels = self.search.flip_cost == np.inf
        escaping = np.zeros(len(sample.X), dtype=bool)
        if ridge == 0 and keeps_labels and not loss.attains_minimum:
            escaping[sample.labeled] = _separated_despite_pool(sample, loss, self.design.Z)
        way_out = _cost_of_leaving(self.search, escaping)
        design = self.design if ridge or loss.has_curvature else _aligned(self.design, sample)
        program = FitProgram(self.search, design, 0.0, ridge)
        for radius in radii:
            if radius == 0 and loss.has_curvature:
                yield self._ordinary_fit(ridge)
                continue
            if escaping.any() and sample.n_unlabeled == 0:
                raise _separation_error(escaping, "there are no unlabeled rows")
            if radius < way_out:
                raise _separation_error(escaping, _POOL_IS_LEVEL)
            program.move_to(radius)
            if keeps_labels and (program.null_value == loss.least or design.basis.size == 0):
                stay = self.search.stay()
                plan = Plan(stay, np.ones(sample.n_labeled), program.null_value)
                solution = Solution(program.null, program.null_value, plan, stay, "optimal")
                yield self._result(design, solution, radius, ridge, 0.0)
                continue
            if sgd is not None and radius > 0:
                descent = Descent(self.search, design, radius, ridge, sgd, rng)
                solution = descent.solve(self._tol)
                yield self._result(design, solution, radius, ridge, 0.0, descent.notes)
                continue
            solution = program.solve(tol=self._tol, max_iter=self._max_iter)
            plan, notes = thinned_plan(program, solution, self._tol), []
            solution = replace(solution, plan=plan)
            null_gap = program.null_value - plan.bound
            if keeps_labels and null_gap <= self._tol * abs(program.null_value):
                solution.x, solution.value = program.null, program.null_value
                solution.status, notes = "optimal", [_NULL_NOTE]
            elif plan.share @ escaping[plan.moves.column] > 1e-4:
                raise _separation_error(escaping, _POOL_IS_LEVEL)
            rounding = program.resolution(solution.x)
            yield self._result(design, solution, radius, ridge, rounding, tuple(notes))

    def _ordinary_fit(self, ridge: float) -> FitResult:
        sample, loss = self.search.sample, self.search.loss
        design = whiten(sample.X[sample.labeled], intercept=self.design.has_intercept)
        escaping = np.zeros(len(sample.X), dtype=bool)
        escaping[sample.labeled] = ridge == 0 and separated_rows(loss, design.Z, sample.y)
        if escaping.any():
            raise _separation_error(escaping, "at radius 0 no row may move")
        share, start = np.ones(sample.n_labeled), np.zeros(design.Z.shape[1])
        mass, penalty = share / sample.n_labeled, design.penalty(ridge)
        fit = fit_weighted(loss, design.Z, sample.y, mass, start, penalty=penalty)
        stay = self.search.stay()
        plan = Plan(stay, share, max(fit.lower, loss.least))
        rounding = 1e-14 * float(mass @ loss.value(sample.y, 0 * sample.y))
        solution = Solution(np.append(fit.theta, 0.0), fit.value, plan, stay, "optimal", 1)
        return self._result(design, solution, 0.0, ridge, abs(rounding))

    def _result(
        self,
        design: Design,
        solution: Solution,
        radius: float,
        ridge: float,
        rounding: float,
        notes: tuple[str, ...] = (),
    ) -> FitResult:
        coef, intercept = design.to_user(solution.x[:-1])
        plan, sample = solution.plan, self.search.sample
        if plan.bound == -np.inf:  # Stopped before any plan was checked; staying is always valid.
            plan = Plan(self.search.stay(), np.ones(sample.n_labeled), self.search.loss.least)
        flips = plan.moves.label != sample.y[plan.moves.row]
        result = FitResult(
            coef=coef + 0.0,
            intercept=intercept + self._shift,
            value=solution.value,
            lower=min(plan.bound, solution.value),
            upper=solution.value,
            status=solution.status,
            allowed_gap=self._tol * abs(solution.value) + rounding,
            n_iter=solution.n_iter,
            multiplier=max(float(solution.x[-1]), 0.0) if radius else np.inf,
            plan=plan_matrix(plan, sample),
            flipped=np.bincount(plan.moves.row, plan.share * flips, sample.n_labeled),
            radius=radius,
            ridge=ridge,
            notes=notes,
        )
        result.warn_unless_certified(self._tol)
        return result


def _aligned(design: Design, sample: Sample) -> Design:
    """Turn the axes so that a labeled outlier lies along one of them.

    Its rounding then stays in that coordinate. Spread over all, it hides the slope that a plan
    of tangents must cancel, unless a ridge absorbs that.
    """
    rank = design.basis.shape[1]
    own = design.Z[sample.labeled, :rank]
    if np.einsum("ij,ij->i", own, own).max() <= 2 * len(design.Z):  # White rows are within √N.
        return design
    axes = np.linalg.qr(own[np.argsort(-np.linalg.norm(own, axis=1))[:rank]].T, "complete")[0]
    Z = np.column_stack([design.Z[:, :rank] @ axes, design.Z[:, rank:]])
    return Design(Z, design.mean, design.basis @ axes)


def _separated_despite_pool(sample: Sample, loss: Loss, Z: np.ndarray) -> np.ndarray:
    """Return the labeled rows that a model separates while it predicts 0 on the whole pool.

    Both classes may move to any pool row, so only such a model separates every allowed move.
    """
    Z = Z / np.maximum(np.linalg.norm(Z, axis=1, keepdims=True), 1)  # Signs alone matter.
    own = Z[sample.labeled]
    moments, rounding = Z.T @ Z - own.T @ own, 1e-13 * len(Z)
    with suppress(np.linalg.LinAlgError):  # The quick way to see that the pool spans everything.
        np.linalg.cholesky(moments - rounding * np.eye(len(moments)))
        return np.zeros(len(own), dtype=bool)
    spread, directions = np.linalg.eigh(moments)
    return separated_rows(loss, own @ directions[:, spread < rounding], sample.y)


def _cost_of_leaving(search: MoveSearch, escaping: np.ndarray) -> float:
    """Return a radius below which every plan leaves mass on the ``escaping`` rows of X."""
    sample = search.sample
    blocks = cost_blocks(search.geometry, sample, np.flatnonzero(escaping[sample.labeled]))
    total = sum(costs.min(axis=1, where=~escaping, initial=np.inf).sum() for _, costs in blocks)
    return float(total) / sample.n_labeled


def _separation_error(separated: np.ndarray, reason: str) -> NoFiniteOptimumError:
    rows = np.flatnonzero(separated)
    which = (
        f"row {rows[0]}" if len(rows) == 1 else f"rows ({len(rows)} of them, from row {rows[0]})"
    )
    return NoFiniteOptimumError(
        f"There is no finite optimum: a linear model separates labeled {which} from the other "
        f"class, and {reason}, so the loss keeps falling as the coefficients grow. Add a ridge, "
        "such as ridge=0.01; drop any column that is non-zero in a few rows only; or use a "
        "positive radius with more unlabeled rows."
    )
