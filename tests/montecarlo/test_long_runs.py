"""Checkpoints across versions, lost workers, signals, and functions that write to their cell."""

import json
import os
import runpy
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import rwp
from rwp.montecarlo.identity import code_digest, describe_study, digest
from tests.montecarlo.test_montecarlo import stored_count, wait_until

RELEASED = Path(__file__).parents[1] / "released" / "rates"
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

STUDY = '''
def draw(cell, rng, *, scale=2):
    """A docstring."""
    squares = [k**2 for k in range(3) if k not in {1, 5}]
    return {f"value{len(squares[1:]):d}": scale * rng.normal() + cell(1)}
cells = [lambda x: x + 1, lambda x: x - 1]
'''


def load(folder, text=STUDY, name="study.py"):
    (folder / name).write_text(text)
    study = runpy.run_path(str(folder / name), run_name="__main__")
    return study["draw"], study["cells"]


def test_a_released_checkpoint_resumes(tmp_path):
    shutil.copy(RELEASED / "draws.sqlite", tmp_path)
    result = rwp.scaling_study([1, 2], [50, 100], replications=80, checkpoint=tmp_path)
    assert result.draws.n_reused == 320
    expected = pd.read_csv(RELEASED / "quantiles.csv")["quantile"]
    np.testing.assert_allclose(result.quantiles["quantile"], expected, rtol=1e-7)
    with pytest.raises(ValueError, match="gamma is 2 there"):
        rwp.scaling_study([1], [50], gamma=3, checkpoint=tmp_path)


def test_identity_is_the_same_in_every_python(tmp_path):
    draw, cells = load(tmp_path)
    assert digest([draw, cells]) == "4c98a81d6a41fe24b95e5d262fa8ee2d"
    assert digest(cells[0]) != digest(cells[1])


def test_identity_ignores_layout_and_sees_edits(tmp_path):
    draw = load(tmp_path)[0]
    before = code_digest(draw)
    relaid = "# A comment.\n" + STUDY.replace("A docstring", "Another").replace(" * ", "*")
    assert code_digest(load(tmp_path, relaid)[0]) == code_digest(draw) == before
    edited = load(tmp_path, STUDY.replace("+ cell", "-  cell"))[0]
    # The first function is still running the old code, whatever its file now says.
    assert code_digest(edited) not in (before, code_digest(draw))


def test_a_checkpoint_keyed_by_bytecode_is_migrated(tmp_path):
    draw, cells = load(tmp_path)
    first = rwp.run_replications(draw, cells, 5, checkpoint=tmp_path)

    def store(study):
        with closing(sqlite3.connect(tmp_path / "draws.sqlite")) as db, db:
            db.execute("UPDATE study SET configuration = ?", (json.dumps(study),))
            for cell in cells:
                keys = digest(cell, bytecode=True), digest(cell)
                db.execute("UPDATE draws SET cell = ? WHERE cell = ?", keys)

    released = describe_study("study", 0, draw, bytecode=True)
    store(released | {"code": "0" * 32})
    with pytest.raises(ValueError, match="version of Python that made them"):
        rwp.run_replications(draw, cells, 5, checkpoint=tmp_path)
    store(released)
    again = rwp.run_replications(draw, cells, 5, checkpoint=tmp_path)
    assert again.n_reused == stored_count(tmp_path) == 10
    np.testing.assert_equal(again.values, first.values)
    with closing(sqlite3.connect(tmp_path / "draws.sqlite")) as db:
        (stored,) = db.execute("SELECT configuration FROM study").fetchone()
    assert json.loads(stored) == describe_study("study", 0, draw) != released


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_replication_writes_to_its_own_cell(n_jobs):
    def writes(cell, rng):
        cell += 1
        return {"value": cell[0]}

    cell = np.zeros(300_000)  # Large enough for joblib to map it from a file.
    draws = rwp.run_replications(writes, [cell], 6, n_jobs=n_jobs)
    assert draws.values[0]["value"].tolist() == [1] * 6
    assert not cell.any()


@posix
def test_a_killed_worker_is_one_message_and_the_study_resumes(tmp_path):
    marker = str(tmp_path / "spare")

    def dies(cell, rng):
        if cell == "b" and not os.path.exists(marker):
            os.kill(os.getpid(), signal.SIGKILL)
        return {"value": rng.normal()}

    rwp.run_replications(dies, "a", 4, n_jobs=2, checkpoint=tmp_path)
    with pytest.raises(ChildProcessError, match=r"was killed.*again to resume"):
        rwp.run_replications(dies, "ab", 4, n_jobs=2, checkpoint=tmp_path)
    Path(marker).touch()
    assert rwp.run_replications(dies, "ab", 4, n_jobs=2, checkpoint=tmp_path).n_reused == 4


ENDLESS = """
import contextlib, sys, time, click, rwp
from rwp.cli.interrupts import resumable

@click.command()
def main():
    with resumable(folder) if manner == "command" else contextlib.nullcontext():
        slow = lambda cell, rng: {"value": time.sleep(0.02) or 0}
        rwp.run_replications(slow, "a", 10**5, checkpoint=folder, n_jobs=2)

folder, manner = sys.argv[1:]
main([])
"""


@posix
@pytest.mark.parametrize(("manner", "status"), [("command", 143), ("script", -15)])
def test_workers_end_with_their_parent(tmp_path, manner, status):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    words, log = [sys.executable, "-c", ENDLESS, str(tmp_path), manner], tmp_path / "log"
    with log.open("w") as errors, subprocess.Popen(words, stderr=errors) as parent:
        wait_until(lambda: stored_count(tmp_path) > 2)
        workers = psutil.Process(parent.pid).children()
        parent.terminate()
    assert parent.returncode == status
    assert len(workers) >= 2
    wait_until(lambda: not any(map(alive, workers)))
    assert ("same command to resume" in log.read_text()) == (manner == "command")
