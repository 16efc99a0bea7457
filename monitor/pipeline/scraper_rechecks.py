"""Runs scrapers again on captures that are stored already, because the source has changed or a user asks."""

from collections.abc import Callable, Collection
from dataclasses import replace

from monitor.home import Home
from monitor.pages.lookup import capture_with_id
from monitor.pipeline.analyser import analyse_page
from monitor.scrapers.source_folder import look_at
from monitor.wrappers.project_faults import tell_changed_faults
from monitor.wrappers.projects import RegisteredScraper, all_projects, scrapers_of, scrapers_on
from monitor.wrappers.scraper_checks import ScraperCheck, check_scraper, missing_part, record_check
from monitor.wrappers.scraper_incidents import ongoing_incident, settle
from monitor.wrappers.scraper_status import ScraperStatus, status_of
from snapshots.tables import pages, scraper_pages, scraper_states, series
from snapshots.tables.pages import Page
from snapshots.tables.scraper_pages import Origin


def recheck_scraper(home: Home, found: RegisteredScraper) -> None:
    """On the latest good capture of each of its pages. An imported one raises no incident."""
    if found.may_run and (status := status_of(home.store, found, or_paused=True)):
        for page in status.pages.values():
            analyse_page(home, page)
            # A scraper that was mended for the new layout need not read a capture of the old one.
            recheck_page(home, found, page, may_break=page.id not in status.outdated)
        if not missing_part(found.scraper):
            settle(home, found, anew=True)


def recheck_page(home: Home, found: RegisteredScraper, page: Page, *, may_break: bool = True) -> ScraperCheck | None:
    """None if the page has no good capture. The caller settles the scraper."""
    with home.store.read() as db:
        latest, before = series.good_ids(db, page.id, 1), scraper_states.of_page(db, page.id).get(found.name)
    if (capture := capture_with_id(home.store, next(iter(latest), None))) is None:
        return None
    check = check_scraper(home, found, page, capture, before)
    if not may_break and before and check.state and check.state.problems and before.checked_id == capture.id:
        summary = replace(before.summary, source_digest=check.state.summary.source_digest)
        check = replace(check, state=replace(before, summary=summary), runs=[], leads=None)
    with home.store.write() as db:
        # A daemon may have checked a newer capture meanwhile.
        if pages.lock(db, page.id) and scraper_states.of_page(db, page.id).get(found.name) == before:
            record_check(db, home, page, check)
    return check


def rerun_functions(home: Home, page_ids: Collection[int], awaited: set[int]) -> None:
    """Those that could not be run for want of one of these pages, which have been fetched since."""
    with home.store.read() as db:
        links = [link for link in scraper_pages.with_parents(db) if link.origin is Origin.REQUESTED]
        waiting = {(link.scraper, link.parent_id or 0) for link in links if link.page_id in page_ids}
        waiting -= {(link.scraper, link.parent_id or 0) for link in links if {link.page_id, link.parent_id} & awaited}
    for name, parent_id in sorted(waiting):
        with home.store.read() as db:
            page, state = pages.with_id(db, parent_id), scraper_states.of_page(db, parent_id).get(name)
            is_behind = series.good_ids(db, parent_id, 1) != [state.checked_id if state else None]
        for found in scrapers_on(home, page) if page and is_behind else ():
            if page and found.name == name:
                recheck_page(home, found, page)


def watch_projects(home: Home, advance: Callable[[int], None] = lambda _: None) -> None:
    """Tells of files that cannot be used, and sees whether a scraper that was broken has been mended."""
    for project in all_projects(home):
        tell_changed_faults(home, project)
        for found in scrapers_of(home.store, project):
            with home.store.read() as db:
                is_troubled = found.row.faults or found.row.offer or ongoing_incident(db, found.row)
            is_runnable = is_troubled and found.may_run and not missing_part(found.scraper)
            if is_runnable and (status := status_of(home.store, found)):
                for page in (behind := _behind(home, status)):
                    recheck_page(home, found, page)
                    advance(0)
                if behind or not status.broken:
                    settle(home, found)


def _behind(home: Home, status: ScraperStatus) -> list[Page]:
    """Broken pages that the present source has not been tried on, and captures that another machine could not try.

    A page that works waits for its next capture: the source may have been changed for a layout that we have not seen.
    """
    digest, faults, behind = look_at(status.found.scraper).digest, status.found.row.faults, []
    with home.store.read() as db:
        for page in status.pages.values() if home.machine not in faults else ():
            state = status.states.get(page.id)
            is_untried = state and state.is_broken and state.summary.source_digest != digest
            if is_untried or (faults and series.good_ids(db, page.id, 1) != [state.checked_id if state else None]):
                behind.append(page)
    return behind
