"""The SQLite file. docs/monitoring.md describes its tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from metabodesk import __version__
from metabodesk.core.errors import MetaboDeskError

FORMAT = 1
PATIENCE_SECONDS = 10.0  # for another computer to finish writing
_APPLICATION = int.from_bytes(b"MDhi")
_TABLES = (
    """CREATE TABLE series (
        id INTEGER PRIMARY KEY,
        instrument TEXT NOT NULL COLLATE NOCASE,
        method TEXT NOT NULL COLLATE NOCASE,
        UNIQUE (instrument, method))""",
    """CREATE TABLE features (
        id INTEGER PRIMARY KEY,
        series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
        name TEXT NOT NULL,
        mz REAL,
        rt REAL)""",
    """CREATE TABLE injections (
        id INTEGER PRIMARY KEY,
        series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
        study TEXT NOT NULL,
        name TEXT NOT NULL,
        material TEXT NOT NULL,
        time TEXT NOT NULL,
        timed INTEGER NOT NULL,
        flag TEXT NOT NULL,
        checksum TEXT NOT NULL)""",
    """CREATE TABLE measurements (
        injection INTEGER NOT NULL REFERENCES injections ON DELETE CASCADE,
        feature INTEGER NOT NULL REFERENCES features ON DELETE CASCADE,
        intensity REAL,
        rt REAL,
        width REAL,
        mass_error REAL,
        PRIMARY KEY (injection, feature)) WITHOUT ROWID""",
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
        time TEXT NOT NULL,
        note TEXT NOT NULL,
        new_baseline INTEGER NOT NULL,
        until TEXT,
        UNIQUE (series, time, note))""",
)
_DAMAGED = "is damaged, or is not a MetaboDesk history. Open a backup, or start a new file."
_CAUSES = {
    sqlite3.SQLITE_BUSY: "is in use by another program or computer. Try again in a moment.",
    sqlite3.SQLITE_READONLY: "is read-only. Choose a place where you may write.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its name, and that the drive is connected.",
    sqlite3.SQLITE_FULL: "cannot be written. Free some space on its drive.",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check that the drive is connected.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_ERROR: _DAMAGED,  # a table or a column is missing
}


@contextmanager
def transaction(path: Path, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """All that is done inside is stored together, or not at all.

    The file is open only meanwhile, and keeps SQLite's rollback journal, since a write-ahead log
    does not work between computers.
    """
    if not (writing or path.exists()):
        raise MetaboDeskError(
            f"{path}: does not exist. Check its name, and that the drive is connected."
        )
    try:
        with closing(sqlite3.connect(path, PATIENCE_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA foreign_keys = ON")
            # The lock comes first, so that two computers cannot both find a study to be new.
            database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            _check_format(database, path, writing)
            yield database
            database.commit()
    except sqlite3.Error as error:
        if not (cause := _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)):
            raise
        raise MetaboDeskError(f"{path}: {cause}") from error


def _check_format(database: sqlite3.Connection, path: Path, writing: bool) -> None:
    application, version, changes = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "schema_version")
    )
    if not (application or changes):
        if not writing:
            raise MetaboDeskError(f"{path}: is empty. Add a study to it.")
        for table in _TABLES:
            database.execute(table)
        database.execute(f"PRAGMA application_id = {_APPLICATION}")
        database.execute(f"PRAGMA user_version = {FORMAT}")
    elif application != _APPLICATION:
        raise MetaboDeskError(f"{path}: {_DAMAGED}")
    elif version > FORMAT:
        raise MetaboDeskError(
            f"{path}: is a history of format {version}, and this version ({__version__}) reads "
            f"format {FORMAT}. Open it with a newer version."
        )
