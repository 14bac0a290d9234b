"""Run the benchmarks and print them as a Markdown table."""

from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks import defaults, radius, repeated, scale, solvers, startup, supervised
from benchmarks.inputs import warm_up
from benchmarks.measure import Comparison
from benchmarks.plot import plot_speedups
from rwp.plotting.style import save_figure

GROUPS = {
    "profile": solvers.profiles,
    "fit": solvers.fits,
    "wide": solvers.wide_fits,
    "spectrum": solvers.wide_fits_on_embeddings,
    "supervised": supervised.fits,
    "radius": radius.radii,
    "path": repeated.paths,
    "million": scale.million_rows,
    "features": scale.many_features,
    "labels": scale.many_labels,
    "graph": scale.graph_cost,
    "growth": scale.growth,
    "study": scale.study_cells,
    "defaults": defaults.narrow,
    "embeddings": defaults.wide,
    "workers": repeated.workers,
    "startup": startup.waits,
}


def table_row(row: Comparison) -> str:
    def figure(value: float) -> str:
        small = row.unit == "s" and value < 1
        return (
            f"{1e3 * value:.3g} ms"
            if small
            else f"{value:,.{4 if value >= 1000 else 3}g} {row.unit}"
        )

    ratio = f"{row.ratio:,.0f}" if row.ratio >= 20 else f"{row.ratio:.2g}"
    cells = [
        row.job,
        figure(row.ours),
        f"{figure(row.theirs)}, {row.peer}",
        f"{ratio}× faster" if row.faster else f"{ratio}× that",
        f"{'≥' if row.faster else '≤'} {row.goal:,g}×" + ("" if row.met else " (missed)"),
    ]
    return "| " + " | ".join(cells) + " |"


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option(
    "--data-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with the public data sets, as NAME.csv.gz.",
)
@click.option("--plot", metavar="STEM", help="Draw the speed-ups in STEM.png.")
def main(groups: tuple[str, ...], data_dir: Path | None, plot: str | None) -> None:
    """Time rwp beside its peers on one thread, and check that the answers agree."""
    warm_up()
    click.echo("| Job | rwp | Peer | Ratio | Goal |\n|---|---|---|---|---|")
    rows = []
    with threadpool_limits(1):
        for group in groups or GROUPS:
            try:
                for row in GROUPS[group](data_dir):
                    rows.append(row)
                    click.echo(table_row(row))
            except FileNotFoundError as error:
                click.echo(f"Skipped the rest of '{group}': {error}", err=True)
    if plot:
        save_figure(plot_speedups(rows), plot, ["png"])


if __name__ == "__main__":
    main()
