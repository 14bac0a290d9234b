"""Several models side by side."""

from typing import Any

import numpy as np

from rwp._docs import documented
from rwp.evaluation.results import EvaluationResult, model_label
from rwp.inference.audit import AuditResult
from rwp.inference.predictions import loss_title
from rwp.plotting.style import (
    REFERENCE,
    Axes,
    Figure,
    axes_or_new,
    escaped,
    letter_panels,
    new_figure,
    next_color,
    next_series,
    plot_intervals,
    style,
    styled,
)


@documented
@styled
def plot_audit(result: AuditResult, ax: Axes | None = None) -> Axes:
    """Plot each model's worst-case loss against the radius, on a square-root scale.

    Parameters
    ----------
    result : AuditResult
        From `audit`. An infinite radius is left out.
    {ax}

    Returns
    -------
    Axes

    Examples
    --------
    >>> import rwp
    >>> X, y = rwp.GaussianLinearModel([1.0, 0.5]).sample(30, 60, rng=0)
    >>> plot_audit(rwp.audit(X, y, {"first feature": lambda X: X[:, 0]})).get_ylabel()
    'Worst-case mean squared error'
    """
    ax = axes_or_new(ax)
    table = result.table[np.isfinite(result.table.index)]
    for position, (name, losses) in enumerate(table.items()):
        ax.plot(table.index, losses, label=escaped(name), **next_series(ax, position))
    # The loss rises steeply from radius 0, which a logarithmic axis could not show.
    ax.set_xscale(
        "function", functions=(lambda r: np.sign(r) * np.abs(r) ** 0.5, lambda s: s * np.abs(s))
    )
    ticks = [0.0]
    for radius in table.index[1:]:
        if radius**0.5 - ticks[-1] ** 0.5 > 0.07 * table.index[-1] ** 0.5:
            ticks.append(radius)
    ax.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    units = ", in standardised features" * result.standardized
    ax.set_xlabel(f"Radius{units} (square-root scale)")
    ax.set_ylabel(f"Worst-case {loss_title(result.loss)}")
    ax.legend()
    return ax


@style()
def plot_evaluation(result: EvaluationResult) -> Figure:
    """Plot each model's held-out error, and its paired difference from the default's.

    Errors share most of their uncertainty, so only the second panel can tell models apart.

    Parameters
    ----------
    result : EvaluationResult
        From `evaluate`.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import rwp
    >>> X, y = rwp.GaussianLinearModel([2.0, 1.0]).sample(40, 80, rng=0)
    >>> result = rwp.evaluate(X, y, n_splits=2, n_repeats=1, delta_star=False, rng=0)
    >>> plot_evaluation(result).axes[0].get_xlabel()
    'Mean squared error'
    """
    table, title = result.table, loss_title(result.loss)
    figure, (errors, gaps) = new_figure(1, 2, size=(7.2, 1.4 + 0.33 * len(table)), sharey=True)
    heights, color = np.arange(len(table)), next_color(errors)
    look: dict[str, Any] = {"horizontal": True, "marker": "o", "color": color}
    plot_intervals(errors, heights, table["loss"], table["lower"], table["upper"], **look)
    parts = table[["difference", "difference_lower", "difference_upper"]].to_numpy().T
    is_clear = (table["pvalue"] < 1 - result.confidence_level).to_numpy()
    for chosen, face in (is_clear, color), (~is_clear & (table.index != "default"), "none"):
        plot_intervals(gaps, heights[chosen], *parts[:, chosen], markerfacecolor=face, **look)
    gaps.axvline(0, **REFERENCE)
    names = [
        escaped(model_label(name)) + " (failed)" * bool(np.isnan(loss))
        for name, loss in table["loss"].items()
    ]
    errors.set_yticks(heights, names)
    errors.set(ylim=(len(table) - 0.5, -0.5), xlabel=title[0].upper() + title[1:])
    errors.set_title("Held-out error")
    gaps.set(title="Paired difference from the default", xlabel="← better        worse →")
    reach = np.abs(gaps.get_xlim()).max()
    gaps.set_xlim(-reach, reach)
    figure.supxlabel(
        f"Bars are {100 * result.confidence_level:g}% intervals. A hollow point cannot be told "
        "from the default.",
        fontsize="small",
    )
    return letter_panels(figure)
