"""A home: the folder that holds the settings, the database and the reports."""

import fcntl
import logging
import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Self, cast

from analysis.base.errors import InputError
from analysis.base.format_names import FormatName
from analysis.base.page_input import AnalysisOptions, Sensitivity
from monitor.base.body_cache import RecentBodies
from monitor.base.clock import Clock
from monitor.base.secrets import expand
from monitor.config.limits import Limits
from monitor.config.settings import load_settings
from snapshots.db import locks
from snapshots.db.store import Store, StoreError
from snapshots.tables import bodies
from snapshots.tables.pages import Page

SETTINGS_FILE = "domdrift.toml"
DATABASE_FILE = "domdrift.db"
STORE_SIGN = ".has-store"

log = logging.getLogger(__name__)


def create_home(path: Path) -> bool:
    """Make what is missing of a home, readable by its owner only. False if it had its settings already."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and a home is a folder. Give another --home.")
    if (path / SETTINGS_FILE).exists():
        return False
    path.mkdir(parents=True, exist_ok=True)
    _make_private(path, 0o700)
    (path / SETTINGS_FILE).touch(0o600)
    (path / SETTINGS_FILE).write_bytes(files("monitor").joinpath(SETTINGS_FILE).read_bytes())
    return True


class Home:
    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        if not (path / SETTINGS_FILE).exists() and not (path / DATABASE_FILE).exists():
            raise InputError(f"There is no home at {path}. Make one with `domdrift init`, or name another with --home.")
        self.path = path
        self.clock = clock or Clock()
        self._settings_stamp = self._stamp()
        self.settings = load_settings(path / SETTINGS_FILE)
        self.store = Store(expand(self.settings.store.url)) if self.settings.store.url else self._own_store()
        self.recent_bodies = RecentBodies()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @property
    def machine(self) -> str:
        """Tells this home from the others on its store. Empty on SQLite, where there are none."""
        return "" if self.store.file else f"{platform.node()}:{self.path.resolve()}"

    @property
    def limits(self) -> Limits:
        return Limits(self.settings.analysis, self.clock)

    def analysis_options(self, page: Page) -> AnalysisOptions:
        options, analysis = page.options, self.settings.analysis
        sensitivity = cast(Sensitivity, options.sensitivity or "normal")
        chosen = options.region, tuple(options.ignore), sensitivity
        return AnalysisOptions(analysis.parser, *chosen, analysis.max_nodes, cast(FormatName | None, options.read_as))

    def body(self, body_id: int) -> bytes:
        if (body := self.recent_bodies.get(body_id)) is None:
            with self.store.read() as db:
                body = bodies.read(db, body_id)
            self.recent_bodies.put(body_id, body)
        return body

    def reload_settings(self) -> None:
        """Take up a changed file. One that is broken or gone is logged once, and the settings in force stay."""
        if (stamp := self._stamp()) == self._settings_stamp:
            return
        self._settings_stamp = stamp
        try:
            if not stamp or not stamp[1]:
                raise InputError(f"{self.path / SETTINGS_FILE} is missing or empty.")
            self.settings = load_settings(self.path / SETTINGS_FILE)
        except InputError as error:
            log.error("%s The earlier settings stay in force.", error)
        else:
            log.info("The settings were read again.")

    def lock(self, name: str, *, wait: bool = False, shared: bool = False) -> AbstractContextManager[bool]:
        """Yields whether the lock was had. It ends with its holder, and all but "daemon" hold across machines."""
        if self.store.file or name == "daemon":
            return self._file_lock(name, wait, shared)
        return locks.held(self.store, name, wait=wait, shared=shared)

    @contextmanager
    def _file_lock(self, name: str, wait: bool, shared: bool) -> Iterator[bool]:
        (file := self.path / f"{name}.lock").parent.mkdir(exist_ok=True)
        descriptor = os.open(file, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
                held = True
            except BlockingIOError:
                held = False
            yield held
        finally:
            os.close(descriptor)

    def _own_store(self) -> Store:
        """A home that has had one does not start afresh without a word."""
        file, sign = self.path / DATABASE_FILE, self.path / STORE_SIGN
        if sign.exists() and not (file.exists() and file.stat().st_size):
            raise StoreError(
                f"The store {file} is gone or empty. Put it back, or use `domdrift restore`."
                f" To start afresh, delete {sign}."
            )
        if not file.exists():
            _make_private(self.path, 0o700)
            file.touch(0o600)  # SQLite gives its journal the same permissions.
        store = Store(file)
        with suppress(OSError):
            sign.touch(0o600)
        return store

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = (self.path / SETTINGS_FILE).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size


def _make_private(path: Path, mode: int) -> None:
    status = path.stat()
    # A shared folder such as /tmp, marked by its sticky bit, or another user's, is not ours to close.
    if status.st_uid == os.geteuid() and not status.st_mode & 0o1000:
        path.chmod(mode)
