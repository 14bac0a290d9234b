"""What every command does with results, warnings and errors."""

import io
import json
import math
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

# Quoted text, which may be the user's; a keyword with its value; a keyword alone. Not a path.
_PYTHON_SPELLING = re.compile(
    r"""(?<!\w)'[^'\n]*'
    | (?<![-/\\\w]) (?:select_radius\()? (\w+) = ("[^"]*" | \d(?:[\d.e-]*\d)?) (?:(?<=")\))?
      (?!\S*[/\\])
    | (?<![-/\\\w]) ([a-z]+_[a-z]+) \b (?!\S*[./\\]\w)""",
    re.VERBOSE,
)


class Group(click.Group):
    """Commands that take their arguments as typed, and can print under any encoding."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # A terminal or pipe that cannot show δ or a column's name must not lose the result.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # Arrow's own allocator reserves a gigabyte at once, which a job's memory cap may not have.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        # On Windows, click would take `--missing ?` or `data[1].csv` for a pattern.
        options["windows_expand_args"] = False
        return super().main(*arguments, **options)


class Command(click.Command):
    """A command that shows warnings as plain lines, and a user's mistake as one message."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # click ends quietly, as `rwp ... | head` expects.
            except MemoryError as error:
                raise click.ClickException("Out of memory. Try fewer rows or columns.") from error
            except (ValueError, OSError) as error:
                # The library begins with an argument's name when that is what is wrong.
                subject = re.match(r'(?:With |Each of )?(\w+)(?:="|=\d+ | must )', str(error))
                if subject and (flag := _flags().get(subject[1])):
                    message = str(error).replace(f"{subject[1]} must ", f"{flag} must ", 1)
                    raise click.UsageError(respell(message), ctx) from error
                raise click.ClickException(respell(str(error))) from error


def _flags() -> dict[str, str]:
    """Return the running command's options, under the names that Python has for them."""
    options = click.get_current_context().command.params
    flags = {each.name or "": each.opts[0] for each in options if isinstance(each, click.Option)}
    return flags | {flag[2:].replace("-", "_"): flag for flag in flags.values()}


def respell(text: str) -> str:
    """Write the library's keywords as the running command's options."""
    flags = _flags()

    def spell(found: re.Match[str]) -> str:
        flag = flags.get(found[1] or found[3])
        return found[0] if flag is None else f"{flag} {found[2] or ''}".replace('"', "").strip()

    return _PYTHON_SPELLING.sub(spell, text)


def echo(text: str, *, err: bool = False) -> None:
    """Print a line. If its reader has gone, as `head` does, the files must still be written."""
    from rwp._report import printable

    try:
        click.echo(text if err else printable(text), err=err)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def _show_warning(message: Warning | str, *details: Any, **named_details: Any) -> None:
    echo(f"Warning: {respell(str(message))}", err=True)


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Say why the first run waits, if it does, and what a long run is doing."""
    from rwp._search.compiled import on_first_compile
    from rwp.progress import show_progress

    line = "Compiling part of the solver. Each part is compiled once on this machine."
    with on_first_compile(lambda: echo(line, err=True)), show_progress():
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
