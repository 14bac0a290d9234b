"""Losses as a user would write them, and the full convex program for any loss in CVXPY."""

import cvxpy as cp
import numpy as np

import rwp
from tests.reference import solve_accurately


class Tube:
    """A plain object with two kinks and no curvature."""

    def value(self, y, f):
        return np.maximum(np.abs(y - f) - 0.3, 0)

    def derivative(self, y, f):
        return np.sign(f - y) * (np.abs(y - f) > 0.3)


class Expectile(rwp.Loss):
    def value(self, y, f):
        return np.where(y > f, 3, 1) * (y - f) ** 2

    def derivative(self, y, f):
        return np.where(y > f, 6, 2) * (f - y)


class Counts:
    """Poisson's loss, without a curvature."""

    def value(self, y, f):
        return np.exp(f) - y * f

    def derivative(self, y, f):
        return np.exp(f) - y


class Poisson(rwp.Loss):
    def value(self, y, f):
        return np.exp(f) - y**2 * f

    def derivative(self, y, f):
        return np.exp(f) - y**2

    def curvature(self, y, f):
        return np.exp(f) + 0 * y


FORMULAS = {
    "squared": ("squared", lambda y, f: cp.square(y - f)),
    "hinge": ("hinge", lambda y, f: cp.pos(1 - cp.multiply(y, f))),
    "logistic": ("logistic", lambda y, f: cp.logistic(-cp.multiply(y, f))),
    "huber": (rwp.HuberLoss(0.5), lambda y, f: cp.huber(y - f, 0.5) / 2),
    "absolute": ("absolute", lambda y, f: cp.abs(y - f)),
    "quantile": (rwp.QuantileLoss(0.8), lambda y, f: cp.maximum(0.8 * (y - f), 0.2 * (f - y))),
    "tube": (Tube(), lambda y, f: cp.pos(cp.abs(y - f) - 0.3)),
    "expectile": (Expectile(), lambda y, f: 3 * cp.pos(y - f) ** 2 + cp.neg(y - f) ** 2),
    "poisson": (Poisson(), lambda y, f: cp.exp(f) - cp.multiply(y**2, f)),
}


def cvxpy_value(dense, formula, radius, ridge=0.0, flip_cost=None):
    coef, multiplier, worst = (
        cp.Variable(dense.X.shape[1]),
        cp.Variable(nonneg=True),
        cp.Variable(dense.n),
    )
    f = dense.X @ coef + cp.Variable()
    rows, columns = np.nonzero(dense.allowed & (radius > 0 or dense.costs == 0))
    bounds = [
        worst[rows] >= formula(dense.y[rows], f[columns]) - multiplier * dense.costs[rows, columns]
    ]
    if flip_cost:
        rows, columns = np.indices(dense.costs.shape).reshape(2, -1)
        charge = multiplier * (dense.costs.ravel() + flip_cost)
        bounds.append(worst[rows] >= formula(-dense.y[rows], f[columns]) - charge)
    objective = multiplier * radius + cp.mean(worst) + ridge / 2 * cp.sum_squares(coef)
    return solve_accurately(cp.Problem(cp.Minimize(objective), bounds))
