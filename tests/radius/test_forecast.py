"""Forecasts of δ*, against closed forms and against samples that really grow."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import rwp
from rwp.data.sample import as_sample
from rwp.radius.forecast import ladder
from rwp.radius.forecast.futures import Future, draw_futures
from rwp.radius.forecast.pool_effect import PoolEffect, distinct_share, faded
from rwp.radius.forecast.surface import Surface
from rwp.radius.prior import chance_of_signal
from rwp.radius.request import Request
from rwp.supports import build_problem

MODEL = rwp.GaussianLinearModel([0.6, -0.6, 0.3])
RUNGS = np.array([50, 100, 200, 400])


@pytest.fixture(scope="module")
def forecast():
    return rwp.forecast_radius(*MODEL.sample(100, 600, rng=0), rng=0)


@pytest.fixture
def few_futures(monkeypatch):
    monkeypatch.setattr(ladder, "_BUDGET", 0.0)


def from_law(forecast, law, radius=1.0, null=0.6, noise=0.0):
    """Return the forecast from a ladder whose log radius is ``law(labels, rows)``."""
    fewer = np.array([150, 200, 200, 400])
    full, thin = np.zeros((2, 2, 4, 4))
    full[0], thin[0] = law(RUNGS, 600) + noise, law(RUNGS, fewer) + noise
    now = replace(forecast.current, radius=radius, interval=(radius, radius), null_radius=null)
    steps = ladder.Ladder(600, RUNGS, fewer, full, thin)
    return replace(forecast, _surface=Surface.of(now, steps, np.arange(600.0)[:, None]))


def test_the_forecast_starts_at_the_samples_own_radius(forecast):
    chosen, table = rwp.select_radius(*MODEL.sample(100, 600, rng=0), rng=0), forecast.table
    assert table["radius"][0] == pytest.approx(chosen.radius)
    assert table["null_radius"][0] == pytest.approx(chosen.null_radius)
    assert table["radius"].between(table["lower"], table["upper"], inclusive="neither").all()
    assert table["extrapolated"].equals(table["n_labeled"] + table["n_unlabeled"] > 600)
    assert str(forecast.summary()).split()[-1] == "(extrapolated)."


def test_forecasts_agree_with_larger_samples(forecast):
    def actual(n, u):
        X, y = MODEL.sample(n, n + u, rng=1)
        return rwp.select_radius(X, y, rng=1).radius

    # One δ* has a relative error of about sqrt(2 / n) from the noise's variance alone.
    for row in forecast.at([(400, 200), (400, 2000)]).itertuples():
        error = np.sqrt(2 / 100 + 2 / 400)
        assert abs(np.log(row.radius / actual(row.n_labeled, row.n_unlabeled))) < 3 * error


def test_free_support_falls_like_one_over_n_and_ignores_the_pool():
    X, y = MODEL.sample(200, 1000, rng=0)
    result = rwp.forecast_radius(X, y, [(200, 800), (800, 0), (200, 9000)], support="free", rng=0)
    now, labels, pool = result.table.itertuples()
    assert labels.lower < now.radius / 4 < labels.upper < now.radius / 2
    assert pool.radius == pytest.approx(now.radius)
    assert "pool" not in result.advice()


def test_labels_needed_inverts_a_known_law(forecast):
    known = from_law(forecast, lambda n, rows: -0.75 * np.log(n))
    for radius in (0.9, 0.4, 0.01):  # The last lies past the ladder.
        assert known.labels_needed(radius) == np.ceil(100 * radius ** (-4 / 3))
    assert known.labels_needed() == np.ceil(100 * 0.6 ** (-4 / 3))
    assert (known.labels_needed(1.0), known.labels_needed(1e-9)) == (100, None)
    assert "198 labels in all would bring δ* below the null radius." in known.advice()
    assert "Doubling the labels cuts δ* by 41%; doubling the pool cuts δ* by 0%" in known.advice()


@pytest.mark.parametrize(("slope", "kept"), [(-2.0, -1.0), (0.1, -0.5)])
def test_past_the_ladder_the_rate_is_one_that_theory_allows(forecast, slope, kept):
    radii = from_law(forecast, lambda n, rows: slope * np.log(n)).at([(400, 200), (4000, 0)])
    assert radii["radius"][1] / radii["radius"][0] == pytest.approx(10**kept)


def test_crowding_is_told_apart_from_the_pools_lasting_gain(forecast):
    def law(n, rows):
        return -np.log(n) - 0.2 * faded(rows / 600) + (n / rows) ** 3

    table = from_law(forecast, law).at([(100, 0), (100, 2300), (400, 2000)])
    n, rows = table["n_labeled"], table["n_labeled"] + table["n_unlabeled"]
    np.testing.assert_allclose(np.log(table["radius"]), law(n, rows) - law(100, 600), atol=0.15)


def test_interval_and_chance_come_from_the_spread_of_the_futures(forecast):
    noise = np.outer([-0.3, -0.1, 0.1, 0.3], [0, 0, 1, 1])
    row = from_law(forecast, lambda n, rows: -np.log(n), null=0.5, noise=noise).at([(200, 400)])
    scale = noise[:, 2].std(ddof=1) * np.sqrt(1 + 1 / 4)
    ends = np.exp(stats.t.interval(0.95, 3, np.log(0.5), scale))
    np.testing.assert_allclose(row[["lower", "upper", "p_usable"]].iloc[0], [*ends, 0.5])


def test_an_infinite_radius_may_become_finite(forecast):
    known = from_law(forecast, lambda n, rows: np.where(n < 200, np.inf, -np.log(n)), np.inf)
    table = known.at([(100, 500), (400, 200)])
    assert table["radius"].tolist() == pytest.approx([np.inf, 1 / 400])
    assert table["p_usable"].tolist() == [0, 1]
    assert known.labels_needed() == 200


@pytest.mark.parametrize("growth", [0.25, 4])
def test_distinct_rows_of_a_finite_table_are_foreseen(growth):
    rows = np.random.default_rng(0).integers(10_000, size=6000)
    repeats = np.bincount(np.unique(rows, return_counts=True)[1])
    expected = np.expm1(-0.6 * growth) / np.expm1(-0.6)
    # Rows seen twice number about 1,000, so Chao's estimate errs by some 3%.
    assert distinct_share(repeats, growth) == pytest.approx(expected, rel=0.09)
    assert distinct_share(np.array([0, 50, 0]), growth) == pytest.approx(growth)


def test_a_pool_of_repeated_rows_gains_nothing():
    effect = PoolEffect(RUNGS, np.ones((2, 4)), np.zeros(2), np.array([0, 0, 0, 0, 0, 120]))
    assert not effect.of_growth(100, 4).any()


def test_futures_keep_the_real_labels_and_the_pattern_of_the_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 1))
    y = np.where(np.arange(4000) < 400, X[:, 0] * (1 + rng.normal(size=4000)), np.nan)
    [future] = draw_futures(build_problem(X, y), 4000, 1, rng)
    grown = future.at(4000, 4000)
    np.testing.assert_array_equal(grown.y[:400], y[future.order[:400]])
    x, noise = np.abs(grown.X[400:, 0]), (grown.y - grown.X[:, 0])[400:]
    assert noise[x > 1].std() > 3 * noise[x < 0.5].std()  # The truth is 5.5 times.


@pytest.mark.usefixtures("few_futures")
@pytest.mark.parametrize("case", ["no pool", "rare class", "no noise", "wide", "constant"])
def test_awkward_samples_get_a_forecast(case):
    X, y = MODEL.sample(24, 24 if case == "no pool" else 60, rng=0)
    if case == "rare class":
        y[:24] = np.arange(24) == 7
    elif case == "no noise":
        y[:24] = X[:24, 0]
    elif case == "wide":
        y[4:] = np.nan
    elif case == "constant":
        X[:] = 1.0
    loss = "logistic" if case == "rare class" else "squared"
    result = rwp.forecast_radius(X, y, loss=loss, n_resamples=39, rng=0)
    table = result.table
    assert table["radius"].between(table["lower"], table["upper"]).all()
    assert table["p_usable"].between(0, 1).all()
    assert "nan" not in result.summary()
    if case == "no pool":
        assert result.at([(24, 96)])["radius"][0] < result.current.radius


@pytest.mark.parametrize("sizes", [[], (200, 400), [(1, 5)], [(9, -1)], [(9.5, 1)], [(np.nan, 1)]])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match="sizes must be pairs"):
        rwp.forecast_radius(*MODEL.sample(20, 40, rng=0), sizes)


def test_too_few_labels_and_bad_aims_are_refused(forecast):
    with pytest.raises(ValueError, match="at least 4 labeled"):
        rwp.forecast_radius(*MODEL.sample(3, 40, rng=0))
    with pytest.raises(ValueError, match="radius must be"):
        forecast.labels_needed(0)


def test_the_plot_is_solid_only_within_the_rows_at_hand(forecast):
    lines = {line.get_label(): line for line in rwp.plot_forecast(forecast).lines}
    counts, radii = lines[r"$\delta^*$, labeling the 600 rows at hand"].get_data()
    assert 550 < counts.max() <= 600
    np.testing.assert_allclose(radii, forecast.at([(n, 600 - n) for n in counts])["radius"])


def test_the_plot_takes_the_colours_of_a_users_axes(forecast):
    ax = Figure().subplots()
    ax.set_prop_cycle(color=["m", "y"])
    colors = [line.get_color() for line in rwp.plot_forecast(forecast, ax=ax).lines]
    assert colors[2:6] == ["m", "m", "y", "m"]


def test_a_thinned_pool_keeps_rare_categories_and_is_otherwise_the_first_rows():
    X, y = MODEL.sample(10, 100, rng=0)

    def thinned(X):
        return Future(as_sample(X, y, classification=False), np.arange(100), y[:10]).at(10, 30).X

    np.testing.assert_array_equal(thinned(X), X[:30])
    rows = thinned(np.column_stack([X, np.eye(100)[:, [29, 60, 99]]]))
    np.testing.assert_array_equal(rows[:10, :-3], X[:10])
    assert len(rows) == 30
    assert rows[:, -3:].sum(axis=0).tolist() == [1, 1, 1]


@pytest.mark.usefixtures("few_futures")
def test_noise_promises_no_usable_model():
    X, y = rwp.GaussianLinearModel(np.zeros(3)).sample(60, 150, rng=0)
    result = rwp.forecast_radius(X, y, [(6000, 0)], support="free", n_resamples=99, rng=0)
    assert result.table["p_usable"][0] < 0.5
    assert result.labels_needed() is None
    assert result.advice().startswith("No number of labels is likely")


def test_the_chance_of_a_signal_is_the_bayes_factors():
    X, y = rwp.GaussianLinearModel([0.3]).sample(50, 50, rng=0)
    x, y = (X[:, 0] - X.mean()) / X.std(), y - y.mean()
    # With one feature this is Zellner's g-prior.
    g = 1.01 * 50 * 4.0 ** np.arange(-3, 1)
    unexplained = 1 - g / (1 + g) * (x @ y) ** 2 / (50 * y @ y)
    odds = np.mean((1 + g) ** -0.5 * unexplained ** (-49 / 2))
    found = chance_of_signal(Request.of(build_problem(X, y), 0.0, 9, 0))
    assert found == pytest.approx(odds / (1 + odds))
