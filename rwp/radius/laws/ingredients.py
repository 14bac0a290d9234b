"""What the laws need to know about the data: where rows lie, and how moving one changes h."""

from dataclasses import dataclass, replace

import numpy as np

from rwp.data.neighbors import log_ball_volume
from rwp.losses import Loss, as_loss, residual_slope
from rwp.models.base import DataModel

MAX_FEATURES = 50


@dataclass(frozen=True)
class Ingredients:
    """K weighted points that stand for the law of (x, y). At each, h = z · residual.

    Attributes
    ----------
    Z : ndarray of shape (K, d)
        The features, centred if the intercept is free.
    residual, slope : ndarray of shape (K,)
        The residual, and how fast it falls as the prediction rises. So the Jacobian of h in x
        is D = residual · I − slope · z coefᵀ.
    log_intensity : ndarray of shape (K,)
        Log of the expected number of rows per unit volume that the point may move to.
    weights : ndarray of shape (K,)
    tangents : ndarray of shape (K, d, dimension), or None if x fills R^d
    coef : ndarray of shape (d,)
    dimension : int
    """

    Z: np.ndarray
    residual: np.ndarray
    slope: np.ndarray
    log_intensity: np.ndarray
    weights: np.ndarray
    tangents: np.ndarray | None
    coef: np.ndarray
    dimension: int

    def covariance(self) -> np.ndarray:
        """Return E[hhᵀ]."""
        return (self.Z.T * (self.weights * self.residual**2)) @ self.Z

    def log_reach(self) -> np.ndarray:
        """Return log κ, where a ball of squared radius 1/κ holds one row on average."""
        return (self.log_intensity + log_ball_volume(self.dimension)) * (2 / self.dimension)

    def forms(self, basis: np.ndarray) -> np.ndarray:
        """Return each point's V = D P Dᵀ, for multipliers written in the columns of ``basis``."""
        jacobians = self._jacobians(basis)
        return jacobians @ jacobians.transpose(0, 2, 1)

    def traces(self, basis: np.ndarray) -> np.ndarray:
        """Return the traces of `forms`, without holding the matrices."""
        if self.tangents is not None:
            jacobians = self._jacobians(basis)
            return np.einsum("kij,kij->k", jacobians, jacobians)
        pulled = (self.Z @ basis) * self.slope[:, None]
        squares = self.residual**2 * np.sum(basis**2)
        squares += np.vecdot(pulled, pulled) * (self.coef @ self.coef)
        return np.abs(squares - 2 * self.residual * (pulled @ (self.coef @ basis)))

    def _jacobians(self, basis: np.ndarray) -> np.ndarray:
        frames = np.eye(len(self.coef))[None] if self.tangents is None else self.tangents
        pulled = (self.Z @ basis) * self.slope[:, None]
        jacobians = self.residual[:, None, None] * (basis.T @ frames)
        jacobians -= pulled[:, :, None] * (self.coef @ frames)[:, None, :]
        return jacobians

    def take(self, rows: np.ndarray, weights: np.ndarray) -> "Ingredients":
        return replace(
            self,
            Z=self.Z[rows],
            residual=self.residual[rows],
            slope=self.slope[rows],
            log_intensity=self.log_intensity[rows],
            weights=weights,
            tangents=None if self.tangents is None else self.tangents[rows],
        )


def model_ingredients(
    model: DataModel, n_labeled: int, gamma: float, rng: np.random.Generator
) -> Ingredients:
    """Draw the ingredients from a known model."""
    check_width(model.n_features)
    loss, coef = as_loss(model.loss), np.array(model.coef)
    X, y, weights = model.weighted_draw(min(3_000_000 // model.n_features, 1_500_000), rng)
    y, f = 2 * y - 1 if loss.classification else y, X @ coef
    residual, slope = loss.residual(y, f), residual_slope(loss, y, f)
    destinations = n_destinations(loss, residual, n_labeled, gamma * n_labeled)
    return Ingredients(
        Z=X,
        residual=residual,
        slope=slope,
        log_intensity=model.log_density(X) + np.log(destinations),
        weights=weights,
        tangents=model.tangents(X),
        coef=coef,
        dimension=model.intrinsic_dimension,
    )


def n_destinations(loss: Loss, residual: np.ndarray, n_labeled: int, n_rows: float) -> np.ndarray:
    """Return N, less in classification the labeled rows that would be of the other class here."""
    barred = np.abs(residual) if loss.classification else np.zeros(len(residual))
    return np.maximum(n_rows - n_labeled * barred, 1.0)


def check_width(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"The limit laws take at most {MAX_FEATURES} features; got {n_features}. No feasible "
            'sample is large enough for them there: use select_radius(method="bootstrap").'
        )
