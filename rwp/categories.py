"""Match a value to a known category, however its file stored it."""

import re
from collections.abc import Collection

_WHOLE_NUMBER = re.compile(r"[-+]?\d+\.0")


def as_known(word: str, categories: Collection[str]) -> str:
    """Return the category that ``word`` stands for, or else ``word``.

    pandas turns whole numbers into floats as soon as one is missing, and each program has its own
    letter case for booleans.

    >>> [as_known(word, ["1", "2.0", "true"]) for word in ("1.0", "2", "1.000", "TRUE")]
    ['1', '2.0', '1.000', 'true']
    """
    if word in categories:
        return word
    return next(
        (known for known in categories if plain_spelling(known) == plain_spelling(word)), word
    )


def plain_spelling(word: str) -> str:
    """Return the spelling that all forms of a whole number, or of a boolean, share."""
    if _WHOLE_NUMBER.fullmatch(word):
        return word.partition(".")[0]
    return word.lower() if word.lower() in ("true", "false") else word
