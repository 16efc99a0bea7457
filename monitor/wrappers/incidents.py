"""Keeps a wrapper's incidents in step with its states: one for its break, and one for an outage of its site."""

from dataclasses import replace
from datetime import datetime, timedelta

from analysis.base.plain_text import one_line
from analysis.detection.assessment import OUTAGE_SEVERITY
from analysis.items.findings import Findings, SourceLine
from analysis.items.problems import Symptom
from analysis.items.scraper_state import ScraperState
from monitor.alerts.alert_queue import queue_follow_up
from monitor.alerts.lifecycle import about_page, confirmable_at, end, open_incident, raise_incident, tell_again
from monitor.home import Home
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.status import WrapperStatus, status_of
from reports.messages.scraper_text import detail_lines, problem_text, reason_of
from snapshots.db.store import Connection
from snapshots.tables import captures, incidents, outbox, pages, scraper_runs, scraper_states, scrapers
from snapshots.tables.incidents import OUTAGE, UNRESOLVED, WRAPPER, Evidence, Incident, State
from snapshots.tables.scrapers import ScraperRow, Takes

# A scraper's severity runs from this to 100, with the share of its data that is lost.
LEAST_SEVERITY = 50
# An alert about one field must not hide that the scraper has since lost nearly everything.
_FAR_WORSE = 25
# A known break that reaches another page within this time is the same round's, and no news.
_ONE_ROUND = timedelta(hours=12)
_OF_A_PATCH = (
    *("items_patched", "diff", "notes", "newly_broken", "confidence", "works_on_old_page"),
    *("left_broken", "siblings_mended", "siblings_tried"),
)


def follow_break(db: Connection, home: Home, wrapper: Wrapper) -> None:
    """Open, update or end the incident, and save the row. The caller holds the row's lock."""
    status, row = status_of(db, wrapper), wrapper.row
    for part in status.stored.keys() - status.parts.keys():
        scraper_states.remove(db, row.name, part)
    incident = ongoing_incident(db, row, lock=True)
    if status.broken:
        incident = _raised(db, home, status, incident)
    else:
        row = replace(row, offer=None, unsettled=0)
        if incident:
            is_mended = bool(status.states) and not any(state.is_broken for state in status.stored.values())
            note = "it works again" if is_mended else "its broken pages are no longer checked"
            end(db, home.settings.alerts, home.clock, incident, note, quietly=not is_mended)
    scrapers.save_scraper(db, replace(row, incident_id=incident.id if incident else row.incident_id))


def follow_outage(
    db: Connection,
    home: Home,
    wrapper: Wrapper,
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
        details = (f"{wrapper.name} cannot read its site, so nothing can be said of the scraper itself.",)
        command, owner = ("wrapper", "check", wrapper.name), wrapper.project.settings.owner
        evidence = Evidence(one_line(f"{wrapper.name} gets {state.outage}"), OUTAGE_SEVERITY, details, command, owner)
        page, capture = pages.with_id(db, page_id or 0), captures.with_id(db, capture_id or 0)
        known = raise_incident(
            db, settings, clock, OUTAGE, evidence, page=page, subject=wrapper.name, capture=capture, confirm=True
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


def present_findings(status: WrapperStatus) -> Findings:
    """Return what the latest runs showed, with what the search for a patch has added, if that still holds."""
    state, offer = status.broken[status.worst], status.wrapper.row.offer
    problems = list(state.problems)
    for other in status.broken.values():
        told = {problem.field for problem in problems}
        problems += [problem for problem in other.problems if problem.field and problem.field not in told]
    shown = Findings(
        blame=state.blame,
        fields=list(dict.fromkeys(problem.field for problem in problems if problem.field is not None)),
        problems=list(map(problem_text, problems)),
        error=next((problem.text for problem in state.problems if problem.symptom is Symptom.FAILURE), None),
        may_be_right=all(problem.symptom.can_be_normal for problem in problems),
        items_before=state.worked_items,
        items_after=state.items,
    )
    if state.error_at and shown.error:
        line = SourceLine(state.error_at[0], state.error_at[1], note="the error was raised here")
        shown = replace(shown, lines=[line])
    if offer is None or offer.part not in status.broken:
        return replace(shown, is_sought=bool(status.wrapper.row.unsettled))
    searched = offer.findings
    fields = list(dict.fromkeys([*shown.fields, *filter(None, (line.field for line in searched.lines))]))
    of_the_patch = {name: getattr(searched, name) for name in _OF_A_PATCH}
    return replace(shown, fields=fields, lines=searched.lines or shown.lines, **of_the_patch)


def _raised(db: Connection, home: Home, status: WrapperStatus, known: Incident | None) -> Incident | None:
    """Open the wrapper's incident, or bring it up to date. A break that only imported captures show opens none."""
    settings, clock, state = home.settings.alerts, home.clock, status.broken[status.worst]
    page, capture = pages.with_id(db, state.page_id or 0), captures.with_id(db, state.capture_id or 0)
    if capture and capture.source == "imported":
        return known
    evidence = _evidence(db, status)
    if known is None:
        name = status.wrapper.name
        raised = raise_incident(db, settings, clock, WRAPPER, evidence, page=page, subject=name, capture=capture)
        return incidents.save(db, replace(raised, baseline_id=_last_good_capture(db, state)))
    if page and status.wrapper.row.takes is Takes.PAGE and str(known.page_id) not in status.broken:
        known = replace(known, page_id=page.id, capture_id=state.capture_id, baseline_id=_last_good_capture(db, state))
    is_told = any(row.state is outbox.State.DELIVERED for row in outbox.of_incident(db, known.id))
    is_worse = (is_told or known.state not in UNRESOLVED) and _is_worse(known, evidence, clock.now())
    evidence = replace(
        about_page(evidence, page) if (page := pages.with_id(db, known.page_id or 0)) else evidence,
        severity=evidence.severity if is_worse or not is_told else known.evidence.severity,
        told_fields=tuple(dict.fromkeys([*known.evidence.told_fields, *evidence.told_fields])),
        has_had_patch=evidence.has_had_patch or known.evidence.has_had_patch,
    )
    if is_worse:
        return tell_again(db, settings, clock, replace(known, evidence=evidence))
    if known.state not in UNRESOLVED:
        return known
    if evidence.has_had_patch and not known.evidence.has_had_patch:
        queue_follow_up(db, clock, known)
    return incidents.save(db, replace(known, evidence=evidence))


def _evidence(db: Connection, status: WrapperStatus) -> Evidence:
    findings, names = present_findings(status), [status.name_of(db, part) for part in status.broken]
    fields = tuple(dict.fromkeys(path for state in status.broken.values() for path in state.broken_fields))
    return Evidence(
        reason_of(findings),
        LEAST_SEVERITY + round((100 - LEAST_SEVERITY) * status.lost),
        detail_lines(findings, names, len(status.states), status.lost),
        owner=status.wrapper.project.settings.owner,
        findings=findings,
        broken_pages=len(status.broken),
        broken_fields=fields if status.broken[status.worst].readings else (),
        told_fields=fields,
        has_had_patch=bool(findings.diff),
    )


def _is_worse(known: Incident, now: Evidence, moment: datetime) -> bool:
    """Tell whether a break is news again: it loses far more, has another field, or has spread on a later day."""
    before = known.evidence
    has_new_field = bool(before.told_fields) and not set(now.told_fields) <= set(before.told_fields)
    has_spread = now.broken_pages > before.broken_pages > 0 and moment - (known.alerted_at or moment) > _ONE_ROUND
    return now.severity >= before.severity + _FAR_WORSE or has_new_field or has_spread


def _last_good_capture(db: Connection, state: ScraperState) -> int | None:
    """Return the capture of the same page in its last good run, or else that run's last."""
    good = list(filter(None, (captures.with_id(db, key) for key in scraper_runs.capture_ids(db, state.worked_run_id))))
    return next((capture.id for capture in good if capture.page_id == state.page_id), good[-1].id if good else None)
