"""Registers code with its pages, and fetches those, so that the user sees at once what it reads."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pages.watchlist import add_page, draft_page
from monitor.pipeline.rounds import run_round
from monitor.pipeline.scraper_rechecks import recheck_scraper
from monitor.scrapers.sandbox.sandbox import sandbox_gaps
from monitor.wrappers.project_registration import register_project
from monitor.wrappers.projects import Project, scrapers_of
from monitor.wrappers.start_pages import MOST_START_PAGES, follow_project
from snapshots.tables import captures, pages, scraper_pages


def add_project(
    home: Home, file: Path, settings: Mapping[str, Any], tell: Callable[[str], None], advance: Callable[[], None]
) -> Project:
    project = register_project(home, file, settings)
    python = f", with {project.row.code.python}" if project.row.code.python else ""
    tell(f"Registered {project.name}. It runs in {project.row.code.source}{python}.")
    for gap in sandbox_gaps():
        tell(gap)
    for name, number in follow_project(home, project).items():
        tell(f"{name} has {number:,} start requests. The first {MOST_START_PAGES} are watched.")
    wanted = _add_named_urls(home, project)
    for found in scrapers_of(home.store, project):
        recheck_scraper(home, found)  # Pages that were watched already lead to their samples.
        with home.store.read() as db:
            wanted += [link.page_id for link in scraper_pages.of_scraper(db, found.name)]
    with home.store.read() as db:
        active = pages.active_urls(db)
        urls = {
            page_id: active[page_id] for page_id in wanted if page_id in active and not captures.latest(db, page_id)
        }
    for _ in run_round(home, Fetcher(home.settings.fetch, home.clock), urls) if urls else ():
        advance()
    return project


def _add_named_urls(home: Home, project: Project) -> list[int]:
    """A pattern with no * in it names one page, which need not be watched yet."""
    drafts = [draft_page(url) for url in project.settings.urls if "*" not in url and "://" in url]
    with home.store.read() as db:
        new = [draft for draft in drafts if not pages.at_url(db, draft.url)]
    return [add_page(home.store, home.clock, draft)[0].id for draft in new]
