"""What δ* gives on real tables with 100 labels: fits, regions, and the note on biased labels."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import rwp
from rwp.data.sample import as_sample
from rwp.losses import LogisticLoss
from rwp.plotting.style import REFERENCE, Figure, log_x_ticks, new_figure, series
from rwp.radius.sampling_bias import differs_from_pool
from simulations import datasets
from simulations.framework import Run, Tables
from simulations.pool_benefit import fit_method
from simulations.populations import role, table_names
from simulations.ratios import paired_ratio

N_LABELED, RESAMPLES = 100, 99
# Tables whose labeled rows seldom leave a coefficient undetermined, so that Scheffé's ranges exist.
REGIONS = [(name, 100) for name in ("power_plant", "airfoil", "concrete", "wine_quality_red")]
REGIONS += [("diabetes", 100), ("magic", 100), ("magic", 500), ("fair_affair", 500)]


def _split(
    name: str, rng: np.random.Generator, data_dir: Path | None, n: int = N_LABELED, **options: str
) -> datasets.Split:
    pool = min(5 * n, (len(datasets.load(name, data_dir)[1]) - n) // 2)
    return datasets.split(name, rng, data_dir=data_dir, n_labeled=n, n_pool=pool, **options)


def replicate_fit(name: str, rng: np.random.Generator, data_dir: Path | None) -> dict[str, float]:
    """Return the test losses of the fit at δ* and of tuned ridge."""
    X, y, X_test, y_test = _split(name, rng, data_dir)
    classification = datasets.ALL[name].classification
    ours = rwp.SSLDROClassifier if classification else rwp.SSLDRORegressor
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Empty models are counted.
        models = {"rwp": ours("rwp", n_resamples=RESAMPLES, random_state=rng).fit(X, y)}
    models["tuned"] = fit_method("tuned", X, y, classification)
    scores = {"usable": models["rwp"].coef_.any()}
    for method, model in models.items():
        f = X_test @ model.coef_.ravel() + model.intercept_
        losses = LogisticLoss().value(2 * y_test - 1, f) if classification else (y_test - f) ** 2
        scores[method] = losses.mean()
    return scores


def replicate_region(
    cell: tuple[str, int], rng: np.random.Generator, data_dir: Path | None
) -> dict[str, float]:
    """Return the median, over the coefficients, of the region's width over Scheffé's."""
    import statsmodels.api as sm

    name, n = cell
    X, y, *_ = _split(name, rng, data_dir, n)
    classification, d = datasets.ALL[name].classification, X.shape[1]
    loss = "logistic" if classification else "squared"
    region = rwp.confidence_region(X, y, loss=loss, n_resamples=199, rng=rng)
    family = sm.families.Binomial() if classification else sm.families.Gaussian()
    fit = sm.GLM(y[:n], sm.add_constant(X[:n]), family).fit()
    reach = stats.chi2.ppf(0.95, d) if classification else d * stats.f.ppf(0.95, d, fit.df_resid)
    return {"ratio": np.median((region.upper - region.lower) / (2 * np.sqrt(reach) * fit.bse[1:]))}


def replicate_note(name: str, rng: np.random.Generator, data_dir: Path | None) -> dict[str, float]:
    """Return, for each way of labeling, whether the labels are found to differ from the pool."""
    splits = {kind: _split(name, rng, data_dir, labeling=kind) for kind in datasets.LABELINGS}
    return {
        kind: differs_from_pool(as_sample(split.X, split.y, classification=False))
        for kind, split in splits.items()
    }


def compute(run: Run) -> Tables:
    names = table_names(run.data_dir)
    names = run.pick(quick=["diabetes"], full=names)

    def replicate(part: str, function: object, cells: list, count: int) -> zip:
        bound = partial(function, data_dir=run.data_dir)
        draws = run.replicate(f"radius_{part}", bound, cells, run.pick(quick=3, full=count))
        return zip(cells, draws.values, strict=True)

    fits = [
        {"population": name, "role": role(name), "usable": values["usable"].mean()}
        | paired_ratio(values["rwp"], values["tuned"])
        for name, values in replicate("fits", replicate_fit, names, 20)
    ]
    bounded = [cell for cell in REGIONS if cell[0] in names]
    regions = [
        {"population": name, "n_labeled": n, "samples": len(values["ratio"])}
        | {"ratio": np.median(values["ratio"])}
        for (name, n), values in replicate("regions", replicate_region, bounded, 9)
    ]
    notes = [
        {"population": name, "samples": len(values["random"])}
        | {kind: found.mean() for kind, found in values.items()}
        for name, values in replicate("notes", replicate_note, names, 100)
    ]
    return {
        k: pd.DataFrame(v) for k, v in {"fits": fits, "regions": regions, "notes": notes}.items()
    }


def draw(tables: Tables) -> dict[str, Figure]:
    fits = tables["fits"].sort_values("ratio")
    figure, [ax] = new_figure(size=(4.8, 0.8 + 0.16 * len(fits)))
    ax.errorbar(fits["ratio"], fits["population"], xerr=fits["se"], linestyle="none", **series(0))
    ax.axvline(1, **REFERENCE)
    log_x_ticks(ax, [0.7, 1, 1.5, 2, 3])
    ax.set_xlabel(r"Test loss at $\delta^*$ over tuned ridge's, ± standard error")
    return {"radius_prediction": figure}
