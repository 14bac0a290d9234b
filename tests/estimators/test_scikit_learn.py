"""The estimators among scikit-learn's tools, with a pool."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import rwp
from tests.problems import random_problem

TASKS = [(rwp.SSLDRORegressor, "squared"), (rwp.SSLDROClassifier, "logistic")]
RULES = [
    {},
    {"radius": "cv", "tol": 1e-4},
    {"radius": "rwp", "tol": 1e-4, "n_resamples": 19},
    {"radius": 0.01, "ridge": 0.1, "tol": 1e-11},  # The checks of weights compare to 1e-7.
]


def applies(estimator, check):
    """Rules take weights as sampling weights, and not as counts. They never see X's format."""
    name = getattr(check, "func", check).__name__
    if "sample_weight_equivalence" in name:
        return not isinstance(estimator.radius, str)
    return "sparse" not in name or estimator.radius not in ("cv", "rwp")


CHECKS = [
    pytest.param(estimator, check, id=f"{estimator!r}-{getattr(check, 'func', check).__name__}")
    for kind, _ in TASKS
    for settings in RULES
    for estimator, check in estimator_checks_generator(kind(**settings))
    if applies(estimator, check)
]


@pytest.mark.filterwarnings("ignore::rwp.NullRadiusWarning")  # The checks' labels are few.
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("radius", [0.01, "cv"])
def test_separable_classes_get_a_slight_ridge_unless_one_is_given(radius):
    X, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    model = rwp.SSLDROClassifier(radius, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert "slight ridge" in model.tuning_.notes[-1]
    again = rwp.SSLDROClassifier(model.radius_, ridge=model.ridge_).fit(X, y)
    np.testing.assert_allclose(again.coef_, model.coef_, rtol=1e-3)
    with pytest.raises(rwp.NoFiniteOptimumError):
        rwp.SSLDROClassifier(radius, ridge=0).fit(X, y)


@pytest.mark.parametrize(("estimator", "loss"), TASKS)
def test_pipeline_clone_pickle_and_score(estimator, loss):
    X, y, _ = random_problem(0, loss=loss, n=40, pool=40, d=3)
    model, labeled = estimator().fit(X, y), ~np.isnan(y)
    pipeline = clone(make_pipeline(StandardScaler(), model)).fit(X, y)
    np.testing.assert_allclose(pipeline.predict(X), model.predict(X), atol=1e-5)
    restored = pickle.loads(pickle.dumps(model))
    assert restored.summary() == model.summary()
    assert restored.score(X, y) == model.score(X[labeled], y[labeled])


@pytest.mark.parametrize(("estimator", "loss"), TASKS)
def test_cv_is_a_grid_search_along_the_path(estimator, loss):
    X, y, _ = random_problem(1, loss=loss, n=40, pool=60, d=3)
    model = estimator("cv", standardize=False, random_state=5).fit(X, y)
    curve = model.tuning_.curve
    seed = int(np.random.default_rng(5).integers(2**31))
    search = GridSearchCV(
        estimator(standardize=False),
        {"radius": curve.path.radii},
        cv=rwp.LabeledKFold(shuffle=True, random_state=seed),
        scoring="neg_log_loss" if loss == "logistic" else "neg_mean_squared_error",
    ).fit(X, y)
    np.testing.assert_allclose(curve.loss, -search.cv_results_["mean_test_score"], rtol=1e-3)
    assert model.radius_ == search.best_params_["radius"]
    np.testing.assert_allclose(model.coef_, search.best_estimator_.coef_, atol=1e-3)


ENCODINGS = {
    "signs": lambda b: 2 * b - 1,
    "booleans": lambda b: b,
    "strings": lambda b: np.where(b, "yes", "no"),
    "categories": lambda b: pd.Series(pd.Categorical(np.where(b, "yes", "no"), ["yes", "no"])),
}


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_labels_round_trip(encode):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(90, 2))
    positive = X[:30, 0] + rng.normal(size=30) > 0
    plain = rwp.add_unlabeled(X[:30], positive.astype(int), X[30:])
    joined = rwp.add_unlabeled(X[:30], encode(positive), X[30:])
    expected = rwp.SSLDROClassifier().fit(*plain)
    for y in joined[1], [*encode(positive), *[None] * 60]:
        model = rwp.SSLDROClassifier().fit(X, y)
        np.testing.assert_allclose(model.coef_, expected.coef_)
        assert list(model.predict(X)) == list(encode(expected.predict(X) == 1))
    for scoring in None, "accuracy", "neg_log_loss":
        options = {"cv": rwp.LabeledKFold(3), "scoring": scoring, "error_score": "raise"}
        scores = [cross_val_score(expected, *data, **options) for data in (plain, joined)]
        np.testing.assert_allclose(*scores)


def test_huge_integer_labels_stay_distinct():
    y = rwp.add_unlabeled(np.eye(2), [2**60, 2**60 + 1], np.eye(2))[1]
    assert y.dropna().tolist() == [2**60, 2**60 + 1]


def test_minus_one_is_a_label():
    X = np.arange(6.0)[:, None]
    with pytest.raises(ValueError, match="mark unlabeled rows with NaN"):
        rwp.SSLDROClassifier().fit(X, [0, 0, 1, 1, -1, -1])
    model = rwp.SSLDRORegressor().fit(X, [-1, -1, -1, None, -1, None])
    np.testing.assert_allclose(model.predict(X), -1)


def test_frames_keep_their_names_and_far_rows_their_probabilities():
    X, y, _ = random_problem(3, loss="logistic", n=40, pool=40, d=2)
    frame, labeled = pd.DataFrame(X, columns=["a", "b"]), ~np.isnan(y)
    joined, y = rwp.add_unlabeled(frame[labeled], y[labeled], frame.loc[~labeled, ["b", "a"]])
    np.testing.assert_equal(joined.to_numpy(), np.vstack([X[labeled], X[~labeled]]))
    model = rwp.SSLDROClassifier().fit(joined, y)
    assert list(model.feature_names_in_) == ["a", "b"]
    np.testing.assert_array_equal(model.predict(frame[["b", "a"]]), model.predict(frame))
    np.testing.assert_allclose(model.predict_proba(1e6 * frame).sum(axis=1), 1)


def test_folds_keep_the_pool_and_stratify():
    y = np.array(["a"] * 10 + [None] * 7 + ["b"] * 5, dtype=object)
    folds = list(rwp.LabeledKFold().split(np.zeros((22, 1)), y))
    for train, test in folds:
        assert sorted(y[test]) == ["a", "a", "b"]
        assert sorted([*train, *test]) == list(range(22))
    assert len(np.unique([test for _, test in folds])) == 15


def test_folds_stratify_numbered_classes_even_after_stacking_has_seeded_them():
    y, folds = np.repeat([0, 1, 2, np.nan], [10, 5, 5, 3]), rwp.LabeledKFold()
    folds.random_state = np.random.RandomState(0)
    assert [sorted(y[test]) for _, test in folds.split(y, y)] == [[0, 0, 1, 2]] * 5


X3, FRAME = np.eye(3), pd.DataFrame(np.eye(2), columns=["a", "b"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rwp.LabeledKFold(1), "at least 2"),
        (lambda: rwp.LabeledKFold(random_state=0), "shuffle=True"),
        (lambda: list(rwp.LabeledKFold().split(X3, [1, 2, None])), "lower n_splits"),
        (lambda: rwp.add_unlabeled(X3, [1, 2], X3), "one label for each"),
        (lambda: rwp.add_unlabeled(X3, [1, 2, 3], np.eye(2)), "same columns"),
        (lambda: rwp.add_unlabeled(FRAME, [1, 2], FRAME.add_prefix("x")), "lacks the columns"),
        (lambda: rwp.SSLDRORegressor("best").fit(X3, [1, 2, 3]), "'auto', 'cv', 'rwp'"),
        (lambda: rwp.SSLDRORegressor(ridge=-1).fit(X3, [1, 2, 3]), "ridge must be"),
        (lambda: rwp.SSLDRORegressor(loss="hinge").fit(X3, [1, 2, 3]), "Use SSLDROClassifier"),
        (lambda: rwp.SSLDROClassifier("cv").fit(X3, [0, 0, 1]), "2 of each class"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_text_in_an_array_is_refused():
    with pytest.raises(ValueError, match=r"'a'.*Pass text in a DataFrame"):
        rwp.SSLDRORegressor().fit([[1.0, "a"], [2.0, "b"]], [1.0, 2.0])


@pytest.mark.parametrize("classes", [False, True])
def test_folds_keep_groups_apart(classes):
    rng = np.random.default_rng(0)
    groups, y = np.array(list("abcdefgh") * 10), rng.normal(size=80)
    y = np.where(np.arange(80) < 48, y > 0 if classes else y, np.nan)
    groups[-5:] = "z"
    folds = list(rwp.LabeledKFold(4, shuffle=True, random_state=0).split(y, y, groups))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(48))
    for train, test in folds:
        assert train.tolist() == np.flatnonzero(~np.isin(groups, groups[test])).tolist()
    with pytest.raises(ValueError, match="as many groups with labels, but there are 8"):
        list(rwp.LabeledKFold(9).split(y, y, groups))
