"""The moves that solved draws have used, as a source of cheap plans for the other draws."""

import numpy as np

from rwp._search.search import Moves
from rwp._solvers.pieces import OFFSET, Pieces
from rwp._solvers.positive import solve_positive
from rwp._solvers.restricted import solve_restricted
from rwp._solvers.working_set import Solution
from rwp.pool.profile_program import ProfileProgram

_MAX_MOVES_PER_ROW = 40
_MAX_ENTRIES = 2**24
_ATTEMPTS = 8
# On moves that cannot meet the equation, the steps would never end. Mostly their bound soon shows
# that any plan would cost this many times too much.
_MAX_STEPS, _HOPELESS = 40, 1.5


class SharedMoves:
    """One plan uses few of these moves, so each draw works on those that suit its direction."""

    def __init__(self, stay: Moves) -> None:
        self._moves, self._n = stay, len(stay.row)
        self._stiffness = 1.0  # The dual's curvature.
        self._plan_size = 0.0  # A running mean of the moves in a draw's plan, plus its equations.

    def learn(self, program: ProfileProgram, solution: Solution) -> None:
        """Keep the new moves that are best, or nearly so, at a draw's multiplier."""
        n, x = self._n, solution.x
        self._stiffness = -solution.value / float(x @ x)
        found = program.pieces(solution.working_set)
        slack = np.where(found.moves.cost > 0, found.slacks(x), np.inf) / -solution.value
        self._plan_size += 0.3 * (int(np.count_nonzero(slack <= 0.03)) + len(x) - self._plan_size)
        if len(self._moves.row) <= min(_MAX_MOVES_PER_ROW * n, 2 * n + _MAX_ENTRIES // len(x)):
            moves = self._moves.join(found.moves.take(np.flatnonzero(slack <= 0.3)))
            _, first = np.unique(moves.column * n + moves.row, return_index=True)
            self._moves = moves.take(np.sort(first))

    def cheapest(
        self,
        program: ProfileProgram,
        start: np.ndarray,
        scale: float,
        level: float,
        precision: float,
    ) -> tuple[float, np.ndarray, Moves]:
        """Return the cost of a plan that meets the equation, or ∞; a multiplier; and its moves.

        ``start`` is a multiplier, or 0 if none is known, and ``scale`` a guess at the cost. The
        work ends at a plan below ``level``, or within ``precision`` of the best on these moves.
        """
        shared = program.pieces(self._moves)
        shift = -program.linear - program.own_mean
        if guessed := not start.any():
            x, merit = _guess(shared, shift, scale)
        else:
            x, merit = start, -shared.slacks(start)
        chosen, cost = self._best(merit), np.inf
        for _ in range(_ATTEMPTS):
            pieces = program.pieces(shared.moves.take(chosen))
            has_all = len(chosen) == len(shared.row)
            # A damped solve, which proves nothing, shows which moves a guess has overlooked.
            scouting, guessed = guessed and not has_all, False
            found = solve_restricted(
                program,
                pieces,
                x,
                x,
                np.full(len(x), self._stiffness * (0.3 if scouting else 1e-13)),
                gap=10 * scale,
                target=0.3 * scale if scouting else precision,
                feasible=not scouting,
                max_steps=_MAX_STEPS,
                floor=-np.inf if scouting else -_HOPELESS * max(level, scale),
            )
            if not scouting:
                cost = min(cost, -program.certify(pieces, found.share, found.x).bound)
            # When the moves barely reach the target, the multiplier runs off and says nothing.
            if scouting or (cost < np.inf and found.x @ found.x <= 1e4 * (x @ x)):
                x = found.x
            if cost < level or has_all:
                break
            excess = shared.values(found.x) - found.tops[shared.row]
            if not scouting and excess.max() <= 0.1 * precision:
                break
            excess[chosen] = -np.inf
            added = self._best(excess, 0.75)
            chosen = np.concatenate([chosen, added[excess[added] > -np.inf]])
        if cost == np.inf:  # Nothing has limited the multiplier, so only its direction counts.
            x = x * min(1.0, 1.5 * scale / (abs(x @ shift) or 1.0))
        return cost, x, shared.moves.take(self._best(-shared.slacks(x)))

    def _best(self, merit: np.ndarray, part: float = 1.0) -> np.ndarray:
        """Return the positions of the moves that stay, and of a few plans' worth of others."""
        n, count = self._n, int(part * 2 * self._plan_size) + 1
        if n + count >= len(merit):
            return np.arange(len(merit))
        return np.concatenate([np.arange(n), n + np.argpartition(-merit[n:], count)[:count]])


def _guess(pieces: Pieces, shift: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a multiplier that values ``shift`` at ``scale``, and each move's gain per cost."""
    cost, rates = -pieces.numbers[OFFSET], pieces.slopes()
    rates -= rates[: pieces.n_rows].take(pieces.row, axis=0)
    rates /= np.where(cost > 0, cost, 1.0)[:, None]
    response = rates.T @ rates
    response.flat[:: len(shift) + 1] += 1e-12 * response.trace() + 1e-300
    direction = solve_positive(response, shift)
    return direction * (scale / (abs(direction @ shift) or 1.0)), rates @ direction
