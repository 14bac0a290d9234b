import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import rwp
from rwp._search.finders import StreamFinder
from rwp._search.geometry import NormGeometry
from rwp._search.tree_finder import TreeFinder
from rwp.costs import as_cost
from rwp.losses import LOSSES
from rwp.supports import build_problem
from tests.loss_reference import FORMULAS, Expectile, Poisson, cvxpy_value
from tests.problems import random_problem
from tests.reference import Dense


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize(("radius", "ridge"), [(0, 0.1), (0.05, 0), (0.3, 0.1), (50, 0)])
def test_each_loss_equals_cvxpy(finder, name, radius, ridge):
    loss, formula = FORMULAS[name]
    task = "logistic" if name in ("hinge", "logistic") else "squared"
    X, y, _ = random_problem(0, loss=task, n=15, pool=30, d=3)
    result = rwp.solve(X, y, radius, loss=loss, ridge=ridge)
    assert result.status == "optimal"
    expected = cvxpy_value(Dense(X, y, task), formula, radius, ridge)
    assert result.value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", ["hinge", "logistic"])
@pytest.mark.parametrize("radius", [0.02, 0.1, 5])
def test_label_flips_equal_cvxpy(finder, name, radius):
    X, y, _ = random_problem(1, loss="logistic", n=20, pool=20, d=2)
    dense = Dense(X, y, "logistic")
    result = rwp.solve(X, y, radius, loss=name, flip_cost=0.5)
    expected = cvxpy_value(dense, FORMULAS[name][1], radius, flip_cost=0.5)
    assert result.value == pytest.approx(expected, rel=1e-6)
    assert result.flipped.any()
    spent = (result.plan.toarray() * dense.costs).sum() + 0.5 * result.flipped.mean()
    assert spent <= radius * (1 + 1e-9)


@pytest.mark.parametrize("loss", [rwp.HuberLoss(0.5), Expectile(), Poisson()])
def test_the_profile_of_a_differentiable_loss_equals_the_full_lp(finder, loss, monkeypatch):
    X, y, coef = random_problem(2, n=40, pool=80, d=2)
    dense = Dense(X, y)
    h = loss.derivative(dense.y[:, None], X @ coef)[:, :, None] * X
    monkeypatch.setattr(dense, "moments", lambda *_: h)
    expected = dense.profile(coef)
    assert rwp.wasserstein_profile(X, y, coef, loss=loss).value == pytest.approx(expected, rel=1e-6)


class OwnSquared:
    def value(self, y, f):
        return (y - f) ** 2

    def derivative(self, y, f):
        return 2 * (f - y)


@pytest.mark.parametrize("loss", [OwnSquared(), rwp.HuberLoss(1e3)])
def test_the_squared_loss_in_another_form_has_the_same_radius(loss):
    X, y, _ = random_problem(2, n=40, pool=80, d=2)
    expected = rwp.select_radius(X, y, n_resamples=99, rng=0).radius
    assert 0 < expected < np.inf
    radius = rwp.select_radius(X, y, loss=loss, n_resamples=99, rng=0).radius
    assert radius == pytest.approx(expected, rel=1e-6)


MATRIX = np.array([[2.0, 0.5], [0.5, 0.3]])


def graph_distances(X):
    return shortest_path(kneighbors_graph(X, 2, mode="distance"), directed=False)


def uphill_only(A, B):
    return np.where(B[:, 0] >= A[:, :1], cdist(A, B) ** 1.5, np.inf)


COSTS = {
    "cityblock": ("cityblock", lambda X: cdist(X, X, "cityblock")),
    "sqcityblock": ("sqcityblock", lambda X: cdist(X, X, "cityblock") ** 2),
    "chebyshev": ("chebyshev", lambda X: cdist(X, X, "chebyshev")),
    "sqchebyshev": ("sqchebyshev", lambda X: cdist(X, X, "chebyshev") ** 2),
    "whitened": (
        "mahalanobis",
        lambda X: cdist(X, X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T, bias=True))),
    ),
    "matrix": (rwp.MahalanobisCost(MATRIX), lambda X: cdist(X, X, "mahalanobis", VI=MATRIX) ** 2),
    "graph": (rwp.GraphCost(2, power=1), graph_distances),
    "function": (uphill_only, lambda X: uphill_only(X, X)),
}


@pytest.mark.parametrize("name", COSTS)
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("large", [False, True])
def test_each_cost_equals_the_references(name, loss, large, search_with):
    def without_a_table(geometry, sample, threads):
        if isinstance(geometry, NormGeometry):
            return TreeFinder(geometry, sample, threads, credit=0.5)
        return StreamFinder(geometry, sample)

    if large:
        search_with(without_a_table)
    cost, distances = COSTS[name]
    X, y, coef = random_problem(3, loss=loss, n=25, pool=80, d=2)
    dense = Dense(X, y, loss)
    costs = distances(X)[dense.labeled]
    dense.allowed &= np.isfinite(costs)
    dense.costs = np.where(dense.allowed, costs, 0)
    profile = rwp.wasserstein_profile(X, y, coef, loss=loss, cost=cost)
    assert profile.value == pytest.approx(dense.profile(coef), rel=1e-6)
    for radius in (0.03, np.inf):
        fit = rwp.solve(X, y, radius, loss=loss, cost=cost)
        assert fit.value == pytest.approx(dense.fit_value(radius), rel=1e-6)
        dense.checked_plan(fit.plan)
    columns = np.arange(25)
    paired = as_cost(cost).bind(X).between(dense.labeled, columns)
    np.testing.assert_allclose(paired, costs[columns, columns], atol=1e-12)


@pytest.mark.parametrize("loss", ["squared", "logistic", "absolute"])
def test_a_path_equals_separate_fits(loss):
    classification = LOSSES[loss].classification
    X, y, _ = random_problem(4, loss="logistic" if classification else "squared", n=40, d=3)
    problem = build_problem(X, y, loss=loss)
    radii = [np.inf, *np.geomspace(3, 1e-3, 12), 0]
    expected = [rwp.solve(X, y, radius, loss=loss).value for radius in radii]
    np.testing.assert_allclose([fit.value for fit in problem.path(radii)], expected, rtol=2e-8)


def test_huber_is_certified_when_y_dwarfs_its_threshold():
    X, y, _ = random_problem(6)
    fit = rwp.solve(X, 1e5 * y, 0.05, loss=rwp.HuberLoss(1.0))
    limit = rwp.solve(X, 1e5 * y, 0.05, loss="absolute")
    assert fit.status == "optimal"
    assert limit.lower - 0.5 <= fit.upper  # |e| − 1/2 ≤ Huber's loss ≤ |e|
    assert fit.lower <= limit.upper


@pytest.mark.parametrize("name", ["absolute", "quantile", "hinge"])
@pytest.mark.parametrize("outlier", [1e5, 1e6, 1e9])
def test_an_outlying_pool_row_cannot_falsify_the_bound(name, outlier):
    task, loss = "logistic" if name == "hinge" else "squared", FORMULAS[name][0]
    for seed in range(4):
        X, y, _ = random_problem(seed, loss=task, n=15, pool=25, d=2)
        spoiled = np.vstack([X, [outlier, 0.0]]), np.append(y, np.nan)
        result = rwp.solve(*spoiled, 0.05, loss=loss)
        assert result.status == "optimal"
        # At a squared cost the row is out of reach: it adds about |coef| · radius / outlier.
        expected = rwp.solve(X, y, 0.05, loss=loss).value
        assert result.value == pytest.approx(expected, abs=1 / outlier + 1e-7)


def test_huber_survives_an_outlying_target():
    for seed in range(12):
        X, y, _ = random_problem(seed, n=20, pool=40, d=3)
        y[np.nanargmax(y)] = 99_999
        assert rwp.solve(X, y, 0.3, loss="huber").status == "optimal"


class WrongSign(Expectile):
    def derivative(self, y, f):
        return -super().derivative(y, f)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loss": WrongSign()}, "derivative's sign"),
        ({"cost": lambda a, b: 1.0}, "must return the len"),
        ({"cost": lambda a, b: cdist(a, b) + 1}, "staying in place"),
        ({"cost": rwp.MahalanobisCost(-MATRIX)}, "positive definite"),
        ({"cost": rwp.MahalanobisCost(np.eye(3))}, "2 × 2"),
        ({"flip_cost": 1.0}, "classification only"),
    ],
)
def test_a_faulty_loss_or_cost_is_refused(options, cause):
    X, y, _ = random_problem(5, d=2)
    with pytest.raises(ValueError, match=cause):
        rwp.solve(X, y, 0.1, **options)


def test_a_loss_with_a_kink_has_no_profile():
    X, y, coef = random_problem(5)
    with pytest.raises(ValueError, match="differentiable loss"):
        rwp.wasserstein_profile(X, y, coef, loss="absolute")
    with pytest.raises(ValueError, match="differentiable loss"):
        rwp.select_radius(X, y, loss="absolute")


def test_a_curvature_of_one_number_is_explained():
    class Constant(rwp.Loss):
        def value(self, y, f):
            return (y - f) ** 2

        def derivative(self, y, f):
            return 2 * (f - y)

        def curvature(self, y, f):
            return 2.0

    X, y, _ = random_problem(0)
    with pytest.raises(ValueError, match="one for each prediction"):
        rwp.solve(X, y, 0.1, loss=Constant())
