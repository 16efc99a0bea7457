"""Registers a wrapper's file and runs it, so that the user sees at once what it reads."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from monitor.fetch.fetcher import fetcher_of
from monitor.home import Home
from monitor.pages.watchlist import add_page, draft_page
from monitor.pipeline.rounds import run_round
from monitor.pipeline.turn_reasons import Reason
from monitor.pipeline.wrapper_work import bring_up_to_date, run_all, search_one
from monitor.wrappers.kinds.listings import listing_of
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.readers import named_urls
from monitor.wrappers.registration import register_project
from monitor.wrappers.registry import Project, wrappers_of
from monitor.wrappers.spider_lists import follow_project
from snapshots.tables import captures, pages

# The first runs of a large project take hours, which is the daemon's work.
_LONGEST_SECONDS = 120
_ALL_RUN_UP_TO = 250
_RUN_OF_MORE = 20

# Given the number of scrapers, it yields a function to call after each one.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]


def add_project(
    home: Home, file: Path, settings: Mapping[str, Any], tell: Callable[[str], None], progress: Progress
) -> Project:
    project = register_project(home, file, settings)
    for line in listing_of(project).registration_lines(project):
        tell(line)
    sources = Sources()
    if source := sources.code_of(project):
        follow_project(home, project, source)
    scrapers = wrappers_of(home.store, project)
    if not any(wrapper.has_schedule for wrapper in scrapers) and not project.settings.scrapy:
        _fetch_named_pages(home, project)
        bring_up_to_date(home, scrapers)
        return project
    chosen = scrapers if len(scrapers) <= _ALL_RUN_UP_TO else scrapers[:_RUN_OF_MORE]
    reason, deadline = Reason.USER if project.settings.pushed else Reason.SCHEDULE, time.monotonic() + _LONGEST_SECONDS
    with progress(len(chosen)) as advance:
        for _ in run_all(home, chosen, sources, reason):
            advance()
            if time.monotonic() > deadline:
                break
    for wrapper in wrappers_of(home.store, project):
        if wrapper.row.unsettled and time.monotonic() < deadline + _LONGEST_SECONDS:
            search_one(home, wrapper, sources)
    return project


def _fetch_named_pages(home: Home, project: Project) -> None:
    urls = {}
    for draft in map(draft_page, named_urls(project.settings.urls)):
        with home.store.read() as db:
            known = pages.at_url(db, draft.url)
        for page in known or [add_page(home.store, home.clock, draft)[0]]:
            with home.store.read() as db:
                if page.options.is_fetched and not captures.latest(db, page.id):
                    urls[page.id] = page.url
    for _ in run_round(home, fetcher_of(home), urls) if urls else ():
        pass
