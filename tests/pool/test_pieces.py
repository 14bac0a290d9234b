"""The compiled losses, and warm starts along a path."""

import numpy as np
import pytest

import rwp
from rwp._solvers.pieces import Pieces
from rwp.losses import LOSSES


@pytest.mark.parametrize("name", ["squared", "huber", "logistic", "poisson"])
@pytest.mark.parametrize("n_destinations", [6, 200])
def test_pieces_equal_their_loss(name, n_destinations):
    rng, loss = np.random.default_rng(0), LOSSES[name]
    features = rng.normal(size=(n_destinations, 3)) * (300 if name == "logistic" else 1)
    features[::2] /= 300
    (scales, prices, offsets), weights = rng.normal(size=(3, 20)), rng.random(20)
    y = np.sign(offsets) if loss.classification else rng.exponential(size=20)
    positions, x = rng.integers(n_destinations, size=20), rng.normal(size=4)
    numbers = np.array([scales, prices, offsets, y, weights])
    pieces = Pieces(None, np.arange(20), 20, features, positions, numbers, loss)
    f = scales * (features @ x[:-1])[positions]
    expected = weights * [loss.value(y, f), loss.derivative(y, f), loss.curvature(y, f)]
    expected[0] += offsets + x[-1] * prices
    np.testing.assert_allclose(pieces.terms(x), expected, rtol=1e-10, atol=1e-290)


def test_a_classifier_of_one_feature_takes_under_three_rounds_a_radius():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1))
    y = np.sign(X[:, 0] + rng.normal(size=500))
    y[40:] = np.nan
    radii = np.geomspace(0.003, 0.3, 10)
    path = rwp.radius_path(X, y, radii, loss="logistic", cost="euclidean", ridge=1e-3)
    assert {fit.status for fit in path.fits} == {"optimal"}
    assert sum(fit.n_iter for fit in path.fits) < 30
