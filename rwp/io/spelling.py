"""Which texts are the same value, and which stand for none."""

import re
import unicodedata
from collections.abc import Iterable

# In lower case.
MISSING = {
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "(missing)",
    "\\n",
    *"?.-–—",
}
# These spellings are also a region, an element, names and signs.
ALSO_VALUES = {"NA", "Na", "na", "Nan", "Nat", "NAT", "nat", "Null", *"?.-–—"}
_WHOLE_NUMBER = re.compile(r"[-+]?\d+\.0")


def tidy(text: str) -> str:
    """Remove the differences that a reader cannot see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "").strip()


def name_key(name: str) -> str:
    """Return what the spellings of a column's name share, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().replace("_", " ").split())


def plain_spelling(word: str) -> str:
    """Return the spelling that all forms of a whole number, or of a boolean, share.

    pandas turns whole numbers into floats as soon as one is missing, and each program has its own
    letter case for booleans.

    >>> [plain_spelling(word) for word in ("1.0", "1.000", "TRUE")]
    ['1', '1.000', 'true']
    """
    if _WHOLE_NUMBER.fullmatch(word):
        return word.partition(".")[0]
    return word.lower() if word.lower() in ("true", "false") else word


def loose_spelling(word: str) -> str:
    """Also ignore case, spacing, a full stop, and what becomes of 007 or true as a number."""
    key = name_key(plain_spelling(word))
    key = {"false": "0", "true": "1"}.get(key, key)
    return key.lstrip("0") or "0" if key.isdigit() else key.removesuffix(".") or key


def one_spelling(words: Iterable[str]) -> dict[str, str]:
    """Map each word to the first that is surely the same value. Codes a and A, or 07 and 7, differ.

    >>> one_spelling(["rent", "RENT", "a", "A"])
    {'rent': 'rent', 'RENT': 'rent', 'a': 'a', 'A': 'A'}
    """
    first: dict[str, str] = {}
    spellings = {}
    for word in words:
        spell = loose_spelling if sum(map(str.isalpha, word)) > 1 else plain_spelling
        spellings[word] = first.setdefault(spell(word), word)
    return spellings
