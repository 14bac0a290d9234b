"""Which pieces can matter in a short step.

Late in a solve with many rows, nearly every row has settled on one piece. Leaving out the others
makes those rows as cheap as rows that never had a choice.
"""

from collections.abc import Callable

import numpy as np
from numba import uintp

from rwp._search.compiled import kernel
from rwp._solvers.central_path import Iterate
from rwp._solvers.pieces import PRICE, SCALE, SLOPE, VALUE, Pieces

_TRIES = 3


def sifted(
    solve: Callable[[Pieces], Iterate],
    pieces: Pieces,
    x: np.ndarray,
    lengths: np.ndarray,
    reach: float,
    tolerance: float,
) -> Iterate:
    """Solve on the pieces that may be best within ``reach`` of x, measured in ``lengths``.

    More are taken until the rest add at most ``tolerance`` to the rows' sum at the solution.
    """
    distances, n = _overtaking_distances(pieces, x, lengths), pieces.n_rows
    for _ in range(_TRIES):
        chosen = np.flatnonzero(~(distances > reach))
        if 2 * (len(chosen) - n) > len(distances) - n:
            break
        found = solve(pieces.take(chosen))
        tops = pieces.tops(pieces.values(found.x))
        if (missed := float((tops - found.tops).sum())) <= tolerance:
            share = np.zeros(len(distances))
            share[chosen] = found.share
            return Iterate(found.x, share, found.gap + max(missed, 0.0) / n, tops)
        reach = 2 * max(reach, float(np.linalg.norm((found.x - x) / lengths)))
    return solve(pieces)


def _overtaking_distances(pieces: Pieces, x: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return how far from x, in ``lengths``, each piece's tangent passes that of its row's best."""
    assert pieces.features is not None
    terms, scales = pieces.terms(x), pieces.numbers[SCALE]
    rates = scales if pieces.loss is None else scales * terms[SLOPE]
    given = pieces.features, pieces.positions, rates, pieces.numbers[PRICE]
    leaders, distances = np.full(pieces.n_rows, -1), np.empty(len(rates))
    _fill_distances(pieces.row, terms[VALUE], given, lengths, leaders, distances)
    return distances


@kernel
def _fill_distances(
    row: np.ndarray,
    values: np.ndarray,
    gradients: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    lengths: np.ndarray,
    leaders: np.ndarray,
    out: np.ndarray,
) -> None:
    features, positions, rates, prices = gradients
    for k in range(len(row)):
        leader = leaders[uintp(row[k])]
        is_ahead = (leader < 0) | (values[k] > values[leader])
        leaders[uintp(row[k])] = k if is_ahead else leader
    for k in range(len(row)):
        leader = uintp(leaders[uintp(row[k])])
        own, other = uintp(positions[k]), uintp(positions[leader])
        square = ((prices[k] - prices[leader]) * lengths[-1]) ** 2 + 1e-300
        for axis in range(features.shape[1]):
            difference = rates[k] * features[own, axis] - rates[leader] * features[other, axis]
            square += (difference * lengths[axis]) ** 2
        out[k] = (values[leader] - values[k]) / np.sqrt(square)
