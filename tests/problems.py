"""Seeded random problems, ordinary and awkward."""

import numpy as np
from scipy.special import expit

KINDS = ["plain", "duplicates", "discrete", "constant", "collinear", "wide", "no pool", "heavy"]


def random_problem(seed, kind="plain", loss="squared", n=None, pool=None, d=None):
    """Return X, y and the true coefficients, with the pool rows in random positions."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n = n or int(rng.integers(6, 25))
    pool = 0 if kind == "no pool" else int(rng.integers(30, 60)) if pool is None else pool
    d = d or (n + 2 if kind == "wide" else int(rng.integers(1, 5)))
    X = rng.standard_t(2, (n + pool, d)) if kind == "heavy" else rng.normal(size=(n + pool, d))
    if kind == "duplicates":
        X = X[rng.integers(len(X) // 3, size=len(X))]
    elif kind == "discrete":
        X = np.round(X)
    elif kind == "constant":
        X = np.column_stack([X, np.full(len(X), 0.7)])
    elif kind == "collinear":
        X = np.column_stack([X, X @ rng.normal(size=d), X[:, 0]])
    coef = rng.normal(size=X.shape[1]) / np.sqrt(X.shape[1])
    y = X @ coef + rng.normal(size=len(X))
    order = rng.permutation(len(X))
    if loss == "logistic":
        y = (rng.random(len(X)) < expit(X @ coef)).astype(float)
        y[order[:2]] = 0, 1
    y[order[n:]] = np.nan
    return X, y, coef
