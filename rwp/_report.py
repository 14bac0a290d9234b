"""The layout of summaries."""

import sys
import textwrap
import unicodedata
from collections.abc import Sequence
from html import escape

_IN_ASCII = {"−": "-", "≤": "<=", "≥": ">=", "∞": "inf", "‖": "||", "√": "sqrt ", "ᵀ": "'"}


class Summary(str):
    """Text that displays as itself at a prompt and in a notebook."""

    def __str__(self) -> str:
        return printable(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self)}</pre>"

    def then(self, other: str) -> "Summary":
        """Return this summary followed by another."""
        return Summary("\n\n".join([self, other]))


def printable(text: str) -> str:
    """Spell out the characters that standard output cannot encode, such as δ under cp1252."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(c): _spelt(c) for c in set(text) if not c.encode(encoding, "ignore")}
    return text.translate(lacking)


def _spelt(character: str) -> str:
    if "α" <= character <= "ω":
        return unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
    return _IN_ASCII.get(character) or character.encode("ascii", "backslashreplace").decode()


def report(title: str, facts: Sequence[tuple[str, str]], notes: Sequence[str] = ()) -> Summary:
    """Lay out a title, aligned facts, and paragraphs."""
    width = max(len(name) for name, _ in facts)
    lines = [title, *(f"  {name:<{width}}  {value}" for name, value in facts)]
    for note in notes:
        lines += ["", textwrap.fill(note, 88, initial_indent="  ", subsequent_indent="  ")]
    return Summary("\n".join(lines))


def table(title: str, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Summary:
    """Lay out a title and columns: the first to the left, and the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(heads, *rows, strict=True))
    lines = [
        "  ".join(["", name.ljust(first), *map(str.rjust, cells, others)]).rstrip()
        for name, *cells in (heads, *rows)
    ]
    return Summary("\n".join([title, *lines]))
