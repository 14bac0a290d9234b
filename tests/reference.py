"""Independent answers: the full LP in HiGHS and the full convex program in CVXPY."""

import warnings
from contextlib import suppress
from functools import partial

import cvxpy as cp
import numpy as np
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from scipy.special import expit


def solve_accurately(problem):
    """Use Clarabel, or SCS where Clarabel reports that it fell short."""
    with warnings.catch_warnings(), suppress(cp.SolverError):
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        problem.solve(solver="CLARABEL")
    if problem.status != cp.OPTIMAL:
        problem.solve(solver="SCS", eps=1e-8)
    return problem.value


class Dense:
    """A problem with all n × N moves written out."""

    def __init__(self, X, y, loss="squared", cost="sqeuclidean"):
        self.X, self.loss = X, loss
        self.labeled = np.flatnonzero(~np.isnan(y))
        self.n, self.y = len(self.labeled), y[self.labeled]
        self.costs = cdist(X[self.labeled], X, cost)
        self.allowed = np.ones(self.costs.shape, dtype=bool)
        if loss == "logistic":
            self.allowed[:, self.labeled] = self.y[:, None] == self.y
            self.y = np.where(self.y == self.y.max(), 1.0, -1.0)

    def losses(self, coef, intercept):
        f, y = self.X @ coef + intercept, self.y[:, None]
        return (y - f) ** 2 if self.loss == "squared" else np.logaddexp(0, -y * f)

    def moments(self, coef, intercept):
        """Return h, of shape (n, N, p)."""
        f, Z = self.X @ coef, self.X

        def residual(y, f):
            return y - f if self.loss == "squared" else (y > 0) - expit(f)

        if intercept == "free":
            own = f[self.labeled]
            reach = 50 + np.abs(own).max() + np.abs(self.y).max()
            root = optimize.brentq(
                lambda b: residual(self.y, own + b).sum(), -reach, reach, xtol=1e-15
            )
            f, own = f + root, own + root
            weights = None if self.loss == "squared" else expit(own) * expit(-own)
            Z = Z - np.average(Z[self.labeled], axis=0, weights=weights)
        elif intercept is not None:
            f, Z = f + intercept, np.column_stack([Z, np.ones(len(Z))])
        return residual(self.y[:, None], f)[:, :, None] * Z

    def profile(self, coef, intercept=None, tol=1e-10, ridge=0.0):
        rows = np.nonzero(self.allowed)[0]
        h, costs = self.moments(coef, intercept)[self.allowed], self.costs[self.allowed]
        # HiGHS's tolerances are absolute: give it masses, moments and short moves of size 1.
        size = np.sqrt(np.mean(h**2, axis=0))
        varies = size > 1e-12 * size.max()
        unit = np.median(costs) / self.n or 1.0
        masses = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
        # The squared loss's residual is half of its derivative.
        target = np.zeros(h.shape[1])
        target[: len(coef)] = self.n * ridge * np.asarray(coef) / (1 + (self.loss == "squared"))
        solve = partial(
            optimize.linprog,
            costs / unit,
            A_eq=sparse.vstack([masses, (h[:, varies] / size[varies]).T]),
            b_eq=np.r_[np.ones(self.n), target[varies] / size[varies]],
            options={"primal_feasibility_tolerance": tol, "dual_feasibility_tolerance": tol},
        )
        answer = solve(method="highs")
        if answer.status == 4:  # The simplex method of SciPy 1.13 can end undecided.
            answer = solve(method="highs-ipm")
        assert answer.status in (0, 2), answer.message
        return answer.fun * unit / self.n if answer.status == 0 else np.inf

    def fit_value(self, radius, fit_intercept=True, ridge=0.0, solve=solve_accurately):
        """Solve the compact model: an epigraph variable per row and class, then linear bounds."""
        coef, multiplier = cp.Variable(self.X.shape[1]), cp.Variable(nonneg=True)
        f = self.X @ coef + (cp.Variable() if fit_intercept else 0)
        worst = cp.Variable(self.n)
        rows, columns = np.nonzero(self.allowed)
        if self.loss == "squared":
            f, linked, squares = cp.Variable(len(self.X)), f, cp.Variable(len(self.X))
            constraints = [f == linked, squares >= cp.square(f)]
            y = self.y[rows]
            losses = y**2 - 2 * cp.multiply(y, f[columns]) + squares[columns]
        else:
            by_class = cp.Variable(2 * len(self.X))
            constraints = [by_class >= cp.logistic(cp.hstack([f, -f]))]
            losses = by_class[columns + len(self.X) * (self.y[rows] > 0)]
        objective = cp.sum(worst) / self.n + (ridge / 2 * cp.sum_squares(coef) if ridge else 0)
        if radius < np.inf:
            losses = losses - multiplier * self.costs[self.allowed]
            objective += multiplier * radius
        problem = cp.Problem(cp.Minimize(objective), [*constraints, worst[rows] >= losses])
        return solve(problem)

    def worst_case(self, result):
        """Return the objective at a fit's own coefficients and multiplier."""
        gains = self.losses(result.coef, result.intercept) - result.multiplier * self.costs
        budget = result.multiplier * result.radius if result.multiplier else 0.0
        penalty = result.ridge / 2 * result.coef @ result.coef
        return budget + gains.max(axis=1, where=self.allowed, initial=-np.inf).mean() + penalty

    def checked_plan(self, plan):
        plan = plan.toarray()
        assert plan.min() >= 0
        assert not plan[~self.allowed].any()
        np.testing.assert_allclose(plan.sum(axis=1), 1 / self.n, rtol=1e-12)
        return plan
