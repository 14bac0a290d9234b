"""Cross-validation: against scikit-learn's own, without leaks, and with honest errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor, RidgeClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rwp
from rwp.estimators import peers
from rwp.evaluation import candidates
from rwp.evaluation.uncertainty import Units
from simulations import cross_validation

QUICK = {"n_splits": 3, "n_repeats": 1, "delta_star": False, "rng": 0}


def rows(n=24, pool=30):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n + pool, 2))
    y = np.where(rng.permutation(n + pool) < n, 2 * X[:, 0] + rng.normal(size=n + pool), np.nan)
    return X, y, ~np.isnan(y)


@pytest.fixture
def quick_fits(monkeypatch):
    """Give the default a fixed radius and the peer two penalties, where neither is the subject."""
    for kind in rwp.SSLDRORegressor, rwp.SSLDROClassifier:
        fixed = lambda kind=kind, **options: kind(**{"radius": 0.0, "ridge": 0.1} | options)  # noqa: E731
        monkeypatch.setattr(candidates, kind.__name__, fixed)
    monkeypatch.setattr(peers, "_PENALTIES", np.array([1.0, 100.0]))
    monkeypatch.setattr(peers, "_FOLDS", 2)


def test_leaving_one_out_gives_scikit_learns_predictions_in_the_users_rows(quick_fits):
    X, y, labeled = rows(12)
    frame = pd.DataFrame(X, [f"r{i}" for i in range(len(X))][::-1], ["a", "b"])
    weights = np.where(labeled, 1.0 + np.arange(len(X)) % 3, np.nan)
    result = rwp.evaluate(
        frame,
        pd.Series(y, frame.index).sort_index(),
        {"plain": make_pipeline(LinearRegression())},
        sample_weight=weights,
        **QUICK | {"n_splits": 12},
    )
    assert result.predictions.index.equals(frame.index[labeled])
    y, given = y[labeled], {"sample_weight": weights[labeled]}
    for name, model in ("plain", LinearRegression()), ("intercept", DummyRegressor()):
        expected = cross_val_predict(model, X[labeled], y, cv=LeaveOneOut(), params=given)
        assert result.predictions[name].to_numpy() == pytest.approx(expected)
        error = metrics.mean_squared_error(y, expected, **given)
        assert result.table.loc[name, "loss"] == pytest.approx(error)
    assert result.compare("intercept", "default").equals(
        result.table.loc["intercept", result.compare("plain", "ridge").index].astype(float)
    )


def test_no_model_sees_a_held_out_label():
    X, y, labeled = rows()
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(kind=list("uvw") * 18)
    options = QUICK | {"delta_star": True, "n_resamples": 19}
    first = rwp.evaluate(frame, y, **options).predictions
    y[row := np.flatnonzero(labeled)[5]] += 3
    second = rwp.evaluate(frame, y, **options).predictions
    assert first.columns.tolist() == ["default", "delta_star", "ridge", "intercept"]
    assert first.loc[row].equals(second.loc[row])
    assert (first != second)[["default", "ridge", "intercept"]].sum().tolist() == [16] * 3


def test_folds_keep_the_pool_but_no_row_of_a_held_out_group(quick_fits, monkeypatch):
    X, y, labeled = rows(pool=400)
    groups, folds, run = np.arange(len(X)) % 40, [], candidates.Candidates.run
    # A counter is no feature, and a rare category is one only while it has three labels.
    frame = pd.DataFrame({"count": np.arange(len(X)), "a": X[:, 0], "kind": ["u", "v"] * 212})
    frame.loc[np.flatnonzero(labeled)[:3], "kind"] = "rare"
    frame.loc[np.flatnonzero(~labeled)[:2], "kind"] = ["odd", "other"]
    monkeypatch.setattr(candidates.Candidates, "run", lambda c, f: folds.append(f) or run(c, f))
    result = rwp.evaluate(frame, y, groups=groups, **QUICK)
    assert sorted(np.concatenate([f.test for f in folds])) == np.flatnonzero(labeled).tolist()
    for fold in folds:
        assert fold.train.tolist() == np.flatnonzero(~np.isin(groups, groups[fold.test])).tolist()
        has_rare = np.isin(np.flatnonzero(labeled)[:3], fold.train).all()
        assert fold.features.shape[1] == 4 + has_rare
    assert result.n_groups == len(set(groups[labeled]))


def test_copies_within_groups_do_not_shrink_the_errors():
    losses = np.random.default_rng(0).exponential(size=(2, 30))
    once = Units(np.arange(30), np.full(30, 1 / 30), 5, 0.95)
    copied = Units(np.arange(120) // 4, np.full(120, 1 / 120), 5, 0.95)
    assert copied.error(losses.repeat(4, axis=1)) == pytest.approx(once.error(losses))


def test_models_that_training_does_not_change_get_the_paired_t_test_however_many_repeats():
    gaps = np.random.default_rng(0).normal(0.3, size=25)
    units, expected = Units(np.arange(25), np.full(25, 0.04), 5, 0.9), stats.ttest_1samp(gaps, 0)
    for repeats in 2, 50:
        found, pvalue = units.difference(np.tile(gaps, (repeats, 1)))
        assert (*found[2:], pvalue) == pytest.approx(
            (*expected.confidence_interval(0.9), expected[1])
        )
    assert units.difference(gaps[None])[0].se == pytest.approx(2**0.5 * stats.sem(gaps))
    assert units.error(np.zeros((2, 25)), is_rate=True).upper > 0.1


def test_equally_good_models_are_seldom_told_apart(monkeypatch):
    monkeypatch.setattr(cross_validation, "_NEW_ROWS", 1)
    rng, total = np.random.default_rng(0), 300
    trials = pd.DataFrame(cross_validation.trial("40 features", rng) for _ in range(total))
    most = stats.binom.ppf(0.995, total, 0.05)
    assert trials["differ"].sum() <= most < trials["differ_plain"].sum()


@pytest.mark.parametrize("loss", ["logistic", "brier", "zero_one"])
def test_classes_are_stratified_and_a_lone_one_decides_nothing(loss, quick_fits):
    X, y, labeled = rows(25)
    names = np.full(len(y), None)
    names[np.flatnonzero(labeled)[y[labeled].argsort()]] = ["low"] * 18 + ["high"] * 6 + ["lone"]
    own = RidgeClassifier() if loss == "zero_one" else GaussianNB(var_smoothing=0.1)
    result = rwp.evaluate(X, names, {"own": own}, loss=loss, **QUICK)
    labels, classes = names[labeled], ["high", "lone", "low"]
    assert list(result.classes) == classes
    for name, line in result.table.iterrows():
        chances = result.predictions[[f"{name}:{each}" for each in classes]].to_numpy()
        wrong = np.mean(np.array(classes)[chances.argmax(axis=1)] != labels)
        expected = {
            "logistic": metrics.log_loss(labels, chances),
            "brier": np.square(chances - (labels[:, None] == classes)).sum(axis=1).mean(),
            "zero_one": wrong,
        }
        assert (line["loss"], line["error_rate"]) == pytest.approx((expected[loss], wrong))
        assert chances[labels == "lone", 1] == pytest.approx([1 / (16 + 3)])
    odds = result.predictions["intercept:low"] / result.predictions["intercept:high"]
    assert odds.to_numpy() == pytest.approx(3)
    assert "1 of 3 folds a class had no label to train on ('lone')" in result.notes[0]
    assert not result.table["failed_folds"].any()


def test_counts_are_scored_by_their_deviance(quick_fits):
    X, y, labeled = rows()
    counts = np.exp(y / 2).round()
    result = rwp.evaluate(X, counts, loss="poisson", **QUICK)
    for name, means in result.predictions.items():
        deviance = metrics.mean_poisson_deviance(counts[labeled], means)
        assert result.table.loc[name, "loss"] == pytest.approx(deviance / 2)


def test_the_poisson_peer_picks_what_a_grid_search_picks(monkeypatch):
    monkeypatch.setattr(peers, "_PENALTIES", np.array([0.01, 10.0, 1e4]))
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(40, 12))
    y = rng.poisson(np.exp(1 + Z.sum(axis=1) / 6)) * 1.0
    grid = {"alpha": peers._PENALTIES * y.mean() / 40}
    model = PoissonRegressor(solver="newton-cholesky")
    search = GridSearchCV(model, grid, scoring="neg_mean_poisson_deviance").fit(Z, y)
    found = peers.fit_tuned_ridge(Z, y, np.ones(40), 0, "poisson")
    assert search.best_index_ == 1
    assert found.coef_ == pytest.approx(search.best_estimator_.coef_, abs=1e-4)


class Fragile(RegressorMixin, BaseEstimator):
    def __init__(self, without=None):
        self.without = without

    def fit(self, X, y):
        if self.without not in y:
            raise RuntimeError("A row is missing.")
        return self

    def predict(self, X):
        return np.full(len(X), 7.0)


def test_a_model_that_fails_is_scored_as_the_intercept_or_not_at_all(quick_fits):
    X, y, labeled = rows()
    broken = make_pipeline(FunctionTransformer(), Fragile())
    result = rwp.evaluate(X, y, {"once": Fragile(y[labeled][0]), "$always": broken}, **QUICK)
    assert result.table["failed_folds"].tolist() == [0, 0, 0, 1, 3]
    stand_ins = result.predictions.query("once != 7")
    assert len(stand_ins) == 8
    assert stand_ins["once"].tolist() == stand_ins["intercept"].tolist()
    assert np.isnan(result.table.loc["$always", "loss"])
    assert "RuntimeError: A row is missing." in result.notes[0]
    assert "always" not in " ".join(result.conclusions)
    errors = rwp.plot_evaluation(result).axes[0]
    assert errors.lines[0].get_xdata().tolist() == result.table["loss"].dropna().tolist()
    assert errors.get_yticklabels()[-1].get_text() == r"\$always (failed)"


def test_the_conclusions_follow_the_paired_tests(quick_fits):
    X, y, _ = rows(60)
    result = rwp.evaluate(X, y, **QUICK)
    gain = 1 - result.table.loc["default", "loss"] / result.table.loc["intercept", "loss"]
    assert f"The default beats the intercept (by {gain:.0%})." in (result.conclusions)
    assert (
        result.conclusions[-1] == "The 60 labels are too few to tell the default from tuned ridge."
    )
    doubtful = replace(result, table=result.table.assign(pvalue=0.06))
    assert " ".join(doubtful.summary().split()).endswith("that the default predicts anything.")


def test_the_seed_settles_the_users_models_too_and_weight_0_removes_a_row(quick_fits):
    X, y, labeled = rows()
    models = [RandomForestRegressor(2), rwp.SSLDRORegressor(0.0, ridge=0.1)]
    kept = np.arange(len(y)) != labeled.argmax()
    first = rwp.evaluate(X, y, models, sample_weight=kept, **QUICK).predictions
    second = rwp.evaluate(X[kept], y[kept], models, **QUICK).predictions
    assert first.to_numpy() == pytest.approx(second.to_numpy())
    assert first["SSLDRORegressor"].to_numpy() == pytest.approx(first["default"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_splits": 25}, "as many labeled rows"),
        ({"groups": np.arange(54) % 2}, "as many groups"),
        ({"groups": [1, 2]}, "Give each row"),
        ({"loss": "poisson"}, "0 or more"),
        ({"loss": "logistic"}, "use regression"),
        ({"models": {"ridge": LinearRegression()}}, "other than"),
        ({"models": np.sin}, "rwp.audit"),
        ({"n_repeats": 0}, "n_repeats"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, message, monkeypatch):
    monkeypatch.delattr(candidates.Candidates, "run")
    with pytest.raises(ValueError, match=message):
        rwp.evaluate(*rows()[:2], **options)


def test_a_cost_that_has_seen_the_labels_gets_a_note():
    X, y = rows()[:2]
    fitted = rwp.SSLDRORegressor().fit(X, y)
    models = {"again": rwp.SSLDRORegressor(0.01, cost=fitted.cost_), "fitted": fitted}
    (note,) = rwp.evaluate(X, y, models, **QUICK).notes
    assert note.startswith("'again' has the cost_ of an earlier fit")
