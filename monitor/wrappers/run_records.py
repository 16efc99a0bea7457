"""Records a run, its captures, the scraper's new state and its incidents, all in one transaction."""

from dataclasses import replace
from datetime import timedelta

from analysis.items.recording import Recording
from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.run_pages import RunPages
from monitor.wrappers.scraper_checks import ScraperCheck
from monitor.wrappers.scraper_incidents import follow_break, follow_outage
from snapshots.db.store import Connection
from snapshots.tables import captures, pages, scraper_runs, scraper_states, scrapers
from snapshots.tables.captures import Capture
from snapshots.tables.scrapers import Takes

AFTER_A_FAULT = timedelta(minutes=5)


def record_check(db: Connection, home: Home, found: RegisteredScraper, part: str, check: ScraperCheck) -> list[Capture]:
    """Return the captures that the run has added."""
    recording, state = check.result.recording, check.state
    given = captures.with_id(db, recording.page.capture_id or 0) if recording.page else None
    if not scrapers.named(db, found.name) or (recording.page and not (given and pages.lock(db, given.page_id))):
        return []
    recording, page_ids = _with_pages(db, home, found, check)
    if (row := scrapers.lock(db, found.name)) is None:
        return []
    # The user may have labelled its incident, or another machine may have run it, while this run went on.
    before = scraper_states.of_scraper(db, found.name).get(part)
    if before == check.before:
        shown = recording.page or (recording.page_of(check.visit) if check.visit is not None else None)
        page_id = given.page_id if given else page_ids.get(-1 if check.visit is None else check.visit)
        if state.fault or (state.is_broken and (state.outage or check.visit is None) and before and before.is_broken):
            page_id = page_id if before is None else before.page_id or page_id
            capture_id = before.capture_id if before else None
        else:
            capture_id = shown.capture_id if shown else None
        state = _with_runs(db, found, part, check, recording, replace(state, page_id=page_id, capture_id=capture_id))
        outage_page = given.page_id if given else page_ids.get(check.visit or 0)
        state = follow_outage(db, home, found, state, outage_page, shown.capture_id if shown else None)
        scraper_states.save(db, found.name, part, state)
        if state.is_broken or (before and before.is_broken):
            follow_break(db, home, replace(found, row=replace(row, unsettled=row.unsettled + 1)))
    ids = () if found.is_pushed else (answer.capture_id for answer in recording.answers)
    return [capture for capture_id in ids if capture_id and (capture := captures.with_id(db, capture_id))]


def note_fault(home: Home, found: RegisteredScraper, fault: str) -> None:
    """Have a scraper that domdrift failed to run show as unwatched, and rest it for a while."""
    now = home.clock.now()
    with home.store.write() as db:
        if row := scrapers.lock(db, found.name):
            for part, state in scraper_states.of_scraper(db, row.name).items():
                scraper_states.save(db, row.name, part, replace(state, fault=fault))
            scrapers.save_scraper(db, replace(row, ran_at=now, retry_at=now + AFTER_A_FAULT))


def _with_pages(
    db: Connection, home: Home, found: RegisteredScraper, check: ScraperCheck
) -> tuple[Recording, dict[int, int]]:
    """Return the recording with its captures, and the id of each visit's page."""
    recording = check.result.recording
    if not recording.visits:
        return recording, {}
    run_pages = RunPages(db, home, found, recording, check.broken_visits)
    if found.is_pushed:
        run_pages.link_pushed()
    else:
        recording = run_pages.store(down_visit=check.visit if check.state.outage else None, outage=check.state.outage)
        has_one_part = len(scraper_states.of_scraper(db, found.name)) <= 1 or found.row.takes is Takes.NOTHING
        if check.is_good and has_one_part:
            run_pages.let_go_of_unused()
    return recording, run_pages.page_ids


def _with_runs(
    db: Connection, found: RegisteredScraper, part: str, check: ScraperCheck, recording: Recording, state: ScraperState
) -> ScraperState:
    for run in check.history:
        run_id = scraper_runs.add(db, found.name, part, run.result.recording, run.summary, run.result.output.items)
        state = replace(state, worked_run_id=run_id) if run.is_good else state
    if state.fault:
        return state
    output = check.result.output
    run_id = scraper_runs.add(db, found.name, part, recording, state.summary, output.items)
    state = replace(state, run_id=run_id)
    # A good run that reached no item is a poor one to hold a break against, while there is a better.
    if check.is_good and (output.items or state.worked_run_id is None):
        return replace(state, worked_run_id=run_id)
    is_shown = state.is_broken and not state.outage and state.summary.problem
    return replace(state, broken_run_id=run_id) if is_shown else state
