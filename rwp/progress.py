"""A line on the terminal that says what long work is doing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_line: ContextVar[Any] = ContextVar("progress line", default=None)


@contextmanager
def show_progress(*, delay: float = 2.0) -> Iterator[None]:
    """Show what the fits and profiles in this block are doing, if standard error is a terminal.

    Parameters
    ----------
    delay : float
        Seconds before the line appears. It is erased at the end.

    Returns
    -------
    context manager

    Examples
    --------
    >>> import rwp
    >>> with show_progress():
    ...     fit = rwp.solve([[-1.0], [1.0], [0.0]], [-1.0, 1.0, None], 0.1)
    """
    from tqdm import tqdm

    layout = "[{elapsed}] {desc}{postfix}"
    with tqdm(desc="Solving", bar_format=layout, delay=delay, disable=None, leave=False) as line:
        token = _line.set(line)
        try:
            yield
        finally:
            _line.reset(token)


def report_stage(stage: str = "Solving") -> None:
    """Name the work that the coming rounds belong to."""
    if (line := _line.get()) is not None:
        line.set_description_str(stage, refresh=False)


def report_round(number: int) -> None:
    """Count a round of the solver."""
    if (line := _line.get()) is not None:
        line.set_postfix_str(f"round {number}", refresh=False)
        line.update()
