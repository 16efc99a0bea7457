"""A round: many hosts fetched at once, and the captures analysed in groups as they land."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from analysis.base.errors import DomdriftError
from analysis.base.verdicts import Verdict
from monitor.alerts.alert_groups import LAST_ROUND, round_in_progress
from monitor.alerts.lifecycle import end_incident, raise_incident
from monitor.base.logs import fault_text
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pipeline.analyser import updating
from monitor.pipeline.capture import stops_every_page
from monitor.pipeline.host_queues import Arrival, Fetching
from monitor.pipeline.scraper_rechecks import rerun_functions, watch_projects
from monitor.pipeline.waves import waves
from monitor.workers.stages import Staged, interleave
from monitor.workers.thread_pool import in_parallel, workers_for
from monitor.wrappers.registry import subject_of, watch_files
from monitor.wrappers.scraper_incidents import settle_scrapers
from snapshots.queries import health
from snapshots.tables import captures, marks, pages, series, wrappers
from snapshots.tables.incidents import FAULT, Evidence
from snapshots.tables.marks import Mark
from snapshots.tables.pages import Page, State

# As for an outage: nothing is known of the page.
_FAULT_SEVERITY = 60

_Advance = Callable[[int], None]


@dataclass(frozen=True)
class Outcome:
    page: Page
    capture_id: int
    verdict: Verdict
    reason: str
    broken_fields: list[str]


def run_round(
    home: Home, fetcher: Fetcher, urls: dict[int, str], advance: _Advance = lambda _: None
) -> Iterator[Outcome]:
    """Check the pages with these ids and URLs. `advance` is called whenever captures have been analysed."""
    with round_in_progress(home):
        finish_backlog(home, advance)
        watch_files(home)
        fetcher.begin_round(home.settings.fetch)
        awaited = set(urls)
        for wave in waves(home, urls):
            awaited.update(wave)
            yield from _run_wave(home, fetcher, wave, awaited, advance)
            rerun_functions(home, wave)
        settle_scrapers(home, advance=advance)
        watch_projects(home, advance)
        with home.store.write() as db:
            marks.put(db, LAST_ROUND, Mark(home.clock.now()))


def _run_wave(
    home: Home, fetcher: Fetcher, urls: dict[int, str], awaited: set[int], advance: _Advance
) -> Iterator[Outcome]:
    fetching = Fetching(home, fetcher, urls)
    arrivals = fetching.arrivals()
    try:
        work = partial(outcomes_of, home, advance=advance)
        for outcomes in in_parallel(home, work, arrivals, workers_for(home, len(urls), fetching=True)):
            yield from outcomes
            awaited.difference_update(outcome.page.id for outcome in outcomes)
            if outcomes:
                settle_scrapers(home, awaited, advance)
    except Exception:
        fetching.abandon()
        deque(arrivals, 0)  # A fetch that is left running would be doubled by the next round.
        raise


def finish_backlog(home: Home, advance: _Advance = lambda _: None) -> None:
    """Analyse the captures that an interrupted round had stored. A page with a fault waits for its next check."""
    with home.store.read() as db:
        page_ids = [page_id for page_id in captures.backlog_pages(db) if not health.has_ongoing(db, page_id, FAULT)]
        waiting = pages.with_ids(db, page_ids)
    if waiting:
        with round_in_progress(home):
            for page in waiting:
                interleave([_analysing(home, page, advance)])
    settle_scrapers(home, advance=advance)


def outcomes_of(home: Home, arrivals: list[Arrival], advance: _Advance) -> list[Outcome]:
    return list(filter(None, interleave(_outcome_of(home, *arrival, advance) for arrival in arrivals)))


def _outcome_of(home: Home, page_id: int, capture_id: int, advance: _Advance) -> Staged[Outcome | None]:
    with home.store.read() as db:
        page = pages.with_id(db, page_id)
    if page is None:
        return None
    if fault := (yield from _analysing(home, page, advance)):
        return Outcome(page, capture_id, Verdict.OUTAGE, fault, [])
    with home.store.read() as db:
        now = pages.with_id(db, page_id)
        row, had_fault = series.row_of(db, capture_id), health.has_ongoing(db, page_id, FAULT)
        broken = [subject_of(*key) for key, state in wrappers.states_of(db, page_id).items() if state.problem]
    if now and now.state is State.REMOVED is not page.state:  # A scraper's sample that had expired.
        return None
    if had_fault:
        with home.store.write() as db:
            end_incident(db, home.settings.alerts, home.clock, FAULT, page=page)
    return Outcome(page, capture_id, Verdict(row["verdict"]), row["reason"], sorted(broken)) if row else None


def _analysing(home: Home, page: Page, advance: _Advance) -> Staged[str | None]:
    """The fault, if there was one. It becomes the page's incident, and the other pages go on."""
    try:
        yield from updating(home, page, advance)
    except Exception as error:
        # The last two are the machine's, such as a worker that cannot start.
        if stops_every_page(error) or isinstance(error, OSError) or type(error) is DomdriftError:
            raise
        fault = fault_text(error)
        with home.store.write() as db:
            if pages.lock(db, page.id):
                raise_incident(db, home.settings.alerts, home.clock, FAULT, Evidence(fault, _FAULT_SEVERITY), page=page)
        advance(1)
        return fault
    return None
