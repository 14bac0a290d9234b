"""The profile by column generation on HiGHS: a harder peer than the full linear program."""

import highspy
import numpy as np
from scipy.spatial.distance import cdist

_TOLERANCE = 1e-9


def profile_by_columns(X: np.ndarray, y: np.ndarray, coef: np.ndarray) -> float:
    """Return R_n for the squared loss and cost, without an intercept.

    The master has a constraint for each labeled row and each equation. A round adds every row's
    best move, and the primal simplex method goes on from the last basis. Dear artificial
    columns keep the master feasible; their price rises until none is used.
    """
    labeled = np.flatnonzero(~np.isnan(y))
    n, d, y, f = len(labeled), X.shape[1], y[labeled], X @ coef
    costs = cdist(X[labeled], X, "sqeuclidean")
    master = highspy.Highs()
    for option, value in [
        ("output_flag", False),
        ("presolve", "off"),
        ("simplex_strategy", 4),
        ("dual_feasibility_tolerance", _TOLERANCE),
    ]:
        master.setOptionValue(option, value)
    sides, nothing = np.append(np.ones(n), np.zeros(d)), np.zeros(0, dtype=np.int32)
    master.addRows(n + d, sides, sides, 0, nothing, nothing, np.zeros(0))

    def add_columns(prices: np.ndarray, places: np.ndarray, entries: np.ndarray) -> None:
        count, starts = len(prices), np.arange(0, places.size, places.shape[1])
        bounds = np.zeros(count), np.full(count, np.inf)
        master.addCols(count, prices, *bounds, places.size, starts, places.ravel(), entries.ravel())

    def add_moves(rows: np.ndarray, columns: np.ndarray) -> None:
        places = np.column_stack([rows, np.tile(np.arange(n, n + d), (len(rows), 1))])
        moments = X[columns] * (y[rows] - f[columns])[:, None]
        add_columns(costs[rows, columns], places, np.column_stack([np.ones(len(rows)), moments]))

    price, everyone = 0.1 * costs[0].mean() / d, np.arange(n)
    equations, signs = np.tile(np.arange(n, n + d), 2), np.repeat([1.0, -1.0], d)
    add_columns(np.full(2 * d, price), equations[:, None], signs)
    add_moves(everyone, labeled)
    reduced = np.empty_like(costs)
    while True:
        master.run()
        solution = master.getSolution()
        duals = np.array(solution.row_dual)
        factor = X @ duals[n:]
        np.matmul(np.column_stack([-y, np.ones(n)]), np.stack([factor, factor * f]), out=reduced)
        reduced += costs
        best = reduced.argmin(axis=1)
        rows = np.flatnonzero(reduced[everyone, best] < duals[:n] - 2 * _TOLERANCE)
        if len(rows):
            add_moves(rows, best[rows])
        elif max(solution.col_value[: 2 * d]) > _TOLERANCE:
            price *= 4
            master.changeColsCost(2 * d, np.arange(2 * d), np.full(2 * d, price))
        else:
            return master.getObjectiveValue() / n
