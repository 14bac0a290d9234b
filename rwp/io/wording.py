"""Small pieces of English that messages share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


def count(number: int, noun: str) -> str:
    """Return a number with its noun.

    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(text: str, limit: int = 60) -> str:
    """Quote text from a file, shortened and with control characters escaped."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listing(texts: Iterable[str], limit: int = 12) -> str:
    """Quote the first few of some texts.

    >>> listing("abcd", limit=2)
    "'a', 'b' and 2 more"
    """
    items = list(texts)
    shown = ", ".join(quote(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def refuse(problems: Sequence[str]) -> None:
    """Raise one error for all the problems, if there are any, so that one round mends them."""
    if len(problems) > 1:
        lines = "".join(f"\n- {problem}" for problem in problems)
        raise ValueError(f"{len(problems):,} columns cannot be read.{lines}")
    if problems:
        raise ValueError(problems[0])


@contextmanager
def gathering(problems: list[str]) -> Iterator[None]:
    """Add the block's refusal to ``problems``, and go on."""
    try:
        yield
    except ValueError as error:
        problems.append(str(error))
