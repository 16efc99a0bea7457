"""Analyses the pages' new captures, and says what came of each check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from analysis.base.errors import DomdriftError
from analysis.base.verdicts import Verdict
from monitor.alerts.alert_groups import round_in_progress
from monitor.alerts.lifecycle import end_incident, raise_incident
from monitor.base.logs import fault_text
from monitor.home import Home
from monitor.pipeline.analyser import Assessed, analyse_batch
from monitor.pipeline.batches import MOST_PAGES, sparing_the_rest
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
            for start in range(0, len(waiting), MOST_PAGES):
                _analyse(home, waiting[start : start + MOST_PAGES], advance)


def unanalysed(db: Connection) -> list[int]:
    return [page_id for page_id in captures.backlog_pages(db) if not health.has_ongoing(db, page_id, FAULT, "")]


def outcomes_of(home: Home, captured: Mapping[int, int], advance: _Advance = lambda _: None) -> list[Outcome]:
    """Analyse the captures as one batch. `captured` gives the id of the page for each capture's id."""
    with home.store.read() as db:
        batch = {page.id: page for page in pages.with_ids(db, set(captured.values()))}
        had_fault = {page_id for page_id in batch if health.has_ongoing(db, page_id, FAULT, "")}
    results = dict(zip(batch, _analyse(home, list(batch.values()), advance), strict=True))
    for page_id in had_fault:
        if not isinstance(results[page_id], str):
            with home.store.write() as db:
                end_incident(db, home.settings.alerts, home.clock, FAULT, page=batch[page_id])
    known = ((capture_id, page_id) for capture_id, page_id in captured.items() if page_id in batch)
    outcomes = (_outcome(home, batch[page_id], capture_id, results[page_id]) for capture_id, page_id in known)
    return list(filter(None, outcomes))


def _outcome(home: Home, page: Page, capture_id: int, result: Assessed | str) -> Outcome | None:
    if isinstance(result, str):
        return Outcome(page, capture_id, Verdict.OUTAGE, result)
    if assessment := result.get(capture_id):
        return Outcome(page, capture_id, assessment.verdict, assessment.reason)
    with home.store.read() as db:  # It was analysed before, or by another process.
        row = series.row_of(db, capture_id)
    return Outcome(page, capture_id, Verdict(row["verdict"]), row["reason"]) if row else None


def _analyse(home: Home, batch: list[Page], advance: _Advance) -> list[Assessed | str]:
    """Return each page's assessments, or its fault. A fault becomes the page's incident, and the other pages go on."""

    def after_fault(page: Page, error: Exception) -> Assessed | str:
        if isinstance(error, OSError) or type(error) is DomdriftError:  # The machine's, as when no worker starts.
            raise error
        fault = fault_text(error)
        with home.store.write() as db:
            if pages.lock(db, page.id):
                raise_incident(db, home.settings.alerts, home.clock, FAULT, Evidence(fault, FAULT_SEVERITY), page=page)
        advance(1)
        return fault

    return sparing_the_rest(lambda part: [*analyse_batch(home, part, advance)], batch, after_fault)
