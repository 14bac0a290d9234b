"""The radius path and its plots."""

import numpy as np
import pytest

import rwp
from tests.problems import random_problem
from tests.reference import Dense


@pytest.mark.parametrize("loss", ["squared", "logistic", "absolute", "hinge"])
def test_the_path_falls_from_the_empty_model_and_matches_single_fits(loss):
    family = "logistic" if loss in ("logistic", "hinge") else "squared"
    X, y, _ = random_problem(0, loss=family, n=30, pool=60, d=3)
    path = rwp.radius_path(X, y, n_radii=5, loss=loss)
    np.testing.assert_allclose(path.coefs[0], 0, atol=1e-3)
    assert path.coefs[1].any()
    singles = [rwp.solve(X, y, radius, loss=loss).value for radius in path.radii]
    np.testing.assert_allclose(path.values, singles, rtol=1e-6)
    assert f"{path.values[-1]:.6g}" in path.summary()


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("options", [{}, {"ridge": 0.3}, {"fit_intercept": False}])
def test_the_null_profile_proves_the_top_of_a_path(loss, options):
    X, y, _ = random_problem(3, loss=loss, n=25, pool=50, d=3)
    top, second, *_ = rwp.radius_path(X, y, loss=loss, **options).fits
    dense = Dense(X, y, loss)
    assert top.n_iter == 1
    for fit in top, second:
        assert fit.status == "optimal"
        assert fit.lower == pytest.approx(dense.fit_value(fit.radius, **options), rel=1e-6)
        assert (dense.checked_plan(fit.plan) * dense.costs).sum() <= fit.radius * (1 + 1e-9)


def test_the_null_profile_saves_rounds_at_the_next_radius():
    saved = []
    for seed in range(20):
        X, y, _ = random_problem(seed, n=30, pool=100, d=5)
        second = rwp.radius_path(X, y).fits[1]
        saved.append(rwp.solve(X, y, second.radius).n_iter - second.n_iter)
    assert np.mean(saved) > 3 * np.std(saved) / np.sqrt(len(saved))


def test_without_a_null_radius_the_top_is_the_minimax_fit():
    X, y = [[1.0], [2.0], [3.0]], [1.0, 2.5, None]
    path = rwp.radius_path(X, y, fit_intercept=False, n_radii=3)
    assert path.values[0] == pytest.approx(rwp.solve(X, y, np.inf, fit_intercept=False).value)
    assert path.values[1] < path.values[0]


def test_given_radii_are_sorted_and_checked():
    X, y, _ = random_problem(1)
    assert rwp.radius_path(X, y, [0, np.inf, 0.1]).radii.tolist() == [np.inf, 0.1, 0]
    for radii in [], 5, [-1], [np.nan], ["a"]:
        with pytest.raises(ValueError, match="must be"):
            rwp.radius_path(X, y, radii)


def test_plots_show_the_path_the_curve_and_delta_star():
    X, y, _ = random_problem(2, n=30, pool=30, d=2)
    model = rwp.SSLDRORegressor("cv", random_state=0).fit(X, y)
    curve = model.tuning_.curve
    lines = rwp.plot_path(curve.path, names=["a", "b"], delta_star=0.2).lines
    drawn = {line.get_label(): line for line in lines}
    np.testing.assert_equal(drawn["b"].get_ydata(), curve.path.coefs[:, 1])
    assert lines[-1].get_xdata()[0] == 0.2
    lines = rwp.plot_validation_curve(curve, delta_star=np.inf).lines
    assert lines[1].get_xdata()[0] == model.radius_
    assert "off the axis" in lines[-1].get_label()
    with pytest.raises(ValueError, match='radius="cv"'):
        rwp.plot_validation_curve(None)
