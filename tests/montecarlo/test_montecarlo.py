"""The Monte Carlo runner: seeding, checkpoints, workers and estimates."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from rwp import run_replications
from rwp.montecarlo.estimates import estimate_quantile, estimate_share
from rwp.montecarlo.identity import digest

ROOT = Path(__file__).parents[2]


def normal(cell, rng, scale=1.0):
    value = scale * rng.normal()
    return {"value": value, "capped": value if value < 1 else np.inf, "positive": value > 0}


def assert_same(first, second):
    np.testing.assert_equal(first.values, second.values)


def stored_count(folder):
    if not (folder / "draws.sqlite").exists():
        return 0
    with closing(sqlite3.connect(folder / "draws.sqlite")) as db, suppress(sqlite3.Error):
        return db.execute("SELECT count(*) FROM draws").fetchone()[0]
    return 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_streams_are_standard_and_independent():
    count = 2000
    runs = [{}, {"seed": 1}, {"name": "other"}]
    columns = [v["value"] for run in runs for _, v in run_replications(normal, "ab", count, **run)]
    assert stats.kstest(np.concatenate(columns), "norm").pvalue > 1e-4
    assert np.abs(np.corrcoef(columns) - np.eye(6)).max() < 4.5 / np.sqrt(count)


def test_draws_do_not_depend_on_workers_or_other_cells():
    alone = run_replications(normal, [{"n": 2, "d": 1}], 30)
    among = run_replications(normal, [{"n": 1}, {"d": 1.0, "n": np.int64(2)}], [5, 30], n_jobs=2)
    np.testing.assert_equal(among.values[1], alone.values[0])


def test_infinite_draws_are_stored_and_counted(tmp_path):
    first = run_replications(normal, [0], 200, checkpoint=tmp_path)
    again = run_replications(normal, [0], 200, checkpoint=tmp_path)
    assert again.n_infinite("capped") == [(first.values[0]["value"] >= 1).sum()] != [0]
    assert_same(first, again)


def test_only_missing_replications_are_computed(tmp_path, monkeypatch):
    run_replications(normal, "a", 20, checkpoint=tmp_path)
    expected = run_replications(normal, "ab", 50)
    seeds, default_rng = [], np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda s: seeds.append(s) or default_rng(s))
    more = run_replications(normal, "ab", 50, checkpoint=tmp_path)
    fewer = run_replications(normal, "a", 7, checkpoint=tmp_path)
    assert (more.n_reused, fewer.n_reused, len(seeds)) == (20, 7, 80)
    assert_same(more, expected)
    np.testing.assert_equal(fewer.values[0]["value"], expected.values[0]["value"][:7])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed is 0 there and 1 here"),
        ({"name": "other"}, "name is"),
        ({"function": partial(normal, scale=3.0)}, "scale is 2 there and 3 here"),
        ({"function": lambda cell, rng: {"value": 0}}, "code has changed"),
    ],
)
def test_another_configuration_is_refused(tmp_path, change, message):
    study = {"function": partial(normal, scale=2.0), "cells": [0], "replications": 3}
    run_replications(**study, checkpoint=tmp_path)
    with pytest.raises(ValueError, match=f"another configuration.*{message}"):
        run_replications(**study | change, checkpoint=tmp_path)
    assert run_replications(**study, checkpoint=tmp_path).n_reused == 3


def test_identity_follows_content():
    def shifted(by):
        return lambda x: x + by

    long = np.arange(1000.0)
    values = [long, long[::-1], long[:3], shifted(1), shifted(2), lambda x: x, np.inf, None, "1", 1]
    assert len({digest(value) for value in values}) == len(values)
    assert digest([long, shifted(1), np.nan]) == digest((long.copy(), shifted(1), float("nan")))


def test_unreadable_checkpoints_are_refused(tmp_path):
    run_replications(normal, [0], 1, checkpoint=tmp_path)
    file = tmp_path / "draws.sqlite"
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="format 99"):
        run_replications(normal, [0], 1, checkpoint=tmp_path)
    file.write_text("some other file" * 20)
    with pytest.raises(ValueError, match="Delete it"):
        run_replications(normal, [0], 1, checkpoint=tmp_path)
    with pytest.raises(ValueError, match="is a file"):
        run_replications(normal, [0], 1, checkpoint=file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cells": []}, "empty"),
        ({"cells": [1, 1.0]}, "equal"),
        ({"replications": 0}, "positive integer"),
        ({"replications": 2.5}, "positive integer"),
        ({"replications": [1, 2]}, "one for each"),
        ({"replications": 10**12}, "at most"),
        ({"seed": -1}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"scheduler": ""}, "address"),
        ({"function": None}, "callable"),
        ({"function": lambda cell, rng: 1.0}, "named numbers"),
        ({"function": lambda cell, rng: {"a": [1.0]}}, "named numbers"),
        ({"function": lambda cell, rng: {str(rng.random()): 1}}, "every name"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        run_replications(**{"function": normal, "cells": [0], "replications": 3} | change)


def test_an_error_names_its_replication():
    with pytest.raises(ZeroDivisionError, match="replication 0 of the cell 0"):
        run_replications(lambda cell, rng: {"inverse": 1 / cell}, [1, 0], 5)


SLOW_STUDY = """
import signal, sys, time, rwp

def slow(cell, rng):
    time.sleep(0.02)
    return {"value": rng.normal()}

signal.signal(signal.SIGINT, signal.default_int_handler)
draws = rwp.run_replications(slow, "a", 100, checkpoint=sys.argv[1], n_jobs=int(sys.argv[2]))
print(draws.n_reused, *draws.values[0]["value"])
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("stop", "n_jobs"), [("SIGKILL", "1"), ("SIGINT", "2")])
def test_resumes_after_a_signal(tmp_path, stop, n_jobs):
    command = [sys.executable, "-c", SLOW_STUDY, str(tmp_path), n_jobs]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: stored_count(tmp_path) > 2)
        process.send_signal(getattr(signal, stop))
    kept = stored_count(tmp_path)
    n_reused, *values = map(float, subprocess.check_output(command, cwd=ROOT).split())
    assert 2 < kept == n_reused < 100 == stored_count(tmp_path)
    assert values == run_replications(normal, "a", 100).values[0]["value"].tolist()


def test_dask_cluster_survives_a_killed_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    marker, parent = tmp_path / "killed", os.getpid()
    expected = run_replications(normal, "ab", 20)
    fatal = expected.values[1]["value"][10]

    def dies_once(cell, rng):
        value = rng.normal()
        if value == fatal and os.getpid() != parent and not marker.exists():
            marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return {"value": value, "pid": os.getpid()}

    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    ) as cluster:
        options = {"scheduler": cluster.scheduler_address, "checkpoint": tmp_path}
        draws = run_replications(dies_once, "ab", 20, **options)
        with pytest.raises(ValueError, match="jobs or a scheduler"):
            run_replications(normal, "a", 1, n_jobs=2, scheduler=cluster.scheduler_address)
    assert draws.values[1]["pid"][10] not in (parent, int(marker.read_text()))
    assert stored_count(tmp_path) == 40
    for found, wanted in zip(draws.values, expected.values, strict=True):
        np.testing.assert_equal(found["value"], wanted["value"])


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"\[dask\]"):
        run_replications(normal, [0], 1, scheduler="inproc://unused")


@pytest.mark.parametrize(("count", "level"), [(30, 0.5), (200, 0.95), (1000, 0.95), (20, 0.99)])
def test_quantile_interval_agrees_with_scipy(count, level):
    draws = np.random.default_rng(0).exponential(size=count)
    found = estimate_quantile(draws, level)
    low, high = stats.quantile_test(draws, p=level).confidence_interval(0.95)
    assert (found.lower, found.upper) == (low, np.inf if np.isnan(high) else high)
    assert found.lower <= found.value <= found.upper


def test_infinite_draws_raise_the_quantile():
    draws = [*range(90), *[np.inf] * 10]
    assert estimate_quantile(draws, 0.95).value == np.inf
    assert estimate_quantile(draws, 0.8).value == 80
    with pytest.raises(ValueError, match="NaN"):
        estimate_quantile([1.0, np.nan], 0.5)


def test_share_agrees_with_scipy():
    found = estimate_share(np.arange(300) < 281)
    expected = stats.binomtest(281, 300).proportion_ci(method="wilson")
    assert (found.value, found.lower, found.upper) == pytest.approx((281 / 300, *expected))
