"""What a user decides about a capture."""

from analysis.base.errors import InputError
from analysis.base.times import format_time
from monitor.alerts.incident_rules import close_for_capture
from monitor.home import Home
from monitor.pipeline.analyser import bring_up_to_date
from snapshots.tables import decisions
from snapshots.tables.captures import Capture
from snapshots.tables.decisions import Decision, Kind
from snapshots.tables.pages import Page

_CLOSING = {Kind.ACCEPT: "accepted as the new normal", Kind.FALSE_ALARM: "labelled a false alarm"}


def decide(home: Home, page: Page, capture: Capture, kind: Kind, note: str = "") -> None:
    if kind is Kind.ACCEPT and capture.body_id is None:
        when = format_time(capture.captured_at)
        raise InputError(f"The capture of {when} has no body to accept: {capture.error}. Pause the page, or edit it.")
    bring_up_to_date(home, page)
    with home.store.write() as db:
        decisions.add(db, Decision(page.id, capture.id, home.clock.now(), kind, note))
        if kind in _CLOSING:
            close_for_capture(db, home, page, capture.id, _CLOSING[kind])
    bring_up_to_date(home, page)
