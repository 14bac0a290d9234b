"""End a checkpointed run politely, on Ctrl-C or on a job scheduler's SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """On either signal, say how to resume, and exit with the shell's status for that signal."""
    received = signal.SIGINT

    def interrupt(*_: object) -> None:
        nonlocal received
        received = signal.SIGTERM
        raise KeyboardInterrupt

    main = threading.current_thread() is threading.main_thread()  # No other may set a handler.
    previous = signal.signal(signal.SIGTERM, interrupt) if main else None
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"\nFinished draws are in {folder}. Run the same command to resume.", err=True)
        raise click.exceptions.Exit(128 + received) from None
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)
