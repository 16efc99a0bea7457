"""Which wrappers read a page, and the change of the page in which one of them broke."""

from collections.abc import Collection

from monitor.home import Home
from monitor.wrappers.projects import all_projects
from monitor.wrappers.registry import all_wrappers
from snapshots.db.store import Connection
from snapshots.tables import captures, incidents, scraper_pages, scraper_runs, scraper_states, wrappers
from snapshots.tables.incidents import UNRESOLVED, WRAPPER
from snapshots.tables.pages import Page


def wrappers_by_page(home: Home, chosen: Collection[Page]) -> dict[int, list[str]]:
    """Return the names of the scrapers and files of selectors that read each of those pages."""
    if not chosen:
        return {}
    files = [registered.wrapper for registered in all_wrappers(home)]
    # A project of any other kind has one scraper, which has its name.
    projects = [project for project in all_projects(home) if not project.settings.scrapy]
    names = {}
    with home.store.read() as db:
        for page in chosen:
            place = page.name, page.url, page.tags
            own = {link.scraper for link in scraper_pages.of_page(db, page.id) if link.is_used}
            own.update(project.name for project in projects if project.settings.attaches_to(*place))
            own.update(wrapper.name for wrapper in files if wrapper.attaches_to(*place))
            names[page.id] = sorted(own)
    return names


def breaking_change(home: Home, page: Page) -> tuple[int | None, int | None]:
    """Return the ids of the page's captures before and after its latest break. Either is None if it is not known."""
    with home.store.read() as db:
        breaks = [
            incident
            for incident in incidents.listed(db, page_id=page.id)
            if incident.kind == WRAPPER and incident.page_id == page.id
        ]
        breaks.sort(key=lambda incident: incident.state in UNRESOLVED)
        # A wrapper has one incident, which names only one of its broken pages.
        if not breaks or breaks[-1].state not in UNRESOLVED:
            for field in wrappers.states_of(db, page.id).values():
                if field.problem:
                    return field.worked_id, field.checked_id
            states = list(scraper_states.of_page(db, page.id).values())
            for link in scraper_pages.of_page(db, page.id):
                if link.is_broken:
                    states += scraper_states.of_scraper(db, link.scraper).values()
            for state in states:
                if broken := _capture_in(db, state.broken_run_id, page):
                    return _capture_in(db, state.worked_run_id, page), broken
    return (breaks[-1].baseline_id, breaks[-1].capture_id) if breaks else (None, None)


def _capture_in(db: Connection, run_id: int | None, page: Page) -> int | None:
    for capture_id in scraper_runs.capture_ids(db, run_id):
        capture = captures.with_id(db, capture_id)
        if capture and capture.page_id == page.id:
            return capture_id
    return None
