"""The data models against their stated moments, densities and geometry."""

import pickle

import numpy as np
import pytest
from scipy import spatial, special

import rwp

COEF = [0.6, -0.8]
MODELS = [
    rwp.GaussianLinearModel(COEF, 0.5),
    rwp.UniformLinearModel(COEF),
    rwp.CorrelatedLinearModel(COEF),
    rwp.HeavyTailedLinearModel(COEF, 2.0),
    rwp.HeteroscedasticLinearModel(COEF),
    rwp.LogisticModel(COEF),
    *[rwp.ManifoldLinearModel(np.full(10, 0.3), dimension) for dimension in (1, 2, 3)],
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def assert_mean(values, expected):
    error = values.std(axis=0) / np.sqrt(len(values))
    assert (np.abs(values.mean(axis=0) - expected) <= 4.5 * error).all()


@every_model
def test_coef_solves_the_estimating_equation(model):
    X, y = model.sample(50_000, 50_000, rng=0)
    f = X @ model.coef
    residual = y - (special.expit(f) if model.loss == "logistic" else f)
    assert_mean(X * residual[:, None], 0)
    assert_mean(X**2, 1)
    if model.loss == "squared":
        assert_mean(residual**2, model.noise_scale**2)


@every_model
def test_density_predicts_the_number_of_neighbours(model):
    X, _ = model.sample(1, 200_000, rng=0)
    d = model.intrinsic_dimension
    centers = X[np.abs(X).max(axis=1) < 1.5][:300]
    radius = [0.02, 0.1, 0.25][d - 1]
    counts = spatial.KDTree(X).query_ball_point(centers, radius, return_length=True) - 1
    volume = np.pi ** (d / 2) / special.gamma(d / 2 + 1) * radius**d
    assert_mean(counts / (len(X) * volume * np.exp(model.log_density(centers))), 1)


@pytest.mark.parametrize("model", MODELS[-3:])
def test_near_rows_lie_along_the_tangents(model):
    X, _ = model.sample(1, 100_000, rng=0)
    steps = X[spatial.KDTree(X).query(X[:50], 2)[1][:, 1]] - X[:50]
    along = np.einsum("ijk,ij->ik", model.tangents(X[:50]), steps)
    np.testing.assert_allclose(
        np.linalg.norm(along, axis=1), np.linalg.norm(steps, axis=1), rtol=0.01
    )


@every_model
def test_a_pickled_model_gives_the_same_sample(model):
    copy = pickle.loads(pickle.dumps(model))
    assert copy == model
    assert hash(copy) == hash(model)
    X, y = model.sample(5, 12, rng=1)
    np.testing.assert_equal(copy.sample(5, 12, rng=1), (X, y))
    assert np.isnan(y).tolist() == [False] * 5 + [True] * 7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rwp.GaussianLinearModel([]), "coef must be"),
        (lambda: rwp.GaussianLinearModel([1, np.nan]), "coef must be"),
        (lambda: rwp.GaussianLinearModel([1], 0), "noise_scale must be positive"),
        (lambda: rwp.CorrelatedLinearModel([1], correlation=1), "correlation"),
        (lambda: rwp.HeavyTailedLinearModel([1], degrees_of_freedom=2), "degrees_of_freedom"),
        (lambda: rwp.ManifoldLinearModel([1] * 4, 3), "at least 6"),
        (lambda: MODELS[0].sample(10, 5), "at least n_labeled"),
        (lambda: MODELS[0].sample(10, 10**12), "at most"),
        (lambda: rwp.CustomModel([1], None), "sampler must be a function"),
        (lambda: rwp.CustomModel([1], lambda size, rng: np.ones(size)).sample(3, 3), "pair"),
        (lambda: rwp.CustomModel([1], MODELS[0].draw).sample(3, 3), r"shape \(3, 1\)"),
        (lambda: rwp.CustomModel(COEF, MODELS[0].draw, loss="logistic").sample(3, 3), "0 and 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
