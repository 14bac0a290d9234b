"""What the studies share: the settings of a run, and the stored result tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from rwp._files import replacing
from rwp.montecarlo.runner import Draws, run_replications
from rwp.montecarlo.workers import Replicate

FORMAT_VERSION = 1
MANIFEST = "study.json"

Tables = dict[str, pd.DataFrame]
Size = TypeVar("Size")


@dataclass(frozen=True)
class Run:
    """How to recompute a study."""

    size: str
    checkpoints: Path
    seed: int = 0
    n_jobs: int | None = None
    scheduler: str | None = None
    progress: bool = False
    data_dir: Path | None = None

    def pick(self, *, quick: Size, full: Size) -> Size:
        """Return the setting for this run's size."""
        return full if self.size == "full" else quick

    def options(self, name: str) -> dict[str, Any]:
        """Return the runner's keywords. Studies that use one ``name`` share its draws."""
        return {
            "seed": self.seed,
            "n_jobs": self.n_jobs,
            "scheduler": self.scheduler,
            "checkpoint": self.checkpoints / f"{name}-seed{self.seed}",
            "progress": self.progress,
        }

    def replicate(
        self,
        name: str,
        function: Replicate,
        cells: Iterable[Any],
        replications: int | Sequence[int],
    ) -> Draws:
        """Call `rwp.run_replications` with this run's seed, workers and checkpoints."""
        return run_replications(function, cells, replications, name=name, **self.options(name))


def save_tables(folder: Path, tables: Mapping[str, pd.DataFrame], run: Run) -> None:
    """Write a study's tables as CSV, with a manifest that says how they were made."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        with replacing(folder / f"{name}.csv") as temporary:
            table.to_csv(temporary, index=False, float_format="%.6g", lineterminator="\n")
    manifest = {"format": FORMAT_VERSION, "size": run.size, "seed": run.seed, "tables": [*tables]}
    with replacing(folder / MANIFEST) as temporary:
        temporary.write_text(json.dumps(manifest) + "\n", encoding="utf-8")


def load_tables(folder: Path) -> Tables:
    """Read the tables that `save_tables` wrote."""
    remedy = f"Make them with `python -m simulations {folder.name} --recompute full`."
    if not (folder / MANIFEST).is_file():
        raise ValueError(f"{folder} has no result tables. {remedy}")
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    if manifest.get("format") != FORMAT_VERSION:
        raise ValueError(f"The tables in {folder} are not in format {FORMAT_VERSION}. {remedy}")
    return {name: pd.read_csv(folder / f"{name}.csv") for name in manifest["tables"]}
