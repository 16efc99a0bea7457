"""What the report says of wrappers: which read a page, which are fragile, and the change in which one broke."""

from collections import defaultdict
from collections.abc import Collection

from monitor.home import Home
from monitor.pages.lookup import listed_pages
from monitor.wrappers.kinds.listings import selectors_in
from monitor.wrappers.registry import all_projects, all_wrappers
from snapshots.db.store import Connection
from snapshots.tables import captures, incidents, scraper_pages, scraper_runs, scraper_states
from snapshots.tables.incidents import UNRESOLVED, WRAPPER
from snapshots.tables.pages import Page


def wrappers_by_page(home: Home, chosen: Collection[Page]) -> dict[int, list[str]]:
    """Return the names of the wrappers that read each of those pages."""
    # A project that is no Scrapy project has one wrapper, which has its name.
    projects = [project for project in all_projects(home) if not project.settings.scrapy] if chosen else []
    names = {}
    with home.store.read() as db:
        for page in chosen:
            own = {link.scraper for link in scraper_pages.of_page(db, page.id) if link.is_used}
            own.update(
                project.name for project in projects if project.settings.attaches_to(page.name, page.url, page.tags)
            )
            names[page.id] = sorted(own)
    return names


def fragile_selectors(home: Home, tag: str | None) -> dict[str, list[str]]:
    """Return the selectors that work now but may not last, by the wrapper's name, those with most first."""
    working = [wrapper for wrapper in all_wrappers(home) if not wrapper.row.offer]
    if tag is not None:
        tagged = {name for names in wrappers_by_page(home, listed_pages(home.store, tag)).values() for name in names}
        working = [wrapper for wrapper in working if wrapper.name in tagged]
    at_risk: dict[str, list[str]] = defaultdict(list)
    for used in selectors_in(home, working):
        if used.is_brittle:
            at_risk[used.wrapper].append(f"{used.field}: {used.selector}")
    return dict(sorted(at_risk.items(), key=lambda pair: -len(pair[1])))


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
