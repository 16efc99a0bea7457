"""What a user decides about a capture."""

from analysis.base.errors import InputError
from analysis.base.times import format_time
from analysis.base.verdicts import Verdict
from monitor.alerts.incident_rules import close_for_capture
from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from snapshots.tables import decisions, series
from snapshots.tables.captures import Capture
from snapshots.tables.decisions import Decision, Kind
from snapshots.tables.pages import Page

_CLOSING = {Kind.ACCEPT: "accepted as the new normal", Kind.FALSE_ALARM: "labelled a false alarm"}


def decide(home: Home, page: Page, capture: Capture, kind: Kind, note: str = "") -> None:
    if kind is Kind.ACCEPT and capture.body_id is None:
        when = format_time(capture.captured_at)
        raise InputError(f"The capture of {when} has no body to accept: {capture.error}. Pause the page, or edit it.")
    analyse_page(home, page)
    with home.store.write() as db:
        decisions.add(db, Decision(page.id, capture.id, home.clock.now(), kind, note))
        if kind in _CLOSING:
            close_for_capture(db, home.clock, page, capture.id, _CLOSING[kind])
    analyse_page(home, page)


def label_capture(home: Home, page: Page, capture: Capture, false_alarm: bool | None, note: str) -> Kind:
    """With None, the label is the opposite of what the verdict said."""
    if false_alarm is None:
        with home.store.read() as db:
            false_alarm = (series.row_of(db, capture.id) or {}).get("verdict") in (Verdict.MAJOR, Verdict.OUTAGE)
    kind = Kind.FALSE_ALARM if false_alarm else Kind.MISSED
    decide(home, page, capture, kind, note)
    return kind
