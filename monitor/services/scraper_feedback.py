"""What a user does about a broken scraper, short of a patch: takes its failing case, or says that it is right."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.base.errors import InputError
from analysis.items.item_checks import ItemExpectation, Symptom
from monitor.alerts.lifecycle import resolve
from monitor.home import Home
from monitor.pipeline.scraper_rechecks import recheck_scraper
from monitor.scrapers.failing_case import write_case
from monitor.scrapers.findings import findings_of
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_offers import diagnosis_of
from monitor.wrappers.scraper_status import ScraperStatus, status_of
from snapshots.db.store import Connection
from snapshots.tables import pages, scraper_states, scrapers
from snapshots.tables.incidents import Ending, Incident


def write_failing_case(home: Home, found: RegisteredScraper, folder: Path) -> None:
    recheck_scraper(home, found)
    status = status_of(home.store, found, or_paused=True)
    if status is None or not status.broken:
        raise InputError(f"{found.name} is not broken, so it has no failing case.")
    if (diagnosis := diagnosis_of(home, status)) is None:
        raise InputError(f"The capture on which {found.name} broke cannot be read. Run `domdrift check` for a new one.")
    findings = findings_of(diagnosis, found.scraper, status.broken[status.worst].blame)
    write_case(folder, found.scraper, diagnosis, findings)


def failing_case_zip(home: Home, found: RegisteredScraper) -> bytes:
    with TemporaryDirectory(prefix="domdrift-") as scratch:
        write_failing_case(home, found, Path(scratch, "failing-case"))
        return Path(shutil.make_archive(f"{scratch}/case", "zip", scratch, "failing-case")).read_bytes()


def pages_to_relearn(home: Home, found: RegisteredScraper) -> ScraperStatus:
    """Its broken pages are the ones."""
    status = status_of(home.store, found)
    if status is None or not status.broken:
        raise InputError(f"{found.name} is not broken, so there is nothing to accept.")
    for page_id, state in status.broken.items():
        if state.problems[0].symptom is Symptom.FAILURE:
            page = status.pages[page_id].name
            raise InputError(f"{found.name} fails on {page}, and that cannot be normal: {state.problems[0].text}")
    return status


def relearn(home: Home, status: ScraperStatus) -> None:
    """What was learned on its broken pages is forgotten, and learned anew from their latest captures on."""
    name = status.found.name
    with home.store.write() as db:
        for page_id in sorted(status.broken):
            pages.lock(db, page_id)
        if (row := scrapers.lock(db, name)) is None:
            return
        callbacks = {state.callback for state in status.broken.values()}
        for page_id, state in status.stored.items():
            if page_id in status.broken:
                blank = replace(state.without_problems().to_be_run_again(), expectation=ItemExpectation(), worked=())
                scraper_states.save(db, name, page_id, blank)
            elif page_id not in status.pages and state.callback in callbacks:
                scraper_states.remove(db, name, page_id)  # Or newly sampled pages would be held against it.
        scrapers.save_scraper(db, replace(row, unsettled=row.unsettled + 1))
    recheck_scraper(home, status.found)


def excuse_scraper(db: Connection, home: Home, incident: Incident, note: str) -> int | None:
    """Close its incident as a false alarm. That excuses the same items, and teaches nothing. Gives the capture."""
    resolve(db, home.clock, replace(incident, ongoing=False), Ending.FALSE_ALARM, note)
    if row := scrapers.lock(db, incident.subject):
        for page_id, state in scraper_states.of_scraper(db, row.name).items():
            if state.is_broken:
                excused = replace(state.without_problems(), excused=state.summary.outcome_key)
                scraper_states.save(db, row.name, page_id, excused)
        scrapers.save_scraper(db, replace(row, offer=None, unsettled=row.unsettled + 1))
    return incident.capture_id
