"""Whitening through the rows' inner products, which is cheaper when features outnumber rows."""

import numpy as np

# Inner products lose twice the digits that the rows do, so they serve only for moderate ranges.
_LEAST_VARIANCE = 1e-8


def basis_from_rows(
    deviations: np.ndarray, scale: np.ndarray, rounding: np.ndarray
) -> np.ndarray | None:
    """Return the principal axes, scaled to whiten, or None if the rank is in any doubt.

    ``scale`` is each column's root mean square, and ``rounding`` the error in its values.
    """
    n_rows, varies = len(deviations), scale > rounding
    if not varies.all():
        deviations = deviations * varies
    squares, mixes = np.linalg.eigh(deviations @ deviations.T)
    noise = n_rows * float(rounding[varies] @ rounding[varies])
    idle = np.count_nonzero(squares <= max(_LEAST_VARIANCE * squares[-1], noise))
    basis = deviations.T @ (mixes[:, idle:] * (np.sqrt(n_rows) / squares[idle:]))
    # What is dropped must vanish in every column, however small that column's unit is. Rounding in
    # the mixes leaves a trace of the axes that are kept, which is no loss.
    dropped = mixes[:, :idle].T @ deviations
    dropped -= (dropped @ basis * (squares[idle:] / n_rows)) @ basis.T
    left = np.linalg.norm(dropped, axis=0) / np.sqrt(n_rows)
    return None if (left > 1e-12 * scale + rounding).any() else basis
