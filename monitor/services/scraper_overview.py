"""What the dashboard shows of all the scrapers, and of one."""

from dataclasses import dataclass
from typing import Any

from monitor.home import Home
from monitor.services.scraper_records import fault_of, page_records
from monitor.wrappers.projects import RegisteredScraper, all_scrapers
from monitor.wrappers.registry import all_wrappers
from monitor.wrappers.scraper_status import status_of
from reports.data.scraper_history import ScraperHistory, scraper_history
from reports.data.scraper_summary import ScraperSummary, scraper_summaries
from snapshots.db.store import Store
from snapshots.queries import wrapper_breaks
from snapshots.tables import incidents, scraper_states, wrappers
from snapshots.tables.incidents import Incident


@dataclass(frozen=True)
class ScraperDetails:
    pages: list[dict[str, Any]]  # The broken ones first.
    fault: str | None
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


def scraper_list(home: Home) -> list[dict[str, Any]]:
    with home.store.read() as db:
        ran, broken = {name for name, _ in scraper_states.pages_read(db)}, {row[0] for row in scraper_states.broken(db)}
    listed: list[dict[str, Any]] = [
        {"name": one.name, "kind": one.scraper.kind.value, "file": one.project.file, "fault": fault_of(home, one)}
        | {"status": "broken" if one.name in broken else "ok" if one.name in ran else "unchecked"}
        for one in all_scrapers(home)
    ]
    listed += [
        {"name": one.wrapper.name, "kind": "selectors", "file": one.file, "fault": one.fault, "status": "ok"}
        for one in all_wrappers(home)
    ]
    return sorted(listed, key=lambda one: (not one["fault"], one["name"]))


def scraper_details(home: Home, found: RegisteredScraper) -> ScraperDetails:
    status = status_of(home.store, found, or_paused=True)
    pages = sorted(page_records(status), key=lambda one: (one["status"] != "broken", one["page"])) if status else []
    with home.store.read() as db:
        history, own = scraper_history(db, found.name, home.clock.now()), incidents.of_scraper(db, found.name)
    summary = next((one for one in broken_scrapers(home) if one.name == found.name), None)
    return ScraperDetails(pages, fault_of(home, found), summary, history, own)
