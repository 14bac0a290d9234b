"""A fitted estimator as text: what was fitted, what it found, and then how."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rwp._report import Summary, report, table
from rwp.io.target import spell_label
from rwp.io.wording import count, quote
from rwp.losses import LOSSES, Loss

# The most coefficients to show: in all, and for each of several classes however many they are.
_SHOWN, _SHOWN_BY_CLASS = 20, 3
_TITLES = {
    "squared": "Linear regression",
    "poisson": "Poisson regression",
    "logistic": "Logistic regression",
}


class Wording(NamedTuple):
    """What a summary says differently in Python and on the command line."""

    target: str = "y"
    classes: Sequence[str] | None = None
    all_coefficients: str = "coef_ and effects_ have them all"
    how_chosen: str = "tuning_.notes"
    evaluation: str | None = None


class Fitted(NamedTuple):
    """What a summary needs to know of a problem, once that is gone."""

    loss: Loss
    n_labeled: int
    n_unlabeled: int
    n_positive: int
    is_weighted: bool
    is_standardized: bool


def summarize(model: Any, wording: Wording) -> Summary:
    """Return the summary of a fitted `SSLDRORegressor` or `SSLDROClassifier`."""
    parts = getattr(model, "estimators_", [model])
    labels = model.classes_.tolist() if hasattr(model, "classes_") else []
    classes = [quote(name) for name in wording.classes or map(spell_label, labels)]
    sections = [
        _heading(model, parts[0]._fitted, classes, wording),
        *_coefficients(model, parts, classes, wording),
        _notes(model, parts, classes),
        _settings(model, parts, classes, wording),
    ]
    return Summary("\n\n".join(filter(None, sections)))


def _heading(model: Any, fitted: Fitted, classes: list[str], wording: Wording) -> str:
    name = next((key for key, each in LOSSES.items() if type(each) is type(fitted.loss)), "given")
    kind = "Linear classifier" if classes else "Linear regression"
    title = f"{_TITLES.get(name, f'{kind} with the {name} loss')} of {wording.target}"
    if len(classes) == 2:
        title += f": {classes[1]} ({count(fitted.n_positive, 'row')}) against {classes[0]}"
    elif classes:
        title += f": each of {len(classes)} classes against the rest"
    labeled = count(fitted.n_labeled, "weighted " * fitted.is_weighted + "labeled row")
    features = count(model.coef_.shape[-1], "feature")
    return f"{title}\n  Fitted to {labeled} and {fitted.n_unlabeled:,} unlabeled, with {features}."


def _coefficients(model: Any, parts: list[Any], classes: list[str], wording: Wording) -> list[str]:
    names, loss = model.schema_.names, parts[0]._fitted.loss
    most = _SHOWN if len(parts) == 1 else max(_SHOWN // len(parts), _SHOWN_BY_CLASS)
    shown = len(names) if len(names) <= most + 2 else most
    tables = []
    for k, part in enumerate(parts):
        effects, coef = np.atleast_2d(model.effects_)[k], np.atleast_2d(model.coef_)[k]
        order = np.argsort(-np.abs(effects), kind="stable")
        style = _style(np.abs(effects).max())
        rows = [
            [_plain(names[j]), f"{effects[j]:+{style}}", f"{coef[j]:.6g}"] for j in order[:shown]
        ]
        if not coef.any():
            rows = [["every feature", "0", "0"]]
        elif rest := len(names) - shown:
            rows.append([f"{rest:,} more", "weaker", ""])
        rows.append(["(intercept)", "", f"{np.ravel(model.intercept_)[k]:.6g}"])
        title = "Coefficients"
        if len(parts) > 1:
            title += f" of {classes[k]} ({count(part._fitted.n_positive, 'row')})"
        tables.append(table(f"{title}, strongest first", ["", "effect", "coefficient"], rows))
    scale = "the prediction" if loss.link == "identity" else "the logarithm of the prediction"
    if classes:
        has_chances = hasattr(model, "predict_proba")
        scale = f"the {'log-odds' if has_chances else 'score'} of {classes[1]}"
        if len(parts) > 1:
            scale = f"the class's {'softmax ' * has_chances}score"
    meaning = (
        f"An effect is the change in {scale} for one standard deviation of a feature, and a "
        "coefficient that for one unit"
    )
    return [
        *tables,
        _paragraph(meaning + f"; {wording.all_coefficients}" * (shown < len(names)) + "."),
    ]


def _style(largest: float) -> str:
    """Return one format for a column of numbers, which gives the largest three digits or more."""
    if not 1e-4 <= largest < 1e12:
        return ".2e"
    return f",.{max(2 - int(np.floor(np.log10(largest))), 0)}f"


def _notes(model: Any, parts: list[Any], classes: list[str]) -> str:
    """Return the notes on the fits, each once with the classes that have it, and on the columns."""
    owners: dict[str, list[int]] = {}
    for k, part in enumerate(parts):
        for note in _notes_on_fit(part):
            owners.setdefault(note, []).append(k)
    notes = [
        note if len(ks) == len(parts) else f"For {', '.join(classes[k] for k in ks)}: {note}"
        for note, ks in owners.items()
    ]
    if n_ignored := len(model.ignored_rows_):
        notes.append(f"Left {count(n_ignored, 'unlabeled row')} out of the pool, as outliers.")
    lines = [_paragraph(note, "  - ") for note in notes] + [f"  - {n}" for n in model.notes_]
    return "\n".join(["Notes", *lines]) if lines else ""


def _notes_on_fit(part: Any) -> list[str]:
    selection = part.selection_
    # δ*'s own note already says why there are no coefficients, and offers more remedies.
    explained = selection is not None and part.radius_ >= selection.null_radius
    return [
        *(() if selection is None else selection.notes),
        *(() if explained else part.solution_.notes),
        # The reference model's notes describe the rule, and are the same for any data.
        *(() if part.tuning_.method == "reference" else part.tuning_.notes),
    ]


def _settings(model: Any, parts: list[Any], classes: list[str], wording: Wording) -> str:
    first, has_ridge = parts[0], any(part.ridge_ for part in parts)
    columns = {
        "radius": [f"{part.radius_:.6g}" for part in parts],
        "null radius": [f"{p.selection_.null_radius:.6g}" if p.selection_ else "" for p in parts],
        "ridge": [f"{part.ridge_:.6g}" for part in parts],
        "cost": [part.tuning_.cost_name for part in parts],
        "training objective": [f"{part.solution_.value:.6g}" for part in parts],
        "certificate": [f"{p.solution_.status}, gap {p.solution_.gap:.0e}" for p in parts],
    }
    columns = {name: values for name, values in columns.items() if any(values)}
    text = report("Settings", [(name, values[0]) for name, values in columns.items()])
    if len(parts) > 1:
        text = table("Settings", ["", *columns], list(zip(classes, *columns.values(), strict=True)))
    units = "standardised features" if first._fitted.is_standardized else "the features as given"
    origin = [f"These apply to {units}."]
    if first.selection_ is not None:
        if not first._fitted.is_standardized:  # A result of select_radius brings its own units.
            origin = [f"The radius is a {first.selection_.units}."]
        level = f"{100 * first.selection_.confidence_level:g}%"
        origin.append(
            f"The radius is δ*, sized to cover the true coefficients with {level} confidence; a "
            "smaller one often predicts better."
        )
    if chosen := first.tuning_.chosen:
        judge = "by cross-validation"
        if first.tuning_.method == "reference":
            judge = f"for prediction by a reference model (see {wording.how_chosen})"
        named = " and ".join(filter(None, [", ".join(chosen[:-1]), chosen[-1]]))
        origin.append(f"The {named} {'were' if chosen[1:] else 'was'} chosen {judge}.")
        if "cost" in chosen:
            origin.append("That cost fixes the coefficients' proportions; the fit sets their size.")
    caution = (
        f"The training objective is the worst-case loss{' plus the ridge penalty' * has_ridge} on "
        "the labels at hand, and is usually below the error on new rows. For held-out errors"
    )
    if wording.evaluation and not _is_default(model):  # The command fits only its own models.
        caution += " with the default settings in place of these"
    advice = f"{_paragraph(caution + ', run')}\n    {wording.evaluation or _evaluation(model)}"
    return "\n\n".join([text, _paragraph(" ".join(origin)), advice])


def _is_default(model: Any) -> bool:
    """Return whether `evaluate` fits this model unasked."""
    usual = (LOSSES[name] for name in ("squared", "poisson", "logistic"))
    unset = (model.ridge, model.cost, getattr(model, "class_weight", None))
    return (
        isinstance(model.radius, str)
        and (model.radius, model.support) == ("auto", "pool")
        and all(each is None for each in unset)
        and (model.fit_intercept and model.standardize)
        and model._fitted.loss in usual
    )


def _evaluation(model: Any) -> str:
    """Return the call that cross-validates such a model."""
    fitted, arguments = model._fitted, ["X", "y"]
    if not _is_default(model):
        arguments.append("[model]")
    if fitted.loss.classification and not hasattr(model, "predict_proba"):
        arguments.append('loss="zero_one"')
    elif hasattr(model, "estimators_"):  # Two labels tell the loss themselves.
        arguments.append('loss="logistic"')
    elif fitted.loss == LOSSES["poisson"]:
        arguments.append('loss="poisson"')
    if model._has_weights:
        arguments.append("sample_weight=sample_weight")
    return f"rwp.evaluate({', '.join(arguments)})"


def _paragraph(text: str, start: str = "  ") -> str:
    return textwrap.fill(
        text, 88, initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False
    )


def _plain(name: str) -> str:
    """Return a feature's name, with no characters that would command a terminal."""
    return name if name.isprintable() else repr(name)
