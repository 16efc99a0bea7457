"""Opens the database and hands out transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    Select,
    Table,
    bindparam,
    create_engine,
    event,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from analysis.errors import DomdriftError, InputError
from snapshots.schema import REVISION

__all__ = ["Connection", "Store", "StoreError", "rows_by", "upsert"]

# Longer than any of our own transactions, so that commands wait for the daemon and do not fail.
_BUSY_TIMEOUT_SECONDS = 60
_WAL_BYTES_KEPT = 4_000_000
# Any number will do, so long as every domdrift uses the same.
_MIGRATION_LOCK = 0x646F6D64


class StoreError(DomdriftError):
    """The database failed. What was committed before is safe, and the same step can be tried again."""


class Store:
    def __init__(self, location: Path | str) -> None:
        """`location` is the path of a SQLite file, or a PostgreSQL URL. The schema is brought up to date."""
        self.file = location if isinstance(location, Path) else None
        self._engine = _sqlite_engine(location) if isinstance(location, Path) else _postgres_engine(location)
        # SQLite polls for its one writer's place; our own threads do better to queue.
        self._writers_turn = threading.RLock() if self.file else nullcontext()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one state of the store throughout."""
        with self._explained(), self._engine.connect() as db:
            if self.file:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is committed unless the block raises."""
        with self._writers_turn, self._explained(), self._engine.begin() as db:
            if self.file:  # A reader that turns to writing would fail at once, without waiting its turn.
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            # The driver's own words, without SQLAlchemy's copy of the statement's values.
            cause = str(error.orig).strip().partition("\n")[0]
            place = self.file or self._engine.url.set(query={}).render_as_string(hide_password=True)
            raise StoreError(f"The store at {place} failed: {cause}. {_cure(cause)}") from error

    def _migrate(self) -> None:
        with self.read() as db:
            revision = _revision(db)
        if revision == REVISION:
            return
        if revision is not None and revision > REVISION:
            raise InputError(
                f"The store has format {revision}, and this domdrift reads formats up to {REVISION}. "
                "Upgrade domdrift; the store was not changed."
            )
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "snapshots:migrations")
        with self.write() as db:
            if not self.file:
                db.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            config.attributes["connection"] = db
            command.upgrade(config, "head")


def upsert(db: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    """Insert the rows, replacing those with the same primary key."""
    db.execute(_upsert_statement(db.dialect.name, table), rows)


@cache
def rows_by(table: Table, column: str) -> Select[Any]:
    """The rows whose column equals the parameter "key". Building a statement costs more than running it."""
    return select(table).where(table.c[column] == bindparam("key")).order_by(*table.primary_key)


@cache
def _upsert_statement(dialect: str, table: Table) -> Executable:
    if dialect == "sqlite":
        from sqlalchemy.dialects.sqlite import insert
    else:
        from sqlalchemy.dialects.postgresql import insert  # type: ignore[assignment]
    statement = insert(table)
    changed = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed)


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    revision: str | None = db.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _cure(cause: str) -> str:
    if "malformed" in cause or "not a database" in cause:
        return "The file is damaged: restore it from a backup."
    if "full" in cause or "space" in cause or "I/O" in cause:
        return "Check that the disk has room. Nothing stored is lost, and work resumes by itself."
    if "locked" in cause:
        return "Another program holds it; try again when that has finished."
    return "Check that it can be reached and written to."


def _sqlite_engine(file: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(file)),
        connect_args={"timeout": _BUSY_TIMEOUT_SECONDS, "isolation_level": None},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        _use_wal(connection)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}")

    return engine


def _use_wal(connection: sqlite3.Connection) -> None:
    # While another program sets up the same new file, this fails at once, whatever the busy timeout.
    deadline = time.monotonic() + _BUSY_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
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
        return create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
    except ImportError:
        raise InputError("PostgreSQL needs a driver. Install domdrift with its [postgres] extra.") from None
