"""The compiled losses, and warm starts along a path."""

import numpy as np
import pytest

import rwp
from rwp._solvers.pieces import Pieces
from rwp.losses import LOSSES


@pytest.mark.parametrize("name", ["squared", "huber", "logistic", "poisson"])
def test_pieces_equal_their_loss_in_either_layout(name):
    rng, loss = np.random.default_rng(0), LOSSES[name]
    features = rng.normal(size=(6, 3)) * (300 if name == "logistic" else 1)
    features[:3] /= 300
    matrix, offsets, weights = rng.normal(size=(2, 20)), rng.normal(size=20), rng.random(20)
    y = np.sign(offsets) if loss.classification else rng.exponential(size=20)
    positions, x = rng.integers(6, size=20), rng.normal(size=4)
    pieces = Pieces(None, np.arange(20), 20, matrix, offsets, y, loss, weights, positions, features)
    f = matrix[0] * (features @ x[:-1])[positions]
    expected = weights * [loss.value(y, f), loss.derivative(y, f), loss.curvature(y, f)]
    expected[0] += offsets + x[-1] * matrix[1]
    terms = pieces.written_out().evaluator(x, np.empty((3, 20)))()
    np.testing.assert_allclose(terms, expected, rtol=1e-10, atol=1e-290)
    np.testing.assert_allclose(pieces.values(x), expected[0], rtol=1e-10)


def test_a_classifier_of_one_feature_takes_under_three_rounds_a_radius():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1))
    y = np.sign(X[:, 0] + rng.normal(size=500))
    y[40:] = np.nan
    radii = np.geomspace(0.003, 0.3, 10)
    path = rwp.radius_path(X, y, radii, loss="logistic", cost="euclidean", ridge=1e-3)
    assert {fit.status for fit in path.fits} == {"optimal"}
    assert sum(fit.n_iter for fit in path.fits) < 30
