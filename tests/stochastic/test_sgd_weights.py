"""The stochastic solver on weighted rows."""

import numpy as np
import pytest

import rwp
from rwp.stochastic.sampled_gradient import RememberingSampler
from rwp.stochastic.smoothed import SmoothedProgram
from rwp.supports import pool_problem
from tests.pool.test_weights import weighted


def test_sampled_gradients_average_to_the_weighted_one():
    X, y, counts, _ = weighted(0)
    problem = pool_problem(X, y, sample_weight=counts**3)
    program = SmoothedProgram(problem.search, problem.design.Z, 0.1, 0.5)
    x, sampler = np.full(5, 0.5), RememberingSampler(program, np.random.default_rng(0), 8, 16, 32)
    draws = np.array([sampler(x) for _ in range(600)])
    errors = 4 * draws.std(axis=0) / np.sqrt(len(draws))
    assert (np.abs(draws.mean(axis=0) - program.exact(x)[1]) < errors).all()
    plain = SmoothedProgram(pool_problem(X, y).search, problem.design.Z, 0.1, 0.5)
    assert (np.abs(draws.mean(axis=0) - plain.exact(x)[1]) > errors).any()


def test_the_bounds_hold_for_repeated_rows():
    X, y, counts, repeated = weighted(1)
    fit = rwp.solve(X, y, 0.1, sample_weight=counts, solver=rwp.SGD(n_steps=400), rng=0)
    worst = rwp.worst_case_loss(*repeated, fit.coef, 0.1, intercept=fit.intercept).value
    assert fit.lower <= rwp.solve(*repeated, 0.1).value <= worst <= fit.upper
    assert fit.upper == pytest.approx(worst, rel=0.05)
