"""The Monte Carlo runner that every study uses."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from tqdm import tqdm

from rwp._checks import check_count
from rwp._docs import documented
from rwp.montecarlo.checkpoint import Outcomes, open_checkpoint
from rwp.montecarlo.identity import describe_study, digest
from rwp.montecarlo.workers import Block, Replicate, dask_workers, local_workers

MAX_REPLICATIONS = 10_000_000
MAX_JOBS = 1024
# A block is what an interruption costs each worker; it must also outweigh its dispatch.
BLOCK_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Draws:
    """The outcomes of a study. Iterating gives each cell with its values.

    Attributes
    ----------
    cells : tuple
        The cells, in the order given.
    values : tuple of dict
        For each cell, each name's values in order of replication. Infinities and NaN are kept.
    n_reused : int
        How many replications came from the checkpoint.
    """

    cells: tuple[Any, ...]
    values: tuple[dict[str, np.ndarray], ...]
    n_reused: int

    def __iter__(self) -> Iterator[tuple[Any, dict[str, np.ndarray]]]:
        return zip(self.cells, self.values, strict=True)

    def n_infinite(self, name: str) -> list[int]:
        """Count the infinite values of ``name`` in each cell."""
        return [int(np.isinf(values[name]).sum()) for values in self.values]


@documented
def run_replications(
    function: Replicate,
    cells: Iterable[Any],
    replications: int | Sequence[int],
    *,
    name: str = "study",
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | Path | None = None,
    progress: bool = False,
) -> Draws:
    """Call ``function(cell, rng)`` many times for each cell.

    A replication's random stream depends only on ``seed``, ``name``, its cell's content and its
    number. So results do not depend on the workers, the other cells, or interruptions.

    Parameters
    ----------
    function : callable
        Picklable; returns a dict of numbers, with the same names throughout a cell. Bind settings
        that all cells share with `functools.partial`.
    cells : iterable
        Distinct settings: numbers, strings, arrays, or tuples, dicts and dataclasses of them.
        Each replication gets its own copy, which it may write to.
    replications : int or sequence of int
        How many for every cell, or for each.
    name : str
        Studies with different names draw independent samples from one seed.
    {seed, workers, scheduler}
    checkpoint : path, optional
        A folder that keeps finished replications. A later call computes only those that are
        missing, so cells and replications can be added. The folder is refused if ``name``,
        ``seed``, or the function's name, bound arguments or own code differ. Changes in what
        the function calls are not seen.
    {progress}

    Returns
    -------
    Draws

    Raises
    ------
    ChildProcessError
        If a worker is killed.

    Examples
    --------
    >>> def spread(n, rng):
    ...     sample = rng.normal(size=n)
    ...     return {"mean": sample.mean(), "range": np.ptp(sample)}
    >>> for n, values in run_replications(spread, [10, 100], 50):
    ...     print(n, values["range"].shape)
    10 (50,)
    100 (50,)
    """
    cells = tuple(cells)
    keys = [digest(cell) for cell in cells]
    counts = _check_counts(replications, keys)
    workers = check_workers(n_jobs, scheduler)
    if not callable(function):
        raise ValueError(f"function must be callable as function(cell, rng); got {function!r}.")
    if isinstance(seed, bool) or not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"seed must be a non-negative integer; got {seed!r}.")
    configurations = [describe_study(name, seed, function, bytecode=b) for b in (False, True)]
    cell_of = dict(zip(keys, cells, strict=True))
    entropy = {key: int(digest([seed, name, key]), 16) for key in keys}

    def block(key: str, numbers: Sequence[int]) -> Block:
        return Block(function, cell_of[key], key, entropy[key], numbers)

    with open_checkpoint(checkpoint, *configurations) as store, resume_hint(checkpoint):
        for key, cell in cell_of.items():
            if checkpoint is not None and (earlier := digest(cell, bytecode=True)) != key:
                store.rename(earlier, key)
        done = {key: store.load(key, count) for key, count in counts.items()}
        missing = {key: [i for i in range(counts[key]) if i not in done[key]] for key in keys}
        total, n_reused = sum(counts.values()), sum(map(len, done.values()))
        with (
            local_workers(workers) if scheduler is None else dask_workers(scheduler) as execute,
            tqdm(
                desc=name, total=total, initial=n_reused, unit="draw", disable=not progress
            ) as bar,
        ):
            seconds_each: dict[str, float] = {}

            def complete(blocks: Sequence[Block]) -> None:
                with closing(execute(blocks)) as results:
                    for result in results:
                        store.save(result.key, result.outcomes)
                        done[result.key].update(result.outcomes)
                        seconds_each[result.key] = result.seconds / len(result.outcomes)
                        bar.update(len(result.outcomes))

            # Single replications of every cell come first, so that a faulty cell fails at once.
            # The first pays for imports and compilation; the second times the cell.
            for first in (0, 1):
                complete([block(k, m[first : first + 1]) for k, m in missing.items() if m[first:]])
            parts = [
                (key, numbers)
                for key in sorted(seconds_each, key=seconds_each.__getitem__)
                for numbers in _split(missing[key][2:], seconds_each[key])
            ]
            # The last blocks are short, so that the workers finish together.
            parts[-workers:] = [
                (key, piece)
                for key, numbers in parts[-workers:]
                for piece in _split(numbers, 5 * seconds_each[key])
            ]
            complete([block(*part) for part in parts])
    return Draws(cells, tuple(_columns(cell_of[key], done[key]) for key in keys), n_reused)


def joined(parts: Sequence[Draws]) -> Draws:
    """Return the draws of several runs, one after another."""
    cells = tuple(cell for part in parts for cell in part.cells)
    values = tuple(values for part in parts for values in part.values)
    return Draws(cells, values, sum(part.n_reused for part in parts))


@contextmanager
def resume_hint(checkpoint: str | Path | None) -> Iterator[None]:
    """Add to the error for a lost worker what became of the finished draws."""
    try:
        yield
    except ChildProcessError as error:
        hint = f"Finished draws are in {checkpoint}. Run the same study again to resume."
        if checkpoint is None:
            hint = "Give a checkpoint folder to keep finished draws."
        raise ChildProcessError(f"{error} {hint}") from None


def _split(numbers: list[int], seconds_each: float) -> list[list[int]]:
    size = max(1, int(BLOCK_SECONDS / max(seconds_each, 1e-5)))
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def _columns(cell: Any, outcomes: Outcomes) -> dict[str, np.ndarray]:
    rows = [outcomes[number] for number in range(len(outcomes))]
    for row in rows:
        if row.keys() != rows[0].keys():
            raise ValueError(
                f"function returned the names {sorted(rows[0])} and {sorted(row)} in the cell "
                f"{cell!r:.300}. Return every name each time, with NaN where there is no value."
            )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _check_counts(replications: int | Sequence[int], keys: list[str]) -> dict[str, int]:
    if not keys:
        raise ValueError("cells is empty. Give at least one.")
    if len(set(keys)) < len(keys):
        raise ValueError("Two cells are equal, and would get the same draws. List each cell once.")
    given = np.asarray(replications, dtype=object)
    if given.shape not in ((), (len(keys),)):
        raise ValueError(
            f"replications must be one number, or one for each of the {len(keys)} cells; "
            f"got {given.size}."
        )
    counts = [check_count("replications", count) for count in np.broadcast_to(given, len(keys))]
    check_count("The total of replications", sum(counts), most=MAX_REPLICATIONS)
    return dict(zip(keys, counts, strict=True))


def check_workers(n_jobs: int | None, scheduler: str | None) -> int:
    """Return the number of local processes."""
    if scheduler is not None:
        # Dask would take an empty address as a request to start a cluster.
        if not isinstance(scheduler, str) or not scheduler.strip():
            raise ValueError(f"scheduler must be an address, tcp://HOST:PORT; got {scheduler!r}.")
        if n_jobs is not None:
            raise ValueError("Give a number of jobs or a scheduler: a cluster has its own workers.")
    if n_jobs is None:
        return 1
    return joblib.cpu_count() if n_jobs == -1 else check_count("n_jobs", n_jobs, most=MAX_JOBS)
