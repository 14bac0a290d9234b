"""The problem on a working set of moves, and what a program must offer to be solved."""

from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from rwp._search.search import Moves
from rwp._solvers.central_path import CentralPath, Iterate
from rwp._solvers.pieces import Pieces
from rwp._solvers.prediction_space import PredictionSpace
from rwp._solvers.sifting import sifted

_MANY_PIECES = 4000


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

    def certify(
        self, pieces: Pieces, share: np.ndarray, x: np.ndarray, needed: float = -np.inf
    ) -> Plan:
        """Return the plan of these shares. Its bound may be −∞ if it falls short of ``needed``."""

    def lengths(self, x: np.ndarray) -> np.ndarray:
        """Return, for each variable, the size of a large change near x."""

    def resolution(self, x: np.ndarray) -> float:
        """Return the change in the objective that rounding hides near x."""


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
    reach: float = np.inf,
    floor: float = -np.inf,
) -> Iterate:
    """Minimise over these pieces alone, plus Σ damping · (x − center)² / 2.

    The added term keeps the problem bounded while pieces are missing. The duality gap goes
    from about ``gap`` to ``target``. Only with ``feasible`` do the shares balance the gradient
    closely enough to certify anything. Pieces with few features need a diagonal penalty.

    ``reach`` is a guess at the distance to the solution, in the program's lengths. The solve
    gives up once the objective is below ``floor``.
    """
    n = program.n_rows
    linear = n * (program.linear - damping * center)
    goal = n * target, 1e-10 if feasible else 0.3, n * floor

    def solve(pieces: Pieces) -> Iterate:
        path, space = _central_path(pieces, start, linear, n * program.penalty, n * damping)
        x, share, left, tops = path.follow(n * gap, goal, max_steps)
        return Iterate(space.expand(x) if space else x, share, left / n, tops)

    if len(pieces.row) - n > _MANY_PIECES and reach < np.inf and not pieces.has_few_features:
        return sifted(solve, pieces, start, program.lengths(center), reach, n * target)
    return solve(pieces)


def _central_path(
    pieces: Pieces, start: np.ndarray, linear: np.ndarray, penalty: np.ndarray, damping: np.ndarray
) -> tuple[CentralPath, PredictionSpace | None]:
    """Return the path, and the space that it lies in unless that is x's. Overwrites ``penalty``."""
    if pieces.has_few_features:
        with suppress(np.linalg.LinAlgError):
            space = PredictionSpace(pieces, linear, penalty.diagonal() + damping)
            return CentralPath(
                space.pieces, space.reduce(start), space.linear, space.hessian
            ), space
    penalty.reshape(-1)[:: len(start) + 1] += damping
    return CentralPath(pieces, start, linear, penalty), None
