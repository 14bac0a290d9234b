"""Independent answers for support="free", in CVXPY."""

import cvxpy as cp
import numpy as np

DUAL = {1: "inf", 2: 2, np.inf: 1}


def penalised_problem(X, y, radius, loss, order=2, ridge=0.0, fit_intercept=True):
    """Return the penalised fit of fully labeled rows, its coefficients, and the value's power.

    Classes are −1 and +1. Without a ridge the square-root lasso is left unsquared, which is the
    form that CVXPY solves fastest.
    """
    n, d = X.shape
    coef = cp.Variable(d)
    f = X @ coef + (cp.Variable() if fit_intercept else 0)
    size = cp.norm(coef, DUAL[order])
    penalty = ridge / 2 * cp.sum_squares(coef) if ridge else 0
    if loss == "squared":
        root = cp.norm(y - f) / np.sqrt(n) + np.sqrt(radius) * size
        objective, power = (cp.square(root) + penalty, 1) if ridge else (root, 2)
        return cp.Problem(cp.Minimize(objective)), coef, power
    losses, slope = {
        "logistic": lambda: (cp.logistic(-cp.multiply(y, f)), 1),
        "hinge": lambda: (cp.pos(1 - cp.multiply(y, f)), 1),
        "huber": lambda: (cp.huber(y - f, 1.345) / 2, 1.345),
        "absolute": lambda: (cp.abs(y - f), 1),
        "quantile 0.8": lambda: (cp.maximum(0.8 * (y - f), 0.2 * (f - y)), 0.8),
    }[loss]()
    return cp.Problem(cp.Minimize(cp.sum(losses) / n + radius * slope * size + penalty)), coef, 1


def profile_problem(X, y, coef, intercept=None, ridge=0.0):
    """Return the profile's dual as a semidefinite program, with one matrix for each row.

    A row's gain is a quadratic in its move. It is at most ``top`` everywhere exactly when the
    matrix of their difference is positive semidefinite.
    """
    if intercept == "free":
        X, y, intercept = X - X.mean(axis=0), y - y.mean(), None
    n, d = X.shape
    residuals = y - X @ coef - (intercept or 0.0)
    multiplier, top = cp.Variable((d, 1)), cp.Variable(n)
    scores = X @ multiplier[:, 0] + (0 if intercept is None else cp.Variable())
    bend = np.eye(d) + (multiplier @ coef[None] + coef[:, None] @ multiplier.T) / 2
    constraints = []
    for i, e in enumerate(residuals):
        half = (scores[i] * coef[:, None] - e * multiplier) / 2
        corner = cp.reshape(top[i] - e * scores[i], (1, 1), order="C")
        constraints.append(cp.bmat([[bend, half], [half.T, corner]]) >> 0)
    return cp.Problem(
        cp.Maximize(ridge / 2 * coef @ multiplier[:, 0] - cp.sum(top) / n), constraints
    )
