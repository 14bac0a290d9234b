"""Several models side by side, against the same moves of the labeled rows."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rwp._docs import documented
from rwp._report import Summary, report, table
from rwp.costs import CostLike, name_cost
from rwp.inference.audited import any_model, labels_of, model_problem, row_index
from rwp.inference.predictions import (
    Predictions,
    about,
    are_chances,
    as_predictions,
    checked_loss,
    distinct,
    infer_loss,
    is_for_classes,
    is_model,
    loss_name,
    loss_title,
    predict,
)
from rwp.inference.worst_case import with_model_text, worst_case
from rwp.io.target import spell_label
from rwp.io.wording import quote
from rwp.losses import LOSSES, Loss
from rwp.path import checked_radii
from rwp.pool.problem import PoolProblem

# The default radii, as shares of what it costs to move a row to another that is picked at random.
_SHARES = (0.001, 0.003, 0.01, 0.03, 0.1)
_ROWS_SHOWN = 5
_FLATTERY = (
    "Labeled rows that a model was trained on flatter it at every radius. Audit with labels that "
    "it has not seen, or with out-of-fold predictions. Labels move with their rows, so this is a "
    "stress test, and no forecast of the error on the pool."
)


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    """The worst-case losses of some models.

    Attributes
    ----------
    table : DataFrame
        The worst-case loss, with a line for each radius and a column for each model.
    pool_rows : DataFrame
        For each ``model`` and ``radius``, the unlabeled rows that the worst case uses, most first:
        the ``row``, the ``mass`` that it receives, from how many labeled rows (``n_sources``), and
        the ``added_loss``.
    loss, cost : str
    standardized : bool
        Whether the radii apply to standardised features.
    typical_cost : float
        The median cost of moving a labeled row to another row. It gives the radii a scale.
    notes : tuple of str
    """

    table: pd.DataFrame
    pool_rows: pd.DataFrame = field(repr=False)
    loss: str
    cost: str
    standardized: bool
    typical_cost: float
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        """Return the losses, the rows that are used most at the middle radius, and cautions."""
        units = "standardised features" if self.standardized else "the units given"
        facts = [
            ("loss", loss_title(self.loss)),
            ("radius", f"the mean {self.cost} cost of the moves, in {units}"),
            ("for scale", f"moving a row to a random other one costs {self.typical_cost:.3g}"),
        ]
        lines = [[f"{r:.4g}", *(f"{v:.5g}" for v in row)] for r, row in self.table.iterrows()]
        header = ["radius", *map(str, self.table.columns)]
        text = report("Audit", facts)
        text = text.then(table("Worst-case loss", header, lines)).then(self._most_used())
        return text.then("\n\n".join(textwrap.fill(note, 88) for note in [*self.notes, _FLATTERY]))

    def _most_used(self) -> str:
        radii = self.table.index[self.table.index > 0]
        radius = radii[len(radii) // 2] if len(radii) else 0.0
        rows = self.pool_rows[self.pool_rows["radius"] == radius]
        if rows.empty:
            return f"At radius {radius:.4g} the worst case uses no unlabeled row."
        lines = [
            [str(r.model), str(r.row), f"{r.mass:.1%}", str(r.n_sources), f"{r.added_loss:.3g}"]
            for r in rows.groupby("model", sort=False).head(_ROWS_SHOWN).itertuples()
        ]
        title = f"Unlabeled rows that the worst case uses most, at radius {radius:.4g}"
        return table(title, ["model", "row", "mass", "from labeled rows", "added loss"], lines)


@documented
@with_model_text
def audit(
    X: ArrayLike,
    y: ArrayLike,
    models: Any = None,
    radii: ArrayLike | None = None,
    *,
    predictions: Any = None,
    loss: str | Loss | None = None,
    cost: CostLike = None,
    standardize: bool | None = None,
    coordinates: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> AuditResult:
    """Compare the worst-case losses of any models, when labeled rows may move onto other rows.

    Parameters
    ----------
    {rows, y}
    models : dict, fitted model or callable
        Fitted estimators, pipelines, saved models or functions from ``X`` to predictions, by name.
        Labeled rows that a model was trained on flatter it.
    radii : array-like, optional
        0 is always added. By default five, from 0.1% to 10% of the cost of a random move.
    predictions : dict or array-like, optional
        More models, by name, as their predictions for all rows: numbers, classes, the probability
        of the greater of two classes, or a column of probabilities for each class.
    {any_loss, cost}
    standardize : bool, optional
        Whether distances, and so the radii, are in standard deviations of the features. By default
        they are, as in the estimators, unless coordinates are given.
    {coordinates, sample_weight, n_jobs}

    Returns
    -------
    AuditResult

    Examples
    --------
    >>> X, y = [[0.0], [2.0], [4.0], [1.0]], [0.0, 2.0, 4.0, None]
    >>> guesses = {"line": [0, 2, 4, 1], "spike": [0, 2, 4, 9]}
    >>> audit(X, y, radii=[0.1], predictions=guesses, loss="squared", standardize=False).table
    model   line  spike
    radius...
    0.0      0.0    0.0
    0.1      0.1    8.1
    """
    labels, models, given = labels_of(X, y), _named(models, "model"), _named(predictions, "given")
    _check_models(models, given)
    wanted = None if radii is None else np.union1d(checked_radii(np.atleast_1d(radii)), [0.0])

    def ask(loss: str | Loss | None) -> dict[Any, Predictions]:
        answers = {}
        for name, each in (models | given).items():
            with about(name):
                answers[name] = (
                    predict(each, X, loss) if name in models else as_predictions(each, X)
                )
        return answers

    loss, notes = None if loss is None else checked_loss(loss), list[str]()
    predicted = ask(loss)
    if loss is None:
        loss, notes = _shared_loss(predicted, labels)
        predicted = ask(loss) if notes else predicted
    problem = model_problem(
        X,
        y,
        loss,
        standardize=coordinates is None if standardize is None else standardize,
        coordinates=coordinates,
        sample_weight=sample_weight,
        cost=cost,
        n_jobs=n_jobs,
    )
    audited = {}
    for name, each in predicted.items():
        with about(name):
            audited[name] = any_model(problem, each, loss, labels)
    typical, index = _typical_cost(problem), row_index(X)
    if wanted is None:
        wanted = np.array([0.0, *(float(f"{share * typical:.1g}") for share in _SHARES)])
    cases = {
        name: [worst_case(model, radius, index) for radius in wanted]
        for name, model in audited.items()
    }
    rows = [
        case.pool_rows.assign(model=name, radius=case.radius)
        for name, own in cases.items()
        for case in own
    ]
    losses = pd.DataFrame(
        {name: [case.value for case in own] for name, own in cases.items()}, wanted
    )
    return AuditResult(
        table=losses.rename_axis(index="radius", columns="model"),
        pool_rows=pd.concat(rows, ignore_index=True)[["model", "radius", *rows[0].columns[:-2]]],
        loss=loss_name(loss),
        cost=name_cost(problem.cost),
        standardized=problem.scaling is not None,
        typical_cost=typical,
        notes=(*_which_class(predicted, loss, labels), *notes),
    )


def _named(given: Any, name: str) -> dict[Any, Any]:
    return {} if given is None else dict(given) if isinstance(given, Mapping) else {name: given}


def _check_models(models: dict[Any, Any], given: dict[Any, Any]) -> None:
    if not (models or given):
        raise ValueError("There is nothing to audit. Give models or predictions.")
    if shared := models.keys() & given.keys():
        raise ValueError(f"models and predictions both have {shared.pop()!r}. Rename one.")
    if others := [type(each).__name__ for each in models.values() if not is_model(each)]:
        raise ValueError(
            f"models must be a fitted model or a function, or a dict of them; got a {others[0]}. "
            "Pass predictions as predictions=..."
        )


def _shared_loss(
    predicted: dict[Any, Predictions], labels: np.ndarray
) -> tuple[str | Loss, list[str]]:
    """Return a loss that suits all the models, and a note if it is not each one's own."""
    own = []
    for name, each in predicted.items():
        with about(name):
            own.append(infer_loss(each, labels))
    if all(each == own[0] for each in own):
        return own[0], []
    if len(set(map(is_for_classes, own))) > 1:
        raise ValueError(
            "Some of the models predict classes and some predict amounts. Name the loss, as in "
            'loss="zero_one" or loss="squared", or audit them apart.'
        )
    loss: str | Loss = "zero_one" if is_for_classes(own[0]) else LOSSES["squared"]
    title = loss_title(loss_name(loss))
    return loss, [f"The models' own losses differ, so all are compared by the {title}."]


def _which_class(
    predicted: dict[Any, Predictions], loss: str | Loss, labels: np.ndarray
) -> list[str]:
    """Say whose probability a lone column was taken for, since nothing in it tells."""
    classes = distinct(labels)[0]
    if not (isinstance(loss, str) and any(are_chances(p, classes) for p in predicted.values())):
        return []
    positive = quote(spell_label(classes[1]))
    return [f"A single column of probabilities is taken for those of {positive}."]


def _typical_cost(problem: PoolProblem) -> float:
    labeled, n_rows = problem.sample.labeled, len(problem.sample.X)
    costs = problem.search.geometry.block(
        labeled[:: -(-len(labeled) // 128)], slice(None, None, -(-n_rows // 8192))
    )
    possible = costs[(costs > 0) & (costs < np.inf)]
    return float(np.median(possible)) if len(possible) else 1.0
