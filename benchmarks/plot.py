"""The speed-ups as a figure."""

from collections.abc import Sequence

from benchmarks.measure import Comparison
from rwp.plotting.style import COLORS, Figure, log_x_ticks, new_figure, style


@style()
def plot_speedups(rows: Sequence[Comparison]) -> Figure:
    """Draw each speed-up over a general solver, with its goal."""
    rows = [row for row in rows if row.faster and row.goal >= 4]
    figure, (ax,) = new_figure(size=(7.2, 0.9 + 0.24 * len(rows)))
    jobs = [row.job for row in rows]
    bars = ax.barh(jobs, [row.ratio - 1 for row in rows], 0.6, 1, color=COLORS[5], label="measured")
    ax.plot([row.goal for row in rows], jobs, "|", color="black", markersize=11, label="goal")
    for bar, row in zip(bars, rows, strict=True):
        middle = bar.get_y() + bar.get_height() / 2
        ax.text(1.15 * max(row.ratio, row.goal), middle, f"{row.ratio:,.0f}×", va="center", size=8)
    log_x_ticks(ax, [1, 10, 100, 1000, 10_000])
    ax.set(xlim=(1, 30_000), xlabel="Times faster than HiGHS (profile, δ*) or CVXPY (fit)")
    ax.grid(False, axis="y")
    ax.invert_yaxis()
    ax.legend(loc="lower right")
    return figure
