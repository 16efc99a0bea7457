"""Keeps a project's spiders and their start pages in step with its source."""

from dataclasses import replace

from analysis.items.output import ScraperRequest
from monitor.home import Home
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner_pool import project_runner
from monitor.scrapers.runner_process import Runner
from monitor.scrapers.scraper import ScraperKind
from monitor.scrapers.source_folder import look_at
from monitor.wrappers.project_faults import set_fault
from monitor.wrappers.project_registration import set_spiders
from monitor.wrappers.projects import Project, all_projects, scrapers_of
from monitor.wrappers.scraper_checks import missing_part
from monitor.wrappers.scraper_links import link_page, page_for, storable, unlink_page
from snapshots.db.store import Connection
from snapshots.tables import scraper_pages, scrapers
from snapshots.tables.scraper_pages import Origin, PageLink

MOST_START_PAGES = 25


def follow_projects(home: Home) -> None:
    """Once a day too, as a start URL can hold the date."""
    for project in all_projects(home):
        is_ours = project.row.machine in ("", home.machine) and not project.row.halted
        if is_ours and not missing_part(project.scraper("")) and project.row.listed_digest != _version(home, project):
            follow_project(home, project, fresh=True)  # Start URLs are often worked out at import, from the date.


def follow_project(home: Home, project: Project, *, fresh: bool = False) -> dict[str, int]:
    """Gives the number of start requests of each scraper that has more than are watched."""
    scraper, version = project.scraper(project.row.code.target), _version(home, project)
    if scraper.kind is ScraperKind.COMMAND:
        return {}
    found: dict[str, list[ScraperRequest] | str] = {}  # By target: its start requests, or why there are none.
    with project_runner(scraper, fresh=fresh) as runner:
        try:
            targets = [scraper.target] if scraper.target else project.settings.spiders or runner.spiders("", home.clock)
        except ScraperError as error:
            targets, found = [], {one.row.target: error.text for one in scrapers_of(home.store, project)}
        found |= {target: _start_requests(home, runner, target) for target in targets}
    with home.store.write() as db:
        was_usable = {row.target for row in scrapers.of_project(db, project.name) if not row.unusable}
        names = {scraper.target: project.name}
        if scraper.kind is ScraperKind.SCRAPY:
            # A spider that stops working is an incident. One that never did is only listed.
            reasons = {
                target: one for target, one in found.items() if isinstance(one, str) and target not in was_usable
            }
            names = set_spiders(db, home, project.name, dict.fromkeys(found) | reasons)
        for target, starts in found.items():
            if not isinstance(starts, str):
                _link_starts(db, home, project, names[target], starts)
            if target in was_usable:
                set_fault(db, home, project, names[target], starts if isinstance(starts, str) else None)
        scrapers.save_listed_digest(db, project.name, version)
    return {
        names[target]: len(one) for target, one in found.items() if isinstance(one, list) and one[MOST_START_PAGES:]
    }


def _version(home: Home, project: Project) -> str:
    settings = project.settings
    return f"{look_at(project.scraper('')).digest} {home.clock.now():%F} {settings.spiders} {settings.env}"


def _start_requests(home: Home, runner: Runner, target: str) -> list[ScraperRequest] | str:
    try:
        requests = runner.describe(target, home.clock).start_requests
    except ScraperError as error:
        return error.text
    usable = {one.sent: one for one in filter(None, (storable(request, runner.scraper) for request in requests))}
    if not usable and runner.scraper.kind is ScraperKind.SCRAPY:
        return "none of its start requests is for a web page" if requests else "it has no start requests"
    return list(usable.values())


def _link_starts(db: Connection, home: Home, project: Project, name: str, starts: list[ScraperRequest]) -> None:
    """Those that are watched already keep their places."""
    links = {link.request.sent: link for link in scraper_pages.of_scraper(db, name) if link.origin is Origin.START}
    wanted = {one.sent: one for one in sorted(starts, key=lambda one: one.sent not in links)[:MOST_START_PAGES]}
    for sent in links.keys() - wanted.keys():
        unlink_page(db, home, links[sent])
    for request in wanted.values():
        page = page_for(db, request)
        known = (
            next((link for link in scraper_pages.of_page(db, page.id) if link.scraper == name), None) if page else None
        )
        if known:
            scraper_pages.save(db, replace(known, origin=Origin.START, request=request, parent_id=None))
        else:
            options = {"owner": project.settings.owner, "pushed": project.settings.pushed}
            link_page(db, home, PageLink(0, name, Origin.START, request), **options)
