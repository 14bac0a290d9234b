"""Compare two methods that were scored on the same splits."""

import numpy as np


def paired_ratio(ours: np.ndarray, theirs: np.ndarray) -> dict[str, float]:
    """Return the ratio of mean losses on shared splits, with the delta method's standard error."""
    count = min(len(ours), len(theirs))
    ours, theirs = ours[:count], theirs[:count]
    ratio = ours.mean() / theirs.mean()
    error = np.std(ours - ratio * theirs, ddof=1) / np.sqrt(count) / theirs.mean()
    return {"splits": count, "loss": ours.mean(), "ratio": ratio, "se": error}
