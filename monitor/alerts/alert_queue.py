"""Puts alerts in the outbox, and moves those whose channel has left the settings."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

from monitor.alerts.channels import all_channels, incident_channels, report_channels
from monitor.base.clock import Clock
from monitor.config.settings import AlertSettings
from monitor.home import Home
from snapshots.db.store import Connection
from snapshots.tables import incidents, outbox, pages
from snapshots.tables.incidents import Incident
from snapshots.tables.outbox import Delivery, Event, Report, State

# The longest that the alert of a broken scraper waits for its patch.
PATCH_WAIT_SECONDS = 30
# And for the scrapers that share its code, so that one line is one message.
KIN_WAIT_SECONDS = 120


def queue_alert(
    db: Connection, settings: AlertSettings, clock: Clock, incident: Incident, event: Event, told: Iterable[str] = ()
) -> None:
    """`told` names channels that have had it already."""
    labels = _routed(db, settings, incident).difference(told)
    if event is Event.REMINDER:  # They must not pile up behind a channel that is down.
        labels -= {row.channel for row in outbox.of_incident(db, incident.id) if row.state is State.WAITING}
    _queue(db, clock, labels, event, incident_id=incident.id)


def queue_follow_up(db: Connection, clock: Clock, incident: Incident) -> None:
    """Tell of a patch, once, on the channels whose alert went out without it, or may be going out now."""
    rows, waited = outbox.of_incident(db, incident.id), clock.now() - timedelta(seconds=PATCH_WAIT_SECONDS)
    opened = [row for row in rows if row.event is Event.OPENED and row.state is not State.WITHDRAWN]
    labels = {row.channel for row in opened if row.state is State.DELIVERED or row.created_at <= waited}
    _queue(
        db,
        clock,
        labels - {row.channel for row in rows if row.event is Event.PATCHED},
        Event.PATCHED,
        incident_id=incident.id,
    )


def queue_report(db: Connection, settings: AlertSettings, clock: Clock, report: Report) -> None:
    _queue(db, clock, report_channels(settings), Event.REPORT, report=report)


def queue_untold(home: Home) -> None:
    """Queue the alert of each open incident that had no channel when it opened, and has one now."""
    settings = home.settings.alerts
    if not all_channels(settings):
        return
    with home.store.read() as db:
        if not any(_routed(db, settings, incident) for incident in incidents.untold(db)):
            return
    with home.store.write() as db:
        for incident in incidents.untold(db, lock=True):
            if _routed(db, settings, incident):
                alerted = incidents.save(db, replace(incident, alerted_at=home.clock.now()))
                queue_alert(db, settings, home.clock, alerted, Event.OPENED)


def queue_reminders(home: Home) -> None:
    if not (every := home.settings.alerts.remind_every):
        return
    now = home.clock.now()
    alerted_by = now - timedelta(seconds=every)
    with home.store.read() as db:
        if not incidents.unanswered(db, alerted_by):
            return
    with home.store.write() as db:
        for incident in incidents.unanswered(db, alerted_by, lock=True):
            queue_alert(
                db,
                home.settings.alerts,
                home.clock,
                incidents.save(db, replace(incident, alerted_at=now)),
                Event.REMINDER,
            )


def follow_changed_channels(home: Home) -> None:
    """An alert whose channel is gone is routed afresh. It waits for as long as no channel at all would have it."""
    known = all_channels(home.settings.alerts)
    with home.store.read() as db:
        if not known or outbox.channels_due(db) <= known.keys():
            return
        stranded = [row for row in outbox.waiting(db) if row.channel not in known]
        moves = [(row, labels) for row in stranded if (labels := _now_for(db, home.settings.alerts, row))]
    if not moves:
        return
    with home.store.write() as db:
        for row, labels in moves:
            served = {
                other.channel for other in outbox.of_alert(db, row.alert_id) if other.state is not State.WITHDRAWN
            }
            fresh = replace(row, due_at=home.clock.now(), failures=0, error=None)
            outbox.add(db, (replace(fresh, channel=label) for label in sorted(labels - served)))
            outbox.withdraw(db, [row], f"the channel left the settings; see {', '.join(sorted(labels))}")


def _now_for(db: Connection, settings: AlertSettings, row: Delivery) -> set[str]:
    incident = None if row.incident_id is None else incidents.with_id(db, row.incident_id)
    return _routed(db, settings, incident) if incident else set(report_channels(settings))


def _routed(db: Connection, settings: AlertSettings, incident: Incident) -> set[str]:
    page = None if incident.page_id is None else pages.with_id(db, incident.page_id)
    return set(incident_channels(settings, page, incident.evidence.owner))


def _queue(
    db: Connection,
    clock: Clock,
    labels: Iterable[str],
    event: Event,
    incident_id: int | None = None,
    report: Report | None = None,
) -> None:
    alert_id, now = str(uuid4()), clock.now()
    outbox.add(db, (Delivery(alert_id, event, label, now, now, incident_id, report) for label in sorted(labels)))
