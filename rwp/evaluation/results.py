"""Held-out errors, their paired differences, and what may be concluded from them."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rwp._checks import check_choice
from rwp._report import Summary, report, table
from rwp.evaluation.uncertainty import Units
from rwp.inference.predictions import loss_title
from rwp.io.wording import count, quote

_TITLES = {
    "default": "the default",
    "delta_star": "the fit at δ*",
    "ridge": "tuned ridge",
    "intercept": "the intercept",
}
_DIFFERENCE = ["difference", "difference_se", "difference_lower", "difference_upper", "pvalue"]
# With fewer units, the mean loss is far from normal.
_FEW_UNITS = 20


def model_title(name: str) -> str:
    """Return what a sentence calls a model."""
    return _TITLES.get(name, quote(name))


def model_label(name: str) -> str:
    """Return what a table or a plot calls a model."""
    return _TITLES[name].removeprefix("the ") if name in _TITLES else name


@dataclass(frozen=True, kw_only=True)
class EvaluationResult:
    """The held-out errors of several models on the same folds.

    Attributes
    ----------
    table : DataFrame
        A line for each model. ``loss`` is its mean held-out loss, with ``se``, ``lower`` and
        ``upper``. ``difference`` is that less the default's, with the paired ``difference_se``,
        ``difference_lower``, ``difference_upper`` and ``pvalue``. ``skill`` is 1 less its loss over
        the intercept's: R², for the squared loss. ``error_rate`` is NaN in regression.
        ``failed_folds`` are scored as the intercept, unless they are all the folds.
    predictions : DataFrame
        Each labeled row's out-of-fold prediction, averaged over the repeats, in the order and with
        the index of ``X``. A model's column holds the probability of the second of two classes;
        for more classes it has a column "model:class" for each.
    loss : str
    classes : tuple, or None in regression
    n_unlabeled, n_splits, n_repeats : int
    n_groups : int or None
        The groups that have labels.
    confidence_level : float
    notes : tuple of str
        What happened in the folds.
    """

    table: pd.DataFrame
    predictions: pd.DataFrame = field(repr=False)
    loss: str
    classes: tuple[Any, ...] | None
    n_unlabeled: int
    n_splits: int
    n_repeats: int
    n_groups: int | None
    confidence_level: float
    notes: tuple[str, ...]
    _units: Units = field(repr=False)
    _losses: dict[str, np.ndarray] = field(repr=False)

    @classmethod
    def of(
        cls,
        units: Units,
        losses: dict[str, np.ndarray],
        mistakes: dict[str, np.ndarray] | None,
        failed: dict[str, int],
        **fields: Any,
    ) -> "EvaluationResult":
        """Sum up each model's ``losses`` and ``mistakes``, which have shape (repeats, n)."""
        lines, constant = [], losses["intercept"].mean(axis=0) @ units.mass
        for name, own in losses.items():
            error = units.error(own, is_rate=fields["loss"] == "zero_one")
            difference, pvalue = units.difference(own - losses["default"])
            skill = 1 - error.value / constant if constant > 0 else np.nan
            rate = np.nan if mistakes is None else mistakes[name].mean(axis=0) @ units.mass
            lines.append((*error, *difference, pvalue, skill, rate, failed[name]))
        columns = ["loss", "se", "lower", "upper", *_DIFFERENCE, "skill", "error_rate"]
        return cls(
            table=pd.DataFrame(lines, pd.Index(losses, name="model"), [*columns, "failed_folds"]),
            n_splits=units.n_splits,
            n_repeats=len(losses["default"]),
            confidence_level=units.confidence_level,
            _units=units,
            _losses=losses,
            **fields,
        )

    def compare(self, model: str, reference: str) -> pd.Series:
        """Return one model's loss less another's, with its paired error, interval and p-value."""
        own, other = (check_choice("model", name, self._losses) for name in (model, reference))
        difference, pvalue = self._units.difference(own - other)
        return pd.Series([*difference, pvalue], _DIFFERENCE)

    @property
    def conclusions(self) -> tuple[str, ...]:
        """What the table shows, in sentences."""
        own, title = self.table.loc["default"], loss_title(self.loss)
        said = [
            f"On new rows like the labeled ones, expect the default's {title} to be about "
            f"{_number(own['loss'])} ({_number(own['lower'])} to {_number(own['upper'])})."
        ]
        if self.loss == "squared":
            said.append(f"Its root, in the target's units, is {_number(own['loss'] ** 0.5)}.")
        others = self.table.drop("default").dropna(subset="loss")
        is_clear = others["pvalue"] < 1 - self.confidence_level
        beaten: dict[str, list[str]] = {}
        for name, line in others[is_clear].iterrows():
            better, worse = ("default", name) if line["difference"] > 0 else (name, "default")
            gain = self._amount(abs(line["difference"]), self.table.loc[worse, "loss"])
            beaten.setdefault(model_title(better), []).append(f"{model_title(worse)} (by {gain})")
        said += [f"{_capital(name)} beats {_joined(each, 'and')}." for name, each in beaten.items()]
        is_same = (others["difference"] == 0) & (others["difference_se"] == 0)
        if is_same.any():
            names = _joined(list(map(model_title, others.index[is_same])), "and")
            said.append(f"The default had the same loss as {names} in every row.")
        if len(unclear := others[~is_clear & ~is_same]):
            units = count(len(self.predictions), "label")
            units += "" if self.n_groups is None else f" in {count(self.n_groups, 'group')}"
            names = _joined(list(map(model_title, unclear.index)), "or")
            said.append(f"The {units} are too few to tell the default from {names}.")
            if "intercept" in unclear.index:
                said.append("So they do not show that the default predicts anything.")
        if self._units.effective_size < _FEW_UNITS:
            said.append(
                f"The standard errors rest on about {self._units.effective_size:.0f} independent "
                "units, so even they are rough."
            )
        return tuple(said)

    def _amount(self, difference: float, base: float) -> str:
        # A user's loss may have any constant term, and then no ratio has a meaning.
        if not all(each.min() >= 0 for each in self._losses.values() if not np.isnan(each).any()):
            return _number(difference)
        return (
            f"{difference / base:.0%}" if difference >= 0.02 * base else f"{difference / base:.1%}"
        )

    def summary(self) -> Summary:
        """Return the table, what happened in the folds, and the conclusions."""
        groups = "" if self.n_groups is None else f" in {count(self.n_groups, 'group')}"
        facts = [
            ("loss", loss_title(self.loss)),
            ("rows", f"{len(self.predictions):,} labeled{groups}, {self.n_unlabeled:,} unlabeled"),
            ("folds", f"{self.n_splits}, dealt {count(self.n_repeats, 'time')}"),
        ]
        has_rate = self.classes is not None and self.loss != "zero_one"
        header = ["model", "loss ± s.e.", "less the default's ± s.e.", "p"]
        header += ["R²" if self.loss == "squared" else "skill"] + ["error rate"] * has_rate
        lines = []
        for name, line in self.table.iterrows():
            cells = [_with_error(line["loss"], line["se"]), "", "", f"{line['skill']:.2f}"]
            cells += [f"{line['error_rate']:.1%}"] * has_rate
            if name != "default":
                cells[1] = _with_error(line["difference"], line["difference_se"], "+")
                cells[2] = "<0.001" if line["pvalue"] < 0.001 else f"{line['pvalue']:.2g}"
            if np.isnan(line["loss"]):
                cells = ["failed"] + [""] * (len(cells) - 1)
            lines.append([model_label(str(name)), *cells])
        text = report("Cross-validation", facts).then(table("Held-out error", header, lines))
        said = [*self.notes, " ".join(self.conclusions)]
        return text.then("\n\n".join(textwrap.fill(each, 88) for each in said))


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _joined(names: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.3g}"


def _with_error(value: float, se: float, sign: str = "") -> str:
    """Write a value to the second digit of its standard error."""
    if not 1e-6 <= se < 1e6:
        return f"{value:{sign}.3g} ± {se:.2g}"
    digits = 1 - int(np.floor(np.log10(se)))
    places = max(digits, 0)
    return f"{round(value, digits):{sign},.{places}f} ± {round(se, digits):,.{places}f}"
