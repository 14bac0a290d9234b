"""The estimate of an equation's parameters, by the generalised method of moments.

Derivatives are differences over about one standard error, so h may have jumps.
"""

from collections.abc import Callable

import numpy as np

from rwp.data.units import whiten

Function = Callable[[np.ndarray], np.ndarray]
_MAX_STEPS, _MAX_TRIALS, _HALVINGS = 100, 100, 20


def fit_moments(own: Function, start: np.ndarray) -> tuple[np.ndarray, float]:
    """Return θ, and Hansen's J there: n times the squared mean of ``own(θ)``, whitened."""
    theta = start
    # Far from the solution the equations may all be constant, and so seem to be one.
    for jointly in False, True:
        for _ in range(_MAX_STEPS):
            miss = _in_standard_errors(own, theta, jointly)
            better = min(_proposals(miss, theta), key=lambda point: _length(miss(point)))
            if not _length(miss(better)) < _length(miss(theta)) - 1e-6:
                break
            theta = better
    return theta, _length(miss(theta)) ** 2


def _in_standard_errors(own: Function, theta: np.ndarray, jointly: bool) -> Function:
    """Return the mean of h as a function of θ, with the weights that suit ``theta``."""
    values = own(theta)
    if jointly:
        basis = whiten(values, intercept=False).basis
    else:
        sizes = np.sqrt(np.mean(values**2, axis=0))
        basis = np.diag(1 / np.where(sizes > 0, sizes, 1.0))

    @np.errstate(all="ignore")
    def miss(point: np.ndarray) -> np.ndarray:
        return own(point).mean(axis=0) @ basis * np.sqrt(len(values))

    return miss


@np.errstate(over="ignore")
def _length(vector: np.ndarray) -> float:
    return float(np.nan_to_num(np.linalg.norm(vector), nan=np.inf, posinf=np.inf))


def _proposals(miss: Function, theta: np.ndarray) -> list[np.ndarray]:
    """Return a step each way along each axis, and ever shorter Gauss–Newton steps."""
    here, points, slopes, steps = miss(theta), [], [], []
    for axis in np.eye(len(theta)):
        steps.append(step := _step(miss, theta, axis, here))
        points += [theta + step * axis, theta - step * axis]
        # Outside the equation's domain, the difference is one-sided.
        up, down = (end if _length(end) < np.inf else here for end in map(miss, points[-2:]))
        slopes.append((up - down) / 2)
    newton = np.linalg.lstsq(np.transpose(slopes), -here)[0] * steps
    return points + [theta + newton / 2**k for k in range(_HALVINGS)]


def _step(miss: Function, theta: np.ndarray, axis: np.ndarray, here: np.ndarray) -> float:
    """Return a step that changes the mean by 1 to 4 standard errors, or just crosses a jump."""
    short, long, step = 0.0, np.inf, 0.1 * abs(theta @ axis) or 1.0
    for _ in range(_MAX_TRIALS):
        change = max(_length(miss(theta + sign * step * axis) - here) for sign in (1, -1))
        if 1 <= change <= 4:
            return step
        short, long = (step, long) if change < 1 else (short, step)
        step = 2 * step if long == np.inf else (short + long) / 2
    return min(long, step)
