"""Files that commands write: where they may go, and CSV that is safe to open."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import click

_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


class OutputFile(click.Path):
    """A file that can be written, checked before the work that would fill it."""

    def __init__(self, *suffixes: str) -> None:
        # A link is followed, so that the file behind it is replaced and the link is not.
        super().__init__(dir_okay=False, writable=True, resolve_path=True, path_type=Path)
        self._suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path: Any = super().convert(value, param, ctx)
        if path.suffix.lower() not in self._suffixes:
            self.fail(f"{value!r} must end in {' or '.join(self._suffixes)}.", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"there is no folder {path.parent}. Create it first.", param, ctx)
        click.Path(writable=True).convert(path.parent, param, ctx)
        return path


def protect_inputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    sources = list(filter(None, inputs))
    for path in filter(None, outputs):
        if path.exists() and any(map(path.samefile, sources)):
            raise click.UsageError(f"{path} is an input, and would be lost. Name another output.")


def write_csv(columns: Mapping[str, Sequence[Any]], file: IO[str]) -> None:
    """Write named columns. Text is quoted, and never reaches a spreadsheet as a formula."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_as_cell, columns))
    writer.writerows(map(_as_cell, row) for row in zip(*columns.values(), strict=True))


def print_csv(columns: Mapping[str, Sequence[Any]]) -> None:
    """Write to standard output the bytes that a file would get, whatever the console's encoding."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write_csv(columns, sys.stdout)


def _as_cell(value: Any) -> Any:
    runs = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if runs and not _NUMBER.fullmatch(value) else value
