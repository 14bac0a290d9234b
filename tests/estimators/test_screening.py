import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rwp
from rwp.cli import main
from tests.problems import random_problem
from tests.reference import Dense


@pytest.mark.parametrize("radius", ["auto", "cv", "rwp", 0.01])
@pytest.mark.parametrize("code", [30, -999])
def test_an_outlying_unlabeled_value_changes_nothing(radius, code):
    X, y, _ = random_problem(0, n=40, pool=200, d=3)
    rows = np.flatnonzero(np.isnan(y))[[0, 50]]
    X[rows, 1] = code
    clean = rwp.SSLDRORegressor(radius, random_state=0).fit(
        np.delete(X, rows, 0), np.delete(y, rows)
    )
    with pytest.warns(UserWarning, match=f"row {rows[0]} .* has {code} in column 1"):
        model = rwp.SSLDRORegressor(radius, random_state=0).fit(X, y)
    assert list(model.ignored_rows_) == list(rows)
    assert len(clean.ignored_rows_) == 0
    np.testing.assert_array_equal(model.coef_, clean.coef_)
    plan = np.delete(model.solution_.plan.toarray(), rows, axis=1)
    np.testing.assert_array_equal(plan, clean.solution_.plan.toarray())


def with_code():
    X, y, _ = random_problem(0, n=40, pool=200, d=3)
    row = np.flatnonzero(np.isnan(y))[0]
    clean = np.delete(X, row, 0), np.delete(y, row)
    X[row, 1] = -999
    return X, y, clean


def test_screening_can_be_turned_off():
    X, y, _ = with_code()
    model = rwp.SSLDRORegressor(0.01, screen=False, standardize=False).fit(X, y)
    assert model.coef_ == pytest.approx(rwp.solve(X, y, 0.01).coef)
    assert len(model.ignored_rows_) == 0


def test_a_code_does_not_change_the_units_of_a_given_radius():
    X, y, clean = with_code()
    result = rwp.select_radius(X, y, confidence_level=0.2, n_resamples=19, rng=0)
    with pytest.warns(UserWarning, match="-999"):
        model = rwp.SSLDRORegressor(result).fit(X, y)
    assert model.coef_ == pytest.approx(rwp.solve(*clean, result.radius).coef, abs=1e-4)


@pytest.mark.parametrize("command", [["fit", "--radius", "0.01"], ["radius"], ["profile"]])
def test_every_command_screens_the_pool(command, tmp_path):
    X, y, clean = with_code()

    def run(X, y, *options):
        pd.DataFrame(X, columns=list("abc")).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
        words = [str(tmp_path / "t.csv"), "--target", "y", "--n-resamples", "19", "--json"]
        return CliRunner().invoke(main, [*command, *words, *options])

    found, expected = run(X, y), run(*clean).stdout
    assert found.stdout == expected != run(X, y, "--no-screen").stdout
    assert "-999 in column 'b'" in found.stderr
    assert "--no-screen" in found.stderr


@pytest.mark.parametrize("value", [1e9, 1e12])
def test_a_huge_value_in_any_row_leaves_the_profile_right(value):
    X, y = rwp.GaussianLinearModel([1.0, 0.0, -0.5]).sample(12, 36, 0)
    for row in range(12, 18):
        spoiled = X.copy()
        spoiled[row, 0] = value
        tested = rwp.profile_test(spoiled, y, [1, 0, 0], n_resamples=1, rng=0).statistic
        assert tested == rwp.wasserstein_profile(spoiled, y, [1, 0, 0], intercept="free").value
        # The row's moment is as large as its cost, so it helps in one direction at a fixed rate.
        spoiled[row, 0] = 1e3
        assert tested == pytest.approx(
            Dense(spoiled, y).profile(np.array([1, 0, 0]), "free"), rel=0.02
        )


def test_cross_validation_skips_a_separable_fold():
    X = np.arange(20.0)[:, None]
    y = np.arange(20) >= 10
    y[12] = False  # The only row that keeps the classes from being separable.
    model = rwp.SSLDROClassifier("cv", random_state=0).fit(X, y)
    assert model.solution_.status == "optimal"
    assert "skipped" in model.summary()


def test_a_path_with_more_features_than_labels_is_certified():
    X, y, _ = random_problem(2, n=15, pool=60, d=30)
    assert {fit.status for fit in rwp.radius_path(X, y).fits} == {"optimal"}


@pytest.mark.parametrize("seed", range(4))
def test_cross_validation_with_more_features_than_labels_is_certified(seed):
    X, y, _ = random_problem(seed, n=15, pool=60, d=30)
    assert rwp.SSLDRORegressor("cv", random_state=0).fit(X, y).solution_.status == "optimal"
