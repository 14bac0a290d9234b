"""An unbiased estimator of a ratio of means: Algorithm 1 of Blanchet and Kang.

The ratio of two sample means is biased, less so the larger the sample. Write the true ratio as
that of a small sample, plus what each doubling of the sample adds. One of those terms, drawn at
random and divided by its probability, then stands for them all.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from rwp._checks import check_count
from rwp._docs import documented

# A level costs 2^G and its term has variance of order 4^−G. Between 1/2 and 3/4 the expected cost
# and the variance are both finite, and this value makes their product least.
STOP_PROBABILITY = 1 - 2**-1.5
MAX_DRAWS = 2**22
MAX_BASE_SIZE = 2**12
MAX_ESTIMATES = 10**8
_DRAWS_PER_CALL = 2**16


class Levels:
    """The random sample sizes of ``size`` independent estimates.

    The draws of one estimate lie together: the base sample, then the two halves of its level.

    Attributes
    ----------
    owner : ndarray of shape (K,)
        The estimate that each draw serves.
    first : ndarray of shape (size,)
        The position of each estimate's first draw.
    """

    def __init__(self, size: int, base_size: int, rng: np.random.Generator) -> None:
        level = rng.geometric(STOP_PROBABILITY, size) - 1
        # The levels have no top, but memory has. The terms past it are left out.
        kept = level < np.log2(MAX_DRAWS / base_size)
        level *= kept
        self._boost = kept / (STOP_PROBABILITY * (1 - STOP_PROBABILITY) ** level)
        half = base_size << level
        self._lengths = np.column_stack([np.full(size, base_size), half, half]).ravel()
        self._starts = np.cumsum(self._lengths) - self._lengths
        self.first = self._starts[::3]
        self.owner = np.repeat(np.arange(size), base_size + 2 * half)

    def coefficients(self, log_weights: np.ndarray) -> np.ndarray:
        """Return the a for which Σ a · v, over one estimate's draws, estimates E[w·v] / E[w].

        A sample whose weights are all 0 counts as the ratio 0, which leaves the mean as it is.
        """
        top = np.maximum.reduceat(log_weights, self._starts)
        top[top == -np.inf] = np.finfo(float).min / 2
        weights = np.exp(log_weights - np.repeat(top, self._lengths))
        totals = np.maximum(np.add.reduceat(weights, self._starts), 1.0)
        log_totals = (top + np.log(totals)).reshape(-1, 3)
        # ρ(all) − (ρ(odd) + ρ(even))/2 = (the share of weight in odd − 1/2)(ρ(odd) − ρ(even)).
        lean = self._boost * np.tanh((log_totals[:, 1] - log_totals[:, 2]) / 2) / 2
        factors = np.column_stack([np.ones(len(lean)), lean, -lean]).ravel()
        return weights * np.repeat(factors / totals, self._lengths)


@documented
def multilevel_ratio(
    draw: Callable[[int, np.random.Generator], tuple[ArrayLike, ArrayLike]],
    size: int = 1,
    *,
    base_size: int = 1,
    rng: np.random.Generator | int | None = None,
) -> np.ndarray:
    """Return independent, unbiased estimates of E[w·v] / E[w], for weights w ≥ 0.

    For E[a] / E[b] with b > 0, take v = a / b and w = b. Each estimate draws a level G with
    P(G = g) = p(1 − p)^g, where p = 1 − 2^(−3/2), and is

        ρ(m draws) + [ρ(m · 2^(G+1) others) − the mean of ρ on their two halves] / P(G).

    It takes 5.4·m draws on average. Levels of more than 2²² draws are left out, so strictly its
    mean is that of the plain ratio on two to four million draws.

    Parameters
    ----------
    draw : callable
        ``draw(count, rng)`` returns ``count`` independent draws of v, in shape (count, ...), and
        the logarithms of their w, in shape (count,).
    size : int
        The number of estimates.
    base_size : int
        m. The paper has 1. More lowers the variance, most of all when a few weights dominate.
    rng : Generator or int, optional

    Returns
    -------
    ndarray of shape (size, ...)

    References
    ----------
    {paper}
    This is its Algorithm 1.

    Examples
    --------
    E[U²] / E[U] is 2/3 for a uniform U:

    >>> def draw(count, rng):
    ...     u = rng.uniform(size=count)
    ...     return u, np.log(u)
    >>> print(multilevel_ratio(draw, 100_000, rng=0).mean().round(2))
    0.67
    """
    size = check_count("size", size, most=MAX_ESTIMATES)
    base_size = check_count("base_size", base_size, most=MAX_BASE_SIZE)
    generator, batch = np.random.default_rng(rng), _DRAWS_PER_CALL // base_size
    estimates = []
    for done in range(0, size, batch):
        levels = Levels(min(batch, size - done), base_size, generator)
        count = len(levels.owner)
        values, log_weights = (np.asarray(part, dtype=float) for part in draw(count, generator))
        if log_weights.shape != (count,) or values.shape[:1] != (count,):
            raise ValueError(
                f"draw({count}, rng) must return {count} values and {count} log-weights; got the "
                f"shapes {values.shape} and {log_weights.shape}."
            )
        if not (np.isfinite(values).all() and (log_weights < np.inf).all()):
            raise ValueError(
                "draw returned NaN or infinity. Values must be finite, and log-weights finite or "
                "−inf, which is a weight of 0."
            )
        terms = (values.T * levels.coefficients(log_weights)).T
        estimates.append(np.add.reduceat(terms, levels.first))
    return np.concatenate(estimates)
