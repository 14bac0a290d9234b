"""The paper's two sketches, drawn from real solves with and without the pool."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.legend_handler import HandlerPatch
from matplotlib.patches import FancyArrowPatch

import rwp
from rwp.plotting.style import COLORS, GREY, Axes, Figure, new_figure
from simulations.framework import Run, Tables

TITLES = {"free": "Moves anywhere (supervised)", "pool": "Moves onto the pool"}
# Both budgets move every row by 0.3.
PROBLEMS = {
    "Least squares, squared cost": {"radius": 0.09, "loss": "squared", "cost": "sqeuclidean"},
    "Hinge loss, norm cost": {"radius": 0.3, "loss": "hinge", "cost": "euclidean"},
}
TRUE_COEF = np.array([1.0, 0.5])
CLASS_LOOKS = {-1: {"color": COLORS[0], "marker": "o"}, 1: {"color": COLORS[1], "marker": "s"}}


def two_arcs(n: int, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return rows near two arcs, one for each class, with the first ``n`` labeled."""
    y, angle = np.resize([-1.0, 1.0], n_rows), rng.uniform(0, np.pi, n_rows)
    X = y[:, None] * np.column_stack([np.cos(angle) - 0.5, np.sin(angle) + 0.05])
    y[n:] = np.nan
    return X + 0.03 * rng.normal(size=X.shape), y


def ring(n: int, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return rows on the unit circle, with linear targets for the first ``n``."""
    angle = rng.uniform(0, 2 * np.pi, n_rows)
    X = np.column_stack([np.cos(angle), np.sin(angle)])
    y = X @ TRUE_COEF + rng.normal(size=n_rows)
    y[n:] = np.nan
    return X, y


def _moves(X: np.ndarray, result: rwp.FitResult | rwp.ProfileResult, support: str) -> pd.DataFrame:
    """List each move's labeled row, its destination, and the share of the row that takes it."""
    if support == "free":
        row = np.arange(len(result.shifts))
        ends, share = X[row] + result.shifts, np.ones(len(row))
    else:
        plan = result.plan.tocoo()
        row, ends, share = plan.row, X[plan.col], plan.shape[0] * plan.data
    table = pd.DataFrame({"row": row, "x1": ends[:, 0], "x2": ends[:, 1], "share": share})
    return table[(ends != X[row]).any(axis=1) & (share > 1e-3)].assign(support=support)


def _rows(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"x1": X[:, 0], "x2": X[:, 1], "y": y})


def compute(run: Run) -> Tables:
    rng = np.random.default_rng(run.seed)
    X, y = two_arcs(12, 300, rng)
    models, moves = [], []
    for (name, options), support in product(PROBLEMS.items(), TITLES):
        fit = rwp.solve(X, y, support=support, **options)
        moves.append(_moves(X, fit, support).assign(problem=name))
        models.append(
            {"problem": name, "support": support, "coef1": fit.coef[0], "coef2": fit.coef[1]}
            | {"intercept": fit.intercept, "worst_case": fit.value}
        )
    Z, z = ring(12, 300, rng)
    profiles = {s: rwp.wasserstein_profile(Z, z, TRUE_COEF, support=s) for s in TITLES}
    return {
        "arcs": _rows(X, y),
        "models": pd.DataFrame(models),
        "worst_moves": pd.concat(moves),
        "ring": _rows(Z, z),
        "profiles": pd.DataFrame({"support": s, "value": p.value} for s, p in profiles.items()),
        "projection_moves": pd.concat(_moves(Z, found, s) for s, found in profiles.items()),
    }


def _arrow(share: float, color: str) -> dict:
    shape = {"arrowstyle": "-|>", "mutation_scale": 7, "shrinkA": 0, "shrinkB": 0}
    return shape | {"color": color, "linewidth": 0.3 + 1.3 * share}


def _key_arrow(width: float, height: float, **_: object) -> FancyArrowPatch:
    return FancyArrowPatch((0, height / 2), (width, height / 2), **_arrow(1, GREY))


def _panel(ax: Axes, rows: pd.DataFrame, moves: pd.DataFrame, looks: dict[str, tuple]) -> None:
    """Draw the pool, and each group of labeled rows with its moves."""
    pool = rows[rows["y"].isna()]
    ax.scatter(pool["x1"], pool["x2"], 5, "#BBBBBB", linewidths=0, label="Unlabeled")
    for label, (members, look) in looks.items():
        ax.scatter(members["x1"], members["x2"], 22, label=label, zorder=4, **look)
        for move in moves[moves["row"].isin(members.index)].itertuples():
            start = rows.loc[move.row, "x1"], rows.loc[move.row, "x2"]
            arrow = _arrow(move.share, look["color"])
            ax.annotate("", (move.x1, move.x2), start, arrowprops=arrow)
    ax.update_datalim(moves[["x1", "x2"]].to_numpy())
    ax.autoscale_view()
    ax.set(aspect="equal", xlabel="$x_1$", ylabel="$x_2$")
    ax.label_outer()
    ax.grid(False)


def _finish(figure: Figure, ax: Axes, arrows: str) -> Figure:
    handles, labels = ax.get_legend_handles_labels()
    for share, words in (1, "all of a row's mass"), (0.1, "a tenth of it"):
        handles.append(FancyArrowPatch((0, 0), (1, 0), **_arrow(share, GREY)))
        labels.append(f"{arrows} {words}")
    key = {FancyArrowPatch: HandlerPatch(_key_arrow)}
    figure.legend(handles, labels, handler_map=key, loc="outside lower center", ncols=3)
    return figure


def _worst_case(tables: Tables) -> Figure:
    figure, axes = new_figure(2, 2, size=(7.2, 6.5), sharex=True, sharey=True)
    rows, moves = tables["arcs"], tables["worst_moves"].groupby(["problem", "support"])
    classes = {f"Class ${k:+d}$": (rows[rows["y"] == k], look) for k, look in CLASS_LOOKS.items()}
    for model, ax in zip(tables["models"].itertuples(), axes, strict=True):
        _panel(ax, rows, moves.get_group((model.problem, model.support)), classes)
        foot = (0.0, -model.intercept / model.coef2)
        slope = -model.coef1 / model.coef2
        ax.axline(foot, slope=slope, color="black", linewidth=1, label="Decision boundary")
        ax.set_title(f"{TITLES[model.support]}\n{model.problem}: worst case {model.worst_case:.3f}")
    return _finish(figure, axes[0], "The worst case moves")


def _projection(tables: Tables) -> Figure:
    figure, axes = new_figure(1, 2, size=(7.2, 4.1), sharex=True, sharey=True)
    rows, moves = tables["ring"], tables["projection_moves"].groupby("support")
    labeled = {"Labeled": (rows.dropna(), CLASS_LOOKS[-1])}
    for profile, ax in zip(tables["profiles"].itertuples(), axes, strict=True):
        _panel(ax, rows, moves.get_group(profile.support), labeled)
        ax.set_title(f"{TITLES[profile.support]}\n" + rf"$R_n(\beta^*)={profile.value:.3f}$")
    return _finish(figure, axes[0], "The cheapest plan moves")


def draw(tables: Tables) -> dict[str, Figure]:
    return {"worst_case": _worst_case(tables), "projection": _projection(tables)}
