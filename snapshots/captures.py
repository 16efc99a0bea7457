"""Captures: one unchanging row for each check or imported file."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, Select, delete, func, insert, literal, select, tuple_

from analysis.sample import Sample
from snapshots import bodies
from snapshots.schema import Id, Instant, backlog, captures, memories

# Where a capture stands in its page's history: by time, then in the order of arrival.
Position = tuple[datetime, int]
_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class Attempt:
    started_at: str
    seconds: float
    url: str  # The last one asked for, after any redirects.
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True)
class Capture:
    page_id: int
    captured_at: datetime
    source: Literal["fetched", "imported"]
    transport: str  # How it came: "http", "folder".
    request_key: str | None = None
    status: int | None = None
    content_type: str | None = None
    error: str | None = None
    attempts: tuple[Attempt, ...] = ()
    body_id: int | None = None
    id: int = 0

    @property
    def position(self) -> Position:
        return self.captured_at, self.id

    @property
    def headers(self) -> dict[str, str]:
        return self.attempts[-1].headers if self.attempts else {}


def add(db: Connection, capture: Capture, body: bytes | None) -> int:
    """Store the capture with its bytes. A fetched one stays in the backlog until it has been analysed."""
    row = asdict(capture) | {"captured_at": capture.captured_at.replace(microsecond=0)}
    del row["id"]
    if body is not None:
        row["body_id"] = bodies.write(db, body, _base_for(db, capture))
    capture_id: int = db.execute(insert(captures).returning(captures.c.id), row).scalar_one()
    if capture.source == "fetched":
        db.execute(insert(backlog), {"capture_id": capture_id, "page_id": capture.page_id})
    # One that slots in before captures already analysed changes what follows it.
    db.execute(
        delete(memories).where(memories.c.page_id == capture.page_id, memories.c.captured_at > row["captured_at"])
    )
    return capture_id


def with_id(db: Connection, capture_id: int) -> Capture | None:
    return _first(db, select(captures).where(captures.c.id == capture_id)) if 0 <= capture_id <= _LARGEST_ID else None


def latest(db: Connection, page_id: int, at: datetime | None = None, *, with_body: bool = False) -> Capture | None:
    query = _newest_first(page_id)
    if at is not None:
        query = query.where(captures.c.captured_at <= at)
    return _first(db, query.where(captures.c.body_id.is_not(None)) if with_body else query)


def following(db: Connection, page_id: int, position: Position | None, limit: int) -> list[Capture]:
    query = select(captures).where(captures.c.page_id == page_id).order_by(captures.c.captured_at, captures.c.id)
    return [_capture(row) for row in db.execute((query.where(after(position)) if position else query).limit(limit))]


def after(position: Position) -> ColumnElement[bool]:
    bound = tuple_(literal(position[0], Instant), literal(position[1], Id))
    return tuple_(captures.c.captured_at, captures.c.id) > bound


def holds(db: Connection, page_id: int, captured_at: datetime, body: bytes) -> bool:
    """Whether the page has these bytes at this time already."""
    captured_at = captured_at.replace(microsecond=0)
    same_time = select(captures.c.body_id).where(captures.c.page_id == page_id, captures.c.captured_at == captured_at)
    stored = set(db.scalars(same_time))
    return bool(stored) and bodies.find(db, body) in stored - {None}


def count(db: Connection, page_id: int | None = None) -> int:
    query = select(func.count()).select_from(captures)
    return db.scalar(query if page_id is None else query.where(captures.c.page_id == page_id)) or 0


def sample(db: Connection, capture: Capture) -> Sample:
    body = None if capture.body_id is None else bodies.read(db, capture.body_id)
    return Sample(
        body, capture.id, capture.content_type, capture.status, capture.error, capture.headers, capture.request_key
    )


def backlog_pages(db: Connection) -> list[int]:
    return list(db.scalars(select(backlog.c.page_id).distinct().order_by(backlog.c.page_id)))


def in_backlog(db: Connection, page_id: int) -> set[int]:
    return set(db.scalars(select(backlog.c.capture_id).where(backlog.c.page_id == page_id)))


def clear_backlog(db: Connection, capture_id: int) -> bool:
    """Whether the capture was waiting: true just once for a fetched capture, and never for an imported one."""
    return db.execute(delete(backlog).where(backlog.c.capture_id == capture_id)).rowcount > 0


def _base_for(db: Connection, capture: Capture) -> int | None:
    # An error page makes a poor base for the page itself.
    usable = captures.c.body_id.is_not(None) & (func.coalesce(captures.c.status, 0) < 400)
    query = _newest_first(capture.page_id).where(usable, captures.c.captured_at <= capture.captured_at)
    base = _first(db, query)
    return base.body_id if base else None


def _newest_first(page_id: int) -> Select[Any]:
    order = captures.c.captured_at.desc(), captures.c.id.desc()
    return select(captures).where(captures.c.page_id == page_id).order_by(*order)


def _first(db: Connection, query: Select[Any]) -> Capture | None:
    row = db.execute(query.limit(1)).first()
    return _capture(row) if row else None


def _capture(row: Row[Any]) -> Capture:
    values = row._asdict()
    values["attempts"] = tuple(Attempt(**attempt) for attempt in row.attempts)
    return Capture(**values)
