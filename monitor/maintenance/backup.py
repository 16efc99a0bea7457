"""Writes a backup, and opens one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from analysis.base.errors import InputError
from analysis.base.times import format_time
from monitor.base.clock import Clock
from monitor.home import SETTINGS_FILE, Home
from snapshots.db import sqlite_copies
from snapshots.db.store import Store, StoreError
from snapshots.maintenance import integrity
from snapshots.maintenance.integrity import Checked


@dataclass(frozen=True)
class Backup:
    file: Path
    captures: int
    damaged: list[Checked]


def back_up(home: Home, destination: str | None = None) -> Backup:
    settings = home.path / SETTINGS_FILE
    if home.store.file is None:
        raise InputError(
            "This home's store is in PostgreSQL. Back it up with `pg_dump --format=custom --file=FILE DATABASE`, "
            f"which is safe while the daemon runs, and keep a copy of {settings} with it."
        )
    file = _file_for(home.path, home.clock, destination)
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {file.parent} cannot be made: {error.strerror}. Give another DEST.") from None
    with sqlite_copies.partial_file(file.parent) as partial:
        sqlite_copies.write_copy(home.store.file, partial, settings.read_bytes() if settings.exists() else None)
        with Store(partial, read_only=True) as copy:
            made = Backup(file, integrity.count_captures(copy) or 0, integrity.damaged_captures(copy))
        sqlite_copies.put_in_place(partial, file)
    return made


@contextmanager
def open_backup(file: Path) -> Iterator[Store]:
    """In its own format, and for reading only."""
    advice = "Give a file that `domdrift backup` wrote."
    if not file.is_file():
        raise InputError(f"{file} {'is a folder' if file.is_dir() else 'does not exist'}. {advice}")
    if not os.access(file, os.R_OK):
        raise InputError(f"{file} cannot be read. A backup is for its owner only: check its permissions.")
    unusable = InputError(f"{file} is not a backup, or is damaged or cut short. {advice}")
    try:
        backup = Store(file, read_only=True)
    except StoreError:
        raise unusable from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    with backup:
        if backup.found_revision is None:
            raise unusable
        yield backup


def dated_path(folder: Path, stem: str, now: datetime, suffix: str = "") -> Path:
    """One that is not taken."""
    name = f"{stem}-{format_time(now).replace('-', '').replace(':', '')}"
    paths = (folder / f"{name}{f'_{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())


def _file_for(home_path: Path, clock: Clock, destination: str | None) -> Path:
    place = Path(destination).expanduser() if destination else home_path / sqlite_copies.BACKUPS_FOLDER
    if not destination or destination.endswith(os.sep) or place.is_dir():
        return dated_path(place, "domdrift", clock.now(), ".db")
    if place.exists():
        raise InputError(f"{place} exists, and a backup overwrites nothing. Give a new name, or a folder.")
    return place
