"""δ* and the null radius at any sizes, from the ladder and the sample's own values."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from rwp._ranks import INTERVAL_LEVEL
from rwp.radius.forecast.ladder import Ladder, center
from rwp.radius.forecast.pool_effect import PoolEffect, faded
from rwp.radius.results import RadiusResult

# On a fixed pool δ* falls like 1/n at most, and like 1/√n once moves are to nearest neighbours.
_STEEPEST, _FLATTEST = -1.0, -0.5
_TAIL = (1 + INTERVAL_LEVEL) / 2


class Point(NamedTuple):
    """The forecast at one pair of sizes."""

    radius: float
    lower: float
    upper: float
    null_radius: float
    p_usable: float
    extrapolated: bool


@dataclass(frozen=True)
class Surface:
    """The forecast as a function of the sizes. Arrays hold the radius, then the null radius.

    Attributes
    ----------
    rungs : ndarray of shape (k,)
        Numbers of labels.
    logs : ndarray of shape (2, futures, k)
        The logarithms with the rows at hand, less crowding.
    p_signal : float
        The chance that any feature matters. In every future some do.
    """

    current: RadiusResult
    rungs: np.ndarray
    logs: np.ndarray
    pool: PoolEffect
    p_signal: float = 1.0

    @classmethod
    def of(cls, current: RadiusResult, ladder: Ladder, positions: np.ndarray) -> Self:
        """Shift the ladder so that it passes through the sample's own δ* and null radius."""
        rungs, logs, pool = ladder.n_labeled, ladder.full.copy(), PoolEffect.of(ladder, positions)
        own = list(rungs).index(current.n_labeled)
        with np.errstate(divide="ignore"):
            anchors = np.log([current.radius, current.null_radius])
        for each, anchor in zip(logs, anchors, strict=True):
            if np.isfinite([anchor, base := center(each[:, own])]).all():
                each += anchor - base
            each[:, own] = anchor
        logs -= pool.of_crowding(rungs, current.n_labeled + current.n_unlabeled)[:, None]
        return cls(current, rungs, logs, pool)

    def at(self, n_labeled: int, n_unlabeled: int) -> Point:
        """Return the forecast for these sizes."""
        x, knots = np.log(n_labeled), np.log(self.rungs)
        n_rows, at_hand = n_labeled + n_unlabeled, self.current.n_labeled + self.current.n_unlabeled
        crowding = self.pool.of_crowding(n_labeled, n_rows)
        by_pool = self.pool.of_growth(n_labeled, n_rows / at_hand) + crowding
        by_labels = self._past_the_rungs(n_labeled)
        weights = np.array([np.interp(x, knots, unit) for unit in np.eye(len(knots))])
        with np.errstate(invalid="ignore"):
            logs = self.logs[..., weights > 0] @ weights[weights > 0]
            radius, null = np.where(np.isnan(logs), np.inf, logs) + (by_pool + by_labels)[:, None]
            margin = np.nan_to_num(null - radius, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        by_pool -= self.pool.of_crowding(n_labeled, at_hand)
        # The interval allows for an error as large as any change that no solve has measured.
        unmeasured = np.hypot(by_pool[0], by_labels[0])
        doubt = np.hypot(unmeasured, self._monte_carlo_error())
        middle, width = center(radius), np.hypot(_half_width(radius), doubt)
        finite = np.isfinite(margin)
        usable = float(np.mean(margin == np.inf))
        if finite.any():
            error = np.hypot(_half_width(margin), doubt) / ndtri(_TAIL)
            usable += finite.mean() * ndtr(margin[finite].mean() / max(error, 1e-12))
        # Without a signal, δ* falls below the null radius only when it fails to cover.
        by_chance = min(usable, 1 - self.current.confidence_level)
        return Point(
            radius=float(np.exp(middle)),
            lower=float(np.exp(radius.min() if middle == np.inf else middle - width)),
            upper=float(np.exp(middle + width) if radius.max() < np.inf else np.inf),
            null_radius=float(np.exp(center(null))),
            p_usable=float(self.p_signal * usable + (1 - self.p_signal) * by_chance),
            extrapolated=bool(n_rows > at_hand or n_labeled > self.rungs[-1]),
        )

    def _past_the_rungs(self, n_labeled: int) -> np.ndarray:
        """Return the change in both logarithms from the nearer end of the ladder, if outside it."""
        end, inner = (0, 1) if n_labeled < self.rungs[0] else (-1, -2)
        ratio = n_labeled / np.clip(n_labeled, self.rungs[0], self.rungs[-1])
        rises = np.nan_to_num(
            [center(each[:, end]) - center(each[:, inner]) for each in self.logs],
            posinf=0,
            neginf=0,
        )
        slope, null_slope = rises / np.log(self.rungs[end] / self.rungs[inner])
        # With fewer labels δ* may rise as fast as it likes.
        slope = np.clip(slope, _STEEPEST if ratio > 1 else -np.inf, _FLATTEST)
        # The null radius settles at the population's own.
        return np.array([slope * np.log(ratio), np.clip(null_slope, -1, 0) * faded(ratio)])

    def _monte_carlo_error(self) -> float:
        radius = self.current.radius
        ends = [end for end in self.current.interval if 0 < end < np.inf and 0 < radius < np.inf]
        return float(np.abs(np.log(np.divide(ends, radius))).mean()) if ends else 0.0


def _half_width(logs: np.ndarray) -> float:
    """Return that of Student's prediction interval for one more finite value."""
    if (count := len(finite := logs[np.isfinite(logs)])) < 2:
        return 0.0
    return float(stdtrit(count - 1, _TAIL) * finite.std(ddof=1) * np.sqrt(1 + 1 / count))
