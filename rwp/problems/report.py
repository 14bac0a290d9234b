"""The layout of summaries."""

import textwrap
from collections.abc import Sequence
from html import escape


class Summary(str):
    """Text that displays as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self)}</pre>"

    def then(self, other: str) -> "Summary":
        """Return this summary followed by another."""
        return Summary(f"{self}\n\n{other}")


def report(title: str, facts: Sequence[tuple[str, str]], notes: Sequence[str] = ()) -> Summary:
    """Lay out a title, aligned facts, and paragraphs."""
    width = max(len(name) for name, _ in facts)
    lines = [title, *(f"  {name:<{width}}  {value}" for name, value in facts)]
    for note in notes:
        lines += ["", textwrap.fill(note, 88, initial_indent="  ", subsequent_indent="  ")]
    return Summary("\n".join(lines))
