"""An incident's steps, whatever its kind. Each writes its alerts in the caller's transaction."""

from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil

from analysis.base.errors import InputError
from analysis.base.secrets import hide_in
from monitor.alerts.alert_queue import queue_alert
from monitor.base.clock import Clock
from monitor.base.page_secrets import secrets_of
from monitor.config.settings import AlertSettings
from snapshots.db import locks
from snapshots.db.store import Connection, Store
from snapshots.tables import incidents, outbox, stylesheets
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import UNRESOLVED, Ending, Evidence, Incident, State, Step
from snapshots.tables.outbox import Event
from snapshots.tables.pages import Page

_USUAL_NOTES: dict[str, str] = {
    Ending.ACCEPTED: "accepted as the new normal",
    Ending.FALSE_ALARM: "labelled a false alarm",
    Ending.RESOLVED: "resolved by hand",
    Ending.REMOVED: "the page was removed",
}


def raise_incident(
    db: Connection,
    settings: AlertSettings,
    clock: Clock,
    kind: str,
    evidence: Evidence,
    *,
    page: Page | None = None,
    subject: str = "",
    capture: Capture | None = None,
    confirm: bool = False,
) -> Incident:
    """Say that something is wrong, as often as it is seen. It is alerted once, until `end_incident` is called.

    With `confirm`, it is pending until it is raised again after `alerts.confirm_after`; the daemon fetches for that.
    A page that is only pushed cannot be fetched again, so it is never pending.
    """
    seen_at = capture.captured_at if capture else clock.now()
    # Under a clock that is far behind, captures all take one time, and no time would ever pass between them.
    confirm = confirm and not (page and page.options.pushed) and seen_at <= clock.now() + timedelta(minutes=1)
    page_id, capture_id = page.id if page else None, capture.id if capture else None
    evidence = about_page(evidence, page) if page else evidence
    incident = _ongoing(db, page_id).get((kind, subject))
    if incident is None:
        incident = incidents.add(db, Incident(kind, page_id, seen_at, evidence, subject, capture_id=capture_id))
        if capture and kind == incidents.WRAPPER:
            stylesheets.want(db, capture)
    if incident.state is State.PENDING and (not confirm or seen_at >= confirmable_at(settings, incident.noticed_at)):
        return open_incident(db, settings, clock, replace(incident, evidence=evidence))
    return incident


def end_incident(
    db: Connection,
    settings: AlertSettings,
    clock: Clock,
    kind: str,
    *,
    page: Page | None = None,
    subject: str = "",
    quietly: bool = False,
) -> None:
    """Say that all is well, as often as it is seen. Whoever was alerted gets a recovery notice."""
    if incident := _ongoing(db, page.id if page else None).get((kind, subject)):
        end(db, settings, clock, incident, "it recovered", quietly=quietly)


def about_page(evidence: Evidence, page: Page) -> Evidence:
    reason, *details = hide_in([evidence.reason, *evidence.details], secrets_of(page))
    return replace(evidence, reason=reason, details=tuple(details), name=page.name, url=page.url, site=page.site)


def confirmable_at(settings: AlertSettings, noticed_at: datetime) -> datetime:
    # Captures are timed to the second.
    return noticed_at + timedelta(seconds=ceil(settings.confirm_after))


def open_incident(db: Connection, settings: AlertSettings, clock: Clock, incident: Incident) -> Incident:
    now = clock.now()
    opened = incidents.save(db, replace(incident, state=State.OPEN, opened_at=now, alerted_at=now))
    queue_alert(db, settings, clock, opened, Event.OPENED)
    return opened


def tell_again(db: Connection, settings: AlertSettings, clock: Clock, incident: Incident) -> Incident:
    """Open an incident that has got worse, and alert it, unless its alert is still waiting on every channel."""
    worse = replace(incident, state=State.OPEN, alerted_at=clock.now(), closed_at=None, ending=None)
    alerts = [row for row in outbox.of_incident(db, incident.id) if row.event is Event.OPENED]
    latest = [row for row in alerts if row.alert_id == alerts[-1].alert_id]
    if not latest or any(row.state is not outbox.State.WAITING for row in latest):
        queue_alert(db, settings, clock, worse, Event.OPENED)
    return incidents.save(db, worse)


def end(
    db: Connection, settings: AlertSettings, clock: Clock, incident: Incident, note: str, *, quietly: bool = False
) -> None:
    """Note that its cause is over, and tell whoever was alerted."""
    ended = replace(incident, ongoing=False)
    if incident.state is State.PENDING:
        dismissed = replace(ended, state=State.DISMISSED, closed_at=clock.now(), ending=Ending.PASSED)
        incidents.save(db, _with_step(dismissed, clock, Ending.PASSED, note))
    elif incident.state in UNRESOLVED:
        resolved = resolve(db, clock, ended, Ending.SUPERSEDED if quietly else Ending.RECOVERED, note)
        if not quietly:
            queue_alert(db, settings, clock, resolved, Event.RECOVERED)
    else:
        incidents.save(db, ended)


def end_for_removed_pages(store: Store, clock: Clock) -> None:
    """End the incidents of the pages that have been removed. Nothing more is sent about them."""
    with store.read() as db:
        if not incidents.of_removed_pages(db):
            return
    with store.write() as db:
        for incident in incidents.of_removed_pages(db, lock=True):
            ended = resolve(db, clock, replace(incident, ongoing=False), Ending.REMOVED, "")
            if incident.state is State.PENDING:  # Nobody was told of it, so the same change is still news later.
                incidents.save(db, replace(ended, state=State.DISMISSED))


def resolve(db: Connection, clock: Clock, incident: Incident, ending: Ending, note: str) -> Incident:
    """Close it. Nothing is sent, now or when its cause ends."""
    _withdraw_reminders(db, incident)
    # A change is one event, not a condition that lasts, so the next one is a new incident.
    ongoing = incident.ongoing and incident.kind != incidents.CHANGE
    closed = replace(incident, state=State.RESOLVED, ongoing=ongoing, closed_at=clock.now(), ending=ending)
    return incidents.save(db, _with_step(closed, clock, ending, note))


def acknowledge(db: Connection, clock: Clock, incident: Incident, note: str) -> Incident:
    """Stop its reminders. A recovery is still told."""
    _withdraw_reminders(db, incident)
    return incidents.save(db, _with_step(replace(incident, state=State.ACKNOWLEDGED), clock, State.ACKNOWLEDGED, note))


def add_note(db: Connection, clock: Clock, incident: Incident, note: str) -> Incident:
    return incidents.save(db, _with_step(incident, clock, "note", note))


def find_incident(db: Connection, incident_id: int, *, lock: bool = False) -> Incident:
    if incident := incidents.with_id(db, incident_id, lock=lock):
        return incident
    raise InputError(f"There is no incident {incident_id}. `domdrift incidents --all` lists them.")


def _with_step(incident: Incident, clock: Clock, action: str, note: str) -> Incident:
    latest = note or _USUAL_NOTES.get(action, incident.note)
    return replace(incident, note=latest, history=(*incident.history, Step(clock.now(), action, note)))


def _ongoing(db: Connection, page_id: int | None) -> dict[tuple[str, str], Incident]:
    if page_id is None:  # There is no page's row to lock, and two machines would each raise one.
        locks.take(db, "incidents")
    return incidents.ongoing(db, page_id)


def _withdraw_reminders(db: Connection, incident: Incident) -> None:
    reminders = [row for row in outbox.of_incident(db, incident.id) if row.event is Event.REMINDER]
    outbox.withdraw(db, reminders, "the reminder was no longer needed")
