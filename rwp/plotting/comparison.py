"""Several models side by side."""

import numpy as np

from rwp._docs import documented
from rwp.inference.audit import AuditResult
from rwp.inference.predictions import loss_title
from rwp.plotting.style import Axes, axes_or_new, escaped, next_series, styled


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
