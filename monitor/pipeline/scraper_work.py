"""Gives scrapers their turns and their searches for patches, on a few threads that no page, push or alert waits for."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from itertools import chain, zip_longest

from monitor.base.logs import fault_text
from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from monitor.pipeline.capture import stops_every_page
from monitor.pipeline.outcomes import Outcome
from monitor.pipeline.scraper_turns import Reason, SourceChangedError, lock_name, scraper_lock, take_turn
from monitor.wrappers.project_faults import watch_project
from monitor.wrappers.project_listing import Sources, follow_project
from monitor.wrappers.projects import RegisteredScraper, all_projects, all_scrapers
from monitor.wrappers.run_records import note_fault
from monitor.wrappers.scraper_offers import settle
from monitor.wrappers.scraper_status import present_status
from snapshots.tables import scraper_pages
from snapshots.tables.pages import Page

RUNS_AT_ONCE = 4

log = logging.getLogger(__name__)


def follow_projects(home: Home, sources: Sources) -> None:
    for project in all_projects(home):
        if source := sources.of(project):
            follow_project(home, project, source)


def watch_projects(home: Home) -> None:
    for project in all_projects(home):
        watch_project(home, project)


def run_one(
    home: Home, found: RegisteredScraper, sources: Sources, reason: Reason, *, wait: bool = True, tries: int = 2
) -> list[Outcome]:
    """Give it a turn. A fault of ours costs only this scraper.

    With no `wait`, it is left to any other process that has it, or that has run it since it was listed.
    """
    if not found.may_run or (source := sources.of(found.project)) is None:
        return []
    try:
        with scraper_lock(home, found, wait=wait) as held:
            status = present_status(home, found) if held else None
            if status is None or not (wait or status.found.row.ran_at == found.row.ran_at):
                return []
            with suppress(SourceChangedError):
                return take_turn(home, status, source, reason)
        sources.forget(found.project)
        return run_one(home, found, sources, reason, tries=tries - 1) if wait and tries > 1 else []
    except Exception as error:
        if stops_every_page(error):
            raise
        log.error("%s could not be run: %s", found.name, fault_text(error), exc_info=not isinstance(error, OSError))
        note_fault(home, found, f"domdrift could not run it: {fault_text(error)}")
        return []


def run_all(
    home: Home, chosen: Iterable[RegisteredScraper], sources: Sources, reason: Reason
) -> Iterator[tuple[RegisteredScraper, list[Outcome]]]:
    """Yield each scraper as its turn ends."""
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        turns = {pool.submit(run_one, home, found, sources, reason): found for found in in_fair_order(chosen)}
        try:
            for turn in as_completed(turns):
                yield turns[turn], turn.result()
        except KeyboardInterrupt:
            home.clock.stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def read_backlog(home: Home, sources: Sources) -> None:
    """Run the scrapers that captures wait for."""
    with home.store.read() as db:
        names = scraper_pages.with_backlog(db)
    if names:
        follow_projects(home, sources)
        for _ in run_all(
            home, [found for found in all_scrapers(home) if found.name in names], sources, Reason.CAPTURES
        ):
            pass


def search_for_patches(home: Home, sources: Sources) -> None:
    for found in all_scrapers(home):
        if found.row.unsettled:
            search_one(home, found, sources)


def search_one(
    home: Home, found: RegisteredScraper, sources: Sources, *, anew: bool = False, wait: bool = True
) -> None:
    if found.may_run and (source := sources.of(found.project)):
        with home.lock(lock_name("search", found.project.row.code.source), wait=wait) as held:
            if held:
                settle(home, found, source, anew=anew)


def bring_up_to_date(home: Home, chosen: list[RegisteredScraper], advance: Callable[[], None] = lambda: None) -> None:
    """Run those that their present source has not been tried with, and look into their breaks."""
    sources = Sources()
    follow_projects(home, sources)
    for found in chosen:
        status = present_status(home, found)
        for page in status.parts.values() if status else ():
            if isinstance(page, Page):
                analyse_page(home, page)
    for _ in run_all(home, chosen, sources, Reason.USER):
        advance()
    for found in chosen:
        search_one(home, found, sources, anew=True)


def in_fair_order(chosen: Iterable[RegisteredScraper]) -> list[RegisteredScraper]:
    """Take one of each project in turn, so that a large project does not keep a small one waiting."""
    by_project: dict[str, list[RegisteredScraper]] = {}
    for found in chosen:
        by_project.setdefault(found.project.name, []).append(found)
    return list(filter(None, chain.from_iterable(zip_longest(*by_project.values()))))
