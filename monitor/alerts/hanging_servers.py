"""While a server keeps timing out, the outage of its first page stands for all its pages."""

from dataclasses import replace

from analysis.base.plain_text import counted
from monitor.alerts.lifecycle import about_page, raise_incident
from monitor.base.clock import Clock
from monitor.base.urls import server_of
from monitor.config.settings import AlertSettings
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.queries.page_health import HANGING
from snapshots.tables import captures, incidents, marks, pages
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import OUTAGE, Evidence, Incident
from snapshots.tables.marks import Mark
from snapshots.tables.pages import Page, State

_MOST_COVERED = 1_000


def cover_timeout(
    db: Connection, settings: AlertSettings, clock: Clock, page: Page, capture: Capture, evidence: Evidence
) -> bool:
    """Whether another page's outage stands for this one. That one is then confirmed by it, once it is time."""
    name = HANGING + server_of(page.url)
    first, *covered = _page_ids(db, name) or [page.id]
    if first == page.id or health.has_ongoing(db, page.id, OUTAGE):
        marks.put(db, name, Mark(clock.now(), " ".join(map(str, [first, *covered]))))
        return False
    leader = pages.with_id(db, first)
    if not leader or leader.state is not State.ACTIVE or not health.has_ongoing(db, first, OUTAGE):
        marks.put(db, name, Mark(clock.now(), " ".join(map(str, dict.fromkeys([page.id, *covered])))))
        return False
    covered = list(dict.fromkeys([*covered, page.id]))[-_MOST_COVERED:]
    marks.put(db, name, Mark(clock.now(), " ".join(map(str, [first, *covered]))))
    told = f"{counted(len(covered), 'other page')} of its server timed out too. This outage stands for all its pages."
    evidence = replace(evidence, details=(told,), command=())
    raise_incident(db, settings, clock, OUTAGE, evidence, page=leader, capture=capture, confirm=True)
    return True


def uncover_timeouts(db: Connection, clock: Clock, page: Page, severity: int) -> None:
    """The server has answered. A page that timed out may still hang, and is on its own from here on."""
    if not (page_ids := _page_ids(db, name := HANGING + server_of(page.url))):
        return
    marks.remove(db, name)
    if page_ids[1:] and page_ids[0] != page.id:
        pages.bring_forward(db, page_ids[0], clock.now())
    for other in pages.with_ids(db, set(page_ids[1:]) - {page.id}):
        latest = captures.latest(db, other.id)
        if latest and latest.error and not health.has_ongoing(db, other.id, OUTAGE):
            evidence = about_page(Evidence(latest.error, severity), other)
            incidents.add(db, Incident(OUTAGE, other.id, latest.captured_at, evidence, capture_id=latest.id))
            pages.bring_forward(db, other.id, clock.now())


def _page_ids(db: Connection, name: str) -> list[int]:
    mark = marks.get(db, name)
    return list(map(int, mark.note.split())) if mark else []
