"""A row's expected gain from its best move, when the rows around it form a Poisson process.

In units where a ball of radius 1 holds one row on average, a row that would like to move by a
squared length b gains  G(b) = ∫₀ᵇ (1 − exp(−u^(d/2))) du.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rwp._search.compiled import kernel

_TABLE_SIZE = 8192
# With this many rows within reach, exp(−rows) is below rounding.
_CROWDED = 36.0


@dataclass(frozen=True)
class Gain:
    """G and G′, tabulated against √b after dividing out their behaviour at 0.

    From √b = ``edge`` on, G(b) = b − ``shortfall``.
    """

    dimension: int
    table: np.ndarray
    edge: float
    shortfall: float

    @classmethod
    def exact(cls, dimension: int) -> "Gain":
        edge, power = _CROWDED ** (1 / dimension), 2 / dimension
        rows = np.linspace(0, edge, _TABLE_SIZE) ** dimension
        # G / (b · rows) = (1 − ₁F₁(p; p + 1; −rows)) / rows, rearranged so that nothing cancels.
        slope = special.exprel(-rows)
        value = slope - special.hyp1f1(power + 1, power + 2, -rows) / (power + 1)
        return cls(dimension, np.column_stack([value, slope]), edge, special.gamma(1 + power))

    @classmethod
    def limiting(cls, dimension: int) -> "Gain":
        """Return what G tends to as n grows: rows crowd for d = 1, and thin out for d ≥ 3."""
        if dimension == 2:
            return cls.exact(2)
        table = np.array([[2 / (dimension + 2), 1.0]] * 2)
        return cls(dimension, table, 0.0 if dimension == 1 else np.inf, 0.0)

    def totals(self, lengths: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return G(``lengths``) @ ``weights``, and overwrite ``lengths`` with G′ · ``weights``."""
        totals, work = np.empty(len(lengths)), np.empty((2, len(weights)))
        table = self.table, self.edge, self.shortfall
        _totals(lengths, weights, self.dimension, *table, totals, work)
        return totals

    def slopes(self, lengths: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return G′(``lengths``) · ``weights`` for one vector of squared lengths."""
        slopes = np.array(lengths, ndmin=2)
        self.totals(slopes, weights)
        return slopes[0]


@kernel
def _totals(
    lengths: np.ndarray,
    weights: np.ndarray,
    dimension: int,
    table: np.ndarray,
    edge: float,
    shortfall: float,
    totals: np.ndarray,
    work: np.ndarray,
) -> None:
    last = len(table) - 1
    per_cell = last / edge
    roots, rows = work[0], work[1]
    for m in range(len(lengths)):
        line = lengths[m]
        # The loops before the table look-up are separate so that they vectorise.
        for k in range(len(line)):
            roots[k] = np.sqrt(abs(line[k]))
            rows[k] = roots[k] if dimension % 2 else 1.0
        for _ in range(dimension // 2):
            for k in range(len(line)):
                rows[k] *= line[k]
        total = 0.0
        for k in range(len(line)):
            if roots[k] < edge:
                place = roots[k] * per_cell
                cell = min(int(place), last - 1)
                part, size = place - cell, rows[k] * weights[k]
                value = table[cell, 0] + part * (table[cell + 1, 0] - table[cell, 0])
                total += value * size * line[k]
                line[k] = size * (table[cell, 1] + part * (table[cell + 1, 1] - table[cell, 1]))
            else:
                total += weights[k] * (line[k] - shortfall)
                line[k] = weights[k]
        totals[m] = total
