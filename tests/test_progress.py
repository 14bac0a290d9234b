import io
import sys
import time

import pytest

import rwp
from rwp import progress
from tests.problems import random_problem


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_shown_on_a_terminal_only(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    X, y, _ = random_problem(0)
    with rwp.show_progress(delay=0):
        progress.report_stage("Fitting")
        time.sleep(0.15)  # The line is redrawn ten times a second.
        rwp.solve(X, y, 0.1)
    assert ("Fitting, round 1" in stream.getvalue()) == terminal
