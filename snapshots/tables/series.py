"""What the analysis derived from the captures: a row for each, and a page state for each page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

import zstandard
from sqlalchemy import Connection, Select, bindparam, delete, func, select, tuple_, update

from analysis.base.codec import from_msgpack, to_msgpack
from analysis.base.measure_names import COLUMNS as MEASURE_COLUMNS
from analysis.detection.assessment import ANALYSIS_VERSION, Assessment
from analysis.detection.page_state import PageState
from snapshots.db.prepared_statements import Prepared, row_by, upsert
from snapshots.db.schema import Id, Instant, assessments, captures, page_states, pages
from snapshots.tables.captures import POSITION_COLUMNS, Position

COLUMNS = ("capture_id", "captured_at", "verdict", "reason", *MEASURE_COLUMNS, "severity")

# One capture's values under the names in COLUMNS. The verdict is None until the capture has been analysed.
SeriesRow = dict[str, Any]

_GOOD_BEFORE = Prepared(
    select(captures.c.id)
    .join(assessments)
    .where(captures.c.page_id == bindparam("page"), assessments.c.template_id.is_not(None))
    .where(tuple_(bindparam("at", type_=Instant), bindparam("id", type_=Id)) > POSITION_COLUMNS)
    .order_by(captures.c.captured_at.desc(), captures.c.id.desc())
    .limit(bindparam("most"))
)
_RECENT = Prepared(
    select(captures.c.status, assessments.c.verdict)
    .select_from(captures.outerjoin(assessments))
    .where(captures.c.page_id == bindparam("page"))
    .order_by(captures.c.captured_at.desc(), captures.c.id.desc())
    .limit(bindparam("most"))
)
_PAGE_OF = select(captures.c.page_id).where(captures.c.id == bindparam("capture")).scalar_subquery()
_SET_VERDICT = Prepared(
    update(pages)
    .where(pages.c.id == _PAGE_OF, func.coalesce(pages.c.moved_after_id, 0) < bindparam("capture"))
    .where(pages.c.verdict.is_distinct_from(bindparam("latest")))
    .values(verdict=bindparam("latest"))
)


@dataclass(frozen=True)
class Progress:
    """How far a page's history has been analysed, and what was remembered there."""

    position: Position | None
    page_state: PageState


def rows(
    db: Connection, page_id: int, since: datetime | None = None, until: datetime | None = None
) -> Iterator[SeriesRow]:
    """Yield the page's series, oldest first. Both bounds are included."""
    query = _rows().where(captures.c.page_id == page_id).order_by(captures.c.captured_at, captures.c.id)
    if since is not None:
        query = query.where(captures.c.captured_at >= since)
    if until is not None:
        query = query.where(captures.c.captured_at <= until)
    return (dict(zip(COLUMNS, row, strict=True)) for row in db.execute(query))


def row_of(db: Connection, capture_id: int) -> SeriesRow | None:
    row = _row_by_id().first(db, key=capture_id)
    return row._asdict() if row else None


def good_ids(db: Connection, page_id: int, limit: int, before: Position | None = None) -> list[int]:
    """Return the ids of the newest analysed captures that have a structure, the newest first."""
    at, capture_id = before or (datetime.max.replace(tzinfo=UTC), 0)
    return [row.id for row in _GOOD_BEFORE.rows(db, page=page_id, at=at, id=capture_id, most=limit)]


def recent_statuses(db: Connection, page_id: int, most: int) -> list[tuple[int | None, str | None]]:
    """Return the HTTP status and the verdict of each of the newest captures, the newest first."""
    return [(row.status, row.verdict) for row in _RECENT.rows(db, page=page_id, most=most)]


def record(db: Connection, capture_id: int, assessment: Assessment) -> None:
    """Store the assessment. A page's captures are recorded in order, so the last one leaves its verdict on the page."""
    row = {
        "capture_id": capture_id,
        "verdict": assessment.verdict.value,
        "reason": assessment.reason,
        "severity": assessment.severity,
        "details": assessment.details or None,
        "template_id": assessment.template_id,
    }
    upsert(db, assessments, dict.fromkeys(MEASURE_COLUMNS) | assessment.measures | row)
    _SET_VERDICT.change(db, capture=capture_id, latest=assessment.verdict.value)


def progress(db: Connection, page_id: int, analysis_key: str | None = None) -> Progress:
    """Return how far the page is analysed. With an `analysis_key`, work done under another counts as not done."""
    row = row_by(db, page_states, "page_id", page_id)
    if row is None or not (
        row.analysis_key == analysis_key if analysis_key else row.analysis_key.startswith(f"{ANALYSIS_VERSION}:")
    ):
        return Progress(None, PageState())
    try:
        return Progress((row.captured_at, row.capture_id), _page_state_in(bytes(row.frame)))
    except (zstandard.ZstdError, ValueError, MemoryError, OverflowError):  # Derived, so damage only costs a replay.
        return Progress(None, PageState())


def save_progress(db: Connection, page_id: int, analysis_key: str, position: Position, page_state: PageState) -> None:
    frame = zstandard.ZstdCompressor(1, write_checksum=True).compress(to_msgpack(replace(page_state, packed_trees={})))
    row = {
        "page_id": page_id,
        "analysis_key": analysis_key,
        "captured_at": position[0],
        "capture_id": position[1],
        "frame": frame,
    }
    upsert(db, page_states, row)


def forget(db: Connection, page_id: int) -> None:
    """Have the page's history analysed again from its start."""
    db.execute(delete(page_states).where(page_states.c.page_id == page_id))


# It is read before a capture is analysed, and again as that is committed.
@lru_cache(maxsize=64)
def _page_state_in(frame: bytes) -> PageState:
    return from_msgpack(PageState, zstandard.decompress(frame))


@cache
def _row_by_id() -> Prepared:
    return Prepared(_rows().where(captures.c.id == bindparam("key")))


@cache
def _rows() -> Select[Any]:
    derived = (assessments.c[name] for name in COLUMNS[2:])
    columns = select(captures.c.id.label("capture_id"), captures.c.captured_at, *derived)
    return columns.select_from(captures.outerjoin(assessments))
