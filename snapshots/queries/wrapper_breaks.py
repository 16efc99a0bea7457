"""The incidents of wrappers without their evidence, and what scrapers gave over time."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from snapshots.db.schema import incidents, scraper_runs, scrapers
from snapshots.tables.incidents import UNRESOLVED, WRAPPER
from snapshots.tables.scraper_runs import WAS_RUN


class Break(NamedTuple):
    id: int
    subject: str
    page_id: int | None
    noticed_at: datetime
    closed_at: datetime | None
    ending: str | None


class Reading(NamedTuple):
    part: str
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
    query = select(runs.part, runs.at, runs.item_count, runs.filled, runs.problem)
    query = query.where(runs.scraper == scraper, runs.at <= until, WAS_RUN).order_by(runs.at, runs.id)
    return [Reading(*row) for row in db.execute(query)]
