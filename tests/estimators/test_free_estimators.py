"""Estimators and paths with support="free"."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.preprocessing import scale

import rwp

CASES = [
    (rwp.SSLDRORegressor, "squared"),
    (rwp.SSLDROClassifier, "logistic"),
    (rwp.SSLDROClassifier, "hinge"),
]


def data(loss):
    X, y = rwp.GaussianLinearModel([2.0, -1.0, 0.0]).sample(80, 200, 0)
    return scale(X), y if loss == "squared" else np.sign(y)


@pytest.mark.parametrize("radius", [0.05, "auto"])
@pytest.mark.parametrize(("kind", "loss"), CASES)
def test_estimator_is_the_supervised_fit(kind, loss, radius):
    X, y = data(loss)
    model = clone(kind(radius, loss=loss, support="free", random_state=0)).fit(X, y)
    expected = rwp.solve(X, y, model.radius_, loss=loss, support="free")
    np.testing.assert_allclose(model.coef_.ravel(), expected.coef, atol=1e-6)
    assert model.coef_.ravel()[0] > 0
    assert "euclidean" in model.summary()


@pytest.mark.parametrize(("kind", "loss"), CASES[:2])
def test_rwp_rule_uses_the_supervised_radius(kind, loss):
    X, y = data(loss)
    expected = rwp.select_radius(X, y, loss=loss, support="free", rng=0).radius
    assert kind("rwp", support="free", random_state=0).fit(X, y).radius_ == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
def test_path_starts_where_the_coefficients_appear(loss):
    path = rwp.radius_path(*data(loss), loss=loss, support="free", n_radii=5)
    np.testing.assert_allclose(path.coefs[0], 0, atol=1e-6)
    assert path.coefs[1:].any(axis=1).all()
    assert (np.diff(path.values) < 0).all()


def test_unknown_support_is_refused():
    with pytest.raises(ValueError, match="'pool', 'free'"):
        rwp.SSLDRORegressor(support="all").fit(*data("squared"))
