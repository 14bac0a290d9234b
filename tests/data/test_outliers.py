"""Which unlabeled cells are screened out, and columns that vary by rounding alone."""

import numpy as np
import pytest

import rwp
from rwp.data.sample import Sample
from rwp.data.screening import screen_pool
from rwp.data.units import standardize, whiten

N, LABELS = 400, 60
COLUMNS = {
    "normal": lambda rng: rng.normal(size=N),
    "flag": lambda rng: 1.0 * (rng.random(N) < 0.2),
    "counts": lambda rng: 1.0 * rng.poisson(0.5, N),
    "skewed": lambda rng: 40 * rng.lognormal(size=N),
    "sparse": lambda rng: rng.lognormal(size=N) * (rng.random(N) < 0.1),
}


def screen(*columns, names=None):
    return screen_pool(
        Sample(np.column_stack(columns), np.arange(LABELS), np.ones(LABELS), names=names)
    )


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("cells", [1, 25, 300, N - LABELS])
def test_a_code_is_found_in_any_share_of_the_pool(kind, cells):
    values = COLUMNS[kind](np.random.default_rng(0))
    values[-cells:] = -999
    sample, rows, warning = screen(values, names=["age"])
    assert rows.tolist() == list(range(N - cells, N))
    assert sample.X[:, 0].tolist() == values[:-cells].tolist()
    assert f"row {N - cells} (counting from 0) has -999 in column 'age'" in warning


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("flag", [9]),
        ("normal", [-10] * 40),
        ("normal", [-999, 9999] * 50),
        ("normal", [-99, -999, -9999]),
        ("normal", 1000 + np.arange(100)),
    ],
    ids=["small code", "near heap", "both sides", "several codes", "other units"],
)
def test_other_codes(kind, cells):
    values = COLUMNS[kind](np.random.default_rng(1))
    values[-len(cells) :] = cells
    assert screen(values).rows.tolist() == list(range(N - len(cells), N))


def test_every_column_with_a_code_is_named():
    X = np.random.default_rng(2).normal(size=(3, N))
    X[0, -1] = X[2, -2] = 99
    assert "99 in column 0, and there are more in 2." in screen(*X).warning


@pytest.mark.parametrize("kind", COLUMNS)
def test_clean_columns_seldom_raise_an_alarm(kind):
    rng, trials, rate = np.random.default_rng(3), 300, 0.002
    alarms = sum(screen(COLUMNS[kind](rng)).warning is not None for _ in range(trials))
    assert alarms <= trials * rate + 3.5 * np.sqrt(trials * rate)


def test_what_the_labels_vouch_for_or_cannot_judge_stays():
    rng = np.random.default_rng(4)
    also_labeled, shifted, levels = rng.normal(size=N), rng.normal(size=N), np.arange(N) % 2.0
    also_labeled[[0, -1]] = -999
    shifted[LABELS:] += 100
    levels[-100:] = 4
    unseen_category = np.arange(N) > N - 5
    assert screen(also_labeled, shifted, levels, unseen_category).warning is None


RESIDUES = {
    "zero": lambda a, b: (a + 0.1) - a - 0.1,
    "constant": lambda a, b: (1e3 * a + 0.1) - 1e3 * a,
    "balance": lambda a, b: (1e6 * a + 1e5 * b) - 1e6 * a - 1e5 * b,
    "through text": lambda a, b: np.array([float(f"{v:.15g}") for v in (a + b) - a - b]),
}


@pytest.mark.parametrize("kind", RESIDUES)
def test_a_column_of_residue_is_constant(kind):
    a, b, noise = np.random.default_rng(5).normal(size=(3, N))
    X = np.column_stack([b, RESIDUES[kind](a, b)])
    assert np.ptp(X[:, 1]) > 0
    assert not standardize(X)[0][:, 1].any()
    assert np.ptp(standardize(X, center=False)[0][:, 1]) == 0
    assert whiten(X, intercept=True).basis.shape == (2, 1)
    assert whiten(X, intercept=False).basis.shape == (2, 1 + (kind == "constant"))
    y = np.where(np.arange(N) < LABELS, b + noise, np.nan)
    assert rwp.solve(X, y, 0.01).coef[1] == 0
    assert rwp.SSLDRORegressor().fit(X, y).coef_[1] == 0


@pytest.mark.parametrize("kind", ["normal", "flag", "counts"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-17, 0), (1.6e-19, 0), (1e-9, 1), (1, 1e12)])
def test_a_tiny_measurement_is_a_feature(kind, unit, offset):
    values = COLUMNS[kind](np.random.default_rng(6))
    X = offset + unit * values[:, None]
    np.testing.assert_allclose(standardize(X)[2], unit * values.std(), rtol=1e-3)
    assert rwp.solve(X, 2 * values, 0).coef[0] == pytest.approx(2 / unit, rel=1e-3)


def test_a_wide_gap_is_natural_in_a_heavy_or_sparse_tail():
    rng = np.random.default_rng(7)
    heavy = (1 - (np.arange(N) + 0.5) / N) ** -1.0  # The quantiles of Pareto's law.
    heavy[:-1] = rng.permutation(heavy[:-1])
    heavy[-1] = 8 * heavy[:-1].max()
    sparse = np.zeros(N)
    sparse[[0, 100, 200, 300, -1]] = 0.3, 0.5, 0.6, 0.8, 8.0
    assert screen(heavy, sparse).warning is None
