"""The columns of a command's files that are no features: predictions, groups and identifiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rwp._files import replacing
from rwp.cli.options import Source
from rwp.cli.outputs import write_csv
from rwp.io.column import Column
from rwp.io.conversion import to_numbers
from rwp.io.format import Format
from rwp.io.readers import read_table
from rwp.io.schema import frame_table
from rwp.io.spelling import loose_spelling, one_spelling
from rwp.io.table import Table
from rwp.io.target import spell_label
from rwp.io.wording import listing, quote


@dataclass(frozen=True)
class SideColumns:
    """A command's file and any file of unlabeled rows, whose rows are those of its `Dataset`."""

    tables: tuple[Table, ...]

    @classmethod
    def read(cls, source: Source, form: Format) -> "SideColumns":
        """Read the files of a source that names a file and a target."""
        first = read_table(Path(source.file or ""), [source.target or ""], form)
        if source.unlabeled is None:
            return cls((first,))
        names = [column.name for column in first.columns if column.name]
        return cls((first, read_table(source.unlabeled, names, form)))

    @classmethod
    def of_frame(cls, X: pd.DataFrame) -> "SideColumns":
        """Take an example's rows, which have no file."""
        return cls((frame_table(X, list(X.columns)),))

    def groups(self, name: str) -> np.ndarray:
        """Return each row's group, or None for a row without one."""
        columns = [table[name] for table in self.tables]
        words = [word for each in columns for word in each.text.categories]
        usual = one_spelling(word for word in words if not columns[0].is_marker(word))
        return np.array([usual.get(word) for each in columns for word in each.text], dtype=object)

    @property
    def _places(self) -> pd.DataFrame:
        parts = [{"file": t.source, "row": t.columns[0].values.index} for t in self.tables]
        places = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
        return places if len(parts) > 1 else places[["row"]]

    @property
    def row_names(self) -> np.ndarray:
        """Each row's number in its file, after the file's name if there are two."""
        places = self._places.astype(str)
        return (places["file"] + ":" + places["row"] if "file" in places else places["row"]).values

    def copies(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return columns as they are written."""
        return {
            self.tables[0][name].name: [cell for each in self.tables for cell in each[name].cells]
            for name in names
        }

    def described(self, rows: pd.DataFrame, copies: dict[str, list[str]]) -> pd.DataFrame:
        """Replace the positions in the column ``row`` by places in the files, and add copies."""
        places = self._places
        for name, cells in copies.items():
            places[f"{name} (input)" if name in (*rows, *places) else name] = cells
        at, rows = rows.columns.get_loc("row"), rows.reset_index(drop=True)
        chosen = places.iloc[rows["row"]].reset_index(drop=True)
        return pd.concat([rows.iloc[:, :at], chosen, rows.iloc[:, at + 1 :]], axis=1)

    def matching(self, pattern: str) -> dict[str, str]:
        """Return the column of that name under "", or those that match its * under what does."""
        table = self.tables[0]
        if "*" not in pattern or table.find(pattern):
            return {"": table[pattern].name}
        start, end = pattern.split("*", 1)
        names = [column.name for column in table.columns]
        found = {
            name[len(start) : len(name) - len(end)]: name
            for name in names
            if name.startswith(start) and name.endswith(end) and len(name) >= len(pattern)
        }
        if len(found) < 2:
            raise ValueError(
                f"{quote(pattern)} must match a column for each class, but {table.source} has "
                f"{listing(names)}."
            )
        return found

    def predictions(self, columns: dict[str, str], y: pd.Series) -> pd.Series | pd.DataFrame:
        """Return the `matching` columns as numbers, or as classes that are spelt as in ``y``."""
        classes = {spell_label(label): label for label in y.dropna().unique()}
        classes = {loose_spelling(name): label for name, label in classes.items()} | classes
        if "" in columns:
            words = {} if y.dtype.kind == "f" else classes
            parts = [_predicted(table[columns[""]], words) for table in self.tables]
            return pd.Series(np.concatenate(parts))
        return pd.DataFrame(
            {
                _as_class(label, classes): np.concatenate(
                    [_predicted(table[name], {}) for table in self.tables]
                )
                for label, name in columns.items()
            }
        )


def for_one_class(given: pd.Series | pd.DataFrame, sides: tuple[str, str]) -> Any:
    """Return predictions in terms of the second of two ``sides``: a class against the rest."""
    positive = loose_spelling(sides[1])
    if given.ndim == 2:
        own = [name for name in given if loose_spelling(spell_label(name)) == positive]
        if not own:
            raise ValueError(f"No column of probabilities is that of {quote(sides[1])}.")
        given = given[own[0]]
    else:
        is_own = given.map(lambda value: loose_spelling(spell_label(value)) == positive)
        are_chances = given.dtype.kind == "f" and given.between(0, 1).all()
        if not are_chances or (is_own.any() and not (given % 1).any()):
            return is_own.map({False: sides[0], True: sides[1]})
    return pd.DataFrame({sides[0]: 1 - given, sides[1]: given})


def _as_class(word: str, classes: dict[str, Any]) -> Any:
    return classes.get(word, classes.get(loose_spelling(word), word))


def _predicted(column: Column, classes: dict[str, str]) -> np.ndarray:
    """Return a column's numbers or, if the target has ``classes`` in words, its words."""
    values = None
    if classes and (column.has_word.any() or column.unit not in ("", "%")):
        spelt = [
            None if column.is_marker(word) and word not in classes else _as_class(word, classes)
            for word in column.text.categories
        ]
        values = np.array(spelt, dtype=object)[column.text.codes]
    values = to_numbers(column) if values is None else values
    if (gaps := pd.isna(values)).any():
        raise ValueError(
            f"{column.where(gaps)}: the prediction is missing. Every row needs one, labeled or not."
        )
    return values


def write_rows(rows: pd.DataFrame, path: Path) -> None:
    """Write a table as CSV, atomically."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as text:
        write_csv(rows.to_dict("list"), text)
