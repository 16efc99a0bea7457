"""Incidents: what is wrong or has changed, with its evidence, and what became of it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Text, bindparam, cast, insert, or_, select, true, update

from analysis.base.codec import from_json, to_json
from analysis.base.plain_text import one_line
from analysis.items.findings import Findings
from snapshots.db.prepared_statements import Prepared
from snapshots.db.schema import assessments, incidents, outbox, pages, scraper_states

CHANGE = "change"
OUTAGE = "outage"
STALE = "stale"
WRAPPER = "wrapper"
WRAPPER_FILE = "wrapper-file"
FAULT = "fault"
OVERDUE = "overdue"
LOW_SPACE = "low-space"
STORE = "store"
PAGE_LIST = "page-list"
PUSHES = "pushes"  # The subject of a stale incident, when it is the pushes that have stopped.
FETCH = "fetch"  # The subject of a fault incident, when it keeps the page from being fetched.
_LARGEST_ID = 2**63 - 1
_ONGOING = select(incidents).where(incidents.c.ongoing == true()).order_by(incidents.c.id).with_for_update()
_ONGOING_OF_PAGE = Prepared(_ONGOING.where(incidents.c.page_id == bindparam("page")))
_ONGOING_OF_NO_PAGE = Prepared(_ONGOING.where(incidents.c.page_id.is_(None)))
_BROKEN_ON_PAGE = Prepared(
    select(scraper_states.c.scraper).where(
        scraper_states.c.page_id == bindparam("page"), scraper_states.c.broken_since.is_not(None)
    )
)


class State(StrEnum):
    PENDING = "pending"
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"  # It passed before it was confirmed.


UNRESOLVED = (State.PENDING, State.OPEN, State.ACKNOWLEDGED)


class Ending(StrEnum):
    RECOVERED = "recovered"
    PASSED = "passed"  # Before it was confirmed.
    SUPERSEDED = "superseded"  # By another incident, or by a change to what is watched.
    REMOVED = "removed"  # Its page is no longer watched.
    ACCEPTED = "accepted"
    FALSE_ALARM = "false-alarm"
    RESOLVED = "resolved"  # By hand.


@dataclass(frozen=True)
class Step:
    """One entry in an incident's history."""

    at: datetime
    action: str  # An Ending, "acknowledged" or "note".
    note: str = ""


@dataclass(frozen=True)
class Evidence:
    reason: str
    severity: int = 0
    details: tuple[str, ...] = ()
    command: tuple[str, ...] = ()  # The arguments to `domdrift` that show more.
    owner: str | None = None  # Takes the place of the page's owner in routes.
    # The page's present name, and its URL and site as they were then. Empty for an incident with no page.
    name: str = ""
    url: str = ""
    site: str = ""
    template: str = ""  # For a change, the first by name of the site's pages that had the same template before it.
    # The rest is for a broken wrapper.
    findings: Findings | None = None
    broken_pages: int = 0
    broken_fields: tuple[str, ...] = ()  # If it is a file that lists its fields.
    told_fields: tuple[str, ...] = ()  # All that have been broken since it opened.
    has_had_patch: bool = False


@dataclass(frozen=True)
class Incident:
    kind: str
    page_id: int | None
    noticed_at: datetime
    evidence: Evidence
    subject: str = ""  # Tells apart incidents of one kind on one page.
    state: State = State.PENDING
    # Its cause has not been seen to end. That outlasts a user's resolving it, or the next check would raise it again.
    ongoing: bool = True
    capture_id: int | None = None
    baseline_id: int | None = None  # For a change, the last good capture before it.
    opened_at: datetime | None = None
    alerted_at: datetime | None = None  # The last time, reminders included.
    closed_at: datetime | None = None
    note: str = ""  # The latest.
    ending: Ending | None = None
    history: tuple[Step, ...] = ()
    id: int = 0

    def was_ongoing_at(self, moment: datetime) -> bool:
        return self.noticed_at <= moment and (
            self.ongoing or self.closed_at is None or moment < self.closed_at.replace(microsecond=0)
        )


def add(db: Connection, incident: Incident) -> Incident:
    return replace(incident, id=db.execute(insert(incidents).returning(incidents.c.id), _row(incident)).scalar_one())


def save(db: Connection, incident: Incident) -> Incident:
    db.execute(update(incidents).where(incidents.c.id == incident.id).values(_row(incident)))
    return incident


def with_id(db: Connection, incident_id: int, *, lock: bool = False) -> Incident | None:
    if not 0 < incident_id <= _LARGEST_ID:
        return None
    return next(iter(_select(db, incidents.c.id == incident_id, lock=lock)), None)


def ongoing(db: Connection, page_id: int | None) -> dict[tuple[str, str], Incident]:
    """Return them by kind and subject. They stay locked until the transaction ends."""
    rows = _ONGOING_OF_NO_PAGE.rows(db) if page_id is None else _ONGOING_OF_PAGE.rows(db, page=page_id)
    return {(incident.kind, incident.subject): incident for incident in map(_incident, rows)}


def listed(db: Connection, states: Collection[State] = tuple(State), page_id: int | None = None) -> list[Incident]:
    """Return them oldest first."""
    return _select(db, incidents.c.state.in_(states) & _of_page(db, page_id))


def open_during(db: Connection, since: datetime | None, until: datetime, page_id: int | None = None) -> list[Incident]:
    condition = incidents.c.opened_at <= until
    if since is not None:
        condition &= or_(incidents.c.closed_at.is_(None), incidents.c.closed_at >= since)
    return _select(db, condition & _of_page(db, page_id))


def of_wrapper(db: Connection, name: str) -> list[Incident]:
    return _select(db, (incidents.c.kind == WRAPPER) & (incidents.c.subject == name))


def unanswered_changes(db: Connection, page_ids: Collection[int]) -> list[Incident]:
    """Return the major changes of those pages that are pending or open."""
    is_change = (incidents.c.kind == CHANGE) & incidents.c.state.in_((State.PENDING, State.OPEN))
    return _select(db, is_change & incidents.c.page_id.in_(page_ids)) if page_ids else []


def about_template(db: Connection, page_id: int, template_id: int | None) -> list[Incident]:
    """Return the changes to the template, and confirmed changes from it.

    They are found through their captures, because analysing a history again can give templates other ids.
    """

    def has_it(capture_id: ColumnElement[int]) -> ColumnElement[bool]:
        same = assessments.c.capture_id == capture_id, assessments.c.template_id == template_id
        return select(assessments.c.capture_id).where(*same).exists()

    either = has_it(incidents.c.capture_id) | (has_it(incidents.c.baseline_id) & incidents.c.opened_at.is_not(None))
    return _select(db, (incidents.c.page_id == page_id) & (incidents.c.kind == CHANGE) & either)


def unanswered(db: Connection, alerted_by: datetime, *, lock: bool = False) -> list[Incident]:
    """Return those that are open, last alerted by then, and not of a page that is no longer checked."""
    idle = select(pages.c.id).where(pages.c.id == incidents.c.page_id, pages.c.state != "active").exists()
    return _select(db, (incidents.c.state == State.OPEN) & (incidents.c.alerted_at <= alerted_by) & ~idle, lock=lock)


def of_removed_pages(db: Connection, *, lock: bool = False) -> list[Incident]:
    """Return the incidents that only a check could end, of pages that get none. A wrapper's is about all its pages."""
    is_removed = select(pages.c.id).where(pages.c.id == incidents.c.page_id, pages.c.state == "removed").exists()
    states, other = scraper_states.c, pages.alias()
    is_gone = select(other.c.id).where(other.c.id == states.page_id, other.c.state == "removed").exists()
    elsewhere = select(states.part).where(states.scraper == incidents.c.subject, states.broken_since.is_not(None))
    # A part that is named after its page is over with that page. A crawl's break outlasts any one of its pages.
    elsewhere = elsewhere.where(~is_gone | (states.part != cast(states.page_id, Text)))
    is_over = is_removed & ~((incidents.c.kind == WRAPPER) & elsewhere.exists())
    return _select(db, incidents.c.state.in_(UNRESOLVED) & is_over, lock=lock)


def rename_page(db: Connection, page_id: int, old: str, new: str) -> None:
    """Give a page's new name to its incidents, and to the commands in them."""
    for incident in _select(db, incidents.c.page_id == page_id, lock=True):
        evidence = incident.evidence
        if evidence.name != old:
            continue
        command = evidence.command
        references = [argument for argument in command[1:] if argument != "--"]
        if command[:1] != ("wrapper",) and references and all(word.startswith(old) for word in references):
            command = page_command(command[0], new, *(word.removeprefix(old) for word in references))
        save(db, replace(incident, evidence=replace(evidence, name=new, command=command)))


def page_command(command: str, page_name: str, *suffixes: str) -> tuple[str, ...]:
    """Return a command that names a page once for each suffix. It is empty if the name would not survive printing."""
    if one_line(page_name) != page_name:
        return ()
    return (command, *(["--"] if page_name.startswith("-") else []), *(page_name + suffix for suffix in suffixes))


def untold(db: Connection, *, lock: bool = False) -> list[Incident]:
    """Return the open incidents that have had no alert, because no channel was set for them."""
    has_alert = select(outbox.c.id).where(outbox.c.incident_id == incidents.c.id).exists()
    return _select(db, (incidents.c.state == State.OPEN) & ~has_alert, lock=lock)


def undelivered(db: Connection) -> dict[int | None, Incident]:
    """Return those with an alert waiting in the outbox, by id."""
    waiting = select(outbox.c.incident_id).where(outbox.c.state == "waiting")
    return {incident.id: incident for incident in _select(db, incidents.c.id.in_(waiting))}


def _of_page(db: Connection, page_id: int | None) -> ColumnElement[bool]:
    """Match a page's incidents, with those of the wrappers that are broken on it. None matches all."""
    if page_id is None:
        return true()
    own = incidents.c.page_id == page_id
    if names := {row.scraper for row in _BROKEN_ON_PAGE.rows(db, page=page_id)}:
        return own | ((incidents.c.kind == WRAPPER) & (incidents.c.ongoing == true()) & incidents.c.subject.in_(names))
    return own


def _row(incident: Incident) -> dict[str, Any]:
    columns = {name: value for name, value in vars(incident).items() if name != "id"}
    history = list(map(to_json, incident.history))
    return columns | {"evidence": to_json(incident.evidence, defaults=False), "history": history or None}


def _select(db: Connection, condition: ColumnElement[bool], *, lock: bool = False) -> list[Incident]:
    query = select(incidents).where(condition).order_by(incidents.c.id)
    return [_incident(row) for row in db.execute(query.with_for_update() if lock else query)]


def _incident(row: Row[Any]) -> Incident:
    values = row._asdict()
    history = (from_json(Step, step) for step in row.history or ())
    values.update(state=State(row.state), evidence=from_json(Evidence, row.evidence), history=tuple(history))
    values.update(ending=row.ending and Ending(row.ending))
    return Incident(**values)
