"""Makes a home what it was when a backup was taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from analysis.base.errors import InputError
from monitor.base.clock import Clock
from monitor.config.settings import load_settings
from monitor.home import DATABASE_FILE, SETTINGS_FILE, create_home
from monitor.maintenance.backup import open_backup
from monitor.maintenance.database_swap import daemon_kept_out, replace_database
from snapshots.db import sqlite_copies
from snapshots.db.store import Store
from snapshots.maintenance import integrity
from snapshots.maintenance.integrity import Checked


@dataclass(frozen=True)
class Restored:
    captures: int
    damaged: list[Checked]
    aside: Path | None  # Holds what was replaced.


def restore_home(path: Path, file: Path, clock: Clock | None = None) -> Restored:
    """The home's present database is never opened, so it can be in any state."""
    if _is_on_postgresql(path):
        raise InputError(
            "This home's store is in PostgreSQL. Stop the daemon, and restore a dump from pg_dump with "
            "`pg_restore --clean --dbname=DATABASE FILE`. A backup file can mend it (--mend), or fill another --home."
        )
    with open_backup(file) as backup:
        if integrity.check_file(backup):
            raise InputError(f"{file} is damaged, so nothing was changed. Give another backup, or try --mend with it.")
    if (path / DATABASE_FILE).exists() and file.samefile(path / DATABASE_FILE):
        raise InputError(f"{file} is the home's own database. Give a file that `domdrift backup` wrote.")
    settings = sqlite_copies.settings_in(file)
    if create_home(path) and settings is not None:
        (path / SETTINGS_FILE).unlink()  # The template is not worth keeping aside.
    with daemon_kept_out(path), sqlite_copies.partial_file(path) as partial:
        with current_copy(file, partial) as store:
            total, damaged = integrity.count_captures(store) or 0, integrity.damaged_captures(store)
        return Restored(total, damaged, replace_database(path, partial, (clock or Clock()).now(), settings))


@contextmanager
def current_copy(file: Path, empty: Path) -> Iterator[Store]:
    """The backup's store in the present format."""
    sqlite_copies.write_copy(file, empty)
    with Store(empty, back_up=False) as store:
        yield store


def _is_on_postgresql(path: Path) -> bool:
    try:
        return bool(load_settings(path / SETTINGS_FILE).store.url)
    except InputError:  # The settings may be the very thing that needs restoring.
        return False
