"""The paper's baselines, against independent solutions."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import entr, expit
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from rwp.estimators.baselines import (
    PENALTY_SHARES,
    EntropyL1Classifier,
    L1LogisticClassifier,
    SelfTrainingL1Classifier,
)

MODELS = [L1LogisticClassifier, EntropyL1Classifier, SelfTrainingL1Classifier]
N_LABELED = 40


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = (rng.random(200) < expit(X @ [2, -1.5, 0, 0, 0] + 0.5)).astype(float)
    y[N_LABELED:] = np.nan
    return X, y


def reference_l1(X, y, penalty):
    coef, intercept = cp.Variable(X.shape[1]), cp.Variable()
    losses = cp.logistic(-cp.multiply(2 * y - 1, X @ coef + intercept))
    cp.Problem(cp.Minimize(cp.mean(losses) + penalty * cp.norm1(coef))).solve()
    return np.append(coef.value, intercept.value)


def theta_of(model):
    return np.append(model.coef_, model.intercept_)


@pytest.mark.parametrize(
    "model", [L1LogisticClassifier(0.03), EntropyL1Classifier(0.03, entropy_weight=0)]
)
def test_without_the_pool_the_fit_is_the_l1_optimum(data, model):
    X, y = data
    expected = reference_l1(X[:N_LABELED], y[:N_LABELED], 0.03)

    def objective(theta):
        p = expit(X[:N_LABELED] @ theta[:-1] + theta[-1])
        return log_loss(y[:N_LABELED], p) + 0.03 * np.abs(theta[:-1]).sum()

    assert objective(theta_of(model.fit(X, y))) <= objective(expected) + 1e-7


def test_entropy_fit_is_a_local_minimum_of_its_objective(data):
    X, y = data

    def objective(theta):
        p = expit(X @ theta[:-1] + theta[-1])
        entropy = (entr(p) + entr(1 - p))[N_LABELED:].mean()
        loss = log_loss(y[:N_LABELED], p[:N_LABELED])
        return loss + 0.03 * np.abs(theta[:-1]).sum() + 0.5 * entropy

    theta = theta_of(EntropyL1Classifier(0.03, entropy_weight=0.5).fit(X, y))
    assert objective(theta) < objective(theta_of(L1LogisticClassifier(0.03).fit(X, y))) - 0.01
    for step in 0.05 * np.vstack([np.eye(6), -np.eye(6)]):
        assert objective(theta) < objective(theta + step)


def test_self_training_matches_a_plain_loop(data):
    X, y = data
    labels = y.copy()
    for _ in range(11):
        known = ~np.isnan(labels)
        theta = reference_l1(X[known], labels[known], 0.03)
        p = expit(X @ theta[:-1] + theta[-1])
        sure = ~known & (np.maximum(p, 1 - p) > 0.9)
        labels[sure] = p[sure] > 0.5
    assert known.sum() > 2 * N_LABELED
    model = SelfTrainingL1Classifier(0.03, threshold=0.9).fit(X, y)
    np.testing.assert_allclose(theta_of(model), theta, atol=0.02)


def test_the_chosen_penalty_has_the_least_held_out_loss(data):
    X, y = data
    own, labels = X[:N_LABELED], y[:N_LABELED]
    top = np.abs((labels - labels.mean()) @ own).max() / N_LABELED
    assert not L1LogisticClassifier(1.02 * top).fit(X, y).coef_.any()
    assert L1LogisticClassifier(0.98 * top).fit(X, y).coef_.any()

    def held_out(penalty):
        p = np.empty(N_LABELED)
        for _, test in StratifiedKFold(5).split(own, labels):
            hidden = y.copy()
            hidden[test] = np.nan
            p[test] = L1LogisticClassifier(penalty).fit(X, hidden).predict_proba(X[test])[:, 1]
        return log_loss(labels, p)

    best = min(top * PENALTY_SHARES, key=held_out)
    assert L1LogisticClassifier().fit(X, y).penalty_ == pytest.approx(best)


@pytest.mark.parametrize("make", MODELS)
def test_units_and_label_types_do_not_change_the_model(data, make):
    X, y = data
    model = make().fit(X, y)
    words = [None if np.isnan(value) else "ab"[int(value)] for value in y]
    rescaled = X * [1e4, 1, 1e-3, 1, 7] + 100
    other = clone(model).fit(rescaled, words)
    np.testing.assert_allclose(other.predict_proba(rescaled), model.predict_proba(X), atol=1e-3)
    assert other.score(rescaled, words) == np.mean(model.predict(X[:N_LABELED]) == y[:N_LABELED])


@pytest.mark.parametrize("make", MODELS)
def test_two_rows_of_a_class_and_no_pool_suffice(make):
    X, y = np.arange(8.0)[:, None], [0, 0, 1, 1, 1, 1, 1, 1]
    assert make().fit(X, y).predict([[-3.0], [6.0]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (L1LogisticClassifier(0), "penalty must be positive"),
        (L1LogisticClassifier(cv=1), "at least 2"),
        (EntropyL1Classifier(entropy_weight=-1), "entropy_weight"),
        (SelfTrainingL1Classifier(threshold=1.0), "threshold"),
    ],
)
def test_bad_options_are_refused(data, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*data)


def test_one_row_of_a_class_cannot_be_cross_validated():
    with pytest.raises(ValueError, match="single labeled row"):
        L1LogisticClassifier().fit([[0.0], [1.0], [2.0]], [0, 1, 1])
