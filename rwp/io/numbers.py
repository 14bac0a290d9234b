"""Numbers as people write them: with either decimal mark, thousands separators and a unit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_CURRENCY = r"(?:[A-Z]{1,2}\$|\p{Sc})"
_QUANTITY = (
    rf"^(?P<sign>[-+]?)(?P<before>{_CURRENCY}?)\pZ*(?P<digits>[-+]?[.,]?\d(?:[\d.,'’\pZ]*\d)?)"
    r"\pZ*(?P<after>(?:[%°\p{Sc}\pL][\pL\pZ/.²³]*2?)?)$"
)


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Return which cells match as a whole."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def with_plain_signs(cells: pa.Array) -> pa.Array:
    """Write a typesetter's minus, and an accountant's brackets, as a hyphen."""
    if pc.any(pc.ends_with(cells, ")")).as_py():
        cells = pc.replace_substring_regex(cells, r"^(\p{Sc}?)\(([\d.,\p{Sc}%]+)\)$", r"-\1\2")
    return pc.replace_substring(cells, "−", "-")


def parse_numbers(cells: pa.Array, decimal: str) -> np.ndarray:
    """Return each text's number under a decimal mark, or NaN.

    >>> parse_numbers(pa.array(["1.234", "0,5", "0.5", "2024_01"]), ",").tolist()
    [1234.0, 0.5, nan, nan]
    """
    group = rf"[{',' if decimal == '.' else '.'}'’\pZ]"
    plain = rf"(\d+[{decimal}]?\d*|[{decimal}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity)"
    # India groups by two above the thousands.
    grouped = rf"[1-9]\d{{0,2}}(({group}\d{{3}})+|(,\d\d)+{group}\d{{3}})([{decimal}]\d*)?"
    valid = matches(cells, f"[-+]?({plain}|{grouped})")
    digits = pc.replace_substring_regex(cells.filter(valid), rf"^\+|{group}", "")
    numbers = np.full(len(cells), np.nan)
    numbers[valid] = pc.replace_substring(digits, decimal, ".").cast(pa.float64())
    return numbers


def read_both_ways(cells: pa.Array, stored: np.ndarray) -> dict[str, np.ndarray]:
    """Return the numbers under each decimal mark. An empty cell has its ``stored`` number."""
    written = np.asarray(pc.not_equal(cells, ""))
    cells, point, comma = cells.filter(written), stored.copy(), stored.copy()
    try:  # Most columns are plain, and then only 1.234 can be read in a second way.
        point[written] = plain = np.asarray(cells.cast(pa.float64()))
        places = np.asarray(pc.subtract(pc.binary_length(cells), pc.find_substring(cells, ".")))
        dotted = np.asarray(pc.match_substring(cells, "."))
        other, twofold = np.where(dotted, np.nan, plain), dotted & (places == 4)
        other[twofold] = parse_numbers(cells.filter(twofold), ",")
        comma[written] = other
    except pa.ArrowInvalid:
        point[written], comma[written] = parse_numbers(cells, "."), parse_numbers(cells, ",")
    return {".": point, ",": comma}


def split_unit(cells: pa.Array, present: np.ndarray) -> tuple[pa.Array, str]:
    """Take off the unit that most ``present`` cells have, and return it too, or else "".

    >>> cells, unit = split_unit(pa.array(["-$5", "$1,200", "7 kg"]), np.ones(3, bool))
    >>> cells.to_pylist(), unit
    (['-5', '1,200', '7 kg'], '$')
    """
    sign, before, digits, after = pc.extract_regex(cells, _QUANTITY).flatten()
    nothing = pa.scalar("", cells.type)
    units = pc.binary_join_element_wise(before, after, nothing).fill_null("")
    units = pc.replace_substring_regex(units, r"(\pL{3})s$", r"\1")  # 1 year, 2 years.
    shares = units.filter(present).to_pandas().value_counts(normalize=True)
    if shares.iloc[0] <= 0.5 or not (unit := shares.index[0]).strip("xX"):  # 941xx is a postcode.
        return cells, ""
    bare = pc.binary_join_element_wise(sign, digits, nothing)
    return pc.if_else(pc.equal(units, unit), bare, cells), unit
