"""What the readers share: size limits, and finding the header among the top rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rwp.data.sample import MAX_CELLS
from rwp.io.spelling import name_key, tidy
from rwp.io.table import no_column
from rwp.io.wording import listing

TOP_ROWS = 50
LIMITS = {"bytes": 2_000_000_000, "rows": 20_000_000, "cells": MAX_CELLS}


def check_size(path: Path, **sizes: int) -> None:
    """Refuse a file that is past one of the `LIMITS`."""
    for name, size in sizes.items():
        if size > LIMITS[name]:
            raise ValueError(
                f"{path} holds more than {LIMITS[name]:,} {name}, which is the limit. Keep a "
                "sample of the unlabeled rows, or fewer columns."
            )


def as_name(cell: object) -> str:
    """Return a header's cell as a name on one line."""
    return " ".join(tidy(str(cell)).splitlines())


def naming_rows(top: Mapping[int, Sequence[str]], expected: Sequence[str]) -> list[int]:
    """Return the numbers of the rows that name an expected column."""
    keys = set(map(name_key, expected))
    return [row for row in top if keys.intersection(map(name_key, filter(None, top[row])))]


def find_header(
    path: Path, top: Mapping[int, Sequence[str]], expected: Sequence[str], notes: list[str]
) -> int:
    """Return which of the ``top`` filled rows is the header, and add to ``notes``."""
    if not top:
        raise ValueError(" ".join([f"{path} is empty, or all its rows are skipped.", *notes]))
    sizes = {row: sum(map(bool, names)) for row, names in top.items()}
    if not (named := naming_rows(top, expected)):
        most = max(sizes.values())
        widest = next(top[row] for row in top if sizes[row] >= max(most - 1, min(most, 2)))
        advice = notes or ["If that is several names, pass --delimiter."] * (most == 1)
        header = f"Its header seems to be {listing(filter(None, widest))}."
        raise ValueError(" ".join([no_column(str(path), expected, widest), header, *advice]))
    # A title can be the name of a column too, but has fewer cells than the header.
    start = next((row for row in named if sizes[row] > 1), named[0])
    if above := [sizes[row] for row in top if row < start]:
        if max(above) > max(1, sizes[start] // 2):
            raise ValueError(
                f"{path}: row {start} looks like the header, but the rows above it may be data or "
                f"another header. To leave them out, pass --skip-rows {start - 1}."
            )
        notes.append(f"Skipped what is above the header in row {start}.")
    return start


def unnamed(path: Path, position: int, row: int) -> ValueError:
    """Return the error for a value under no name. Only the first column may have none."""
    return ValueError(
        f"{path}, row {row}: column {position + 1} has values but no name in the header. Clear a "
        "stray cell, or give every column a name of its own, not merged with another's."
    )
