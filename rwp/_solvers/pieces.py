"""The convex functions that a working set of moves stands for."""

from typing import NamedTuple

import numpy as np
from numba import uintp

from rwp._search.compiled import fmax, kernel
from rwp._search.search import Moves
from rwp.losses import LogisticLoss, Loss

# The rows of a piece's numbers, and of its terms: the value, and two derivatives in f.
SCALE, PRICE, OFFSET, LABEL, WEIGHT = range(N_NUMBERS := 5)
VALUE, SLOPE, CURVATURE = range(N_TERMS := 3)
# How a prediction becomes a piece's value. NumPy evaluates a loss that kernels do not know.
LINE, _RAMP, _LOGISTIC, UNKNOWN = range(4)
Form = tuple[int, float, float, float, float]  # One of those, then a ramp's shape.
_NO_RAMP = (0.0, 0.0, 0.0, 0.0)


class Pieces(NamedTuple):
    """Functions g_k of x = (θ, λ), one for each of ``moves``. Further pieces and rows may follow.

    With the prediction f = scale · (features @ θ)[position], g(x) is f + price · λ + offset. If
    there is a ``loss``, weight · loss(label, f) takes the place of f. Without ``features``, θ is
    the predictions. There is no λ if x is only as long as θ.

    ``has_few_features`` says that ``features`` has distinct rows, no more than its columns.
    """

    moves: Moves
    row: np.ndarray
    n_rows: int
    features: np.ndarray | None
    positions: np.ndarray
    numbers: np.ndarray
    loss: Loss | None = None
    has_few_features: bool = False

    @property
    def form(self) -> Form:
        if (loss := self.loss) is None:
            return LINE, *_NO_RAMP
        if type(loss) is LogisticLoss:
            return _LOGISTIC, *_NO_RAMP
        return (UNKNOWN, *_NO_RAMP) if (ramp := loss.ramp) is None else (_RAMP, *ramp)

    def terms(self, x: np.ndarray) -> np.ndarray:
        """Return each piece's `VALUE` at x and, with a loss, its `SLOPE` and `CURVATURE`."""
        features, terms = self.features, np.empty((N_TERMS, len(self.row)))
        assert features is not None
        theta, multiplier = x[: features.shape[1]], x[-1] * (len(x) > features.shape[1])
        if len(features) <= 4 * len(self.row):
            f = features.dot(theta).take(self.positions)
        else:
            f = features.take(self.positions, axis=0).dot(theta)
        np.multiply(f, self.numbers[SCALE], out=terms[SLOPE])
        evaluate(self.numbers, multiplier, self.form, terms)
        self.complete(self.numbers, terms)
        return terms

    def complete(self, numbers: np.ndarray, terms: np.ndarray) -> None:
        """Add what `evaluate` left out, if the loss is `UNKNOWN` to it."""
        if (loss := self.loss) is not None and self.form[0] == UNKNOWN:
            y, weights, f = numbers[LABEL], numbers[WEIGHT], terms[SLOPE].copy()
            terms[VALUE] += weights * loss.value(y, f)
            terms[SLOPE] = weights * loss.derivative(y, f)
            terms[CURVATURE] = weights * loss.curvature(y, f)

    def values(self, x: np.ndarray) -> np.ndarray:
        """Return each g(x)."""
        return self.terms(x)[VALUE]

    def slopes(self) -> np.ndarray:
        """Return each prediction's gradient in θ, as a row."""
        assert self.features is not None
        rows = self.features.take(self.positions, axis=0)
        rows *= self.numbers[SCALE, :, None]
        return rows

    def take(self, chosen: np.ndarray) -> "Pieces":
        """Return some of the functions, with one of each row. ``moves`` stays as it is."""
        places, numbers = self.positions[chosen], self.numbers.take(chosen, axis=1)
        return self._replace(row=self.row[chosen], positions=places, numbers=numbers)

    def tops(self, values: np.ndarray) -> np.ndarray:
        """Return each row's greatest value."""
        greatest = np.empty(self.n_rows)
        _row_maxima(self.row, values, greatest)
        return greatest

    def slacks(self, x: np.ndarray) -> np.ndarray:
        """Return how far each move is, at x, below the best of its row."""
        values = self.values(x)
        return (self.tops(values)[self.row] - values)[: len(self.moves.row)]


@kernel
def _row_maxima(row: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = -np.inf
    for k in range(len(row)):
        out[uintp(row[k])] = fmax(out[uintp(row[k])], values[k])


@kernel
def evaluate(numbers: np.ndarray, multiplier: float, form: Form, terms: np.ndarray) -> None:
    """Write the pieces' terms, from their predictions in the place of the `SLOPE`."""
    values, slopes, curvatures, f = terms[VALUE], terms[SLOPE], terms[CURVATURE], terms[SLOPE]
    y, weights, (kind, low, high, steepness, height) = numbers[LABEL], numbers[WEIGHT], form
    for k in range(len(f)):
        values[k] = numbers[OFFSET, k] + multiplier * numbers[PRICE, k]
    if kind == LINE:
        for k in range(len(f)):
            values[k] += f[k]
    elif kind == _RAMP:
        for k in range(len(f)):
            error, weight = y[k] - f[k], height * weights[k]
            clipped = min(max(steepness * error, low), high)
            values[k] += weight * clipped * (error - clipped * (0.5 / steepness))
            slopes[k] = -weight * clipped
            curvatures[k] = weight * steepness if clipped == steepness * error else 0.0
    elif kind == _LOGISTIC:
        for k in range(len(f)):
            margin = y[k] * f[k]
            odds = np.exp(-abs(margin))
            likelier = 1.0 / (1.0 + odds)
            values[k] += weights[k] * (np.log1p(odds) - min(margin, 0.0))
            slopes[k] = -y[k] * weights[k] * (odds * likelier if margin > 0 else likelier)
            curvatures[k] = weights[k] * odds * likelier * likelier
