"""The worst case of any model, against the full LP."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from scipy.special import expit, xlogy
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, PoissonRegressor, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rwp

N_LABELS = 18
BOOSTING = {"n_estimators": 6, "random_state": 0}


def table(classes=None):
    """Return rows, all their labels, and which are shown."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 3)) * [1, 2, 0.5]
    truth = np.sin(X[:, 0]) + X[:, 1] / 2 + rng.normal(size=50) / 2
    if classes is not None:
        truth = np.array(classes)[truth.argsort().argsort() * len(classes) // 50]
    return X, truth, rng.permutation(50) < N_LABELS


def hide(truth, shown):
    return pd.Series(truth).where(shown).to_numpy()


def by_lp(points, shown, losses, radius, labels=None, weights=None):
    costs, allowed = cdist(points[shown], points, "sqeuclidean"), np.ones(losses.shape, bool)
    if labels is not None:
        allowed[:, shown] = labels[:, None] == labels
    mass = np.ones(len(costs)) if weights is None else weights[shown]
    rows = np.nonzero(allowed)[0]
    answer = optimize.linprog(
        -losses[allowed],
        A_ub=[costs[allowed]],
        b_ub=[radius],
        A_eq=sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows))))),
        b_eq=mass / mass.sum(),
    )
    assert answer.status == 0
    return -answer.fun


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [None, ["no", "yes"], [7, 3, 10, 5]])
def test_the_worst_case_of_a_boosted_tree_is_the_full_lp(classes, weighted):
    X, truth, shown = table(classes)
    y, labels = hide(truth, shown), truth[shown]
    weights = np.random.default_rng(1).uniform(0.2, 3, 50) if weighted else None
    if classes is None:
        model = GradientBoostingRegressor(**BOOSTING).fit(X[~shown], truth[~shown])
        tables = {None: (labels[:, None] - model.predict(X)) ** 2}
    else:
        model = GradientBoostingClassifier(**BOOSTING).fit(X[~shown], truth[~shown])
        chances, is_own = model.predict_proba(X), labels[:, None] == model.classes_
        brier = np.square(chances - is_own[:, None]).sum(axis=2)
        tables = {
            None: -np.log(is_own @ chances.T),
            "brier": brier / 2 if len(classes) == 2 else brier,
            "zero_one": (labels[:, None] != model.predict(X)) * 1.0,
        }
    for loss, losses in tables.items():
        for radius in 0.0, 0.02, 0.7:
            found = rwp.worst_case_loss(X, y, model, radius, loss=loss, sample_weight=weights)
            expected = by_lp(X, shown, losses, radius, classes and labels, weights)
            plan = found.plan.toarray()
            assert found.status == "optimal"
            assert found.value == pytest.approx(expected, rel=1e-6)
            assert np.sum(plan * losses) == pytest.approx(expected, rel=1e-6)
            assert np.sum(plan * cdist(X[shown], X, "sqeuclidean")) <= radius * (1 + 1e-9)


def test_every_search_finds_the_worst_case_for_several_classes(finder):
    X, truth, shown = table(list("abc"))
    chances = np.random.default_rng(2).dirichlet(np.ones(3), 50)
    losses = -np.log(chances[:, np.unique(truth[shown], return_inverse=True)[1]]).T
    found = rwp.worst_case_loss(X, hide(truth, shown), radius=0.3, predictions=chances)
    assert found.value == pytest.approx(by_lp(X, shown, losses, 0.3, truth[shown]), rel=1e-6)


def test_a_pipeline_gets_the_raw_frame_and_distances_are_on_standardised_codes():
    X, truth, shown = table()
    frame = pd.DataFrame({"a": 1000 * X[:, 0], "b": X[:, 1]}, index=[f"r{i}" for i in range(50)])
    frame["kind"] = np.array(list("uvw"))[np.arange(50) % 3]
    frame.loc[["r3", "r8"], "b"] = np.nan
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), (SimpleImputer(), ["a", "b"]))
    model = make_pipeline(columns, GradientBoostingRegressor(**BOOSTING)).fit(frame, truth)
    y = pd.Series(truth, frame.index).where(shown)
    codes = rwp.encode_features(frame, y).to_numpy()
    losses = (truth[shown, None] - model.predict(frame)) ** 2
    for standardize, points in (None, codes / codes.std(axis=0)), (False, codes):
        found = rwp.worst_case_loss(frame, y[::-1], model, 0.5, standardize=standardize)
        assert found.standardized == (standardize is None)
        assert found.value == pytest.approx(by_lp(points, shown, losses, 0.5), rel=1e-6)

    found = rwp.worst_case_loss(frame, y, model, 0.5)
    moves = rwp.worst_case_moves(frame, y, model, 0.5).query("to_pool")
    assert moves["after"].to_numpy() == pytest.approx(model.predict(frame.loc[moves.destination]))
    moves["added_loss"] = moves.eval("mass * ((label - after) ** 2 - (label - before) ** 2)")
    expected = moves.groupby("destination")[["mass", "added_loss"]].sum()
    listed = found.pool_rows.set_index("row")[["mass", "added_loss"]]
    assert listed.sort_index().to_numpy() == pytest.approx(expected.to_numpy())
    assert len(listed) > 1
    assert listed["mass"].round(9).is_monotonic_decreasing


def test_every_way_to_give_a_model_faces_the_same_moves():
    X, truth, shown = table()
    y, model = hide(truth, shown), LinearRegression().fit(X, truth)
    for options in {}, {"standardize": True}, {"coordinates": X[:, :2], "cost": "cityblock"}:
        curve = rwp.worst_case_curve(
            X, y, model.coef_, [0.1], intercept=model.intercept_, **options
        )
        for given in {"coef": model}, {"coef": model.predict}, {"predictions": model.predict(X)}:
            same = rwp.worst_case_curve(X, y, radii=[0.1], **given, **options)
            assert same["loss"].to_numpy() == pytest.approx(curve["loss"], rel=1e-6)


@pytest.mark.parametrize("loss", ["squared", "absolute", "poisson", "logistic", "hinge"])
def test_an_estimator_and_its_file_have_the_worst_case_of_their_fit(loss, tmp_path):
    classes = ["no", "yes"] if loss in ("logistic", "hinge") else None
    X, truth, shown = table(classes)
    y = hide(truth if classes else np.exp(truth).round(), shown)
    kind = rwp.SSLDROClassifier if classes else rwp.SSLDRORegressor
    model = kind(0.1, loss=loss, ridge=0.01).fit(X, y)
    fit = model.solution_
    expected = pytest.approx(fit.value - 0.005 * fit.coef @ fit.coef, rel=1e-5)
    named = {"loss": loss} if loss == "hinge" else {}
    assert rwp.worst_case_loss(X, y, model, 0.1, standardize=True, **named).value == expected
    rwp.save_model(model, tmp_path / "model.json")
    named = {"loss": loss} if loss == "absolute" else named
    saved = rwp.load_model(tmp_path / "model.json")
    assert rwp.audit(X, y, saved, 0.1, **named).table.loc[0.1, "model"] == expected


def test_poisson_means_are_scored_by_their_deviance():
    X, truth, shown = table()
    counts = np.exp(truth).round()
    model = make_pipeline(StandardScaler(), PoissonRegressor()).fit(X, counts)
    labels, means = counts[shown, None], model.predict(X)
    losses = xlogy(labels, labels / means) - labels + means
    found = rwp.worst_case_loss(X, hide(counts, shown), model, 0.2)
    assert found.value == pytest.approx(by_lp(X, shown, losses, 0.2), rel=1e-6)


def test_probabilities_follow_their_classes_even_if_the_labels_lack_one():
    X, truth, shown = table(["c", "a", "b"])
    model = GradientBoostingClassifier(**BOOSTING).fit(X, truth)
    y = hide(truth, shown := shown & (truth != "a"))
    expected = metrics.log_loss(truth[shown], model.predict_proba(X[shown]), labels=list("abc"))
    frame = pd.DataFrame(model.predict_proba(X), columns=model.classes_)[["b", "c", "a"]]
    result = rwp.audit(X, y, {"model": model}, predictions={"frame": frame})
    assert result.table.loc[0.0].tolist() == pytest.approx([expected] * 2)
    assert result.table["frame"].tolist() == pytest.approx(result.table["model"].tolist())
    moves = rwp.worst_case_moves(X, y, model, 0.2)
    assert moves["after"].tolist() == [
        frame.loc[m.destination, m.label] for m in moves.itertuples()
    ]
    assert rwp.plot_moves(moves).get_xlabel() == "Probability of the row's label"


def test_a_probability_of_zero_counts_as_in_scikit_learn_and_is_reported():
    X, truth, shown = table([0, 1])
    tree = DecisionTreeClassifier(random_state=0).fit(X[~shown], truth[~shown])
    with pytest.warns(UserWarning, match="exactly 0"):
        found = rwp.worst_case_loss(X, hide(truth, shown), tree, 0)
    expected = metrics.log_loss(truth[shown], tree.predict_proba(X[shown]))
    assert found.value == pytest.approx(expected)
    assert expected > 1


def test_models_without_probabilities_are_compared_by_their_error_rate():
    X, truth, shown = table(["no", "yes"])
    hard, chances = RidgeClassifier().fit(X, truth), expit(X[:, 1])
    given = {"chances": chances, "labels": np.where(chances > 0.5, "yes", "no")}
    result = rwp.audit(X, hide(truth, shown), {"hard": hard}, [0.05, 1], predictions=given)
    assert result.loss == "zero_one"
    assert result.table.loc[0.0, "hard"] == pytest.approx(1 - hard.score(X[shown], truth[shown]))
    assert result.table["chances"].tolist() == result.table["labels"].tolist()
    assert "those of 'yes'" in result.summary()
    lines = rwp.plot_audit(result).get_lines()
    assert [line.get_ydata().tolist() for line in lines] == result.table.T.to_numpy().tolist()


def test_whole_weights_are_copies_of_rows():
    X, truth, shown = table()
    times, guess = np.where(shown, np.arange(50) % 3, 1), np.sin(X.sum(axis=1))
    rows, y = np.repeat(np.arange(50), times), hide(truth, shown)
    weighted = rwp.audit(X, y, radii=0.3, predictions=guess, sample_weight=times)
    copied = rwp.audit(X[rows], y[rows], radii=0.3, predictions=guess[rows])
    assert weighted.table.to_numpy() == pytest.approx(copied.table.to_numpy(), rel=1e-6)
    assert weighted.pool_rows["row"].tolist() == rows[copied.pool_rows["row"]].tolist()
    moves = rwp.worst_case_moves(X, y, [1, 0, 0], 0.3, sample_weight=times)
    assert moves["after"].tolist() == X[moves["destination"], 0].tolist()
    assert set(moves["row"]) == set(np.flatnonzero(shown & (times > 0)))


def test_an_outlier_sets_no_scale_and_stays_a_destination():
    X, truth, shown = table()
    y, far = hide(truth, shown), np.vstack([X, [-999, 0, 0]])
    plain = rwp.audit(X, y, lambda X: np.clip(X[:, 0], -3, 3), 0.1)
    same = rwp.audit(far, np.append(y, np.nan), lambda X: np.clip(X[:, 0], -3, 3), 0.1)
    assert same.table.to_numpy() == pytest.approx(plain.table.to_numpy(), rel=1e-6)
    assert (
        50 in rwp.audit(far, np.append(y, np.nan), lambda X: X[:, 0] ** 2).pool_rows["row"].values
    )


def test_doubtful_predictions_are_pointed_out():
    with pytest.warns(UserWarning, match="1 labeled row, another row has the same features"):
        found = rwp.worst_case_loss(
            [[0], [0], [1]], [1, None, 2], None, 1e-9, predictions=[1, 3, 2], loss="squared"
        )
    assert found.value == pytest.approx(2)
    X, truth, shown = table([1, 2, 3])
    with pytest.warns(UserWarning, match="few whole numbers"):
        rwp.worst_case_loss(X, hide(truth, shown), radius=0, predictions=truth)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either coef"),
        ({"coef": np.ones(50), "loss": "logistic"}, "predictions=..."),
        ({"coef": DecisionTreeRegressor()}, "not fitted"),
        ({"coef": DecisionTreeRegressor}, "is a class"),
        ({"coef": np.sin, "intercept": 1}, "belongs to coefficients"),
        ({"predictions": np.ones(N_LABELS)}, "labeled or not"),
        ({"predictions": np.r_[np.ones(49), np.nan]}, "first at row 49"),
        ({"predictions": np.linspace(-2, 2, 50)}, "log-odds"),
        ({"predictions": np.full((50, 2), 0.4)}, "sum to 0.8"),
        ({"predictions": np.full((50, 4), 0.25)}, "4 columns"),
        ({"predictions": ["No", "Yes"] * 25}, "Write the two alike"),
        ({"predictions": ["no", "yes"] * 25, "loss": "logistic"}, "zero_one"),
        ({"predictions": np.ones(50), "loss": "log"}, "'brier'"),
    ],
)
def test_bad_models_are_refused(options, message):
    X, truth, shown = table(["no", "yes"])
    with pytest.raises(ValueError, match=message):
        rwp.worst_case_loss(X, hide(truth, shown), radius=0.1, **options)


def test_a_class_that_the_predictions_spell_differently_gets_a_warning():
    X, y = np.arange(6.0)[:, None], ["no", "no", "yes", "yes", None, None]
    with pytest.warns(UserWarning, match="'Yes', which no label has, and never 'yes'"):
        rwp.worst_case_loss(X, y, radius=0.1, predictions=["no", "no"] + ["Yes"] * 4)
