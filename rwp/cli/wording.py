"""Small pieces of English that the commands' messages share."""

from collections.abc import Iterable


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
