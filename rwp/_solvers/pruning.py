"""Dropping the moves that only slow each step."""

from functools import reduce

import numpy as np

from rwp._search.search import Moves
from rwp._solvers.pieces import Pieces

# With more variables, a move costs far more to keep than to find again.
_MANY_VARIABLES = 50


class Pruner:
    """Keeps more after each time that it drops any, which rules out a cycle."""

    def __init__(self, n_rows: int, n_variables: int) -> None:
        self._n_rows, self._is_wide = n_rows, n_variables > _MANY_VARIABLES
        self._room = (1 + n_variables) * n_rows + 100  # Each variable may need a move of every row.
        self._margin, self._dropped = 0.25, list[Moves]()

    def note_setback(self) -> None:
        """Keep more, since dropped moves may have been what held the last step back."""
        self._margin *= 2.0 if self._dropped else 1.0

    def kept(self, pieces: Pieces, x: np.ndarray, size: float, violation: float) -> Moves:
        """Return the moves that are near their row's best at x, for an objective of this ``size``.

        Unless the problem is wide, only a full working set loses any, once x has settled.
        """
        moves = pieces.moves
        is_full = violation < 0.01 * size and len(moves.row) > self._room
        # Where a loss is straight, as Huber's is, Newton steps need the slack moves to hold them.
        ramp = pieces.loss and pieces.loss.ramp
        may_drop = self._is_wide and not (ramp and ramp.high < np.inf)
        if not is_full and not (may_drop and len(moves.row) > 1.5 * self._n_rows):
            return moves
        slack = pieces.slacks(x)
        if is_full:
            count, self._room = int(0.6 * self._room), int(1.3 * self._room)
            return moves.take(np.flatnonzero(slack <= np.partition(slack, count)[count]))
        is_far = (slack > self._margin * size) & (moves.cost > 0)
        if np.count_nonzero(is_far) < 0.2 * len(slack):
            return moves
        self._margin *= 1.4
        self._dropped.append(moves.take(is_far.nonzero()[0]))
        return moves.take((~is_far).nonzero()[0])

    def restored(self, moves: Moves) -> Moves:
        """Add what a wide problem has dropped, and keep it. It may hold a flat direction still."""
        self._is_wide, dropped, self._dropped = False, self._dropped, []
        return reduce(Moves.join, dropped, moves)
