import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import rwp
from rwp._search.compiled import on_first_compile
from rwp._search.scan import scan_blocks
from tests.problems import random_problem

RUN = """
import rwp
from tests.search.test_compiled import compilations
print(compilations(None, None)["count"])
draws = rwp.run_replications(compilations, [0], 4, n_jobs=2)
print(draws.values[0]["count"].sum())
"""


def use_every_kernel(arrange=np.asarray):
    for n, pool, d in [(30, 60, 1), (30, 60, 2), (600, 5000, 2), (1000, 4000, 20)]:
        X, y, coef = random_problem(0, n=n, pool=pool, d=d)
        rwp.solve(arrange(X), arrange(y), 0.1)
        rwp.wasserstein_profile(arrange(X), arrange(y), coef)
        if d == 2:
            rwp.solve(arrange(X), arrange(y), 0.1, loss="huber")


def compilations(cell, rng):
    calls = []
    with on_first_compile(lambda: calls.append(1)):
        use_every_kernel()
    return {"count": len(calls)}


def python(code, paths, **variables):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))} | variables
    words = [sys.executable, "-c", code]
    return subprocess.run(words, env=env, cwd=paths[0], check=True, capture_output=True, text=True)


def test_later_runs_and_their_workers_compile_nothing():
    use_every_kernel()
    paths = [Path(__file__).parents[2], Path(rwp.__file__).parents[1]]
    assert python(RUN, paths).stdout.split() == ["0", "0.0"]


def test_other_losses_and_array_layouts_compile_nothing():
    def frozen(values):
        values = np.asfortranarray(values, dtype=np.float32)
        values.flags.writeable = False
        return values

    use_every_kernel()
    calls = []
    with on_first_compile(lambda: calls.append(1)):
        use_every_kernel(frozen)
        for n, pool in [(30, 60), (300, 1500)]:
            X, y, _ = random_problem(0, loss="logistic", n=n, pool=pool, d=2)
            for loss in ("logistic", "hinge", "huber", "quantile"):
                rwp.solve(X, y, 1, loss=loss, cost="cityblock", ridge=1)
    assert not calls


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "rwp"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(rwp.__file__).parent, package, ignore=ignored)
    # A file in a folder's place stops even an administrator from writing there.
    blocked = package / "_search" / "__pycache__"
    blocked.touch()
    code = """
import numpy as np
from rwp._search import scan, tree
print(type(scan.scan_tree._cache).__name__, sorted(tree.build_tree(np.eye(3)).order.tolist()))
"""
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python(code, [tmp_path], **homes).stdout.strip() == "NullCache [0, 1, 2]"


SMALL_KERNEL = """
import numba
from rwp._search.compiled import fmax, helper, kernel, on_first_compile

@helper
def inverse(x):
    return 1.0 / x

@kernel
def small(x):
    return fmax(inverse(x), 0.0)

with on_first_compile(lambda: print("compiled")):
    print(small(0.0), numba.config.DISABLE_JIT)
"""


def run_small_kernel(folder, code="import small", **variables):
    if not (folder / "small.py").exists():
        (folder / "small.py").write_text(SMALL_KERNEL)
    paths = [folder, Path(rwp.__file__).parents[1]]
    return python(code, paths, NUMBA_CACHE_DIR=str(folder), **variables).stdout.split()


def test_emptied_cache_files_are_replaced(tmp_path):
    run_small_kernel(tmp_path)
    for pattern in ("*.nbi", "*.nbc"):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(b"")
        assert run_small_kernel(tmp_path) == ["compiled", "inf", "0"]
    assert run_small_kernel(tmp_path) == ["inf", "0"]


def test_a_change_to_an_imported_helper_is_noticed(tmp_path):
    (tmp_path / "small.py").write_text(
        "from rwp._search.compiled import kernel\nfrom other import level\n"
        "@kernel\ndef small():\n    return level()\nprint(small())"
    )
    for level in ("1", "22"):
        (tmp_path / "other.py").write_text(
            f"from rwp._search.compiled import helper\n@helper\ndef level():\n    return {level}"
        )
        assert run_small_kernel(tmp_path) == [level]


WITHOUT_INTERNALS = """
import sys
import numba
numba.njit(lambda: 0)()  # Numba's own modules take what they need.
for name in "caching", "compiler_lock", "event":
    sys.modules[f"numba.core.{name}"] = None
del numba.core.cpu.CPUTargetOptions
import small
assert "_nrt" not in small.small.targetoptions
"""


def test_kernels_run_and_are_cached_without_numbas_internals(tmp_path):
    assert run_small_kernel(tmp_path, WITHOUT_INTERNALS) == ["inf", "0"]
    assert list(tmp_path.rglob("*.nbc"))


def test_this_numba_takes_the_private_options():
    assert {"_nrt", "no_cfunc_wrapper"} <= scan_blocks.targetoptions.keys()


def test_disabling_the_jit_affects_other_code_only(tmp_path):
    assert run_small_kernel(tmp_path, NUMBA_DISABLE_JIT="1") == ["compiled", "inf", "1"]
