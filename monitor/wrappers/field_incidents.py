"""Keeps the incidents of a page's fields in step with their states."""

from analysis.wrappers.definition import Wrapper
from analysis.wrappers.field_checks import States
from monitor.alerts.lifecycle import end, raise_incident
from monitor.alerts.sender import program_of
from monitor.home import Home
from monitor.wrappers.registry import subject_of
from reports.messages.alert_text import command_line
from reports.messages.wrapper_text import repair_lines
from snapshots.db.store import Connection
from snapshots.tables import incidents, wrappers
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import WRAPPER, Evidence
from snapshots.tables.pages import Page

# Above any change of structure that has broken nothing.
_SEVERITY = 90


def record_states(
    db: Connection, home: Home, page: Page, attached: list[Wrapper], capture: Capture, states: States
) -> None:
    wrappers.save_states(db, page.id, states)
    settings, clock, program = home.settings.alerts, home.clock, program_of(home.path)
    broken = set()
    for wrapper in attached:
        for field in wrapper.walk():
            if (state := states.get((wrapper.name, field.path))) and state.problem:
                broken.add(subject := subject_of(wrapper.name, field.path))
                details = repair_lines(wrapper, field, states)
                if state.repair and state.repair.selector:
                    details += (f"Apply it: {command_line(program, 'wrapper', 'accept', wrapper.name, field.path)}",)
                command = ("wrapper", "check", wrapper.name)
                evidence = Evidence(
                    f"{field.selector} is broken: {state.problem}", _SEVERITY, details, command, wrapper.owner
                )
                raise_incident(db, settings, clock, WRAPPER, evidence, page=page, subject=subject, capture=capture)
    checked = {subject_of(*key) for key in states}
    for (kind, subject), incident in incidents.ongoing(db, page.id).items():
        if kind == WRAPPER and subject not in broken:
            is_kept = subject in checked
            note = "the field works again" if is_kept else "the field was removed"
            end(db, settings, clock, incident, note, quietly=not is_kept)
