"""What a user decides about a capture."""

from analysis.base.errors import InputError
from analysis.base.times import format_time
from analysis.base.verdicts import Verdict
from monitor.alerts.incident_rules import close_for_capture
from monitor.fixes.relearning import excuse
from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from snapshots.tables import decisions, incidents, scraper_states, series
from snapshots.tables.captures import Capture
from snapshots.tables.decisions import Decision, Kind
from snapshots.tables.incidents import UNRESOLVED, WRAPPER, Ending, Incident
from snapshots.tables.pages import Page

_CLOSING = {Kind.ACCEPT: Ending.ACCEPTED, Kind.FALSE_ALARM: Ending.FALSE_ALARM}


def decide(home: Home, page: Page, capture: Capture, kind: Kind, note: str = "") -> None:
    if kind is Kind.ACCEPT and capture.body_id is None:
        when = format_time(capture.captured_at)
        raise InputError(f"The capture of {when} has no body to accept: {capture.error}. Pause the page, or edit it.")
    analyse_page(home, page)
    with home.store.write() as db:
        decisions.add(db, Decision(page.id, capture.id, home.clock.now(), kind, note))
        if kind in _CLOSING:
            close_for_capture(db, home.clock, page, capture.id, _CLOSING[kind], note)
    analyse_page(home, page)


def label_capture(home: Home, page: Page, capture: Capture, false_alarm: bool | None, note: str) -> Kind:
    """Label the capture. With None, the label is the opposite of what the verdict said."""
    with home.store.read() as db:
        alarmed = (series.row_of(db, capture.id) or {}).get("verdict") in (Verdict.MAJOR, Verdict.OUTAGE)
        checked = {state.capture_id for state in scraper_states.of_page(db, page.id).values()}
        breaks = [
            incident
            for incident in incidents.listed(db, UNRESOLVED, page.id)
            if incident.kind == WRAPPER and capture.id in (incident.capture_id, *checked)
        ]
    kind = Kind.FALSE_ALARM if (alarmed if false_alarm is None else false_alarm) else Kind.MISSED
    # Where the verdict raised no alarm, the wrappers' alarms are the ones that are meant.
    if kind is Kind.FALSE_ALARM and breaks and not alarmed:
        for incident in breaks:
            label_wrapper_alarm(home, incident, note, page)
    else:
        decide(home, page, capture, kind, note)
    return kind


def label_wrapper_alarm(home: Home, incident: Incident, note: str, page: Page | None = None) -> None:
    """Record that a wrapper's incident was a false alarm, with `page` only there. The wrapper learns from that."""
    about = ", ".join(f"{incident.subject}.{path}" for path in incident.evidence.broken_fields) or incident.subject
    excused = excuse(home, incident, note, page.id if page else None)
    with home.store.write() as db:
        for page_id, capture_id in excused.items():
            decision = Decision(
                page_id, capture_id, home.clock.now(), Kind.FALSE_ALARM, f"{about}: {note}" if note else about
            )
            decisions.add(db, decision)
