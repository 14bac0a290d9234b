"""A column's numbers or days, under the one reading that suits all its cells, or else an error."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa

from rwp.io import dates
from rwp.io.column import Column
from rwp.io.numbers import parse_numbers
from rwp.io.wording import quote

_TRUTH = {"false": 0.0, "true": 1.0}


def to_numbers(column: Column, remedy: str = "") -> np.ndarray:
    """Return finite numbers, with NaN for missing values."""
    if column.has_word.any():
        words = column.readings.words
        truth = np.array([_TRUTH.get(word.lower(), np.nan) for word in words.categories])[
            words.codes
        ]
        if not (np.isnan(truth[column.has_word]).any() or column.has_number.any()):
            return truth
        plain = unicodedata.normalize("NFKC", words[column.has_word.argmax()])
        if not np.isnan(parse_numbers(pa.array([plain]), ".")[0]):
            remedy = "It has full-width or other special characters in place of plain digits."
        raise column.fault(column.has_word, f"is not a number. Correct the cell. {remedy}")
    numbers = column.readings.numbers[mark := decimal_mark(column)]
    if (unread := np.isnan(numbers) & column.has_number).any():
        option = "--decimal" if column.form.decimal else "the others' decimal mark"
        raise column.fault(unread, f"is not a number. It does not fit {option} {mark!r}.")
    numbers = np.where(column.has_number & ~column.is_code(numbers), numbers, np.nan)
    if (infinite := np.isinf(numbers)).any():
        raise column.fault(infinite, "is infinite. Correct the cell.")
    return numbers


def decimal_mark(column: Column) -> str:
    """Return the user's decimal mark, or the only one that suits the column and its table."""
    point, comma = column.readings.numbers.values()
    dotted = np.abs(point) < np.abs(comma)  # 1.234
    with_comma = np.abs(point) > np.abs(comma)  # 1,234
    own = column.needed_marks
    if column.form.decimal or own == {"."} or not (own or dotted.any() or with_comma.any()):
        return column.form.decimal or "."
    remedy = column.advice(
        "Pass --decimal ',' if the file writes 1.234,5 or 0,5, "
        "or --decimal '.' if it writes 1,234.5.",
        "Convert the column to numbers.",
    )
    if (marks := own | column.table_marks()) == {","}:
        return ","
    if "," in own:
        odd = np.isnan(point) & ~np.isnan(comma)
        raise column.fault(odd, f"has a decimal comma, and other numbers have a point. {remedy}")
    # True decimals seldom all have three places beside whole hundreds, and a program that writes
    # 12.5 as 12.500 would write 87 as 87.000.
    whole = np.abs(point[(point == comma) & ~column.is_code(point)])
    padded = (comma[dotted] % 10 == 0).any()
    beside_whole = dotted.any() and (whole >= (10 if padded else 100)).any()
    usual = marks == {"."} or not (marks or with_comma.any() or column.form.delimiter == ";")
    if beside_whole or not usual:
        raise column.fault(dotted | with_comma, f"may have decimals or thousands. {remedy}")
    return "."


def to_days(column: Column, kind: str, order: str | None = None, remedy: str = "") -> np.ndarray:
    """Return a "date" or a "duration" in days, with NaN for missing values."""
    if column.stored_kind == kind:
        return dates.in_days(column.values)
    if kind == "date":
        days, example = column.date_readings[date_order(column, order) or "dmy"], "2024-01-31"
    else:
        words = pd.Series(column.text.categories, dtype=object)
        days, example = dates.parse_durations(words)[column.text.codes], "1:30:00"
    if (odd := np.isnan(days) & column.are_words(column.text)).any():
        raise column.fault(odd, f"is not a clear {kind}. Write it like {example}. {remedy}")
    return days


def date_order(column: Column, usual: str | None = None) -> str | None:
    """Return whether 01/02/2024 is "dmy" or "mdy", or None if no cell depends on that."""
    if column.form.date_order or column.stored_kind == "date":
        return column.form.date_order
    first, second = column.date_readings.values()
    if (np.isnan(first) != np.isnan(second)).any():
        return "dmy" if np.isnan(first).sum() <= np.isnan(second).sum() else "mdy"
    if not (differ := np.abs(first - second) > 0).any():
        return None
    if usual or "." in column.text[differ.argmax()][:3]:  # Dots are written with the day first.
        return usual or "dmy"
    remedy = column.advice("Pass --date-order dmy or mdy.", "Convert the column to dates.")
    raise column.fault(differ, f"may have the day or the month first. {remedy}")


def conversion_notes(column: Column, kind: str) -> list[str]:
    """Say how a column became numbers, unless that is plain."""
    name = quote(column.name)
    if kind == "date":
        order = {"dmy": ", day first", "mdy": ", month first", None: ""}[date_order(column)]
        return [f"Read the dates in {name} as days since 1970{order}."]
    if kind == "duration":
        return [f"Read the times in {name} as numbers of days."]
    ways = ["with a decimal comma"] * (decimal_mark(column) == ",")
    if column.unit:
        ways.append(
            "as fractions, 5% as 0.05" if column.unit == "%" else f"without {quote(column.unit)}"
        )
    return [f"Read the numbers in {name} {' and '.join(ways)}."] * bool(ways)
