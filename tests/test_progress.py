import io
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import rwp
from rwp import progress
from tests.problems import random_problem


def capture(monkeypatch, terminal=True):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    return stream


@progress.shows_progress
def work(rounds):
    progress.report_round(rounds)
    return work(rounds - 1) + 1 if rounds else 0


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_shown_on_a_terminal_only(terminal, monkeypatch):
    stream = capture(monkeypatch, terminal)
    X, y, _ = random_problem(0)
    with rwp.show_progress(delay=0):
        progress.report_stage("Fitting")
        time.sleep(0.15)  # The line is redrawn ten times a second.
        rwp.solve(X, y, 0.1)
    assert ("Fitting, round 1" in stream.getvalue()) == terminal


def test_nested_calls_share_one_line_and_erase_it(monkeypatch):
    stream = capture(monkeypatch)
    monkeypatch.setattr(progress, "_DELAY", 0.0)
    assert work(3) == 3
    text = stream.getvalue()
    assert "Solving, round 3" in text
    assert "\n" not in text
    assert not text.rstrip("\r").rsplit("\r")[-1].strip()


def test_a_short_call_does_not_load_tqdm(monkeypatch):
    stream = capture(monkeypatch)
    monkeypatch.setitem(sys.modules, "tqdm", None)
    assert work(3) == 3
    assert not stream.getvalue()


def test_workers_draw_no_line(monkeypatch):
    stream = capture(monkeypatch)
    monkeypatch.setattr(progress, "_DELAY", 0.0)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(work, 3).result() == 3
    assert not stream.getvalue()
