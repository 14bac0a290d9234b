"""A job past the documented size limits is refused before it takes the memory."""

import gzip
import os
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS.")

CAP = 2 * 2**30
# Each thread reserves address space, so their number must not depend on the machine.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}


def run_capped(code, *arguments, folder):
    cap = f"import resource; resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))"
    return subprocess.run(
        [sys.executable, "-c", f"{cap}\n{code}", *arguments],
        cwd=folder,
        env=os.environ | ONE_THREAD,
        capture_output=True,
        text=True,
        timeout=120,
    )


def assert_command_refuses(arguments, message, folder):
    result = run_capped("from rwp.cli import main; main()", *arguments.split(), folder=folder)
    assert result.returncode in (1, 2)
    assert "Traceback" not in result.stderr
    assert message in result.stderr.partition("Error:")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sizes 100,4001600", "Check the sizes (the largest is 4,001,600)"),
        ("--sizes 1004001600", "sizes must be at most 100,000,000"),
        ("--gamma 2e6", "more than 100,000,000 numbers"),
        ("--dims 1235", "dims must be at most 200"),
        ("--dims 1 --sizes 2,3 --replications 500000000", "at most 10,000,000"),
    ],
)
def test_a_mistyped_study_is_refused(tmp_path, options, message):
    assert_command_refuses(f"scaling {options} --out out", message, tmp_path)
    assert not (tmp_path / "out").exists()


def test_too_many_categories_are_refused_before_they_are_encoded(tmp_path):
    words = [f"w{i}" for i in range(100)] * 500  # 2.04 GB as 5,100 columns of floats.
    table = pd.DataFrame({f"x{j}": words for j in range(51)}).assign(y=pd.Series([1, 2, 3]))
    table.to_csv(tmp_path / "wide.csv", index=False)
    assert_command_refuses("fit wide.csv --target y", "the limit is 5,000", tmp_path)


@pytest.mark.parametrize(
    ("piece", "message"), [(b"1,2\n", "20,000,000 rows"), (b"1,2,", "line past")]
)
def test_a_small_file_that_unpacks_without_end_is_refused(tmp_path, piece, message):
    (tmp_path / "t.csv.gz").write_bytes(
        gzip.compress(b"a,y\n") + gzip.compress(piece * 10**6) * 2000
    )
    assert_command_refuses("fit t.csv.gz --target y", message, tmp_path)


def test_a_stray_cell_far_to_the_right_costs_no_memory(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "y"], *([i % 7, i % 5] for i in range(9000))]:
        book.active.append(row)
    book.active["XFD8"] = " "
    book.save(tmp_path / "t.xlsx")
    arguments = "fit", "t.xlsx", "--target=y", "--radius=0"
    result = run_capped("from rwp.cli import main; main()", *arguments, folder=tmp_path)
    assert (result.returncode, "9,000 labeled" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("model.sample(10, 10**10)", "n_rows must be at most"),
        ("rwp.select_radius(*model.sample(50, 99), n_resamples=10**9)", "at most 100,000"),
        ("rwp.radius_path(*model.sample(50, 99), n_radii=10**10)", "at most 10,000"),
        ("rwp.solve(*model.sample(200_000, 200_000), 0.1, cost='graph')", "10,000,000,000"),
    ],
)
def test_the_library_refuses_too(tmp_path, call, message):
    code = f"import rwp; model = rwp.GaussianLinearModel([1.0, 1.0]); {call}"
    error = run_capped(code, folder=tmp_path).stderr.splitlines()[-1]
    assert error.startswith("ValueError")
    assert message in error
