"""Keeps a scraper's incidents in step with its states: one for its break, and one for an outage of its site."""

from dataclasses import replace

from analysis.base.plain_text import one_line
from analysis.detection.assessment import OUTAGE_SEVERITY
from analysis.items.findings import Findings, SourceLine
from analysis.items.item_checks import Symptom
from analysis.items.scraper_state import ScraperState
from monitor.alerts.alert_queue import queue_follow_up
from monitor.alerts.lifecycle import about_page, confirmable_at, end, open_incident, raise_incident, tell_again
from monitor.home import Home
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_status import ScraperStatus, status_of
from reports.messages.scraper_text import detail_lines, problem_text, reason_of
from snapshots.db.store import Connection
from snapshots.tables import captures, incidents, outbox, pages, scraper_runs, scraper_states, scrapers
from snapshots.tables.incidents import OUTAGE, UNRESOLVED, WRAPPER, Evidence, Incident, State
from snapshots.tables.scrapers import ScraperRow

# A scraper's severity runs from this to 100, with the share of its data that is lost.
LEAST_SEVERITY = 50
# An alert about one field must not hide that the scraper has since lost nearly everything.
_FAR_WORSE = 25
_OF_A_PATCH = (
    *("items_patched", "diff", "confidence", "works_on_old_page"),
    *("left_broken", "siblings_mended", "siblings_tried"),
)


def follow_break(db: Connection, home: Home, found: RegisteredScraper) -> None:
    """Open, update or end the incident, and save the row. The caller holds the row's lock."""
    status, row = status_of(db, found), found.row
    for part in status.stored.keys() - status.parts.keys():
        scraper_states.remove(db, row.name, part)
    incident = ongoing_incident(db, row, lock=True)
    if status.broken:
        incident = _raised(db, home, status, incident)
    else:
        row = replace(row, offer=None, unsettled=0)
        if incident:
            note = "the scraper works again" if status.states else "its pages are no longer checked"
            end(db, home.settings.alerts, home.clock, incident, note, quietly=not status.states)
    scrapers.save_scraper(db, replace(row, incident_id=incident.id if incident else row.incident_id))


def follow_outage(
    db: Connection,
    home: Home,
    found: RegisteredScraper,
    state: ScraperState,
    page_id: int | None,
    capture_id: int | None,
) -> ScraperState:
    """Raise, confirm or end the outage that the state shows, and return the state with its id."""
    settings, clock = home.settings.alerts, home.clock
    known = incidents.with_id(db, state.outage_id or 0, lock=True)
    known = known if known and known.ongoing else None
    if state.fault:
        return state
    if not state.outage:
        if known:
            end(db, settings, clock, known, "its site answers again")
        return replace(state, outage_id=None)
    if known is None:
        details = (f"{found.name} cannot read its site, so nothing can be said of the scraper itself.",)
        command, owner = ("wrapper", "check", found.name), found.project.settings.owner
        evidence = Evidence(one_line(f"{found.name} gets {state.outage}"), OUTAGE_SEVERITY, details, command, owner)
        page, capture = pages.with_id(db, page_id or 0), captures.with_id(db, capture_id or 0)
        known = raise_incident(
            db, settings, clock, OUTAGE, evidence, page=page, subject=found.name, capture=capture, confirm=True
        )
    elif known.state is State.PENDING and clock.now() >= confirmable_at(settings, known.noticed_at):
        open_incident(db, settings, clock, known)
    return replace(state, outage_id=known.id)


def end_incidents(db: Connection, home: Home, row: ScraperRow, note: str) -> None:
    ids = (row.incident_id, *(state.outage_id for state in scraper_states.of_scraper(db, row.name).values()))
    for incident in filter(None, (incidents.with_id(db, key, lock=True) for key in ids if key)):
        if incident.ongoing:
            end(db, home.settings.alerts, home.clock, incident, note, quietly=True)


def ongoing_incident(db: Connection, row: ScraperRow, *, lock: bool = False) -> Incident | None:
    incident = incidents.with_id(db, row.incident_id or 0, lock=lock)
    return incident if incident and incident.ongoing else None


def present_findings(status: ScraperStatus) -> Findings:
    """Return what the latest run showed, with what the search for a patch has added, if that still holds."""
    state, offer = status.broken[status.worst], status.found.row.offer
    shown = Findings(
        blame=state.blame,
        fields=list(dict.fromkeys(problem.field for problem in state.problems if problem.field is not None)),
        problems=list(map(problem_text, state.problems)),
        error=next((problem.text for problem in state.problems if problem.symptom is Symptom.FAILURE), None),
        may_be_right=all(problem.symptom.can_be_normal for problem in state.problems),
        items_before=state.worked_items,
        items_after=state.items,
    )
    if state.error_at and shown.error:
        shown = replace(
            shown, lines=[SourceLine(state.error_at[0], state.error_at[1], note="the error was raised here")]
        )
    if offer is None or offer.part not in status.broken:
        return replace(shown, is_sought=bool(status.found.row.unsettled))
    found = offer.findings
    searched = {name: getattr(found, name) for name in _OF_A_PATCH}
    fields = list(dict.fromkeys([*shown.fields, *filter(None, (line.field for line in found.lines))]))
    return replace(shown, fields=fields, lines=found.lines or shown.lines, **searched)


def _raised(db: Connection, home: Home, status: ScraperStatus, known: Incident | None) -> Incident | None:
    settings, clock, state = home.settings.alerts, home.clock, status.broken[status.worst]
    page, capture = pages.with_id(db, state.page_id or 0), captures.with_id(db, state.capture_id or 0)
    if capture and capture.source == "imported":
        return known
    findings, severity = present_findings(status), LEAST_SEVERITY + round((100 - LEAST_SEVERITY) * status.lost)
    details = detail_lines(
        findings, [status.name_of(db, part) for part in status.broken], len(status.states), status.lost
    )
    owner = status.found.project.settings.owner
    evidence = Evidence(reason_of(findings), severity, details, owner=owner, findings=findings)
    if known is None:
        raised = raise_incident(
            db, settings, clock, WRAPPER, evidence, page=page, subject=status.found.name, capture=capture
        )
        return incidents.save(db, replace(raised, baseline_id=_last_good_capture(db, state)))
    is_told = any(row.state is outbox.State.DELIVERED for row in outbox.of_incident(db, known.id))
    is_far_worse = is_told and severity >= known.evidence.severity + _FAR_WORSE
    severity = severity if is_far_worse or not is_told else known.evidence.severity
    page = pages.with_id(db, known.page_id or 0)
    evidence = replace(about_page(evidence, page) if page else evidence, severity=severity)
    if not is_far_worse:
        if (
            findings.diff
            and known.state in UNRESOLVED
            and not (known.evidence.findings and known.evidence.findings.diff)
        ):
            queue_follow_up(db, clock, known)
        return incidents.save(db, replace(known, evidence=evidence)) if known.state in UNRESOLVED else known
    return tell_again(db, settings, clock, replace(known, evidence=evidence))


def _last_good_capture(db: Connection, state: ScraperState) -> int | None:
    """Return the capture of the same page in its last good run, or else that run's last."""
    good = list(filter(None, (captures.with_id(db, key) for key in scraper_runs.capture_ids(db, state.worked_run_id))))
    return next((capture.id for capture in good if capture.page_id == state.page_id), good[-1].id if good else None)
