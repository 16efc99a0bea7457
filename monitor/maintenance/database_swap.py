"""Puts another database in a home, and keeps the one that was there."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from analysis.base.errors import InputError
from monitor.home import DATABASE_FILE, SETTINGS_FILE
from monitor.maintenance.backup import dated_path
from snapshots.db import sqlite_copies

_JOURNALS = tuple(DATABASE_FILE + suffix for suffix in ("-wal", "-shm", "-journal"))
# The length and start of SQLite's "lock-byte page", where every open connection in WAL mode holds a lock.
_LOCK_BYTES = 512, 2**30


@contextmanager
def daemon_kept_out(path: Path) -> Iterator[None]:
    (lock := path / "daemon.lock").touch(0o600)
    with lock.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"A daemon is running on {path}, whose database must be replaced. Stop it first."
            ) from None
        yield


def replace_database(path: Path, database: Path, now: datetime, settings: bytes | None = None) -> Path | None:
    """The folder with what was replaced, if there was anything. The home is at no moment without a database."""
    with ExitStack() as stack:
        if (path / DATABASE_FILE).exists():
            try:
                file = stack.enter_context((path / DATABASE_FILE).open("r+b"))
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, *_LOCK_BYTES)
            except BlockingIOError:
                raise InputError(f"Another program has the database in {path} open. End it, and try again.") from None
        if settings is not None:  # Written first, so that a full disk stops us before anything has moved.
            written = stack.enter_context(sqlite_copies.partial_file(path))
            written.write_bytes(settings)
        aside = _keep_aside(path, now, with_settings=settings is not None)
        for name in _JOURNALS:  # SQLite would play them into the new file.
            (path / name).unlink(missing_ok=True)
        sqlite_copies.sync(path)
        sqlite_copies.put_in_place(database, path / DATABASE_FILE)
        if settings is not None:
            sqlite_copies.put_in_place(written, path / SETTINGS_FILE)
    return aside


def _keep_aside(path: Path, now: datetime, *, with_settings: bool) -> Path | None:
    names = (DATABASE_FILE, *_JOURNALS, *([SETTINGS_FILE] if with_settings else []))
    if not (present := [name for name in names if (path / name).exists()]):
        return None
    aside = dated_path(path, "replaced", now)
    aside.mkdir(0o700)
    for name in present:
        try:
            (aside / name).hardlink_to((path / name).resolve())
        except OSError:  # Not every file system has links.
            sqlite_copies.sync(Path(shutil.copy2(path / name, aside)))
    sqlite_copies.sync(aside)
    return aside
