"""Fits under a cost that does not see every direction.

A move that the cost does not see is free, and may go anywhere. Only coefficients within the range
of the cost's matrix then have a finite worst case, so the problem is one in fewer features.
"""

from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from rwp.costs import MahalanobisCost
from rwp.problem import Problem
from rwp.results import FitResult

Kind = TypeVar("Kind", bound=Problem)


class Confined(NamedTuple, Generic[Kind]):
    """The ``problem`` on the features X @ basis. The basis is orthogonal, of this ``length``."""

    problem: Kind
    basis: np.ndarray
    length: float

    def lifted(self, fit: FitResult, ridge: float) -> FitResult:
        """Return a fit to `problem` in terms of all features."""
        return replace(fit, coef=self.basis @ fit.coef, ridge=ridge)


def confine(problem: Kind) -> Confined[Kind] | None:
    """Return the problem in the directions that its cost sees, or None if it sees all."""
    cost, sample = problem.cost, problem.sample
    if not isinstance(cost, MahalanobisCost) or cost.is_whitening:
        return None
    root = cost.root(sample.positions.shape[1])
    if root.shape[1] == len(root):
        return None
    if sample.has_coordinates:
        cost.require_definite(len(root), "with coordinates")
    # Features on the cost's own scale stay clear of rounding, however small a part of X they are.
    axes, triangle = np.linalg.qr(root)
    length = float(np.abs(triangle).max()) or 1.0
    matrix = triangle @ triangle.T / length**2 if triangle.any() else np.ones((1, 1))
    basis = axes * length * triangle.any()
    inner = replace(
        problem,
        sample=replace(sample, X=sample.X @ basis, names=None),
        given_cost=MahalanobisCost(matrix, cost.power),
    )
    return Confined(inner, basis, length)
