"""A line on the terminal that says what long work is doing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from time import monotonic
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_DELAY = 2.0


class _Line:
    """Does nothing but read the clock until ``delay`` has passed."""

    def __init__(self, delay: float) -> None:
        self.stage, self.detail = "Solving", ""
        self._start = monotonic()
        self._due = self._start + delay
        self._bar: Any = None

    def draw(self) -> None:
        if (now := monotonic()) < self._due:
            return
        if self._bar is None and not _owns_terminal():
            self._due = float("inf")
            return
        from tqdm import tqdm

        text = f"[{tqdm.format_interval(now - self._start)}] {self.stage}{self.detail}"
        if self._bar is None:
            self._bar = tqdm(desc=text, bar_format="{desc}", leave=False)
        else:
            self._bar.set_description_str(text)
        self._due = now + 0.1

    def erase(self) -> None:
        if self._bar is not None:
            self._bar.close()


_line: ContextVar[_Line | None] = ContextVar("progress line", default=None)


def _owns_terminal() -> bool:
    """Return whether standard error is a terminal. Workers would write over each other."""
    from multiprocessing import parent_process
    from threading import current_thread, main_thread

    is_terminal = hasattr(sys.stderr, "isatty") and not sys.stderr.closed and sys.stderr.isatty()
    return is_terminal and parent_process() is None and current_thread() is main_thread()


@contextmanager
def show_progress(*, delay: float = _DELAY) -> Iterator[None]:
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
    if _line.get() is not None:
        yield
        return
    token = _line.set(line := _Line(delay))
    try:
        yield
    finally:
        _line.reset(token)
        line.erase()


def shows_progress(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run each call of ``function`` inside `show_progress`."""

    @wraps(function)
    def with_progress(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with show_progress(delay=_DELAY):
            return function(*args, **kwargs)

    return with_progress


def report_stage(stage: str = "Solving") -> None:
    """Name the work that the coming rounds belong to."""
    if (line := _line.get()) is not None:
        line.stage = stage
        line.draw()


def report_round(number: int) -> None:
    """Count a round of the solver."""
    if (line := _line.get()) is not None:
        line.detail = f", round {number}"
        line.draw()
