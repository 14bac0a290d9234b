"""The coverage study measures what `select_radius` returns."""

import numpy as np
import pytest

import rwp
from simulations import coverage
from simulations.framework import Run

CASE = coverage.Case("Small", rwp.GaussianLinearModel([1.0]), n_resamples=19)


def test_counting_draws_gives_the_verdict_of_the_public_functions():
    verdicts = []
    for seed in range(25):
        found = coverage.replicate_bootstrap(CASE, np.random.default_rng(seed))
        for level in coverage.LEVELS:
            rng = np.random.default_rng(seed)
            X, y = CASE.model.sample(CASE.n, coverage.GAMMA * CASE.n, rng)
            radius = rwp.select_radius(X, y, confidence_level=level, n_resamples=19, rng=rng).radius
            truth = rwp.wasserstein_profile(X, y, CASE.model.coef, intercept="free").value
            verdicts.append(truth <= radius)
            assert found[f"bootstrap {level}"] == verdicts[-1]
    assert 0 < np.mean(verdicts) < 1


def test_a_real_population_has_its_own_fit_as_the_truth():
    model = coverage.Case("Diabetes", "diabetes").model
    X, y = model.sample(100_000, 100_000, rng=0)
    moments = X * (y - y.mean() - X @ model.coef)[:, None]
    assert moments.mean(axis=0) == pytest.approx(0, abs=4 * moments.std() / np.sqrt(len(X)))


def test_a_quick_run_reports_every_method_and_level(tmp_path, monkeypatch):
    monkeypatch.setattr(coverage, "CASES", (CASE,))
    monkeypatch.setattr(coverage, "_known_model", lambda run: None)
    table = coverage.compute(Run("quick", tmp_path))["coverage"]
    assert len(table) == len(coverage.METHODS) * len(coverage.LEVELS)
    assert all(rows["coverage"].is_monotonic_increasing for _, rows in table.groupby("method"))
