"""The code that is registered, and which of its scrapers read which pages."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from analysis.base.errors import InputError
from analysis.items.user_rules import UserRules
from monitor.config.validation import read_text
from monitor.home import Home
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.wrappers.project_files import ProjectFile, as_pairs, changed_code, parse_project, path_in, rules_of
from monitor.wrappers.registry import find_wrapper
from snapshots.db.store import Store
from snapshots.tables import scrapers
from snapshots.tables.scrapers import ProjectRow, ScraperRow, Takes


@dataclass(frozen=True)
class Project:
    row: ProjectRow
    settings: ProjectFile
    home: Path
    fault: str | None = None  # Why its file cannot be used. Its settings are then as they last were.

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def file(self) -> Path:
        return Path(self.row.path)

    @cached_property
    def rules(self) -> UserRules | None:
        """The user's own. A schema that cannot be used is left out, and is its `missing_part`."""
        try:
            return rules_of(self.settings, self.file)
        except InputError:
            expect = self.settings.expect
            return UserRules(expect.min_items, expect.required) if expect else None

    @property
    def missing_part(self) -> str | None:
        """What it needs that is not on this machine, and the cure."""
        code, cure = self.row.code, "Put it there, or run `domdrift wrapper add` again."
        if not Path(code.source).is_dir():
            return f"The source folder {code.source} is not on this machine. {cure}"
        if code.python and not Path(code.python).exists():
            return f"The interpreter {code.python} is not on this machine. {cure}"
        try:
            rules_of(self.settings, self.file)
        except InputError as error:
            return str(error)
        return None

    def scraper(self, target: str) -> Scraper:
        code, settings = self.row.code, self.settings
        return Scraper(
            ScraperKind(code.kind),
            target,
            Path(code.source),
            Path(code.python) if code.python else None,
            settings.env,
            settings.network,
            settings.timeout,
            settings.memory,
            tuple(path_in(self.file, written) for written in settings.writable),
            self.home,
            as_pairs(settings.args),
            as_pairs(settings.settings),
            settings.allow,
            settings.requests,
        )


@dataclass(frozen=True)
class RegisteredScraper:
    project: Project
    row: ScraperRow

    @property
    def name(self) -> str:
        return self.row.name

    @cached_property
    def scraper(self) -> Scraper:
        return self.project.scraper(self.row.target)

    @property
    def may_run(self) -> bool:
        return not self.row.unusable and not self.project.row.halted

    @property
    def is_pushed(self) -> bool:
        return self.project.settings.pushed and self.scraper.kind is ScraperKind.SCRAPY

    @property
    def has_schedule(self) -> bool:
        """Whether it is run by the clock. The others are run on each new capture of their pages."""
        return self.row.takes is not Takes.PAGE and not self.is_pushed


def all_projects(home: Home) -> list[Project]:
    """As their files have them now."""
    with home.store.read() as db:
        rows = scrapers.all_projects(db)
    return [_refreshed(home, row) for row in rows]


def scrapers_of(store: Store, project: Project) -> list[RegisteredScraper]:
    with store.read() as db:
        rows = scrapers.of_project(db, project.name)
    return [RegisteredScraper(project, row) for row in rows]


def all_scrapers(home: Home) -> list[RegisteredScraper]:
    return [found for project in all_projects(home) for found in scrapers_of(home.store, project)]


def scrapers_named(home: Home, reference: str) -> list[RegisteredScraper]:
    """One by its name, or all of a project by the project's name or file. None if it is neither."""
    known = all_scrapers(home)
    return [found for found in known if found.name == reference] or [
        found for found in known if reference == found.project.name or Path(reference).absolute() == found.project.file
    ]


def find_scrapers(home: Home, reference: str) -> list[RegisteredScraper]:
    if found := scrapers_named(home, reference):
        return found
    selectors = find_wrapper(home, reference).wrapper
    raise InputError(f"{selectors.name} is a selector file, and this is for scrapers. Try `domdrift wrapper audit`.")


def find_scraper(home: Home, reference: str) -> RegisteredScraper:
    """A project stands for its one spider that is broken."""
    found = find_scrapers(home, reference)
    if len(found := [one for one in found if one.row.offer] or found) > 1:
        names = ", ".join(one.name for one in found)
        raise InputError(f"{reference} is a project with several spiders. Name one of them: {names}.")
    return found[0]


def _refreshed(home: Home, row: ProjectRow) -> Project:
    """A project that came from SQLite belongs to no machine, until one can read its file."""
    file = Path(row.path)
    stored = Project(row, parse_project(row.text, file), home.path)
    if row.machine and row.machine != home.machine:
        return stored
    again = f"Run `domdrift wrapper add {file}` if that is meant."
    try:
        if changed := changed_code(row.text, text := read_text(file), file):
            fault = f"{file} has another `{changed[0]}` than was registered, so nothing is run. {again}"
            now = Project(replace(row, halted=True), stored.settings, home.path, fault)
        elif (settings := parse_project(text, file)).name != row.name:
            raise InputError(f"{file} now names the wrapper {settings.name!r}. {again}")
        else:
            now = Project(replace(row, text=text, machine=home.machine, halted=False), settings, home.path)
    except InputError as error:
        return replace(stored, fault=str(error) if row.machine == home.machine else None)
    if now.row != row:
        with home.store.write() as db:
            scrapers.follow_file(db, row, now.row)
    return now
