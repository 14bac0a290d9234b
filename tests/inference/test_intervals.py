"""Tests and intervals for some coefficients, with the others refitted."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize
from scipy.special import expit

import rwp
from rwp.inference.partial import CoefficientProfile, PartialProfile
from rwp.radius.request import Request
from rwp.supports import pool_problem
from tests.inference.test_equations import full_lp
from tests.reference import Dense


def data(loss="squared", n=40, n_rows=100, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3)) @ [[1, 0.5, 0], [0, 2, 0.5], [0, 0, 1]] + 1
    f = X @ [1, -0.5, 0]
    y = (
        9 + f + rng.normal(size=n_rows)
        if loss == "squared"
        else 1.0 * (f > rng.logistic(size=n_rows))
    )
    y[n:] = np.nan
    return X, y


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(
    ("coef", "ridge", "intercept"),
    [({1: -0.1}, 0, True), ({0: 0.4, 2: 0.1}, 0.1, True), ({0: 0.3}, 0.1, False)],
)
def test_the_statistic_is_the_full_lp_of_the_orthogonal_score(loss, coef, ridge, intercept):
    X, y = data(loss)
    given, tested = np.array([*coef.values()]), X[:, [*coef]]
    others = np.column_stack([np.delete(X, [*coef], axis=1), np.ones((100, int(intercept)))])
    penalty = ridge * np.diag(np.arange(others.shape[1]) < 3 - len(coef))

    def slope(f, labels=y[:40]):
        return 2 * (f - labels) if loss == "squared" else expit(f) - labels

    def gradient(u):
        return slope((tested @ given + others @ u)[:40]) @ others[:40] / 40 + penalty @ u

    refit = optimize.root(gradient, np.zeros(len(penalty)), tol=1e-12).x
    f = tested @ given + others @ refit
    weighted = others[:40].T * (2 if loss == "squared" else (expit(f) * expit(-f))[:40]) / 40
    regression = np.linalg.solve(weighted @ others[:40] + penalty, weighted @ tested[:40])
    h = slope(f, y[:40, None])[:, :, None] * (tested - others @ regression)
    h += ridge * given - refit @ penalty @ regression
    dense = Dense(X, y, loss)
    expected = full_lp(h, np.where(dense.allowed, dense.costs, 1e6))
    options = {"loss": loss, "ridge": ridge, "fit_intercept": intercept, "n_resamples": 19}
    assert rwp.profile_test(X, y, coef, **options, rng=0).statistic == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_bisection_agrees_with_solving_every_draw(loss):
    problem = pool_problem(*data(), loss=loss)
    profile = PartialProfile(Request.of(problem, 0.0, 39, 0), np.array([1]))
    draws = profile.estimate + 0.15 * np.random.default_rng(0).normal(size=(39, 1))
    values, alone = (
        np.sort([profile(draw) for draw in draws]),
        CoefficientProfile(profile, draws[:, 0]),
    )
    ends = alone.interval(0.8)
    assert [profile(np.array([end])) for end in ends] == pytest.approx([values[31]] * 2, rel=2e-3)
    assert ends[0] < profile.estimate < ends[1]
    for value in profile.estimate + np.array([[-0.1], [0.0], [0.2], [1e6]]):
        assert alone.count_reaching(value[0]) == (values >= profile(value)).sum()


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_the_test_rejects_just_outside_the_interval(loss):
    X, y = data(loss)
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    row = rwp.confidence_intervals(X, y, loss=loss, rng=1).loc["c"]

    def pvalue(value):
        return rwp.profile_test(X, y, {"c": value}, loss=loss, rng=1).pvalue

    assert pvalue(0) == row["pvalue"]
    for end, outward in (row["lower"], -1e-3), (row["upper"], 1e-3):
        assert pvalue(end + outward) <= 0.05 < pvalue(end - outward)


def test_nearly_collinear_features_get_intervals_as_wide_as_the_sandwichs():
    X, y = data(n=150, n_rows=450)
    X[:, 2] = X[:, 0] + 0.01 * X[:, 2]
    table = rwp.confidence_intervals(X, y, n_resamples=9999, rng=0)
    peer = sm.OLS(y[:150], sm.add_constant(X[:150])).fit(cov_type="HC3")
    np.testing.assert_allclose(table["coef"], peer.params[1:])
    # Student's law at 20 degrees of freedom adds 6%, and the draws err by 1%.
    np.testing.assert_allclose(table["upper"] - table["lower"], 3.92 * peer.bse[1:], rtol=0.1)


def test_a_classifiers_intervals_are_about_as_wide_as_the_sandwichs():
    ratios = []
    for seed in range(5):
        X, y = rwp.LogisticModel(np.full(10, 0.5)).sample(100, 200, rng=seed)
        table = rwp.confidence_intervals(X, y, loss="logistic", rng=seed)
        rows = ~np.isnan(y)
        peer = sm.Logit(y[rows], sm.add_constant(X[rows])).fit(disp=0, cov_type="HC0")
        ratios += [*(table["upper"] - table["lower"]) / (3.92 * peer.bse[1:])]
    assert 1 < np.median(ratios) < 1.15


def test_the_indicators_of_a_category_are_tested_together_and_not_alone():
    X, y = data()
    X = np.column_stack([X[:, :2], np.eye(3)[np.arange(100) % 3]])
    table = rwp.confidence_intervals(X, y, n_resamples=99, rng=0)
    assert np.isfinite(table.to_numpy()[:2]).all()
    assert table["pvalue"][2:].isna().all()
    assert "together" in table.attrs["notes"][-1]
    with pytest.raises(ValueError, match="take their place"):
        rwp.profile_test(X, y, {2: 0})
    options = {"coef": {2: 0, 3: 0, 4: 0}, "n_resamples": 99, "rng": 0}
    assert rwp.profile_test(X, y + 3 * X[:, 2], **options).pvalue == 0.01
    fewer = rwp.profile_test(X[:, :4], y, {2: 0, 3: 0}, n_resamples=19, rng=0)
    wider = {"coordinates": X[:, :4]}
    assert rwp.profile_test(X, y, **options, **wider).statistic == pytest.approx(
        fewer.statistic, 1e-4
    )


def test_separable_classes_lean_on_the_prior():
    X, y = data("logistic")
    y[:40] = X[:40, 0] > 1
    table = rwp.confidence_intervals(X, y, loss="logistic", n_resamples=99, rng=0)
    assert "prior" in table.attrs["notes"][0]
    assert ((table["lower"] < table["coef"]) & (table["coef"] < table["upper"])).all()
    options = {"loss": "logistic", "n_resamples": 99, "rng": 0}
    assert rwp.profile_test(X, y, {0: 0, 1: 0}, **options).pvalue <= 0.05
    assert rwp.profile_test(X, y, {1: 0, 2: 0}, **options).pvalue > 0.05


@pytest.mark.parametrize("coef", [{}, {"a": 0}, {3: 0}, {1: 0, "1": 0}])
def test_unknown_features_are_refused(coef):
    with pytest.raises(ValueError, match="keys of coef"):
        rwp.profile_test(*data(), coef)
