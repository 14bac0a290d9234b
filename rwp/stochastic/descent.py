"""The robust fit by stochastic gradient descent on the smoothed objective."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from rwp._checks import check_choice, check_count, check_positive
from rwp._docs import documented
from rwp._search.search import Moves, MoveSearch
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import Solution, thinned_plan
from rwp.data.units import Design
from rwp.errors import warn_unconverged
from rwp.pool.fit_program import FitProgram
from rwp.pool.fit_solver import FitSolver
from rwp.problem import Approximation
from rwp.stochastic.multilevel import MAX_BASE_SIZE
from rwp.stochastic.sampled_gradient import GradientSampler, RememberingSampler
from rwp.stochastic.smoothed import SmoothedProgram
from rwp.stochastic.steps import adaptive_steps, plain_steps

MAX_STEPS = 10**8
MAX_BATCH_SIZE = 1024
MAX_MEMORY = 1024
_BOUND_TOL, _BOUND_ROUNDS = 1e-5, 60
# The default smoothing adds at most this share of the loss that it was sized for.
_BIAS = 0.1
# Gaps, as shares of the value, that end the restarts and that deserve a warning.
_SMALL_GAP, _LARGE_GAP = 0.02, 0.1
# A run restarts only at a value below this share of the null model's.
_RESTART_BELOW, _MAX_RESTARTS = 0.25, 3
# Each restart shortens the steps of λ by this factor. Its noise keeps it above its optimum.
_MULTIPLIER_DAMPING = 0.15
_MAX_FINISHES = 10
_FINISH_NOTE = (
    f"The descent ended more than {_SMALL_GAP:.0%} above its lower bound, so this model comes "
    "from an exact solve on the moves that it had met. For the descent's own, raise n_steps or "
    "give a smoothing."
)


@documented
@dataclass(frozen=True, kw_only=True)
class SGD:
    """Settings of the stochastic solver. ``solver="sgd"`` is ``solver=SGD()``.

    Parameters
    ----------
    n_steps : int
        Steps in a run. With adaptive steps and the default smoothing, a run that ends far below
        the loss of the model without coefficients is restarted, at most three times, until its
        bounds are within 2%. If 2,000 steps or more leave them wider, an exact solve on the moves
        that the run has met gives the model, and the result's notes say so.
    smoothing : float, optional
        ε, in the units of the loss. The smoothed objective is at most ε·log N above the true
        one. By default that is a tenth of the loss of the model without coefficients, and in a
        restart a tenth of the value reached.
    batch_size : int
        Labeled rows in each step.
    base_size : int
        Draws at the estimator's lowest level. Each row draws 5.4 times as many, on average.
    memory : int
        How many of its best moves each row remembers. Their terms are summed exactly, which
        removes most of the variance and adds no bias.
    adaptive : bool
        Whether to scale each variable's steps by its gradients, and average the iterates.
        Otherwise step k is ``step_size`` / k^0.6 times the gradient, and the last iterate counts.
    step_size : float

    References
    ----------
    {paper}

    Examples
    --------
    >>> from rwp import solve
    >>> X, y = [[0.0], [1.0], [2.0], [0.5], [1.5]], [0.0, 1.0, 2.0, None, None]
    >>> fit = solve(X, y, 0.1, solver=SGD(n_steps=500), rng=0)
    >>> fit.status, fit.lower <= solve(X, y, 0.1).value <= fit.upper
    ('approximate', True)
    """

    n_steps: int = 2000
    smoothing: float | None = None
    batch_size: int = 32
    base_size: int = 16
    memory: int = 32
    adaptive: bool = True
    step_size: float = 0.3

    def __post_init__(self) -> None:
        check_count("n_steps", self.n_steps, most=MAX_STEPS)
        check_count("batch_size", self.batch_size, most=MAX_BATCH_SIZE)
        check_count("base_size", self.base_size, most=MAX_BASE_SIZE)
        check_positive("step_size", self.step_size)
        if self.memory != 0:
            check_count("memory, unless it is 0,", self.memory, most=MAX_MEMORY)
        if self.smoothing is not None:
            check_positive("smoothing", self.smoothing)

    @classmethod
    def paper(cls, n_rows: int, **changes: Any) -> "SGD":
        """Return the paper's form: ε = 1 / log N, one row a step, a base of one, plain steps.

        The paper asks only that the steps sum to ∞ and their squares do not. Their size needs
        tuning: pass ``step_size``, or any other setting, in ``changes``.
        """
        smoothing = 1 / np.log(max(check_count("n_rows", n_rows), 2))
        plain = {"batch_size": 1, "base_size": 1, "memory": 0, "adaptive": False}
        return cls(**{"smoothing": smoothing, "step_size": 0.01, **plain, **changes})


def as_solver(
    solver: str | SGD, rng: np.random.Generator | int | None, tol: float
) -> Approximation | None:
    """Return the solver that a user's argument stands for; None for the exact one."""
    named = {"exact": None, "sgd": SGD()}
    options = solver if isinstance(solver, SGD) else check_choice("solver", solver, named)
    if options is None:
        return None

    def descend(
        search: MoveSearch, design: Design, radius: float, ridge: float
    ) -> tuple[Solution, tuple[str, ...]]:
        descent = Descent(search, design, radius, ridge, options, rng)
        return descent.solve(tol), descent.notes

    return descend


class _Shortlisted(FitProgram):
    """The fit when each row has a few moves, as many as any other. Its plans are true plans."""

    def __init__(
        self, search: MoveSearch, design: Design, radius: float, ridge: float, moves: Moves
    ) -> None:
        super().__init__(search, design, radius, ridge)
        self._moves = moves.take(np.argsort(moves.row, kind="stable"))

    def _best_moves(
        self, f: np.ndarray, multiplier: float, floor: np.ndarray
    ) -> tuple[np.ndarray, Moves]:
        moves = self._moves._replace(anchor=f[self._moves.column])
        gains = self.loss.value(moves.label, moves.anchor) - multiplier * moves.cost
        table = gains.reshape(self.n_rows, -1)
        best = table.argmax(axis=1) + table.shape[1] * np.arange(self.n_rows)
        return np.maximum(gains[best], floor), moves.take(best[gains[best] > floor])


def _is_close(solution: Solution) -> bool:
    return solution.value - solution.plan.bound <= _SMALL_GAP * abs(solution.value)


class Descent:
    """One run of the stochastic solver, in the coordinates x = (θ, λ) of a `FitProgram`."""

    def __init__(
        self,
        search: MoveSearch,
        design: Design,
        radius: float,
        ridge: float,
        options: SGD,
        rng: np.random.Generator | int | None,
    ) -> None:
        if radius == np.inf:
            raise ValueError('The stochastic solver needs a finite radius. Use solver="exact".')
        self._problem, self._options = (search, design, radius, ridge), options
        self._program = FitProgram(*self._problem)
        self.notes: tuple[str, ...] = ()
        self._log_moves = float(np.log(max(len(design.Z), 2) * (1 + (search.flip_cost < np.inf))))
        self._scale = self._program.scale
        smoothing = options.smoothing or _BIAS * self._scale / self._log_moves
        self.smoothed = SmoothedProgram(search, design.Z, radius, smoothing)
        common = (self.smoothed, np.random.default_rng(rng), options.batch_size, options.base_size)
        self._sampler = (
            RememberingSampler(*common, options.memory)
            if options.memory
            else GradientSampler(*common)
        )

    def iterates(self) -> Iterator[np.ndarray]:
        """Yield the answer after each step, without end. The first step is from the null model."""
        start = self._program.null.copy()
        start[-1] = 10 * self._program.lengths(start)[-1]  # A typical multiplier.
        if self._options.adaptive:
            return self._adaptive_iterates(start, np.ones(len(start)))
        return plain_steps(self._gradient, start, self._options.step_size)

    def _adaptive_iterates(self, start: np.ndarray, damping: np.ndarray) -> Iterator[np.ndarray]:
        # A ridge is stiff where the features barely vary, so change coordinates to even it out.
        curvature = 0.2 * self._scale / self._program.lengths(0 * start)[0] ** 2
        stiffness, axes = np.linalg.eigh(self._program.penalty[:-1, :-1] / curvature)
        root = np.eye(len(start))
        root[:-1, :-1] = axes / np.sqrt(1 + np.maximum(stiffness, 0.0)) @ axes.T
        steps = adaptive_steps(
            lambda u: root @ self._gradient(root @ u),
            np.linalg.solve(root, start),
            lambda u: damping * self._lengths(u),
            self._options.step_size,
        )
        return (root @ u for u in steps)

    def _gradient(self, x: np.ndarray) -> np.ndarray:
        return self._sampler(x) + self._program.penalty @ x

    def _lengths(self, x: np.ndarray) -> np.ndarray:
        lengths = self._program.lengths(x)
        lengths[:-1] /= np.sqrt(len(x) - 1)  # All of θ moves at once.
        return lengths

    def evaluate(self, x: np.ndarray) -> tuple[float, Moves]:
        """Return the unsmoothed objective at x, and each row's best move."""
        program, (search, design, *_) = self._program, self._problem
        floor = np.full(program.n_rows, -np.inf)
        gains, moves = search.best(design.Z @ x[:-1], max(float(x[-1]), 0.0), floor)
        worst = search.sample.mass @ gains
        return float(x @ (program.linear + program.penalty @ x / 2) + worst), moves

    def solve(self, tol: float) -> Solution:
        """Take the steps, then bound the unsmoothed problem from both sides."""
        options = self._options
        best = self._run(self.iterates())
        if options.adaptive and not options.smoothing:
            for restart in range(_MAX_RESTARTS):
                if _is_close(best) or not 0 < best.value < _RESTART_BELOW * self._scale:
                    break
                best = self._restart(best, _MULTIPLIER_DAMPING ** (restart + 1))
            if options.n_steps >= SGD.n_steps:  # Whoever cuts a run short wants to see its end.
                best = self._finish(best)
        gap, bias = best.value - best.plan.bound, self.smoothed.smoothing * self._log_moves
        if gap > min(bias, _LARGE_GAP * abs(best.value)):
            remedy = "Lower smoothing" if options.smoothing and gap <= bias else "Raise n_steps"
            warn_unconverged(
                f"After {best.n_iter} steps the value is {best.value:.6g}, and no model's is below "
                f"{best.plan.bound:.6g}. Smoothing explains at most {bias:.2g} of that gap. "
                f'{remedy}, or use solver="exact".',
                stacklevel=4,
            )
        return replace(best, status="optimal") if gap <= tol * abs(best.value) else best

    def _finish(self, best: Solution) -> Solution:
        """Close a wide gap by exact solves on the moves met, adding those that beat each answer.

        At a tiny radius the worst case moves a millionth of a row a long way. The gradient in λ
        then differs by that factor on the two sides of a kink, along which the descent crawls.
        """
        moves = self._met(best.working_set)
        for _ in range(_MAX_FINISHES):
            if _is_close(best):
                break
            x, plan = self._solve_on(moves)
            value, worst = self.evaluate(x)
            moves = moves.join(worst)
            if plan.bound > best.plan.bound:
                best = replace(best, plan=plan)
            if value < best.value:
                best, self.notes = replace(best, x=x, value=value), (_FINISH_NOTE,)
        return best

    def _restart(self, last: Solution, multiplier_damping: float) -> Solution:
        """Run on from ``last`` at the scale of its value, and keep the better of each bound.

        With little noise the optimum is far below the null model's loss, and a smoothing and steps
        that suit the start swamp it. Shrinking them within the first run stalls the descent.
        """
        self.smoothed.smoothing = _BIAS * last.value / self._log_moves
        damping = np.full(len(last.x), np.sqrt(last.value / self._scale))
        damping[-1] = multiplier_damping
        again = self._run(self._adaptive_iterates(last.x, damping))
        return replace(
            again if again.value < last.value else last,
            plan=again.plan if again.plan.bound > last.plan.bound else last.plan,
            n_iter=last.n_iter + again.n_iter,
        )

    def _run(self, iterates: Iterator[np.ndarray]) -> Solution:
        """Take ``n_steps`` of the iterates, and bound the last."""
        n_steps = self._options.n_steps
        try:
            with np.errstate(over="raise", invalid="raise"):
                x = next(islice(iterates, n_steps - 1, None))
                value, moves = self.evaluate(x)
        except FloatingPointError:
            raise ValueError(
                "The stochastic solver diverged. Lower step_size, or use adaptive steps."
            ) from None
        return Solution(
            x, value, self._solve_on(self._met(moves))[1], moves, "approximate", n_steps
        )

    def _met(self, best: Moves) -> Moves:
        """Return the moves that the rows remember, and their ``best`` ones."""
        sampler, search = self._sampler, self._problem[0]
        known = sampler.remembered() if isinstance(sampler, RememberingSampler) else search.stay()
        return known.join(best)

    def _solve_on(self, moves: Moves) -> tuple[np.ndarray, Plan]:
        """Return the best point against these moves alone, and the best plan among them."""
        program = _Shortlisted(*self._problem, moves)
        solution = FitSolver(program, tol=_BOUND_TOL, max_iter=_BOUND_ROUNDS).solve()
        return solution.x, thinned_plan(program, solution, _BOUND_TOL)
