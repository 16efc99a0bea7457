"""Analyses a page's new capture, and says what came of its check."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.base.errors import DomdriftError
from analysis.base.verdicts import Verdict
from monitor.alerts.alert_groups import round_in_progress
from monitor.alerts.lifecycle import end_incident, raise_incident
from monitor.base.logs import fault_text
from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from monitor.pipeline.capture import stops_every_page
from monitor.wrappers.registry import all_projects
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import captures, pages, series
from snapshots.tables.incidents import FAULT, Evidence
from snapshots.tables.pages import Page

# As for an outage: nothing is known of the page.
FAULT_SEVERITY = 60

_Advance = Callable[[int], None]


@dataclass(frozen=True)
class Outcome:
    page: Page
    capture_id: int | None  # None if it was skipped, and then there is no verdict either.
    verdict: Verdict | None
    reason: str


def finish_backlog(home: Home, advance: _Advance = lambda _: None) -> None:
    """Analyse the captures that were pushed, or left by an interrupted run. A page with a fault waits for its check."""
    with home.store.read() as db:
        waiting = pages.with_ids(db, unanalysed(db))
    if waiting:
        all_projects(home)  # A wrapper's file may have come to name the page.
        with round_in_progress(home):
            for page in waiting:
                _analyse(home, page, advance)


def unanalysed(db: Connection) -> list[int]:
    return [page_id for page_id in captures.backlog_pages(db) if not health.has_ongoing(db, page_id, FAULT, "")]


def outcome_of(home: Home, page_id: int, capture_id: int, advance: _Advance = lambda _: None) -> Outcome | None:
    with home.store.read() as db:
        page = pages.with_id(db, page_id)
    if page is None:
        return None
    if fault := _analyse(home, page, advance):
        return Outcome(page, capture_id, Verdict.OUTAGE, fault)
    with home.store.read() as db:
        row, had_fault = series.row_of(db, capture_id), health.has_ongoing(db, page_id, FAULT, "")
    if had_fault:
        with home.store.write() as db:
            end_incident(db, home.settings.alerts, home.clock, FAULT, page=page)
    return Outcome(page, capture_id, Verdict(row["verdict"]), row["reason"]) if row else None


def _analyse(home: Home, page: Page, advance: _Advance) -> str | None:
    """The fault, if there was one. It becomes the page's incident, and the other pages go on."""
    try:
        analyse_page(home, page, advance)
    except Exception as error:
        # The last two are the machine's, such as a worker that cannot start.
        if stops_every_page(error) or isinstance(error, OSError) or type(error) is DomdriftError:
            raise
        fault = fault_text(error)
        with home.store.write() as db:
            if pages.lock(db, page.id):
                raise_incident(db, home.settings.alerts, home.clock, FAULT, Evidence(fault, FAULT_SEVERITY), page=page)
        advance(1)
        return fault
    return None
