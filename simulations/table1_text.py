"""Table 1 as Markdown and LaTeX, with the paper's figures beside ours.

``python -m simulations.table1_text`` writes both beside the stored results.
"""

from pathlib import Path

import pandas as pd

from rwp._files import replacing
from simulations.framework import Tables, load_tables

FOLDER = Path(__file__).resolve().parent / "results" / "table1"
MEASURES = {"train": "Train loss", "test": "Test loss", "accuracy": "Test accuracy"}
SIZES = {"predictors": "Predictors", "labeled": "Labeled", "pool": "Unlabeled", "test": "Test"}
SET_NAMES = {
    "breast_cancer": "Breast cancer",
    "qsar": "QSAR",
    "magic": "MAGIC",
    "miniboone": "MiniBooNE",
    "spambase": "Spambase",
    "banknote": "Banknote",
}
METHOD_NAMES = {
    "l1": "L1",
    "entropy": "L1 with entropy",
    "self_training": "L1 with self-training",
    "l2": "Tuned L2",
    "published": "SSL-DRO as published",
    "delta_star": "SSL-DRO at δ*",
    "default": "rwp's auto rule",
}

# Blanchet and Kang's Table 1, as printed, in the order of MEASURES and of SIZES.
PAPER = {
    "l1": {
        "breast_cancer": ("0.185 ± 0.123", "0.428 ± 0.338", "0.929 ± 0.023"),
        "qsar": ("0.614 ± 0.038", "0.755 ± 0.019", "0.646 ± 0.036"),
        "magic": ("0.548 ± 0.087", "0.610 ± 0.050", "0.665 ± 0.045"),
        "miniboone": ("0.401 ± 0.167", "0.910 ± 0.131", "0.717 ± 0.041"),
        "spambase": ("0.470 ± 0.040", "0.588 ± 0.141", "0.811 ± 0.034"),
    },
    "entropy": {
        "breast_cancer": ("0.019 ± 0.010", "0.265 ± 0.146", "0.944 ± 0.018"),
        "qsar": ("0.249 ± 0.050", "0.720 ± 0.029", "0.731 ± 0.026"),
        "magic": ("2.37 ± 0.987", "4.28 ± 1.51", "0.721 ± 0.056"),
        "miniboone": ("0.726 ± 0.353", "1.98 ± 0.678", "0.708 ± 0.071"),
        "spambase": ("0.008 ± 0.028", "0.505 ± 0.108", "0.883 ± 0.018"),
    },
    "self_training": {
        "breast_cancer": ("0.089 ± 0.019", "0.672 ± 0.034", "0.955 ± 0.023"),
        "qsar": ("0.498 ± 0.120", "2.37 ± 0.860", "0.694 ± 0.038"),
        "magic": ("3.05 ± 0.987", "8.03 ± 1.51", "0.692 ± 0.056"),
        "miniboone": ("1.50 ± 0.706", "4.81 ± 0.732", "0.704 ± 0.033"),
        "spambase": ("0.370 ± 0.082", "1.47 ± 0.316", "0.843 ± 0.023"),
    },
    "published": {
        "breast_cancer": ("0.045 ± 0.023", "0.120 ± 0.029", "0.956 ± 0.016"),
        "qsar": ("0.402 ± 0.039", "0.555 ± 0.025", "0.734 ± 0.025"),
        "magic": ("0.420 ± 0.075", "0.561 ± 0.039", "0.733 ± 0.034"),
        "miniboone": ("0.287 ± 0.047", "0.609 ± 0.054", "0.710 ± 0.032"),
        "spambase": ("0.221 ± 0.028", "0.333 ± 0.012", "0.892 ± 0.009"),
    },
}
PAPER_SIZES = {
    "breast_cancer": (30, 40, 200, 329),
    "qsar": (30, 80, 500, 475),
    "magic": (10, 30, 9000, 9990),
    "miniboone": (20, 30, 5000, 125034),
    "spambase": (56, 150, 1500, 2951),
}

Rows = list[list[str]]


def method_names(tables: Tables) -> dict[str, str]:
    """Return the names of the methods that have scores."""
    scored = set(tables["scores"]["method"])
    return {method: name for method, name in METHOD_NAMES.items() if method in scored}


def blocks(tables: Tables) -> dict[str, Rows]:
    """Return the table's parts by title. Each has a header, and a column for each data set."""
    scores = tables["scores"].set_index(["method", "set"])
    sizes, names = tables["sizes"].set_index("set"), method_names(tables)

    def ours(method: str, layout: str, *columns: str) -> list[str]:
        own = scores.loc[method].loc[list(SET_NAMES)]
        cells = [layout.format(*values) for values in own[list(columns)].to_numpy()]
        return [METHOD_NAMES[method], str(own["splits"].min()), *cells]

    header = ["Method", "Splits", *SET_NAMES.values()]
    parts = {}
    for index, (measure, title) in enumerate(MEASURES.items()):
        parts[f"{title}: mean ± standard deviation"] = rows = [header]
        for method, label in names.items():
            rows.append(ours(method, "{:.3f} ± {:.3f}", measure, f"{measure}_sd"))
            if printed := PAPER.get(method):
                cells = [printed[name][index] if name in printed else "" for name in SET_NAMES]
                rows.append([f"{label.removesuffix(' as published')} (paper)", "200", *cells])
    parts["Test loss over tuned L2's on the same splits: ratio ± standard error"] = [header] + [
        ours(method, "{:.3f} ± {:.3f}", "ratio", "ratio_se") for method in names if method != "l2"
    ]
    parts["Median CPU seconds to tune and fit"] = [header] + [
        ours(method, "{:.2f}", "seconds") for method in names
    ]
    parts["Sizes, with the paper's in brackets where they differ"] = [["", *SET_NAMES.values()]] + [
        [title, *(_size(sizes, name, index) for name in SET_NAMES)]
        for index, title in enumerate(SIZES.values())
    ]
    return parts


def _size(sizes: pd.DataFrame, name: str, index: int) -> str:
    used = sizes.loc[name, [*SIZES][index]]
    printed = PAPER_SIZES[name][index] if name in PAPER_SIZES else used
    return f"{used:,}" if used == printed else f"{used:,} ({printed:,})"


def _notes(tables: Tables) -> str:
    notes = (
        "Losses are mean log-losses; the train loss is on the labeled rows. All methods see the "
        "same splits. Features are standardised over the labeled and unlabeled rows, and a split "
        "has at least five labels of each class. Banknote is not in the paper. The auto rule, "
        "which is this package's default, is not the paper's method."
    )
    sizes = tables["sizes"].set_index("set").loc["miniboone"]
    if sizes["test"] < PAPER_SIZES["miniboone"][-1] / 2:
        rows = sizes[["labeled", "pool", "test"]].sum()
        notes += (
            f" MiniBooNE is a standardised sample, drawn with replacement from the 130,064 rows. "
            f"Without its repeats and its rows of missing values it has {rows:,}."
        )
    return notes


def markdown(tables: Tables) -> str:
    lines = ["# Table 1", "", _notes(tables)]
    for title, (header, *body) in blocks(tables).items():
        rule = ["---", *["--:"] * (len(header) - 1)]
        lines += ["", f"## {title}", ""]
        lines += [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join(lines) + "\n"


def latex(tables: Tables) -> str:
    lines = [r"% Needs \usepackage{booktabs, graphicx}."]
    for index, (title, (header, *body)) in enumerate(blocks(tables).items()):
        caption = f"{title}. {_notes(tables)}" if index == 0 else f"{title}."
        first, *rest = (" & ".join(row) + r" \\" for row in (header, *body))
        lines += ["", r"\begin{table}", rf"\caption{{{caption}}}", r"\resizebox{\linewidth}{!}{%"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\toprule", first]
        lines += [r"\midrule", *rest, r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines).replace("±", r"$\pm$").replace("δ*", r"$\delta^*$") + "\n"


def documents(tables: Tables) -> dict[str, str]:
    """Return the texts by file name."""
    return {"table1.md": markdown(tables), "table1.tex": latex(tables)}


def main() -> None:
    for name, text in documents(load_tables(FOLDER)).items():
        with replacing(FOLDER / name) as temporary:
            temporary.write_text(text, encoding="utf-8")
        print(FOLDER / name)


if __name__ == "__main__":
    main()
