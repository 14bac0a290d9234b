"""The extension points: a subclass of Cost, and costs measured on other coordinates."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import cross_val_score

import rwp
from tests.problems import random_problem
from tests.reference import Dense


class Stretched(rwp.Cost):
    def embed(self, X):
        return X * [3.0, 1.0]


class StretchedPairs(rwp.Cost):
    def pairwise(self, A, B):
        return cdist(A * [3.0, 1.0], B * [3.0, 1.0], "sqeuclidean")


@pytest.mark.parametrize("cost", [Stretched(), StretchedPairs()])
def test_a_subclass_of_cost_gives_the_full_lps_profile(cost):
    X, y, coef = random_problem(0, d=2)
    dense = Dense(X, y)
    dense.costs = StretchedPairs().pairwise(X[dense.labeled], X)
    assert rwp.wasserstein_profile(X, y, coef, cost=cost).value == pytest.approx(
        dense.profile(coef)
    )


def test_a_cost_that_defines_nothing_or_nonsense_is_refused():
    X, y, _ = random_problem(0, d=2)
    with pytest.raises(ValueError, match="must define embed"):
        rwp.solve(X, y, 0.1, cost=type("Empty", (rwp.Cost,), {})())
    with pytest.raises(ValueError, match="for each of the"):
        rwp.solve(X, y, 0.1, cost=type("Short", (rwp.Cost,), {"embed": lambda _, X: X[1:]})())


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_coordinates_give_the_full_programs_answers(loss):
    raw, y, _ = random_problem(1, loss=loss, d=1)
    X, coef = np.hstack([raw, raw**2, np.sin(raw)]), np.array([0.3, 0.0, 0.2])
    dense, options = Dense(X, y, loss), {"loss": loss, "coordinates": raw}
    dense.costs = cdist(raw[dense.labeled], raw, "sqeuclidean")
    assert rwp.wasserstein_profile(X, y, coef, **options).value == pytest.approx(
        dense.profile(coef)
    )
    fit = rwp.solve(X, y, 0.05, **options)
    assert fit.value == pytest.approx(dense.fit_value(0.05), rel=1e-6)
    worst = rwp.worst_case_loss(X, y, fit.coef, 0.05, intercept=fit.intercept, **options)
    assert worst.value == pytest.approx(fit.value, rel=1e-6)


@pytest.mark.parametrize("radius", [0.05, "auto", "cv", "rwp"])
def test_coordinates_follow_screening_and_folds(radius):
    X, y, _ = random_problem(2, n=30, pool=60, d=2)
    X[np.flatnonzero(np.isnan(y))[0], 0] = -999
    options = {"standardize": False, "n_resamples": 19, "confidence_level": 0.2, "random_state": 0}
    with pytest.warns(UserWarning, match="-999"):
        found = rwp.SSLDRORegressor(radius, **options).fit(X, y, coordinates=X * [3.0, 1.0])
    with pytest.warns(UserWarning, match="-999"):
        expected = rwp.SSLDRORegressor(radius, cost=Stretched(), **options).fit(X, y)
    assert found.coef_ == pytest.approx(expected.coef_, abs=1e-6)


def test_scikit_learn_slices_coordinates_with_the_rows():
    X, y, _ = random_problem(3, n=30, pool=60, d=2)
    model, folds = rwp.SSLDRORegressor(0.05, standardize=False), rwp.LabeledKFold(3)
    found = cross_val_score(model, X, y, cv=folds, params={"coordinates": X * [3.0, 1.0]})
    assert found == pytest.approx(
        cross_val_score(model.set_params(cost=Stretched()), X, y, cv=folds)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"support": "free"}, "other coordinates"), ({"method": "finite_law"}, "with coordinates")],
)
def test_coordinates_are_refused_where_they_have_no_meaning(options, message):
    X, y, _ = random_problem(4, d=2)
    with pytest.raises(ValueError, match=message):
        rwp.select_radius(X, y, coordinates=X, **options)
    with pytest.raises(ValueError, match="coordinates has"):
        rwp.solve(X, y, 0.1, coordinates=X[1:])


def moons_errors(seed):
    """Return the pool's error rate without and with moves along the graph of the raw rows."""
    raw, truth = make_moons(300, noise=0.08, random_state=seed)
    X = Nystroem(gamma=3, n_components=30, random_state=seed).fit_transform(raw)
    y = np.full(300, np.nan)
    for label in (0, 1):
        y[np.flatnonzero(truth == label)[:5]] = label
    options = {"loss": "logistic", "cost": rwp.GraphCost(5, 1), "coordinates": raw, "ridge": 1e-4}
    fits = [rwp.solve(X, y, radius, **options) for radius in (0.0, 0.1)]
    return [np.mean((X @ fit.coef + fit.intercept > 0) != truth) for fit in fits]


def test_the_graph_of_the_raw_rows_helps_kernel_features_on_two_moons():
    # The gain is about 0.8 of its deviation, so 40 seeds expect five standard errors.
    gains = -np.diff([moons_errors(seed) for seed in range(40)]).ravel()
    assert gains.mean() > 3 * gains.std(ddof=1) / np.sqrt(len(gains))


def test_tied_coordinates_and_missing_ones_are_refused():
    X, y, _ = random_problem(5, d=2)
    with pytest.raises(ValueError, match="same coordinates but other features"):
        rwp.solve(X, y, 0.1, coordinates=X.round())
    assert rwp.solve(X.round(), y, 0.1, coordinates=X.round()).status == "optimal"
    with pytest.raises(ValueError, match="fitted with"):
        rwp.plot_fit(rwp.SSLDRORegressor(0.1).fit(X, y, 30 * X), X, y)


def test_a_built_in_cost_cannot_be_overridden_unnoticed():
    X, y, _ = random_problem(6, d=2)
    with pytest.raises(ValueError, match=r"Subclass rwp\.Cost"):
        rwp.solve(X, y, 0.1, cost=type("Long", (rwp.NormCost,), {"embed": Stretched.embed})())


class Power(rwp.Cost):
    def __init__(self, exponent):
        self.exponent = exponent

    def embed(self, X):
        return X**self.exponent


def test_a_selected_radius_keeps_its_costs_origin_and_settings():
    X, y = rwp.GaussianLinearModel([1.0, -1.0], 0.3).sample(30, 120, 7)
    chosen = rwp.select_radius(X + 6, y, cost=Power(3), n_resamples=19, rng=0)
    expected = rwp.solve(X + 6, y, chosen.radius, cost=Power(3)).coef
    model = clone(rwp.SSLDRORegressor(chosen, cost=Power(3))).fit(X + 6, y)
    assert expected.any()
    assert model.coef_ == pytest.approx(expected, rel=1e-4)
    with pytest.raises(ValueError, match="chosen for cost"):
        model.set_params(cost=Power(2)).fit(X + 6, y)
