"""The searches that rely on a problem's structure, against every move written out."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import rwp
from rwp._search.finders import fastest_finder, general_finder
from rwp._search.geometry import NormGeometry
from rwp._search.graph_finder import GraphFinder
from rwp._search.search import MoveSearch
from rwp._search.tree_finder import TreeFinder
from rwp.costs import as_cost
from rwp.data.sample import as_sample
from rwp.losses import as_loss
from rwp.pool.profile_program import ProfileProgram
from tests.problems import random_problem
from tests.reference import Dense

SHAPES = ["plain", "heavy", "discrete", "duplicates", "sparse", "outlier", "offset"]


def problem(shape, loss, n, pool, d, seed=0):
    kind = shape if shape in SHAPES[:4] else "plain"
    classes = as_loss(loss).classification
    X, y, coef = random_problem(seed, kind, "logistic" if classes else "squared", n, pool, d)
    if shape == "sparse":
        X *= np.random.default_rng(seed).random(X.shape) < 0.1
    elif shape == "outlier":
        X[np.isnan(y).argmax()] *= 1e9
    elif shape == "offset":
        X += 1e9
    return X, np.abs(y).round() if loss == "poisson" else y, coef


def searcher(X, y, loss, cost, finder=fastest_finder, flip_cost=np.inf, n_jobs=None):
    loss = as_loss(loss)
    sample = as_sample(X, y, classification=loss.classification)
    return MoveSearch(sample, loss, as_cost(cost).bind(sample.X), n_jobs, flip_cost, finder)


def check(search, costs, f, multiplier, factor=None):
    """Search from just below the answer, where bounds prune the most, and then from scratch."""
    sample, loss, y = search.sample, search.loss, search.sample.y

    def score(y, columns=slice(None)):
        if factor is None:
            return loss.value(y, f[columns])
        return factor[columns] * loss.residual(y, f[columns])

    def gains(y, costs):
        reachable = costs < np.inf
        charges = multiplier * np.where(reachable, costs, 0.0)
        return np.where(reachable, score(y[:, None]) - charges, -np.inf)

    own = costs.copy()
    if loss.classification:
        own[:, sample.labeled] += np.where(y[:, None] == y, 0, np.inf)
    expected = gains(y, own).max(axis=1)
    if search.flip_cost < np.inf:
        expected = np.maximum(expected, gains(-y, costs + search.flip_cost).max(axis=1))
    for floor in (expected - 1e-7 * (1 + abs(expected)), np.full(len(y), -np.inf)):
        found, moves = search.best(f, multiplier, floor, factor)
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10)
        flips = moves.label != y
        pairs = moves.row, moves.column
        paid = np.where(flips, costs[pairs] + search.flip_cost, own[pairs])
        np.testing.assert_allclose(moves.cost, paid, rtol=1e-10)
        earned = score(moves.label, moves.column) - multiplier * paid
        np.testing.assert_allclose(earned, expected, rtol=1e-10, atol=1e-10)


def check_many(search, costs, X, coef, multipliers=(0.0, 0.2, 1.5, 30.0)):
    """Try a fit's scores and a profile's, then predictions that are not affine."""
    centered = X - np.median(X, axis=0)
    f, tilt = centered @ coef, centered @ np.random.default_rng(0).normal(size=len(coef))
    for multiplier in multipliers:
        check(search, costs, f, multiplier)
        check(search, costs, f, multiplier, tilt)
    check(search, costs, np.sin(3 * f), 1.5)
    check(search, costs, f, 1.5, np.sin(3 * tilt))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [2, 5])
def test_kept_points_hide_no_move_while_the_peaks_drift(shape, d):
    X, y, coef = problem(shape, "squared", 60, 3000, d)
    search = searcher(X, y, "squared", "sqeuclidean", partial(TreeFinder, credit=np.inf))
    costs, centered = cdist(X[search.sample.labeled], X, "sqeuclidean"), X - np.median(X, axis=0)
    rng = np.random.default_rng(1)
    tilt = rng.normal(size=d) / d
    for step in (0.3, 0.1, 0.03, 0.01, 1e-3, 0.1):
        tilt = tilt + step * rng.normal(size=d) / d
        check(search, costs, centered @ coef, 1.0, centered @ tilt)
    for step in (0.3, 0.1, 0.03, 0.01, 1e-3, 0.1):
        coef = coef + step * rng.normal(size=d) / d
        check(search, costs, centered @ coef, 2 * coef @ coef)
    # Only an outlier's rounding keeps the peaks from being searched.
    assert search.finder.peaks._balls.any() == (shape != "outlier")


def test_peaks_far_from_all_rows_give_way_to_bounds_on_scores():
    X, y, coef = random_problem(0, n=300, pool=4000, d=3)
    search = searcher(X, y, "squared", "sqeuclidean")
    costs, slope = cdist(X[search.sample.labeled], X, "sqeuclidean"), coef @ coef
    check(search, costs, X @ coef, 10 * slope)
    assert "_planes" not in vars(search.finder)
    check(search, costs, X @ coef + 10 * slope**0.5, 1.5 * slope)
    assert "_planes" in vars(search.finder)


def test_settled_peaks_need_no_tree():
    X, y, coef = random_problem(0, n=500, pool=3000, d=4)
    search = searcher(X, y, "squared", "sqeuclidean")
    peaks, left = search.finder.peaks, []
    begin = peaks.begin
    peaks.begin = lambda *given: left.append(begin(*given)) or left[-1]
    for scale in (0.2, 0.201):
        search.best(X @ coef, 1.0, np.full(500, -np.inf), scale * X[:, 0])
    assert len(left[0].rows) == 500
    assert len(left[1].rows) < 25


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean"])
@pytest.mark.parametrize(
    ("loss", "flip_cost"),
    [("squared", np.inf), ("quantile", np.inf), ("logistic", np.inf), ("hinge", 0.4)],
)
def test_the_search_on_a_line(shape, cost, loss, flip_cost):
    X, y, coef = problem(shape, loss, 300 if shape == "plain" else 40, 100, 1)
    search = searcher(X, y, loss, cost, flip_cost=flip_cost)
    if loss == "squared" or cost == "euclidean":
        search.best(X[:, 0] - X[0], 1.0, np.zeros(len(search.sample.y)))
        assert "general" not in vars(search.finder)
    check_many(search, cdist(X[search.sample.labeled], X, cost), X, coef)


@pytest.mark.parametrize(("loss", "cost"), [("squared", "sqeuclidean"), ("absolute", "euclidean")])
def test_an_outlier_on_the_line_hides_no_bend(loss, cost):
    X, y, _ = random_problem(0, n=30, pool=100, d=1)
    X[np.isnan(y).argmax()] = 1e15
    f, search = 1e-3 * X[:, 0] + np.sin(3 * X[:, 0]), searcher(X, y, loss, cost)
    check(search, cdist(X[search.sample.labeled], X, cost), f, 1.0)


@pytest.mark.parametrize("shape", ["plain", "heavy", "discrete"])
@pytest.mark.parametrize(("cost", "d"), [("sqeuclidean", 3), ("euclidean", 1)])
def test_the_poisson_loss_as_a_compiled_score(finder, shape, cost, d):
    X, y, coef = problem(shape, "poisson", 40, 500, d)
    search = searcher(X, y, "poisson", cost, finder)
    check_many(search, cdist(X[search.sample.labeled], X, cost), X, coef / 3)


def path_lengths(X, n_neighbors):
    points, node = np.unique(X, axis=0, return_inverse=True)
    count = min(n_neighbors + 1, len(points))
    lengths, heads = KDTree(points).query(points, range(1, count + 1))
    tails = np.arange(len(points)).repeat(count)
    edges = sparse.csr_matrix((lengths.ravel(), (tails, heads.ravel())))
    return shortest_path(edges, directed=False)[np.ix_(node.ravel(), node.ravel())]


def walking(geometry, sample, threads, credit=np.inf):
    table = partial(general_finder, geometry, sample, threads)
    return GraphFinder(geometry, sample, threads, table, credit)


@pytest.mark.parametrize(
    ("shape", "n_neighbors"), [("plain", 1), *((shape, 4) for shape in SHAPES[:-1])]
)
@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("loss", ["squared", "huber", "quantile", "logistic", "hinge"])
def test_walks_on_the_graph_hide_no_move(shape, n_neighbors, power, loss):
    X, y, coef = problem(shape, loss, 40, 110, 2)
    cost, flip_cost = rwp.GraphCost(n_neighbors, power), 0.4 if loss == "hinge" else np.inf
    search = searcher(X, y, loss, cost, walking, flip_cost)
    costs = path_lengths(X, n_neighbors)[search.sample.labeled] ** power
    assert n_neighbors > 1 or np.isinf(costs).any()
    check_many(search, costs, X, coef, (0.0, 0.5, 4.0))


def test_short_walks_build_no_table_and_long_ones_do():
    X, y, coef = random_problem(0, n=60, pool=600, d=3)
    search = searcher(X, y, "squared", "sqgraph", n_jobs=2)
    costs = path_lengths(X, 10)[search.sample.labeled] ** 2
    check(search, costs, X @ coef, 10 * coef @ coef)
    assert search.finder.table is None
    check(search, costs, X @ coef, 0.0)
    assert search.finder.table is not None


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("power", [1, 2])
def test_wide_costs_keep_their_digits(shape, power):
    X = problem(shape, "squared", 20, 300, 60)[0]
    X[1] = X[0] * (1 + 1e-9)
    rows, geometry = np.arange(20), NormGeometry(X, 2, power)
    assert geometry._by_product(rows, slice(None)) is not None
    for columns in (slice(None), slice(1, None, 3), np.array([5, 0, 1])):
        expected = cdist(X[rows], X[columns]) ** power
        np.testing.assert_allclose(geometry.block(rows, columns), expected, rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES[:5])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean"])
def test_one_equation_is_solved_by_bracketing(monkeypatch, shape, loss, cost):
    monkeypatch.delattr(ProfileProgram, "solve")
    X, y, coef = problem(shape, loss, 30, 70, 1, seed=2)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    found = rwp.wasserstein_profile(X, y, coef, loss=loss, cost=cost, sample_weight=weights)
    copies = np.arange(len(y)).repeat(weights)
    expected = Dense(X[copies], y[copies], loss, cost).profile(coef)
    assert found.status == "optimal"
    assert found.value == pytest.approx(expected, rel=1e-7)
    dense, plan = Dense(X, y, loss, cost), found.plan.toarray()
    assert (plan * dense.costs).sum() == pytest.approx(expected, rel=1e-7)
    assert abs(np.sum(plan * dense.moments(coef, None)[:, :, 0])) < 1e-12
    assert np.count_nonzero(plan) <= 31
