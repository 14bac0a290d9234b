"""The distribution function of  max_λ λᵀZ/√n − E[G(λᵀVλ/4)],  by quadrature.

In whitened coordinates Z is a χ-distributed length times a uniform direction, and the maximum
rises with the length. So a few maximisations along each of some hundred directions give the
whole law: the length is integrated exactly. Directions, and the points that stand for the
expectation, are stratified samples from far larger ones.
"""

import numpy as np
from scipy import special

from rwp.radius.laws.conjugate import MeanGain, maximize
from rwp.radius.laws.gain import Gain
from rwp.radius.laws.ingredients import Ingredients

_POINTS = 16_384
# Fewer points are kept if their forms would have more entries than this.
_FORM_ENTRIES = 8_000_000
_DIRECTIONS = 384
_CANDIDATES_PER_DIRECTION = 128
_NODE_SPACING = 0.6
_GRID = 600


def tabulate(
    ingredients: Ingredients, gain: Gain, n_labeled: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return rising logs of quantiles, and the logits of their probabilities."""
    basis = _whitening(ingredients, n_labeled)
    rank = basis.shape[1]
    points, spread = _thin(ingredients, gain, basis, rng)
    # Forms are scaled to G's units, and the multiplier so that a typical one has length near 1.
    reach = np.exp(points.log_reach())
    forms = points.forms(basis) * (reach * spread**2 / 4)[:, None, None]
    mean_gain = MeanGain(gain, forms, points.weights / reach / spread)

    directions, start = _directions(mean_gain, rank, rng)
    log_lengths, log_values, exponents = _trace_rays(mean_gain, directions, start)
    return _mix_rays(log_lengths, log_values + np.log(spread), exponents, rank)


def _whitening(ingredients: Ingredients, n_labeled: int) -> np.ndarray:
    """Return a basis for λ in which Z/√n is standard normal. λ is idle outside its span."""
    covariance = ingredients.covariance() / n_labeled
    scale = np.sqrt(covariance.diagonal())
    if not scale.any():
        raise ValueError(
            "Every x · residual is 0, so the profile is 0 and has no law. The labels need noise."
        )
    scale[scale == 0] = 1.0
    variances, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
    kept = variances > 1e-11 * variances[-1]
    return axes[:, kept] / np.sqrt(variances[kept]) / scale[:, None]


def _thin(
    ingredients: Ingredients, gain: Gain, basis: np.ndarray, rng: np.random.Generator
) -> tuple[Ingredients, float]:
    """Keep points in proportion to their share of Φ. Also return a typical length of λ."""
    count = min(_POINTS, _FORM_ENTRIES // basis.size)
    few = np.arange(0, len(ingredients.weights), -(-len(ingredients.weights) // count))
    pilot = ingredients.take(few, ingredients.weights[few] / ingredients.weights[few].sum())
    # A point's size is its λᵀVλ, averaged over λ = E[V]⁻¹ Z.
    shape = np.linalg.pinv(np.tensordot(pilot.weights, pilot.forms(basis), 1), hermitian=True)
    shape /= np.linalg.norm(shape)
    sizes = ingredients.traces(basis @ shape)
    reach = np.exp(ingredients.log_reach())
    lengths, weights = sizes * reach / 4, ingredients.weights / reach

    # At the maximum λᵀ∇Φ = λᵀZ. The left side's exponent in λ is at most d + 2, so these steps
    # never overshoot.
    spread = 1 / np.sqrt(ingredients.weights @ lengths)
    few_weights = pilot.weights / reach[few]
    for _ in range(10 * (gain.dimension + 1)):
        supply = 2 * spread * gain.slopes(spread**2 * lengths[few], few_weights) @ lengths[few]
        spread *= (np.trace(shape) / supply) ** (1 / (gain.dimension + 1))
    if len(lengths) <= count:
        return ingredients, spread

    shares = [gain.slopes((k * spread) ** 2 * lengths, weights) * lengths for k in (0.3, 1, 2)]
    chance = np.mean([share / share.sum() for share in shares], axis=0)
    order = np.argsort(lengths)
    marks = (np.arange(count) + rng.random()) / count
    rows = order[np.searchsorted(np.cumsum(chance[order])[:-1], marks)]
    return ingredients.take(rows, ingredients.weights[rows] / (count * chance[rows])), spread


def _directions(
    mean_gain: MeanGain, rank: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return directions of Z, stratified by a quadratic guess at F, and a guess at each λ."""
    # Φ is even, so one direction is all there is in one dimension.
    count = 1 if rank == 1 else _DIRECTIONS
    candidates = rng.standard_normal((count * _CANDIDATES_PER_DIRECTION, rank))
    candidates /= np.linalg.norm(candidates, axis=1, keepdims=True)
    pilots = candidates[: 2 * rank]
    secants = mean_gain(pilots)[1].mean(axis=0)
    shape = np.linalg.pinv(secants, hermitian=True)
    start = pilots @ shape
    start /= np.sqrt(np.vecdot(start, start).mean())
    secants = mean_gain(maximize(mean_gain, pilots * np.sqrt(rank), start).multipliers)[1]
    guesses = candidates @ np.linalg.pinv(secants.mean(axis=0), hermitian=True)
    order = np.argsort(np.vecdot(guesses, candidates))
    chosen = order[_CANDIDATES_PER_DIRECTION // 2 :: _CANDIDATES_PER_DIRECTION]
    return candidates[chosen], guesses[chosen] * np.sqrt(rank)


def _trace_rays(
    mean_gain: MeanGain, directions: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return log lengths of Z, and for each of them and each direction log F and its slope."""
    rank = directions.shape[1]
    low, high = np.log(special.chdtri(rank, [0.995, 0.001])) / 2
    nodes = np.linspace(high, low, 1 + int(np.ceil((high - low) / _NODE_SPACING)))
    shrink = np.exp(nodes[1] - nodes[0])
    log_values, exponents, inverses = [], [], None
    for node in nodes:
        targets = directions * np.exp(node)
        maxima = maximize(mean_gain, targets, start, inverses)
        exponent = np.vecdot(maxima.multipliers, targets) / maxima.values
        log_values.append(np.log(maxima.values))
        exponents.append(exponent)
        # F is locally a power of the length, which predicts the next solution.
        start = maxima.multipliers * (shrink ** (exponent - 1))[:, None]
        inverses = maxima.inverse_hessians * (shrink ** (exponent - 2))[:, None, None]
    return nodes[::-1], np.array(log_values[::-1]), np.clip(exponents[::-1], 1.0, 2.0)


def _mix_rays(
    log_lengths: np.ndarray, log_values: np.ndarray, exponents: np.ndarray, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """Average over directions the chance that Z is too short for F to reach each value."""
    from scipy.interpolate import CubicHermiteSpline

    shortest, longest = np.log(special.chdtri(rank, [1 - 1e-7, 1e-12])) / 2
    fine = np.linspace(shortest, longest, _GRID)
    inner = np.clip(fine, log_lengths[0], log_lengths[-1])
    spline = CubicHermiteSpline(log_lengths, log_values, exponents)
    rays = spline(inner) + spline(inner, 1) * (fine - inner)[:, None]
    # The grid is finer towards the upper tail, where radii are read.
    bottom, top = np.median(rays[0]), rays[-1].max()
    grid = bottom + (top - bottom) * (1 - np.linspace(1, 0, _GRID) ** 1.5)
    below = special.chdtr(rank, np.exp(2 * fine))
    logits = np.log(below) - np.log(special.chdtrc(rank, np.exp(2 * fine)))
    scores = np.array([np.interp(grid, ray, logits, left=-np.inf) for ray in rays.T])
    mixed = np.log(special.expit(scores).sum(axis=0) / special.expit(-scores).sum(axis=0))
    rising = np.diff(mixed, prepend=-np.inf) > 1e-9
    return grid[rising], mixed[rising]
