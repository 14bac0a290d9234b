"""Unbiased estimates of the smoothed objective's gradient, at a cost that is free of N."""

import numpy as np

from rwp._search.search import Moves
from rwp.stochastic.multilevel import Levels
from rwp.stochastic.smoothed import SmoothedProgram


class GradientSampler:
    """The paper's Algorithm 1, averaged over a batch of labeled rows. Call it with x = (θ, λ)."""

    def __init__(
        self, program: SmoothedProgram, rng: np.random.Generator, batch_size: int, base_size: int
    ) -> None:
        self._program, self._rng, self._base_size = program, rng, base_size
        self._allowed = program.allowed
        self._batch_size = min(batch_size, len(self._allowed.counts))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        counts = self._allowed.counts
        rows = self._draw_rows()
        levels = Levels(len(rows), self._base_size, self._rng)
        origins = rows[levels.owner]
        numbers = (self._rng.random(len(origins)) * counts[origins]).astype(np.intp)
        gradient = self._sum_of_ratios(x, rows, levels, numbers) / len(rows)
        gradient[-1] += self._program.radius
        return gradient

    def _draw_rows(self) -> np.ndarray:
        """Return a batch in which each row is expected as often as its mass says."""
        rng, size, mass = self._rng, self._batch_size, self._allowed.mass
        if self._allowed.weights is None:
            return rng.choice(len(mass), size, replace=False)
        # Evenly spaced points give each row its share to within one draw.
        points = (rng.random() + np.arange(size)) / size
        return np.searchsorted(np.cumsum(mass)[:-1], points, side="right")

    def _sum_of_ratios(
        self, x: np.ndarray, rows: np.ndarray, levels: Levels, numbers: np.ndarray
    ) -> np.ndarray:
        program = self._program
        moves = self._allowed.take(rows[levels.owner], numbers)
        f, gains = program.gains(x, moves)
        return program.gradient(moves, f, levels.coefficients(gains / program.smoothing))


class RememberingSampler(GradientSampler):
    """Algorithm 1 on what is left once each row's best known moves are summed exactly.

    A uniform draw seldom meets the few moves that carry a row's weight. So each row keeps its
    stay, and the ``memory`` best moves that it has met. The estimate is unbiased whatever is kept.
    """

    def __init__(
        self,
        program: SmoothedProgram,
        rng: np.random.Generator,
        batch_size: int,
        base_size: int,
        memory: int,
    ) -> None:
        super().__init__(program, rng, batch_size, base_size)
        # Column 0 holds the stay for good. A further copy of it marks an empty place.
        self._kept = np.tile(self._allowed.stay[:, None], (1, memory + 1))
        self._stride = int(self._allowed.counts.max())

    def remembered(self) -> Moves:
        """Return the kept moves, row by row: the same number for each, with repeats."""
        return self._allowed.take(
            np.arange(self._kept.size) // self._kept.shape[1], self._kept.ravel()
        )

    def _sum_of_ratios(
        self, x: np.ndarray, rows: np.ndarray, levels: Levels, numbers: np.ndarray
    ) -> np.ndarray:
        program, owner = self._program, levels.owner
        moves = self._allowed.take(rows[owner], numbers)
        f, gains = program.gains(x, moves)
        keys = np.sort(self._kept[rows] + self._stride * np.arange(len(rows))[:, None], axis=None)
        drawn = numbers + self._stride * owner
        gains[keys.take(np.searchsorted(keys, drawn), mode="clip") == drawn] = -np.inf
        known, known_f, known_gains = self._recall(x, rows)
        shares, height = self._softmax(known_gains)

        # Each draw stands for all of its row's moves and brings the known ones along, so the
        # target is again a ratio of two means. `odds` weighs the draw against them, in logarithms.
        log_counts = np.log(self._allowed.counts[rows])
        odds = (gains - height[owner]) / program.smoothing + log_counts[owner]
        log_weights = np.maximum(odds, 0.0) + np.log1p(np.exp(-np.abs(odds)))
        mass = levels.coefficients(log_weights) * np.exp(odds - log_weights)
        shares *= 1 - np.add.reduceat(mass, levels.first)[:, None]

        best = np.maximum.reduceat(gains, levels.first)
        weakest = 1 + known_gains[:, 1:].argmin(axis=1)
        better = best > known_gains[np.arange(len(rows)), weakest]
        winners = np.flatnonzero((gains == best[owner]) & better[owner])
        self._kept[rows[owner[winners]], weakest[owner[winners]]] = numbers[winners]
        return program.gradient(moves, f, mass) + program.gradient(known, known_f, shares.ravel())

    def _recall(self, x: np.ndarray, rows: np.ndarray) -> tuple[Moves, np.ndarray, np.ndarray]:
        kept = self._kept[rows]
        moves = self._allowed.take(np.repeat(rows, kept.shape[1]), kept.ravel())
        f, gains = self._program.gains(x, moves)
        gains = gains.reshape(kept.shape)
        gains[:, 1:][kept[:, 1:] == kept[:, :1]] = -np.inf
        return moves, f, gains

    def _softmax(self, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's shares, and its smoothed maximum."""
        top = gains.max(axis=1)
        weights = np.exp((gains - top[:, None]) / self._program.smoothing)
        totals = weights.sum(axis=1)
        return weights / totals[:, None], top + self._program.smoothing * np.log(totals)
