"""Keeps the incidents of a page's fields in step with their states."""

from dataclasses import replace

from analysis.selector_files.definition import Wrapper
from analysis.selector_files.expectations import Symptom
from analysis.selector_files.field_checks import FieldState, States, without_problem
from monitor.alerts.lifecycle import end, raise_incident, resolve
from monitor.alerts.sender import program_of
from monitor.home import Home
from monitor.wrappers.registry import subject_of
from reports.messages.alert_text import command_line
from reports.messages.wrapper_text import repair_lines
from snapshots.db.store import Connection
from snapshots.tables import incidents, wrappers
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import WRAPPER, Ending, Evidence, Incident
from snapshots.tables.pages import Page

# Above any change of structure that has broken nothing.
_SEVERITY = 90


def record_states(
    db: Connection, home: Home, page: Page, attached: list[Wrapper], capture: Capture, states: States
) -> None:
    before, ongoing = wrappers.states_of(db, page.id), incidents.ongoing(db, page.id)
    wrappers.save_states(db, page.id, states)
    settings, clock, program = home.settings.alerts, home.clock, program_of(home.path)
    broken = set()
    for wrapper in attached:
        for field in wrapper.walk():
            if (state := states.get((wrapper.name, field.path))) and state.problem:
                broken.add(subject := subject_of(wrapper.name, field.path))
                earlier = ongoing.get((WRAPPER, subject))
                if earlier and _is_worse(before.get((wrapper.name, field.path)), state):
                    end(db, settings, clock, earlier, "the field broke in another way", quietly=True)
                details = repair_lines(wrapper, field, states)
                if state.repair and state.repair.selector:
                    accept = ("wrapper", "accept", wrapper.name, field.path, "--selector", state.repair.selector)
                    details += (f"Apply it: {command_line(program, *accept)}",)
                command = ("wrapper", "check", wrapper.name)
                evidence = Evidence(
                    f"{field.selector} is broken: {state.problem}", _SEVERITY, details, command, wrapper.owner
                )
                raise_incident(db, settings, clock, WRAPPER, evidence, page=page, subject=subject, capture=capture)
    checked = {subject_of(*key) for key in states}
    for (kind, subject), incident in incidents.ongoing(db, page.id).items():
        if kind == WRAPPER and subject not in broken and not incident.evidence.findings:
            is_kept = subject in checked
            note = "the field works again" if is_kept else "the field was removed"
            end(db, settings, clock, incident, note, quietly=not is_kept)


def excuse(db: Connection, home: Home, incident: Incident, note: str) -> int | None:
    """Close a field's incident as a false alarm, so that the next break is a new one. Gives the excused capture."""
    resolve(db, home.clock, replace(incident, ongoing=False), Ending.FALSE_ALARM, note)
    states = wrappers.states_of(db, incident.page_id or 0)
    for key, state in states.items():
        if subject_of(*key) == incident.subject and state.problem:
            excused = replace(without_problem(state), excused_id=state.checked_id)
            wrappers.save_states(db, incident.page_id or 0, states | {key: excused})
            return state.checked_id
    return incident.capture_id


def _is_worse(before: FieldState | None, now: FieldState) -> bool:
    """An incident about a count, say, must not hide that the field has since lost its values."""
    return bool(before and before.symptoms and set(now.symptoms) - {*before.symptoms, Symptom.COUNT})
