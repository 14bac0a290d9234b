"""Dates, durations and times of day, all as numbers of days."""

import re

import numpy as np
import pandas as pd

_TIME = r"(?:(?:T|,? +)\d\d?:\d\d.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
# Day and month, in either order.
_EITHER = rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({_TIME})"
_NAMED = rf"(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )(?:\d\d){{1,2}}{_TIME}|{_MONTH}[- ]\d{{4}}"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}|[12]\d{{3}}(?:-(?:0\d|1[0-2])|-?Q[1-4])"
# A version number, such as 1.2.10, is no date.
_YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}|(?:\d\d?[-/]\d\d?[-/]|\d\d\.\d\d\.)\d\d"
DATE = rf"{_YEAR_FIRST}|{_NAMED}|(?:{_YEAR_LAST}){_TIME}"
DURATION = r"(?:-?\d+ days? \+?)?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?|-?\d+ days?"
_SHORT_YEAR = re.compile(rf"(\d\d?[-/. ]\w+[-/. ]|{_MONTH} \d\d?,? )(\d\d)({_TIME})")


def in_days(values: pd.Series) -> np.ndarray:
    """Return durations in days, and dates as days since 1970 began in UTC."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if values.dtype.kind == "m":
        elapsed = pd.to_timedelta(values).to_numpy("m8[us]", na_value=np.timedelta64("NaT", "us"))
    else:
        elapsed = pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("M8[us]")
        elapsed = elapsed - np.datetime64(0, "us")
    return elapsed / np.timedelta64(1, "D")


def parse_dates(words: pd.Series, order: str) -> np.ndarray:
    """Return each text's day, or NaN. ``order``, "dmy" or "mdy", is that of 01/02/2024.

    >>> parse_dates(pd.Series(["1970-01-02 12:00", "01/02/70", "3 Jan 1970", "1/13/1970"]), "dmy")
    array([ 1.5, 31. ,  2. ,  nan])
    """
    words = words.where(words.str.fullmatch(DATE), "")
    words = words.str.replace(f"^{_SHORT_YEAR.pattern}$", _with_century, regex=True)
    year_first = r"\3-\2-\1\4" if order == "dmy" else r"\3-\1-\2\4"
    words = words.str.replace(f"^{_EITHER}$", year_first, regex=True)
    words = words.str.replace(r"-?Q([1-4])$", lambda q: f"-{3 * int(q[1]) - 2:02}", regex=True)
    days = in_days(pd.to_datetime(words, format="ISO8601", utc=True, errors="coerce"))
    # The lenient parser would swap an impossible month with its day.
    rest = np.isnan(days) & ~words.str.match(r"$|\d{4}[-/.](?:1[3-9]|[2-9]\d)")
    days[rest] = in_days(pd.to_datetime(words[rest], format="mixed", utc=True, errors="coerce"))
    return days


def _with_century(date: re.Match[str]) -> str:
    """Write the year in full, unless spreadsheets and POSIX disagree on its century."""
    year = int(date[2])
    return "" if 30 <= year <= 68 else f"{date[1]}{20 if year < 30 else 19}{date[2]}{date[3]}"


def parse_durations(words: pd.Series) -> np.ndarray:
    """Return each text's length in days, or NaN. As in a spreadsheet, 6:00 is six hours."""
    words = words.where(words.str.fullmatch(DURATION), "")
    short = words.str.count(":") == 1
    if (words.str.count(":") == 2).any():  # Beside 1:02:03, 59:30 may be minutes and seconds.
        words = words.mask(short, "")
    else:
        words = words.mask(short, words + ":00")
    return in_days(pd.to_timedelta(words, errors="coerce"))
