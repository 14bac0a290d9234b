"""The convex conjugate  F(z) = max_λ λᵀz − Φ(λ)  of the mean gain Φ, for many z at once."""

from typing import NamedTuple

import numpy as np

from rwp.errors import warn_unconverged
from rwp.radius.laws.gain import Gain

_TOLERANCE = 1e-4
_MAX_STEPS = 300
_BLOCK = 32


class MeanGain:
    """Φ(λ) = Σ_k weights_k · G(λᵀ forms_k λ)."""

    def __init__(self, gain: Gain, forms: np.ndarray, weights: np.ndarray) -> None:
        self._gain, self._weights = gain, weights
        self._upper = np.triu_indices(forms.shape[1])
        self._forms = np.ascontiguousarray(forms[:, *self._upper])

    def __call__(self, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Φ at each row λ, and the matrices A for which the gradient is Aλ."""
        i, j = self._upper
        products = multipliers[:, i] * multipliers[:, j] * np.where(i == j, 1.0, 2.0)
        values = np.empty(len(multipliers))
        secants = np.empty(multipliers.shape + multipliers.shape[1:])
        for start in range(0, len(multipliers), _BLOCK):
            block = slice(start, start + _BLOCK)
            lengths = products[block] @ self._forms.T
            values[block] = self._gain.totals(lengths, self._weights)
            secants[block, i, j] = secants[block, j, i] = 2 * (lengths @ self._forms)
        return values, secants


class Maxima(NamedTuple):
    """For each z: F(z), its maximiser, and an estimate of Φ's inverse Hessian there."""

    values: np.ndarray
    multipliers: np.ndarray
    inverse_hessians: np.ndarray


def maximize(
    mean_gain: MeanGain, targets: np.ndarray, start: np.ndarray, inverses: np.ndarray | None = None
) -> Maxima:
    """Run BFGS with backtracking on every row of ``targets``, all in step."""
    point = start.copy()
    gains, secants = mean_gain(point)
    value = np.vecdot(point, targets) - gains
    ascent = targets - _apply(secants, point)
    inverse = np.linalg.pinv(2 * secants, hermitian=True) if inverses is None else inverses.copy()
    damping = np.ones(len(point))
    for _ in range(_MAX_STEPS):
        steps = _apply(inverse, ascent)
        promise = np.vecdot(steps, ascent)
        active = np.flatnonzero(promise > 2 * _TOLERANCE * value)
        if len(active) == 0:
            break
        # Φ is nearly flat inside the optimum and steep outside it, so long steps are cut short.
        reach = np.linalg.norm(steps[active], axis=1) / np.linalg.norm(point[active], axis=1)
        length = damping[active] / np.maximum(reach, 1.0)
        step = steps[active] * length[:, None]
        trial = point[active] + step
        gains, secants = mean_gain(trial)
        trial_value = np.vecdot(trial, targets[active]) - gains
        trial_ascent = targets[active] - _apply(secants, trial)
        better = trial_value >= value[active] + 1e-4 * length * promise[active]
        damping[active] = np.where(better, 1.0, damping[active] / 3)
        moved = active[better]
        change = ascent[moved] - trial_ascent[better]
        inverse[moved] = _bfgs_update(inverse[moved], step[better], change)
        point[moved], value[moved] = trial[better], trial_value[better]
        ascent[moved] = trial_ascent[better]
    else:
        warn_unconverged(
            f"The limit law's maximisation stopped after {_MAX_STEPS} steps in {len(active)} of "
            f"{len(point)} directions, so its quantiles may be too low. Standardise the features.",
            stacklevel=2,
        )
    return Maxima(value + promise / 2, point + steps * damping[:, None], inverse)


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("mij,mj->mi", matrices, vectors)


def _bfgs_update(inverse: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    curvature = np.vecdot(step, change)
    ratio = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
    projector = np.eye(step.shape[1]) - np.einsum("m,mi,mj->mij", ratio, step, change)
    kept = projector @ inverse @ projector.transpose(0, 2, 1)
    return kept + np.einsum("m,mi,mj->mij", ratio, step, step)
