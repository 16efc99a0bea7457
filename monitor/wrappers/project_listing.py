"""Keeps a project's scrapers in step with its source, and keeps one look at that source for many runs."""

import threading
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from analysis.base.errors import InputError
from monitor.home import Home
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner_pool import runner_for
from monitor.scrapers.scraper import ScraperKind
from monitor.scrapers.source_folder import Source, look_at
from monitor.wrappers.project_registration import described_row, set_spiders
from monitor.wrappers.projects import Project
from snapshots.db.store import Connection
from snapshots.tables import scrapers

# Until then it keeps its history, its expectations and its incident, as it may only be on another branch.
_RETIRED_AFTER = timedelta(days=7)


class Sources:
    """Looks at each project's source once, however many of its scrapers are then run."""

    def __init__(self) -> None:
        self._seen: dict[str, Source | None] = {}
        self._lock = threading.Lock()

    def forget(self, project: Project) -> None:
        with self._lock:
            self._seen.pop(project.name, None)

    def of(self, project: Project) -> Source | None:
        """Return None if it cannot be run on this machine."""
        with self._lock:
            if project.name not in self._seen:
                try:
                    is_runnable = not project.row.halted and not project.missing_part
                    self._seen[project.name] = look_at(project.scraper("")) if is_runnable else None
                except InputError:
                    self._seen[project.name] = None
            return self._seen[project.name]


def follow_project(home: Home, project: Project, source: Source) -> None:
    """List its spiders, or see what its function takes, if the source has changed. A failed import changes nothing."""
    version = f"{source.digest} {home.clock.now():%F} {project.settings.spiders}"
    if project.row.listed_digest == version or project.row.machine not in ("", home.machine):
        return
    scraper, spiders, described = project.scraper(""), None, None
    with suppress(ScraperError):
        if scraper.kind is ScraperKind.SCRAPY:
            with runner_for(scraper, source) as runner:
                spiders = runner.spiders(scraper, home.clock)
        else:
            described = described_row(home, project)
    with home.store.write() as db:
        if spiders is not None:
            kept = project.settings.spiders or [*spiders, *_not_retired(db, home, project)]
            set_spiders(db, home, project.name, {name: spiders.get(name) for name in kept})
        if described and (row := scrapers.lock(db, project.name)):
            scrapers.save_scraper(db, replace(row, takes=described.takes, files=described.files))
        scrapers.save_listed_digest(db, project.name, version)


def _not_retired(db: Connection, home: Home, project: Project) -> list[str]:
    now = home.clock.now()
    rows = scrapers.of_project(db, project.name)
    return [row.target for row in rows if not row.unusable or (row.unwatched_since or now) > now - _RETIRED_AFTER]
