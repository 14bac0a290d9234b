"""The laws' ingredients, estimated from a sample."""

import numpy as np

from rwp.data import neighbors
from rwp.data.sample import Sample
from rwp.data.units import whiten
from rwp.losses import Loss, residual_slope
from rwp.radius.laws.ingredients import Ingredients, check_width, n_destinations
from rwp.radius.pilot import Pilot

_MAX_POINTS = 20_000
_MAX_ROWS = 50_000
# The estimate of dimension reads low, so rows count as a manifold only well below their rank.
_MANIFOLD_BELOW = 0.7


def sample_ingredients(sample: Sample, loss: Loss, pilot: Pilot, dimension: float) -> Ingredients:
    """Let the labeled rows stand for the model, with densities from their nearest neighbours.

    ``dimension`` is an estimate of the intrinsic dimension; the result has the integer used.
    """
    check_width(sample.X.shape[1])
    kept = neighbors.evenly(sample.X, _MAX_ROWS)
    rows = neighbors.distinct_rows(kept)
    span = np.linalg.qr(whiten(kept, intercept=True).basis)[0]
    rank = span.shape[1]
    if len(rows) <= neighbors.N_NEIGHBORS or rank == 0:
        raise ValueError(
            f"The limit laws need a density, but X has only {len(rows)} distinct rows. Use "
            'method="bootstrap", which needs none.'
        )
    used = rank if dimension >= _MANIFOLD_BELOW * rank else round(dimension)

    chosen = neighbors.evenly(np.arange(sample.n_labeled), _MAX_POINTS)
    X, y, f = sample.X[sample.labeled[chosen]], sample.y[chosen], pilot.predictions[chosen]
    distances, positions = neighbors.nearest(rows, X, max(neighbors.N_NEIGHBORS, 2 * used))
    tangents = None
    if used < rank:
        tangents = neighbors.local_tangents(rows[positions], used)
    elif rank < X.shape[1]:
        tangents = np.broadcast_to(span, (len(X), *span.shape))
    slope = residual_slope(loss, y, f)
    allowed = n_destinations(loss, loss.residual(y, f), sample.n_labeled, len(sample.X))
    intensity = neighbors.log_intensity(distances[:, : neighbors.N_NEIGHBORS], used)
    return Ingredients(
        Z=X - slope @ X / slope.sum() if pilot.design.has_intercept else X,
        residual=_noise(loss, sample.y, pilot)[chosen],
        slope=slope,
        log_intensity=intensity + np.log(allowed / len(kept)),
        weights=np.full(len(X), 1 / len(X)),
        tangents=tangents,
        coef=pilot.coef,
        dimension=used,
    )


def _noise(loss: Loss, y: np.ndarray, pilot: Pilot) -> np.ndarray:
    """Return each row's residual, enlarged by what fitting took from it."""
    f = pilot.predictions
    frame = np.linalg.qr(pilot.design.Z * np.sqrt(loss.curvature(y, f))[:, None])[0]
    leverage = np.vecdot(frame, frame)
    # A row that is fitted exactly, like a category seen once, shows none of its own noise.
    informative = leverage < 1 - 1e-8
    noise = loss.residual(y, f) / np.sqrt(np.where(informative, 1 - leverage, 1.0))
    noise[~informative] = np.sqrt(np.mean(noise[informative] ** 2))
    return noise
