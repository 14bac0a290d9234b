"""Studies of any model, loss, cost and support, and their tables."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import rwp
from rwp.montecarlo.identity import digest
from rwp.montecarlo.populations import table_notes

MODEL = rwp.GaussianLinearModel([1.0])


def streams(name, cell, count):
    entropy = int(digest([0, name, digest(cell)]), 16)
    return [np.random.default_rng(s) for s in np.random.SeedSequence(entropy).spawn(count)]


def table_model(rows=60, **options):
    return rwp.EmpiricalModel(*MODEL.sample(rows, rows, rng=0), **options)


@pytest.mark.parametrize(
    "options",
    [{"loss": rwp.HuberLoss(0.5)}, {"cost": "cityblock"}, {"support": "free"}],
    ids=str,
)
def test_scaling_draws_are_the_public_profile(options):
    result = rwp.scaling_study(2, 20, gamma=1, replications=3, fit_intercept=True, **options)
    ((cell, values),) = result.draws
    for rng, found in zip(streams("profiles", cell, 3), values["profile"], strict=True):
        X, y = cell.model.sample(20, 20, rng)
        profile = rwp.wasserstein_profile(X, y, cell.model.coef, intercept="free", **options)
        assert found == pytest.approx(profile.value, rel=1e-3)
    assert np.isnan(result.exponents["theorem"][0]) == ("loss" not in options)


def test_lists_give_what_single_studies_do_and_extend_their_checkpoint(tmp_path):
    def study(**options):
        return rwp.scaling_study(1, [20, 40], replications=10, fit_intercept=True, **options)

    study(gamma=2, checkpoint=tmp_path)
    both = study(gamma=[3, 2], confidence_level=[0.5, 0.8], checkpoint=tmp_path)
    assert both.draws.n_reused == 20
    for name in "quantiles", "exponents":
        singles = [study(gamma=g, confidence_level=p) for p in (0.5, 0.8) for g in (3, 2)]
        expected = pd.concat([getattr(each, name) for each in singles], ignore_index=True)
        pd.testing.assert_frame_equal(getattr(both, name), expected)
    assert study(gamma=3, checkpoint=tmp_path).draws.n_reused == 20
    with pytest.raises(ValueError, match="cost is None there"):
        study(gamma=[5, 2], cost="euclidean", checkpoint=tmp_path)
    assert not (tmp_path / "gamma-5.0").exists()


def test_a_table_is_refitted_under_the_studys_loss():
    result = rwp.scaling_study(sizes=10, model=table_model(), loss="huber", replications=2)
    assert result.draws.cells[0].model.coef == pytest.approx(table_model(loss="huber").coef)
    assert result.exponents.loc[0, ["loss", "fit_intercept"]].tolist() == ["huber", True]


def test_a_model_whose_truth_differs_under_the_loss_is_refused():
    def skewed(size, rng):
        X = rng.uniform(1, 2, (size, 1))
        return X, X[:, 0] + X[:, 0] ** 3 * (rng.exponential(size=size) - 1)

    with pytest.raises(ValueError, match="does not solve its equation"):
        rwp.scaling_study(sizes=50, model=rwp.CustomModel([1.0], skewed), loss="huber")


def test_the_note_on_a_small_table_begins_at_half_of_its_rows():
    model = table_model(2000)
    for n_rows in 1200, 1600:
        held = len(np.unique(model.sample(1, n_rows, rng=0)[0]))
        assert bool(table_notes(model, n_rows)) == (held > 1000) == (n_rows == 1600)


def test_coverage_is_that_of_the_public_functions_on_shared_samples():
    def own(X, y, rng):
        return rwp.select_radius(X, y, confidence_level=0.6, n_resamples=19, rng=rng).radius

    options = {"confidence_level": 0.6, "n_resamples": 19, "replications": 8}
    result = rwp.coverage_study(MODEL, 20, 20, methods=["bootstrap", own], **options)
    (cell, ours), (_, theirs) = result.draws
    samples = [MODEL.sample(20, 40, rng) for rng in streams("coverage", cell, 8)]
    truth = [rwp.wasserstein_profile(*s, MODEL.coef, intercept="free").value for s in samples]
    np.testing.assert_allclose(ours["truth"], truth, rtol=1e-3)
    np.testing.assert_allclose(ours["radius"], theirs["radius"], rtol=1e-3)
    row = result.table.iloc[0]
    assert row["coverage"] == np.mean(truth <= ours["radius"])
    # Of 8 draws, the median has rank 5, and so has the 60% quantile.
    assert row["size"] == pytest.approx(np.sort(ours["radius"])[4] / np.sort(truth)[4], rel=1e-3)


def test_the_sizes_interval_includes_the_error_of_the_true_quantile():
    def constant(X, y, rng):
        return 0.1

    result = rwp.coverage_study(MODEL, 20, 0, methods=constant, support="free", replications=80)
    row = result.table.iloc[0]
    assert row["size_lower"] == pytest.approx(0.1 / row["true_quantile_upper"])
    assert row["size_upper"] == pytest.approx(0.1 / row["true_quantile_lower"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gaussian"}, "must be a data model"),
        ({"n_unlabeled": -1}, "non-negative integer"),
        ({"methods": ["bootstrap", "magic"]}, "one of"),
        ({"methods": ["bootstrap", "finite_law"], "cost": "euclidean"}, "sqeuclidean"),
        ({"methods": ["bootstrap", "limit_law"], "support": "free"}, "only the method"),
        ({"confidence_level": [0.9, 0.999]}, "too few"),
        ({"loss": "absolute"}, "differentiable"),
        ({"loss": "logistic"}, "labels are numbers"),
        ({"cost": "far"}, "cost must be"),
        ({"n_unlabeled": 10**9}, "Lower"),
    ],
)
def test_bad_input_is_refused_before_any_draw(tmp_path, options, message):
    given = {"model": MODEL, "n_labeled": 20, "n_unlabeled": 20} | options
    with pytest.raises(ValueError, match=message):
        rwp.coverage_study(**given, checkpoint=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def latex():
    scaling = rwp.scaling_study(1, [20, 40], support="free", replications=10)
    coverage = rwp.coverage_study(MODEL, 20, 0, support="free", replications=10)
    coverage.table["model"] = r"\input{x} 5% & a_b^2 ~#$ é 中"
    return scaling.to_latex() + scaling.to_latex("quantiles") + coverage.to_latex()


def test_latex_keeps_a_users_text_as_text(latex):
    assert r"\textbackslash{}input\{x\} 5\% \& a\_b" in latex
    assert r"$\infty$" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_without_packages(latex, tmp_path):
    document = r"\documentclass{article}\begin{document}" + latex + r"\end{document}"
    (tmp_path / "tables.tex").write_text(document, encoding="utf-8")
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"]
    assert subprocess.run(words, cwd=tmp_path, capture_output=True).returncode == 0


def test_counts_have_a_model_by_default_and_the_theorem_is_only_a_comparison():
    shipped = rwp.scaling_study(2, 20, loss="poisson", replications=2)
    model = shipped.draws.cells[0].model
    X, y = model.draw(20_000, np.random.default_rng(0))
    means = np.exp(X @ model.coef)
    assert abs(np.sum(y - means)) < 4 * np.sqrt(means.sum())
    own = rwp.CustomModel(model.coef, model.draw, loss="poisson")
    for result in shipped, rwp.scaling_study(sizes=20, model=own, replications=2):
        assert result.exponents["loss"].tolist() == ["poisson"]
        assert "comparison only" in result.summary()
    assert (
        "comparison" not in rwp.scaling_study(1, 20, fit_intercept=True, replications=2).summary()
    )
