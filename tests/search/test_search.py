from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from rwp._search.graph_finder import GraphFinder
from rwp._search.search import MoveSearch
from rwp._search.tree import build_tree
from rwp._search.tree_finder import TreeFinder
from rwp.costs import as_cost
from rwp.data.sample import as_sample
from rwp.losses import as_loss
from tests.problems import random_problem
from tests.reference import Dense


@pytest.mark.parametrize("kind", ["heavy", "discrete", "duplicates"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean"])
@pytest.mark.parametrize("d", [1, 3, 14])
def test_finds_the_best_allowed_move(finder, kind, loss, cost, d):
    X, y, coef = random_problem(0, kind, loss, n=70, pool=900, d=d)
    dense = Dense(X, y, loss, cost)
    sample = as_sample(X, y, classification=loss == "logistic")
    search = MoveSearch(sample, as_loss(loss), as_cost(cost).bind(sample.X), make_finder=finder)
    direction = np.random.default_rng(0).normal(size=d)
    scores = [(None, dense.losses(coef, 0)), (X @ direction, dense.moments(coef, None) @ direction)]
    for factor, score in scores:
        for multiplier in (0.0, 0.3, 30.0):
            expected = np.where(dense.allowed, score - multiplier * dense.costs, -np.inf)
            gains, moves = search.best(X @ coef, multiplier, np.full(70, -np.inf), factor)
            np.testing.assert_allclose(gains, expected.max(axis=1), atol=1e-10)
            np.testing.assert_allclose(gains, expected[moves.row, moves.column], atol=1e-10)
            np.testing.assert_allclose(moves.cost, dense.costs[moves.row, moves.column])


def check_against_every_move(X, y, coef, loss, cost, finder, n_jobs=None):
    """Search from scratch, and from just below the answer, where bounds prune the most."""
    loss = as_loss(loss)
    sample = as_sample(X, y, classification=loss.classification)
    search = MoveSearch(sample, loss, as_cost(cost).bind(sample.X), n_jobs, make_finder=finder)
    metric = cost if cost == "sqeuclidean" else cost.removeprefix("sq")
    costs = cdist(X[sample.labeled], X, metric) ** (1 if metric == cost else 2)
    if loss.classification:
        costs[:, sample.labeled] += np.where(sample.y[:, None] == sample.y, 0, np.inf)
    centered = X - np.median(X, axis=0)
    f, labels = centered @ coef, sample.y[:, None]
    tilt = centered @ np.random.default_rng(0).normal(size=X.shape[1])
    for factor, scores in [(None, loss.value(labels, f)), (tilt, tilt * loss.residual(labels, f))]:
        for multiplier in (0.05, 0.7, 3.0, 40.0):
            expected = (scores - multiplier * costs).max(axis=1)
            for floor in (np.full(len(labels), -np.inf), expected - 1e-7 * (1 + abs(expected))):
                gains, _ = search.best(f, multiplier, floor, factor)
                np.testing.assert_allclose(gains, expected, rtol=1e-10, atol=1e-10)
    return search


@pytest.mark.parametrize("loss", ["squared", "huber", "quantile", "logistic"])
@pytest.mark.parametrize(("kind", "d"), [("plain", 1), ("heavy", 2), ("plain", 4), ("no pool", 2)])
def test_planes_in_a_deep_tree_hide_no_move(loss, kind, d):
    def deep(geometry, sample, threads):
        tree = build_tree(geometry.points, branching=4)
        assert len(tree.children) > 4
        return TreeFinder(geometry, sample, threads, credit=np.inf, tree=tree)

    n = 900 if kind == "no pool" else 60
    X, y, coef = random_problem(
        1, kind, "logistic" if loss == "logistic" else "squared", n, 8000, d
    )
    check_against_every_move(X, y, coef, loss, "sqeuclidean", deep)


@pytest.mark.parametrize("loss", ["squared", "huber", "logistic"])
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean", "cityblock", "sqchebyshev"])
def test_blocks_take_over_in_high_dimension(loss, cost):
    X, y, coef = random_problem(
        2, "plain", "logistic" if loss == "logistic" else "squared", 150, 3001, 30
    )
    search = check_against_every_move(
        X, y, coef, loss, cost, partial(TreeFinder, credit=0.5), n_jobs=2
    )
    assert search.finder.blocks is not None


@pytest.mark.parametrize("distortion", ["offset", "far clusters", "outlier"])
def test_single_precision_hides_no_move(finder, distortion):
    X, y, coef = random_problem(3, n=50, pool=700, d=12)
    coef[0] = 0.0
    if distortion == "offset":
        X += 1e9
    elif distortion == "far clusters":
        X[::2, 0] += 1e5
    else:
        X[np.isnan(y).argmax(), 0] = 1e45
    check_against_every_move(X, y, coef, "squared", "sqeuclidean", finder)


def test_the_tree_parts_rare_rows_from_a_mass_of_equal_ones():
    rng = np.random.default_rng(0)
    points = rng.exponential(size=(50_000, 2)) * (rng.random((50_000, 2)) < 0.005)
    tree = build_tree(points)
    has_extent = (tree.high > tree.low).any(axis=0)[len(tree.children) - 1 :]
    assert has_extent.sum() < 0.1 * points.any(axis=1).sum()


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("cost", ["sqeuclidean", "graph"])
def test_one_search_stays_exact_through_many_queries(loss, cost):
    """A table of costs is sorted on the way, and passes over a graph start from the last paths."""
    X, y, coef = random_problem(0, "heavy", loss, n=90, pool=900, d=3)
    sample, rng = as_sample(X, y, classification=loss == "logistic"), np.random.default_rng(0)
    geometry = as_cost(cost).bind(sample.X)
    options = {"make_finder": partial(GraphFinder, make_table=None, credit=np.inf)}
    search = MoveSearch(sample, as_loss(loss), geometry, **options if cost == "graph" else {})
    dense, costs = Dense(X, y, loss), geometry.block(sample.labeled)
    for multiplier in np.tile([3.0, 0.3, 0.3000001, 0.0, 30.0], 8):
        coef = coef + rng.choice([0, 1e-9, 0.5]) * rng.normal(size=3)
        expected = np.where(dense.allowed, dense.losses(coef, 0) - multiplier * costs, -np.inf)
        gains, moves = search.best(X @ coef, multiplier, np.full(90, -np.inf))
        np.testing.assert_allclose(gains, expected.max(axis=1), rtol=1e-11, atol=1e-11)
        np.testing.assert_allclose(gains, expected[moves.row, moves.column], rtol=1e-11, atol=1e-11)
    assert cost == "graph" or search.finder._order is not None
