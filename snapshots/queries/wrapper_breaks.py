"""The incidents of wrappers without their evidence, and what scrapers gave over time."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from snapshots.db.schema import captures, incidents, scraper_runs, scrapers
from snapshots.tables.incidents import UNRESOLVED, WRAPPER


class Break(NamedTuple):
    id: int
    subject: str
    page_id: int
    noticed_at: datetime
    closed_at: datetime | None
    ending: str | None


class Reading(NamedTuple):
    page_id: int
    at: datetime
    items: int
    filled: dict[str, int]
    problem: str | None


def breaks(db: Connection, since: datetime | None = None) -> list[Break]:
    """Those that are unresolved, or were at some time since then. Oldest first."""
    unresolved = incidents.c.state.in_(UNRESOLVED)
    query = select(*(incidents.c[name] for name in Break._fields)).where(incidents.c.kind == WRAPPER)
    query = query.where(or_(unresolved, incidents.c.closed_at >= since) if since else unresolved)
    return [Break(*row) for row in db.execute(query.order_by(incidents.c.id))]


def scraper_names(db: Connection) -> set[str]:
    return set(db.scalars(select(scrapers.c.name)))


def readings(db: Connection, scraper: str, until: datetime) -> list[Reading]:
    """Oldest first."""
    runs = scraper_runs.c
    query = select(captures.c.page_id, captures.c.captured_at, runs.item_count, runs.filled, runs.problem)
    query = query.select_from(scraper_runs.join(captures)).where(
        runs.scraper == scraper, captures.c.captured_at <= until
    )
    return [Reading(*row) for row in db.execute(query.order_by(captures.c.captured_at, captures.c.id))]
