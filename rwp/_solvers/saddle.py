"""An interior-point method for penalised fits: a sum of convex terms in few variables.

It solves  min over θ of  ‖Rθ‖²/2 + Σ_k max over u_k of  u_kᵀ(A_kθ − c_k) − ψ_k(u_k).  Each u_k
is eliminated from the Newton system, so a step costs O(n d²). Any u that makes the gradient in θ
vanish bounds the minimum from below.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rwp._solvers.saddle_terms import Term

# A gradient this small, beside the terms that cancel in it, counts as 0.
_STATIONARY = 1e-9
_PATIENCE = 4


@dataclass
class Saddle:
    """The best point found. ``lower`` ≤ minimum ≤ ``value``."""

    theta: np.ndarray
    value: float
    lower: float = 0.0
    n_iter: int = 0


def minimize(
    terms: Sequence[Term], root: np.ndarray, *, tol: float, floor: float, max_iter: int
) -> Saddle:
    """Minimise non-negative terms, until the gap is ``tol`` times the value plus ``floor``.

    ``root`` is R. The first term is the loss, and its columns should have about unit size. The
    method also stops when rounding prevents progress, so the caller must judge the gap.
    """
    theta, penalty = np.zeros(root.shape[1]), root.T @ root
    best = Saddle(theta, sum(term.value(-term.offset) for term in terms))
    if len(theta) == 0 or best.value == 0:
        return Saddle(theta, best.value, best.value)
    degree = sum(term.degree for term in terms)
    for term in terms:
        term.start(best.value / degree)
    reach = sum(term.weight * np.abs(term.matrix).max(axis=0) for term in terms[1:])
    rounding = 1e-15 * terms[0].weight * len(terms[0].matrix)
    stalls = 0
    for best.n_iter in range(1, max_iter + 1):
        errors = [term.matrix @ theta - term.offset for term in terms]
        # With mixed units θᵀRᵀRθ would cancel to noise, and make the lower bound false.
        ridge = root @ theta
        gradient = ridge @ root + sum(term.dual @ term.matrix for term in terms)
        quadratic = float(ridge @ ridge) / 2
        value = quadratic + sum(term.value(e) for term, e in zip(terms, errors, strict=True))
        before = best.value - best.lower
        if value < best.value:
            best.theta, best.value = theta, value
        # What is left of the gradient is charged at this point's size.
        residue = float(np.abs(gradient) @ np.abs(theta))
        size = np.abs(terms[0].dual).sum() + reach + np.abs(ridge) @ np.abs(root)
        if (np.abs(gradient) <= _STATIONARY * size + rounding).all():
            bound = -sum(float(term.dual @ term.offset) + term.conjugate() for term in terms)
            best.lower = max(best.lower, bound - quadratic - residue)
        gap, goal = best.value - best.lower, tol * best.value + floor
        products = sum(term.gap() for term in terms)
        stalls = stalls + 1 if products < 100 * goal and gap > 0.5 * before else 0
        if gap <= goal or stalls == _PATIENCE:
            break
        try:
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                least = 0.1 * min(goal, products) / degree
                # Near the end the system is ill-conditioned, and a second pass removes rounding.
                passes = 1 + (products < 1e-4 * best.value and residue > 0.01 * goal)
                theta = theta + _step(terms, errors, penalty, gradient, least, passes)
        except (FloatingPointError, np.linalg.LinAlgError):
            break
    return best


def _step(
    terms: Sequence[Term],
    errors: Sequence[np.ndarray],
    penalty: np.ndarray,
    gradient: np.ndarray,
    least: float,
    passes: int,
) -> np.ndarray:
    """Advance the terms by one of Mehrotra's predictor-corrector steps. Return θ's step."""
    from scipy.linalg.lapack import dpotrf, dpotrs

    hessian = penalty + sum(term.linearize(e) for term, e in zip(terms, errors, strict=True))
    # Where the optimum is not unique, rounding can leave a direction without curvature.
    for damping in (1e-15, 1e-12, 1e-9):
        hessian.flat[:: len(hessian) + 1] *= 1 + damping
        factor, failed = dpotrf(hessian)
        if not failed:
            break
    else:
        raise np.linalg.LinAlgError("The Newton system is not positive definite.")

    def direction(passes: int) -> tuple[np.ndarray, float]:
        step = np.zeros(len(gradient))
        changes = [np.zeros(len(e)) for e in errors]
        for _ in range(passes):
            responses = (
                term.respond(c) @ term.matrix for term, c in zip(terms, changes, strict=True)
            )
            part = dpotrs(factor, -(gradient + penalty @ step + sum(responses)))[0]
            step += part
            changes = [c + term.matrix @ part for term, c in zip(terms, changes, strict=True)]
        for term, change in zip(terms, changes, strict=True):
            term.respond(change)
        return step, min(term.longest() for term in terms)

    reach = min(direction(1)[1], 1.0)
    products, degree = sum(term.gap() for term in terms), sum(term.degree for term in terms)
    left = sum(term.gap(reach) for term in terms) / products
    for term in terms:
        term.aim(max(products / degree * left**3, least))
    step, longest = direction(passes)
    length = min(0.99 * longest, 1.0)
    for term in terms:
        term.advance(length)
    return length * step
