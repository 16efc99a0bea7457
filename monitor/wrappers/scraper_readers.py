"""Which scrapers are given which pages."""

from analysis.base.errors import InputError
from monitor.base.urls import server_of, split_url
from monitor.home import Home
from monitor.wrappers.projects import RegisteredScraper, all_projects
from snapshots.db.store import Connection
from snapshots.tables import pages, scraper_pages, scrapers
from snapshots.tables.pages import Page, State
from snapshots.tables.scrapers import Takes

WHOLE_RUN = ""  # The one part of the work of a scraper that is given nothing.
_GIVEN_A_PAGE = (Takes.PAGE, Takes.UNKNOWN)


def readers_of(home: Home, page: Page) -> list[str]:
    """Return the names of the scrapers that are to be run when that page has a new capture."""
    names = []
    projects = all_projects(home)
    with home.store.read() as db:
        for project in projects:
            settings = project.settings
            if not settings.scrapy and settings.attaches_to(page.name, page.url, page.tags):
                names += [row.name for row in scrapers.of_project(db, project.name) if row.takes in _GIVEN_A_PAGE]
        pushed = {project.name for project in projects if project.settings.scrapy and project.settings.pushed}
        if pushed and page.options.pushed:
            names += _pushed_spiders(db, page, pushed)
    return names


def parts_of(db: Connection, found: RegisteredScraper) -> dict[str, Page | str | None]:
    """Return what the scraper is given in each part of its work: a page, a URL or nothing. Paused pages count."""
    settings, takes = found.project.settings, found.row.takes
    if takes is Takes.NOTHING:
        return {WHOLE_RUN: None}
    near = sorted(pages.resembling(db, settings.pages, settings.tags, settings.urls), key=lambda page: page.name)
    own = [
        page
        for page in near
        if page.state is not State.REMOVED and settings.attaches_to(page.name, page.url, page.tags)
    ]
    if takes in _GIVEN_A_PAGE:
        return {str(page.id): page for page in own}
    parts: dict[str, Page | str | None] = {str(page.id): page for page in own if not page.options.scraped}
    watched = {page.url for page in own if not page.options.scraped}
    parts |= {url: url for url in named_urls(settings.urls) if url not in watched}
    return parts or ({WHOLE_RUN: None} if takes is Takes.URL_OR_NOTHING else {})


def named_urls(patterns: tuple[str, ...]) -> list[str]:
    """A pattern with no * in it names one page, which need not be watched yet."""
    urls = []
    for pattern in (pattern for pattern in patterns if "*" not in pattern and "://" in pattern):
        try:
            urls.append(split_url(pattern)[0])
        except InputError:
            continue
    return urls


def _pushed_spiders(db: Connection, page: Page, projects: set[str]) -> list[str]:
    """The middleware tags a page with its spider's name. One that comes with no tag may be any spider's on its site."""
    rows = [row for project in sorted(projects) for row in scrapers.of_project(db, project)]
    linked = {link.scraper for link in scraper_pages.of_page(db, page.id)}
    if named := [row.name for row in rows if row.name in linked or row.target in page.tags]:
        return named
    server = server_of(page.url)
    return [
        row.name
        for row in rows
        if any(server_of(link.request.url) == server for link in scraper_pages.of_scraper(db, row.name))
    ]
