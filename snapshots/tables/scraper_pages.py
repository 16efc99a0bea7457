"""The pages that a scraper asked for itself, and what led it to each."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, delete, select

from analysis.items.output import ScraperRequest
from snapshots.db.prepared_statements import Prepared, rows_by, upsert
from snapshots.db.schema import pages, scraper_pages
from snapshots.tables.pages import IS_FETCHED

_WITH_PARENTS = Prepared(select(scraper_pages).where(scraper_pages.c.parent_id.is_not(None)))


class Origin(StrEnum):
    """The values are stored."""

    START = "start"  # A spider's start request, or the first request of a function that fetches for itself.
    SAMPLED = "sampled"  # One of the requests that the parent page led a spider to.
    REQUESTED = "requested"  # A function asked for it while it read the parent page. It is not run on this one.


@dataclass(frozen=True)
class PageLink:
    page_id: int
    scraper: str
    origin: Origin
    request: ScraperRequest  # As the scraper made it, with its callback.
    parent_id: int | None = None
    parent_capture_id: int | None = None  # The parent's latest capture that led to this request.
    owns_page: bool = False  # The page was added for the scraper, and not by the user.


def of_page(db: Connection, page_id: int) -> list[PageLink]:
    return list(map(_link, rows_by(db, scraper_pages, "page_id", page_id)))


def of_scraper(db: Connection, scraper: str) -> list[PageLink]:
    return list(map(_link, rows_by(db, scraper_pages, "scraper", scraper)))


def children(db: Connection, parent_id: int) -> list[PageLink]:
    return list(map(_link, rows_by(db, scraper_pages, "parent_id", parent_id)))


def with_parents(db: Connection) -> list[PageLink]:
    return list(map(_link, _WITH_PARENTS.rows(db)))


def unfetched(db: Connection) -> set[int]:
    """The pages that scrapers have asked for, and that have yet to be fetched for them."""
    query = select(pages.c.id).join(scraper_pages, scraper_pages.c.page_id == pages.c.id)
    return set(db.scalars(query.where(IS_FETCHED, pages.c.due_at.is_(None))))


def save(db: Connection, link: PageLink) -> None:
    upsert(db, scraper_pages, vars(link) | {"origin": link.origin.value, "request": stored_request(link.request)})


def remove(db: Connection, link: PageLink) -> None:
    own = scraper_pages.c.page_id == link.page_id, scraper_pages.c.scraper == link.scraper
    db.execute(delete(scraper_pages).where(*own))


def _link(row: Any) -> PageLink:
    return PageLink(**row._asdict() | {"origin": Origin(row.origin), "request": read_request(row.request)})


def stored_request(request: ScraperRequest) -> dict[str, Any]:
    """The JSON in `scraper_pages.request`."""
    return {
        "url": request.url,
        "method": request.method,
        "headers": request.headers,
        "body": request.body,
        "callback": request.callback,
    }


def read_request(kept: dict[str, Any]) -> ScraperRequest:
    return ScraperRequest(kept["url"], kept["method"], kept["headers"], kept["body"], kept["callback"])
