"""The registry: a project for each wrapper's file, and the wrappers in it. Only a Scrapy project has several."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from analysis.base.codec import from_json, to_json
from analysis.items.findings import Offer
from snapshots.db.prepared_statements import Prepared, row_by, rows_by, upsert
from snapshots.db.schema import projects, scrapers

_NAMES_PER_STATEMENT = 1_000
_PROJECTS = Prepared(select(projects).order_by(projects.c.name))
_UNSETTLED = Prepared(select(scrapers.c.name).where(scrapers.c.unsettled > 0).order_by(scrapers.c.name))
_COUNT = Prepared(select(func.count().label("number")).where(scrapers.c.project == bindparam("key")))
_TAKES = Prepared(select(scrapers.c.takes).where(scrapers.c.name == bindparam("key")))
_LOCK = Prepared(select(scrapers).where(scrapers.c.name == bindparam("key")).with_for_update())


class Takes(StrEnum):
    """What a scraper is given. The values are stored."""

    UNKNOWN = ""  # It has not been imported yet.
    PAGE = "page"
    URL = "url"  # It fetches that for itself.
    URL_OR_NOTHING = "url or nothing"  # It has a URL of its own too.
    NOTHING = "nothing"


@dataclass(frozen=True)
class Code:
    """What is run. Only `wrapper add` sets it, whatever the wrapper's file says later."""

    kind: str  # A value of ScraperKind.
    target: str  # MODULE:FUNCTION, a command line or a file's name. Empty for a Scrapy project.
    source: str  # A folder, or the file of selectors itself.
    python: str | None = None


@dataclass(frozen=True)
class ProjectRow:
    name: str
    path: str
    text: str  # The file as it last was when it could be used, which stands in while it cannot.
    code: Code
    machine: str = ""  # On a cluster, the one whose copy of the file counts.
    halted: bool = False  # Its file names other code than `code`, so nothing is run.
    listed_digest: str = ""  # Of the source when its spiders were last listed.


@dataclass(frozen=True)
class ScraperRow:
    name: str
    project: str
    target: str  # The project's own, or a spider's name.
    unusable: str | None = None  # Why it is listed but not run, as when its project no longer has it.
    unsettled: int = 0  # How many changes of its state the search for a patch has yet to follow.
    incident_id: int | None = None  # That of its latest break, which may be over, or purged with the page.
    offer: Offer | None = None
    takes: Takes = Takes.UNKNOWN
    files: list[str] = field(default_factory=list)  # The source files in which it and its base classes are defined.
    ran_at: datetime | None = None  # When its schedule last had it run.
    retry_at: datetime | None = None  # When it is run next, if not by its schedule.
    unwatched_since: datetime | None = None
    patched_at: datetime | None = None  # Its runs before this are of a layout that an accepted patch no longer reads.


def all_projects(db: Connection) -> list[ProjectRow]:
    return [ProjectRow(**row._asdict() | {"code": from_json(Code, row.code)}) for row in _PROJECTS.rows(db)]


def save_project(db: Connection, project: ProjectRow) -> None:
    upsert(db, projects, vars(project) | {"code": to_json(project.code)})


def follow_file(db: Connection, before: ProjectRow, now: ProjectRow) -> None:
    """Save what the file says now, unless it was added again meanwhile."""
    same = projects.c.name == before.name, projects.c.text == before.text
    db.execute(update(projects).where(*same).values(text=now.text, machine=now.machine, halted=now.halted))


def save_listed_digest(db: Connection, project: str, digest: str) -> None:
    db.execute(update(projects).where(projects.c.name == project).values(listed_digest=digest))


def remove_project(db: Connection, name: str) -> None:
    """Remove it with its wrappers, and all that is known of them."""
    db.execute(delete(projects).where(projects.c.name == name))


def of_project(db: Connection, project: str) -> list[ScraperRow]:
    return list(map(_scraper, rows_by(db, scrapers, "project", project)))


def count_in(db: Connection, project: str) -> int:
    return int(_COUNT.first(db, key=project).number)


def named(db: Connection, name: str) -> ScraperRow | None:
    row = row_by(db, scrapers, "name", name)
    return _scraper(row) if row else None


def takes_of(db: Connection, name: str) -> Takes | None:
    row = _TAKES.first(db, key=name)
    return Takes(row.takes) if row else None


def unsettled(db: Connection) -> list[str]:
    return [row.name for row in _UNSETTLED.rows(db)]


def awaited_kin(db: Connection, row: ScraperRow, now: datetime) -> list[str]:
    """Return the scrapers that share code with this one, and that have been called to run at once."""
    query = select(scrapers.c.name, scrapers.c.files).where(
        scrapers.c.project == row.project, scrapers.c.retry_at <= now
    )
    return [name for name, files in db.execute(query) if name != row.name and set(files or ()) & set(row.files)]


def call_to_run(db: Connection, names: list[str], now: datetime) -> None:
    for start in range(0, len(names), _NAMES_PER_STATEMENT):
        chosen = scrapers.c.name.in_(names[start : start + _NAMES_PER_STATEMENT])
        db.execute(update(scrapers).where(chosen).values(retry_at=now))


def lock(db: Connection, name: str) -> ScraperRow | None:
    """Keep other writers off the scraper until the transaction ends. Lock its page first, and its incidents after."""
    row = _LOCK.first(db, key=name)
    return _scraper(row) if row else None


def save_scraper(db: Connection, scraper: ScraperRow) -> None:
    row = vars(scraper) | {"offer": scraper.offer and to_json(scraper.offer), "takes": scraper.takes.value}
    if not db.execute(update(scrapers).where(scrapers.c.name == scraper.name).values(row)).rowcount:
        db.execute(insert(scrapers), row)


def remove_scraper(db: Connection, name: str) -> None:
    db.execute(delete(scrapers).where(scrapers.c.name == name))


def _scraper(row: Any) -> ScraperRow:
    return ScraperRow(
        **row._asdict()
        | {"offer": row.offer and from_json(Offer, row.offer), "takes": Takes(row.takes), "files": row.files or []}
    )
