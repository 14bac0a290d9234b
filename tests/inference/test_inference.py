"""Tests, regions and worst cases agree with the full LP and with each other."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import rwp
from rwp.radius.bootstrap import bootstrap_draws
from rwp.radius.request import Request
from rwp.supports import build_problem
from tests.problems import random_problem
from tests.reference import Dense

DRAWS = {"n_resamples": 39, "rng": 0}
LOSSES = ["squared", "logistic"]


def worst_case_by_lp(dense, coef, intercept, radius):
    rows = np.nonzero(dense.allowed)[0]
    answer = optimize.linprog(
        -dense.losses(coef, intercept)[dense.allowed],
        A_ub=[dense.costs[dense.allowed]],
        b_ub=[min(radius, dense.costs.max()) * dense.n],
        A_eq=sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows))))),
        b_eq=np.ones(dense.n),
    )
    return -answer.fun / dense.n


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("cost", ["sqeuclidean", "euclidean"])
@pytest.mark.parametrize("kind", ["plain", "duplicates", "no pool"])
def test_the_worst_case_loss_is_the_full_lp(loss, cost, kind):
    X, y, coef = random_problem(0, kind, loss)
    dense = Dense(X, y, loss, cost)
    for radius in 0.0, 1e-3, 0.3, 5.0, np.inf:
        result = rwp.worst_case_loss(X, y, coef, radius, intercept=0.2, loss=loss, cost=cost)
        plan = dense.checked_plan(result.plan)
        assert result.status == "optimal"
        assert result.value == pytest.approx(worst_case_by_lp(dense, coef, 0.2, radius), rel=1e-6)
        assert np.sum(plan * dense.losses(coef, 0.2)) == pytest.approx(result.lower)
        assert np.sum(plan * dense.costs) <= radius * (1 + 1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_robust_fit_has_the_least_worst_case_loss(loss):
    X, y, coef = random_problem(1, loss=loss, n=40)
    fit = rwp.solve(X, y, 0.02, loss=loss)
    own = rwp.worst_case_loss(X, y, fit.coef, 0.02, intercept=fit.intercept, loss=loss)
    assert own.value == pytest.approx(fit.value, rel=1e-6)
    assert rwp.worst_case_loss(X, y, coef, 0.02, loss=loss).value > fit.value


def test_a_tiny_budget_against_an_exact_fit_is_certified():
    X, y, coef = random_problem(1, n=40)
    y = np.where(np.isnan(y), np.nan, X @ coef)
    dense = Dense(X, y)
    best_rate = np.max(dense.losses(coef, 0.0) / np.where(dense.costs > 0, dense.costs, np.inf))
    for radius in np.geomspace(1e-13, 1e-7, 13):
        result = rwp.worst_case_loss(X, y, coef, radius)
        assert result.status == "optimal"
        assert result.lower == pytest.approx(radius * best_rate, rel=1e-4, abs=1e-13)


def test_the_curve_rises_from_the_mean_loss_to_the_greatest():
    X, y, coef = random_problem(2)
    dense, curve = Dense(X, y), rwp.worst_case_curve(X, y, coef)
    losses = dense.losses(coef, 0.0)
    assert curve["loss"].iloc[0] == pytest.approx(np.nanmean((y - X @ coef) ** 2))
    assert curve["loss"].iloc[-1] == pytest.approx(losses.max(axis=1).mean())
    slopes = np.diff(curve["loss"]) / np.diff(curve["radius"])
    assert (slopes <= curve["multiplier"][:-1] * (1 + 1e-5)).all()
    assert (slopes >= curve["multiplier"][1:] * (1 - 1e-5)).all()


def test_the_moves_name_rows_by_the_index_and_add_up_to_the_worst_case():
    X, y, _ = random_problem(3, n=20, d=2)
    X = pd.DataFrame(X * [1, 50] + 7, index=[f"r{i}" for i in range(len(X))], columns=["a", "b"])
    y = pd.Series(y, X.index)
    model = rwp.SSLDRORegressor(0.05).fit(X, y)
    moves = rwp.worst_case_moves(X, y, model)
    assert moves.groupby("row")["mass"].sum().to_numpy() == pytest.approx(1 / 20, rel=1e-4)
    assert moves["label"].tolist() == y[moves["row"]].tolist()
    assert moves["to_pool"].tolist() == y[moves["destination"]].isna().tolist()
    assert moves["after"].to_numpy() == pytest.approx(model.predict(X.loc[moves["destination"]]))
    loss = moves["mass"] @ (moves["label"] - moves["after"]) ** 2
    assert loss == pytest.approx(model.solution_.value, rel=1e-4)
    steps = X.loc[moves["row"]].to_numpy() - X.loc[moves["destination"]].to_numpy()
    costs = np.sum((steps / X.std(ddof=0).to_numpy()) ** 2, axis=1)
    assert moves["mass"] @ costs == pytest.approx(0.05, rel=1e-4)
    assert moves["moved"].tolist() == (costs > 0).tolist()


@pytest.mark.parametrize(("n", "pool", "d", "ridge"), [(40, 60, 2, 0.0), (9, 2, 4, 3.0)])
def test_counts_and_rough_draws_match_the_order_statistics(n, pool, d, ridge):
    X, y, _ = random_problem(4, n=n, pool=pool, d=d)

    def draws():
        return bootstrap_draws(Request.of(build_problem(X, y), ridge, **DRAWS), thin=False)

    every = draws()
    exact = np.array([every.order_statistic(rank) for rank in range(1, 40)])
    assert np.isinf(exact).any() == (pool == 2)
    for level in 0.0, *(exact[[2, 19, 36]] * 1.001), 1e9, np.inf:
        assert draws().reaching(level).sum() == np.sum(exact >= level)
    assert np.sort(rwp.resample_profile(X, y, ridge=ridge, **DRAWS)) == pytest.approx(
        exact, rel=0.05
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_the_test_rejects_exactly_outside_the_region(loss):
    X, y, _ = random_problem(5, loss=loss, n=100, pool=100, d=2)
    region = rwp.confidence_region(X, y, loss=loss, **DRAWS)
    assert region.radius == pytest.approx(rwp.select_radius(X, y, loss=loss, **DRAWS).radius)
    pvalues = []
    for step in 1.0, 0.8, 0.5, 0.0, -5.0:
        result = rwp.profile_test(X, y, step * region.coef, loss=loss, **DRAWS)
        assert (result.pvalue > 0.05) == region.contains(step * region.coef)
        pvalues.append(result.pvalue)
    assert (pvalues[0], pvalues[-1]) == (1.0, 1 / 40)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("intercept", [None, "free"])
def test_the_range_of_one_coefficient_ends_where_the_full_lp_reaches_the_radius(loss, intercept):
    X, y, _ = random_problem(6, loss=loss, n=60, pool=40, d=1)
    region = rwp.confidence_region(X, y, loss=loss, fit_intercept=bool(intercept), **DRAWS)
    dense = Dense(X, y, loss)
    for end in region.lower, region.upper:
        assert dense.profile(end, intercept) <= region.radius * (1 + 1e-5)
        assert dense.profile(end + 0.02 * (end - region.coef), intercept) > region.radius


@pytest.mark.parametrize("loss", LOSSES)
def test_the_outline_is_in_the_region_and_nothing_lies_beyond_the_ranges(loss):
    X, y, _ = random_problem(7, loss=loss, n=80, pool=80, d=2)
    X[:, 1] = 100 * (X[:, 0] + X[:, 1])
    X[:, 0] *= 80
    # The signal is weak, and at a high level the logistic region has no bound.
    region = rwp.confidence_region(X, y, loss=loss, confidence_level=0.6, **DRAWS)
    outline = region.outline(0, 1, n_directions=8)
    for point in outline:
        value = rwp.wasserstein_profile(X, y, point, intercept="free", loss=loss).value
        assert 0.95 * region.radius < value <= region.radius * (1 + 1e-5)
    assert outline[[0, 2], [0, 1]] == pytest.approx(region.upper, rel=1e-2)
    beyond = region.upper[0] + 0.02 * (region.upper[0] - region.coef[0])
    others = np.linspace(region.lower[1], region.upper[1], 15)
    assert not any(region.contains([beyond, other]) for other in others)


def test_collinear_features_have_no_range_and_the_others_keep_theirs():
    X, y, _ = random_problem(8, n=60, pool=60, d=2)
    X = np.column_stack([1e4 * X[:, 0], X[:, 1] > 0, X[:, 1] <= 0])
    region = rwp.confidence_region(X, y, **DRAWS)
    assert np.isfinite([region.lower, region.upper]).tolist() == [[True, False, False]] * 2
    assert "collinear" in region.summary()
    with pytest.raises(ValueError, match="unbounded"):
        region.outline(0, 1)


def test_classes_that_a_cheap_plan_separates_give_an_infinite_end():
    x = np.linspace(-2, 2, 41)
    y = (x > 0).astype(float)
    y[[19, 22]] = 1, 0
    X, y = np.r_[x, x + 0.05][:, None], np.r_[y, np.full(41, np.nan)]
    region = rwp.confidence_region(X, y, loss="logistic", **DRAWS)
    assert region.contains(20 * region.coef)
    assert 0 < region.lower[0] < region.upper[0] == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: rwp.profile_test(X, y, [1.0]), "one coefficient per"),
        (lambda X, y: rwp.profile_test(X, y, [1, 1], n_resamples=10**9), "at most"),
        (lambda X, y: rwp.confidence_region(X, y, n_resamples=5), "too few"),
        (lambda X, y: rwp.confidence_region(X, y, **DRAWS).outline(0, 2), "positions"),
        (lambda X, y: rwp.worst_case_loss(X, y, [1, 1], -1), "radius"),
        (lambda X, y: rwp.worst_case_loss(X, y, [1, 1], 1, intercept="free"), "intercept"),
        (lambda X, y: rwp.worst_case_curve(X, y, [1, 1], [0, np.nan]), "radius"),
        (lambda X, y: rwp.worst_case_moves(X[1:], y[1:], rwp.solve(X, y, 0.1)), "were fitted"),
        (lambda X, y: rwp.worst_case_moves(X, y, rwp.SSLDRORegressor()), "fitted estimator"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(*random_problem(9, n=30, d=2)[:2])
