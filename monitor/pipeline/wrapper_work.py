"""Gives wrappers their turns and their searches for patches, on a few threads that no page, push or alert waits for."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from itertools import chain, zip_longest

from monitor.base.logs import fault_text
from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from monitor.pipeline.batches import stops_every_page
from monitor.pipeline.outcomes import Outcome
from monitor.pipeline.turn_reasons import Reason, SourceChangedError
from monitor.pipeline.wrapper_turns import lock_name, take_turn, wrapper_lock
from monitor.workers.process_pool import sharing_workers
from monitor.workers.thread_pool import permits_for_runs
from monitor.wrappers.file_faults import watch_project
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.offers import settle
from monitor.wrappers.registry import Wrapper, all_projects, all_wrappers
from monitor.wrappers.run_records import note_fault
from monitor.wrappers.spider_lists import follow_project
from monitor.wrappers.status import present_status
from snapshots.tables import scraper_pages, scrapers
from snapshots.tables.pages import Page

RUNS_AT_ONCE = 4

log = logging.getLogger(__name__)


def follow_projects(home: Home, sources: Sources) -> None:
    for project in all_projects(home):
        if source := sources.code_of(project):
            follow_project(home, project, source)


def watch_projects(home: Home) -> None:
    for project in all_projects(home):
        watch_project(home, project)


def run_one(
    home: Home, wrapper: Wrapper, sources: Sources, reason: Reason, *, wait: bool = True, tries: int = 2
) -> list[Outcome]:
    """Give it a turn. A fault of ours costs only this scraper.

    With no `wait`, it is left to any other process that has it, or that has run it since it was listed.
    """
    if sources.kind_of(wrapper, home.limits) is None:
        return []
    try:
        with wrapper_lock(home, wrapper, wait=wait) as held:
            with home.store.read() as db:
                row = scrapers.named(db, wrapper.name) if held else None
            if row is None or not (wait or row.ran_at == wrapper.row.ran_at):
                return []
            present = Wrapper(wrapper.project, row)
            with suppress(SourceChangedError), sharing_workers(permits_for_runs(home)):
                kind = sources.kind_of(present, home.limits)
                return take_turn(home, present, kind, reason) if kind else []
        sources.forget(wrapper.project)
        return run_one(home, wrapper, sources, reason, tries=tries - 1) if wait and tries > 1 else []
    except Exception as error:
        if stops_every_page(error):
            raise
        log.error("%s could not be run: %s", wrapper.name, fault_text(error), exc_info=not isinstance(error, OSError))
        note_fault(home, wrapper, f"domdrift could not run it: {fault_text(error)}")
        return []


def run_all(
    home: Home, chosen: Iterable[Wrapper], sources: Sources, reason: Reason
) -> Iterator[tuple[Wrapper, list[Outcome]]]:
    """Yield each scraper as its turn ends."""
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        turns = {pool.submit(run_one, home, wrapper, sources, reason): wrapper for wrapper in in_fair_order(chosen)}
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
            home, [wrapper for wrapper in all_wrappers(home) if wrapper.name in names], sources, Reason.CAPTURES
        ):
            pass


def search_for_patches(home: Home, sources: Sources) -> None:
    for wrapper in all_wrappers(home):
        if wrapper.row.unsettled:
            search_one(home, wrapper, sources)


def search_one(home: Home, wrapper: Wrapper, sources: Sources, *, anew: bool = False, wait: bool = True) -> None:
    if kind := sources.kind_of(wrapper, home.limits):
        with home.lock(lock_name("search", wrapper.project.row.code.source), wait=wait) as held:
            if held:
                settle(home, wrapper, kind, anew=anew)


def bring_up_to_date(home: Home, chosen: list[Wrapper], advance: Callable[[], None] = lambda: None) -> None:
    """Run those that their present source has not been tried with, and look into their breaks."""
    sources = Sources()
    follow_projects(home, sources)
    names = {wrapper.name for wrapper in chosen}
    chosen = [wrapper for wrapper in all_wrappers(home) if wrapper.name in names]  # Their files may have been edited.
    for wrapper in chosen:
        status = present_status(home, wrapper)
        for page in status.parts.values() if status else ():
            if isinstance(page, Page):
                analyse_page(home, page)
    for _ in run_all(home, chosen, sources, Reason.USER):
        advance()
    for wrapper in chosen:
        search_one(home, wrapper, sources, anew=True)


def in_fair_order(chosen: Iterable[Wrapper]) -> list[Wrapper]:
    """Take one of each project in turn, so that a large project does not keep a small one waiting."""
    by_project: dict[str, list[Wrapper]] = {}
    for wrapper in chosen:
        by_project.setdefault(wrapper.project.name, []).append(wrapper)
    return list(filter(None, chain.from_iterable(zip_longest(*by_project.values()))))
