"""One sheet that explains a fitted estimator."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rwp._docs import documented
from rwp.costs import name_cost
from rwp.errors import NoFiniteOptimumError
from rwp.inference.audited import linear_model
from rwp.inference.worst_case import loss_curve, worst_case_moves
from rwp.path import RadiusPath, default_radii
from rwp.plotting.inference import plot_moves, plot_profile_law, plot_worst_case_curve
from rwp.plotting.path import plot_path
from rwp.plotting.style import (
    LIGHT_GREY,
    REFERENCE,
    Axes,
    Figure,
    escaped,
    letter_panels,
    new_figure,
    style,
    without_colors,
)
from rwp.pool.problem import PoolProblem
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.request import Request
from rwp.radius.results import RadiusResult
from rwp.radius.selection import delta_star
from rwp.supports import with_plans

_EMPTY_FIT_NOTE = "This fit has no coefficients, so no move changes a prediction or the loss."
_LEARNED_COST_NOTE = (
    "The learned cost has its own units, so δ* cannot be compared with the fitted radius. It also "
    "favours this fit: the last panel is no evidence of better prediction."
)
_DRAWS = 199


@documented
@style()
def plot_fit(
    model: Any, X: ArrayLike, y: ArrayLike, coordinates: ArrayLike | None = None
) -> Figure:
    """Draw the profile's law, the radius path, the worst-case moves and the worst-case loss.

    A panel that does not exist for these data, such as the law for a loss with a kink, says why.

    Parameters
    ----------
    model : SSLDRORegressor or SSLDROClassifier
        It must have been fitted to these data, with the pool as its support.
    {X, y, coordinates}

    Returns
    -------
    Figure

    Examples
    --------
    >>> from rwp import GaussianLinearModel, SSLDRORegressor
    >>> X, y = GaussianLinearModel([1.0]).sample(20, 40, rng=0)
    >>> len(plot_fit(SSLDRORegressor(0.01, n_resamples=19).fit(X, y), X, y).axes) >= 4
    True
    """
    check_is_fitted(model, "solution_")
    asked = with_plans(model._problem(model._rule(), X, y, coordinates, reset=False)[0])
    moves, name = worst_case_moves(X, y, model), model.tuning_.cost_name
    # A learned cost depends on the labels, so δ* is always that of the cost that was asked for.
    fitted = replace(asked, given_cost=model.cost_) if "cost" in model.tuning_.chosen else asked
    panels: dict[str, Callable[[Axes], object]] = {
        f"Profile at the true model ({name_cost(asked.cost)} cost)": partial(_law, model, asked),
        f"Fits along the radius ({name} cost)": partial(_path, model, fitted),
        f"Worst case at the fitted radius, {model.radius_:.3g}": partial(plot_moves, moves),
        f"Worst-case loss by radius ({name} cost)": partial(_curves, model, fitted),
    }
    figure, axes = new_figure(2, 2, size=(11.0, 7.4))
    # Colours are the features' alone.
    axes[0].set_prop_cycle(color=[LIGHT_GREY])
    without_colors(axes[2])
    without_colors(axes[3])
    for ax, (title, draw) in zip(axes, panels.items(), strict=True):
        try:
            draw(ax)
        except ValueError as error:
            ax.set_axis_off()
            reason = textwrap.fill(f"Not drawn. {error}", 60)
            ax.text(0.5, 0.5, escaped(reason), ha="center", va="center", transform=ax.transAxes)
        ax.set_title(title)
    if not model.coef_.any():
        figure.supxlabel(_EMPTY_FIT_NOTE, fontsize="small")
    elif "cost" in model.tuning_.chosen:
        figure.supxlabel(_LEARNED_COST_NOTE, fontsize="small")
    return letter_panels(figure)


def _law(model: Any, problem: PoolProblem, ax: Axes) -> None:
    seed = model.random_state if isinstance(model.random_state, int) else 0
    ridge = 0.0 if model.selection_ is None else model.ridge_
    request = Request.of(problem, ridge, model.n_resamples, seed)
    selection = model.selection_ or delta_star(request, model.confidence_level)
    draws = bootstrap_draws(replace(request, n_resamples=_DRAWS), thin=False)
    plot_profile_law(draws.rough_values(), selection.radius, ax)


def _path(model: Any, problem: PoolProblem, ax: Axes) -> None:
    fits = problem.path(default_radii(problem, model.ridge_), model.ridge_)
    plot_path(RadiusPath.of(fits), names=model.schema_.names, ax=ax)
    if model.standardize and not isinstance(model.radius, RadiusResult):
        ax.set_ylabel("Coefficient of the standardised feature")
    _mark_radius(model, ax)


def _curves(model: Any, problem: PoolProblem, ax: Axes) -> None:
    fits = {"This fit": model.solution_}
    with suppress(NoFiniteOptimumError):  # Separable classes have no ordinary fit.
        learned = "cost" in model.tuning_.chosen
        fits["The same direction at radius 0" if learned else "Ordinary fit"] = problem.fit(0.0)
    radii = 3 * model.radius_ * np.linspace(0, 1, 31) ** 2 if 0 < model.radius_ < np.inf else None
    for label, fit in fits.items():
        curve = loss_curve(linear_model(problem, fit.coef, fit.intercept), radii)
        radii = curve["radius"]
        plot_worst_case_curve(curve, ax, label=label)
    _mark_radius(model, ax)


def _mark_radius(model: Any, ax: Axes) -> None:
    if 0 < model.radius_ < np.inf:
        ax.axvline(model.radius_, label="Fitted radius", **REFERENCE)
    # The lines cross the whole panel, so the legend goes beside it.
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.2)
