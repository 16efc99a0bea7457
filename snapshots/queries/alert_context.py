"""How pages stand, as far as incidents and their alerts need to know."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, or_, select

from snapshots.db.prepared_statements import Prepared, row_by, upsert
from snapshots.db.schema import assessments, captures, incidents, pages, text_changes
from snapshots.tables.incidents import OUTAGE, State
from snapshots.tables.pages import IS_FETCHED

_LAST_CHECK = select(func.max(captures.c.captured_at)).where(captures.c.page_id == pages.c.id).scalar_subquery()
_PENDING = Prepared(
    select(incidents.c.id).where(
        incidents.c.page_id == bindparam("page"), incidents.c.ongoing, incidents.c.state == State.PENDING
    )
)


@dataclass(frozen=True)
class Pending:
    """A pending incident of a page that we fetch."""

    page_id: int
    url: str
    site: str
    kind: str
    noticed_at: datetime
    checked_at: datetime | None


def pending(db: Connection, page_id: int | None = None) -> list[Pending]:
    query = select(pages.c.id, pages.c.url, pages.c.site, incidents.c.kind, incidents.c.noticed_at, _LAST_CHECK)
    query = query.join_from(incidents, pages).where(incidents.c.state == State.PENDING, IS_FETCHED)
    return [Pending(*row) for row in db.execute(query if page_id is None else query.where(pages.c.id == page_id))]


def failing(db: Connection) -> list[tuple[int, str]]:
    """Each page that is in an outage, with the reason."""
    query = select(incidents.c.page_id, incidents.c.evidence["reason"].as_string())
    return list(db.execute(query.where(incidents.c.ongoing, incidents.c.kind == OUTAGE)))


def has_pending(db: Connection, page_id: int) -> bool:
    return _PENDING.first(db, page=page_id) is not None


def is_check_coming(db: Connection, site: str | None, by: datetime, unchecked_since: datetime) -> bool:
    """Whether a page of the site, or of any, is due by then and has not been checked since the other moment."""
    query = select(pages.c.id).where(IS_FETCHED, pages.c.due_at <= by, unchecked_since > _LAST_CHECK)
    return db.scalar((query if site is None else query.where(pages.c.site == site)).limit(1)) is not None


def outages_begun(db: Connection, since: datetime, until: datetime) -> Iterator[tuple[str, bool]]:
    """The URL of each page checked in the range, and whether it began to fail there. Not those failing already."""
    outages = select(incidents.c.id).where(incidents.c.page_id == pages.c.id, incidents.c.kind == OUTAGE)
    began = outages.where(incidents.c.noticed_at.between(since, until)).exists()
    earlier = outages.where(incidents.c.noticed_at < since, or_(incidents.c.ongoing, incidents.c.closed_at > until))
    checks = select(captures.c.id).where(captures.c.page_id == pages.c.id, captures.c.captured_at.between(since, until))
    for url, failed in db.execute(select(pages.c.url, began).where(checks.exists(), ~earlier.exists())):
        yield url, bool(failed)


def template_of(db: Connection, capture_id: int | None) -> int | None:
    row = row_by(db, assessments, "capture_id", capture_id)
    return row.template_id if row else None


def text_changed_at(db: Connection, page_id: int) -> datetime | None:
    row = row_by(db, text_changes, "page_id", page_id)
    return row.at if row else None


def note_text_change(db: Connection, page_id: int, at: datetime) -> None:
    upsert(db, text_changes, {"page_id": page_id, "at": at})
