"""Which losses and costs have a closed form when rows may move anywhere in R^d."""

from dataclasses import dataclass

import numpy as np

from rwp._solvers.root_lasso import DUAL_ORDER
from rwp.costs import Cost, MahalanobisCost, NormCost
from rwp.data.sample import Sample
from rwp.data.units import inverse_covariance_root
from rwp.losses import HingeLoss, LogisticLoss, Loss, SquaredLoss


@dataclass(frozen=True)
class FreeForm:
    """A loss, and a cost ‖(x − x′) @ root‖ ** power, whose worst case is a penalty.

    Attributes
    ----------
    slope : float
        The loss's steepest slope. It is ∞ for the squared loss.
    order : float
        The order q of the cost's norm.
    root, inverse : ndarray of shape (d, d)
        The cost's coordinates, and the way back.
    """

    loss: Loss
    slope: float
    order: float
    root: np.ndarray
    inverse: np.ndarray

    @property
    def power(self) -> int:
        return 2 if self.slope == np.inf else 1

    @property
    def dual_order(self) -> float:
        return DUAL_ORDER[self.order]

    @property
    def has_profile(self) -> bool:
        return self.power == 2 and self.order == 2

    def balancing_radius(
        self,
        X: np.ndarray,
        residuals: np.ndarray,
        mass: np.ndarray,
        target: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """Return, for each row of residuals, the radius whose penalty equals their gradient.

        ``target`` is the part of the mean of x · residual that a ridge balances.
        """
        moments = residuals * mass @ X - target
        gradient = np.linalg.norm(moments @ self.root, self.order, axis=-1)
        if self.power == 1:
            return gradient / self.slope
        return gradient**2 / np.maximum(residuals**2 @ mass, 1e-300)

    def size(self, coef: np.ndarray) -> float:
        """Return the dual norm of ``coef``: the most that a move of length 1 adds to f."""
        return float(np.linalg.norm(self.inverse @ coef, self.dual_order))

    def steepest(self, coef: np.ndarray) -> np.ndarray:
        """Return a move of length 1 that adds the most to f. ``coef`` must not be 0."""
        local = self.inverse @ coef
        move = local if self.order == 2 else np.sign(local)
        if self.order == 1:
            move = move * (np.arange(len(local)) == np.abs(local).argmax())
        return move / np.linalg.norm(move, self.order) @ self.inverse


def free_form(loss: Loss, norm: Cost, sample: Sample) -> FreeForm:
    """Return the closed form, or say why there is none."""
    d = sample.X.shape[1]
    slope = _steepest_slope(loss)
    power = 2 if slope == np.inf else 1
    if not isinstance(norm, NormCost | MahalanobisCost):
        raise ValueError(
            'support="free" needs a norm as the cost: a graph or a function of rows gives no '
            "closed form for moves to all other points. Use a cost such as euclidean or "
            "mahalanobis, or the pool as the support."
        )
    if norm.power < power:
        raise ValueError(
            'With support="free", the squared loss grows faster than a cost that is not squared, '
            "so the worst case is infinite for every model with a coefficient. Use a squared "
            'cost, such as "sqeuclidean", or support="pool".'
        )
    if norm.power > power:
        raise ValueError(
            f'With support="free", {type(loss).__name__} is a penalised fit only for a cost that '
            'is not squared. Use one such as "euclidean", the default here, or support="pool".'
        )
    if isinstance(norm, NormCost):
        return FreeForm(loss, slope, norm.order, np.eye(d), np.eye(d))
    root = _mahalanobis_root(norm, sample)
    return FreeForm(loss, slope, 2, root, np.linalg.inv(root))


def _steepest_slope(loss: Loss) -> float:
    if isinstance(loss, LogisticLoss | HingeLoss):
        return 1.0
    if isinstance(loss, SquaredLoss):
        return np.inf
    if loss.ramp is not None and np.isfinite(loss.ramp[:2]).all():
        return loss.ramp.weight * max(-loss.ramp.low, loss.ramp.high)
    raise ValueError(
        f'support="free" has no known closed form for {type(loss).__name__}. Use a built-in '
        'loss other than Poisson, or support="pool", which takes any convex loss.'
    )


def _mahalanobis_root(cost: MahalanobisCost, sample: Sample) -> np.ndarray:
    if not cost.is_whitening:
        cost.require_definite(sample.X.shape[1], 'with support="free"')
        return cost.root(sample.X.shape[1])
    root = inverse_covariance_root(sample.X, sample.counts)
    if root.shape[1] < len(root):
        raise ValueError(
            "The rows' covariance is singular, so the default Mahalanobis cost is not defined on "
            'all of R^d, as support="free" needs. Drop constant and collinear features, or give '
            "the cost a matrix."
        )
    return root
