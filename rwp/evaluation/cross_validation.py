"""Repeated cross-validation of the labeled rows, with the pool in every fold."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from tqdm import tqdm

from rwp._checks import check_count, check_flag, check_fraction, thread_count
from rwp._docs import documented
from rwp.data.sample import aligned, as_matrix, column_names
from rwp.evaluation.candidates import (
    BUILT_IN,
    Candidates,
    Outcome,
    checked_models,
    has_learned_cost,
)
from rwp.evaluation.folds import Encoder, Fold, Labels
from rwp.evaluation.results import EvaluationResult, model_title
from rwp.evaluation.uncertainty import Units
from rwp.inference.audited import labels_of, row_index
from rwp.inference.predictions import (
    Predictions,
    about,
    checked_loss,
    class_table,
    distinct,
    loss_name,
    regression_scores,
)
from rwp.io.learning import learn_features
from rwp.io.schema import frame_table
from rwp.io.table import as_pandas
from rwp.io.target import FEW_CLASSES, marks_unlabeled, spell_label
from rwp.io.wording import count, listing
from rwp.losses import LOSSES, Loss

# The command repeats these three, since it may not import NumPy for its help. A test compares them.
N_SPLITS, N_REPEATS, N_RESAMPLES = 5, 2, 39
_LEAK = (
    "{!r} has the cost_ of an earlier fit, which holds that fit's direction. If that fit saw these "
    "labels, the error shown is too low. Leave the cost unset, so that each fold learns its own."
)


@documented
def evaluate(
    X: ArrayLike,
    y: ArrayLike,
    models: Any = None,
    *,
    loss: str | Loss | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_splits: int = N_SPLITS,
    n_repeats: int = N_REPEATS,
    delta_star: bool = True,
    n_resamples: int = N_RESAMPLES,
    confidence_level: float = 0.95,
    rng: np.random.Generator | int | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> EvaluationResult:
    """Estimate held-out errors by repeated cross-validation, and say which differences are real.

    Four models are fitted on the same folds of the labeled rows, each with the whole pool: the
    estimators' "default", the fit at "delta_star", a "ridge" whose penalty is tuned within the
    fold, and the "intercept" alone. Classes are stratified.

    Parameters
    ----------
    X : array-like or DataFrame of shape (N, d)
        All rows, labeled or not, with any text and gaps.
    {y}
    models : dict or list of scikit-learn estimators, optional
        More to compare. Each fold fits a copy to its labeled rows of ``X``, as they are. This
        library's estimators get the pool too.
    loss : str or Loss, optional
        In regression, what is fitted and scored, such as "poisson" for counts. For classes, the
        score: "logistic", "brier" or "zero_one". By default "logistic" if the labels are text,
        categories or of two values, and otherwise "squared".
    groups : array-like of shape (N,), optional
        Rows that are not independent, such as one patient's, are held out together and count as
        one unit in the standard errors. Their unlabeled rows leave the pool with them.
    sample_weight : array-like of shape (N,), optional
        Weights in the fits and in the errors; those of unlabeled rows are unused. A row is one
        observation whatever its weight, and one of weight 0 is left out.
    n_splits, n_repeats : int
        The folds, and how often the labels are dealt into them anew.
    delta_star : bool
        Whether to include the fit at δ*, which takes longest. A loss with a kink has none.
    n_resamples : int
        The draws for each fold's δ*. They are few, since the folds average out their noise.
    confidence_level : float
        That of the intervals. δ* is always that of 0.95.
    {rng}
    n_jobs : int, optional
        Processes that share the folds; −1 means all cores. Results are the same for any number.
    progress : bool
        Whether a long run counts its folds, if standard error is a terminal.

    Returns
    -------
    EvaluationResult

    Examples
    --------
    >>> from rwp import GaussianLinearModel
    >>> X, y = GaussianLinearModel([2.0, 1.0]).sample(40, 80, rng=0)
    >>> result = evaluate(X, y, n_splits=2, n_repeats=1, delta_star=False, rng=0)
    >>> result.table.index.tolist(), result.table["loss"].idxmax()
    (['default', 'ridge', 'intercept'], 'intercept')
    """
    X, y = np.asarray(X) if isinstance(X, list | tuple) else X, aligned(y, X)
    loss = _default_loss(X, y) if loss is None else checked_loss(loss)
    labels = Labels.of(X, y, loss, sample_weight, groups)
    schema, features, _ = learn_features(X, y, labels.weights)
    tables = []
    if Encoder.depends_on_labels(schema):
        frame = pd.DataFrame(as_matrix(X)) if (frame := as_pandas(X)) is None else frame
        tables = [frame_table(frame, column_names(X))]
    return cross_validate(
        X.tocsr() if hasattr(X, "tocsr") else X,
        labels,
        Encoder(schema, features, tables),
        loss,
        models=models,
        n_splits=n_splits,
        n_repeats=n_repeats,
        n_resamples=n_resamples if check_flag("delta_star", delta_star) else None,
        confidence_level=confidence_level,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
    )


def _default_loss(X: Any, y: Any) -> str | Loss:
    labels = labels_of(X, y)
    values = distinct(labels)[0]
    is_category = str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum"))
    if is_category or labels.dtype.kind not in "iuf" or len(values) == 2:
        return "logistic"
    if len(values) == 1:
        raise ValueError(f"y is {values[0]:g} in every labeled row, so there is nothing to learn.")
    if len(values) <= min(FEW_CLASSES, len(labels) / 2) and all(v % 1 == 0 for v in values):
        warnings.warn(
            f"y has only the values {', '.join(map(spell_label, values))}, and is taken for a "
            'quantity. If they are classes, pass loss="logistic"; if not, loss="squared" or, for '
            'counts, loss="poisson".'
            + " Mark unlabeled rows with NaN or None, not -1."
            * bool(marks_unlabeled(values)),
            stacklevel=3,
        )
    return LOSSES["squared"]


def cross_validate(
    X: Any,
    labels: Labels,
    encoder: Encoder,
    loss: str | Loss,
    *,
    n_splits: int,
    n_repeats: int,
    n_resamples: int | None,
    rng: np.random.Generator | int | None,
    n_jobs: int | None,
    models: Any = None,
    confidence_level: float = 0.95,
    progress: bool = True,
) -> EvaluationResult:
    """Return what `evaluate` does, for data that are read already."""
    level, rows, notes = check_fraction("confidence_level", confidence_level), labels.rows, []
    if isinstance(loss, Loss):
        if loss.classification:
            raise ValueError(
                'loss must be "logistic", "brier" or "zero_one" for classes. To try another loss, '
                "add an SSLDROClassifier with it to the models."
            )
        loss.value(labels.y[rows], np.zeros(len(rows)))  # It may refuse these targets.
        if n_resamples is not None and not loss.differentiable:
            n_resamples, notes = None, ["This loss has a kink, so there is no fit at δ*."]
    if n_resamples is not None:
        n_resamples = check_count("n_resamples", n_resamples, most=100_000)
    own = checked_models(models, loss)
    notes += [_LEAK.format(name) for name, model in own.items() if has_learned_cost(model)]
    candidates = Candidates(loss, labels.classes, n_resamples, own, X if own else None)
    n_repeats = check_count("n_repeats", n_repeats, most=1000)
    splits = labels.splits(n_splits, n_repeats, np.random.default_rng(rng))
    shape = (n_repeats, len(rows), *([] if labels.classes is None else [len(labels.classes)]))
    held_out = {name: np.empty(shape) for name in candidates.names}
    outcomes: dict[str, list[Outcome]] = {name: [] for name in candidates.names}
    n_outliers = 0
    done = _run(candidates, labels.folds(splits, encoder), len(splits), n_jobs, progress)
    for (repeat, _, test, _), (found, screened) in zip(splits, done, strict=True):
        n_outliers = max(n_outliers, screened)
        for name, outcome in found.items():
            held_out[name][repeat, np.searchsorted(rows, test)] = outcome.predictions
            outcomes[name].append(outcome)
    failed = {name: sum(o.error is not None for o in each) for name, each in outcomes.items()}
    if failed["default"] == len(splits):
        raise ValueError(f"The default failed in every fold. {outcomes['default'][0].error}")
    for name in held_out:
        if failed[name] == len(splits):
            held_out[name][:] = np.nan
    notes += _data_notes(labels, splits, n_outliers)
    notes += [note for name, each in outcomes.items() for note in _model_notes(name, each)]

    unit = pd.factorize(rows if labels.groups is None else labels.groups[rows])[0]
    units = Units(unit, labels.weights[rows] / labels.weights[rows].sum(), n_splits, level)
    return EvaluationResult.of(
        units,
        {name: _losses(name, each, loss, labels) for name, each in held_out.items()},
        {name: _losses(name, each, "zero_one", labels) for name, each in held_out.items()}
        if labels.classes
        else None,
        failed,
        predictions=_frame(held_out, labels.classes, row_index(X)[rows]),
        loss=loss_name(loss),
        classes=None if labels.classes is None else tuple(labels.classes),
        n_unlabeled=int((labels.weights > 0).sum()) - len(rows),
        n_groups=None if labels.groups is None else int(unit.max()) + 1,
        notes=tuple(notes),
    )


def _run(
    candidates: Candidates, folds: Iterator[Fold], total: int, n_jobs: int | None, progress: bool
) -> Iterator[tuple[dict[str, Outcome], int]]:
    parallel = Parallel(min(thread_count(n_jobs), total), return_as="generator", max_nbytes=None)
    hidden = None if check_flag("progress", progress) else True
    done = parallel(delayed(_run_fold)(candidates, fold) for fold in folds)
    yield from tqdm(done, "Folds", total, leave=False, disable=hidden, unit="fold", delay=1)


def _run_fold(candidates: Candidates, fold: Fold) -> tuple[dict[str, Outcome], int]:
    return candidates.run(fold), fold.n_outliers


def _losses(name: str, held_out: np.ndarray, loss: str | Loss, labels: Labels) -> np.ndarray:
    """Return each row's loss in each repeat."""
    y = np.tile(labels.y[labels.rows], len(held_out))
    predicted = Predictions(held_out.reshape(len(y), *held_out.shape[2:]))
    if np.isnan(held_out).any():
        return np.full(held_out.shape[:2], np.nan)
    with about(name):
        if isinstance(loss, Loss):
            losses = loss.value(y, regression_scores(predicted, loss))
        else:
            table = class_table(predicted, loss, list(range(held_out.shape[2])))[0]
            losses = table[y.astype(int), np.arange(len(y))]
    return losses.reshape(held_out.shape[:2])


def _frame(
    held_out: dict[str, np.ndarray], classes: list[Any] | None, index: pd.Index
) -> pd.DataFrame:
    columns = {}
    for name, repeats in held_out.items():
        mean = repeats.mean(axis=0)
        if classes is None or len(classes) == 2:
            columns[name] = mean if classes is None else mean[:, 1]
        else:
            columns |= {f"{name}:{spell_label(c)}": mean[:, k] for k, c in enumerate(classes)}
    return pd.DataFrame(columns, index)


def _data_notes(labels: Labels, splits: Sequence[tuple[Any, ...]], n_outliers: int) -> list[str]:
    notes = []
    if n_outliers:
        notes.append(
            f"Up to {count(n_outliers, 'unlabeled row')} with values far beyond all others were "
            "left out of a fold's pool, as a fit leaves them out."
        )
    for_classes = list(enumerate(labels.classes or ()))
    absent = [[c for k, c in for_classes if k not in labels.y[train]] for _, train, *_ in splits]
    if any(absent):
        names = dict.fromkeys(spell_label(label) for each in absent for label in each)
        notes.append(
            f"In {sum(map(bool, absent))} of {len(splits)} folds a class had no label to train on "
            f"({listing(names, 5)}). Every model then gives it the same small probability, and "
            "with only one class left every model is the intercept."
        )
    return notes


def _model_notes(name: str, outcomes: list[Outcome]) -> list[str]:
    title, total, notes = model_title(name), len(outcomes), []
    if errors := [each.error for each in outcomes if each.error is not None]:
        then = "it has no score" if len(errors) == total else "it is scored as the intercept there"
        note = f"In {len(errors)} of {total} folds, {title} failed, so {then}. {errors[0][:300]}"
        if name not in BUILT_IN and len(errors) == total:
            note += (
                " (It gets X as it is. For text or gaps, use a pipeline or rwp.encode_features.)"
            )
        notes.append(note)
    remarks = Counter(remark for each in outcomes for remark in each.remarks)
    return notes + [
        f"In {times} of {total} folds, for {title}: {remark[:300]}"
        for remark, times in remarks.most_common(2)
    ]
