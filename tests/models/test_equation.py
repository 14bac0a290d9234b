"""A model must meet its own equation, with an intercept if it has one."""

from dataclasses import dataclass
from functools import partial

import pytest

import rwp
from rwp.models.equation import check_equation

COEF = [0.6, 0.8]


def sampler(size, rng, intercept=0.0, loss="squared", noise=1.0):
    X = rng.exponential(size=(size, 2))
    y = intercept + X @ COEF + noise * rng.logistic(size=size)
    return X, y > 0 if loss == "logistic" else y


def model(coef=COEF, loss="squared", **options):
    return rwp.CustomModel(coef, partial(sampler, loss=loss, **options), loss=loss)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_an_intercept_is_told_from_wrong_coefficients(loss):
    assert not check_equation(model(loss=loss), 400, 800)
    assert check_equation(model(loss=loss), 400, 800, fit_intercept=True)
    assert check_equation(model(loss=loss, intercept=-1), 400, 800)
    with pytest.raises(ValueError, match=r"only with an intercept, of about -(0\.9|1)"):
        check_equation(model(loss=loss, intercept=-1), 400, 800, fit_intercept=False)
    with pytest.raises(ValueError, match=r"\[0.6, 0.9\], does not solve.*best fit is \[0.[56]"):
        check_equation(model([0.6, 0.9], loss), 400, 800)


def best_line_to_a_curve(size, rng):
    X = rng.normal(size=(size, 1))
    return X, X[:, 0] ** 3


@pytest.mark.parametrize(
    "true",
    [
        model(noise=0.0),
        rwp.CustomModel([3.0], best_line_to_a_curve),
        rwp.HeavyTailedLinearModel(COEF, degrees_of_freedom=2.1),
        rwp.ManifoldLinearModel([1.0] * 10, 1),
        rwp.LogisticModel([30.0, 0.0]),
        rwp.GaussianLinearModel([0.1] * 100),
    ],
)
def test_true_models_pass(true):
    assert not check_equation(true, 50, 100)


def test_a_stated_intercept_is_fitted_although_the_features_are_centred():
    @dataclass(frozen=True)
    class Shifted(rwp.GaussianLinearModel):
        intercept: float = 5.0

        def draw(self, size, rng):
            X, y = super().draw(size, rng)
            return X, y + self.intercept

    assert check_equation(Shifted(COEF), 50, 100)


def test_a_study_refits_the_intercept():
    result = rwp.scaling_study(
        [2], [100, 800], replications=150, model=lambda d: model(intercept=3)
    )
    (row,) = result.exponents.itertuples()
    assert abs(row.exponent - 1) < 3.5 * (row.exponent_upper - row.exponent) / 1.96 < 0.6
    assert "has an intercept" in result.summary()


def test_a_study_refuses_wrong_coefficients_before_it_starts(tmp_path):
    with pytest.raises(ValueError, match="does not solve"):
        rwp.scaling_study([2], model=lambda d: model([0.8, 0.6]), checkpoint=tmp_path / "run")
    assert not (tmp_path / "run").exists()
