"""The default δ*: its order statistics, its coverage and size, and what it says of itself."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import rwp
from rwp._ranks import effective_count, quantile_ranks
from rwp.radius.bootstrap import bootstrap_draws, draw_strata
from rwp.radius.request import Request
from rwp.supports import build_problem
from tests.problems import random_problem
from tests.reference import Dense


def request_for(X, y, loss="squared", count=199, seed=0, ridge=0.0):
    return Request.of(build_problem(X, y, loss=loss), ridge, count, seed)


@pytest.mark.parametrize("kind", ["plain", "discrete", "no pool"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(("d", "ridge"), [(3, 0.0), (3, 0.3), (22, 0.0)])
def test_order_statistics_equal_those_of_solving_every_draw(kind, loss, d, ridge):
    X, y, _ = random_problem(0, kind, loss, n=40, d=d)
    request = request_for(X, y, loss, 59, ridge=ridge)
    draws = bootstrap_draws(request)
    values = np.array([request.profile(coef) for coef in draws.coefs])
    every = np.sort(np.repeat(values, draws.weights))
    for rank in (57, 30):
        assert draws.order_statistic(rank) == pytest.approx(every[rank - 1], rel=1e-6)
        assert (draws.lower <= values * (1 + 1e-6)).all()
        assert (draws.upper >= values * (1 - 1e-6)).all()


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_the_radius_is_a_quantile_of_full_lps_at_the_drawn_coefficients(loss):
    X, y, _ = random_problem(1, loss=loss, n=20, pool=20, d=2)
    coefs = draw_strata(request_for(X, y, loss, 19)).coefs
    largest = max(Dense(X, y, loss).profile(coef, "free") for coef in coefs)
    radius = rwp.select_radius(X, y, loss=loss, n_resamples=19, rng=0).radius
    assert radius == pytest.approx(largest, rel=1e-6)


def test_strata_estimate_the_tail_without_bias_and_know_their_error():
    X, y, _ = random_problem(2, n=60, d=4)
    request, shares, counts = request_for(X, y, count=999), [], []
    # The strata are not sorted by this statistic, just as they are not by the profile.
    every = draw_strata(replace(request, n_resamples=20_000), thin=False).coefs[:, 0]
    level = np.quantile(every, 0.95)
    for _ in range(150):
        coefs, weights = draw_strata(request)
        assert (len(coefs), weights.sum()) == (124, 999)
        shares.append(weights @ (coefs[:, 0] > level) / 999)
        counts.append(effective_count(coefs[:, 0] > level, weights))
    error = np.hypot(np.std(shares) / np.sqrt(150), np.sqrt(0.05 * 0.95 / 20_000))
    assert np.mean(shares) == pytest.approx(0.05, abs=4 * error)
    claimed = np.sqrt(np.mean(np.multiply(shares, np.subtract(1, shares)) / counts))
    assert np.std(shares) == pytest.approx(claimed, rel=4 / np.sqrt(2 * 150))


def test_ranks_are_those_of_the_binomial_interval():
    low, high = stats.binom.interval(0.95, 999, 0.95)
    assert quantile_ranks(0.95, 999) == (low, 950, high + 1)
    with pytest.raises(ValueError, match="at least 19"):
        quantile_ranks(0.95, 18)


@pytest.mark.parametrize(
    ("loss", "ridge", "noise"),
    [
        ("squared", 0, 1),
        ("squared", 2, 1),
        ("huber", 0, 100),
        ("logistic", 0, 1),
        ("logistic", 0.1, 1),
    ],
)
def test_covers_the_true_profile_as_often_as_it_says(loss, ridge, noise):
    rng, count, covered = np.random.default_rng(0), 150, 0
    X = rng.normal(size=(20_000, 2))
    y = noise * (X @ [1.0, -0.5] + rng.logistic(size=len(X)))
    model = rwp.EmpiricalModel(X, y > 0 if loss == "logistic" else y, loss=loss, ridge=ridge)
    for _ in range(count):
        test = rwp.profile_test(
            *model.sample(80, 160, rng), model.coef, loss=loss, ridge=ridge, n_resamples=9, rng=rng
        )
        covered += test.pvalue > 0.3
    assert covered / count == pytest.approx(0.7, abs=3.5 * np.sqrt(0.7 * 0.3 / count))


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
    result = rwp.select_radius(X, y, loss="logistic", ridge=0.1, rng=0)
    coefs, weights = draw_strata(request_for(X, y, "logistic", 999, ridge=0.1))
    dense = Dense(X, y, "logistic")
    infinite = [dense.profile(coef, "free", ridge=0.1) == np.inf for coef in coefs]
    assert result.radius == np.inf
    assert weights @ infinite >= 50
    assert "δ* is infinite" in result.notes[-1]


def test_explains_a_radius_past_the_null_radius():
    X, y, _ = random_problem(3, n=50, d=2)
    labeled = ~np.isnan(y)
    design = np.column_stack([X[labeled], np.ones(50)])
    y[labeled] -= 0.99 * design @ np.linalg.lstsq(design, y[labeled])[0]
    result = rwp.select_radius(X, y, rng=0)
    assert result.null_radius < result.radius < np.inf
    assert "past the null radius" in result.notes[-1]


def open_problem(kind):
    X, y, coef = random_problem(4, n=30, pool=200, d=40 if kind == "wide" else 3)
    if kind == "separable":
        return X, np.where(np.isnan(y), np.nan, X @ coef > 0), "logistic"
    if kind == "category":
        X = np.column_stack([X, np.isnan(y) & (np.arange(len(y)) % 10 == 0)])
    return X, y, "squared"


@pytest.mark.parametrize("support", ["pool", "free"])
@pytest.mark.parametrize(
    ("kind", "cause"),
    [("wide", "no more than the coefficients"), ("separable", "separates"), ("category", "label")],
)
def test_answers_where_the_labels_leave_coefficients_open(kind, cause, support):
    X, y, loss = open_problem(kind)
    result = rwp.select_radius(X, y, loss=loss, support=support, n_resamples=39, rng=0)
    assert 0 < result.radius < np.inf
    leaning = [note for note in result.notes if "prior" in note and cause in note]
    assert len(leaning) == ((kind, support) != ("category", "free"))


def test_a_category_seen_once_gives_a_finite_radius():
    X, y, _ = random_problem(5, n=60, pool=200, d=2)
    rare = np.isnan(y) & (np.arange(len(y)) % 10 == 0)
    rare[np.flatnonzero(~np.isnan(y))[0]] = True
    assert 0 < rwp.select_radius(np.column_stack([X, rare]), y, rng=0).radius < np.inf


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_constant_features_need_no_radius(loss):
    y = np.append(np.arange(10) % 2, [np.nan] * 5)
    assert rwp.select_radius(np.ones((15, 2)), y, loss=loss, rng=0).radius == 0


def test_uncertified_draws_are_reported():
    X, y, _ = random_problem(6, n=60, pool=200, d=8)
    with pytest.warns(rwp.ConvergenceWarning) as caught:
        rwp.select_radius(X, y, max_iter=1, n_resamples=39, rng=0)
    assert "known only to lie between" in str(caught[0].message)
