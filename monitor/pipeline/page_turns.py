"""What happens when a page's turn comes: it is fetched, put off, or passed over."""

from dataclasses import dataclass, replace
from functools import partial

from monitor.alerts.lifecycle import about_page, confirmable_at, end_incident, open_incident, raise_incident
from monitor.base.logs import fault_text
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pages.due_times import is_due, plan_next_check, put_off
from monitor.pipeline.batches import sparing_the_rest, stops_every_page
from monitor.pipeline.capture import fetch_capture, held_capture, store_capture
from monitor.pipeline.host_holds import Hold, HostHolds
from monitor.pipeline.host_queues import CONFIRMATION
from monitor.pipeline.outcomes import FAULT_SEVERITY, Outcome
from monitor.pipeline.page_sources import PageSource
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import captures, incidents, pages
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import FAULT, FETCH, Evidence, State
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class Turn:
    capture_id: int | None = None  # To be analysed.
    skipped: Outcome | None = None


@dataclass(frozen=True)
class Unstored:
    """What a fetch has brought."""

    page: Page
    capture: Capture
    body: bytes | None
    had_fault: bool


def take_turn(home: Home, fetcher: Fetcher, holds: HostHolds, source: PageSource, page_id: int) -> Turn | Unstored:
    """Fetch the page, unless it must wait. It is read anew, so that pausing it takes effect at once."""
    page = None
    try:
        with home.store.read() as db:
            page = pages.with_id(db, page_id)
            if page is None or (rank := source.rank_of(db, page)) is None:
                return Turn(max(captures.in_backlog(db, page_id), default=None))
            hold, held = holds.on(db, page.url), held_capture(db, page)
            had_fault = health.has_ongoing(db, page_id, FAULT, FETCH)
        if hold and (hold.was_asked or rank != CONFIRMATION):
            _wait(home, page, hold)
            return _skipped(page, hold.reason)
        capture, body = fetch_capture(home, fetcher, page, held)
    except Exception as error:
        if page is None or stops_every_page(error):
            raise
        return _after_fault(home, page, fault_text(error))
    holds.note(page.url, capture)
    return Unstored(page, capture, body, had_fault)


def store_batch(home: Home, source: PageSource, batch: list[Unstored]) -> list[Turn]:
    """Commit the captures together. One is dropped if its page was purged meanwhile, or is no longer wanted."""
    return sparing_the_rest(
        partial(_store, home, source), batch, lambda fetched, error: _after_fault(home, fetched.page, fault_text(error))
    )


def _store(home: Home, source: PageSource, batch: list[Unstored]) -> list[Turn]:
    stored: list[Capture | None] = []
    with home.store.write() as db:
        present = pages.lock_all(db, [fetched.page.id for fetched in batch])
        for fetched in batch:
            page = fetched.page
            is_wanted = page.id in present and source.may_store(db, page.id)
            stored.append(store_capture(db, home, page, fetched.capture, fetched.body) if is_wanted else None)
            if is_wanted and fetched.had_fault:
                end_incident(db, home.settings.alerts, home.clock, FAULT, page=page, subject=FETCH)
    for fetched, capture in zip(batch, stored, strict=True):
        if fetched.body is not None and capture and capture.body_id:
            home.recent_bodies.put(capture.body_id, fetched.body)
    return [Turn(capture.id if capture else None) for capture in stored]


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
