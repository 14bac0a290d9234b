"""`python -m simulations`: draw the figures, after recomputing their tables if asked."""

from importlib import import_module
from pathlib import Path

import click

from rwp.cli.interrupts import resumable
from rwp.plotting.style import letter_panels, save_figure, style
from simulations import STUDIES
from simulations.framework import Run, load_tables, save_tables

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "simulations" / "results"
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("studies", nargs=-1, type=click.Choice(STUDIES))
@click.option(
    "--recompute",
    type=click.Choice(["quick", "full"]),
    help="Simulate again. Full replaces the stored tables; quick writes to build/quick.",
)
@click.option("--out", type=FOLDER, help="Write figures, and any new tables, under this folder.")
@click.option("--jobs", metavar="N", type=int, help="Local processes; -1 is one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--checkpoints",
    type=FOLDER,
    default=ROOT / "build" / "checkpoints",
    help="Where finished replications are kept.  [default: build/checkpoints]",
)
@click.option("--data-dir", type=FOLDER, help="The folder of the real data sets, as NAME.csv[.gz].")
def main(
    studies: tuple[str, ...],
    recompute: str | None,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    seed: int,
    checkpoints: Path,
    data_dir: Path | None,
) -> None:
    """Draw the figures of the named studies, or of all, from their stored tables."""
    if out is None and recompute == "quick":
        out = ROOT / "build" / "quick"
    results = out / "results" if out and recompute else RESULTS
    try:
        for name in studies or STUDIES:
            study = import_module(f"simulations.{name}")
            if recompute:
                run = Run(recompute, checkpoints, seed, jobs, scheduler, True, data_dir)
                with resumable(checkpoints):
                    save_tables(results / name, study.compute(run), run)
            with style():
                drawn = study.draw(load_tables(results / name))
                figures = {stem: letter_panels(figure) for stem, figure in drawn.items()}
            for stem, figure in figures.items():
                click.echo(save_figure(figure, (out or ROOT) / "figures" / stem)[0])
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
