"""Keeps the one incident of a file of selectors in step with how its fields stand on all its pages."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from analysis.base.plain_text import counted
from analysis.selector_files.definition import Wrapper
from analysis.selector_files.expectations import Symptom
from analysis.selector_files.field_checks import FieldState, States, without_problem
from monitor.alerts.lifecycle import about_page, end, raise_incident, resolve, tell_again
from monitor.alerts.sender import program_of
from monitor.home import Home
from monitor.wrappers.registry import stored_wrapper
from reports.messages.alert_text import command_line
from reports.messages.offer_text import page_names
from reports.messages.wrapper_text import repair_lines
from snapshots.db import locks
from snapshots.db.store import Connection
from snapshots.tables import captures, incidents, pages, stylesheets, wrappers
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import WRAPPER, Ending, Evidence, Incident
from snapshots.tables.pages import Page
from snapshots.tables.wrappers import BrokenField

# Above any change of structure that has broken nothing.
_SEVERITY = 90
_FIELDS_IN_THE_REASON = 3
# A known break that reaches another page within this time is the same round's, and no news.
_ONE_ROUND = timedelta(hours=12)


def lock_field_incidents(db: Connection) -> None:
    """Take this after a page's lock and before any incident's, as the pages of one file share their incident."""
    locks.take(db, "field incidents")


def record_states(
    db: Connection, home: Home, page: Page, attached: list[Wrapper], capture: Capture, states: States
) -> None:
    """Save the page's states, and open, update or end its wrappers' incidents. An import opens none."""
    were_broken = wrappers.broken_on(db, page.id)
    before = wrappers.states_of(db, page.id) if were_broken else {}
    wrappers.save_states(db, page.id, states, broken_at=None if capture.source == "imported" else capture.captured_at)
    for name in sorted({name for name, _ in were_broken | wrappers.broken_on(db, page.id)}):
        known = incidents.ongoing_of_wrapper(db, name)
        wrapper = next((wrapper for wrapper in attached if wrapper.name == name), None) or stored_wrapper(db, name)
        broken = _broken_fields(db, wrapper) if wrapper else []
        if wrapper is None or not broken:
            is_mended = any(key in states for key in were_broken if key[0] == name)
            if known:
                note = "its fields work again" if is_mended else "the broken field or page was removed"
                end(db, home.settings.alerts, home.clock, known, note, quietly=not is_mended)
            continue
        own = [(name, field.path) for field in broken if field.page_id == page.id]
        if set(own) - were_broken:
            stylesheets.want(db, capture)
        incident = _updated(db, home, wrapper, broken, known)
        if known is None:
            continue
        has_new_field = not set(incident.evidence.broken_fields) <= set(known.evidence.broken_fields)
        is_worse = any(_is_worse(before[key], states[key]) for key in were_broken.intersection(own))
        has_spread = set(own) - were_broken and home.clock.now() - (known.alerted_at or known.noticed_at) > _ONE_ROUND
        if has_new_field or is_worse or has_spread:
            tell_again(db, home.settings.alerts, home.clock, incident)


def excuse(db: Connection, home: Home, incident: Incident, note: str, page_id: int | None) -> dict[int, int]:
    """Take a file's break on that page, or on all, for a false alarm. Return each page's excused capture."""
    excused = {}
    for field in wrappers.broken_fields(db, incident.subject):
        if page_id in (None, field.page_id):
            key = incident.subject, field.path
            state = wrappers.states_of(db, field.page_id)[key]
            wrappers.save_mended(db, field.page_id, key, replace(without_problem(state), excused_id=state.checked_id))
            excused[field.page_id] = state.checked_id or 0
    wrapper = stored_wrapper(db, incident.subject)
    if wrapper and (broken := _broken_fields(db, wrapper)):
        _updated(db, home, wrapper, broken, incident)
    else:  # It is no longer ongoing, so that the next break is a new incident.
        resolve(db, home.clock, replace(incident, ongoing=False), Ending.FALSE_ALARM, note)
    return excused


def _broken_fields(db: Connection, wrapper: Wrapper) -> list[BrokenField]:
    """Return them in the file's order. A page that is yet to be checked may have the state of a removed field."""
    order = {field.path: number for number, field in enumerate(wrapper.walk())}
    broken = [field for field in wrappers.broken_fields(db, wrapper.name) if field.path in order]
    return sorted(broken, key=lambda field: order[field.path])


def _updated(
    db: Connection, home: Home, wrapper: Wrapper, broken: list[BrokenField], known: Incident | None
) -> Incident:
    """Open the incident, or bring it up to date. It is shown on one of the pages that are still broken."""
    page_ids = [field.page_id for field in broken]
    page = pages.with_id(db, known.page_id if known and known.page_id in page_ids else page_ids[0])
    assert page is not None
    evidence = _evidence(db, home, wrapper, broken, page.id)
    path = next(field.path for field in broken if field.page_id == page.id)
    capture_id = wrappers.states_of(db, page.id)[wrapper.name, path].checked_id
    if known is None:
        settings, capture = home.settings.alerts, captures.with_id(db, capture_id or 0)
        return raise_incident(
            db, settings, home.clock, WRAPPER, evidence, page=page, subject=wrapper.name, capture=capture
        )
    mended = {*known.evidence.mended_fields, *known.evidence.broken_fields} - set(evidence.broken_fields)
    evidence = replace(about_page(evidence, page), mended_fields=tuple(sorted(mended)))
    if known.page_id != page.id:
        known = replace(known, page_id=page.id, capture_id=capture_id)
    return incidents.save(db, replace(known, evidence=evidence))


def _evidence(db: Connection, home: Home, wrapper: Wrapper, broken: list[BrokenField], shown_id: int) -> Evidence:
    """Describe each broken field as it is on the page that is shown, or else on the first where it is broken."""
    by_path: dict[str, list[BrokenField]] = defaultdict(list)
    for place in broken:
        by_path[place.path].append(place)
    reasons: list[str] = []
    details: list[str] = []
    for field in wrapper.walk():
        if not (places := by_path.get(field.path)):
            continue
        page_ids = [place.page_id for place in places]
        states = wrappers.states_of(db, shown_id if shown_id in page_ids else page_ids[0])
        state = states[wrapper.name, field.path]
        reasons.append(f"{field.path} ({field.selector}) is broken: {state.problem}")
        if len(broken) > 1:
            details.append(f"{field.path} is broken on {page_names([place.page_name for place in places])}:")
        details += repair_lines(wrapper, field, states)
        if state.repair and state.repair.selector:
            accept = ("wrapper", "accept", wrapper.name, field.path, "--selector", state.repair.selector)
            details.append(f"Apply it: {command_line(program_of(home.path), *accept)}")
    if len(reasons) > _FIELDS_IN_THE_REASON:
        reasons[_FIELDS_IN_THE_REASON:] = [f"and {counted(len(reasons) - _FIELDS_IN_THE_REASON, 'more field')}"]
    return Evidence(
        "; ".join(reasons),
        _SEVERITY,
        tuple(details),
        ("wrapper", "check", wrapper.name),
        wrapper.owner,
        broken_fields=tuple(by_path),
        broken_pages=len({field.page_id for field in broken}),
    )


def _is_worse(before: FieldState, now: FieldState) -> bool:
    """An alert about a count, say, must not hide that the field has since lost its values."""
    return bool(before.symptoms and set(now.symptoms) - {*before.symptoms, Symptom.COUNT})
