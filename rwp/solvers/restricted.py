"""The problem on a working set of moves, and what a program must offer to be solved."""

from typing import NamedTuple, Protocol

import numpy as np

from rwp.solvers.interior_point import InteriorPoint, row_maxima
from rwp.transport.search import Moves


class Pieces(Protocol):
    """The convex functions g of ``moves``. Further pieces and rows may follow theirs."""

    moves: Moves
    row: np.ndarray
    n_rows: int
    curved: bool

    def values(self, x: np.ndarray) -> np.ndarray:
        """Return each g(x)."""

    def derivatives(
        self, x: np.ndarray, share: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        """Return the gradients, of shape (len(x), K), and the Hessian of Σ share · g."""


class Plan(NamedTuple):
    """Moves, the share of its row's mass that each carries, and the lower bound they prove."""

    moves: Moves
    share: np.ndarray
    bound: float


class Program(Protocol):
    """min over x of  linear @ x + x @ penalty @ x / 2 + mean_i max_j g_ij(x)."""

    n_rows: int
    linear: np.ndarray
    penalty: np.ndarray

    def pieces(self, moves: Moves) -> Pieces:
        """Return the pieces of these moves."""

    def search(self, x: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, Moves]:
        """Return each row's greatest piece, and the moves that exceed ``floor``."""

    def is_unbounded(self, x: np.ndarray, value: float, moves: Moves) -> bool:
        """Return whether x, whose objective is ``value``, proves that the minimum is −∞."""

    def certify(self, pieces: Pieces, share: np.ndarray, x: np.ndarray) -> Plan:
        """Return the plan of these shares. Its bound is −∞ if it proves nothing."""

    def lengths(self, x: np.ndarray) -> np.ndarray:
        """Return, for each variable, the size of a large change near x."""

    def resolution(self, x: np.ndarray) -> float:
        """Return the change in the objective that rounding hides near x."""


class Iterate(NamedTuple):
    """A point, the pieces' multipliers, and their duality gap on the working set."""

    x: np.ndarray
    share: np.ndarray
    gap: float


def tops(pieces: Pieces, values: np.ndarray) -> np.ndarray:
    """Return each row's greatest value."""
    greatest = np.empty(pieces.n_rows)
    row_maxima(pieces.row, values, greatest)
    return greatest


def slacks(pieces: Pieces, x: np.ndarray) -> np.ndarray:
    """Return how far each move is, at x, below the best of its row."""
    values = pieces.values(x)
    return (tops(pieces, values)[pieces.row] - values)[: len(pieces.moves.row)]


def solve_restricted(
    program: Program,
    pieces: Pieces,
    start: np.ndarray,
    center: np.ndarray,
    damping: np.ndarray,
    *,
    gap: float,
    target: float,
    feasible: bool,
    max_steps: int = 100,
) -> Iterate:
    """Minimise over these pieces alone, plus Σ damping · (x − center)² / 2.

    The added term keeps the problem bounded while pieces are missing. The duality gap goes
    from about ``gap`` to ``target``. Only with ``feasible`` do the shares balance the gradient
    closely enough to certify anything.
    """
    n = program.n_rows
    values = pieces.values(start)
    method = InteriorPoint(pieces.row, pieces.n_rows, start, values, gap, weight=n)
    hessian = program.penalty.copy()
    hessian.flat[:: len(start) + 1] += damping
    linear = program.linear - damping * center
    residual_cut = 1e-10 if feasible else 0.3

    if not pieces.curved:
        slopes, _ = pieces.derivatives(start, method.share)
        goal = (target, residual_cut)
        gap, _ = method.advance(values, slopes, linear + hessian @ start, hessian, goal, max_steps)
        return Iterate(method.x, method.share, gap)

    def objective(x: np.ndarray, highest: float) -> float:
        return float(x @ (linear + hessian @ x / 2)) + highest / n

    height, residual = objective(start, tops(pieces, values).sum()), 1.0
    for _ in range(max_steps):
        x, state, ceiling = method.x.copy(), method.state.copy(), height + gap
        slopes, curvature = pieces.derivatives(x, method.share)
        gap, left = method.advance(
            values, slopes, linear + hessian @ x, hessian + curvature / n, (target, 0.0), 2, True
        )
        # The linear model can overshoot, so shorten a step that raises the true objective.
        for _ in range(40):
            values = pieces.values(method.x)
            highest = tops(pieces, values).sum()
            height = objective(method.x, highest)
            if height <= ceiling + 1e-14 * abs(ceiling):
                break
            method.x[:] = (method.x + x) / 2
            method.state[:] = (method.state + state) / 2
            gap, left = float(method.share @ method.slack) / n, (1 + left) / 2
        residual *= left
        gap = max(gap, float(highest - method.share @ values) / n)
        if gap <= target and residual <= residual_cut:
            break
    return Iterate(method.x, method.share, gap)
