"""Run blocks of replications: in this process, in local processes, or on a Dask cluster."""

import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from rwp.montecarlo.checkpoint import Outcomes

Replicate = Callable[[Any, np.random.Generator], Mapping[str, Any]]

CONNECT_SECONDS = 10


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
                outcomes[number] = _numbers(block.function(block.cell, np.random.default_rng(seed)))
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
    # Items are already sized by time, so joblib must not batch them again.
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    yield from parallel(joblib.delayed(function)(item) for item in items)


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
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()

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
