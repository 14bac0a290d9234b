"""The plan within a budget that does most for a given score.

Its dual has one variable, the budget's multiplier λ, and is solved by cutting planes. Each search
gives a plan, which is a line below the dual. The next λ is where the lines on either side of the
budget cross.
"""

from typing import NamedTuple

import numpy as np

from rwp._search.queries import FACTOR_ALONE, Query, Records
from rwp._search.search import Moves, MoveSearch
from rwp._solvers.restricted import Plan
from rwp._solvers.working_set import MAX_ITER
from rwp.losses import Loss


class Attack(NamedTuple):
    """A plan whose mean score is ``plan.bound``. No plan within the budget exceeds ``upper``."""

    plan: Plan
    upper: float
    multiplier: float
    certified: bool
    n_iter: int


class _Reply(NamedTuple):
    """One move for each labeled row, with their mean score and cost."""

    moves: Moves
    score: float
    cost: float


def attack(
    search: MoveSearch,
    f: np.ndarray,
    radius: float,
    *,
    tol: float,
    factor: np.ndarray | None = None,
    multiplier: float = 0.0,
) -> Attack:
    """Maximise the mean score of `MoveSearch.best` at a mean cost of at most ``radius``.

    An ``f`` of shape (classes, N) holds the scores themselves, and the search's labels number its
    lines. ``multiplier`` is a first guess. ``tol`` is relative to the gain over staying in place.
    """
    stay, mass = search.stay(), search.sample.mass
    if factor is None:
        own = scores(search.loss, f, stay.label, stay.column)
    else:
        own = factor[stay.column] * search.loss.residual(stay.label, f[stay.column])
    cheap, dear = _Reply(stay, base := float(mass @ own), 0.0), None
    if radius == 0:
        return Attack(_mix(cheap, None, radius), cheap.score, np.inf, True, 0)
    best = Attack(_mix(cheap, None, radius), np.inf, multiplier, False, 0)
    for n_iter in range(1, MAX_ITER + 1):
        reply = _reply(search, f, multiplier, own, factor)
        upper = reply.score + (multiplier * (radius - reply.cost) if multiplier else 0.0)
        if upper < best.upper:
            best = best._replace(upper=upper, multiplier=multiplier)
        cheap, dear = (reply, dear) if reply.cost <= radius else (cheap, reply)
        plan = _mix(cheap, dear, radius)
        # A dear reply's gains are small differences of large scores and charges.
        rounding = 1e-14 * (mass @ np.abs(own) + (0.0 if dear is None else abs(dear.score)))
        certified = best.upper - plan.bound <= tol * (best.upper - base) + rounding
        best = best._replace(plan=plan, certified=bool(certified), n_iter=n_iter)
        if certified:
            break
        if dear is None:
            multiplier = multiplier / 3 if n_iter < 3 else 0.0
        else:
            multiplier = max((dear.score - cheap.score) / (dear.cost - cheap.cost), 0.0)
    return best


def scores(loss: Loss, f: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the loss of each label at its row, from predictions or from a table by class."""
    return loss.value(labels, f[rows]) if f.ndim == 1 else f[labels.astype(int), rows]


def _best_by_class(
    search: MoveSearch, table: np.ndarray, multiplier: float, floor: np.ndarray
) -> tuple[np.ndarray, Moves]:
    """Do what `MoveSearch.best` does, for any number of classes whose scores are given."""
    y, labeled, zeros = search.sample.y, search.sample.labeled, np.zeros(table.shape[1])
    records = Records(floor.copy(), np.full(len(y), -1), np.empty(len(y)))
    for label in np.unique(y):
        query = Query(table[int(label)], zeros, FACTOR_ALONE, multiplier, labeled[y != label])
        search.finder.improve(records, y == label, query)
    rows = np.flatnonzero(records.column >= 0)
    return records.gain, Moves(rows, records.column[rows], records.cost[rows], y[rows], y[rows])


def _reply(
    search: MoveSearch, f: np.ndarray, multiplier: float, own: np.ndarray, factor: np.ndarray | None
) -> _Reply:
    if f.ndim == 1:
        gains, found = search.best(f, multiplier, own, factor)
    else:
        gains, found = _best_by_class(search, f, multiplier, own)
    n, mass = len(own), search.sample.mass
    chosen = np.arange(n)
    chosen[found.row] = n + np.arange(len(found.row))
    cost = float(mass[found.row] @ found.cost)
    return _Reply(
        search.stay().join(found).take(chosen), float(mass @ gains) + multiplier * cost, cost
    )


def _mix(cheap: _Reply, dear: _Reply | None, radius: float) -> Plan:
    """Return the mixture that spends the whole budget, if there is a ``dear`` reply to buy."""
    n = len(cheap.moves.row)
    if dear is None:
        return Plan(cheap.moves, np.ones(n), cheap.score)
    weight = (radius - cheap.cost) / (dear.cost - cheap.cost)
    share = np.repeat([1 - weight, weight], n)
    return Plan(
        cheap.moves.join(dear.moves), share, cheap.score + weight * (dear.score - cheap.score)
    )
