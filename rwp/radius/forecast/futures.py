"""Futures of a sample: its own labels, and simulated ones on further rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from rwp.data.sample import Sample
from rwp.losses import LogisticLoss
from rwp.problem import Problem
from rwp.radius.plausible import plausible_models
from rwp.radius.request import Request


@dataclass(frozen=True)
class Future:
    """The order in which rows of ``sample`` get labeled, and their labels.

    The real labels come first. After the last row the order starts again, with new labels.
    """

    sample: Sample
    order: np.ndarray
    y: np.ndarray

    def at(self, n_labeled: int, n_rows: int) -> Sample:
        """Return ``n_rows`` rows, of which the first ``n_labeled`` in the order have labels."""
        sample, order = self.sample, self.order
        if n_labeled < n_rows < len(order):
            order = np.append(order[:n_labeled], _rare_first(sample.X, order[n_labeled:]))
        rows = np.resize(order, max(n_labeled, n_rows))
        return replace(
            sample,
            X=sample.X[rows],
            labeled=np.arange(n_labeled),
            y=self.y[:n_labeled],
            coordinates=None if sample.coordinates is None else sample.coordinates[rows],
            origin=None,
        )


def _rare_first(X: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Bring forward the first row in which each feature varies, so that thinning keeps it.

    A category's first row lowers the profile much, but only once. A thinned pool without it would
    pass that off as a gain that further rows repeat. Continuous features leave the order alone.
    """
    firsts = np.union1d(0, (X[pool] != X[pool[0]]).argmax(axis=0))
    return np.append(pool[firsts], np.delete(pool, firsts))


def draw_futures(
    problem: Problem, n_labels: int, count: int, rng: np.random.Generator
) -> Iterator[Future]:
    """Yield futures of ``n_labels`` labels. Each takes one plausible model to be the true one."""
    sample = problem.sample
    source = replace(problem, loss=LogisticLoss()) if problem.loss.classification else problem
    pool = np.setdiff1d(np.arange(len(sample.X)), sample.labeled)
    for theta in plausible_models(Request(source, 0.0, count, rng)):
        own = rng.permutation(sample.n_labeled)
        if problem.loss.classification:  # So that any two labels or more hold both classes.
            other = int(np.argmax(sample.y[own] != sample.y[own[0]]))
            own[[1, other]] = own[[other, 1]]
        order = np.concatenate([sample.labeled[own], rng.permutation(pool)])
        new = _new_labels(source, theta, np.resize(order, n_labels)[len(own) :], rng)
        yield Future(sample, order, np.concatenate([sample.y[own], new]))


def _new_labels(
    problem: Problem, theta: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw labels for ``rows``, if ``theta`` is true."""
    Z, y, labeled = problem.design.Z, problem.sample.y, problem.sample.labeled
    f = Z @ theta
    if problem.loss.classification:
        return np.where(rng.random(len(rows)) < expit(f[rows]), 1.0, -1.0)
    if problem.loss.ramp is None:  # The loss may have a link, so y − f need not be a residual.
        return y[_donors(f[labeled], f[rows], rng)]
    # δ* depends on how the noise grows with leverage, so rows borrow from others as far out.
    leverage = np.vecdot(Z, Z)
    noise = (y - f[labeled])[_donors(leverage[labeled], leverage[rows], rng)]
    return f[rows] + noise * rng.choice([-1.0, 1.0], len(rows))


def _donors(known: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return, for each ``wanted`` value, one of the √n or so nearest ``known`` ones in rank."""
    order, reach = np.argsort(known), int(np.sqrt(len(known)) / 2) + 1
    first, last = (np.searchsorted(known[order], wanted, side) for side in ("left", "right"))
    return order[rng.integers(np.maximum(first - reach, 0), np.minimum(last + reach, len(known)))]
