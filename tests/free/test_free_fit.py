"""The supervised fit, against CVXPY's penalised form and against its own worst case."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import rwp
from rwp.losses import as_loss
from tests.free_reference import penalised_problem
from tests.reference import solve_accurately

LOSSES = {name: as_loss(name) for name in ("squared", "logistic", "hinge", "huber", "absolute")}
LOSSES["quantile 0.8"] = rwp.QuantileLoss(0.8)
ORDERS = (1, 2, np.inf)


def data(loss, n=40, d=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + 0.5
    y = X[:, :2] @ [1.5, -1.0] + rng.normal(size=n)
    return X, np.sign(y) if LOSSES[loss].classification else y


def fit(X, y, radius, loss, order=2, **options):
    options.setdefault("cost", rwp.NormCost(order, 2 if loss == "squared" else 1))
    return rwp.solve(X, y, radius, loss=LOSSES[loss], support="free", **options)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("shape", "options"),
    [((40, 4), {}), ((40, 4), {"ridge": 0.3, "fit_intercept": False}), ((10, 15), {"ridge": 0.01})],
)
def test_fit_is_the_penalised_fit(loss, order, shape, options):
    X, y = data(loss, *shape)
    result = fit(X, y, 0.07, loss, order, **options)
    problem, coef, power = penalised_problem(X, y, 0.07, loss, order, **options)
    assert result.value == pytest.approx(solve_accurately(problem) ** power, rel=1e-6)
    assert result.status == "optimal"
    assert result.gap <= 1e-8
    if LOSSES[loss].differentiable:  # A value good to 1e-8 fixes the coefficients to its root.
        np.testing.assert_allclose(result.coef, coef.value, atol=1e-3)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("case", ["correlated", "duplicate", "noiseless", "wide"])
def test_square_root_lasso_where_the_direct_method_may_fail(case, order):
    X, y = data("squared", *((10, 15) if case == "wide" else (40, 8)))
    X = {"correlated": X + 10 * X[:, :1], "duplicate": X[:, [0, 0, 1, 2]]}.get(case, X)
    y = X[:, 0] - X[:, 1] if case == "noiseless" else y
    problem, _, power = penalised_problem(X, y, 0.02, "squared", order)
    expected = solve_accurately(problem) ** power
    assert fit(X, y, 0.02, "squared", order).value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("loss", [name for name in LOSSES if name != "logistic"])
def test_worst_case_spends_the_budget_and_attains_the_value(loss, order):
    X, y = data(loss)
    result = fit(X, y, 0.05, loss, order)
    lengths = np.linalg.norm(result.shifts, order, axis=1)
    assert np.mean(lengths ** (2 if loss == "squared" else 1)) == pytest.approx(0.05)
    moved = (X + result.shifts) @ result.coef + result.intercept
    assert LOSSES[loss].value(y, moved).mean() == pytest.approx(result.value, rel=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_multiplier_is_the_slope_of_the_value(loss):
    X, y = data(loss)
    below, result, above = (fit(X, y, radius, loss) for radius in (0.0499, 0.05, 0.0501))
    assert result.multiplier == pytest.approx((above.value - below.value) / 2e-4, rel=1e-2)
    assert (result.shifts is None) == (loss == "logistic")


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
def test_pool_is_ignored_and_can_only_lower_the_worst_case(loss):
    X, y = data(loss, n=120)
    y[30:] = np.nan
    result = rwp.solve(X, y, 0.1, loss=loss, support="free")
    assert result.value == fit(X[:30], y[:30], 0.1, loss).value
    with pytest.raises(ValueError, match="plan over the rows"):
        rwp.worst_case_moves(X, y, result)
    cost = "sqeuclidean" if loss == "squared" else "euclidean"
    assert rwp.solve(X, y, 0.1, loss=loss, cost=cost).value < result.value


@pytest.mark.parametrize("loss", LOSSES)
def test_ends_of_the_path(loss):
    X, y = data(loss)
    assert fit(X, y, 0.0, loss).value == pytest.approx(rwp.solve(X, y, 0, loss=LOSSES[loss]).value)
    constant = rwp.solve(0 * X, y, 0, loss=LOSSES[loss]).value
    for radius in (1.2, 1e30, np.inf):
        result = fit(X, y, radius, loss)
        assert not result.coef.any()
        assert result.value == pytest.approx(constant)
        assert "Every coefficient is 0" in result.summary()


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
def test_lasso_has_exact_zeros(loss):
    X, y = data(loss, n=200, d=8)
    radius = 0.04 if loss == "squared" else 0.1
    problem, coef, _ = penalised_problem(X, y, radius, loss, np.inf)
    solve_accurately(problem)
    zero = fit(X, y, radius, loss, np.inf).coef == 0
    assert zero.any()
    np.testing.assert_array_equal(zero, np.abs(coef.value) < 1e-6)


@pytest.mark.parametrize("loss", ["squared", "hinge"])
def test_mahalanobis_cost_is_a_change_of_coordinates(loss):
    X, y = data(loss)
    power, mixing = 2 if loss == "squared" else 1, np.random.default_rng(1).normal(size=(4, 4))
    result = fit(X, y, 0.05, loss, cost=rwp.MahalanobisCost(mixing @ mixing.T, power))
    assert result.value == pytest.approx(fit(X @ mixing, y, 0.05, loss).value, rel=1e-7)
    default = rwp.MahalanobisCost(power=power)
    values = [fit(rows, y, 0.05, loss, cost=default).value for rows in (X, X @ mixing)]
    assert values[0] == pytest.approx(values[1], rel=1e-7)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
def test_units_offsets_and_constant_columns_change_nothing(loss, order):
    X, y = data(loss)
    expected = fit(X, y, 0.05, loss, order)
    for scale in (1e-8, 1e8):
        rows = np.column_stack([X + 1e4, np.ones(len(X))]) * scale
        result = fit(rows, y, 0.05 * scale ** (2 if loss == "squared" else 1), loss, order)
        assert result.value == pytest.approx(expected.value, rel=1e-7)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_raw_separable_features_are_certified(loss, order):
    X, y = load_breast_cancer(return_X_y=True)
    for radius in (1e-4, 1.0):
        assert fit(X[::5], y[::5], radius, loss, order).gap <= 1e-8


@pytest.mark.parametrize("loss", LOSSES)
def test_bounds_hold_at_the_iteration_limit(loss):
    X, y = data(loss)
    exact = fit(X, y, 0.05, loss, ridge=0.01).value
    with pytest.warns(rwp.ConvergenceWarning):
        result = fit(X, y, 0.05, loss, ridge=0.01, max_iter=4)
    assert result.status == "iteration_limit"
    assert result.lower <= exact <= result.upper


# Here the gap ends at rounding, on either side of the tolerance. The bounds must hold regardless.
@pytest.mark.filterwarnings("ignore::rwp.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(10))
def test_lower_bound_holds_with_a_ridge_in_very_mixed_units(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(2, 40)) * 10 ** rng.uniform(-4, 4, 40), np.array([-1.0, 1.0])
    result = fit(X, y, 2e-6, "logistic", ridge=1e-4)
    # With two rows the coefficients point from one to the other, so only the margin is unknown.
    margin = np.linspace(0, 40, 400_001)
    length = 2 * margin / np.linalg.norm(X[1] - X[0])
    exact = np.min(np.logaddexp(0, -margin) + 2e-6 * length + 1e-4 / 2 * length**2)
    assert result.lower <= exact
    assert result.value == pytest.approx(exact, rel=1e-5, abs=0)


def test_separable_classes_need_a_radius_or_a_ridge():
    X, y = np.array([[0.0], [1.0], [2.0], [3.0]]), np.array([-1, -1, 1, 1])
    with pytest.raises(rwp.NoFiniteOptimumError, match="positive radius"):
        fit(X, y, 0.0, "logistic")
    assert fit(X, y, 1e-6, "logistic").coef[0] > 20


class Quartic:
    def value(self, y, f):
        return (y - f) ** 4

    def derivative(self, y, f):
        return 4 * (f - y) ** 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": "euclidean"}, "infinite"),
        ({"loss": "logistic", "cost": "sqeuclidean"}, "not squared"),
        ({"cost": "sqgraph"}, "needs a norm"),
        ({"cost": lambda a, b: a @ b.T}, "needs a norm"),
        ({"cost": "sqmahalanobis"}, "singular"),
        ({"cost": rwp.MahalanobisCost(-np.eye(5))}, "positive definite"),
        ({"loss": Quartic()}, "no known closed form"),
        ({"loss": "hinge", "flip_cost": 1.0}, "never flip"),
        ({"solver": "sgd"}, "exact"),
    ],
)
def test_combinations_without_a_closed_form_are_refused(options, message):
    X, y = data("hinge")
    with pytest.raises(ValueError, match=message):
        rwp.solve(np.column_stack([X, X[:, 0]]), y, 0.1, support="free", **options)
