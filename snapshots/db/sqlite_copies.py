"""Copies of a SQLite store, each one file that is whole or absent. A backup is a copy with the settings inside."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from analysis.base.errors import DomdriftError

BACKUPS_FOLDER = "backups"
_PARTIAL = ".domdrift-partial-"
# No copy takes this long, so a partial one of that age was left by a crash.
_ABANDONED_SECONDS = 86_400


def read_only_uri(file: Path) -> str:
    return f"{file.absolute().as_uri()}?mode=ro"


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """An empty file for its owner only, which goes again unless it is put in place."""
    for left in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                left.unlink()
    descriptor, name = tempfile.mkstemp(prefix=_PARTIAL, dir=folder)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(name + suffix).unlink(missing_ok=True)


def put_in_place(partial: Path, target: Path) -> None:
    sync(partial)
    partial.replace(target)
    sync(target.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_copy(source: Path, empty: Path, settings: bytes | None = None) -> None:
    """One state of the source, whoever is writing to it, which SQLite has then checked."""
    try:
        with closing(sqlite3.connect(read_only_uri(source), uri=True, isolation_level=None)) as db:
            db.execute("VACUUM INTO ?", [str(empty.absolute())])
        with closing(sqlite3.connect(empty, isolation_level=None)) as db:
            db.execute("DROP TABLE IF EXISTS backup_settings")
            if settings is not None:
                db.execute("CREATE TABLE backup_settings AS SELECT ? AS content", [settings])
            if (fault := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(f"the copy is malformed ({fault})")
    except sqlite3.Error as error:
        cure = "Check that the disk has room, and can be written to."
        if "malformed" in str(error):
            cure = "Run `domdrift verify`; `domdrift restore --mend` can mend a store from an earlier backup."
        raise DomdriftError(f"{source} could not be copied to {empty.parent}: {error}. {cure}") from error


def settings_in(backup: Path) -> bytes | None:
    with closing(sqlite3.connect(read_only_uri(backup), uri=True)) as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'backup_settings'").fetchone():
            return None
        return bytes(db.execute("SELECT content FROM backup_settings").fetchone()[0])
