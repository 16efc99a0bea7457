"""The wrappers that are registered. A project is one wrapper's file, and only a Scrapy project has several wrappers."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from analysis.base.errors import InputError, nearest_hint
from analysis.items.user_rules import UserRules
from analysis.selector_files.definition import SelectorFile
from monitor.config.validation import read_text
from monitor.home import Home
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.scraper_setup import absolute
from monitor.wrappers.field_files import parse_selectors
from monitor.wrappers.wrapper_settings import ProjectFile, as_pairs, changed_code, parse_project, path_in, rules_of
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

    @property
    def selectors(self) -> SelectorFile | None:
        """The fields that its file lists, unless that names code."""
        return parse_selectors(self.row.text, self.file) if self.settings.kind is ScraperKind.SELECTORS else None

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
        if not self.selectors and not Path(code.source).is_dir():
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
            self.file.parent if self.selectors else Path(code.source),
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
class Wrapper:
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
        return self.project.settings.pushed and self.scraper.has_callbacks

    @property
    def has_schedule(self) -> bool:
        """Whether it is run by the clock. The others are run on each new capture of their pages."""
        return self.row.takes is not Takes.PAGE and not self.is_pushed


def all_projects(home: Home) -> list[Project]:
    """Return the projects as their files have them now."""
    with home.store.read() as db:
        rows = scrapers.all_projects(db)
    return [_refreshed(home, row) for row in rows]


def wrappers_of(store: Store, project: Project) -> list[Wrapper]:
    with store.read() as db:
        rows = scrapers.of_project(db, project.name)
    return [Wrapper(project, row) for row in rows]


def all_wrappers(home: Home) -> list[Wrapper]:
    return [wrapper for project in all_projects(home) for wrapper in wrappers_of(home.store, project)]


def find_wrappers(home: Home, reference: str) -> list[Wrapper]:
    """Return one wrapper by its name, or all of a project by the project's name or file."""
    known, file = all_wrappers(home), absolute(reference)
    named = [wrapper for wrapper in known if wrapper.name == reference]
    if chosen := named or [
        wrapper for wrapper in known if reference == wrapper.project.name or file == wrapper.project.file
    ]:
        return chosen
    hint = nearest_hint(reference, [wrapper.name for wrapper in known]) or " `domdrift wrapper list` shows them."
    raise InputError(f"No wrapper is called {reference!r}.{hint}")


def find_wrapper(home: Home, reference: str) -> Wrapper:
    """Return the one wrapper that is meant. A project stands for its one spider that is broken."""
    chosen = find_wrappers(home, reference)
    chosen = [wrapper for wrapper in chosen if wrapper.row.offer] or chosen
    if len(chosen) > 1:
        names = ", ".join(wrapper.name for wrapper in chosen)
        raise InputError(f"{reference} is a project with several spiders. Name one of them: {names}.")
    return chosen[0]


def selectors_of(wrapper: Wrapper) -> SelectorFile:
    """Return the wrapper's fields. Raises InputError if it is code, whose selectors only its source can change."""
    if selectors := wrapper.project.selectors:
        return selectors
    raise InputError(
        f"{wrapper.name} is code, and lists no fields. Edit its source, or accept its patch with no FIELD."
    )


def _refreshed(home: Home, row: ProjectRow) -> Project:
    """Read the project's file again. One that came from SQLite belongs to no machine, until one can read its file."""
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
