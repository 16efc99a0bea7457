"""Takes a user's word that what a scraper gives is right."""

from dataclasses import replace

from analysis.base.errors import InputError
from analysis.items.item_checks import Symptom
from analysis.items.run_checks import RunExpectation
from monitor.alerts.lifecycle import resolve
from monitor.home import Home
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.runner_pool import runner_for
from monitor.scrapers.source_folder import look_at
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_incidents import follow_break
from monitor.wrappers.scraper_status import ScraperStatus, present_status
from monitor.wrappers.stored_runs import stored_recording
from snapshots.db.store import Connection
from snapshots.tables import scraper_runs, scraper_states, scrapers
from snapshots.tables.incidents import Ending, Incident


def status_to_relearn(home: Home, found: RegisteredScraper) -> ScraperStatus:
    """Raises InputError unless what it gives now could be right."""
    status = present_status(home, found)
    if status is None or not status.broken:
        raise InputError(f"{found.name} is not broken, so there is nothing to accept.")
    for problem in (problem for state in status.broken.values() for problem in state.problems):
        if problem.symptom in (Symptom.FAILURE, Symptom.DROPPED):
            raise InputError(f"{found.name} fails, and that cannot be normal: {problem.text}")
    return status


def relearn(home: Home, status: ScraperStatus) -> None:
    """Forget what was learned of its broken parts, and learn anew from the runs that showed the break."""
    found, learned = status.found, {}
    for part, state in status.broken.items():
        learned[part] = RunExpectation()
        if (recording := stored_recording(home, state.broken_run_id)) and (recording.page or recording.answers):
            with runner_for(found.scraper, look_at(found.scraper)) as runner:
                learned[part] = learned[part].after(
                    runner.replay(found.scraper, Replay(recording), clock=home.clock).output
                )
    with home.store.write() as db:
        if (row := scrapers.lock(db, found.name)) is None:
            return
        for part, state in scraper_states.of_scraper(db, found.name).items():
            if part in learned and state.is_broken:
                summary, run_id = replace(state.summary, problem=None), state.broken_run_id
                scraper_runs.mark_good(db, run_id or 0)
                good = replace(
                    state,
                    summary=summary,
                    worked_run_id=run_id,
                    worked_digest=summary.source_digest,
                    worked_items=state.items,
                )
                scraper_states.save(db, found.name, part, replace(good.without_problems(), expectation=learned[part]))
        follow_break(db, home, replace(found, row=row))


def excuse_scraper(db: Connection, home: Home, incident: Incident, note: str) -> int | None:
    """Close its incident as a false alarm, and return its capture. That excuses the same items, and teaches nothing."""
    resolve(db, home.clock, replace(incident, ongoing=False), Ending.FALSE_ALARM, note)
    if row := scrapers.lock(db, incident.subject):
        for part, state in scraper_states.of_scraper(db, row.name).items():
            if state.is_broken:
                excused = replace(state.without_problems(), excused=state.summary.outcome_key)
                scraper_states.save(db, row.name, part, excused)
        scrapers.save_scraper(db, replace(row, offer=None, unsettled=0))
    return incident.capture_id
