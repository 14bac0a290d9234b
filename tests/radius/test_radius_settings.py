"""What a radius belongs to: a ridge, units, and labels drawn at random."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.base import clone
from sklearn.linear_model import Ridge

import rwp
from rwp.data.sample import as_sample
from rwp.radius.sampling_bias import differs_from_pool
from tests.free_reference import profile_problem
from tests.problems import random_problem
from tests.reference import Dense, solve_accurately

DRAWS = {"n_resamples": 39, "rng": 0}


@pytest.mark.parametrize("kind", ["plain", "discrete", "heavy", "no pool"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("intercept", [None, "free", 0.2])
@pytest.mark.parametrize("ridge", [0.1, 30.0])
def test_the_profile_with_a_ridge_equals_the_full_lp(kind, loss, intercept, ridge):
    X, y, coef = random_problem(0, kind, loss)
    found = rwp.wasserstein_profile(X, y, coef, loss=loss, intercept=intercept, ridge=ridge)
    expected = Dense(X, y, loss).profile(coef, intercept, ridge=ridge)
    assert found.value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("intercept", [None, "free", 0.2])
@pytest.mark.parametrize("ridge", [0.03, 0.2])
def test_the_free_profile_with_a_ridge_equals_its_semidefinite_dual(intercept, ridge):
    X, y, coef = random_problem(1, "no pool", n=10, d=3)
    found = rwp.wasserstein_profile(X, y, coef, intercept=intercept, ridge=ridge, support="free")
    dual = profile_problem(X, y, coef, intercept, ridge)
    assert found.value == pytest.approx(solve_accurately(dual), rel=1e-5)
    assert dual.status == cp.OPTIMAL


def test_the_free_profile_turns_infinite_where_the_ridge_outweighs_the_labels():
    X, y, coef = random_problem(1, "no pool", n=10, d=3)
    # The mean of f·(y − f) must reach ridge·‖coef‖²/2, and is at most that of y²/4.
    edge = np.mean(y**2) / 2 / (coef @ coef)
    below, above = (
        rwp.wasserstein_profile(X, y, coef, ridge=k * edge, support="free") for k in (0.99, 1.01)
    )
    assert (below.status, above.status) == ("optimal", "infeasible")


@pytest.mark.parametrize("support", ["pool", "free"])
def test_a_ridge_that_no_move_can_balance_makes_the_profile_infinite(support):
    X, y, coef = random_problem(2, "constant", d=2)
    coef[-1] = 1.0 if support == "pool" else 100.0
    found = rwp.wasserstein_profile(X, y, coef, intercept="free", ridge=0.1, support=support)
    assert (found.value, found.status) == (np.inf, "infeasible")


@pytest.mark.parametrize("loss", ["squared", "huber", "logistic"])
@pytest.mark.parametrize("kind", ["plain", "collinear"])
def test_the_robust_fit_with_a_ridge_has_a_profile_within_its_radius(loss, kind):
    X, y, _ = random_problem(3, kind, loss, n=40, d=3)
    options = {"loss": loss, "ridge": 0.5}
    for radius in (0.0, 0.05):
        fit = rwp.solve(X, y, radius, **options)
        profile = rwp.wasserstein_profile(X, y, fit.coef, intercept=fit.intercept, **options)
        assert profile.value <= radius + 1e-4


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_with_a_ridge_the_range_ends_where_the_full_lp_reaches_the_radius(loss):
    X, y, _ = random_problem(4, loss=loss, n=60, pool=40, d=1)
    region = rwp.confidence_region(X, y, loss=loss, ridge=0.3, **DRAWS)
    ends = [Dense(X, y, loss).profile(e, "free", ridge=0.3) for e in (region.lower, region.upper)]
    assert ends == pytest.approx([region.radius] * 2, rel=0.02)


@pytest.mark.parametrize("ridge", [0.5, "auto"])
def test_the_estimator_sizes_delta_star_for_its_ridge(ridge):
    X, y, _ = random_problem(5, n=80, pool=100, d=2)
    options = {"standardize": False, "n_resamples": 39, "random_state": 0}
    model = rwp.SSLDRORegressor("rwp", ridge=ridge, **options).fit(X, y)
    assert model.radius_ == rwp.select_radius(X, y, ridge=model.ridge_, **DRAWS).radius
    assert model.radius_ != rwp.select_radius(X, y, **DRAWS).radius
    assert model.coef_ == pytest.approx(rwp.solve(X, y, model.radius_, ridge=model.ridge_).coef)


def wide_units():
    X, y, _ = random_problem(6, n=100, pool=200, d=2)
    return X * [6, 90] + 1000, y


def test_an_estimator_takes_a_result_in_that_results_units():
    X, y = wide_units()
    result = rwp.select_radius(X, y, cost="cityblock", ridge=0.01, **DRAWS)
    model = clone(rwp.SSLDRORegressor(result)).fit(X, y)
    fit = rwp.solve(X, y, result.radius, cost="cityblock", ridge=0.01)
    assert fit.coef.any()
    assert model.predict(X) == pytest.approx(X @ fit.coef + fit.intercept, abs=1e-4)
    assert "the features as given" in model.summary()
    assert "standardised over all rows" not in model.summary()


def test_a_result_on_standardised_features_serves_the_raw_ones():
    X, y = wide_units()
    first = rwp.SSLDRORegressor("rwp", n_resamples=39, random_state=0).fit(X, y)
    second = rwp.SSLDRORegressor(first.selection_, standardize=False).fit(X, y)
    assert second.coef_ == pytest.approx(first.coef_, rel=1e-4)
    assert first.selection_.units == "mean sqeuclidean cost, on standardised features"


@pytest.mark.parametrize(
    "setting",
    [
        {"cost": "euclidean"},
        {"ridge": 1.0},
        {"loss": "huber"},
        {"support": "free"},
        {"fit_intercept": False},
    ],
)
def test_a_result_is_refused_for_another_problem(setting):
    X, y = wide_units()
    with pytest.raises(ValueError, match=f"chosen for {next(iter(setting))}="):
        rwp.SSLDRORegressor(rwp.select_radius(X, y, **DRAWS), **setting).fit(X, y)


def test_scales_are_noted_where_they_matter():
    X, y = wide_units()

    def notes(X, **options):
        return " ".join(rwp.select_radius(X, y, **options, **DRAWS).notes)

    assert "consider standardising" in notes(X)
    assert "whole result" in notes(X / [1, 15])
    assert "consider standardising" not in notes(X / [1, 15])
    assert "scales" not in notes(X / [6, 90]) + notes(X, cost="sqmahalanobis")


@pytest.mark.parametrize("order", [lambda x: x, np.abs], ids=["location", "spread"])
def test_biased_labels_are_noted_everywhere(order):
    rng = np.random.default_rng(7)
    X, y = rwp.GaussianLinearModel([1.0, 0.0, 1.0]).draw(400, rng)
    y[np.argsort(order(X[:, 1]) + 0.5 * rng.normal(size=400))[80:]] = np.nan
    for result in (
        rwp.select_radius(X, y, **DRAWS),
        rwp.select_radius(X, y, support="free", **DRAWS),
        rwp.profile_test(X, y, [1, 0, 1], **DRAWS),
        rwp.confidence_region(X, y, **DRAWS),
    ):
        assert sum("random sample" in note for note in result.notes) == 1


def test_random_labels_are_noted_once_in_a_hundred():
    rng, count, noted = np.random.default_rng(8), 1500, 0
    y = np.where(np.arange(120) < 30, 1.0, np.nan)
    for _ in range(count):
        X = np.column_stack([rng.standard_cauchy(120), rng.random(120) < 0.03, np.ones(120)])
        noted += differs_from_pool(as_sample(X, y, classification=False))
    assert noted / count == pytest.approx(0.01, abs=3 * np.sqrt(0.01 * 0.99 / count))


def test_a_table_has_its_own_fit_as_the_truth():
    X, y = rwp.LogisticModel([1.0, -1.0]).draw(300, np.random.default_rng(9))
    model = rwp.EmpiricalModel(X + 5, np.where(y, "yes", "no"), loss="logistic")
    expected = sm.Logit(y, sm.add_constant(X + 5)).fit(disp=0).params
    assert [model.intercept, *model.coef] == pytest.approx(expected)
    drawn, labels = model.draw(50, np.random.default_rng(0))
    table = set(map(tuple, np.column_stack([X + 5, y])))
    assert set(map(tuple, np.column_stack([drawn, labels]))) <= table
    penalised = Ridge(alpha=0.4 * 300 / 2).fit(X, y).coef_
    assert rwp.EmpiricalModel(X, y, ridge=0.4).coef == pytest.approx(penalised)


def test_a_table_without_a_truth_is_refused():
    X = np.arange(6.0)[:, None]
    with pytest.raises(ValueError, match="y lacks 1"):
        rwp.EmpiricalModel(X, [1, 2, 3, 4, 5, None])
    with pytest.raises(rwp.NoFiniteOptimumError, match="ridge"):
        rwp.EmpiricalModel(X, X[:, 0] > 2, loss="logistic")
    model = rwp.EmpiricalModel(X, X[:, 0] > 2, loss="logistic", ridge=0.1)
    with pytest.raises(ValueError, match=r"ridge=0\.1 only"):
        rwp.select_radius(X, X[:, 0] > 2, loss="logistic", method="monte_carlo", model=model)


def test_a_results_scales_are_matched_by_name():
    X, y = wide_units()
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = rwp.SSLDRORegressor(rwp.select_radius(frame, y, cost="cityblock", **DRAWS))
    assert clone(model).fit(frame[["b", "a"]], y).coef_ == pytest.approx(
        model.fit(frame, y).coef_[::-1], rel=1e-3
    )
    with pytest.raises(ValueError, match="same features"):
        model.fit(frame.rename(columns={"b": "c"}), y)


def test_a_feature_of_one_labeled_row_does_not_stop_the_fit_at_delta_star():
    X, y = rwp.LogisticModel([2.0]).sample(60, 200, 0)
    X = np.column_stack([X, np.arange(200) == 0])
    options = {"n_resamples": 19, "confidence_level": 0.5, "random_state": 0}
    with pytest.raises(rwp.NoFiniteOptimumError):
        rwp.SSLDROClassifier("rwp", ridge=0.0, **options).fit(X, y)
    model = rwp.SSLDROClassifier("rwp", **options).fit(X, y)
    assert model.ridge_ > 0
    assert "slight ridge" in " ".join(model.tuning_.notes)


def test_one_wild_label_leaves_hubers_profile_and_radius_alone():
    X, y, coef = random_problem(10, n=40, pool=100, d=2)
    first, found = np.flatnonzero(~np.isnan(y))[0], []
    for y[first] in 1e3, 1e9:
        profile = rwp.wasserstein_profile(X, y, coef, intercept="free", loss="huber")
        found.append([profile.value, rwp.select_radius(X, y, loss="huber", **DRAWS).radius])
    assert found[0][0] > 0
    assert found[1] == pytest.approx(found[0], rel=1e-3)


def test_a_range_reaches_the_boundary_where_hubers_loss_is_straight():
    X, y, _ = random_problem(11, n=40, pool=100, d=2)
    region = rwp.confidence_region(X, 1000 * y, loss="huber", **DRAWS)
    squared = rwp.confidence_region(X, 1000 * y, **DRAWS)
    assert (region.upper - region.lower > 0.5 * (squared.upper - squared.lower)).all()
