"""A forecast, and the questions that it answers."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rwp._checks import check_positive
from rwp._report import Summary, report
from rwp.radius.forecast.sizes import Sizes, check_sizes, with_labels
from rwp.radius.forecast.surface import Point, Surface
from rwp.radius.results import RadiusResult

MOST_DOUBLINGS = 12


def _is_usable(point: Point) -> bool:
    return point.radius < point.null_radius


@dataclass(frozen=True, eq=False)
class RadiusForecast:
    """What δ* would be with other numbers of labeled and unlabeled rows.

    Attributes
    ----------
    sizes : tuple of pairs
        The numbers of labeled and unlabeled rows in `table`.
    """

    sizes: tuple[tuple[int, int], ...]
    _surface: Surface = field(repr=False)

    @property
    def current(self) -> RadiusResult:
        """δ* of the sample itself, as `select_radius` gives it."""
        return self._surface.current

    @property
    def n_futures(self) -> int:
        """The number of simulated futures behind the forecast."""
        return self._surface.logs.shape[1]

    @property
    def p_signal(self) -> float:
        """The chance, from even odds, that any feature matters; 1 if δ* is usable already."""
        return self._surface.p_signal

    @property
    def table(self) -> pd.DataFrame:
        """The forecast at ``sizes``. See `at` for the columns."""
        return self.at(self.sizes)

    def at(self, sizes: Sizes) -> pd.DataFrame:
        """Return the forecast at any pairs (labeled, unlabeled), with no further solves.

        Returns
        -------
        DataFrame
            ``n_labeled`` and ``n_unlabeled``; ``radius``, with a 95% prediction interval from
            ``lower`` to ``upper``; ``null_radius``; ``p_usable``, the chance that δ* is below the
            null radius, so that the fit has coefficients; and ``extrapolated``, which marks more
            rows than are at hand, or more labels than were simulated.
        """
        return pd.DataFrame(
            {"n_labeled": n, "n_unlabeled": u} | self._surface.at(n, u)._asdict()
            for n, u in check_sizes(sizes)
        )

    def labels_needed(self, radius: float | None = None) -> int | None:
        """Return how many labels in all bring the forecast of δ* down to ``radius``.

        New labels go to rows of the pool, and to new rows once it is used up.

        Parameters
        ----------
        radius : float, optional
            By default, the aim is to get below the null radius, which takes a signal.

        Returns
        -------
        int or None
            The labels at hand if they suffice, and None if 4,096 times as many would not, as for
            labels that look like noise. At this number the aim is met about half of the time.
        """
        if radius is not None:
            aim = check_positive("radius", radius) * (1 + 1e-12)
            return self._least_labels(lambda point: point.radius <= aim)
        if self.p_signal == 1:
            return self._least_labels(_is_usable)
        return self._least_labels(lambda point: _is_usable(point) and point.p_usable >= 0.5)

    def _least_labels(self, meets_aim: Callable[[Point], bool]) -> int | None:
        def is_enough(n_labeled: int) -> bool:
            return meets_aim(self._surface.at(*with_labels(self.current, n_labeled)))

        low = self.current.n_labeled
        for high in [low << doublings for doublings in range(MOST_DOUBLINGS + 1)]:
            if is_enough(high):
                return low + bisect_left(range(low, high), True, key=is_enough)
            low = high
        return None

    def advice(self, radius: float | None = None) -> str:
        """Return the forecast in plain sentences, with the labels needed for any ``radius``."""
        now, sentences = self.current, []
        if now.radius >= now.null_radius:
            sentences += self._ways_to_a_model()
        if radius is not None:
            sentences.append(
                self._need(
                    f"down to {check_positive('radius', radius):g}", self.labels_needed(radius)
                )
            )
        labels = self._effect(*with_labels(now, 2 * now.n_labeled))
        if now.support == "pool" and now.n_unlabeled:
            labels += f"; doubling the pool {self._effect(now.n_labeled, 2 * now.n_unlabeled)}"
        return " ".join([*sentences, f"Doubling the labels {labels}."])

    def summary(self, radius: float | None = None) -> Summary:
        """Return the table as text, and then the `advice`."""
        now = self.current
        facts = [
            ("δ* now", f"{now.radius:.6g}"),
            ("units", now.units),
            ("rows", f"{now.n_labeled:,} labeled, {now.n_unlabeled:,} unlabeled"),
            ("simulated futures", f"{self.n_futures}"),
        ]
        cells = [("labeled", "unlabeled", "δ*", "95% interval", "null radius", "usable", "")]
        for n, u in self.sizes:
            p = self._surface.at(n, u)
            values = f"{p.radius:.3g}", f"{p.lower:.3g} to {p.upper:.3g}", f"{p.null_radius:.3g}"
            mark = "extrapolated" * p.extrapolated
            cells.append((f"{n:,}", f"{u:,}", *values, f"{p.p_usable:.0%}", mark))
        widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
        table = "\n".join("".join(map(str.rjust, row, widths)).rstrip() for row in cells)
        meaning = (
            "Usable is the chance that δ* is below the null radius, so that the fit has "
            "coefficients. New labels are taken to be on rows chosen at random."
        )
        notes = (meaning, *now.notes, self.advice(radius))
        text = report(
            f"Forecast of the radius at {100 * now.confidence_level:g}% confidence", facts, notes
        )
        return Summary(text.replace("\n\n", f"\n\n{table}\n\n", 1))

    def _ways_to_a_model(self) -> list[str]:
        aim, needed = "below the null radius", self.labels_needed()
        chance = f"From even odds, these labels put the chance that any does at {self.p_signal:.0%}"
        if needed is not None:
            doubt = (
                f"That assumes that the features matter. {chance}; if none does, no number will do."
            )
            return [self._need(aim, needed), doubt]
        hope = self._need(aim, self._least_labels(_is_usable))
        return [
            f"No number of labels is likely to bring δ* {aim}, which takes a feature that matters.",
            f"{chance}. If one assumes that the features matter: {hope[0].lower()}{hope[1:]}",
        ]

    def _need(self, aim: str, needed: int | None) -> str:
        now = self.current
        if needed is None:
            return f"Even {now.n_labeled << MOST_DOUBLINGS:,} labels would not bring δ* {aim}."
        if needed == now.n_labeled:
            return f"The labels at hand already bring δ* {aim}."
        mark = " (extrapolated)" * self._surface.at(*with_labels(now, needed)).extrapolated
        return f"About {needed:,} labels in all would bring δ* {aim}{mark}."

    def _effect(self, n_labeled: int, n_unlabeled: int) -> str:
        point, now = self._surface.at(n_labeled, n_unlabeled), self.current.radius
        mark = " (extrapolated)" * point.extrapolated
        if not (0 < now < np.inf and point.radius < np.inf):
            return f"puts δ* at {point.radius:.3g}{mark}"
        change = point.radius / now - 1
        return f"{'raises' if change >= 0.005 else 'cuts'} δ* by {abs(change):.0%}{mark}"
