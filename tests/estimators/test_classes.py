"""Three or more classes, each against the rest."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale

import rwp

NAMES = np.array(["ash", "elm", "oak"], dtype=object)


@pytest.fixture
def trees():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 2))
    y = NAMES[(X @ [[2, -1, -1], [0, 2, -2]] + rng.gumbel(size=(90, 3))).argmax(axis=1)]
    y[45:] = None
    return X * [1.0, 30.0] + 5, y


def is_class(y, name):
    return [None if label is None else label == name for label in y]


def test_radius_zero_is_scikit_learns_one_against_the_rest(trees):
    X, y = trees
    model = rwp.SSLDROClassifier(0, ridge=1 / 45, standardize=False).fit(X, y)
    peer = OneVsRestClassifier(LogisticRegression(solver="newton-cholesky", tol=1e-12))
    peer.fit(X[:45], y[:45])
    assert model.coef_.shape == (3, 2)
    parts = np.array([part.decision_function(X) for part in model.estimators_]).T
    np.testing.assert_allclose(parts, peer.decision_function(X), atol=1e-6)
    shares = (y[:45, None] == NAMES).mean(axis=0)
    assert np.ptp(model.decision_function(X) - (1 - shares) * parts, axis=0).max() < 1e-9
    np.testing.assert_allclose(model.predict_proba(X[:45]).mean(axis=0), shares, atol=1e-7)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_the_default_keeps_up_with_a_multinomial_model_on_clear_classes(load):
    X, y = load(return_X_y=True)
    X, losses = scale(X), []
    for seed in range(6):
        order = np.random.default_rng(seed).permutation(len(y))
        train, pool, test = order[:40], order[40:100], order[100:]
        ours = rwp.SSLDROClassifier().fit(*rwp.add_unlabeled(X[train], y[train], X[pool]))
        peer = LogisticRegression().fit(X[train], y[train], sample_weight=np.full(40, 3.0))
        losses.append([log_loss(y[test], each.predict_proba(X[test])) for each in (ours, peer)])
    excess = np.subtract(*np.transpose(losses))
    assert excess.mean() < 2 * excess.std(ddof=1) / np.sqrt(len(excess))


@pytest.mark.parametrize("radius", ["auto", "cv", "rwp", 0.05])
def test_parts_are_certified_and_their_settings_give_the_same_model(trees, radius):
    X, y = trees
    model = rwp.SSLDROClassifier(radius, n_resamples=19, random_state=0).fit(X, y)
    assert [fit.status for fit in model.solution_] == ["optimal"] * 3
    settings = {"radius": model.radius_, "ridge": model.ridge_, "cost": model.cost_}
    scores = model.decision_function(X)
    again = rwp.SSLDROClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(again.decision_function(X), scores, atol=2e-3)
    for k, part in enumerate(model.estimators_):
        alone = rwp.SSLDROClassifier(part.radius_, ridge=part.ridge_, cost=part.cost_)
        alone.fit(X, is_class(y, NAMES[k]))
        np.testing.assert_allclose(alone.predict_proba(X), part.predict_proba(X), atol=1e-3)


def test_each_class_may_bring_its_own_delta_star(trees):
    X, y = trees
    labels = [is_class(y, name) for name in NAMES]
    chosen = [rwp.select_radius(X, t, loss="logistic", n_resamples=19, rng=0) for t in labels]
    model = rwp.SSLDROClassifier(chosen, ridge=0).fit(X, y)
    fit = rwp.solve(X, labels[2], chosen[2].radius, loss="logistic")
    np.testing.assert_allclose(model.estimators_[2].coef_[0], fit.coef, atol=1e-4)
    with pytest.raises(ValueError, match="a result for each class"):
        rwp.SSLDROClassifier(chosen[0]).fit(X, y)


def test_probabilities_hold_where_every_class_is_unlikely(trees):
    model = rwp.SSLDROClassifier(0.05).fit(*trees)
    model.intercept_ = model.intercept_ - 1e4
    odds = np.exp(model.decision_function(trees[0]) + 1e4)
    np.testing.assert_allclose(model.predict_proba(trees[0]), odds / odds.sum(1, keepdims=True))


def test_a_saved_model_predicts_the_same_on_a_frame(trees, tmp_path):
    frame = pd.DataFrame(trees[0], columns=["a", "b"]).assign(soil=["clay", "sand", "peat"] * 30)
    frame.loc[::7, "a"] = np.nan
    model = rwp.SSLDROClassifier(0.05).fit(frame, trees[1])
    rwp.save_model(model, tmp_path / "model.json")
    saved = rwp.load_model(tmp_path / "model.json")
    scores = rwp.encode_features(frame, trees[1]).to_numpy() @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(saved.decision_function(frame), scores)
    np.testing.assert_allclose(saved.predict_proba(frame), model.predict_proba(frame))
    assert list(saved.predict(frame)) == list(model.predict(frame))


def test_the_pool_is_screened_once_and_two_classes_leave_no_parts(trees):
    X, y = trees
    X[80, 0] = -9999
    with pytest.warns(UserWarning, match="row 80") as caught:
        model = rwp.SSLDROClassifier(0.05).fit(X, y)
    assert len(caught) == 1
    assert all(fit.plan.shape == (45, 90) for fit in model.solution_)
    with pytest.raises(ValueError, match=r"estimators_\[k\]"):
        rwp.plot_fit(model, X, y)
    model.fit(X[:80], is_class(y[:80], "oak"))
    assert not hasattr(model, "estimators_")
    assert model.coef_.shape == (1, 2)


def test_a_class_with_one_row_is_fitted_or_named(trees):
    X, y = trees
    y[0] = "yew"
    assert np.isfinite(rwp.SSLDROClassifier().fit(X, y).predict_proba(X)).all()
    with pytest.raises(ValueError, match=r"Class 'yew', in 1 of the labeled rows.*2 of each class"):
        rwp.SSLDROClassifier([0.1, 0.1, 0.1, "cv"]).fit(X, y)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ([0, 1, -1], {}, "mark unlabeled rows with NaN"),
        ([0, 1, 2, -1], {}, "mark unlabeled rows with NaN"),
        ([0.5, 1, 2], {}, "continuous"),
        (["a", "b", -1], {}, "mixes text and numbers"),
        (["a", "b", ""], {}, "blank text"),
        ([0, 1, 2], {"radius": [0.1, 0.2]}, "2 entries but y has 3 classes"),
        ([0, 1], {"ridge": [0.1, 0.2]}, "ridge must be one value"),
        ([0, 1, 2], {"class_weight": {"0": 2}}, "not among the classes"),
        ([0, 1, 2], {"class_weight": {0: -1}}, "not negative"),
        ([0, 1], {"class_weight": {0: 0, 1: 0}}, "zero for every class"),
    ],
)
def test_doubtful_classes_are_refused(labels, settings, message):
    y = labels * (12 // len(labels))
    with pytest.raises(ValueError, match=message):
        rwp.SSLDROClassifier(**settings).fit(np.arange(12.0)[:, None], y)


def test_one_fit_is_not_mixed_up_with_all_classes(trees):
    X, y = trees
    model = rwp.SSLDROClassifier(0.05, ridge=0.1).fit(X, y)
    with pytest.raises(ValueError, match="y has 3 classes, but this fit has two"):
        rwp.plot_fit(model.estimators_[0], X, y)
    with pytest.raises(ValueError, match="a plan for each of 3 classes"):
        rwp.worst_case_moves(X, y, model)
