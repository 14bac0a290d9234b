"""Tables and paragraphs in summaries."""

import textwrap
from collections.abc import Iterable, Sequence


def columns_text(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """Align the first column on the left and the others on the right.

    >>> print(columns_text(["model", "loss"], [["a", "10.25"]]))
      model   loss
      a      10.25
    """
    # A user's name for a model must not be able to steer the terminal.
    rows = [[c if c.isprintable() else repr(c) for c in row] for row in (header, *lines)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join(["", row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip()
        for row in rows
    )


def paragraphs(texts: Iterable[str]) -> str:
    """Wrap each text, and leave a blank line between them."""
    return "\n\n".join(textwrap.fill(text, 88, break_on_hyphens=False) for text in texts)
