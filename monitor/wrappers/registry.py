"""Which wrappers there are, and on which pages."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from analysis.base.errors import InputError, nearest_hint
from analysis.selector_files.definition import Wrapper
from monitor.alerts.lifecycle import end, end_incident, raise_incident
from monitor.base.clock import Clock
from monitor.config.validation import read_text
from monitor.home import Home
from monitor.wrappers.wrapper_files import parse_wrapper
from snapshots.db.store import Connection, Store
from snapshots.tables import incidents, marks, pages, scrapers, wrappers
from snapshots.tables.incidents import WRAPPER_FILE, Evidence
from snapshots.tables.marks import Mark
from snapshots.tables.pages import Page
from snapshots.tables.wrappers import Registration

_KEEPER = "wrapper_keeper:"


@dataclass(frozen=True)
class Registered:
    wrapper: Wrapper
    file: Path
    fault: str | None = None  # Why its file cannot be used. The wrapper is then as it last was.
    elsewhere: bool = False  # Its file is on another machine, which keeps the stored text current.


def all_wrappers(home: Home) -> list[Registered]:
    """As their files have them now."""
    with home.store.read() as db:
        known = wrappers.registered(db)
    return _as_now(home, known)


def wrappers_on(home: Home, page: Page) -> list[Wrapper]:
    return [found.wrapper for found in all_wrappers(home) if found.wrapper.attaches_to(page.name, page.url, page.tags)]


def wrappers_among(home: Home, known: list[Registration], page: Page) -> list[Wrapper]:
    """As `wrappers_on`, but only the page's own files are read. `watch_files` finds those that have come to name it."""
    place = page.name, page.url, page.tags
    near = [one for one in known if _stored_wrapper(one).attaches_to(*place)]
    return [found.wrapper for found in _as_now(home, near) if found.wrapper.attaches_to(*place)]


def pages_of(store: Store, wrapper: Wrapper) -> list[Page]:
    with store.read() as db:
        near = pages.resembling(db, wrapper.pages, wrapper.tags, wrapper.urls)
    return [page for page in near if wrapper.attaches_to(page.name, page.url, page.tags)]


def find_wrapper(home: Home, reference: str) -> Registered:
    """By its name or its file."""
    known = all_wrappers(home)
    for found in known:
        if reference == found.wrapper.name or Path(reference).absolute() == found.file:
            return found
    with home.store.read() as db:
        code = [project.name for project in scrapers.all_projects(db)]
        code += [scraper.name for project in code for scraper in scrapers.of_project(db, project)]
    if reference in code:
        raise InputError(f"{reference} is a scraper, and this is for selector files. Try `domdrift wrapper check`.")
    names = [*code, *(found.wrapper.name for found in known)]
    hint = nearest_hint(reference, names) or " `domdrift wrapper list` shows them."
    raise InputError(f"No wrapper is called {reference!r}.{hint}")


def register(home: Home, file: Path) -> Wrapper:
    text, file = read_text(file), file.absolute()
    wrapper = parse_wrapper(text, file)
    with home.store.write() as db:
        for project in scrapers.all_projects(db):
            names = [project.name, *(scraper.name for scraper in scrapers.of_project(db, project.name))]
            if wrapper.name in names or project.path == str(file):
                raise InputError(
                    f"{project.path} is registered as the scraper {project.name!r}, which has this name or file."
                    " Rename this one, or remove that."
                )
        for other in wrappers.registered(db):
            if other.name == wrapper.name and other.path != str(file) and Path(other.path).exists():
                raise InputError(
                    f"The name {wrapper.name!r} is taken by {other.path}. Rename this one, or remove that."
                )
            if other.path == str(file) and other.name != wrapper.name:
                _forget(db, home, other.name)
        _store(db, home.machine, home.clock, Registration(wrapper.name, str(file), text))
    return wrapper


def unregister(home: Home, wrapper: Wrapper) -> None:
    with home.store.write() as db:
        _forget(db, home, wrapper.name)


def watch_files(home: Home) -> None:
    """A wrapper whose file is missing or wrong is checked as it last was, and its owner is told."""
    if known := [found for found in all_wrappers(home) if not found.elsewhere]:
        with home.store.write() as db:
            for found in known:
                if found.fault:
                    evidence = Evidence(found.fault, 40, command=("wrapper", "list"), owner=found.wrapper.owner)
                    raise_incident(
                        db, home.settings.alerts, home.clock, WRAPPER_FILE, evidence, subject=found.wrapper.name
                    )
                else:
                    end_incident(db, home.settings.alerts, home.clock, WRAPPER_FILE, subject=found.wrapper.name)


def stored_wrapper(db: Connection, name: str) -> Wrapper | None:
    """Return it as its file last was."""
    return next((_stored_wrapper(known) for known in wrappers.registered(db) if known.name == name), None)


def _forget(db: Connection, home: Home, name: str) -> None:
    wrappers.unregister(db, name)
    if incident := incidents.ongoing_of_wrapper(db, name):
        end(db, home.settings.alerts, home.clock, incident, "the wrapper was removed", quietly=True)
    end_incident(db, home.settings.alerts, home.clock, WRAPPER_FILE, subject=name, quietly=True)


def _as_now(home: Home, known: list[Registration]) -> list[Registered]:
    keepers = [""] * len(known)
    if known and home.machine:
        with home.store.read() as db:
            keepers = [_keeper(db, registration.name) for registration in known]
    return [_refreshed(home, registration, keeper) for registration, keeper in zip(known, keepers, strict=True)]


@lru_cache(maxsize=1_000)
def _stored_wrapper(registration: Registration) -> Wrapper:
    return parse_wrapper(registration.text, Path(registration.path))


def _keeper(db: Connection, name: str) -> str:
    """The one machine whose file counts. If each went by its own, a missing or stale copy would flap."""
    mark = marks.get(db, _KEEPER + name)
    return mark.note if mark else ""


def _store(db: Connection, machine: str, clock: Clock, registration: Registration) -> None:
    wrappers.register(db, registration)
    if machine:
        marks.put(db, _KEEPER + registration.name, Mark(clock.now(), machine))


def _refreshed(home: Home, registration: Registration, keeper: str) -> Registered:
    """One that came from SQLite has no keeper, until a machine can read its file."""
    file = Path(registration.path)
    if keeper and keeper != home.machine:
        return Registered(_stored_wrapper(registration), file, elsewhere=True)
    try:
        wrapper = parse_wrapper(text := read_text(file), file)
        if wrapper.name != registration.name:
            raise InputError(f"{file} now names the wrapper {wrapper.name!r}. Run `domdrift wrapper add` on it again.")
    except InputError as error:
        return Registered(_stored_wrapper(registration), file, str(error), elsewhere=keeper != home.machine)
    if text != registration.text or keeper != home.machine:
        with home.store.write() as db:
            _store(db, home.machine, home.clock, Registration(registration.name, registration.path, text))
    return Registered(wrapper, file)
