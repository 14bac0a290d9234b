"""Run blocks of replications: in this process, in local processes, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from rwp.montecarlo.checkpoint import Outcomes

Replicate = Callable[[Any, np.random.Generator], Mapping[str, Any]]

CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.2
_KILLED = (
    "A worker process was killed or crashed. The usual cause is lack of memory, which fewer "
    "workers would ease."
)


@dataclass(frozen=True)
class Block:
    """Some replications of one cell: the unit of work, and of checkpointing."""

    function: Replicate
    cell: Any
    key: str
    entropy: int
    numbers: Sequence[int]


@dataclass(frozen=True)
class Finished:
    """The outcomes of a block, and how long it took."""

    key: str
    outcomes: Outcomes
    seconds: float


Execute = Callable[[Sequence[Block]], Generator[Finished, None, None]]


def run_block(block: Block) -> Finished:
    """Run each replication on a random stream that depends on its cell and number alone."""
    outcomes = {}
    # More BLAS threads would oversubscribe the cores, and can change the last bits of a sum.
    with threadpool_limits(1):
        start = time.perf_counter()
        for number in block.numbers:
            seed = np.random.SeedSequence(block.entropy, spawn_key=(number,))
            try:
                # What one replication writes to its cell must not reach the next.
                cell = deepcopy(block.cell)
                outcomes[number] = _numbers(block.function(cell, np.random.default_rng(seed)))
            except Exception as error:
                error.add_note(f"In replication {number} of the cell {block.cell!r:.300}.")
                raise
    return Finished(block.key, outcomes, time.perf_counter() - start)


def _numbers(outcome: object) -> dict[str, float]:
    if isinstance(outcome, Mapping) and outcome:
        named = all(isinstance(name, str) for name in outcome)
        if named and all(isinstance(value, Real | np.bool_) for value in outcome.values()):
            return {name: float(value) for name, value in outcome.items()}
    raise ValueError(
        f"function must return named numbers, such as {{'profile': 0.1}}; got {outcome!r:.200}."
    )


def map_locally(
    function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int
) -> Generator[Any, None, None]:
    """Yield the function's result for each item, as ``n_jobs`` local processes finish them."""
    watch = {"initializer": _exit_with, "initargs": (os.getpid(),)} if os.name == "posix" else {}
    # Without max_nbytes=None, large arrays would arrive read-only.
    with joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None, **watch):
        # Items are already sized by time, so joblib must not batch them again.
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    try:
        results = parallel(joblib.delayed(function)(item) for item in items)
        try:
            for result in results:  # noqa: UP028
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # That the rest was cancelled.
                results.close()
    except TerminatedWorkerError:
        raise ChildProcessError(_KILLED) from None


def _exit_with(parent: int) -> None:
    """End this worker once its parent has gone, as after a signal that allows no cleaning up."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_workers(n_jobs: int) -> Iterator[Execute]:
    """Provide a function that yields blocks as ``n_jobs`` local processes finish them."""
    yield lambda blocks: map_locally(run_block, blocks, n_jobs)


@contextmanager
def dask_workers(address: str) -> Iterator[Execute]:
    """Provide a function that yields blocks as a Dask cluster finishes them.

    The scheduler gives a lost worker's blocks to another, and their seeds go with them.
    """
    try:
        import distributed
    except ImportError as error:
        raise ValueError(
            "A scheduler needs Dask. Install the extra, from the source folder: "
            "pip install '.[dask]'."
        ) from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address!r} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error

    def execute(blocks: Sequence[Block]) -> Generator[Finished, None, None]:
        # A block is wrapped so that Dask pickles it whole and does not rebuild its dataclasses.
        futures = [client.submit(_Task(block), pure=False) for block in blocks]
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except distributed.KilledWorker:
            raise ChildProcessError(_KILLED) from None

    with client:
        if not client.nthreads():
            message = f"Waiting for a worker. Start one with `dask worker {address} --nthreads 1`."
            warnings.warn(message, stacklevel=4)
        yield execute


class _Task:
    def __init__(self, block: Block) -> None:
        self.block = block

    def __call__(self) -> Finished:
        return run_block(self.block)
