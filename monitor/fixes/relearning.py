"""Takes a user's word that what a scraper gives is right."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from analysis.base.errors import InputError
from analysis.items.item_checks import Symptom
from analysis.items.run_checks import RunExpectation
from analysis.items.scraper_state import ScraperState
from monitor.alerts.lifecycle import resolve
from monitor.home import Home
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_incidents import follow_break
from monitor.wrappers.scraper_status import ScraperStatus, present_status
from reports.messages.scraper_text import problem_text
from snapshots.db.store import Connection
from snapshots.tables import scraper_runs, scraper_states, scrapers
from snapshots.tables.incidents import Ending, Incident


def status_to_relearn(home: Home, found: RegisteredScraper) -> ScraperStatus:
    """Raises InputError unless what it gives now could be right."""
    status = present_status(home, found)
    if status is None or not status.broken:
        raise InputError(f"{found.name} is not broken, so there is nothing to accept.")
    _refuse_what_cannot_be_right(found.name, status.broken.values())
    return status


def relearn(home: Home, status: ScraperStatus) -> None:
    """Take the runs that showed the break for good ones, and end the incident."""
    with home.store.write() as db:
        if row := scrapers.lock(db, status.found.name):
            _take_as_right(db, row.name, status.broken.keys())
            follow_break(db, home, replace(status.found, row=row))


def excuse_scraper(db: Connection, home: Home, incident: Incident, note: str) -> int | None:
    """Close its incident as a false alarm, learn from the runs that raised it, and return its capture."""
    row = scrapers.lock(db, incident.subject)
    if row:
        _take_as_right(db, row.name, scraper_states.of_scraper(db, row.name).keys())
        scrapers.save_scraper(db, replace(row, offer=None, unsettled=0))
    resolve(db, home.clock, replace(incident, ongoing=False), Ending.FALSE_ALARM, note)
    return incident.capture_id


def _take_as_right(db: Connection, name: str, parts: Collection[str]) -> None:
    states = scraper_states.of_scraper(db, name)
    broken = {part: state for part, state in states.items() if part in parts and state.is_broken}
    _refuse_what_cannot_be_right(name, broken.values())
    for part, state in broken.items():
        scraper_runs.mark_good(db, state.broken_run_id or 0)
        good = replace(
            state.without_problems(),
            summary=replace(state.summary, problem=None),
            expectation=state.lesson or RunExpectation(),
            excused=state.summary.outcome_key,
            worked_run_id=state.broken_run_id,
            worked_digest=state.summary.source_digest,
            worked_items=state.items,
        )
        scraper_states.save(db, name, part, good)


def _refuse_what_cannot_be_right(name: str, states: Iterable[ScraperState]) -> None:
    for problem in (problem for state in states for problem in state.problems):
        if problem.symptom is Symptom.RULE:
            raise InputError(f"{name} breaks a rule of yours: {problem_text(problem)}. Change `expect` in its file.")
        if not problem.symptom.can_be_normal:
            raise InputError(f"{name} fails, and that cannot be normal: {problem.text}")
