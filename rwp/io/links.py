"""From linear predictions to means, classes and probabilities, for estimators and saved models."""

import numpy as np

_LARGEST_EXPONENT = 709.0


def predicted_means(scores: np.ndarray, link: str) -> np.ndarray:
    """Return the targets that a regression predicts. They stay finite however far out a row is."""
    return np.exp(np.minimum(scores, _LARGEST_EXPONENT)) if link == "log" else scores


def likeliest(scores: np.ndarray) -> np.ndarray:
    """Return each row's class, as a position, from the positive class's score or from each's."""
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)


def class_probabilities(scores: np.ndarray) -> np.ndarray:
    """Return probabilities of shape (rows, classes), from log-odds or from a softmax's scores."""
    from scipy.special import expit, softmax

    return expit(np.outer(scores, [-1.0, 1.0])) if scores.ndim == 1 else softmax(scores, axis=1)
