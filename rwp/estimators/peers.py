"""scikit-learn's models as peers to compare with, spelled for whichever version is installed."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegressionCV


def tuned_logistic(penalties: ArrayLike, **options: object) -> LogisticRegressionCV:
    """Return an L2 logistic regression that picks its penalty, 1/C, by held-out log-loss."""
    known = LogisticRegressionCV().get_params()
    strongest_first = np.sort(penalties)[::-1]
    # Version 1.10 replaced Cs. Versions 1.8 and 1.9 warn unless two coming defaults are stated.
    if "alphas" in known:
        options["alphas"] = strongest_first
    else:
        options["Cs"] = 1 / strongest_first
        if "use_legacy_attributes" in known:
            options |= {"use_legacy_attributes": False, "l1_ratios": (0.0,)}
    return LogisticRegressionCV(scoring="neg_log_loss", **options)
