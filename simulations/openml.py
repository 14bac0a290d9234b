"""Table 1's data from OpenML, for users who have no folder of their own."""

from collections.abc import Iterable
from pathlib import Path

from sklearn.datasets import fetch_openml

from rwp._files import replacing

OPENML_IDS = {"qsar": 1494, "magic": 1120, "miniboone": 41150, "spambase": 44, "banknote": 1462}


def fetched(names: Iterable[str], folder: Path) -> Path:
    """Download the sets that ``folder`` lacks, as `datasets.load` reads them, and return it."""
    for name in names:
        path = folder / f"{name}.csv.gz"
        if name not in OPENML_IDS or path.is_file():
            continue
        try:
            X, y = fetch_openml(data_id=OPENML_IDS[name], return_X_y=True, as_frame=True)
        except (OSError, ValueError) as error:
            raise ValueError(
                f"Could not get {name} (id {OPENML_IDS[name]}) from OpenML: {error}. Give "
                f"--data-dir a folder that holds {name}.csv, with the target in a column 'target'."
            ) from error
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary:
            X.assign(target=y).to_csv(temporary, index=False, compression="gzip")
    return folder
