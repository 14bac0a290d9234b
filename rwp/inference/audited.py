"""A given model as the search sees it: the problem of its rows, and a score at each of them."""

import warnings
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rwp._checks import check_flag
from rwp._solvers.working_set import TOL
from rwp.data import units
from rwp.data.sample import aligned, as_matrix, as_sample, check_length, split_labels
from rwp.inference.predictions import (
    Predictions,
    class_table,
    distinct,
    is_for_classes,
    loss_name,
    regression_scores,
    row_count,
)
from rwp.io.learning import learn_features
from rwp.io.table import as_pandas
from rwp.io.wording import count
from rwp.losses import LOSSES, Loss
from rwp.pool.adversary import Attack, attack, scores
from rwp.pool.problem import PoolProblem
from rwp.supports import problem_on, with_plans

# An interior point leaves traces of mass, below this share of a row's, on moves that are not used.
TRACE = 1e-6


@dataclass(frozen=True)
class Audited:
    """A model on a problem.

    Attributes
    ----------
    f : ndarray of shape (N,), or (classes, N)
        The loss's argument at each row, or the loss itself for each class.
    predictions : ndarray
        The same in the user's rows and terms: a number, or each class's probability.
    loss : str
    """

    problem: PoolProblem
    f: np.ndarray
    predictions: np.ndarray
    loss: str

    def attack(self, radius: float) -> Attack:
        return attack(self.problem.search, self.f, radius, tol=TOL)

    def pool_rows(self, found: Attack, index: pd.Index) -> pd.DataFrame:
        """Return the unlabeled rows that receive mass, with those that receive most first."""
        sample, moves, loss = self.problem.sample, found.plan.moves, self.problem.loss
        mass = found.plan.share * sample.mass[moves.row]
        before, after = (
            scores(loss, self.f, moves.label, rows)
            for rows in (sample.labeled[moves.row], moves.column)
        )
        parts = pd.DataFrame({"row": moves.column, "source": moves.row, "mass": mass})
        parts["added_loss"] = mass * (after - before)
        used = (found.plan.share > TRACE) & (mass > 0) & ~np.isin(moves.column, sample.labeled)
        rows = (
            parts[used]
            .groupby("row", as_index=False)
            .agg(
                mass=("mass", "sum"),
                n_sources=("source", "nunique"),
                added_loss=("added_loss", "sum"),
            )
        )
        # Many rows receive one whole labeled row, and rounding must not order those.
        rows = rows.iloc[np.lexsort((-rows["added_loss"], -rows["mass"].round(12)))]
        return rows.assign(row=index[sample.user_rows[rows["row"].to_numpy()]]).reset_index(
            drop=True
        )


def row_index(X: Any) -> pd.Index:
    """Return what the user calls the rows: a frame's index, or else their positions."""
    has_index = isinstance(X, pd.DataFrame | pd.Series)
    return X.index.to_flat_index() if has_index else pd.RangeIndex(row_count(X))


def labels_of(X: Any, y: Any) -> np.ndarray:
    """Return the labels that are present, in the order of the rows of ``X``."""
    present, labels = split_labels(aligned(y, X))
    check_length(row_count(X), len(present))
    if len(labels) == 0:
        raise ValueError("y has no labels: every entry is missing. Label at least a few rows.")
    return labels


def linear_model(
    problem: PoolProblem, coef: np.ndarray, intercept: Any, standardize: bool = False
) -> Audited:
    """Return the model with these coefficients on the problem's features."""
    # scikit-learn's classifiers keep their intercept in an array of one.
    number = np.asarray(intercept).item() if np.size(intercept) == 1 else None
    if isinstance(number, bool) or not isinstance(number, Real) or not np.isfinite(float(number)):
        raise ValueError(f"intercept must be a finite number; got {intercept!r}.")
    product = problem.sample.X @ coef
    shown = np.full(len(problem.sample.user_is_labeled), np.nan)
    shown[problem.sample.user_rows] = product + float(number)
    problem = _standardized(problem) if check_flag("standardize", standardize) else problem
    f = product + (float(number) - problem.offset)
    return Audited(problem, f, shown, loss_name(problem.loss))


def model_problem(
    X: Any,
    y: Any,
    loss: str | Loss,
    *,
    standardize: bool | None,
    coordinates: Any,
    sample_weight: Any,
    **options: Any,
) -> PoolProblem:
    """Return the problem whose features are where the rows lie. Classes are numbered from 0.

    It depends on no model, so that all models face the same moves.
    """
    y, has_text = aligned(y, X), False
    present, labels = split_labels(y)
    if coordinates is None:
        positions = learn_features(X, y)[1]
        frame = as_pandas(X)
        has_text = frame is not None and any(each.kind not in "biuf" for each in frame.dtypes)
    else:
        positions = as_matrix(aligned(coordinates, X, "coordinates"))
        if len(positions) != len(present) or not np.isfinite(positions).all():
            raise ValueError(f"coordinates must hold finite numbers for all {len(present)} rows.")
    if is_for_classes(loss):
        y = np.full(len(present), np.nan)
        y[present] = distinct(labels)[1]
    weights = None if sample_weight is None else aligned(sample_weight, X, "sample_weight")
    sample = as_sample(positions, y, classification=False, sample_weight=weights)
    # For classes the loss only says which moves are allowed. The scores come in a table.
    searched = loss if isinstance(loss, Loss) and not loss.classification else LOSSES["logistic"]
    problem = with_plans(problem_on(sample, searched, **options))
    wanted = has_text if standardize is None else check_flag("standardize", standardize)
    return _standardized(problem) if wanted else problem


def _standardized(problem: PoolProblem) -> PoolProblem:
    """Measure in the estimators' units. The outliers that they leave out remain destinations."""
    sample = replace(problem.sample, X=problem.sample.positions, coordinates=None)
    problem = replace(problem, sample=sample)
    # A column in which only outliers vary has no other scale than theirs.
    scale = np.where(problem.scales > 0, problem.scales, units.standardize(sample.X)[2])
    return problem.rescaled(
        (sample.X - problem.centers) / scale, units.Scaling(problem.centers, scale)
    )


def any_model(
    problem: PoolProblem, predicted: Predictions, loss: str | Loss, labels: np.ndarray
) -> Audited:
    """Return the model that made these predictions, on a `model_problem` of these ``labels``."""
    if isinstance(loss, Loss) and not loss.classification:
        f = regression_scores(predicted, loss) - problem.offset
        shown = predicted.values.astype(float)
    else:
        f, shown = class_table(predicted, loss, distinct(labels)[0])
    f = np.ascontiguousarray(f[..., problem.sample.user_rows])
    _warn_of_free_moves(problem, f)
    return Audited(problem, f, shown, loss_name(loss))


def _warn_of_free_moves(problem: PoolProblem, f: np.ndarray) -> None:
    sample = problem.sample
    places = pd.util.hash_pandas_object(pd.DataFrame(sample.X), index=False).to_numpy()
    twins = pd.DataFrame(np.atleast_2d(f).T).groupby(places)
    spread = (twins.transform("max") - twins.transform("min")).to_numpy()[sample.labeled]
    # Single precision may round equal rows differently.
    if differ := int((spread.max(axis=1) > 1e-5 * np.ptp(f)).sum()):
        warnings.warn(
            f"For {count(differ, 'labeled row')}, another row has the same features but another "
            "prediction. Moves between those are free, so the worst case jumps just above radius "
            "0. If the model uses more columns, include them.",
            stacklevel=4,
        )
