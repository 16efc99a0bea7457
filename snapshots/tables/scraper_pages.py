"""The pages that a scraper's runs ask for, and the captures that wait for a scraper."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from analysis.items.output import ScraperRequest
from snapshots.db.prepared_statements import Prepared, rows_by, upsert
from snapshots.db.schema import pages, scraper_backlog, scraper_pages
from snapshots.tables.pages import OWN_SCHEDULE, State

_WITH_BACKLOG = Prepared(select(scraper_backlog.c.scraper).distinct())
_ADD_TO_BACKLOG = Prepared(insert(scraper_backlog))
_IN_USE = select(scraper_pages.c.scraper).join(pages).where(scraper_pages.c.is_used)


@dataclass(frozen=True)
class PageLink:
    page_id: int
    scraper: str
    request: ScraperRequest  # As the scraper last made it, with its callback.
    is_start: bool = False
    is_used: bool = True  # Otherwise the page is spare, and can go on with another request.
    is_broken: bool = False  # The latest run fell short on it.


def of_page(db: Connection, page_id: int) -> list[PageLink]:
    return list(map(_link, rows_by(db, scraper_pages, "page_id", page_id)))


def of_scraper(db: Connection, scraper: str) -> list[PageLink]:
    return sorted(map(_link, rows_by(db, scraper_pages, "scraper", scraper)), key=lambda link: link.page_id)


def counts(db: Connection) -> dict[str, int]:
    """Return how many active pages each scraper asks for."""
    return Counter(db.scalars(_IN_USE.where(pages.c.state == State.ACTIVE)))


def paused_scrapers(db: Connection) -> set[str]:
    """Return those whose start pages have all been paused or removed by the user."""
    starts = _IN_USE.where(scraper_pages.c.is_start)
    stopped = set(db.scalars(starts.where(pages.c.state != State.ACTIVE)))
    return stopped - set(db.scalars(starts.where(pages.c.state == State.ACTIVE))) if stopped else stopped


def own_schedules(db: Connection) -> list[tuple[str, str]]:
    """Return each scraper that has a start page with a schedule of its own, with that schedule."""
    query = _IN_USE.add_columns(OWN_SCHEDULE).where(scraper_pages.c.is_start, OWN_SCHEDULE.is_not(None))
    return [(name, schedule) for name, schedule in db.execute(query.distinct())]


def save(db: Connection, link: PageLink) -> None:
    upsert(db, scraper_pages, vars(link) | {"request": vars(link.request)})


def remove(db: Connection, link: PageLink) -> None:
    own = scraper_pages.c.page_id == link.page_id, scraper_pages.c.scraper == link.scraper
    db.execute(delete(scraper_pages).where(*own))


def add_to_backlog(db: Connection, scraper: str, capture_id: int) -> None:
    _ADD_TO_BACKLOG.change(db, scraper=scraper, capture_id=capture_id)


def backlog_of(db: Connection, scraper: str) -> list[int]:
    """Return the ids of the captures that it has yet to be run on, oldest first."""
    return sorted(row.capture_id for row in rows_by(db, scraper_backlog, "scraper", scraper))


def with_backlog(db: Connection) -> set[str]:
    return {row.scraper for row in _WITH_BACKLOG.rows(db)}


def clear_backlog(db: Connection, scraper: str, capture_ids: list[int]) -> None:
    own = scraper_backlog.c.scraper == scraper, scraper_backlog.c.capture_id.in_(capture_ids)
    db.execute(delete(scraper_backlog).where(*own))


def _link(row: Any) -> PageLink:
    return PageLink(**row._asdict() | {"request": ScraperRequest(**row.request)})
