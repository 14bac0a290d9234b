"""The text of the parameters that many public names share, written once."""

import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented")

_PARAMETERS = """
X : array-like of shape (N, d)
    All rows, labeled or not.
y : array-like of shape (N,)
    Targets. A missing one (NaN, None, pandas NA) marks an unlabeled row.
coef : array-like of shape (d,), or dict
    Coefficients. Those with names are matched to the columns of ``X`` by name.
loss : str or Loss
    "squared", "huber", "absolute" or "quantile"; for counts "poisson"; for classes "logistic" or
    "hinge", with the greater of two labels as the positive one. The profile and δ* need a loss
    without a kink.
cost : str, Cost or callable, default "sqeuclidean"
    What it costs to move a row: "euclidean", "cityblock", "chebyshev", "mahalanobis" or "graph",
    each also squared with the prefix "sq"; or a function of two matrices of rows, like SciPy's
    ``cdist``.
coordinates : array-like of shape (N, k), optional
    Where the rows lie, for the cost, if that is not at their features: say, the raw columns behind
    a basis expansion.
sample_weight : array-like of shape (N,), optional
    One weight for each row of ``X``; those of unlabeled rows are unused. At a given radius, a whole
    number counts as that many copies of the row, and a row of weight 0 is left out.
sampling_weight : array-like of shape (N,), optional
    Sampling weights, one for each row of ``X``: in proportion to 1 over the row's chance of being
    labeled. They are not counts, so only their ratios matter. Those of unlabeled rows are unused,
    and a row of weight 0 is left out.
support : {"pool", "free"}
    Where labeled rows may move: to the rows of ``X``, or anywhere in R^d. The second is supervised
    DRO, whose default cost is "euclidean" unless the loss is the squared one.
flip_cost : float
    In classification, the added cost of flipping a row's label. By default none may flip.
fit_intercept : bool
    Whether the model has an intercept. It is never penalised, and a profile refits it.
ridge : float
    The weight of ‖coef‖² / 2, which is added to the mean loss.
equation : callable, optional
    An estimating equation E[h] = 0 in place of the linear model's. ``h(X, y, theta)`` gets arrays
    of matching rows and labels, and returns shape (rows,) or (rows, q). It may have jumps, and more
    columns than ``theta`` has entries. Any intercept is a part of it.
confidence_level : float
    The probability 1 − α with which δ* should cover the true coefficients.
n_resamples : int
    The number of draws, at most 100,000. Of 999, a stratified sample of 124 is solved.
rng : Generator or int, optional
    The source of randomness, or a seed for it.
tol : float
    The relative gap between the bounds at which to stop.
max_iter : int
    The most rounds of a solve.
n_jobs : int, optional
    Threads for the search in large problems; −1 means all cores.
power : {1, 2}
    The cost is the distance raised to this.
true_coef : array-like of shape (d,)
    The true coefficients β*.
noise_scale : float
    The standard deviation of the noise y − coef · x.
penalty : float, optional
    The weight of ‖coef‖₁ on standardised features. By default the best of 13 by held-out log-loss.
cv : int
    The number of stratified folds of the labeled rows, or the rarer class's size if less.
names : sequence of str, optional
    The features' names.
ax : Axes, optional
    Where to draw; by default, in a new figure.
seed : int
    Each replication's random stream follows from this, its cell and its number alone.
workers : int, optional
    Local processes; −1 means all cores. Results are the same for any number.
scheduler : str, optional
    The address of a Dask cluster to run on instead.
checkpoint : path, optional
    A folder that keeps finished replications, so that a run can be resumed or extended.
progress : bool
    Whether to show a progress bar.
"""
_ENTRIES = {entry.split()[0]: entry for entry in re.split(r"\n(?=\w)", _PARAMETERS.strip())}
_ENTRIES["workers"] = _ENTRIES["workers"].replace("workers", "n_jobs", 1)
_ENTRIES["sampling_weight"] = _ENTRIES["sampling_weight"].replace("sampling", "sample", 1)
_ENTRIES["true_coef"] = _ENTRIES["true_coef"].removeprefix("true_")
_ENTRIES["paper"] = (
    "J. Blanchet and Y. Kang, Semi-supervised Learning based on Distributionally Robust\n"
    "Optimization, arXiv:1702.08848."
)


def with_text(**entries: str) -> Callable[[Documented], Documented]:
    """Return a decorator that replaces each docstring line like ``{X, y}`` by those entries."""

    def expand(line: re.Match[str]) -> str:
        text = "\n".join(entries.get(name, f"{{{name}}}") for name in line[2].split(", "))
        return textwrap.indent(text, line[1])

    def decorate(subject: Documented) -> Documented:
        if subject.__doc__:  # Python may have been told to drop docstrings.
            subject.__doc__ = re.sub(r"^( *)\{([\w, ]+)\}$", expand, subject.__doc__, flags=re.M)
        return subject

    return decorate


def documented(subject: Documented) -> Documented:
    """Fill the shared parameters into a docstring."""
    return with_text(**_ENTRIES)(subject)
