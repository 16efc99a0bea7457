"""How scrapers stand, as records."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from analysis.base.times import format_time
from analysis.items.findings import Findings, Offer
from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.wrappers.projects import RegisteredScraper, all_projects, all_scrapers, scrapers_of, scrapers_on
from monitor.wrappers.scraper_status import ScraperStatus, status_of
from reports.messages.scraper_text import problem_text
from snapshots.tables import scraper_states, scrapers
from snapshots.tables.incidents import Incident
from snapshots.tables.pages import Page


def fault_of(home: Home, found: RegisteredScraper) -> str | None:
    """Why it is not run, or not as its file says."""
    return found.project.fault or found.row.unusable or found.row.faults.get(home.machine)


def scraper_records(home: Home) -> Iterator[dict[str, object]]:
    """With the columns that a selector file has in the list of wrappers."""
    for found in all_scrapers(home):
        if status := status_of(home.store, found):
            fields = {name for state in status.states.values() for name in state.summary.filled}
            broken = {one.field or "items" for state in status.broken.values() for one in state.problems}
            yield {
                "name": found.name,
                "owner": found.project.settings.owner,
                "pages": len(status.pages),
                "fields": len(fields),
                "broken": sorted(broken),
                "file": str(found.project.file),
                "fault": fault_of(home, found),
                "kind": found.scraper.kind.value,
            }


def page_records(status: ScraperStatus) -> list[dict[str, Any]]:
    """One for each page that it has been run on."""
    return [_record(status.found, status.pages[page_id], state) for page_id, state in status.states.items()]


def scrapers_of_page(home: Home, page: Page) -> list[dict[str, Any]]:
    """How each stood at the page's last check."""
    with home.store.read() as db:
        states = scraper_states.of_page(db, page.id)
    return [
        _record(found, page, state) | {"incident_id": found.row.incident_id if state.is_broken else None}
        for found in scrapers_on(home, page)
        if (state := states.get(found.name))
    ]


def current_offer(home: Home, incident: Incident) -> Offer | None:
    with home.store.read() as db:
        row = scrapers.named(db, incident.subject) if incident.evidence.findings else None
    return row.offer if row and row.incident_id == incident.id else None


def current_findings(home: Home, incident: Incident) -> Findings | None:
    """While a scraper's incident lasts, a later capture or source can bring another patch than it was told with."""
    return offer.findings if (offer := current_offer(home, incident)) else incident.evidence.findings


def broken_by_page(home: Home) -> dict[int, list[str]]:
    """The names of the scrapers that are broken on each page."""
    by_page = defaultdict(list)
    with home.store.read() as db:
        broken = scraper_states.broken(db)
    for found in all_scrapers(home) if broken else ():
        if any(name == found.name for name, _, _ in broken) and (status := status_of(home.store, found)):
            for page_id in status.broken:
                by_page[page_id].append(found.name)
    return by_page


def project_faults(home: Home) -> list[str]:
    """One line for each project that cannot be run here as its file says."""
    lines = []
    for project in all_projects(home):
        faults = (found.row.faults.get(home.machine) for found in scrapers_of(home.store, project))
        if fault := project.fault or next(filter(None, faults), None):
            lines.append(f"{project.name}: {fault}")
    return lines


def _record(found: RegisteredScraper, page: Page, state: ScraperState) -> dict[str, Any]:
    return {
        "wrapper": found.name,
        "page": page.name,
        "page_id": page.id,
        "status": _status(state),
        "items": state.summary.item_count,
        "requests": state.summary.request_count,
        "fields": [name for name, filled in state.summary.filled.items() if filled],
        "problem": "; ".join(map(problem_text, state.problems)) or None,
        "first_items": state.items,
        "capture_id": state.checked_id,
        "captured_at": format_time(state.checked_at),
    }


def _status(state: ScraperState) -> str:
    if state.problems:
        return "broken" if state.is_broken else "unlike the others"
    return "ok" if state.summary.item_count or state.summary.request_count else "empty"
