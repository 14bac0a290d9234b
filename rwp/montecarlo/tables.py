"""A study's table as text or as LaTeX."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from rwp._report import Summary
from rwp.montecarlo.settings import SETTINGS

_IN_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "∞": r"$\infty$",
    "−": "$-$",
    "∝": r"$\propto$",
    "γ": r"$\gamma$",
    "δ": r"$\delta$",
}
_FORMULAS = {"R_n": "$R_n$", "n^(-a)": "$n^{-a}$", "δ*": r"$\delta^*$"}
_ACCENTED = set(map(chr, range(0xC0, 0x100))) - set("ÐÞðþ")


def number(value: float, layout: str = ".3f") -> str:
    """Format a number, which may be missing or infinite."""
    return "-" if math.isnan(value) else format(value, layout).replace("inf", "∞")


def interval(row: Any, name: str, layout: str = ".3f") -> str:
    """Format the column ``name`` of a row, with its interval."""
    value, lower, upper = (number(row[name + end], layout) for end in ("", "_lower", "_upper"))
    return value if value == "-" else f"{value} [{lower}, {upper}]"


def settings_line(table: pd.DataFrame) -> str:
    """Return a table's settings as a sentence."""
    parts = (f"{name} {' or '.join(map(str, table[name].unique()))}" for name in SETTINGS)
    return f"Settings: {'; '.join(parts)}."


def as_text(
    title: str, settings: str, rows: Sequence[dict[str, str]], notes: Sequence[str]
) -> Summary:
    """Lay out rows of formatted cells under their column names."""
    body = pd.DataFrame(rows).to_string(index=False, col_space=6)
    return Summary("\n".join([title, settings, body, *(f"Note: {note}" for note in notes)]))


def as_latex(title: str, settings: str, rows: Sequence[dict[str, str]]) -> str:
    """Return a ``table`` environment that needs no package."""
    caption = _escaped(title)
    for plain, formula in _FORMULAS.items():
        caption = caption.replace(_escaped(plain), formula)
    header, *body = (
        " & ".join(_escaped(cell) for cell in cells) + r" \\"
        for cells in (rows[0], *(row.values() for row in rows))
    )
    lines = [
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{caption}. {_escaped(settings)}}}",
    ]
    lines += [rf"\begin{{tabular}}{{{'r' * len(rows[0])}}}", r"\hline", header, r"\hline"]
    return "\n".join([*lines, *body, r"\hline", r"\end{tabular}", r"\end{table}", ""])


def _escaped(text: str) -> str:
    """Keep text from being read as commands. What pdfLaTeX cannot set is given by its code."""

    def spelt(c: str) -> str:
        return c if " " <= c <= "~" or c in _ACCENTED else f"(U+{ord(c):04X})"

    signed = text.replace("[-", "[−").replace(" -", " −")
    if signed[:1] == "-" and signed[1:2].isdigit():
        signed = "−" + signed[1:]
    return "".join(_IN_LATEX.get(c) or spelt(c) for c in signed)
