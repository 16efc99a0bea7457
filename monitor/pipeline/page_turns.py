"""What happens when a page's turn comes: it is fetched, put off, or passed over."""

from dataclasses import dataclass, replace
from functools import partial

from monitor.alerts.lifecycle import about_page, confirmable_at, end_incident, open_incident, raise_incident
from monitor.base.logs import fault_text
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pages.due_times import is_due, plan_next_check, put_off
from monitor.pipeline.capture import capture_page, stops_every_page
from monitor.pipeline.host_holds import Hold, HostHolds
from monitor.pipeline.host_queues import CONFIRMATION
from monitor.pipeline.outcomes import FAULT_SEVERITY, Outcome
from monitor.pipeline.page_sources import PageSource
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import captures, incidents, pages
from snapshots.tables.incidents import FAULT, FETCH, Evidence, State
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class Turn:
    capture_id: int | None = None  # To be analysed.
    skipped: Outcome | None = None


def take_turn(home: Home, fetcher: Fetcher, holds: HostHolds, source: PageSource, page_id: int) -> Turn:
    """The page is read anew, so that pausing it takes effect at once."""
    with home.store.read() as db:
        page = pages.with_id(db, page_id)
        if page is None or (rank := source.rank_of(db, page)) is None:
            return Turn(max(captures.in_backlog(db, page_id), default=None))
        hold = holds.on(db, page.url)
        had_fault = health.has_ongoing(db, page_id, FAULT, FETCH)
    if hold and (hold.was_asked or rank != CONFIRMATION):
        _wait(home, page, hold)
        return _skipped(page, hold.reason)
    try:
        capture = capture_page(home, fetcher, page, partial(source.may_store, page_id=page_id))
    except Exception as error:
        if stops_every_page(error):
            raise
        return _after_fault(home, page, fault_text(error))
    if capture is None:
        return Turn()
    holds.note(page.url, capture)
    if had_fault:
        with home.store.write() as db:
            if pages.lock(db, page.id):
                end_incident(db, home.settings.alerts, home.clock, FAULT, page=page, subject=FETCH)
    return Turn(capture.id)


def _skipped(page: Page, reason: str) -> Turn:
    return Turn(skipped=Outcome(page, None, None, f"not fetched: {reason}"))


def _wait(home: Home, page: Page, hold: Hold) -> None:
    """Put the page off until its host may be asked again."""
    with home.store.write() as db:
        if pages.lock(db, page.id):
            put_off(db, home.settings.schedule, home.clock, page, hold.until)
            if hold.was_asked:
                _open_unconfirmed(db, home, page)


def _after_fault(home: Home, page: Page, fault: str) -> Turn:
    """Raise an incident for a fault of ours, and leave the page to its next check. Its history is not touched."""
    evidence = about_page(Evidence(fault, FAULT_SEVERITY), page)
    with home.store.write() as db:
        if pages.lock(db, page.id):
            if is_due(page, home.clock):
                plan_next_check(db, home.settings.schedule, home.clock, page)
            _open_unconfirmed(db, home, page)
            raise_incident(db, home.settings.alerts, home.clock, FAULT, evidence, page=page, subject=FETCH)
    return _skipped(page, evidence.reason)


def _open_unconfirmed(db: Connection, home: Home, page: Page) -> None:
    """Open the page's incidents as they stand, if their time has come and no fetch can confirm them."""
    settings = home.settings.alerts
    for incident in incidents.ongoing(db, page.id).values():
        if incident.state is State.PENDING and confirmable_at(settings, incident.noticed_at) <= home.clock.now():
            is_lasting = incident.kind != incidents.CHANGE
            open_incident(db, settings, home.clock, replace(incident, ongoing=is_lasting))
