"""Which scrapers are given which pages."""

from collections import defaultdict
from pathlib import Path

from analysis.base.errors import InputError
from monitor.base.urls import server_of, split_url
from monitor.home import Home
from monitor.scrapers.scraper import CODE_KINDS
from monitor.wrappers.registry import Wrapper, all_wrappers
from monitor.wrappers.wrapper_settings import parse_project
from snapshots.db.store import Connection, Store
from snapshots.tables import pages, scraper_pages, scrapers
from snapshots.tables.pages import Page, State
from snapshots.tables.scrapers import Takes

WHOLE_RUN = ""  # The one part of the work of a scraper that is given nothing.
_ANY_URL = ""
_GIVEN_A_PAGE = (Takes.PAGE, Takes.UNKNOWN)


class Readers:
    """The wrappers that are run when a page has a new capture, as their files last were. It is good for one `db`."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._files = {row.name: parse_project(row.text, Path(row.path)) for row in scrapers.all_projects(db)}
        self._pushed = {name for name, file in self._files.items() if file.scrapy and file.pushed}
        self._by_word: dict[str, list[str]] = defaultdict(list)  # By a page's name, URL or tag.
        for name, file in self._files.items():
            for word in () if file.scrapy else (*file.pages, *file.tags, *([_ANY_URL] if file.urls else [])):
                self._by_word[word].append(name)

    def of(self, page: Page) -> list[str]:
        """Return their names."""
        near = {name for word in (_ANY_URL, page.name, page.url, *page.tags) for name in self._by_word.get(word, ())}
        own = (name for name in sorted(near) if self._files[name].attaches_to(page.name, page.url, page.tags))
        names = [name for name in own if scrapers.takes_of(self._db, name) in _GIVEN_A_PAGE]
        return names + (_pushed_spiders(self._db, page, self._pushed) if self._pushed and page.options.pushed else [])

    def can_read_anything(self, names: list[str]) -> bool:
        """Tell whether one of them is code, for which a body that has no structure may be just what it wants."""
        return any(name not in self._files or self._files[name].kind in CODE_KINDS for name in names)


def wrappers_on(home: Home, page: Page) -> list[Wrapper]:
    """Return the wrappers that are given the page, as their files are now."""
    known = all_wrappers(home)
    with home.store.read() as db:
        names = Readers(db).of(page)
    return [wrapper for wrapper in known if wrapper.name in names]


def parts_of(db: Connection, wrapper: Wrapper) -> dict[str, Page | str | None]:
    """Return what the scraper is given in each part of its work: a page, a URL or nothing. Paused pages count."""
    settings, takes = wrapper.project.settings, wrapper.row.takes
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


def given_pages(store: Store, wrapper: Wrapper) -> list[Page]:
    """Return the watched pages that the wrapper is given, paused ones included."""
    with store.read() as db:
        return [page for page in parts_of(db, wrapper).values() if isinstance(page, Page)]


def named_urls(patterns: tuple[str, ...]) -> list[str]:
    """Return the URLs of the patterns that have no * in them. Their pages need not be watched yet."""
    urls = []
    for pattern in (pattern for pattern in patterns if "*" not in pattern and "://" in pattern):
        try:
            urls.append(split_url(pattern)[0])
        except InputError:
            continue
    return urls


def _pushed_spiders(db: Connection, page: Page, projects: set[str]) -> list[str]:
    """Return the spider whose tag the page has, or with no tag, any spider of its site."""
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
