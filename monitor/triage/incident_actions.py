"""What a user can do about an incident."""

from collections.abc import Iterable

from analysis.base.errors import InputError
from monitor.alerts import lifecycle
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, page_with_id
from monitor.triage.verdict_feedback import decide, label_wrapper_alarm
from snapshots.db.store import Store
from snapshots.tables.decisions import Kind
from snapshots.tables.incidents import CHANGE, OUTAGE, UNRESOLVED, WRAPPER, Ending, Incident, State

_DECISIONS = {"accept": Kind.ACCEPT, "false-alarm": Kind.FALSE_ALARM}


def acknowledge_incidents(home: Home, ids: Iterable[int], note: str) -> list[Incident]:
    """Acknowledge those that are open, all or none. Return them as they were before."""
    with home.store.write() as db:
        before = [lifecycle.find_incident(db, number, lock=True) for number in ids]
        for incident in before:
            if incident.state is State.PENDING:
                raise InputError(f"Incident {incident.id} is not confirmed yet. `domdrift resolve` closes it unsent.")
            if incident.state is State.OPEN:
                lifecycle.acknowledge(db, home.clock, incident, note)
    return before


def resolve_incidents(home: Home, ids: Iterable[int], note: str, ending: Ending = Ending.RESOLVED) -> list[Incident]:
    """Resolve those that are unresolved, all or none. Return them as they were before."""
    with home.store.write() as db:
        before = [lifecycle.find_incident(db, number, lock=True) for number in ids]
        for incident in before:
            if incident.state in UNRESOLVED:
                lifecycle.resolve(db, home.clock, incident, ending, note)
    return before


def add_note(home: Home, incident_id: int, note: str) -> None:
    """Add the note, even to an incident that has ended."""
    if note:
        with home.store.write() as db:
            lifecycle.add_note(db, home.clock, lifecycle.find_incident(db, incident_id, lock=True), note)


def actions_for(store: Store, incident: Incident) -> list[str]:
    if incident.state not in UNRESOLVED:
        return []
    capture = capture_with_id(store, incident.capture_id) if incident.kind in (CHANGE, OUTAGE) else None
    findings = incident.evidence.findings
    possible = {
        "acknowledge": incident.state is State.OPEN,
        "accept": capture and capture.body_id,
        "false-alarm": not (findings and findings.error),
        "resolve": True,
    }
    return [action for action, can in possible.items() if can]


def act_on(home: Home, incident: Incident, action: str, note: str) -> None:
    """Carry out an action, which is one of those that `actions_for` names."""
    if action not in actions_for(home.store, incident):
        raise InputError(f"Incident {incident.id} is {incident.state}, and {action} does not apply to it.")
    if action in _DECISIONS and incident.kind in (CHANGE, OUTAGE):
        page = page_with_id(home.store, incident.page_id or 0)
        if page and (capture := capture_with_id(home.store, incident.capture_id)):
            decide(home, page, capture, _DECISIONS[action], note)
            return
    if action == "false-alarm" and incident.kind == WRAPPER:
        label_wrapper_alarm(home, incident, note)
    elif action == "acknowledge":
        acknowledge_incidents(home, [incident.id], note)
    else:
        resolve_incidents(home, [incident.id], note, Ending.RESOLVED if action == "resolve" else Ending.FALSE_ALARM)
