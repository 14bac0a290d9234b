"""How the interior-point method stores pieces, so that every loop vectorises whatever d is.

Rows are sorted by their number of pieces, and layer l, from ``layers[l]`` up to ``layers[l + 1]``,
holds piece l of each row that has one. Rows with a single piece have nothing to choose, and come
after the layers.
"""

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, helper, kernel, routine


@kernel
def arrange(row: np.ndarray, zeros: np.ndarray) -> int:
    """Write to five rows of ``zeros``: which piece goes to each position, then the layers' bounds.

    Return the number of bounds. Each row needs room for two more than the pieces.
    """
    order, layers, counts, ranks, longer = zeros[0], zeros[1], zeros[2], zeros[3], zeros[4]
    n_rows = depth = 1
    for i in row:
        counts[i] += 1
        n_rows, depth = max(n_rows, i + 1), max(depth, counts[i])
    for i in range(n_rows):
        longer[counts[i] - 1] += 1
    for layer in range(depth - 1, -1, -1):  # Now the rows that have more pieces than `layer`.
        longer[layer] += longer[layer + 1]
    for layer in range(depth):
        layers[layer + 1] = layers[layer] + longer[max(layer, 1)]
    for i in range(n_rows):
        ranks[i] = longer[counts[i]]
        longer[counts[i]] += 1
    for k in range(len(row)):
        i = row[k]
        counts[i] -= 1
        is_single = ranks[i] >= layers[1]
        order[ranks[i] + (layers[depth] - layers[1] if is_single else layers[counts[i]])] = k
    return depth + 1


@routine
def over_rows(layers: np.ndarray, values: np.ndarray, greatest: np.bool_, out: np.ndarray) -> None:
    """Write each row's sum, or its greatest value, to all of its pieces in the layers."""
    for i in range(layers[1]):
        out[i] = values[i]
    for layer in range(1, len(layers) - 1):
        part = values[layers[layer] : layers[layer + 1]]
        for i in range(len(part)):
            out[i] = fmax(out[i], part[i]) if greatest else out[i] + part[i]
    for layer in range(1, len(layers) - 1):
        part = out[layers[layer] : layers[layer + 1]]
        for i in range(len(part)):
            part[i] = out[i]


@helper
def contrast(
    layers: np.ndarray,
    values: np.ndarray,
    fraction: np.ndarray,
    rest: np.ndarray,
    mean: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each value, from the second layer on, less the weighted mean of its row's earlier.

    A piece has this ``fraction`` of its row's weight so far, and the earlier ones the ``rest``.
    """
    n = layers[1]
    for i in range(n):
        mean[i] = values[i]
    for layer in range(1, len(layers) - 1):
        first = layers[layer]
        for i in range(layers[layer + 1] - first):
            k, earlier = uintp(first + i), mean[i]
            out[uintp(first - n + i)] = values[k] - earlier
            mean[i] = rest[k] * earlier + fraction[k] * values[k]


@helper
def spread(
    layers: np.ndarray, loads: np.ndarray, fraction: np.ndarray, rest: np.ndarray, out: np.ndarray
) -> None:
    """Apply the transpose of `contrast`."""
    n = layers[1]
    for i in range(n):
        out[i] = 0.0
    for layer in range(len(layers) - 2, 0, -1):
        for i in range(layers[layer + 1] - layers[layer]):
            k = layers[layer] + i
            out[k] = loads[k - n] + fraction[k] * out[i]
            out[i] = rest[k] * out[i] - loads[k - n]
