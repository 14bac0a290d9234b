import numpy as np
import pytest
from problems import random_problem
from reference import Dense
from scipy import stats

import rwp
from rwp.problems.profile import estimating_equation
from rwp.radius.methods import quantile_ranks
from rwp.radius.order_statistics import ProfileDraws
from rwp.transport.costs import as_cost
from rwp.transport.losses import as_loss
from rwp.transport.sample import as_sample
from rwp.transport.search import MoveSearch
from rwp.transport.units import whiten


@pytest.mark.parametrize("kind", ["plain", "discrete", "no pool"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(("d", "spread"), [(3, 0.1), (3, 0.4), (12, 0.1), (12, 0.3)])
def test_order_statistics_equal_those_of_solving_every_draw(kind, loss, d, spread):
    X, y, coef = random_problem(0, kind, loss, n=40, d=d)
    sample = as_sample(X, y, classification=loss == "logistic")
    search = MoveSearch(sample, as_loss(loss), as_cost(None))
    program = estimating_equation(search, whiten(X, intercept=True), coef, "free").program
    targets = program.own_mean + spread * np.random.default_rng(0).normal(size=(199, d))
    solutions = [program.aimed_at(t).solve(tol=1e-9, max_iter=100) for t in targets]
    values = np.array([np.inf if s.status == "unbounded" else -s.value for s in solutions])
    every = np.sort(values)
    for rank in (100, 190):
        draws = ProfileDraws(program, targets)
        assert draws.order_statistic(rank) == pytest.approx(every[rank - 1], rel=1e-7)
        assert (draws.exact & (draws.lower < np.inf)).sum() < 40 or d > 3
        assert (draws.lower <= values * (1 + 1e-7)).all()
        assert (draws.upper >= values * (1 - 1e-7)).all()


def test_one_infinite_draw_settles_those_beyond_it(monkeypatch):
    X, y, coef = random_problem(0, n=40, d=1)
    search = MoveSearch(as_sample(X, y, classification=False), as_loss("squared"), as_cost(None))
    program = estimating_equation(search, whiten(X, intercept=True), coef, "free").program
    solves, solve = [], type(program).solve
    monkeypatch.setattr(type(program), "solve", lambda *a, **k: solves.append(1) or solve(*a, **k))
    draws = ProfileDraws(program, np.linspace(50, 100, 99)[:, None])
    assert draws.order_statistic(50) == np.inf
    assert len(solves) == 1


def test_ranks_are_those_of_the_binomial_interval():
    low, high = stats.binom.interval(0.95, 999, 0.95)
    assert quantile_ranks(0.95, 999) == (low, 950, high + 1)
    with pytest.raises(ValueError, match="at least 19"):
        quantile_ranks(0.95, 18)


def test_covers_the_true_profile():
    covered = []
    for seed in range(200):
        X, y, coef = random_problem(seed, n=100, pool=200, d=2)
        radius = rwp.select_radius(X, y, confidence_level=0.8, n_resamples=39, rng=seed).radius
        covered.append(rwp.wasserstein_profile(X, y, coef, intercept="free").value <= radius)
    assert abs(np.mean(covered) - 0.8) < 3 * np.sqrt(0.8 * 0.2 / 200)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("kind", ["plain", "collinear"])
@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_follows_the_units_of_x(loss, kind, factor, offset):
    X, y, coef = random_problem(1, kind, loss, n=60, d=2)
    options = {"loss": loss, "n_resamples": 99, "rng": 0}
    expected = rwp.select_radius(X, y, **options)
    result = rwp.select_radius(X * factor + offset, y, **options)
    assert result.radius / factor**2 == pytest.approx(expected.radius, rel=1e-6)
    assert result.null_radius / factor**2 == pytest.approx(
        Dense(X, y, loss).profile(0 * coef, "free"), rel=1e-6
    )


def test_explains_an_infinite_radius():
    X, y, _ = random_problem(2, "no pool", "logistic", n=14, d=10)
    result = rwp.select_radius(X, y, loss="logistic", rng=0)
    assert result.radius == np.inf
    assert "δ* is infinite" in result.notes[-1]
    assert "Label more rows" in result.notes[-1]


def test_explains_a_radius_past_the_null_radius():
    X, y, _ = random_problem(3, n=50, d=2)
    labeled = ~np.isnan(y)
    design = np.column_stack([X[labeled], np.ones(50)])
    y[labeled] -= 0.99 * design @ np.linalg.lstsq(design, y[labeled])[0]
    result = rwp.select_radius(X, y, rng=0)
    assert result.null_radius < result.radius < np.inf
    assert "past the null radius" in result.notes[-1]


def test_refuses_labels_that_leave_no_residuals():
    X, y, _ = random_problem(4, "wide")
    with pytest.raises(ValueError, match=r"Too few labels.*Label more rows"):
        rwp.select_radius(X, y)


def test_a_category_seen_once_gives_a_finite_radius():
    X, y, _ = random_problem(5, n=60, pool=200, d=2)
    rare = np.isnan(y) & (np.arange(len(y)) % 10 == 0)
    rare[np.flatnonzero(~np.isnan(y))[0]] = True
    assert 0 < rwp.select_radius(np.column_stack([X, rare]), y, rng=0).radius < np.inf
