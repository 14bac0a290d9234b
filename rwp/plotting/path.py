"""Plots of the radius path and of its validation curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rwp._docs import documented
from rwp.estimators.tuning import ValidationCurve
from rwp.path import RadiusPath
from rwp.plotting.style import (
    LIGHT_GREY,
    REFERENCE,
    Axes,
    axes_or_new,
    escaped,
    ink,
    next_color,
    styled,
)

_MOST_NAMED = 6


@documented
@styled
def plot_path(
    path: RadiusPath,
    *,
    names: Sequence[str] | None = None,
    delta_star: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the coefficients against the radius.

    Parameters
    ----------
    path : RadiusPath
        From `radius_path`, or a cross-validated estimator's ``tuning_.curve.path``.
    names : sequence of str, optional
        The features' names. The six largest coefficients are named, and the rest are grey.
    delta_star : float, optional
        δ* for the same features and cost, to mark.
    {ax}

    Returns
    -------
    Axes

    Examples
    --------
    >>> import rwp
    >>> X, y = rwp.GaussianLinearModel([1.0, 0.5]).sample(30, 60, rng=0)
    >>> plot_path(rwp.radius_path(X, y, [0.01, 0.1]), names=["age", "dose"]).get_xscale()
    'log'
    """
    shown, d = _on_log_axis(path.radii), path.coefs.shape[1]
    names = [f"x{j}" for j in range(d)] if names is None else list(names)
    if len(names) != d:
        raise ValueError(f"names has {len(names)} entries. Give one for each of {d} features.")
    ax = axes_or_new(ax)
    colors: list[Any] = []  # A short cycle must not give two features one colour.
    while len(colors) < min(d, _MOST_NAMED) and (color := next_color(ax)) not in colors:
        colors.append(color)
    for rank, j in enumerate(np.argsort(-np.abs(path.coefs).max(axis=0), kind="stable")):
        look: dict[str, Any] = {"color": LIGHT_GREY, "linewidth": 0.7, "zorder": 1}
        if rank < len(colors):
            look = {"color": colors[rank], "label": escaped(names[j])}
        elif rank == len(colors):
            look["label"] = f"{d - rank} more"
        ax.plot(path.radii[shown], path.coefs[shown, j], **look)
    ax.set_ylabel("Coefficient")
    return _finish(ax, delta_star, loc="center left", bbox_to_anchor=(1, 0.5))


@documented
@styled
def plot_validation_curve(
    curve: ValidationCurve, *, delta_star: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the held-out loss against the radius, and mark its minimum.

    Parameters
    ----------
    curve : ValidationCurve
        The ``tuning_.curve`` of an estimator fitted with ``radius="cv"``.
    delta_star : float, optional
        δ* for the same features and cost, to mark.
    {ax}

    Returns
    -------
    Axes

    Examples
    --------
    >>> import rwp
    >>> X, y = rwp.GaussianLinearModel([1.0, 0.5]).sample(30, 60, rng=0)
    >>> model = rwp.SSLDRORegressor("cv", random_state=0).fit(X, y)
    >>> plot_validation_curve(model.tuning_.curve).get_ylabel()
    'Held-out loss'
    """
    if not isinstance(curve, ValidationCurve):
        raise ValueError('There is no validation curve. Fit with radius="cv"; pass tuning_.curve.')
    shown, ax = _on_log_axis(curve.path.radii), axes_or_new(ax)
    radii, loss, error = curve.path.radii[shown], curve.loss[shown], curve.standard_error[shown]
    color = next_color(ax)
    ax.plot(radii, loss, color=color, label="Mean ± standard error")
    ax.fill_between(radii, loss - error, loss + error, color=color, alpha=0.15, linewidth=0)
    best = radii[loss.argmin()]
    ax.plot(best, loss.min(), "o", color=ink(), label=f"Least, at {best:.3g}")
    ax.set_ylabel("Held-out loss")
    return _finish(ax, delta_star)


def _on_log_axis(radii: np.ndarray) -> np.ndarray:
    shown = (radii > 0) & (radii < np.inf)
    if not shown.any():
        raise ValueError("The path has no positive, finite radius to plot. Give it some.")
    return shown


def _finish(ax: Axes, delta_star: float | None, **legend: Any) -> Axes:
    if delta_star is not None:
        label = rf"$\delta^*$ = {delta_star:.3g}"
        if 0 < delta_star < np.inf:
            ax.axvline(delta_star, **REFERENCE, label=label)
        else:
            ax.plot([], [], " ", label=f"{label}, off the axis")
    ax.set_xscale("log")
    ax.set_xlabel(r"Radius $\delta$")
    ax.legend(**legend)
    return ax
