"""Opens the database and hands out transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    make_url,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from analysis.base.errors import DomdriftError, InputError
from snapshots.db import sqlite_copies, upgrades
from snapshots.db.prepared_statements import run_on_sqlite

__all__ = ["Connection", "DamagedStoreError", "Store", "StoreError"]

# Longer than any of our own transactions, so that commands wait for the daemon and do not fail.
_BUSY_TIMEOUT_SECONDS = 60
_WAL_BYTES_KEPT = 4_000_000
# Without these, a route that is dropped would be waited for for hours.
_NETWORK_LIMITS = {
    "connect_timeout": "30",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
# Any number will do, so long as every domdrift uses the same.
_MIGRATION_LOCK = 0x646F6D64


class StoreError(DomdriftError):
    """The database failed. What was committed before is safe, and the same step can be tried again."""


class DamagedStoreError(StoreError):
    """The SQLite file is corrupt. Trying again will not help."""


class Store:
    def __init__(self, location: Path | str, *, read_only: bool = False, back_up: bool = True) -> None:
        """`location` is the path of a SQLite file, or a PostgreSQL URL.

        An older format is brought up to date, after a backup if it is a file. One opened `read_only` stays as it is.
        """
        self.file = location if isinstance(location, Path) else None
        self._engine = _sqlite_engine(location, read_only) if isinstance(location, Path) else _postgres_engine(location)
        # SQLite polls for its one writer's place; our own threads do better to queue.
        self._writers_turn = threading.RLock() if self.file else nullcontext()
        self._inode: int | None = None
        try:
            with self.read() as db:
                self.found_revision = upgrades.revision_of(db)
            if not read_only:
                self._prepare(back_up)
            self._inode = self.file.stat().st_ino if self.file else None
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()
        self._inode = None

    def check_file(self) -> None:
        """SQLite would go on writing to a file that has been deleted, and all that would be lost."""
        with suppress(FileNotFoundError):
            if (
                not self.file
                or self._inode is None
                or ((status := self.file.stat()).st_ino == self._inode and status.st_size)
            ):
                return
        raise StoreError(
            f"The store {self.file} is gone, emptied or replaced. Put it back or restore it, and start again."
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the store throughout."""
        with self._explained(), self._engine.connect() as db:
            if self.file:
                run_on_sqlite(db, "BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is committed unless the block raises."""
        self.check_file()
        with self._writers_turn, self._explained(), self._engine.begin() as db:
            if self.file:  # A reader that turns to writing would fail at once, without waiting its turn.
                run_on_sqlite(db, "BEGIN IMMEDIATE")
            upgrades.refuse_newer(db)  # A newer domdrift may have migrated it under a running daemon.
            yield db

    @contextmanager
    def outside_transaction(self) -> Iterator[Connection]:
        """For the statements that cannot run in one, such as VACUUM. The connection is not used again."""
        with self._explained(), self._engine.connect() as db:
            try:
                yield db if self.file else db.execution_options(isolation_level="AUTOCOMMIT")
            finally:
                db.invalidate()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            # The driver's own words, without SQLAlchemy's copy of the statement's values.
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            place = self.file or self._engine.url.set(query={}).render_as_string(hide_password=True)
            kind = DamagedStoreError if _is_damage(cause) else StoreError
            raise kind(f"The store at {place} failed: {cause}. {_cure(cause)}") from error

    def _prepare(self, back_up: bool) -> None:
        if self.file:
            with self._explained(), self._engine.connect() as db:
                _set_up_file(db, new=self.found_revision is None)
        if upgrades.is_current(self.found_revision):
            return
        with self.outside_transaction() as db:
            for statement in ("PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE") if self.file else ("BEGIN",):
                db.exec_driver_sql(statement)
            if not self.file:
                db.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            revision = upgrades.revision_of(db)  # Another program may have been first.
            if self.file and back_up and revision and not upgrades.is_current(revision):
                upgrades.back_up(self.file, revision)
            upgrades.upgrade(db)
            db.exec_driver_sql("COMMIT")


def _is_damage(cause: str) -> bool:
    return "malformed" in cause or "not a database" in cause


def _cure(cause: str) -> str:
    if _is_damage(cause):
        return "The file is damaged: restore it from a backup, or mend it if `domdrift verify` offers that."
    if "full" in cause or "space" in cause or "I/O" in cause:
        return "Check that the disk has room. Nothing stored is lost, and work resumes by itself."
    if "locked" in cause:
        return "Another program holds it; try again when that has finished."
    return "Check that it can be reached and written to."


def _sqlite_engine(file: Path, read_only: bool) -> Engine:
    name, query = (sqlite_copies.read_only_uri(file), {"uri": "true"}) if read_only else (str(file), {})
    engine = create_engine(
        URL.create("sqlite", database=name, query=query),
        connect_args={"timeout": _BUSY_TIMEOUT_SECONDS, "isolation_level": None},
        pool_size=0,  # All are kept: a new connection reads the schema, and prepares each statement again.
        pool_use_lifo=True,  # A connection's cache of pages lasts only until another connection writes.
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA cache_size = -500")  # In KiB. A round has a connection for each fetcher.
        connection.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}")

    return engine


def _set_up_file(db: Connection, *, new: bool) -> None:
    # While another program sets up the same new file, this fails at once, whatever the busy timeout.
    deadline = time.monotonic() + _BUSY_TIMEOUT_SECONDS
    while True:
        try:
            if new:  # So that a prune can give space back in short steps.
                db.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            db.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            return
        except DBAPIError as error:
            if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def _postgres_engine(location: str) -> Engine:
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("store.url is not a PostgreSQL URL. Write it as postgresql://USER@HOST/DATABASE.")
    try:
        # Overflow would connect anew for nearly every transaction of a round.
        url = url.set(drivername="postgresql+psycopg", query={**_NETWORK_LIMITS, **url.query})
        return create_engine(url, pool_pre_ping=True, pool_size=15, max_overflow=0)
    except ImportError:
        raise InputError("PostgreSQL needs a driver. Install domdrift with its [postgres] extra.") from None
