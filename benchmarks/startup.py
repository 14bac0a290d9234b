"""What a user waits for before any work is done."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, timed

COMMAND = "from rwp.cli import main; main()"


def run_python(code: str, *arguments: str, **variables: str) -> float:
    """Return the seconds that a new interpreter takes."""
    words, env = [sys.executable, "-c", code, *arguments], os.environ | variables
    return timed(lambda: subprocess.run(words, env=env, check=True, capture_output=True), 1)[1]


def waits(_: Path | None) -> Iterator[Comparison]:
    numpy = run_python("import numpy")
    yield Comparison("`import rwp`", "`import numpy`", run_python("import rwp"), numpy, 2, False)
    yield Comparison("`rwp --help`", "the same", run_python(COMMAND, "--help"), numpy, 4, False)
    readme = ["fit", "--example", "diabetes", "--radius", "rwp"]
    with tempfile.TemporaryDirectory() as cache:
        for job in ("first run, compiling", "later runs"):
            seconds = run_python(COMMAND, *readme, NUMBA_CACHE_DIR=cache)
            yield Comparison(f"The README's command, {job}", "the limit", seconds, 15, 1, False)
