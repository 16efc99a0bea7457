"""Keeps one incident for each broken scraper, in step with the states of all its pages."""

from collections.abc import Callable, Collection
from dataclasses import replace

from monitor.alerts.lifecycle import end, raise_incident
from monitor.home import Home
from monitor.wrappers.projects import RegisteredScraper, all_scrapers
from monitor.wrappers.scraper_checks import SIBLINGS_LEARNED_FROM, missing_part
from monitor.wrappers.scraper_offers import offer_for
from monitor.wrappers.scraper_status import ScraperStatus, status_of
from reports.messages.scraper_text import detail_lines, reason_of
from snapshots.db.store import Connection
from snapshots.tables import captures, incidents, pages, scraper_states, scrapers
from snapshots.tables.incidents import WRAPPER, Evidence, Incident
from snapshots.tables.scrapers import ScraperRow

# A scraper's severity runs from this to 100, with the share of its data that is lost.
LEAST_SEVERITY = 50
# An incident about one field must not hide that the scraper has since lost nearly everything.
_FAR_WORSE = 25
_TRIES = 3


def settle_scrapers(home: Home, awaited: Collection[int] = (), advance: Callable[[int], None] = lambda _: None) -> None:
    """Those that have news, unless a page that their source reads is `awaited`: a patch is tried on all of those."""
    with home.store.read() as db:
        names = scrapers.unsettled(db)
        waiting = {name for name, page_id in scraper_states.pages_read(db) if page_id in awaited} if names else set()
    registered = all_scrapers(home) if names else []
    busy = {found.scraper.source for found in registered if found.name in waiting}
    for found in registered:
        is_ready = found.name in names and found.scraper.source not in busy
        if is_ready and found.may_run and not missing_part(found.scraper):
            settle(home, found, awaited)
            advance(0)


def settle(home: Home, found: RegisteredScraper, awaited: Collection[int] = (), *, anew: bool = False) -> None:
    """With `anew`, a break is looked into again if there is a newer capture, however recently that was done."""
    for _ in range(_TRIES):
        status = status_of(home.store, found, or_paused=anew)
        if status is None or any(page_id in awaited for page_id in status.pages):
            return
        offer = offer_for(home, status, anew=anew) if status.broken else None
        with home.store.write() as db:
            for page_id in sorted({*status.broken, *status.forgotten(SIBLINGS_LEARNED_FROM)}):
                pages.lock(db, page_id)
            if (row := scrapers.lock(db, found.name)) is None:
                return
            is_current = row.unsettled == status.found.row.unsettled
            row = replace(row, offer=offer)
            scrapers.save_scraper(db, _followed(db, home, status, row) if is_current else row)
        if is_current:
            return


def ongoing_incident(db: Connection, row: ScraperRow, *, lock: bool = False) -> Incident | None:
    incident = incidents.with_id(db, row.incident_id or 0, lock=lock)
    return incident if incident and incident.ongoing else None


def _followed(db: Connection, home: Home, status: ScraperStatus, row: ScraperRow) -> ScraperRow:
    for page_id, state in status.revised.items():
        scraper_states.save(db, row.name, page_id, state)
    for page_id in status.forgotten(SIBLINGS_LEARNED_FROM):
        scraper_states.remove(db, row.name, page_id)
    incident = ongoing_incident(db, row, lock=True)
    if row.offer:
        incident = _raised(db, home, status, row, incident)
    elif incident and not status.is_undecided:
        note = "the scraper works again" if status.states else "its pages are no longer checked"
        end(db, home.settings.alerts, home.clock, incident, note, quietly=not status.states)
    return replace(row, unsettled=0, incident_id=incident.id if incident else row.incident_id)


def _raised(
    db: Connection, home: Home, status: ScraperStatus, row: ScraperRow, known: Incident | None
) -> Incident | None:
    settings, clock, offer = home.settings.alerts, home.clock, row.offer
    severity = LEAST_SEVERITY + round((100 - LEAST_SEVERITY) * status.lost)
    capture = captures.with_id(db, offer.capture_id) if offer else None
    if offer is None or capture is None or capture.source == "imported":
        return known
    if known and severity < known.evidence.severity + _FAR_WORSE:
        return known
    if known:
        end(db, settings, clock, known, "the scraper has lost more since", quietly=True)
    page, state = status.pages[offer.page_id], status.broken[offer.page_id]
    names = [status.pages[page_id].name for page_id in status.broken]
    details = detail_lines(offer.findings, names, len(status.states), status.lost)
    owner = status.found.project.settings.owner
    evidence = Evidence(reason_of(offer.findings), severity, details, owner=owner, findings=offer.findings)
    raised = raise_incident(db, settings, clock, WRAPPER, evidence, page=page, subject=row.name, capture=capture)
    baseline = captures.with_id(db, state.worked_id or 0)
    return incidents.save(db, replace(raised, baseline_id=baseline.id if baseline else None))
