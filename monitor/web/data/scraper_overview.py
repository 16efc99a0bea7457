"""What the dashboard shows of all the scrapers, and of one."""

from dataclasses import dataclass
from typing import Any

from analysis.base.secrets import hide
from analysis.base.verdicts import Verdict
from monitor.home import Home
from monitor.reporting.page_wrappers import wrappers_by_page
from monitor.wrappers.records import page_records
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.standing import Standing, Status
from monitor.wrappers.status import WrapperStatus, standings_of
from monitor.wrappers.wrapper_list import WrapperEntry, wrapper_list
from reports.data.coverage import STATUSES, Coverage, coverage_from
from reports.data.scraper_history import ScraperHistory, scraper_history
from reports.data.scraper_summary import ScraperSummary, scraper_summaries
from snapshots.db.store import Store
from snapshots.queries import pagination, wrapper_breaks
from snapshots.queries.page_health import Health
from snapshots.queries.pagination import PageFilter
from snapshots.tables import incidents, pages
from snapshots.tables.incidents import Incident

_FEW_WRAPPERS = 250
_FEW_PAGES = 1_000


@dataclass(frozen=True)
class ScraperDetails:
    status: WrapperStatus
    pages: list[dict[str, Any]]  # The broken ones first.
    standing: Standing
    summary: ScraperSummary | None  # While it has an unresolved incident.
    history: ScraperHistory
    incidents: list[Incident]


def broken_scrapers(home: Home) -> list[ScraperSummary]:
    with home.store.read() as db:
        return scraper_summaries(db, home.clock.now())


def present_coverage(home: Home) -> Coverage:
    return coverage_from(wrapper_list(home), broken_scrapers(home))


def count_wrappers(store: Store) -> int:
    with store.read() as db:
        return len(wrapper_breaks.scraper_names(db))


def is_quick_to_cover(store: Store, all_wrappers: int) -> bool:
    """Tell whether the home is so small that the overview can wait for the status of every wrapper."""
    if all_wrappers > _FEW_WRAPPERS:
        return False
    with store.read() as db:
        _, all_pages = pagination.page_ids(db, PageFilter(), 0, 0)
    return all_pages <= _FEW_PAGES


def readers_of_troubled(home: Home, listed: list[dict[str, Any]]) -> dict[int, list[str]]:
    """Return the names of the wrappers that read each of the listed pages that is not ok."""
    ids = [page["id"] for page in listed if page["health"] != Health.OK or page["verdict"] == Verdict.OUTAGE]
    with home.store.read() as db:
        troubled = pages.with_ids(db, ids)
    return wrappers_by_page(home, troubled)


def matching_wrappers(home: Home, text: str) -> list[WrapperEntry]:
    """Return those that have every word of the text in their name, owner or cause. Those that are ok come last."""
    words = text.casefold().split()
    matching = [
        entry
        for entry in wrapper_list(home)
        if all(word in f"{entry.name} {entry.owner or ''} {hide(entry.why or '')}".casefold() for word in words)
    ]
    return sorted(matching, key=lambda entry: (entry.status is Status.OK, STATUSES.index(entry.status)))


def scraper_details(home: Home, wrapper: Wrapper) -> ScraperDetails:
    ((status, standing),) = standings_of(home, [wrapper])
    own_pages = sorted(
        page_records(home, status, standing), key=lambda page: (page["status"] != "broken", page["page"])
    )
    with home.store.read() as db:
        history, own = scraper_history(db, wrapper.name, home.clock.now()), incidents.of_wrapper(db, wrapper.name)
    summary = next((told for told in broken_scrapers(home) if told.name == wrapper.name), None)
    return ScraperDetails(status, own_pages, standing, summary, history, own)
