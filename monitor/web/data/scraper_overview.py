"""What the dashboard shows of all the scrapers, and of one."""

from dataclasses import dataclass
from typing import Any

from monitor.home import Home
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_records import page_records
from monitor.wrappers.scraper_status import scraper_standings
from monitor.wrappers.standing import Standing
from reports.data.scraper_history import ScraperHistory, scraper_history
from reports.data.scraper_summary import ScraperSummary, scraper_summaries
from snapshots.db.store import Store
from snapshots.queries import wrapper_breaks
from snapshots.tables import incidents, wrappers
from snapshots.tables.incidents import Incident


@dataclass(frozen=True)
class ScraperDetails:
    pages: list[dict[str, Any]]  # The broken ones first.
    standing: Standing
    summary: ScraperSummary | None  # While it has an unresolved incident.
    history: ScraperHistory
    incidents: list[Incident]


def broken_scrapers(home: Home) -> list[ScraperSummary]:
    with home.store.read() as db:
        return scraper_summaries(db, home.clock.now())


def count_scrapers(store: Store) -> int:
    """A file of selectors counts as one."""
    with store.read() as db:
        return len(wrapper_breaks.scraper_names(db)) + len(wrappers.registered(db))


def scraper_details(home: Home, found: RegisteredScraper) -> ScraperDetails:
    ((status, standing),) = scraper_standings(home, [found])
    pages = sorted(page_records(home, status, standing), key=lambda one: (one["status"] != "broken", one["page"]))
    with home.store.read() as db:
        history, own = scraper_history(db, found.name, home.clock.now()), incidents.of_scraper(db, found.name)
    summary = next((one for one in broken_scrapers(home) if one.name == found.name), None)
    return ScraperDetails(pages, standing, summary, history, own)
