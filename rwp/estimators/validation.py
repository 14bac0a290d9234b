"""Choosing the radius, and the ridge if asked, by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rwp._solvers.newton import best_constant
from rwp.data.sample import Sample
from rwp.data.units import centered
from rwp.errors import NoFiniteOptimumError
from rwp.estimators.splitting import LabeledKFold
from rwp.estimators.tuning import Tuning, ValidationCurve, unit_ridge
from rwp.losses import Loss
from rwp.path import RadiusPath, default_radii
from rwp.problem import Problem
from rwp.results import FitResult

_FOLDS = 5
_RIDGES = (30.0, 3.0, 0.3)


def tune_by_validation(
    problem: Problem, radius: float | None, ridge: float | None, rng: np.random.Generator
) -> tuple[FitResult, Tuning]:
    """Return the fit of least held-out loss, and its settings. None leaves a setting open."""
    sample, loss = problem.sample, problem.loss
    ridges = _ridge_grid(sample.with_sampling_weights(), loss) if ridge is None else [ridge]
    folds = _folds(sample, rng)
    radii = default_radii(problem, min(ridges)) if radius is None else [radius]
    losses = np.empty((len(ridges), len(radii), sample.n_labeled))
    scored = np.ones(sample.n_labeled, dtype=bool)
    for train, held_out in folds:
        fold = replace(problem, sample=train)
        X, y = sample.X[sample.labeled[held_out]], sample.y[held_out]
        for by_radius, candidate in zip(losses, ridges, strict=True):
            try:
                path = RadiusPath.of(fold.path(radii, candidate))
            except NoFiniteOptimumError:  # A fold may be separable where the whole is not.
                scored[held_out] = False
                break
            by_radius[:, held_out] = loss.value(y, path.coefs @ X.T + path.intercepts[:, None])
    if scored.sum() < 2:
        raise NoFiniteOptimumError(
            "Every training fold has separable classes, and so no finite optimum. Add a ridge, "
            'such as ridge="auto", or use radius="auto".'
        )
    losses = losses[:, :, scored]
    mass = sample.mass[scored] / sample.mass[scored].sum()
    means = losses @ mass
    row, column = np.unravel_index(means.argmin(), means.shape)
    variances = np.square(losses[row] - means[row, :, None]) @ mass**2 * len(mass) / (len(mass) - 1)
    curve = ValidationCurve(
        RadiusPath.of(problem.path(radii, ridges[row])), means[row], np.sqrt(variances)
    )
    note = (
        f"The choice has the least held-out loss, {means.min():.4g}, among {means.size} candidates "
        f"in {len(folds)}-fold cross-validation of the labeled rows."
    )
    if not scored.all():
        note += " Folds with separable classes were skipped."
    return curve.path.fits[column], Tuning(
        radius=radii[column],
        ridge=ridges[row],
        cost=problem.cost,
        method="cv",
        chosen=("radius",) * (radius is None) + ("ridge",) * (ridge is None),
        curve=curve,
        notes=(note,),
    )


def _ridge_grid(sample: Sample, loss: Loss) -> Sequence[float]:
    """Return ridges that follow the units of the features, the target and the loss."""
    y, mass = sample.y, sample.mass
    null_loss = mass @ loss.value(y, np.full(len(y), best_constant(loss, y, mass=mass)))
    variance = mass @ centered(y[:, None], mass)[0][:, 0] ** 2
    stiffness = 1.0 if loss.classification or variance == 0 else abs(null_loss) / variance
    return [float(stiffness) * unit_ridge(sample) * ridge for ridge in _RIDGES]


def _folds(sample: Sample, rng: np.random.Generator) -> list[tuple[Sample, np.ndarray]]:
    """Return each fold's training sample, and its held-out positions among the labeled rows."""
    y = sample.y
    most = len(y) if sample.classes is None else int(min(np.sum(y > 0), np.sum(y < 0)))
    if most < 2:
        raise ValueError(
            "Cross-validation needs at least 2 labeled rows, and 2 of each class; there is only 1 "
            "sample. Label more rows (see `rwp plan` or rwp.forecast_radius), or give the radius "
            "and the ridge as numbers."
        )
    splitter = LabeledKFold(min(_FOLDS, most), shuffle=True, random_state=int(rng.integers(2**31)))
    return [
        (sample.take(train), np.searchsorted(sample.labeled, test))
        for train, test in splitter.split(sample.X, sample.targets())
    ]
