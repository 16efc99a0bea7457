"""Turns verdicts into incidents: major changes, outages, and content that has stopped changing."""

from dataclasses import replace

from analysis.base.plain_text import counted
from analysis.base.times import format_time, parse_duration
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import OUTAGE_SEVERITY, Assessment
from monitor.alerts.hanging_servers import cover_timeout, uncover_timeouts
from monitor.alerts.lifecycle import about_page, confirmable_at, end, open_incident, raise_incident, resolve
from monitor.base.clock import Clock
from monitor.config.settings import AlertSettings
from monitor.fetch.fetch_errors import is_timeout
from reports.data.template_summary import class_left
from snapshots.db.store import Connection
from snapshots.queries import alert_context
from snapshots.tables import captures, decisions, incidents, series, stylesheets
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import (
    CHANGE,
    OUTAGE,
    STALE,
    UNRESOLVED,
    Ending,
    Evidence,
    Incident,
    State,
    page_command,
)
from snapshots.tables.pages import Page

# A page that gives old news ranks below one that gives nothing.
_STALE_SEVERITY = 30


def observe(
    db: Connection, settings: AlertSettings, clock: Clock, page: Page, capture: Capture, assessment: Assessment
) -> None:
    """Call once for each fetched capture, in the transaction that records its assessment, and after that."""
    if capture.status is not None:
        uncover_timeouts(db, clock, page, OUTAGE_SEVERITY)
    if assessment.verdict is Verdict.OUTAGE:
        evidence = Evidence(
            assessment.reason, assessment.severity, assessment.details, page_command("show", page.name, "")
        )
        if not is_timeout(capture.error) or not cover_timeout(db, settings, clock, page, capture, evidence):
            raise_incident(db, settings, clock, OUTAGE, evidence, page=page, capture=capture, confirm=True)
        return
    if assessment.verdict in (Verdict.FIRST, Verdict.MAJOR):
        stylesheets.want(db, capture)
    ongoing = incidents.ongoing(db, page.id)
    if outage := ongoing.get((OUTAGE, "")):
        # After an upgrade or an edit, the capture that began it may be judged to have been the page all along.
        was_up = (began := series.row_of(db, outage.capture_id or 0)) and began["verdict"] != Verdict.OUTAGE
        end(
            db,
            settings,
            clock,
            outage,
            "the page can be read" if was_up else "the page came back",
            quietly=bool(was_up),
        )
    if assessment.template_id is None:  # It has no structure to compare.
        return
    _follow_text(db, settings, clock, page, capture, assessment, ongoing.get((STALE, "")))
    if assessment.verdict is Verdict.FIRST:
        for incident in incidents.listed(db, UNRESOLVED, page.id):
            if incident.kind == CHANGE:
                end(db, settings, clock, incident, "a new baseline began", quietly=True)
    elif change := ongoing.get((CHANGE, "")) or _notice_change(db, page, capture, assessment):
        _follow_change(db, settings, clock, page, capture, assessment, change)


def close_for_capture(db: Connection, clock: Clock, page: Page, capture_id: int, ending: Ending, note: str) -> None:
    """Resolve the incidents that this capture began, or else the outage and the change that it fell in. Sends nothing.

    Log an acceptance first: the outage is then over, and a later failure is a new incident.
    """
    if (capture := captures.with_id(db, capture_id)) is None:
        return
    known = [incident for incident in incidents.listed(db, page_id=page.id) if incident.kind in (CHANGE, OUTAGE)]
    related = [incident for incident in known if incident.capture_id == capture_id]
    if not related:
        earlier = [incident for incident in known if incident.noticed_at <= capture.captured_at]
        latest = {incident.kind: incident for incident in earlier if incident.state is not State.DISMISSED}
        outage = latest.get(OUTAGE)
        if outage and (outage.ongoing or capture.captured_at < (outage.closed_at or outage.noticed_at)):
            related = [outage]
        elif CHANGE in latest:
            related = [latest[CHANGE]]
    accepted = capture_id in decisions.accepted(db, page.id)
    for incident in related:
        settled = replace(incident, ongoing=incident.ongoing and not accepted)
        if incident.state is State.RESOLVED:
            incidents.save(db, settled)
        else:
            resolve(db, clock, settled, ending, note)


def _notice_change(db: Connection, page: Page, capture: Capture, assessment: Assessment) -> Incident | None:
    if assessment.verdict not in (Verdict.MAJOR, Verdict.MINOR):
        return None
    baseline_id = next(iter(series.good_ids(db, page.id, 1, before=capture.position)), None)
    if assessment.verdict is Verdict.MAJOR:
        template, still = class_left(db, page)
        others = f"{counted(len(still), 'other page')} of the site, such as {min(still, default='')}"
        kin = f"It has left the class of {others}."
        evidence = Evidence(
            assessment.reason, assessment.severity, assessment.details + (kin,) * bool(still), template=template
        )
    elif assessment.template_id == alert_context.template_of(db, baseline_id):
        return None
    else:
        # A template that returns is minor, but one that only ever passed as a blip has yet to be told.
        earlier = incidents.about_template(db, page.id, assessment.template_id)
        if not earlier or _is_told(earlier):
            return None
        evidence = earlier[-1].evidence
    change = Incident(CHANGE, page.id, capture.captured_at, about_page(evidence, page), baseline_id=baseline_id)
    return incidents.add(db, _shown_by(change, page, capture))


def _follow_change(
    db: Connection,
    settings: AlertSettings,
    clock: Clock,
    page: Page,
    capture: Capture,
    assessment: Assessment,
    change: Incident,
) -> None:
    template_id = assessment.template_id
    if change.capture_id != capture.id:
        if template_id == alert_context.template_of(db, change.baseline_id):
            end(db, settings, clock, change, "the page reverted")
            return
        if template_id != alert_context.template_of(db, change.capture_id):
            if _is_told(incidents.about_template(db, page.id, template_id)):
                end(db, settings, clock, change, "the page went to a known variant")
                return
            change = incidents.save(db, _shown_by(change, page, capture))
    if page.options.pushed or capture.captured_at >= confirmable_at(settings, change.noticed_at):
        open_incident(db, settings, clock, replace(change, ongoing=False))


def _is_told(about_template: list[Incident]) -> bool:
    return any(incident.state not in (State.PENDING, State.DISMISSED) for incident in about_template)


def _shown_by(change: Incident, page: Page, capture: Capture) -> Incident:
    command = page_command("diff", page.name, f"@{change.baseline_id}", f"@{capture.id}")
    if not command and change.baseline_id:
        command = ("diff", str(change.baseline_id), str(capture.id))
    return replace(change, capture_id=capture.id, evidence=replace(change.evidence, command=command))


def _follow_text(
    db: Connection,
    settings: AlertSettings,
    clock: Clock,
    page: Page,
    capture: Capture,
    assessment: Assessment,
    stale: Incident | None,
) -> None:
    limit, anew = page.options.stale_after, assessment.verdict is Verdict.FIRST
    changed_at = None if anew or assessment.text_changed else alert_context.text_changed_at(db, page.id)
    if changed_at is None:
        alert_context.note_text_change(db, page.id, capture.captured_at)
        if stale:
            end(db, settings, clock, stale, "a new baseline began" if anew else "the content changed", quietly=anew)
    elif limit and 0 < parse_duration(limit) <= (capture.captured_at - changed_at).total_seconds():
        reason = f"the main text has been the same since {format_time(changed_at)}, and the limit is {limit}"
        evidence = Evidence(reason, _STALE_SEVERITY, command=page_command("series", page.name, ""))
        raise_incident(db, settings, clock, STALE, evidence, page=page, capture=capture)
    elif stale:
        end(db, settings, clock, stale, "its limit was changed", quietly=True)
