"""What every command does with results, warnings and errors."""

import json
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


class Command(click.Command):
    """A command that shows warnings as plain lines, and a user's mistake as one message."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly, as `rwp ... | head` expects.
            except (ValueError, OSError) as error:
                raise click.ClickException(str(error)) from error
            except MemoryError as error:
                raise click.ClickException("Out of memory. Try fewer rows or columns.") from error


def _show_warning(message: Warning | str, *details: Any, **named_details: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Say why the first run waits, if it does, and what a long run is doing."""
    from rwp.progress import show_progress
    from rwp.transport.compiled import on_first_compile

    line = "Compiling part of the solver. Each part is compiled once on this machine."
    with on_first_compile(lambda: click.echo(line, err=True)), show_progress():
        yield


def print_json(result: dict[str, Any]) -> None:
    """Print one strict JSON object. JSON has no infinity, so that becomes null."""
    click.echo(json.dumps(_strict(result), indent=2, allow_nan=False))


def _strict(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
