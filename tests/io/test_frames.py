"""Raw frames give the command's model, and names and masks count everywhere."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rwp
from tests.cli.test_cli import run_json
from tests.io.test_saving import predictions


@pytest.fixture
def loans():
    """300 rows, of which the first 100 are labeled."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "loan_id": rng.permutation(300) + 5000,
            "name": [f"Person {i}" for i in range(300)],
            "income": np.where(np.arange(300) % 9, rng.normal(50, 10, 300).round(2), np.nan),
            "opened": pd.to_datetime(19000 + rng.integers(900, size=300), unit="D"),
            "state": [*rng.choice(["CA", "NY", "TX"], 296), "AK", "VT", "WY", "WY"],
            "home": rng.choice(["own", "rent"], 300),
        }
    )
    y = frame["income"].fillna(80) / 10 + (frame["state"] == "NY") + rng.normal(size=300)
    return frame, y.where(frame.index < 100)


def by_hand(frame):
    income = frame["income"]
    columns = {
        "income": income.fillna(income.median()),
        "opened": (frame["opened"] - pd.Timestamp(0)).dt.days,
        **{f"state={state}": frame["state"] == state for state in ("CA", "NY", "TX")},
        "state=(rare)": ~frame["state"].isin(["CA", "NY", "TX"]),
        "home=rent": frame["home"] == "rent",
        "income=(missing)": income.isna(),
    }
    return pd.DataFrame(columns).astype(float)


FORMS = {
    "pandas": lambda X: X,
    "polars": pl.from_pandas,
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object).assign(opened=X["opened"].dt.date),
    "text": lambda X: X.astype(str),
    "categorical": lambda X: X.astype({"state": "category", "name": "category"}),
    "polars types": lambda X: pl.from_pandas(X).cast({"opened": pl.Date, "home": pl.Categorical}),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_kind_of_frame_gives_the_same_features(loans, form):
    X, y = loans
    pd.testing.assert_frame_equal(rwp.encode_features(form(X), y), by_hand(X))


def test_the_estimator_the_command_and_their_files_agree(loans, tmp_path, monkeypatch):
    X, y = loans
    monkeypatch.chdir(tmp_path)
    X.assign(y=y).to_csv("t.csv", index=False)
    fitted = run_json("fit", "t.csv", "--target=y", "--save=command.json")
    model = rwp.SSLDRORegressor(random_state=0).fit(pl.from_pandas(X), pl.from_pandas(y))
    assert dict(zip(model.schema_.names, model.coef_, strict=True)) == pytest.approx(fitted["coef"])
    for note in "Filled 34 missing values in 'income'", "3 rare values pooled", "'loan_id'", "1970":
        assert model.summary().count(note) == 1

    new = X.assign(state=X["state"].replace("AK", "HI")).iloc[:, ::-1]
    new.to_csv("new.csv", index=False, date_format="%d/%m/%Y")
    rwp.save_model(model, "python.json")
    expected = (by_hand(X) @ model.coef_ + model.intercept_).to_numpy()
    assert model.predict(new) == pytest.approx(expected)
    for name in "command.json", "python.json":
        assert rwp.load_model(name).predict(pl.from_pandas(new)) == pytest.approx(expected)
        assert predictions(name, "new.csv")["prediction"].to_numpy() == pytest.approx(expected)
    moves = rwp.worst_case_moves(new, y, model)
    assert moves["after"].to_numpy() == pytest.approx(expected[moves["destination"]])


def test_without_rare_categories_an_unseen_one_is_the_average(loans):
    X, y = loans
    model = rwp.SSLDRORegressor(0).fit(X[["home"]], y)
    with pytest.warns(UserWarning, match="never saw 'boat'"):
        boat, rent = model.predict(pd.DataFrame({"home": ["boat", " RENT"]}))
    assert boat == pytest.approx(model.predict(X).mean())
    assert rent == pytest.approx(y[X["home"] == "rent"].mean())


def test_a_small_category_stays_if_the_labels_can_tell_it_apart():
    X = pd.DataFrame({"k": ["a"] * 3 + ["b"] * 2 + ["c"] * 2 + ["d"] * 993})
    y = pd.Series(1.0, X.index).where(X.index < 50)
    assert list(rwp.encode_features(X, y)) == ["k=a", "k=d", "k=(rare)"]
    many = pd.DataFrame({"k": [f"w{i:03}" for i in range(150)] * 3 + ["w149"]})
    names = list(rwp.encode_features(many))
    assert (len(names), names[-2:]) == (101, ["k=w149", "k=(rare)"])


@pytest.mark.parametrize(("gaps", "width"), [([0, 1, 2], 2), ([0, 1, 15, 16], 1), (range(8), 1)])
def test_gaps_get_a_feature_only_if_the_labels_can_fit_it(gaps, width):
    X, y = np.arange(20.0)[:, None], np.where(np.arange(20) < 10, 1, np.nan)
    X[gaps] = np.nan
    assert rwp.encode_features(X, y).shape == (20, width)


def test_new_rows_are_read_as_the_fitted_ones_were():
    X = pd.DataFrame(
        {"mass": ["1 kg", "2 kg", "4 kg"], "day": ["13/01/1970", "1/2/1970", "1/1/1970"]}
    )
    schema = rwp.SSLDRORegressor(0).fit(X, [1, 2, 3]).schema_
    assert schema.encode(pd.DataFrame({"mass": [3], "day": ["02/03/1970"]})).tolist() == [[3, 60]]
    with pytest.raises(ValueError, match=r"(?s)2 columns.*in 'lb'.*'25000' is not a clear date"):
        schema.encode(pd.DataFrame({"mass": ["3 lb"], "day": [25000]}))


def test_percentages_and_amounts_must_keep_their_scale():
    X = pd.DataFrame({"rate": ["5%", "10%", "25%"], "sum": [7, 2, 4]})
    schema = rwp.SSLDRORegressor(0).fit(X, [1, 2, 3]).schema_
    assert schema.encode(pd.DataFrame({"rate": [0.5], "sum": ["$1,200"]})).tolist() == [[0.5, 1200]]
    with pytest.raises(ValueError, match="'50' lacks the %"):
        schema.encode(pd.DataFrame({"rate": [50], "sum": [1]}))


@pytest.mark.parametrize("estimator", [rwp.SSLDRORegressor(0.1), rwp.L1LogisticClassifier(0.1)])
def test_words_among_numbers_are_refused_together(estimator):
    X = pd.DataFrame({"a": [1.5, "2"] * 5 + ["many", 3], "b": ["few", *range(11)]})
    with pytest.raises(ValueError, match=r"(?s)row 10, column 'a': 'many'.*row 0, column 'b'"):
        estimator.fit(X, [0, 1, None] * 4)


@pytest.fixture
def plain():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(90, 2)), rng.permutation(90) + 100, ["a", "b"])
    return X, (2 * X["a"] - X["b"] + rng.normal(size=90)).where(np.arange(90) < 40)


def test_a_frame_of_numbers_keeps_every_column_in_its_place(plain):
    X, y = plain
    X = X.assign(t=range(90), shop_id=np.arange(90.0) % 7, state_ID=[0, 1] * 45, flag=X["a"] > 0)
    expected = LinearRegression().fit(X[:40], y[:40]).coef_
    assert rwp.SSLDRORegressor(0).fit(X, y).coef_ == pytest.approx(expected)
    assert "state_ID=True" in rwp.encode_features(X.assign(state_ID=X["flag"], k=["u", "v"] * 45))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_a_frame_of_numbers_loses_its_identifier_as_a_file_does(plain, form, tmp_path):
    X, y = plain[0].assign(patient_id=np.arange(90) ** 2), plain[1].to_numpy()
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    arguments = "fit", str(tmp_path / "t.csv"), "--target=y", "--radius=0.01"
    with pytest.warns(UserWarning, match="Left out column 'patient_id'"):
        model = rwp.SSLDRORegressor(0.01).fit(form(X), y)
    coef = dict(zip(model.schema_.names, model.coef_, strict=True))
    assert coef == pytest.approx(run_json(*arguments)["coef"])
    assert model.predict(form(X)) == pytest.approx(X[["a", "b"]] @ model.coef_ + model.intercept_)
    assert "patient_id" in run_json(*arguments, "--keep=patient_id")["coef"]


def test_booleans_with_gaps_are_categories_in_any_frame(plain):
    X = plain[0].assign(flag=pd.array([True, False, None] * 30))
    for frame in X, pl.from_pandas(X):
        assert list(rwp.encode_features(frame))[2:] == ["flag=(missing)", "flag=False", "flag=True"]


def test_numbered_columns_in_another_order_are_matched_or_refused(plain):
    X, y = plain[0].set_axis([0, 1], axis=1), plain[1]
    turned = X[[1, 0]]
    model = rwp.SSLDRORegressor(0).fit(turned, y)
    assert model.predict(X) == pytest.approx(model.predict(turned))
    assert rwp.add_unlabeled(X, y, turned)[0][90:].to_numpy().tolist() == X.to_numpy().tolist()
    with pytest.raises(ValueError, match="numbered in another order"):
        rwp.SSLDRORegressor(0).fit(X, y).predict(turned)


def test_an_outlier_is_reported_under_its_own_column(plain):
    X = plain[0].assign(kind=["u", "v", "w"] * 30)[["kind", "a", "b"]]
    X.iloc[70, 2] = 1e9
    with pytest.warns(UserWarning, match="row 70 .* in column 'b'"):
        rwp.SSLDRORegressor(ridge=0, cost="sqeuclidean").fit(X, plain[1])


@pytest.mark.parametrize(("encoding", "shown"), [("cp1252", "delta*"), ("utf-8", "δ*")])
def test_a_summary_prints_under_any_encoding(plain, monkeypatch, encoding, shown):
    model = rwp.SSLDRORegressor("rwp", n_resamples=19, random_state=0)
    model.fit(plain[0].set_axis(["größe", "Łódź"], axis=1), plain[1])
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), encoding))
    summary = model.summary()
    print(summary, f"{summary}", repr(summary), flush=True)
    printed = console.buffer.getvalue().decode(encoding)
    assert (shown in printed, "größe" in printed, "δ*" in summary) == (True, True, True)


def test_a_masked_cell_is_missing(plain):
    X, y = plain[0].to_numpy().copy(), plain[1]
    X[3, 0] = -999
    masked, filled = np.ma.masked_equal(X, -999), X.copy()
    filled[3, 0] = np.median(np.delete(X[:, 0], 3))
    model, expected = (rwp.SSLDRORegressor(0).fit(each, y) for each in (masked, filled))
    assert model.predict(masked) == pytest.approx(expected.predict(filled))
    assert model.predict(list(masked)) == pytest.approx(expected.predict(filled))
    assert np.isnan(rwp.add_unlabeled(X, y, masked)[0][93, 0])
    with pytest.raises(ValueError, match="NaN, first at row 3"):
        rwp.solve(masked, y, 0)
    with pytest.raises(ValueError, match="coef contains NaN"):
        rwp.wasserstein_profile(filled, y, masked[3])


def test_sparse_input_is_dense_input(plain):
    X, y = plain
    words = (X > 0).astype(str)
    dense = OneHotEncoder(sparse_output=False).fit_transform(words)
    pipeline = make_pipeline(OneHotEncoder(), rwp.SSLDRORegressor(0.01)).fit(words, y)
    expected = rwp.SSLDRORegressor(0.01).fit(dense, y).predict(dense)
    assert pipeline.predict(words) == pytest.approx(expected)
    joined = rwp.add_unlabeled(sparse.csr_array(dense[:40]), y[:40], dense[40:])
    assert rwp.solve(*joined, 0.01).value == rwp.solve(dense, y, 0.01).value
    for shape, limit in ((10, 10**6), "5,000"), ((10**6, 1000), "200,000,000"):
        with pytest.raises(ValueError, match=f"the limit is {limit}"):
            rwp.SSLDRORegressor().fit(sparse.csr_array(shape), np.ones(shape[0]))


TAKE_Y = {
    "solve": lambda X, y: rwp.solve(X, y, 0).coef,
    "fit": lambda X, y: rwp.SSLDRORegressor(0).fit(X, y).coef_,
    "score": lambda X, y: rwp.SSLDRORegressor(0).fit(X, np.arange(90)).score(X, y),
    "join": lambda X, y: rwp.add_unlabeled(X, y, X)[1],
    "moves": lambda X, y: rwp.worst_case_moves(X, y, rwp.solve(X, y, 0))["label"],
}


@pytest.mark.parametrize("call", TAKE_Y.values(), ids=TAKE_Y)
def test_a_target_is_aligned_or_refused(plain, call):
    X, y = plain
    np.testing.assert_array_equal(call(X, y.sort_values()), call(X, y))
    # Either may have had its index reset, so neither order can be trusted.
    for other in y.reset_index(drop=True).sort_values(), y.set_axis(range(1, 91)):
        with pytest.raises(ValueError, match="index of y differs"):
            call(X.reset_index(drop=True), other)


def test_folds_refuse_a_target_in_another_order(plain):
    with pytest.raises(ValueError, match="another order"):
        next(rwp.LabeledKFold().split(plain[0], plain[1].sort_values()))


TAKE_COEF = {
    "profile": lambda X, y, coef: rwp.wasserstein_profile(X, y, coef).value,
    "test": lambda X, y, coef: rwp.profile_test(X, y, coef, n_resamples=19, rng=0).statistic,
    "worst case": lambda X, y, coef: rwp.worst_case_loss(X, y, coef, 0.1).value,
    "smoothed": lambda X, y, coef: (
        rwp.smoothed_objective(X, y, 0.1, coef=coef, multiplier=1, smoothing=1).value
    ),
    "region": lambda X, y, coef: rwp.confidence_region(X, y, n_resamples=19, rng=0).contains(coef),
}


@pytest.mark.parametrize("call", TAKE_COEF.values(), ids=TAKE_COEF)
def test_coefficients_are_matched_by_name(plain, call):
    X, y = plain
    named, expected = {"b": -1.0, "a": 2.0}, call(X, y, [2.0, -1.0])
    assert call(X, y, [-1.0, 2.0]) != expected
    for coef in named, pd.Series(named), pl.DataFrame([named]), pd.Series([2.0, -1.0]):
        assert call(X, y, coef) == expected
    assert call(pl.from_pandas(X), y, pd.Series(named).to_frame("coef")) == expected
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\] and has \['c'\]"):
        call(X, y, {"a": 1, "c": 2})


@pytest.mark.parametrize("first", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("second", [pd.DataFrame, pl.DataFrame])
def test_a_pool_is_matched_by_name(first, second):
    X, _ = rwp.add_unlabeled(first({"a": [1], "b": ["u"]}), [1], second({"b": ["v"], "a": [2.5]}))
    assert isinstance(X, first)
    assert X.to_numpy().tolist() == [[1, "u"], [2.5, "v"]]
