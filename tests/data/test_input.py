import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rwp
from tests.problems import random_problem

X, Y, COEF = random_problem(0, loss="logistic", n=30, d=2)
CALLS = {
    "profile": lambda X, y: rwp.wasserstein_profile(X, y, COEF, loss="logistic"),
    "radius": lambda X, y: rwp.select_radius(X, y, loss="logistic"),
    "solve": lambda X, y: rwp.solve(X, y, 0.01, loss="logistic"),
    "estimator": lambda X, y: rwp.SSLDROClassifier(0.01).fit(X, y),
}


def with_entry(array, value):
    changed = array.copy()
    changed[3] = value
    return changed


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("features", "targets", "cause"),
    [
        (with_entry(X, -np.inf), Y, "X contains infinity"),
        (X * 1e100, Y, "Rescale X"),
        (X[:-1], Y, "rows but y has length"),
        (X, Y * np.nan, "no labels"),
        (X, Y * 0, "only one class"),
        (X, np.nan_to_num(Y, nan=-1), "mark unlabeled rows with NaN"),
    ],
)
def test_bad_data_names_its_cause(call, features, targets, cause):
    with pytest.raises(ValueError, match=cause):
        CALLS[call](features, targets)


def test_the_functions_send_a_third_class_to_the_estimator():
    with pytest.raises(ValueError, match=r"3 classes.*SSLDROClassifier"):
        rwp.solve(X, with_entry(Y, 2), 0.1, loss="logistic")


@pytest.mark.parametrize(
    "options",
    [
        {"radius": -1},
        {"radius": np.nan},
        {"ridge": -1},
        {"loss": "squre"},
        {"cost": "euclid"},
        {"support": "all"},
        {"solver": "fast"},
        {"tol": 0},
        {"max_iter": 0},
        {"n_jobs": 0},
        {"fit_intercept": "free"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        rwp.solve(X, Y, **{"radius": 1.0, **options})


@pytest.mark.parametrize(
    ("coef", "intercept"), [([1.0], None), ([1.0, np.nan], None), (COEF, "fit"), (COEF, True)]
)
def test_a_bad_model_is_refused(coef, intercept):
    with pytest.raises(ValueError, match="intercept" if intercept else "coef"):
        rwp.wasserstein_profile(X, Y, coef, intercept=intercept)


@pytest.mark.parametrize(
    "targets",
    [
        2 * Y - 1,
        [None if np.isnan(v) else bool(v) for v in Y],
        [v if np.isnan(v) else "ab"[int(v)] for v in Y],
        pd.Series(Y).astype("Int64"),
        pd.Series(Y).astype("boolean"),
        pd.Series(Y).map({0: "no", 1: "yes"}).astype("category"),
        np.ma.masked_equal(np.nan_to_num(Y, nan=9), 9),
    ],
)
def test_every_way_of_marking_the_pool_gives_one_model(targets):
    expected = CALLS["solve"](X, Y).coef
    assert expected.any()
    np.testing.assert_array_equal(CALLS["solve"](X, targets).coef, expected)


def test_blank_text_is_not_a_class():
    with pytest.raises(ValueError, match="blank text"):
        CALLS["solve"](X, np.where(Y == 1, "yes", ""))


def test_any_memory_layout_works_and_is_left_alone():
    features = np.asfortranarray(X)
    features.flags.writeable = False
    np.testing.assert_array_equal(CALLS["solve"](features, Y).coef, CALLS["solve"](X, Y).coef)


def test_importing_loads_no_library():
    code = "import rwp, sys; print(sorted({'numpy', 'numba', 'sklearn'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_gap_in_a_data_frame_is_named_by_its_column():
    X = pd.DataFrame({"age": [1.0, 2.0, 3.0], "mass": [1.0, np.nan, 2.0]})
    with pytest.raises(ValueError, match="row 1, column mass"):
        rwp.solve(X, [1.0, 2.0, None], 0.1)
