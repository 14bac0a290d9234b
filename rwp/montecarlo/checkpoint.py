"""Keep finished replications in a folder.

They go into SQLite, whose transactions survive a kill, under a key that admits each one once.
"""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rwp.montecarlo.identity import FROM_SOURCE

FORMAT_VERSION = 1
FILE_NAME = "draws.sqlite"

_CHANGED = "the function's code has changed"
_OR_PYTHON = ", or these draws can be resumed only by the version of Python that made them"

Outcomes = dict[int, dict[str, float]]


class Checkpoint:
    """The finished replications of one configuration."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def load(self, cell: str, count: int) -> Outcomes:
        """Return what there is of a cell's first ``count`` replications, by number."""
        query = "SELECT replication, outcome FROM draws WHERE cell = ? AND replication < ?"
        rows = self._connection.execute(query, (cell, count))
        return {number: json.loads(outcome) for number, outcome in rows}

    def rename(self, old: str, new: str) -> None:
        """Move a cell's replications to another key."""
        with self._connection:
            self._connection.execute(
                "UPDATE OR IGNORE draws SET cell = ? WHERE cell = ?", (new, old)
            )

    def save(self, cell: str, outcomes: Outcomes) -> None:
        """Store replications of a cell: all of them or, if interrupted, none."""
        rows = [(cell, number, json.dumps(outcome)) for number, outcome in outcomes.items()]
        with self._connection:
            self._connection.executemany("INSERT OR IGNORE INTO draws VALUES (?, ?, ?)", rows)


@contextmanager
def open_checkpoint(
    folder: str | Path | None, configuration: Mapping[str, Any], by_bytecode: Mapping[str, Any]
) -> Iterator[Checkpoint]:
    """Open or start the checkpoint in ``folder``; with None, one that lives in memory.

    ``by_bytecode`` is the same configuration with its functions identified by their bytecode. A
    checkpoint that holds it is given ``configuration`` instead, which any Python can check.
    """
    path: str | Path = ":memory:"
    if folder is not None:
        if Path(folder).exists() and not Path(folder).is_dir():
            raise ValueError(f"{folder} is a file. Give a folder for the checkpoint.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        path = Path(folder) / FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            stored = _claim(connection, configuration)
            if stored != configuration:
                from_source = FROM_SOURCE in json.dumps(stored)
                _check_same(folder, stored, configuration if from_source else by_bytecode)
                with connection:
                    text = json.dumps(configuration)
                    connection.execute("UPDATE study SET configuration = ?", (text,))
            yield Checkpoint(connection)
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot use {path}: {error}. Check its permissions and the disk.") from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"Cannot use {path}: {error}. Delete it to start again.") from error


def stored_configuration(folder: Path) -> dict[str, Any] | None:
    """Return what a folder's checkpoint was made with, if it has one that can be read."""
    if not (folder / FILE_NAME).is_file():
        return None
    try:
        with closing(sqlite3.connect(folder / FILE_NAME, timeout=60)) as connection:
            return json.loads(connection.execute("SELECT configuration FROM study").fetchone()[0])
    except sqlite3.DatabaseError:
        return None  # Opening it for the study says what is wrong.


def _claim(connection: sqlite3.Connection, configuration: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored configuration, which in a new file is the given one."""
    with connection:
        # One locked transaction, so that of two runs that start together only one sets it up.
        connection.execute("BEGIN IMMEDIATE")
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            connection.execute("CREATE TABLE study (configuration TEXT)")
            connection.execute("INSERT INTO study VALUES (?)", (json.dumps(configuration),))
            connection.execute(
                "CREATE TABLE draws (cell TEXT, replication INTEGER, outcome TEXT,"
                " PRIMARY KEY (cell, replication)) WITHOUT ROWID"
            )
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version != FORMAT_VERSION:
            raise sqlite3.DatabaseError(
                f"it has format {version}, and this version of rwp reads format {FORMAT_VERSION}"
            )
        return json.loads(connection.execute("SELECT configuration FROM study").fetchone()[0])


def _check_same(
    folder: str | Path | None, stored: Mapping[str, Any], wanted: Mapping[str, Any]
) -> None:
    if differences := "; ".join(dict.fromkeys(_differences(stored, wanted))):
        raise ValueError(
            f"{folder} holds draws from another configuration ({differences}). "
            f"Choose another folder, or delete its {FILE_NAME} to start again."
        )


def _differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted({*stored, *wanted}):
        old, new = stored.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new)
        elif key == "code" and old != new:
            if key in wanted:
                yield _CHANGED if str(old).startswith(FROM_SOURCE) else _CHANGED + _OR_PYTHON
        elif old != new:
            yield f"{key} is {old!r} there and {new!r} here"
