"""The coverage study measures what `select_radius` returns."""

import numpy as np
import pytest

import rwp
from simulations import coverage
from simulations.framework import Run
from simulations.populations import Case, population

CASE = Case("Gaussian, d=1", 30, 90)


def test_the_study_gives_the_verdict_and_radius_of_the_public_functions(monkeypatch):
    monkeypatch.setattr(coverage, "RESAMPLES", 49)
    monkeypatch.setattr(coverage, "LEVEL", 0.6)
    model, verdicts = population(CASE.name), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, y = model.sample(CASE.n_labeled, CASE.n_rows, rng)
        radius = rwp.select_radius(X, y, confidence_level=0.6, n_resamples=49, rng=rng).radius
        verdicts.append(rwp.wasserstein_profile(X, y, model.coef, intercept="free").value <= radius)
        found = coverage.replicate_coverage(CASE, np.random.default_rng(seed))
        assert found["covered"] == verdicts[-1]
        found = coverage.replicate_size(CASE, np.random.default_rng(seed))
        assert found["radius"] == pytest.approx(radius, rel=1e-3)
    assert 0 < np.mean(verdicts) < 1


def test_a_real_population_has_its_own_fit_as_the_truth():
    model = population("diabetes")
    X, y = model.sample(100_000, 100_000, rng=0)
    moments = X * (y - model.intercept - X @ model.coef)[:, None]
    assert moments.mean(axis=0) == pytest.approx(0, abs=4 * moments.std() / np.sqrt(len(X)))


def test_bundled_tables_need_no_folder():
    assert {"diabetes", "fair_affair"} <= {case.name for case in coverage.cases(None)}
    assert "spambase" not in {case.name for case in coverage.cases(None)}


def test_a_quick_run_reports_coverage_and_size_for_both_supports(tmp_path, monkeypatch):
    monkeypatch.setattr(coverage, "cases", lambda data_dir: [CASE])
    monkeypatch.setattr(coverage, "RESAMPLES", 19)
    tables = coverage.compute(Run("quick", tmp_path))
    for row in (tables[support].iloc[0] for support in ("pool", "free")):
        assert row["coverage_lower"] < 0.95 < row["coverage_upper"]
        assert row["size_lower"] < row["size"] < row["size_upper"]
