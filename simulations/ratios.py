"""Compare two methods that were scored on the same splits."""

import numpy as np
import pandas as pd


def paired_ratio(ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    """Return the ratio of mean losses on shared splits, with the delta method's standard error."""
    count = min(len(ours), len(theirs))
    ours, theirs = ours[:count], theirs[:count]
    ratio = ours.mean() / theirs.mean()
    error = np.std(ours - ratio * theirs, ddof=1) / np.sqrt(count) / theirs.mean()
    return {"splits": count, "loss": ours.mean(), "ratio": ratio, "se": error}


def geometric_means(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Average ratios over sets. The standard error is that of the splits, for these sets."""

    def average(rows: pd.DataFrame) -> pd.Series:
        ratio = np.exp(np.log(rows["ratio"]).mean())
        error = ratio * np.linalg.norm(rows["se"] / rows["ratio"]) / len(rows)
        return pd.Series({"ratio": ratio, "se": error, "worst": rows["ratio"].max()})

    return table.groupby(by, sort=False)[["ratio", "se"]].apply(average).reset_index()
