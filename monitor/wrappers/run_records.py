"""Records runs, their captures, the wrapper's new states and its incidents, all in one transaction."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta

from analysis.base.secrets import hide, hide_texts
from analysis.items.recording import Recording
from analysis.items.scraper_state import ScraperState
from monitor.base.page_secrets import secrets_of
from monitor.home import Home
from monitor.scrapers.run_log import Result
from monitor.wrappers.checks import Check
from monitor.wrappers.incidents import follow_break, follow_outage, ongoing_incident
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.run_pages import RunPages
from snapshots.db.store import Connection
from snapshots.tables import captures, pages, scraper_runs, scraper_states, scrapers
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page
from snapshots.tables.scrapers import Takes

AFTER_A_FAULT = timedelta(minutes=5)


def record_checks(
    db: Connection, home: Home, wrapper: Wrapper, checks: Mapping[str, Check], *, has_more: bool = False
) -> list[Capture]:
    """Record the check of each of those parts, and return the captures that the runs have added.

    A break always opens its incident here. With `has_more`, one that is open already is left for the caller to bring
    up to date, as that reads the states of all the wrapper's pages. After a crash, the search for a patch does so.
    """
    if not checks or scrapers.takes_of(db, wrapper.name) is None:
        return []
    given = {part: pages.with_id(db, int(part)) for part in checks} if wrapper.row.takes is Takes.PAGE else {}
    # Pages are locked before their wrapper, and in the order of their ids.
    locked = {
        part: page
        for part, page in sorted(given.items(), key=lambda pair: int(pair[0]))
        if page and pages.lock(db, page.id)
    }
    checks = {
        part: _without_secrets(check, locked.get(part)) for part, check in checks.items() if part in locked or not given
    }
    stored = {part: _with_pages(db, home, wrapper, check) for part, check in checks.items() if check.result}
    if (row := scrapers.lock(db, wrapper.name)) is None:
        return []
    is_of_a_break = False
    for part, check in checks.items():
        # The user may have labelled its incident, or another machine may have run it, while this run went on.
        if scraper_states.of_part(db, wrapper.name, part) == check.before:
            state = _stored_state(db, home, wrapper, part, check, *stored[part]) if check.result else check.state
            scraper_states.save(db, wrapper.name, part, state)
            is_of_a_break |= check.is_of_a_break
    if is_of_a_break:
        row = replace(row, unsettled=row.unsettled + 1)
        if has_more and ongoing_incident(db, row):
            scrapers.save_scraper(db, row)
        else:
            follow_break(db, home, replace(wrapper, row=row))
    answers = () if wrapper.is_pushed else (answer for recording, _ in stored.values() for answer in recording.answers)
    return [capture for answer in answers if answer.capture_id and (capture := captures.with_id(db, answer.capture_id))]


def note_fault(home: Home, wrapper: Wrapper, fault: str) -> None:
    """Have a scraper that domdrift failed to run show as unwatched, and rest it for a while."""
    now = home.clock.now()
    with home.store.write() as db:
        if row := scrapers.lock(db, wrapper.name):
            for part, state in scraper_states.of_scraper(db, row.name).items():
                scraper_states.save(db, row.name, part, replace(state, fault=fault))
            scrapers.save_scraper(db, replace(row, ran_at=now, retry_at=now + AFTER_A_FAULT))


def _without_secrets(check: Check, page: Page | None) -> Check:
    """Return the check without the secrets of its page's request, which the page may repeat."""
    if page is None or check.result is None or not (secrets := secrets_of(page)):
        return check

    def hidden(result: Result) -> Result:
        return replace(result, output=replace(result.output, items=hide_texts(result.output.items, secrets)))

    state = check.state
    state = replace(
        state,
        summary=replace(state.summary, problem=hide_texts(state.summary.problem, secrets)),
        items=hide_texts(state.items, secrets),
        worked_items=hide_texts(state.worked_items, secrets),
        readings={
            path: replace(reading, values=tuple(hide(value, secrets) for value in reading.values))
            for path, reading in state.readings.items()
        },
        problems=[replace(problem, text=hide(problem.text, secrets)) for problem in state.problems],
    )
    history = tuple(replace(run, result=hidden(run.result)) for run in check.history)
    return replace(check, result=hidden(check.result), state=state, history=history)


def _stored_state(
    db: Connection,
    home: Home,
    wrapper: Wrapper,
    part: str,
    check: Check,
    recording: Recording,
    page_ids: dict[int, int],
) -> ScraperState:
    """Store the check's runs, follow any outage, and return its state with their ids."""
    state, before = check.state, check.before
    shown = recording.page or (recording.page_of(check.visit) if check.visit is not None else None)
    shown_id = shown.capture_id if shown else None
    page_id = int(part) if recording.page else page_ids.get(-1 if check.visit is None else check.visit)
    outage_page_id, capture_id = page_id if recording.page else page_ids.get(check.visit or 0), shown_id
    shows_nothing_new = state.is_broken and bool(before and before.is_broken) and (state.outage or shown is None)
    if state.fault or shows_nothing_new:
        page_id = (before and before.page_id) or page_id
        capture_id = before.capture_id if before else None
    state = _with_runs(db, wrapper, part, check, recording, replace(state, page_id=page_id, capture_id=capture_id))
    return follow_outage(db, home, wrapper, state, outage_page_id, shown_id)


def _with_pages(db: Connection, home: Home, wrapper: Wrapper, check: Check) -> tuple[Recording, dict[int, int]]:
    """Return the recording with its captures, and the id of each visit's page."""
    assert check.result
    recording = check.result.recording
    if not recording.visits:
        return recording, {}
    run_pages = RunPages(db, home, wrapper, recording, check.broken_visits)
    if wrapper.is_pushed:
        run_pages.link_pushed()
    else:
        recording = run_pages.store(down_visit=check.visit if check.state.outage else None, outage=check.state.outage)
        has_one_part = len(scraper_states.parts_of(db, wrapper.name)) <= 1 or wrapper.row.takes is Takes.NOTHING
        if check.is_good and has_one_part:
            run_pages.let_go_of_unused()
    return recording, run_pages.page_ids


def _with_runs(
    db: Connection, wrapper: Wrapper, part: str, check: Check, recording: Recording, state: ScraperState
) -> ScraperState:
    for run in check.history:
        run_id = scraper_runs.add(db, wrapper.name, part, run.result.recording, run.summary, run.result.output.items)
        state = replace(state, worked_run_id=run_id) if run.is_good else state
    if state.fault:
        return state
    assert check.result
    output = check.result.output
    run_id = scraper_runs.add(db, wrapper.name, part, recording, state.summary, output.items)
    state = replace(state, run_id=run_id)
    # A good run that reached no item is a poor one to hold a break against, while there is a better.
    if check.is_good and (output.items or state.worked_run_id is None):
        return replace(state, worked_run_id=run_id)
    is_shown = state.is_broken and not state.outage and state.summary.problem
    return replace(state, broken_run_id=run_id) if is_shown else state
