"""Captures: one unchanging row for each check, push or imported file."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, literal, select, tuple_

from analysis.base.codec import from_json, to_json
from analysis.base.page_input import PageInput
from snapshots.db.prepared_statements import Prepared, row_by, rows_by
from snapshots.db.schema import Id, Instant, assessments, backlog, captures, page_states
from snapshots.tables import bodies

# Where a capture stands in its page's history: by time, then in the order of arrival.
Position = tuple[datetime, int]
BY_SCRAPER = "scraper"
_LARGEST_ID = 2**63 - 1
_BEGINNING, _END = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 12, 30, tzinfo=UTC)

POSITION_COLUMNS = tuple_(captures.c.captured_at, captures.c.id)
_OF_PAGE = select(captures).where(captures.c.page_id == bindparam("page"))
_FOLLOWING = Prepared(
    _OF_PAGE.where(tuple_(bindparam("at", type_=Instant), bindparam("id", type_=Id)) < POSITION_COLUMNS)
    .order_by(captures.c.captured_at, captures.c.id)
    .limit(bindparam("most"))
)
_NEWEST = (
    _OF_PAGE.where(captures.c.captured_at <= bindparam("at"))
    .order_by(captures.c.captured_at.desc(), captures.c.id.desc())
    .limit(1)
)
_NEWEST_WITH_BODY = _NEWEST.where(captures.c.body_id.is_not(None))
_LATEST, _LATEST_WITH_BODY = Prepared(_NEWEST), Prepared(_NEWEST_WITH_BODY)
_ADD, _ADD_TO_BACKLOG = Prepared(insert(captures).returning(captures.c.id)), Prepared(insert(backlog))
_CLEAR = Prepared(delete(backlog).where(backlog.c.capture_id == bindparam("key")))
_FORGET_LATER = Prepared(
    delete(page_states).where(page_states.c.page_id == bindparam("page"), page_states.c.captured_at > bindparam("at"))
)
# An error page makes a poor base for the page itself.
_BASE = Prepared(
    _NEWEST_WITH_BODY.where(func.coalesce(captures.c.status, 0) < 400).with_only_columns(captures.c.body_id)
)


@dataclass(frozen=True)
class Attempt:
    started_at: str
    seconds: float
    url: str  # The last one asked for, after any redirects.
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    moved: bool = False  # Whether a permanent redirect led to that URL.


@dataclass(frozen=True)
class Capture:
    page_id: int
    captured_at: datetime
    source: Literal["fetched", "pushed", "imported"]
    transport: str  # How it came, such as "http", "folder" or BY_SCRAPER.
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

    def has_body_of(self, other: "Capture | None") -> bool:
        return other is not None and (other.body_id, other.content_type) == (self.body_id, self.content_type)


def add(db: Connection, capture: Capture, body: bytes | None) -> int:
    """Store the capture with its bytes. Unless it is imported, it stays in the backlog until it has been analysed."""
    row = vars(capture) | {"captured_at": capture.captured_at.replace(microsecond=0)}
    row["attempts"] = [to_json(attempt, defaults=False) for attempt in capture.attempts]
    del row["id"]
    if body is not None:
        row["body_id"] = bodies.write(db, body, _base_for(db, capture))
    capture_id: int = _ADD.first(db, **row).id
    if capture.source != "imported":
        _ADD_TO_BACKLOG.change(db, capture_id=capture_id, page_id=capture.page_id)
    # One that slots in before captures already analysed changes what follows it.
    _FORGET_LATER.change(db, page=capture.page_id, at=row["captured_at"])
    return capture_id


def with_id(db: Connection, capture_id: int) -> Capture | None:
    row = row_by(db, captures, "id", capture_id) if 0 <= capture_id <= _LARGEST_ID else None
    return _capture(row) if row else None


def latest(db: Connection, page_id: int, at: datetime | None = None, *, with_body: bool = False) -> Capture | None:
    row = (_LATEST_WITH_BODY if with_body else _LATEST).first(db, page=page_id, at=at or _END)
    return _capture(row) if row else None


def before_latest(db: Connection, page_id: int) -> Capture | None:
    query = select(captures.c.id).where(captures.c.page_id == page_id).offset(1).limit(1)
    return with_id(db, db.scalar(query.order_by(captures.c.captured_at.desc(), captures.c.id.desc())) or 0)


def latest_times(db: Connection, page_id: int, most: int) -> list[datetime]:
    """The newest first."""
    query = select(captures.c.captured_at).where(captures.c.page_id == page_id)
    return list(db.scalars(query.order_by(captures.c.captured_at.desc()).limit(most)))


def latest_readable(db: Connection, page_id: int, most: int, before: Position | None = None) -> list[Capture]:
    """Return the newest captures that were analysed and are no outages, the newest first."""
    at, capture_id = before or (_END, 0)
    query = select(captures).join(assessments).where(captures.c.page_id == page_id, assessments.c.verdict != "outage")
    query = query.where(func.coalesce(captures.c.status, 200) < 400, ~after((at, capture_id - 1)))
    return [
        _capture(row)
        for row in db.execute(query.order_by(captures.c.captured_at.desc(), captures.c.id.desc()).limit(most))
    ]


def following(db: Connection, page_id: int, position: Position | None, limit: int) -> list[Capture]:
    at, capture_id = position or (_BEGINNING, 0)
    return [_capture(row) for row in _FOLLOWING.rows(db, page=page_id, at=at, id=capture_id, most=limit)]


def after(position: Position) -> ColumnElement[bool]:
    return tuple_(literal(position[0], Instant), literal(position[1], Id)) < POSITION_COLUMNS


def holds(db: Connection, page_id: int, captured_at: datetime, body: bytes) -> bool:
    """Whether the page has these bytes at this time already."""
    captured_at = captured_at.replace(microsecond=0)
    same_time = select(captures.c.body_id).where(captures.c.page_id == page_id, captures.c.captured_at == captured_at)
    stored = set(db.scalars(same_time))
    return bool(stored) and bodies.find(db, body) in stored - {None}


def count(db: Connection, page_id: int | None = None) -> int:
    query = select(func.count()).select_from(captures)
    return db.scalar(query if page_id is None else query.where(captures.c.page_id == page_id)) or 0


def page_input(db: Connection, capture: Capture) -> PageInput:
    return with_body(capture, None if capture.body_id is None else bodies.read(db, capture.body_id))


def with_body(capture: Capture, body: bytes | None) -> PageInput:
    answer = capture.content_type, capture.status, capture.error, capture.headers, capture.request_key
    url, moved = (capture.attempts[-1].url, capture.attempts[-1].moved) if capture.attempts else (None, False)
    return PageInput(body, capture.id, *answer, date=capture.captured_at.date().isoformat(), url=url, moved=moved)


def backlog_pages(db: Connection) -> list[int]:
    return list(db.scalars(select(backlog.c.page_id).distinct().order_by(backlog.c.page_id)))


def in_backlog(db: Connection, page_id: int) -> set[int]:
    return {row.capture_id for row in rows_by(db, backlog, "page_id", page_id)}


def clear_backlog(db: Connection, capture_id: int) -> bool:
    """Whether the capture was waiting: never true for an imported capture, and just once for any other."""
    return _CLEAR.change(db, key=capture_id) > 0


def _base_for(db: Connection, capture: Capture) -> int | None:
    base = _BASE.first(db, page=capture.page_id, at=capture.captured_at)
    return int(base.body_id) if base else None


def _capture(row: Row[Any]) -> Capture:
    values = row._asdict()
    values["attempts"] = tuple(from_json(Attempt, attempt) for attempt in row.attempts)
    return Capture(**values)
