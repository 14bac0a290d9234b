"""One sheet that explains a fitted estimator."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rwp.errors import NoFiniteOptimumError
from rwp.estimators.base import checked_features
from rwp.estimators.given_radius import in_units_of
from rwp.inference.significance import resample_profile
from rwp.inference.worst_case import worst_case_curve, worst_case_moves
from rwp.plotting.inference import plot_moves, plot_profile_law, plot_worst_case_curve
from rwp.plotting.path import plot_path
from rwp.plotting.style import REFERENCE, Axes, Figure, escaped, new_figure, style
from rwp.pool.fit import solve
from rwp.free.forms import is_free
from rwp.path import radius_path
from rwp.radius.results import RadiusResult
from rwp.radius.selection import select_radius
from rwp.data.sample import aligned, as_sample, split_labels
from rwp.data.units import standardize

_EMPTY_FIT_NOTE = "This fit has no coefficients, so no move changes a prediction or the loss."
_LEARNED_COST_NOTE = (
    "The learned cost has its own units, so δ* cannot be compared with the fitted radius. It also "
    "favours this fit: the last panel is no evidence of better prediction."
)


@style()
def plot_fit(model: Any, X: ArrayLike, y: ArrayLike) -> Figure:
    """Draw the profile's law, the radius path, the worst-case moves and the worst-case loss.

    ``model`` is an `SSLDRORegressor` or `SSLDROClassifier` that was fitted to ``X`` and ``y``. A
    panel that does not exist for these data, such as the law for a loss with a kink, says why.
    """
    check_is_fitted(model, "solution_")
    if is_free(model.support):
        raise ValueError('The sheet draws moves onto the pool, so it needs support="pool".')
    y, features = aligned(y, X), checked_features(model, X, reset=False)
    moves = worst_case_moves(X, y, model)
    features, y = np.delete(features, model.ignored_rows_, axis=0), _without(y, model.ignored_rows_)
    if isinstance(model.radius, RadiusResult):
        sample = as_sample(features, y, classification=model.radius.loss.classification)
        features = in_units_of(model.radius, sample, model.fit_intercept)[0]
    elif model.standardize:
        features = standardize(features, center=model.fit_intercept)[0]
    loss = model.loss or ("logistic" if hasattr(model, "classes_") else "squared")
    problem = {"X": features, "y": y, "loss": loss, "n_jobs": model.n_jobs}
    fitted = model.tuning_.cost_name
    asked = fitted if model.cost is not None or model.selection_ else "sqeuclidean"
    panels: dict[str, Callable[[Axes], object]] = {
        f"Profile at the true model ({asked} cost)": lambda ax: _law(model, problem, ax),
        f"Fits along the radius ({fitted} cost)": lambda ax: _path(model, problem, ax),
        f"Worst case at the fitted radius, {model.radius_:.3g}": lambda ax: plot_moves(moves, ax),
        f"Worst-case loss by radius ({fitted} cost)": lambda ax: _curves(model, problem, ax),
    }
    figure, axes = new_figure(2, 2, size=(11.0, 7.4))
    for ax, (title, draw) in zip(axes, panels.items(), strict=True):
        try:
            draw(ax)
        except ValueError as error:
            ax.set_axis_off()
            reason = textwrap.fill(f"Not drawn. {error}", 60)
            ax.text(0.5, 0.5, escaped(reason), ha="center", va="center", transform=ax.transAxes)
        ax.set_title(title)
    if not model.coef_.any():
        figure.supxlabel(_EMPTY_FIT_NOTE, fontsize=8)
    elif "cost" in model.tuning_.chosen:
        figure.supxlabel(_LEARNED_COST_NOTE, fontsize=8)
    return figure


def _without(y: Any, rows: np.ndarray) -> np.ndarray:
    present, labels = split_labels(y)
    targets = np.full(len(present), None)
    targets[present] = labels
    return np.delete(targets, rows)


def _law(model: Any, problem: dict[str, Any], ax: Axes) -> None:
    # A learned cost depends on the labels, so δ* is always that of the cost that was asked for.
    options = problem | {"cost": model.cost, "fit_intercept": model.fit_intercept}
    options["rng"] = model.random_state if isinstance(model.random_state, int) else 0
    if model.selection_ is not None:
        options |= {"cost": model.selection_.cost, "ridge": model.ridge_}
    selection = model.selection_ or select_radius(
        **options, confidence_level=model.confidence_level, n_resamples=model.n_resamples
    )
    plot_profile_law(resample_profile(**options), selection.radius, ax)


def _path(model: Any, problem: dict[str, Any], ax: Axes) -> None:
    options = {"cost": model.cost_, "ridge": model.ridge_, "fit_intercept": model.fit_intercept}
    plot_path(radius_path(**problem, **options), names=model.schema_.names, ax=ax)
    if model.standardize:
        ax.set_ylabel("Coefficient of the standardised feature")
    _mark_radius(model, ax)


def _curves(model: Any, problem: dict[str, Any], ax: Axes) -> None:
    fits = {"This fit": model.solution_}
    with suppress(NoFiniteOptimumError):  # Separable classes have no ordinary fit.
        fits["Ordinary fit"] = solve(**problem, radius=0.0, fit_intercept=model.fit_intercept)
    radii = 3 * model.radius_ * np.linspace(0, 1, 31) ** 2 if 0 < model.radius_ < np.inf else None
    for label, fit in fits.items():
        curve = worst_case_curve(
            **problem, coef=fit.coef, radii=radii, intercept=fit.intercept, cost=model.cost_
        )
        radii = curve["radius"]
        plot_worst_case_curve(curve, ax, label=label)
    _mark_radius(model, ax)


def _mark_radius(model: Any, ax: Axes) -> None:
    if 0 < model.radius_ < np.inf:
        ax.axvline(model.radius_, label="Fitted radius", **REFERENCE)
    # The lines cross the whole panel, so the legend goes beside it.
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.2)
