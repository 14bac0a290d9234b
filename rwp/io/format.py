"""What the user has said about a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """How a file is written. None leaves a choice to the file's own evidence."""

    decimal: str | None = None
    delimiter: str | None = None
    encoding: str = "utf-8"
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    date_order: str | None = None
    sheet: str | None = None
    skip_rows: int = 0
