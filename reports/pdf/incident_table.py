"""Incidents as a report tells them: as they stood at the end of its range."""

from datetime import datetime

from reports.figures.sections import Column, Row, Section
from reports.messages.alert_text import headline, name_of
from reports.messages.phrases import day
from snapshots.tables.incidents import Incident, State

_COLUMNS = (
    Column("Page", 185),
    Column("Incident", 38, "right"),
    Column("Severity", 42, "right"),
    Column("First seen", 56, "right"),
    Column("State", 72),
    Column("Kind", 122),
)


def state_at(incident: Incident, until: datetime) -> State:
    if incident.closed_at is None:
        return incident.state
    return State.RESOLVED if incident.closed_at <= until else State.OPEN


def by_urgency(incidents: list[Incident], until: datetime) -> list[Incident]:
    """Open, then acknowledged, then resolved; within each, the most severe first."""
    order = list(State)
    return sorted(incidents, key=lambda one: (order.index(state_at(one, until)), -one.evidence.severity, -one.id))


def incident_section(incidents: list[Incident], until: datetime) -> Section:
    rows = []
    for incident in by_urgency(incidents, until):
        state, evidence = state_at(incident, until), incident.evidence
        cells = name_of(incident), str(incident.id), str(evidence.severity), day(incident.noticed_at), state
        rows.append(Row((*cells, headline(incident)), state is State.OPEN, evidence.reason))
    return Section("Incidents", _COLUMNS, rows, "No incident was open in this range.")


def incident_line(incident: Incident, until: datetime) -> str:
    standing = f"{headline(incident)}, {state_at(incident, until)}"
    return f"Incident {incident.id}, {day(incident.noticed_at)} ({standing}): {incident.evidence.reason}"
