"""Keeps a project's scrapers in step with its source, and keeps one look at that source for many runs."""

import threading
from dataclasses import replace
from datetime import timedelta

from analysis.base.errors import InputError
from monitor.home import Home
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner_pool import runner_for
from monitor.scrapers.scraper import ScraperKind
from monitor.scrapers.source_folder import Source, look_at
from monitor.wrappers.project_registration import set_spiders, what_it_takes
from monitor.wrappers.projects import Project
from snapshots.tables import scrapers
from snapshots.tables.scrapers import Takes

# Until then it keeps its history, its expectations and its incident, as it may only be on another branch.
_RETIRED_AFTER = timedelta(days=7)
_ABSENT = "Its project no longer has it. It is retired after a week, unless it comes back."


class Sources:
    """Looks at each project's source once, however many of its scrapers are then run."""

    def __init__(self) -> None:
        self._seen: dict[str, Source | None] = {}
        self._lock = threading.Lock()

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
    scraper, spiders, takes = project.scraper(""), None, None
    try:
        if scraper.kind is ScraperKind.SCRAPY:
            with runner_for(scraper, source) as runner:
                spiders = runner.spiders(scraper, home.clock)
        else:
            takes = what_it_takes(home, project)
    except ScraperError:
        pass
    with home.store.write() as db:
        known = scrapers.of_project(db, project.name)
        if spiders is not None:
            wanted, since = project.settings.spiders, home.clock.now() - _RETIRED_AFTER
            away = [
                row.target for row in known if not row.unusable or (row.unwatched_since or home.clock.now()) > since
            ]
            reasons: dict[str, str | None] = dict.fromkeys(wanted or away, _ABSENT)
            set_spiders(
                db, home, project.name, reasons | dict.fromkeys(name for name in spiders if name in (wanted or spiders))
            )
        for name in (row.name for row in known if takes not in (None, row.takes)):
            if row := scrapers.lock(db, name):
                scrapers.save_scraper(db, replace(row, takes=takes or Takes.UNKNOWN))
        scrapers.save_listed_digest(db, project.name, version)
