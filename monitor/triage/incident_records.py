"""Finds incidents, and gives them and the outbox as records."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime

from analysis.base.times import format_time
from analysis.items.findings import Findings
from monitor.alerts.channels import all_channels
from monitor.alerts.lifecycle import confirmable_at, find_incident
from monitor.alerts.sender import program_of
from monitor.home import Home
from reports.messages.alert_text import command_line, name_of
from reports.messages.scraper_text import shown_patch
from snapshots.db.store import Store
from snapshots.queries import pagination
from snapshots.tables import incidents, outbox
from snapshots.tables.incidents import Incident, State
from snapshots.tables.outbox import Delivery

INCIDENT_COLUMNS: tuple[str, ...] = ("id", "state", "kind", "page", "url", "subject", "severity", "reason")
INCIDENT_COLUMNS += ("noticed_at", "opened_at", "closed_at", "note", "ending")
WAITING_COLUMNS: tuple[str, ...] = ("alert_id", "event", "incident", "about", "channel", "setting")
WAITING_COLUMNS += ("created_at", "failures", "due_at", "error")


def incident_with_id(store: Store, incident_id: int) -> Incident | None:
    with store.read() as db:
        return incidents.with_id(db, incident_id)


def all_incidents(store: Store, states: Collection[State], page_id: int | None) -> list[Incident]:
    """Oldest first."""
    with store.read() as db:
        return incidents.listed(db, states, page_id)


def some_incidents(
    store: Store, states: Collection[State], offset: int, limit: int, page_id: int | None = None
) -> tuple[list[Incident], int]:
    """One screen of them, and how many there are in all."""
    with store.read() as db:
        return pagination.incidents_in(db, states, offset, limit, page_id)


def last_opened(store: Store, most: int) -> list[Incident]:
    with store.read() as db:
        return pagination.last_opened(db, most)


def opened_by(store: Store, until: datetime, page_id: int) -> list[Incident]:
    with store.read() as db:
        return incidents.open_during(db, None, until, page_id)


def incident_record(incident: Incident) -> dict[str, object]:
    evidence = incident.evidence
    told = {"page": evidence.name, "url": evidence.url, "severity": evidence.severity, "reason": evidence.reason}
    return {name: told[name] if name in told else getattr(incident, name) for name in INCIDENT_COLUMNS}


def describe_incident(home: Home, incident_id: int) -> dict[str, object]:
    with home.store.read() as db:
        incident = find_incident(db, incident_id)
        rows = outbox.of_incident(db, incident_id)
    evidence = incident.evidence
    unrouted = ["none: no channel was set for it"] if incident.opened_at else []
    findings = findings_record(evidence.findings) if evidence.findings else {}
    if evidence.broken_fields and not evidence.findings:
        findings["fields"] = list(evidence.broken_fields)
    if evidence.findings and evidence.findings.diff:
        findings["patch"] = shown_patch(evidence.findings.diff, for_git=True)
    return (
        incident_record(incident)
        | {
            "confirm_at": confirmable_at(home.settings.alerts, incident.noticed_at)
            if incident.state is State.PENDING
            else None,
            "details": list(evidence.details),
            "history": [asdict(step) for step in incident.history],
            "capture_id": incident.capture_id,
            "baseline_id": incident.baseline_id,
            "command": command_line(program_of(home.path), *evidence.command) if evidence.command else None,
            "alerts": [_standing(row) for row in rows] or unrouted,
        }
        | findings
    )


def findings_record(findings: Findings) -> dict[str, object]:
    first = next(iter(findings.lines), None)
    return {
        "blame": findings.blame.value,
        "fields": findings.fields,
        "error": findings.error,
        "place": first and first.place,
        "source_line": first and first.text,
        "places": [{"place": one.place, "source_line": one.text, "field": one.field} for one in findings.lines],
        "items_before": findings.items_before,
        "items_after": findings.items_after,
        "items_patched": findings.items_patched,
        "patch": findings.diff,
        "patch_id": findings.patch_id,
        "confidence": findings.confidence,
        "works_on_old_page": findings.works_on_old_page,
    }


def waiting_records(home: Home) -> list[dict[str, object]]:
    channels = all_channels(home.settings.alerts)
    with home.store.read() as db:
        rows, about = outbox.waiting(db), incidents.undelivered(db)
    records = []
    for row in rows:
        channel = channels.get(row.channel)
        told = {
            "incident": row.incident_id,
            "about": row.report.title if row.report else name_of(about[row.incident_id]),
            "setting": channel.setting if channel else None,
            "error": row.error if channel else "the channel left the settings; it goes to the next one set for it",
        }
        records.append({name: told[name] if name in told else getattr(row, name) for name in WAITING_COLUMNS})
    return records


def _standing(row: Delivery) -> str:
    when = f" at {format_time(row.delivered_at)}" if row.delivered_at else ""
    return f"{row.event} to {row.channel}: {row.state}{when}" + (f" ({row.error})" if row.error else "")
