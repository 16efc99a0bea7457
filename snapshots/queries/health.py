"""How the monitor itself stands. No query here reads a history, or loads the page list."""

import secrets
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, or_, select
from sqlalchemy.exc import InterfaceError, OperationalError

from snapshots.db import schema
from snapshots.db.prepared_statements import Prepared
from snapshots.db.schema import backlog, captures, incidents, outbox, pages
from snapshots.db.store import Store, StoreError
from snapshots.tables import marks
from snapshots.tables.incidents import UNRESOLVED
from snapshots.tables.marks import Mark
from snapshots.tables.pages import IS_FETCHED

_PROBE = "probe"
# More than a usual capture needs: a few bytes still fit on a disk where no page would.
_PROBE_BYTES = 256_000
_ACTIVE = pages.c.state == "active"
_DUE_AT = func.coalesce(pages.c.due_at, pages.c.added_at)

_ONGOING = select(incidents.c.subject).where(incidents.c.ongoing, incidents.c.kind == bindparam("kind"))
_ONGOING_OF_PAGE = Prepared(_ONGOING.where(incidents.c.page_id == bindparam("page")))
_ONGOING_OF_NO_PAGE = Prepared(_ONGOING.where(incidents.c.page_id.is_(None)))


def count_active(db: Connection) -> int:
    return db.scalar(select(func.count()).where(_ACTIVE)) or 0


def count_due(db: Connection, by: datetime) -> int:
    return sum(db.scalar(select(func.count()).where(IS_FETCHED, due)) or 0 for due in _ways_to_be_due(by))


def is_any_due(db: Connection, by: datetime) -> bool:
    first = select(pages.c.id).where(IS_FETCHED).order_by(pages.c.due_at).limit(1)
    return any(db.scalar(first.where(due)) for due in _ways_to_be_due(by))


def longest_due(db: Connection, by: datetime, most: int) -> list[tuple[str, datetime]]:
    query = select(pages.c.name, _DUE_AT).where(IS_FETCHED, or_(*_ways_to_be_due(by)))
    return [(name, due_at) for name, due_at in db.execute(query.order_by(_DUE_AT, pages.c.id).limit(most))]


def _ways_to_be_due(by: datetime) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    """Each is a range of the index. A page that was never checked has been due since it was added."""
    return pages.c.due_at <= by, pages.c.due_at.is_(None) & (pages.c.added_at <= by)


def last_stored(db: Connection) -> datetime | None:
    """The time of the capture that was stored last."""
    found: datetime | None = db.scalar(select(captures.c.captured_at).order_by(captures.c.id.desc()).limit(1))
    return found


def count_backlog(db: Connection) -> int:
    return db.scalar(select(func.count()).select_from(backlog)) or 0


def count_undelivered(db: Connection, stale_before: datetime) -> tuple[int, int]:
    """The alerts that wait, and those of them that have failed or were queued before that moment."""
    stuck = (outbox.c.failures > 0) | (outbox.c.created_at < stale_before)
    query = select(func.count(), func.count().filter(stuck)).where(outbox.c.state == "waiting")
    waiting, troubled = db.execute(query).one()
    return waiting, troubled


def count_unresolved(db: Connection) -> dict[str, int]:
    query = select(incidents.c.state, func.count()).where(incidents.c.state.in_(UNRESOLVED)).group_by(incidents.c.state)
    return {row[0]: row[1] for row in db.execute(query)}


def has_ongoing(db: Connection, page_id: int | None, kind: str, subject: str | None = None) -> bool:
    rows = (
        _ONGOING_OF_NO_PAGE.rows(db, kind=kind)
        if page_id is None
        else _ONGOING_OF_PAGE.rows(db, page=page_id, kind=kind)
    )
    return any(subject in (None, row.subject) for row in rows)


def store_bytes(store: Store) -> int:
    """SQLite's file without its log, or PostgreSQL's database."""
    if store.file:
        return store.file.stat().st_size
    with store.read() as db:
        return int(db.scalar(select(func.pg_database_size(func.current_database()))) or 0)


def ask(store: Store) -> None:
    """Returns once the store has answered."""
    store.check_file()
    with store.read() as db:
        marks.get(db, _PROBE)


def probe(store: Store, now: datetime) -> None:
    """Raises StoreError unless there is room to work. It leaves nothing behind."""
    with store.write() as db:
        marks.put(db, _PROBE, Mark(now, secrets.token_hex(_PROBE_BYTES // 2)))
    with store.write() as db:
        db.execute(delete(schema.marks).where(schema.marks.c.name == _PROBE))


def is_out_of_service(error: BaseException) -> bool:
    """Whether the store is full, locked or out of reach, as against refusing one row."""
    is_gone = isinstance(error, StoreError) and error.__cause__ is None
    return is_gone or isinstance(error.__cause__, OperationalError | InterfaceError)
