import numpy as np
import pytest
from problems import random_problem
from reference import Dense

from rwp.solvers.interior_point import add_gram
from rwp.transport.costs import as_cost
from rwp.transport.losses import as_loss
from rwp.transport.sample import as_sample
from rwp.transport.search import MoveSearch


@pytest.mark.parametrize("kind", ["heavy", "discrete", "duplicates"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean"])
@pytest.mark.parametrize("d", [1, 3, 14])
def test_finds_the_best_allowed_move(finder, kind, loss, cost, d):
    X, y, coef = random_problem(0, kind, loss, n=70, pool=900, d=d)
    dense = Dense(X, y, loss, cost)
    sample = as_sample(X, y, classification=loss == "logistic")
    search = MoveSearch(sample, as_loss(loss), as_cost(cost))
    direction = np.random.default_rng(0).normal(size=d)
    scores = [(None, dense.losses(coef, 0)), (X @ direction, dense.moments(coef, None) @ direction)]
    for factor, score in scores:
        for price in (0.0, 0.3, 30.0):
            expected = np.where(dense.allowed, score - price * dense.costs, -np.inf)
            gains, moves = search.best(X @ coef, price, np.full(70, -np.inf), factor)
            np.testing.assert_allclose(gains, expected.max(axis=1), atol=1e-10)
            np.testing.assert_allclose(gains, expected[moves.row, moves.column], atol=1e-10)
            np.testing.assert_allclose(moves.cost, dense.costs[moves.row, moves.column])


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (7, 513), (10, 1500)])
def test_weighted_gram(shape):
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=shape), rng.random(shape[1])
    gram = np.eye(shape[0])
    add_gram(columns, weights, gram)
    np.testing.assert_allclose(gram, np.eye(shape[0]) + columns * weights @ columns.T)
